/* Probes in the scalar IR: how their results are named, and the arithmetic around the loads. */
#pragma once

#include <string.h>

#include "base/module.h"
#include "scalar/function.h"

/* The results of an OP_PROBE are named by Partials. In place of a component: the summed weight of the samples that lie
 * outside the grid. */
#define OUTSIDE_WEIGHT UINT32_MAX

static inline uint64_t partial_pack(Partial partial)
{
    uint64_t bits = 0;
    memcpy(&bits, &partial, sizeof partial);
    return bits;
}

static inline Partial partial_unpack(uint64_t bits)
{
    Partial partial;
    memcpy(&partial, &bits, sizeof partial);
    return partial;
}

/* The immediate of an OP_IMAGE_SIZE (which uses `row` alone) or an OP_IMAGE_TRANSFORM. */
static inline uint64_t view_place(uint32_t image, uint32_t row, uint32_t column)
{
    return (uint64_t)image << 16 | row << 8 | column;
}
static inline uint32_t view_image(uint64_t place) { return (uint32_t)(place >> 16); }
static inline uint32_t view_row(uint64_t place) { return place >> 8 & 255; }
static inline uint32_t view_column(uint64_t place) { return place & 255; }
/* In an ImageView, of what one of these or an OP_IMAGE_STRIDE reads. */
size_t view_offset(const Node *node);

/* The immediate of an OP_WEIGHTS. */
static inline uint64_t weights_of(const Kernel *kernel, uint32_t order)
{
    return (uint64_t)(kernel - kernels) << 8 | order;
}
static inline const Kernel *weights_kernel(uint64_t immediate) { return &kernels[immediate >> 8]; }
static inline int weights_order(uint64_t immediate) { return (int)(immediate & 255); }

/* The part of a probe that reads memory. The footprint is a stack of rows, which run along the image's fastest axis.
 * Either every scalar of the footprint is a result, in memory order; or the rows are weighted and added, once for each
 * item of `sums`, and the results are the scalars of the first sum, then of the second, and so on.
 * The weights are operands, after these. */
enum {
    CONVOLVE_UNSAFE,   /* whether the footprint cannot be read in place */
    CONVOLVE_OFFSET,   /* of its first sample, in bytes */
    CONVOLVE_POSITION, /* in index space, one for each axis; needed only if it may be unsafe */
};

typedef struct {
    uint32_t order, first_operand;
} Weights;

typedef struct Convolution {
    uint32_t site;
    uint32_t dim, taps;
    uint32_t row_length; /* in scalars */
    uint32_t run;        /* loaded at once for a lane: scalars if rows are summed, otherwise words */
    LIST(Partial) sums;  /* of which only the orders along the other axes count */
    LIST(Weights) weights[MAX_DIM];
} Convolution;

static inline uint32_t word_bytes(uint32_t sample_size, uint32_t lanes)
{
    return lanes == 1 || sample_size == 8 ? sample_size : 4;
}

/* A run is a power of two. */
static inline uint32_t run_covering(uint32_t length, uint32_t most)
{
    uint32_t run = 1;
    while (run < length && run < most)
        run *= 2;
    return run;
}

static inline uint32_t convolution_weights(const Convolution *convolution, uint32_t axis, uint32_t order)
{
    list_each (weights, convolution->weights[axis])
        if (weights->order == order)
            return weights->first_operand;
    return 0;
}

/* sum + matrix[row][column]·factor, for an image's world-to-index matrix. `sum` may be 0, for nothing. */
Ref probe_transform_add(ScalarFunction *f, uint32_t image, uint32_t row, uint32_t column, Ref factor, Ref sum);
Ref probe_image_size(ScalarFunction *f, uint32_t image, uint32_t axis);
void probe_index_position(ScalarFunction *f, uint32_t image, uint32_t dim, const Ref *world, Ref *index);
/* The language's `inside`, for one convolution. */
Ref probe_inside(ScalarFunction *f, uint32_t image, uint32_t dim, const Kernel *kernel, const Ref *world);
Ref probe_index_inside(ScalarFunction *f, uint32_t image, uint32_t dim, const Kernel *kernel, const Ref *index);
/* The weight of a tap in the derivative of that order. */
Ref probe_weight(ScalarFunction *f, const Kernel *kernel, int order, int tap, Ref fraction);
