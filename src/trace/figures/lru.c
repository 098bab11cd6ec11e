#include "trace/figures/lru.h"

#include <stdlib.h>
#include <string.h>

enum { FANOUT_BITS = 4, FANOUT = 1 << FANOUT_BITS, TIMES_PER_BLOCK = 8 * BLOCK_CELLS };

/* Without an instruction that every host has, the builtin is a call. */
static inline uint32_t count_bits(uint64_t word)
{
    word -= word >> 1 & 0x5555555555555555U;
    word = (word & 0x3333333333333333U) + (word >> 2 & 0x3333333333333333U);
    return (uint32_t)(((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FU) * 0x0101010101010101U >> 56);
}

static void *renew_zeroed(Figures *figures, void *items, size_t count, size_t size)
{
    return memset(figures_resize(figures, items, count, size), 0, count * size);
}

static void index_blocks(Figures *figures, Lru *lru)
{
    uint32_t count = 64;
    while (count < 3 * lru->block_count)
        count *= 2;
    lru->slots = renew_zeroed(figures, lru->slots, count, sizeof *lru->slots);
    lru->slot_count = count;
    for (uint32_t i = 0; i < lru->block_count; i++) {
        const uint32_t hash = (uint32_t)block_hash(&lru->blocks[i].key);
        uint32_t slot = hash & (count - 1);
        while (lru->slots[slot])
            slot = (slot + 1) & (count - 1);
        lru->slots[slot] = (uint64_t)hash << 32 | (i + 1);
    }
}

CellBlock *lru_block(Figures *figures, Lru *lru, const BlockKey *key)
{
    if (2 * lru->block_count >= lru->slot_count)
        index_blocks(figures, lru);
    const uint32_t hash = (uint32_t)block_hash(key);
    uint32_t slot = hash & (lru->slot_count - 1);
    for (; lru->slots[slot]; slot = (slot + 1) & (lru->slot_count - 1)) {
        CellBlock *block = &lru->blocks[(uint32_t)lru->slots[slot] - 1];
        if (lru->slots[slot] >> 32 == hash && memcmp(&block->key, key, sizeof *key) == 0)
            return block;
    }
    if (lru->block_count == lru->block_capacity) {
        lru->block_capacity += lru->block_capacity / 4 + 16;
        lru->blocks = figures_resize(figures, lru->blocks, lru->block_capacity, sizeof *lru->blocks);
    }
    CellBlock *block = &lru->blocks[lru->block_count++];
    *block = (CellBlock){.key = *key};
    lru->slots[slot] = (uint64_t)hash << 32 | lru->block_count;
    return block;
}

/* Spoils the sums, and leaves in the lowest ones the marks before each word. Returns all marks. */
static uint32_t rank_words(Lru *lru)
{
    uint32_t marks = 0;
    for (uint32_t word = 0; word < lru->time_limit / 64; word++) {
        lru->sums[0][word] = marks;
        marks += count_bits(lru->marks[word]);
    }
    return marks;
}

/* Renumbers the marks from 1, in order. */
static void pack_marks(Figures *figures, Lru *lru)
{
    const uint32_t marks = rank_words(lru);
    for (uint32_t i = 0; marks && i < lru->block_count; i++) {
        for (uint32_t *time = lru->blocks[i].times; time < lru->blocks[i].times + BLOCK_CELLS; time++)
            if (*time)
                *time = lru->sums[0][*time / 64] + count_bits(lru->marks[*time / 64] << (63 - *time % 64));
    }
    lru->now = marks + 1;
    lru->horizon = lru->now - lru->recent;

    const uint32_t words = (lru->block_count + 64) * (TIMES_PER_BLOCK / 64);
    lru->marks = renew_zeroed(figures, lru->marks, words, sizeof *lru->marks);
    for (uint32_t level = 0; level < LRU_LEVELS; level++)
        lru->sums[level] =
            renew_zeroed(figures, lru->sums[level], (words >> level * FANOUT_BITS) + 1, sizeof(uint32_t));
    lru->time_limit = words * 64;
    memset(lru->marks, 0xFF, lru->now / 64 * sizeof *lru->marks);
    lru->marks[lru->now / 64] = ((uint64_t)1 << lru->now % 64) - 1;
    lru->marks[0] &= ~(uint64_t)1;
    for (uint32_t word = 0; word <= lru->now / 64; word++)
        for (uint32_t level = 0; level < LRU_LEVELS; level++)
            lru->sums[level][word >> level * FANOUT_BITS] += count_bits(lru->marks[word]);
}

int64_t lru_touch(Figures *figures, Lru *lru, uint32_t *time, bool *was_recent)
{
    if (lru->now == lru->time_limit)
        pack_marks(figures, lru);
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
            lru->sums[level][to >> level * FANOUT_BITS]++;
        return LRU_UNMARKED;
    }

    lru->marks[from] &= ~((uint64_t)1 << then % 64);
    uint32_t later = count_bits(lru->marks[from] >> then % 64);
    lru->marks[to] |= (uint64_t)1 << *time % 64;
    for (uint32_t level = 0; from != to; level++, from >>= FANOUT_BITS, to >>= FANOUT_BITS) {
        uint32_t *sums = lru->sums[level];
        const uint32_t last = (from | (FANOUT - 1)) < to ? from | (FANOUT - 1) : to;
        for (uint32_t sibling = from + 1; sibling <= last; sibling++)
            later += sums[sibling];
        sums[from]--;
        sums[to]++;
    }
    return later;
}

void lru_thin(Figures *figures, Lru *lru, uint32_t recent, uint32_t sampling)
{
    if (recent < lru->recent)
        lru->recent = recent;
    pack_marks(figures, lru);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < lru->block_count; i++) {
        CellBlock *block = &lru->blocks[i];
        bool is_needed = block_is_sampled(&block->key, figures->functions.items[block->key.function]->sampling);
        const bool keeps_marks = block_is_sampled(&block->key, sampling);
        for (uint32_t *time = block->times; !keeps_marks && time < block->times + BLOCK_CELLS; time++) {
            if (*time < lru->horizon) {
                lru->marks[*time / 64] &= ~((uint64_t)1 << *time % 64);
                *time = 0;
            }
            is_needed |= *time != 0;
        }
        if (is_needed)
            lru->blocks[kept++] = *block;
    }
    lru->block_count = kept;
    pack_marks(figures, lru);
    index_blocks(figures, lru);
}

void lru_free(Lru *lru)
{
    free(lru->blocks);
    free(lru->slots);
    free(lru->marks);
    for (uint32_t level = 0; level < LRU_LEVELS; level++)
        free(lru->sums[level]);
    *lru = (Lru){0};
}
