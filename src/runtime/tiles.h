/* Which of the initial strands share a pack, and in what order the packs come. */
#pragma once

#include "runtime/world.h"

typedef struct {
    uint32_t rank, lanes;
    int64_t *sizes; /* of the iterators */
    uint64_t strands;
    uint64_t count; /* of tiles; some may be empty */

    /* With a width of 0, tile n is simply the n-th run of `lanes` ids. Otherwise tiles cover the last two iterators. */
    uint32_t width, height;
    uint32_t block_shift; /* a block is 2^block_shift tiles on a side, along a Z curve; blocks come in rows */
    uint64_t blocks_across, blocks_down;

    /* Of each lane, from its tile's first strand. */
    uint32_t x[MAX_LANES], y[MAX_LANES];
    uint64_t ids[MAX_LANES];
} Tiling;

/* Reads the iterators' sizes from the globals, and starts with runs of ids. */
diderot_status tiling_init(Tiling *tiling, const Module *module, const char *globals, uint32_t lanes);
/* Changes to rectangles, if the grid is large enough for them. */
void tiling_use_rectangles(Tiling *tiling, const WorldOptions *options);
void tiling_free(Tiling *tiling);

/* Stores each lane's id, and its positions in the cells for ENTRY_CREATE. Returns the lanes that hold a strand. */
uint32_t tiling_locate(const Tiling *tiling, uint64_t tile, const Context *context, uint64_t *ids);
