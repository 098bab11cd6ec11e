/* An LRU stack of cells: for each access, how many other cells were touched since that cell's last one.
 *
 * Every cell has a mark at the time of its last access, so a distance is a count of later marks. A tree of sums over
 * the bitmap of marks gives it in O(log n), and sooner for a recent cell. When time runs out the marks are packed.
 *
 * To bound memory, lru_thin forgets the cells that are neither recent nor in a sample chosen by hash. Distances among
 * recent cells stay exact, and each older mark stands for 2^sampling cells. */
#pragma once

#include "base/map.h"
#include "trace/figures/figures.h"

enum { BLOCK_CELLS = 16, LRU_LEVELS = 6 };

typedef struct {
    int64_t at[MAX_AXES]; /* the first is a multiple of BLOCK_CELLS */
    uint32_t function;
    uint32_t beyond; /* a hash of the coordinates past MAX_AXES */
} BlockKey;

/* Neighbours along axis 0. */
typedef struct {
    BlockKey key;
    uint32_t times[BLOCK_CELLS]; /* 0 for no mark */
    uint32_t loads[BLOCK_CELLS], stores[BLOCK_CELLS];
} CellBlock;

/* Starts zeroed. */
typedef struct {
    CellBlock *blocks;
    uint32_t block_count, block_capacity;
    uint64_t *slots; /* open addressing: half of a hash, and a block's index plus 1 */
    uint32_t slot_count;
    uint64_t *marks;
    uint32_t *sums[LRU_LEVELS]; /* of a word of marks, of 16 words, and so on */
    uint32_t now, time_limit;
    uint32_t horizon; /* marks from this time on are recent */
    uint32_t recent;  /* how many those are */
} Lru;

static inline uint64_t block_hash(const BlockKey *key)
{
    uint64_t hash = hash_mix((uint64_t)key->function << 32 | key->beyond, (uint64_t)key->at[3] * 0xD6E8FEB86659FD93U);
    for (int axis = 2; axis >= 0; axis--)
        hash = hash_mix(hash, (uint64_t)key->at[axis]);
    return hash_mix(hash, 0);
}

/* The sample of each level holds that of the next. */
static inline bool block_is_sampled(const BlockKey *key, uint32_t sampling)
{
    return !sampling || block_hash(key) >> (64 - sampling) == 0;
}

/* Finds or makes a block. Making one may move the others. */
CellBlock *lru_block(Figures *figures, Lru *lru, const BlockKey *key);

enum { LRU_UNMARKED = -1 };
/* Moves a cell's mark to the present. Returns the marks that were after it, or LRU_UNMARKED. `was_recent` tells whether
 * that is the distance itself; if not, the first `lru->recent - 1` of them are recent. */
int64_t lru_touch(Figures *figures, Lru *lru, uint32_t *time, bool *was_recent);

/* Keeps the marks of the last `recent` cells and of the sample, and the blocks that have a mark or that their function
 * counts. */
void lru_thin(Figures *figures, Lru *lru, uint32_t recent, uint32_t sampling);
void lru_free(Lru *lru);
