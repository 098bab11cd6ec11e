/* NIfTI's header and codes. Of libnifti2 only the functions without effects are used: its readers print, and trust the
 * sizes in a header. */
#pragma once

#include <nifti2_io.h>

#include "image/array.h"

static inline int16_t nifti_datatype(SampleType sample)
{
    static const int16_t codes[] = {DT_INT8,   DT_UINT8, DT_INT16,  DT_UINT16,  DT_INT32,
                                    DT_UINT32, DT_INT64, DT_UINT64, DT_FLOAT32, DT_FLOAT64};
    return codes[sample];
}

/* NIfTI stores a symmetric 3×3 matrix by the rows of its lower triangle, and NRRD by those of the upper. This maps the
 * places of either to those of the other. */
static inline uint32_t nifti_symmetric_place(uint32_t place) { return place == 2 ? 3 : place == 3 ? 2 : place; }

/* Assigns the fields that the two versions of the header share, which differ in their types. */
#define NIFTI_COPY_FIELDS(to, from)                                                                                    \
    do {                                                                                                               \
        for (int n = 0; n < 8; n++) {                                                                                  \
            (to).dim[n] = (from).dim[n];                                                                               \
            (to).pixdim[n] = (from).pixdim[n];                                                                         \
        }                                                                                                              \
        for (int n = 0; n < 4; n++) {                                                                                  \
            (to).srow_x[n] = (from).srow_x[n];                                                                         \
            (to).srow_y[n] = (from).srow_y[n];                                                                         \
            (to).srow_z[n] = (from).srow_z[n];                                                                         \
        }                                                                                                              \
        (to).datatype = (from).datatype, (to).bitpix = (from).bitpix, (to).toffset = (from).toffset;                   \
        (to).scl_slope = (from).scl_slope, (to).scl_inter = (from).scl_inter;                                          \
        (to).qform_code = (from).qform_code, (to).sform_code = (from).sform_code;                                      \
        (to).quatern_b = (from).quatern_b, (to).quatern_c = (from).quatern_c, (to).quatern_d = (from).quatern_d;       \
        (to).qoffset_x = (from).qoffset_x, (to).qoffset_y = (from).qoffset_y, (to).qoffset_z = (from).qoffset_z;       \
        (to).intent_code = (from).intent_code, (to).intent_p1 = (from).intent_p1;                                      \
        memcpy((to).intent_name, (from).intent_name, sizeof(to).intent_name);                                          \
    } while (0)
