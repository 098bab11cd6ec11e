/* Between index space and world space. */
#pragma once

#include "image/array.h"

Affine affine_identity(uint32_t dim);
/* Fails with DIDEROT_ERR_INPUT if `affine` is singular or not finite. */
diderot_status affine_invert(const Affine *affine, Affine *inverse);
double affine_axis_length(const Affine *affine, uint32_t axis);
/* With the first `dim` axes of `affine`, and those of the identity after them. Axes that reach into a coordinate that
 * is dropped, as those of a tilted slice do, keep only their lengths. */
Affine affine_resized(const Affine *affine, uint32_t dim);
