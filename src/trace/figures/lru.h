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

enum { BLOCK_CELLS = 16, LRU_LEVELS = 6, LRU_FANOUT_BITS = 4, LRU_FANOUT = 1 << LRU_FANOUT_BITS, LRU_HINT_BITS = 10 };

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
    uint32_t *hints;  /* where a block may be, by a cheap hash; made with the first block */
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
CellBlock *lru_find(Figures *figures, Lru *lru, const BlockKey *key);

/* lru_find, but quick for a block that was used lately. */
static inline CellBlock *lru_block(Figures *figures, Lru *lru, BlockKey key)
{
    const uint32_t hint = ((uint32_t)key.at[0] * 0x09E3779BU + (uint32_t)key.at[1] * 0x85EBCA6BU +
                           (uint32_t)key.at[2] * 0xC2B2AE35U + key.function * 0x27D4EB2FU) >>
                          (32 - LRU_HINT_BITS);
    if (lru->block_count && lru->hints[hint] < lru->block_count) {
        CellBlock *block = &lru->blocks[lru->hints[hint]];
        const BlockKey *found = &block->key;
        if (found->at[0] == key.at[0] && found->at[1] == key.at[1] && found->at[2] == key.at[2] &&
            found->at[3] == key.at[3] && found->function == key.function && found->beyond == key.beyond)
            return block;
    }
    const BlockKey copy = {{key.at[0], key.at[1], key.at[2], key.at[3]}, key.function, key.beyond};
    CellBlock *block = lru_find(figures, lru, &copy);
    lru->hints[hint] = (uint32_t)(block - lru->blocks);
    return block;
}

/* Renumbers the marks from 1, in order. */
void lru_pack(Figures *figures, Lru *lru);

/* Without an instruction that every host has, the builtin is a call. */
static inline uint32_t count_bits(uint64_t word)
{
    word -= word >> 1 & 0x5555555555555555U;
    word = (word & 0x3333333333333333U) + (word >> 2 & 0x3333333333333333U);
    return (uint32_t)(((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FU) * 0x0101010101010101U >> 56);
}

enum { LRU_UNMARKED = -1 };
/* Moves a cell's mark to the present. Returns the marks that were after it, or LRU_UNMARKED. `was_recent` tells whether
 * that is the distance itself; if not, the first `lru->recent - 1` of them are recent. */
static inline int64_t lru_touch(Figures *figures, Lru *lru, uint32_t *time, bool *was_recent)
{
    if (lru->now == lru->time_limit)
        lru_pack(figures, lru);
    const uint32_t then = *time;
    *was_recent = then >= lru->horizon;
    if (*was_recent && then + 1 == lru->now)
        return 0;
    lru->recent += !*was_recent;
    *time = lru->now++;
    uint32_t from = then / 64, to = *time / 64;
    if (!then) {
        lru->marks[to] |= (uint64_t)1 << *time % 64;
        for (uint32_t level = 0; level < LRU_LEVELS; level++)
            lru->sums[level][to >> level * LRU_FANOUT_BITS]++;
        return LRU_UNMARKED;
    }

    lru->marks[from] &= ~((uint64_t)1 << then % 64);
    uint32_t later = count_bits(lru->marks[from] >> then % 64);
    lru->marks[to] |= (uint64_t)1 << *time % 64;
    for (uint32_t level = 0; from != to; level++, from >>= LRU_FANOUT_BITS, to >>= LRU_FANOUT_BITS) {
        uint32_t *sums = lru->sums[level];
        const uint32_t last = (from | (LRU_FANOUT - 1)) < to ? from | (LRU_FANOUT - 1) : to;
        for (uint32_t sibling = from + 1; sibling <= last; sibling++)
            later += sums[sibling];
        sums[from]--;
        sums[to]++;
    }
    return later;
}

/* Keeps the marks of the last `recent` cells and of the sample, and the blocks that have a mark or that their function
 * counts. */
void lru_thin(Figures *figures, Lru *lru, uint32_t recent, uint32_t sampling);
void lru_free(Lru *lru);
