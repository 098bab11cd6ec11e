#include "image/nrrd_struct.h"

#include <string.h>

#include "image/contents.h"
#include "image/header.h"

diderot_status array_from_nrrd(const Nrrd *nrrd, Array **array)
{
    if (!nrrd->data)
        return fail(DIDEROT_ERR_INPUT, "the Nrrd has no data");
    diderot_status status = header_new_array(nrrd, nrrdKindUnknown, array);
    if (status == DIDEROT_OK)
        memcpy((*array)->data, nrrd->data, (size_t)array_sample_count(*array) * sample_bytes((*array)->sample));
    return status;
}

static diderot_status fill_nrrd(const Array *array, Nrrd *nrrd)
{
    Contents contents = contents_of(array, ARRAY_MAX_AXES);
    const char *kind = contents_kind(&contents);
    size_t sizes[ARRAY_MAX_AXES] = {0};
    int kinds[ARRAY_MAX_AXES] = {0};
    uint32_t rank = 0;
    if (kind) {
        sizes[rank] = (size_t)contents.width;
        kinds[rank++] = airEnumVal(nrrdKind, kind);
    }
    for (uint32_t axis = contents.outer_rank; axis-- > 0;) {
        sizes[rank] = (size_t)contents.layout.shape[axis];
        kinds[rank++] = contents.role == ARRAY_COLLECTION ? nrrdKindList : nrrdKindSpace;
    }
    diderot_status status = header_allocate(nrrd, array->sample, rank, sizes);
    if (status != DIDEROT_OK)
        return status;
    nrrdAxisInfoSet_nva(nrrd, nrrdAxisInfoKind, kinds);
    layout_copy(&contents.layout, 0, array_sample_count(array), array->sample, nrrd->data);
    return DIDEROT_OK;
}

diderot_status array_to_nrrd(const Array *array, Nrrd *lengths, Nrrd *data)
{
    if (array->ragged.offsets) {
        Array *pairs = NULL;
        diderot_status status = array_new_lengths(array, &pairs);
        if (status == DIDEROT_OK)
            status = fill_nrrd(pairs, lengths);
        array_release(pairs);
        if (status != DIDEROT_OK)
            return status;
    }
    if (array_sample_count(array) > 0)
        return fill_nrrd(array, data);
    nrrdEmpty(data);
    return DIDEROT_OK;
}
