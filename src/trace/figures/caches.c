#include "trace/figures/caches.h"

enum { ALL_BINS = 200000, MOST_BINS = 1 << 16 };

static uint32_t add_saturating(uint32_t a, uint32_t b) { return a > UINT32_MAX - b ? UINT32_MAX : a + b; }

/* Adds every worker's counts to the first one's. */
static void gather_counts(Figures *figures)
{
    Caches *caches = figures->caches;
    for (uint32_t worker = 0; worker < caches->worker_count; worker++)
        lru_free(&caches->workers[worker][UNIT_LINE]);
    for (uint32_t worker = 1; worker < caches->worker_count; worker++) {
        Lru *from = &caches->workers[worker][UNIT_ELEMENT];
        for (uint32_t i = 0; i < from->block_count; i++) {
            CellBlock *into = lru_find(figures, &caches->workers[0][UNIT_ELEMENT], &from->blocks[i].key);
            for (uint32_t cell = 0; cell < BLOCK_CELLS; cell++) {
                into->loads[cell] = add_saturating(into->loads[cell], from->blocks[i].loads[cell]);
                into->stores[cell] = add_saturating(into->stores[cell], from->blocks[i].stores[cell]);
            }
        }
        lru_free(from);
    }
}

/* Doubles the bins along the longest axis until there are few enough. */
static void make_grid(Figures *figures, TracedFunction *function, uint32_t most)
{
    for (uint32_t axis = 0; axis < MAX_AXES; axis++)
        function->bin[axis] = 1;
    for (;;) {
        double bins = 1;
        uint32_t longest = 0;
        for (uint32_t axis = 0; axis < MAX_AXES; axis++) {
            function->bin_counts[axis] = (function->high[axis] - function->low[axis]) / function->bin[axis] + 1;
            bins *= (double)function->bin_counts[axis];
            if (function->bin_counts[axis] > function->bin_counts[longest])
                longest = axis;
        }
        if (bins <= most) {
            function->bins = (uint32_t)bins;
            break;
        }
        function->bin[longest] *= 2;
    }
    function->most_loads = arena_array(&figures->arena, uint32_t, function->bins);
    function->most_stores = arena_array(&figures->arena, uint32_t, function->bins);
}

static void count_block(TracedFunction *function, const CellBlock *block)
{
    const uint64_t weight = (uint64_t)1 << function->sampling;
    int64_t row = 0;
    for (uint32_t axis = MAX_AXES - 1; axis > 0; axis--)
        row =
            (row + (block->key.at[axis] - function->low[axis]) / function->bin[axis]) * function->bin_counts[axis - 1];
    for (uint32_t cell = 0; cell < BLOCK_CELLS; cell++) {
        const uint32_t loads = block->loads[cell], stores = block->stores[cell];
        if (!loads && !stores)
            continue;
        function->counts.cells += weight;
        tally_add(&function->counts.loads_per_cell, loads, weight);
        tally_add(&function->counts.stores_per_cell, stores, weight);
        const int64_t bin = row + (block->key.at[0] + cell - function->low[0]) / function->bin[0];
        if (loads > function->most_loads[bin])
            function->most_loads[bin] = loads;
        if (stores > function->most_stores[bin])
            function->most_stores[bin] = stores;
    }
}

/* The number of far loads is known, so the sample only has to say how they divide. */
static void settle_estimates(Reuse *reuse)
{
    uint64_t given = 0;
    const Tally *far = reuse->far_distances;
    if (far) {
        const double scale = (double)reuse->far_loads / (double)(reuse->far_first + tally_from(far, 0));
        uint64_t seen = 0;
        for (uint32_t bin = 0; bin < TALLY_BINS; bin++) {
            seen += far->bins[bin];
            const uint64_t due = (uint64_t)((double)seen * scale);
            if (due > given && due <= reuse->far_loads) {
                tally_add(&reuse->distances, tally_high(bin) < far->largest ? tally_high(bin) : far->largest,
                          due - given);
                given = due;
            }
        }
    }
    reuse->first += reuse->far_loads - given;
}

static void add_counts(AccessCounts *total, const AccessCounts *counts)
{
    total->loads += counts->loads;
    total->stores += counts->stores;
    total->cells += counts->cells;
    tally_merge(&total->loads_per_cell, &counts->loads_per_cell);
    tally_merge(&total->stores_per_cell, &counts->stores_per_cell);
    for (ReuseUnit unit = 0; unit < UNIT_COUNT; unit++) {
        total->reuse[unit].first += counts->reuse[unit].first;
        tally_merge(&total->reuse[unit].distances, &counts->reuse[unit].distances);
    }
}

void caches_count(Figures *figures)
{
    gather_counts(figures);
    uint32_t touched = 0;
    list_each (function, figures->functions)
        touched += (*function)->blocks > 0;
    const uint32_t most = touched > ALL_BINS / MOST_BINS ? ALL_BINS / touched : MOST_BINS;
    list_each (function, figures->functions)
        make_grid(figures, *function, (*function)->blocks ? most : 1);

    const Lru *lru = &figures->caches->workers[0][UNIT_ELEMENT];
    for (uint32_t i = 0; i < lru->block_count; i++) {
        TracedFunction *function = figures->functions.items[lru->blocks[i].key.function];
        if (block_is_sampled(&lru->blocks[i].key, function->sampling))
            count_block(function, &lru->blocks[i]);
    }
    list_each (function, figures->functions) {
        for (ReuseUnit unit = 0; unit < UNIT_COUNT; unit++)
            settle_estimates(&(*function)->counts.reuse[unit]);
        add_counts(&figures->total, &(*function)->counts);
    }
}
