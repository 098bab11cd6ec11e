/* Sorting strands in space by splitting at medians, which neither clusters nor outliers upset. */
#pragma once

#include <math.h>

#include "base/map.h"
#include "runtime/space_vectors.h"
#include "runtime/state.h"

enum { LEAST_POINTS_TO_SHARE = 1024 };

typedef struct {
    Real at[3];
    uint32_t row;
} Point;

/* Moved in one piece, or a load would wait for the several stores just before it. */
typedef char PointBytes __attribute__((vector_size(sizeof(Point)), aligned(sizeof(Real)), may_alias));

typedef struct {
    Point *points;
    uint32_t *rows;
    size_t count;
    size_t run; /* the power of two that this pass splits */
} Sorting;

/* Moves the points below `pivot`, or else those not above it, to the front without a branch, and counts them. */
static inline size_t partition(Point *points, size_t count, int axis, Real pivot, bool with_equal)
{
    size_t front = 0;
    for (size_t n = 0; n < count; n++) {
        const Real key = points[n].at[axis];
        SWAP(*(PointBytes *)&points[n], *(PointBytes *)&points[front]);
        front += with_equal ? key <= pivot : key < pivot;
    }
    return front;
}

/* Puts the `wanted` lowest points first. */
static void select_lowest(Point *points, size_t count, size_t wanted, int axis)
{
    for (uint64_t chance = count; wanted > 0 && wanted < count;) {
        Real keys[3];
        for (int n = 0; n < 3; n++) {
            chance = hash_mix(chance, 1);
            keys[n] = points[(chance >> 32) * count >> 32].at[axis];
        }
        const Real low = MIN(keys[0], keys[1]), high = MAX(keys[0], keys[1]), upper = MIN(high, keys[2]);
        const Real pivot = MAX(low, upper);
        size_t front = partition(points, count, axis, pivot, false);
        if (front == 0) {
            front = partition(points, count, axis, pivot, true);
            if (wanted <= front)
                return;
        }
        if (wanted < front) {
            count = front;
        } else {
            points += front;
            count -= front;
            wanted -= front;
        }
    }
}

static int widest_axis(const Point *points, size_t count)
{
    Real low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
    for (size_t n = 0; n < count; n++) {
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            low[axis] = MIN(low[axis], points[n].at[axis]);
            high[axis] = MAX(high[axis], points[n].at[axis]);
        }
    }
    const Real x = high[0] - low[0], y = high[1] - low[1], z = high[2] - low[2];
    return x >= y && x >= z ? 0 : y >= z ? 1 : 2;
}

/* Splits the runs of length `run` among these points into their halves. */
static void split_runs(Point *points, size_t count, size_t run)
{
    for (size_t first = 0; first + run / 2 < count; first += run) {
        const size_t length = MIN(run, count - first);
        select_lowest(points + first, length, run / 2, widest_axis(points + first, length));
    }
}

static void read_points(Worker *worker, size_t begin, size_t end, void *data)
{
    const World *world = worker->world;
    const Sorting *sorting = data;
    const Variable *position = &world->module->state.items[world->module->position].variable;
    const uint32_t lanes = world->code->lanes, shift = (uint32_t)__builtin_ctz(lanes);
    for (size_t n = begin; n < end; n++) {
        Point *point = &sorting->points[n];
        *point = (Point){.row = sorting->rows[n]};
        const Real *at = (const Real *)lane_at(store_pack(world, point->row >> shift), lanes, slot_of(position, 0),
                                               point->row & (lanes - 1));
        for (size_t axis = 0; axis < world->module->sphere_dim; axis++)
            point->at[axis] = isfinite(at[axis * lanes]) ? at[axis * lanes] : 0;
    }
}

/* A long run is split once. A short one is split all the way, while it is in the cache. */
static void split_some(Worker *worker, size_t begin, size_t end, void *data)
{
    (void)worker;
    const Sorting *sorting = data;
    for (size_t first = begin * sorting->run; first < end * sorting->run; first += sorting->run) {
        const size_t count = MIN(sorting->run, sorting->count - first);
        split_runs(sorting->points + first, count, sorting->run);
        if (sorting->run > LEAST_POINTS_TO_SHARE)
            continue;
        for (size_t run = sorting->run / 2; run > FANOUT; run /= 2)
            split_runs(sorting->points + first, count, run);
        for (size_t n = first; n < first + count; n++)
            sorting->rows[n] = sorting->points[n].row;
    }
}

static diderot_status sort_in_space(World *world, Buffer *rows)
{
    const size_t count = rows->size / sizeof(uint32_t);
    const size_t bytes = count * sizeof(Point);
    Sorting sorting = {budget_has_room((double)bytes) ? malloc(bytes) : NULL, rows->items, count,
                       LEAST_POINTS_TO_SHARE};
    if (!sorting.points)
        return fail_out_of_memory();
    workers_for(world, count, LEAST_POINTS_TO_SHARE, read_points, &sorting);
    while (sorting.run < count)
        sorting.run *= 2;
    for (; sorting.run >= LEAST_POINTS_TO_SHARE; sorting.run /= 2)
        workers_for(world, divide_up(count, sorting.run), 1, split_some, &sorting);
    free(sorting.points);
    return DIDEROT_OK;
}
