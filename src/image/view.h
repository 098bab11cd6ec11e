/* An array as the value of an image or of a dynamic sequence. Failures are DIDEROT_ERR_INPUT or out of memory; their
 * messages name the array's file, if it has one, and leave it to the caller to name the input. */
#pragma once

#include "image/array.h"

typedef struct {
    Array *array; /* a reference that the caller releases: to the given array, or to a copy */
    ImageFormat format;
    ImageView view;
    bool has_adjacent_components;
    double to_index[MAX_DIM][MAX_DIM + 1]; /* `view.transform` before rounding */
} Image;

/* Views `array` as `type`, an image(d)[σ]. It is copied if its matrices are stored in part or its strides are not whole
 * scalars, so view it again whenever its `version` changes. */
diderot_status array_as_image(Array *array, const ValueType *type, uint32_t real_bytes, Image *image);
/* Fails if that would for any reason but memory, and copies nothing. */
diderot_status array_check_image(const Array *array, const ValueType *type, uint32_t real_bytes);

/* Checks that `array` suits `type`, a dynamic sequence, and counts its elements. */
diderot_status array_count_elements(const Array *array, const ValueType *type, int32_t *count);
/* After that check: stores the elements side by side, converted by value. */
void array_copy_elements(const Array *array, const ValueType *type, void *out);
