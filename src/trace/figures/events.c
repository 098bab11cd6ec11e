#include "trace/figures/events.h"

#include <inttypes.h>
#include <stdlib.h>

#include "trace/figures/caches.h"
#include "trace/figures/json.h"

enum {
    DEFAULT_MEMORY = 512 << 20,
    BYTES_PER_BLOCK = 512, /* with its share of the tables, and room to grow */
    FEWEST_BLOCKS = 1 << 10,
    MOST_BLOCKS = 1 << 22, /* whose times fit the tree of sums */
    MOST_SAMPLING = 40,
    NAME_BYTES = 200,
};

void events_begin(Figures *figures, uint64_t memory)
{
    const uint64_t blocks = (memory ? memory : DEFAULT_MEMORY) / BYTES_PER_BLOCK;
    Caches *caches = arena_new(&figures->arena, Caches);
    caches->workers = arena_alloc(&figures->arena, MAX_WORKERS, sizeof *caches->workers);
    caches->block_limit = blocks < FEWEST_BLOCKS ? FEWEST_BLOCKS : blocks;
    if (caches->block_limit > MOST_BLOCKS)
        caches->block_limit = MOST_BLOCKS;
    figures->caches = caches;
}

void events_release(Figures *figures)
{
    for (uint32_t worker = 0; figures->caches && worker < figures->caches->worker_count; worker++)
        for (ReuseUnit unit = 0; unit < UNIT_COUNT; unit++)
            lru_free(&figures->caches->workers[worker][unit]);
    figures->caches = NULL;
}

TracedFunction *events_add_function(Figures *figures, const char *name, FunctionKind kind, uint32_t axes)
{
    TracedFunction *function = arena_new(&figures->arena, TracedFunction);
    function->name = figures_text(figures, name, NAME_BYTES);
    function->kind = kind;
    function->axes = axes;
    function->index = figures->functions.count;
    list_push(&figures->arena, figures->functions, function);
    return function;
}

/* Frees a quarter of the blocks or more. Recent cells may keep a quarter, and so may functions too small to sample. */
static void thin_caches(Figures *figures)
{
    Caches *caches = figures->caches;
    for (bool is_enough = caches->sampling > 0;; is_enough = false) {
        caches->sampling += !is_enough;
        list_each (function, figures->functions)
            if ((*function)->blocks > caches->block_limit / 4 / figures->functions.count)
                (*function)->sampling = caches->sampling;
        uint64_t kept = 0;
        for (uint32_t worker = 0; worker < caches->worker_count; worker++) {
            for (Lru *lru = caches->workers[worker]; lru < caches->workers[worker] + UNIT_COUNT; lru++) {
                const uint64_t recent = caches->block_limit / 4 / UNIT_COUNT / caches->worker_count;
                if (lru->block_count)
                    lru_thin(figures, lru, (uint32_t)recent, caches->sampling);
                kept += lru->block_count;
            }
        }
        caches->block_count = kept;
        if (kept <= caches->block_limit / 4 * 3)
            return;
        if (caches->sampling == MOST_SAMPLING)
            figures_fail(figures, fail_out_of_memory());
    }
}

/* A walk along a row of cells, which mostly stays in one block. */
typedef struct {
    Figures *figures;
    TracedFunction *function;
    Lru *lru;
    Reuse *reuse;
    CellBlock *block; /* or NULL */
} Cursor;

static inline uint32_t seek(Cursor *cursor, BlockKey *key, int64_t x)
{
    key->at[0] = x & -(int64_t)BLOCK_CELLS;
    if (!cursor->block || cursor->block->key.at[0] != key->at[0]) {
        const uint32_t before = cursor->lru->block_count;
        cursor->block = lru_block(cursor->figures, cursor->lru, key);
        cursor->figures->caches->block_count += cursor->lru->block_count - before;
        cursor->function->blocks += cursor->lru->block_count - before;
    }
    return (uint32_t)(x - key->at[0]);
}

/* A load of a cell that is not recent counts for the whole sample, or not at all. */
static int64_t estimate_distance(const Cursor *cursor, int64_t later)
{
    const uint32_t sampling = cursor->figures->caches->sampling;
    Reuse *reuse = cursor->reuse;
    reuse->far_loads++;
    if (later == LRU_UNMARKED) {
        reuse->far_first += (uint64_t)block_is_sampled(&cursor->block->key, sampling) << sampling;
        return later;
    }
    const uint64_t recent = cursor->lru->recent - 1, distance = recent + (((uint64_t)later - recent) << sampling);
    if (!reuse->far_distances)
        reuse->far_distances = arena_new(&cursor->figures->arena, Tally);
    tally_add(reuse->far_distances, distance, (uint64_t)1 << sampling);
    return (int64_t)distance;
}

static inline int64_t touch(const Cursor *cursor, uint32_t cell, bool is_load)
{
    bool was_recent = false;
    const int64_t later = lru_touch(cursor->figures, cursor->lru, &cursor->block->times[cell], &was_recent);
    if (!is_load)
        return later;
    if (was_recent)
        tally_add(&cursor->reuse->distances, (uint64_t)later, 1);
    else if (cursor->figures->caches->sampling)
        return estimate_distance(cursor, later);
    else
        cursor->reuse->first++;
    return later;
}

static int64_t line_of(const TracedFunction *function, const int64_t *at, int64_t x)
{
    if (!function->has_strides)
        return x * function->element_bytes >> 6;
    uint64_t address = (uint64_t)x * (uint64_t)function->strides[0];
    for (uint32_t axis = 1; axis < function->axes; axis++)
        address += (uint64_t)at[axis] * (uint64_t)function->strides[axis];
    return (int64_t)(address / CACHE_LINE_BYTES);
}

/* `key` has the row's coordinates. */
static void access_row(Figures *figures, const Event *event, BlockKey key, Text *distances)
{
    if (figures->caches->block_count > figures->caches->block_limit)
        thin_caches(figures);
    TracedFunction *function = event->function;
    Lru *lrus = figures->caches->workers[event->worker];
    Cursor cells = {figures, function, &lrus[UNIT_ELEMENT], &function->counts.reuse[UNIT_ELEMENT]};
    Cursor lines = {figures, function, &lrus[UNIT_LINE], &function->counts.reuse[UNIT_LINE]};
    BlockKey line_key = function->has_strides ? (BlockKey){.function = key.function} : key;
    const bool is_load = event->kind == EVENT_LOAD;
    const int64_t first = key.at[0];
    for (int64_t x = first; x < first + event->size[0]; x++) {
        const uint32_t cell = seek(&cells, &key, x);
        uint32_t *count = is_load ? &cells.block->loads[cell] : &cells.block->stores[cell];
        *count += *count < UINT32_MAX;
        const int64_t distance = touch(&cells, cell, is_load);
        if (distances)
            json_integer(distances, distance);
        touch(&lines, seek(&lines, &line_key, line_of(function, key.at, x)), is_load);
    }
}

static void access_cells(Figures *figures, const Event *event, Text *distances)
{
    const int64_t *size = event->size;
    for (const EventLane *lane = event->lanes; lane < event->lanes + event->lane_count; lane++) {
        const int64_t *at = lane->at;
        for (int64_t w = at[3]; w < at[3] + size[3]; w++)
            for (int64_t z = at[2]; z < at[2] + size[2]; z++)
                for (int64_t y = at[1]; y < at[1] + size[1]; y++)
                    access_row(figures, event, (BlockKey){{at[0], y, z, w}, event->function->index, lane->beyond},
                               distances);
    }
    const uint64_t cells = (uint64_t)(size[0] * size[1] * size[2] * size[3]) * event->lane_count;
    if (event->kind == EVENT_LOAD)
        event->function->counts.loads += cells;
    else
        event->function->counts.stores += cells;
}

static void widen_box(const Event *event)
{
    TracedFunction *function = event->function;
    for (const EventLane *lane = event->lanes; lane < event->lanes + event->lane_count; lane++) {
        for (uint32_t axis = 0; axis < function->axes; axis++) {
            const int64_t low = lane->at[axis], high = low + event->size[axis] - 1;
            if (!function->has_box || low < function->low[axis])
                function->low[axis] = low;
            if (!function->has_box || high > function->high[axis])
                function->high[axis] = high;
        }
        function->has_box = true;
    }
}

uint32_t events_add(Figures *figures, const Event *event)
{
    const bool is_shown = window_is_open(figures);
    figures->events++;
    if (event->worker >= figures->caches->worker_count)
        figures->caches->worker_count = event->worker + 1;
    if (event->kind == EVENT_STORE && !event->function->first_store)
        event->function->first_store = figures->events;
    widen_box(event);
    if (is_shown)
        window_open(figures, event);
    if (event->kind == EVENT_LOAD || event->kind == EVENT_STORE)
        access_cells(figures, event, is_shown && event->kind == EVENT_LOAD ? &figures->window.text : NULL);
    return is_shown ? window_close(figures, event) : NOT_IN_WINDOW;
}

/* What is never stored comes first, and then the rest as they are first stored. */
static int compare_functions(const void *left, const void *right)
{
    const TracedFunction *a = *(TracedFunction *const *)left, *b = *(TracedFunction *const *)right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (a->first_store != b->first_store)
        return a->first_store < b->first_store ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

void events_end(Figures *figures)
{
    const uint32_t count = figures->functions.count;
    figures->ordered = arena_array(&figures->arena, TracedFunction *, count + 1);
    for (uint32_t i = 0; i < count; i++)
        figures->ordered[i] = figures->functions.items[i];
    qsort((void *)figures->ordered, count, sizeof(TracedFunction *), compare_functions);
    for (uint32_t i = 0; i < count; i++)
        figures->ordered[i]->rank = i;
    caches_count(figures);
    if (figures->caches->sampling)
        figures_note(figures, "cells",
                     "Cells are sampled, 1 in %" PRIu64 ", to bound memory: counts per cell, first touches and reuse "
                     "distances above %" PRIu64 " are estimates. More --memory samples less.",
                     (uint64_t)1 << figures->caches->sampling,
                     figures->caches->block_limit / 4 / UNIT_COUNT / figures->caches->worker_count);
}
