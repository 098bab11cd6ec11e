/* What the components of an image's samples stand for: colours, a vector, or a matrix that may be stored in part. */
#pragma once

#include "image/array.h"

/* Whether the samples are vectors or matrices in the image's space, and not colours or mere lists. */
bool components_turn_with_space(const Array *array);
/* For such an image: a copy in reals whose vectors are `turn · v`, or whose matrices are `turn · M · turnᵀ`. */
diderot_status array_turn_components(const Array *array, const Frame *turn, Array **turned);

/* n if the samples are n×n matrices, however they are stored; otherwise 0. */
uint32_t components_matrix_side(const Array *array);
/* n if the samples are n×n matrices that are stored by their upper triangle or after a mask; otherwise 0. */
uint32_t components_packed_side(const Array *array);
/* For such an image: a copy with whole matrices, which are 0 where the mask is below a half. */
diderot_status array_unpack_matrices(const Array *array, Array **unpacked);

/* These replace a file's image, which has axis 0 fastest after any components, with a copy; on failure it stays. */

/* Makes the components adjacent. The new one at place n is the old one at `order[n]`, or at n if `order` is NULL. */
diderot_status array_gather_components(Array **array, const uint32_t *order);
/* Makes the samples the reals `slope · sample + shift`. */
diderot_status array_rescale(Array **array, double slope, double shift);
