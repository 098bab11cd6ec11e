/* A scalar field on a grid, computed a slab at a time, so that an operator never holds all of it. */
#pragma once

#include "image/array.h"

typedef struct Sampler Sampler;

struct Sampler {
    uint32_t dim;
    int64_t shape[MAX_DIM];
    Affine affine;     /* its `dim` is the grid's */
    SampleType sample; /* SAMPLE_F32 or SAMPLE_F64 */
    /* Stores the layers [first, first + count) of the last axis in `out`, side by side, with axis 0 fastest. A sample
     * has the same bits whichever slab it is in. It uses the pool itself, so call it from outside any job. */
    diderot_status (*fill)(const Sampler *sampler, int64_t first, int64_t count, void *out);
    void *context;
};
