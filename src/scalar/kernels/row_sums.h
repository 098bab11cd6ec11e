/* OP_ROW_SUMS, a probe's loads on a device. Its results and its first operands are those of its OP_CONVOLVE, but for
 * the origin. A 0 that the driver cannot see follows, and then pairs of operands: an offset to add, and whether the
 * sample there counts. There is a pair for each scalar of a row, and then one for each tap of each further level.
 * Its Convolution numbers the axes by level. */
#pragma once

#include "scalar/probe.h"

enum { ROW_SUMS_ORIGIN = CONVOLVE_UNSAFE }; /* the image's place in its buffer */

static inline uint64_t row_sums_immediate(uint32_t convolution, uint64_t place) { return place << 32 | convolution; }
static inline uint32_t row_sums_convolution(uint64_t immediate) { return (uint32_t)immediate; }
static inline uint64_t row_sums_place(uint64_t immediate) { return immediate >> 32; }

/* The first operand of a pair. */
static inline uint32_t row_sums_pair(const Node *node, const Convolution *c, uint32_t level, uint32_t index)
{
    const uint32_t first = node->count - 2 * (c->row_length + (c->dim - 1) * c->taps);
    return first + 2 * (level ? c->row_length + (level - 1) * c->taps + index : index);
}

static inline uint32_t row_sums_zero(const Node *node, const Convolution *c)
{
    return row_sums_pair(node, c, 0, 0) - 1;
}
