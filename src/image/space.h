/* Anatomical spaces, and turning an image from one into another. */
#pragma once

#include "base/options.h"
#include "image/array.h"

AnatomicalSpace array_space(const Array *array);
/* "RAS", "LAS" or "LPS"; NULL for SPACE_NONE. */
const char *space_abbreviation(AnatomicalSpace space);
/* Takes an abbreviation or NRRD's word. SPACE_NONE for anything else. */
AnatomicalSpace space_named(const char *name);
/* NRRD's word for the space with three axes, or with time as a fourth; NULL for SPACE_NONE. */
const char *space_word(AnatomicalSpace space, uint32_t dim);
/* What turns a coordinate in `from` into one in `to`: 1 if either is SPACE_NONE. */
double space_sign(AnatomicalSpace from, AnatomicalSpace to, uint32_t axis);
/* `affine`, which maps into `from`, as a map into `to`. Nothing changes if either is SPACE_NONE. */
Affine affine_in_space(const Affine *affine, AnatomicalSpace from, AnatomicalSpace to);

/* Gives a reference to the same image in `space`: to `array` itself if nothing changes, or else to an array that shares
 * its samples. Only vectors and tensors whose components change are copied. An array that names no anatomical space
 * stays as it is, and so does any array for SPACE_NONE. */
diderot_status array_in_space(Array *array, AnatomicalSpace space, Array **turned);
