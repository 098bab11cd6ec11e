/* A grid's output, placed on the samples of an image. */
#pragma once

#include "image/array.h"

/* Fails unless a grid of strands with these sizes, in source order, has one strand for each sample of `image`. */
diderot_status array_check_like(uint32_t grid_rank, const int64_t *grid_shape, const Array *image);
/* Shares the samples of `output`, with its last iterator as axis 0 and with the affine and the space of `image`. */
diderot_status array_like(Array *output, const Array *image, Array **placed);
