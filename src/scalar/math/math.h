/* Math functions and eigensolvers as plain arithmetic, so that every lane count and device shares them. */
#pragma once

#include "scalar/function.h"

/* Builds the value of an OP_MATH operation other than OP_EIGEN, from operations that are not OP_MATH. */
Ref math_expand(ScalarFunction *f, Op op, ScalarType type, const Ref *args);

/* For a symmetric matrix of size 2 or 3 given by its upper triangle, builds the eigenvalues and then the eigenvectors:
 * size + size² results, in the language's order and with its signs. */
void math_expand_eigen(ScalarFunction *f, uint32_t size, const Ref *upper, Ref *results);
