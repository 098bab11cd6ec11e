/* An order for scattered probes in which they sweep through their image, rather than miss the cache at every row. */
#pragma once

#include "runtime/caller.h"

enum { MOST_BINS = 2048 };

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

/* ---- bins_sort.c ---- */

/* A record is a position, and then its offset from the first point, each in the size of the caller's scalars. */
static inline size_t record_bytes(const Binning *binning, const Caller *caller)
{
    return (size_t)(binning->dim + 1) * caller->scalar_bytes;
}

/* Sorts `count` points from `begin` on into records in the caller's scratch memory, and leaves the end of each bin in
 * `ends`. Returns false if memory runs out. */
bool records_sort(const Binning *binning, Caller *caller, size_t begin, uint32_t count, uint32_t *ends);
/* Makes `count` of those records, from `first` on, the caller's block. */
void records_unpack(const Binning *binning, Caller *caller, size_t begin, uint32_t first, uint32_t count);
