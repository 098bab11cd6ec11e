/* What the components of an image's samples stand for: colours, a vector, or a matrix that may be stored in part. */
#pragma once

#include "image/array.h"

/* Whether the samples are vectors or matrices in the image's space, and not colours or mere lists. */
bool components_turn_with_space(const Array *array);
/* For such an image: a copy in reals whose vectors are `turn · v`, or whose matrices are `turn · M · turnᵀ`. */
diderot_status array_turn_components(const Array *array, const Frame *turn, Array **turned);

/* n if the samples are n×n matrices that are stored by their upper triangle or after a mask; otherwise 0. */
uint32_t components_packed_side(const Array *array);
/* For such an image: a copy with whole matrices, which are 0 where the mask is below a half. */
diderot_status array_unpack_matrices(const Array *array, Array **unpacked);
