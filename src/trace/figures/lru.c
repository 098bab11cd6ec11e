#include "trace/figures/lru.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"

enum { TIMES_PER_BLOCK = 8 * BLOCK_CELLS, LEAST_HUGE_BYTES = 8 << 20 };

static void *renew_zeroed(Figures *figures, void *items, size_t count, size_t size)
{
    return memset(figures_resize(figures, items, count, size), 0, count * size);
}

/* Scattered accesses would miss the TLB at each block. The advice covers whole pages, so that realloc can still move
 * the mapping in one piece. */
static void resize_blocks(Figures *figures, Lru *lru, uint32_t capacity)
{
    lru->blocks = figures_resize(figures, lru->blocks, capacity, sizeof *lru->blocks);
    lru->block_capacity = capacity;
    const size_t bytes = malloc_usable_size(lru->blocks), lead = (uintptr_t)lru->blocks % (size_t)getpagesize();
    if (bytes >= LEAST_HUGE_BYTES)
        (void)madvise((char *)lru->blocks - lead, lead + bytes, MADV_HUGEPAGE);
}

static void index_blocks(Figures *figures, Lru *lru)
{
    uint32_t count = 64;
    while (count < 3 * lru->block_count)
        count *= 2;
    if (count != lru->slot_count) {
        free(lru->slots);
        lru->slots = memory_new(count, sizeof *lru->slots, "the table of cells");
        if (!lru->slots)
            figures_fail(figures, DIDEROT_ERR_MEMORY);
    }
    memset(lru->slots, 0, count * sizeof *lru->slots);
    lru->slot_count = count;
    for (uint32_t i = 0; i < lru->block_count; i++) {
        const uint32_t hash = (uint32_t)block_hash(&lru->blocks[i].key);
        uint32_t slot = hash & (count - 1);
        while (lru->slots[slot])
            slot = (slot + 1) & (count - 1);
        lru->slots[slot] = (uint64_t)hash << 32 | (i + 1);
    }
}

CellBlock *lru_find(Figures *figures, Lru *lru, const BlockKey *key)
{
    if (!lru->hints)
        lru->hints = renew_zeroed(figures, NULL, 1 << LRU_HINT_BITS, sizeof *lru->hints);
    if (2 * lru->block_count >= lru->slot_count)
        index_blocks(figures, lru);
    const uint32_t hash = (uint32_t)block_hash(key);
    uint32_t slot = hash & (lru->slot_count - 1);
    for (; lru->slots[slot]; slot = (slot + 1) & (lru->slot_count - 1)) {
        CellBlock *block = &lru->blocks[(uint32_t)lru->slots[slot] - 1];
        if (lru->slots[slot] >> 32 == hash && memcmp(&block->key, key, sizeof *key) == 0)
            return block;
    }
    if (lru->block_count == lru->block_capacity)
        resize_blocks(figures, lru, lru->block_capacity + lru->block_capacity / 4 + 16);
    CellBlock *block = &lru->blocks[lru->block_count++];
    *block = (CellBlock){.key = *key};
    figures->block_count++;
    figures->functions.items[key->function]->blocks++;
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

void lru_pack(Figures *figures, Lru *lru)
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
            renew_zeroed(figures, lru->sums[level], (words >> level * LRU_FANOUT_BITS) + 1, sizeof(uint32_t));
    lru->time_limit = words * 64;
    memset(lru->marks, 0xFF, lru->now / 64 * sizeof *lru->marks);
    lru->marks[lru->now / 64] = ((uint64_t)1 << lru->now % 64) - 1;
    lru->marks[0] &= ~(uint64_t)1;
    for (uint32_t word = 0; word <= lru->now / 64; word++)
        for (uint32_t level = 0; level < LRU_LEVELS; level++)
            lru->sums[level][word >> level * LRU_FANOUT_BITS] += count_bits(lru->marks[word]);
}

void lru_thin(Figures *figures, Lru *lru, uint32_t recent, uint32_t sampling)
{
    if (recent < lru->recent)
        lru->recent = recent;
    lru_pack(figures, lru);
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
    resize_blocks(figures, lru, kept);
    lru_pack(figures, lru);
    index_blocks(figures, lru);
}

void lru_free(Lru *lru)
{
    free(lru->blocks);
    free(lru->hints);
    free(lru->slots);
    free(lru->marks);
    for (uint32_t level = 0; level < LRU_LEVELS; level++)
        free(lru->sums[level]);
    *lru = (Lru){0};
}
