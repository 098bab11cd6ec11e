/* Data-parallel primitives on the pool. No result depends on the number of threads. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* `wanted`, or the default if that is 0. Every `threads` below is such a result. */
uint32_t parallel_threads(uint32_t wanted);

/* `seat` is below `threads`, and no two calls that overlap in time have the same, so it can pick scratch memory. */
typedef void RangeWork(void *data, int64_t begin, int64_t end, uint32_t seat);

/* Calls `work` on [0, grain), [grain, 2·grain), ... up to `count`, in any order and several at once. */
void parallel_for(int64_t count, int64_t grain, uint32_t threads, RangeWork *work, void *data);

/* The same for work that may take far longer than a pass over its data: it gives up when guard_check() fails. */
diderot_status parallel_for_long(int64_t count, int64_t grain, uint32_t threads, RangeWork *work, void *data);

/* Replaces each count by the sum of those before it, and returns the sum of all. */
int64_t parallel_scan(int64_t *counts, int64_t count, uint32_t threads);

/* Items that each give some number of results, which are stored side by side in the items' order. */
typedef struct {
    int64_t (*count)(void *data, int64_t begin, int64_t end);            /* the results of these items */
    diderot_status (*allocate)(void *data, int64_t total);               /* once, on the calling thread */
    void (*emit)(void *data, int64_t begin, int64_t end, int64_t first); /* stores them from `first` on */
    void *data;
} Expansion;

/* Count, scan, allocate and emit, over the same ranges as parallel_for. Ranges with no result are not emitted. */
diderot_status parallel_expand(int64_t count, int64_t grain, uint32_t threads, const Expansion *expansion);

/* A stable radix sort. `values` moves with the keys, and has elements of 4 or 8 bytes; with 0 it is ignored. Bits that
 * are the same in all keys cost nothing. It needs as much memory again. */
diderot_status parallel_sort(uint64_t *keys, void *values, size_t value_bytes, int64_t count, uint32_t threads);
