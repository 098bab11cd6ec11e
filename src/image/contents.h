/* How an array is laid out in a file. */
#pragma once

#include "image/layout.h"

/* An array as a file has it: `layout` is in the order of the file, with the tensor axes last. */
typedef struct {
    const Array *array;
    Layout layout;
    ArrayRole role;
    uint32_t outer_rank; /* the axes before the tensor's */
    int64_t width;       /* scalars in a tensor */
} Contents;

/* If the array does not say which axes are the tensor's, they are those after the first `most_outer`. */
Contents contents_of(const Array *array, uint32_t most_outer);
/* With axis 0 as the file's fastest. Its `dim` is 0 if the array has none for these axes. */
Affine contents_affine(const Contents *contents);
/* NRRD's word for the tensor axis, or NULL if the file has no such axis. */
const char *contents_kind(const Contents *contents);

/* For dynamic sequences: an int32 offset and length for each strand. */
diderot_status array_new_lengths(const Array *array, Array **lengths);
