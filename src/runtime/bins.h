/* An order for scattered probes in which they sweep through their image, rather than miss the cache at every row. */
#pragma once

#include "runtime/caller.h"

/* The image is cut along its two slowest axes. After the bins of each slab comes one for its points near the border, so
 * that their slow path holds up no others. */
typedef struct {
    const Operand *points;
    const Variable *result;
    char *values;
    size_t grain; /* points that are sorted together */

    const Image *image;
    uint32_t dim;
    int support;
    uint32_t slabs, strips; /* along the slowest axis, and along the next */
    /* By level of `ImageFormat.axes`: from a position to its index, and the indices that are clear of the border. */
    float transform[MAX_DIM][MAX_DIM + 1], lowest[MAX_DIM], highest[MAX_DIM];
    float slab_scale, strip_scale;
} Binning;

/* Makes `job`, which probes a field at `points` in their order, sort them first, if that pays. The job then points to
 * `binning`. */
void bin_if_scattered(const World *world, const Callee *field, const Operand *points, Array *values, Binning *binning,
                      CallJob *job);
