#include "image/like.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "image/affine.h"
#include "image/layout.h"

static uint32_t spatial_rank(const Array *image, uint32_t grid_rank)
{
    if (image->affine.dim)
        return image->affine.dim;
    if (image->tensor_rank != TENSOR_RANK_UNKNOWN)
        return image->rank - (uint32_t)image->tensor_rank;
    return image->rank < grid_rank ? image->rank : grid_rank;
}

diderot_status array_check_like(uint32_t grid_rank, const int64_t *grid_shape, const Array *image)
{
    uint32_t dim = spatial_rank(image, grid_rank);
    if (dim == 4 && grid_rank == 3) /* a map derived from a series in time */
        dim = 3;
    bool fits = dim == grid_rank && !image->ragged.offsets;
    for (uint32_t axis = 0; fits && axis < dim; axis++)
        fits = image->shape[axis] == grid_shape[dim - 1 - axis];
    if (fits)
        return DIDEROT_OK;
    Text message = {0};
    text_printf(&message, "to lie on the samples of %s, the grid's iterators need the sizes",
                image->name ? image->name : "the image");
    for (uint32_t axis = dim; axis-- > 0;)
        text_printf(&message, " %" PRId64, image->shape[axis]);
    text_printf(&message, " (the last one runs along axis 0), but they have");
    for (uint32_t axis = 0; axis < grid_rank; axis++)
        text_printf(&message, " %" PRId64, grid_shape[axis]);
    diderot_status status = message.failed ? fail_out_of_memory() : fail(DIDEROT_ERR_INPUT, "%s", message.bytes);
    text_free(&message);
    return status;
}

diderot_status array_like(Array *output, const Array *image, Array **placed)
{
    if (output->role == ARRAY_COLLECTION || output->ragged.offsets)
        return fail(DIDEROT_ERR_INPUT, "only a grid's output can lie on the samples of an image, but this is %s",
                    output->ragged.offsets ? "a dynamic sequence" : "a collection's");
    uint32_t dim = output->tensor_rank == TENSOR_RANK_UNKNOWN ? spatial_rank(image, output->rank)
                                                              : output->rank - (uint32_t)output->tensor_rank;
    dim = dim < output->rank ? dim : output->rank;
    diderot_status status = array_check_like(dim, output->shape, image);
    if (status == DIDEROT_OK)
        status = array_share(output, placed);
    if (status != DIDEROT_OK)
        return status;
    Array *made = *placed;
    Layout layout = layout_of(output);
    layout_reverse(&layout, dim);
    memcpy(made->shape, layout.shape, sizeof made->shape);
    memcpy(made->strides, layout.strides, sizeof made->strides);
    made->role = ARRAY_IMAGE;
    made->tensor_rank = (int32_t)(made->rank - dim);
    made->affine = image->affine.dim ? affine_resized(&image->affine, dim) : (Affine){0};
    made->space = image->space;
    return DIDEROT_OK;
}
