/* Which of the initial strands share a pack, and in what order the packs come. */
#pragma once

#include "runtime/world.h"

enum { MAX_SHARES = 8 };

/* Consecutive tiles that hold consecutive ids. */
typedef struct {
    uint64_t first_tile, tile_count;
    uint64_t first_id, end_id;
} TileShare;

typedef struct {
    uint32_t rank, lanes;
    int64_t *sizes; /* of the iterators */
    uint64_t strands;
    uint64_t count; /* of this process's tiles; some may be empty */

    /* What falls to this process, in order. Alone, it has one share with all strands. */
    const Ranks *ranks;
    TileShare shares[MAX_SHARES];
    uint32_t share_count;
    uint64_t own_strands;
    uint64_t bands, tiles_per_band; /* of all processes; no band is split between shares */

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
/* Keeps only this rank's tiles, and numbers them from 0. */
void tiling_deal(Tiling *tiling, const Ranks *ranks);
/* Changes to rectangles, if the grid is large enough for them. */
void tiling_use_rectangles(Tiling *tiling, const WorldOptions *options);
void tiling_free(Tiling *tiling);

/* Every rank has `share_count` shares. */
TileShare tiling_share(const Tiling *tiling, uint32_t rank, uint32_t number);
/* The rank that was dealt an initial strand. */
uint32_t tiling_owner(const Tiling *tiling, uint64_t id);

/* Stores each lane's id, and its positions in the cells for ENTRY_CREATE. Returns the lanes that hold a strand. */
uint32_t tiling_locate(const Tiling *tiling, uint64_t tile, const Context *context, uint64_t *ids);
