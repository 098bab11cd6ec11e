/* The state of the analysis of accesses. Each worker has a cache of its own. */
#pragma once

#include "trace/figures/lru.h"

typedef struct Caches {
    Lru (*workers)[UNIT_COUNT];
    uint32_t worker_count;
    uint64_t block_limit;
    uint32_t sampling; /* one in 2^sampling of the cells that are not recent is remembered */
} Caches;

/* Turns the caches into each function's counts per cell, grid and final distances, and sums those up. */
void caches_count(Figures *figures);
