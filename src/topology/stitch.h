/* The graphs of the ranks' shares of a grid, as one.
 *
 * A rank follows its paths as far as the layer before its share or the layer after it. Their points are its ghosts, and
 * stand in for extrema until the ranks have found where the paths through them end. */
#pragma once

#include "topology/sweep.h"
#include "topology/trace.h"

/* The Target of point `n` of the layer before, or from `n = layer` on of the layer after. */
static inline Target ghost_target(int64_t n) { return ((Target)1 << 62) + n; }

typedef struct {
    int64_t layer, layers; /* the points of a layer, and the layers that are divided */
    Share own;
    /* Four layers. The first two have the Targets of the share's first and last, unless no other rank borders on them;
     * they are then 0. The others are for the ghosts. */
    Target *borders;
} Seams;

/* Collective. Rank 0's tables and ascent become those of the whole grid, and there `ascent->up` has room for that.
 * Those of the other ranks are left to be freed. */
diderot_status stitch_graphs(const SweepPlan *plan, const Seams *seams, Tables *tables, Ascent *ascent);
