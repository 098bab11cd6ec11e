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
        figures->block_count = kept;
        if (kept <= caches->block_limit / 4 * 3)
            return;
        if (caches->sampling == MOST_SAMPLING)
            figures_fail(figures, fail_out_of_memory());
    }
}

/* A load of a cell that is not recent counts for the whole sample, or not at all. */
static int64_t estimate_distance(Figures *figures, const Lru *lru, const CellBlock *block, Reuse *reuse, int64_t later)
{
    const uint32_t sampling = figures->caches->sampling;
    reuse->far_loads++;
    if (later == LRU_UNMARKED) {
        reuse->far_first += (uint64_t)block_is_sampled(&block->key, sampling) << sampling;
        return later;
    }
    const uint64_t recent = lru->recent - 1, distance = recent + (((uint64_t)later - recent) << sampling);
    if (!reuse->far_distances)
        reuse->far_distances = arena_new(&figures->arena, Tally);
    tally_add(reuse->far_distances, distance, (uint64_t)1 << sampling);
    return (int64_t)distance;
}

/* `reuse` is NULL for a store. Returns a load's distance. */
static inline int64_t touch(Figures *figures, Lru *lru, CellBlock *block, int64_t x, Reuse *reuse)
{
    bool was_recent = false;
    const int64_t later = lru_touch(figures, lru, &block->times[x & (BLOCK_CELLS - 1)], &was_recent);
    if (!reuse)
        return later;
    if (was_recent)
        tally_add(&reuse->distances, (uint64_t)later, 1);
    else if (figures->caches->sampling)
        return estimate_distance(figures, lru, block, reuse, later);
    else
        reuse->first++;
    return later;
}

/* `length` cells along axis 0, from (x, y, z, w). */
typedef struct {
    int64_t x, y, z, w, length;
    uint32_t beyond;
} Row;

static inline void access_elements(Figures *figures, const Event *event, Row row, Text *distances)
{
    Lru *lru = &figures->caches->workers[event->worker][UNIT_ELEMENT];
    Reuse *reuse = event->kind == EVENT_LOAD ? &event->function->counts.reuse[UNIT_ELEMENT] : NULL;
    for (int64_t x = row.x, end = x + row.length; x < end;) {
        const BlockKey key = {{x & -BLOCK_CELLS, row.y, row.z, row.w}, event->function->index, row.beyond};
        CellBlock *block = lru_block(figures, lru, key);
        uint32_t *counts = reuse ? block->loads : block->stores;
        for (const int64_t stop = end < key.at[0] + BLOCK_CELLS ? end : key.at[0] + BLOCK_CELLS; x < stop; x++) {
            counts[x - key.at[0]] += counts[x - key.at[0]] < UINT32_MAX;
            const int64_t distance = touch(figures, lru, block, x, reuse);
            if (distances)
                json_integer(distances, distance);
        }
    }
}

/* A cell belongs to the line in which it starts. */
static inline void access_lines(Figures *figures, const Event *event, Row row)
{
    TracedFunction *function = event->function;
    Lru *lru = &figures->caches->workers[event->worker][UNIT_LINE];
    Reuse *reuse = event->kind == EVENT_LOAD ? &function->counts.reuse[UNIT_LINE] : NULL;
    const uint64_t stride = function->has_strides ? (uint64_t)function->strides[0] : function->element_bytes;
    uint64_t address = (uint64_t)row.x * stride;
    if (function->has_strides) {
        address += (uint64_t)row.y * (uint64_t)function->strides[1] + (uint64_t)row.z * (uint64_t)function->strides[2] +
                   (uint64_t)row.w * (uint64_t)function->strides[3];
        row.y = row.z = row.w = 0;
    }
    int64_t last = -1;
    for (int64_t i = 0; i < row.length; i++, address += stride) {
        const int64_t line = (int64_t)(address / CACHE_LINE_BYTES);
        if (line != last) {
            const BlockKey key = {{line & -BLOCK_CELLS, row.y, row.z, row.w}, function->index, row.beyond};
            touch(figures, lru, lru_block(figures, lru, key), line, reuse);
        } else if (reuse) {
            reuse->distances.bins[0]++;
        }
        last = line;
    }
}

/* Whether a lane's cell is the next along axis 0, as in a dense vector. */
static inline bool follows(const EventLane *lane, const EventLane *before)
{
    return lane->at[0] == before->at[0] + 1 && lane->at[1] == before->at[1] && lane->at[2] == before->at[2] &&
           lane->at[3] == before->at[3] && lane->beyond == before->beyond;
}

static void access_cells(Figures *figures, const Event *event, Text *distances)
{
    const int64_t *size = event->size, volume = size[0] * size[1] * size[2] * size[3];
    for (const EventLane *lane = event->lanes, *end = lane + event->lane_count; lane < end; lane++) {
        if (figures->block_count > figures->caches->block_limit)
            thin_caches(figures);
        const int64_t *at = lane->at;
        Row row = {.x = at[0], .length = size[0], .beyond = lane->beyond};
        for (; volume == 1 && lane + 1 < end && follows(lane + 1, lane); lane++)
            row.length++;
        for (row.w = at[3]; row.w < at[3] + size[3]; row.w++) {
            for (row.z = at[2]; row.z < at[2] + size[2]; row.z++) {
                for (row.y = at[1]; row.y < at[1] + size[1]; row.y++) {
                    access_elements(figures, event, row, distances);
                    access_lines(figures, event, row);
                }
            }
        }
    }
    AccessCounts *counts = &event->function->counts;
    *(event->kind == EVENT_LOAD ? &counts->loads : &counts->stores) += (uint64_t)volume * event->lane_count;
}

static void widen_box(const Event *event)
{
    TracedFunction *function = event->function;
    for (uint32_t axis = 0; axis < function->axes; axis++) {
        int64_t low = function->has_box ? function->low[axis] : INT64_MAX;
        int64_t high = function->has_box ? function->high[axis] : INT64_MIN;
        for (const EventLane *lane = event->lanes; lane < event->lanes + event->lane_count; lane++) {
            const int64_t first = lane->at[axis], last = first + event->size[axis] - 1;
            low = first < low ? first : low;
            high = last > high ? last : high;
        }
        function->low[axis] = low;
        function->high[axis] = high;
    }
    function->has_box = true;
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
