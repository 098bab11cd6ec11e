/* Friends-of-friends halos. Space is cut into cubes so small that all points in one are friends. Two cubes each way
 * make a cell, so a point's friends all lie in the cells around its own. Only what is occupied is stored. */
#pragma once

#include "geometry/points/points.h"

enum { CUBE_BITS = 3, KEY_PADDING = 4 };

typedef struct {
    const Points *points; /* in 2-D or 3-D */
    double linking_length;
    double periods[3]; /* 0 where space does not repeat */
    int64_t min_size;
    uint32_t threads;
} HaloRequest;

/* A cell's number, with axis 0 fastest, and then CUBE_BITS for the cube in it. */
typedef unsigned __int128 Key;

/* The points, and across a periodic face ghosts of those near it, in order of key. */
typedef struct {
    int64_t count;
    double (*positions)[3];
    int32_t *ids;             /* inverted for a ghost */
    uint64_t *keys;           /* the low words, and then KEY_PADDING words of ones */
    uint64_t *high_words;     /* likewise; NULL if all are 0 */
    Key row_step, layer_step; /* what a step to the next cell along axis 1 or 2 adds to a key */
} Cubes;

/* Call cubes_free whatever this returns. */
diderot_status cubes_sort(const HaloRequest *request, Cubes *cubes);
void cubes_free(Cubes *cubes);

/* Fills a forest over the members of `cubes`, with a tree for each halo, in which no parent comes after its child. */
diderot_status cubes_link(const Cubes *cubes, const HaloRequest *request, _Atomic int32_t *parents);
void forest_unite(_Atomic int32_t *parents, int32_t a, int32_t b);

/* diderot_halos. */
diderot_status find_halos(const HaloRequest *request, Array **labels, Mesh **halos);

/* Into [0, period], unless the period is 0. */
ALWAYS_INLINE double wrapped(double x, double period)
{
    if (__builtin_expect(period == 0 || (x >= 0 && x < period), 1))
        return x;
    const double rest = __builtin_fmod(x, period);
    return rest < 0 ? rest + period : rest;
}
