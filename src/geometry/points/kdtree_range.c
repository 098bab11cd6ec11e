/* The points of a k-d tree that lie in balls or in boxes: counted, scanned and then listed. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/guard.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "geometry/points/kdtree.h"

enum { QUERY_GRAIN = 512, LOOK_AHEAD = 8, LONGEST_TO_RANK = 64, LONG_LIST = 1024 };

/* A ball is a box with no size, and a reach around it. */
typedef struct {
    double box[2 * MAX_POINT_DIM];
    double squared_reach;
    bool is_ball;
} Region;

ALWAYS_INLINE bool holds_point(const Region *region, const double *position, uint32_t dim)
{
    if (region->is_ball)
        return squared_distance(region->box, position, dim) <= region->squared_reach;
    bool holds = true;
    for (uint32_t axis = 0; axis < dim; axis++)
        holds &= (position[axis] >= region->box[axis]) & (position[axis] <= region->box[dim + axis]);
    return holds;
}

ALWAYS_INLINE bool holds_box(const Region *region, const double *box, uint32_t dim)
{
    if (!region->is_ball)
        return holds_point(region, box, dim) && holds_point(region, box + dim, dim);
    double sum = 0;
    for (uint32_t axis = 0; axis < dim; axis++) {
        const double gap = greater(region->box[axis] - box[axis], box[dim + axis] - region->box[axis]);
        sum += gap * gap;
    }
    return sum <= region->squared_reach;
}

ALWAYS_INLINE bool may_meet_box(const Region *region, const double *box, uint32_t dim)
{
    if (region->is_ball)
        return squared_distance_to_box(region->box, box, dim) <= region->squared_reach;
    bool meets = true;
    for (uint32_t axis = 0; axis < dim; axis++)
        meets &= (box[dim + axis] >= region->box[axis]) & (box[axis] <= region->box[dim + axis]);
    return meets;
}

/* Appends the ids of the region's rows under `part` to `ids`, unless that is NULL, and returns their number. */
ALWAYS_INLINE int64_t gather(const KdTree *tree, Subtree part, const Region *region, int32_t *ids, uint32_t dim)
{
    const double *rows = tree->rows + ((int64_t)part.begin * (dim + 1));
    const int64_t count = part.end - part.begin;
    if (!is_leaf(tree, part.node)) {
        for (int64_t i = 0; ids && i < count; i++)
            ids[i] = (int32_t)rows[(i * (dim + 1)) + dim];
        return count;
    }
    int32_t kept[KD_LEAF_SIZE];
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++) {
        kept[found] = (int32_t)rows[(i * (dim + 1)) + dim];
        found += holds_point(region, rows + (i * (dim + 1)), dim);
    }
    if (ids)
        memcpy(ids, kept, (size_t)found * sizeof *ids);
    return found;
}

ALWAYS_INLINE int64_t search(const KdTree *tree, const Region *region, int32_t *ids, uint32_t dim)
{
    Subtree waiting[KD_MAX_DEPTH + 1] = {{1, 0, (int32_t)tree->count}};
    int64_t found = 0;
    for (uint32_t count = tree->count > 0; count;) {
        for (Subtree part = waiting[--count];;) {
            if (!is_leaf(tree, part.node)) {
                const Split split = tree->splits[part.node];
                const double below = greater(region->box[split.axis] - split.at, 0);
                const double above = greater(split.at - region->box[dim + split.axis], 0);
                if (greater(below, above) * greater(below, above) > region->squared_reach) {
                    part = subtree_child(part, below > 0);
                    continue;
                }
            }
            const double *box = node_box(tree, part.node, dim);
            if (!may_meet_box(region, box, dim))
                break;
            if (is_leaf(tree, part.node) || holds_box(region, box, dim)) {
                found += gather(tree, part, region, ids ? ids + found : NULL, dim);
                break;
            }
            waiting[count++] = subtree_child(part, true);
            part = subtree_child(part, false);
        }
    }
    return found;
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const int32_t *)a > *(const int32_t *)b) - (*(const int32_t *)a < *(const int32_t *)b);
}

/* An id's place in a short list is the number of lesser ones, and counting those needs no branch. */
static void sort_ids(int32_t *ids, int64_t count)
{
    if (count > LONGEST_TO_RANK) {
        qsort(ids, (size_t)count, sizeof *ids, compare_ids);
        return;
    }
    typedef int32_t Four __attribute__((vector_size(16)));
    Four fours[(LONGEST_TO_RANK / 4) + 1];
    fours[count / 4] = (Four){0} + INT32_MAX;
    memcpy(fours, ids, (size_t)count * sizeof *ids);
    for (int64_t i = 0; i < count; i++) {
        const int32_t id = fours[i / 4][i % 4];
        Four lesser_ones = {0};
        for (int64_t other = 0; 4 * other < count; other++)
            lesser_ones -= fours[other] < id;
        ids[lesser_ones[0] + lesser_ones[1] + lesser_ones[2] + lesser_ones[3]] = id;
    }
}

typedef struct {
    const KdTree *tree;
    const Points *lows, *highs;
    Region region; /* all but its box */
    int32_t *order;
    int64_t *offsets; /* counts, until they are scanned */
    int32_t *ids;     /* NULL while counting */
} Ranges;

ALWAYS_INLINE void search_all(const Ranges *job, int64_t begin, int64_t end, uint32_t dim)
{
    const KdTree tree = *job->tree;
    Region region = job->region;
    for (int64_t i = begin; i < end; i++) {
        if (i + LOOK_AHEAD < end) {
            prefetch_point(job->lows, job->order[i + LOOK_AHEAD]);
            __builtin_prefetch(&job->offsets[job->order[i + LOOK_AHEAD]]);
        }
        int64_t *offset = &job->offsets[job->order[i]];
        load_point(job->lows, job->order[i], dim, region.box);
        load_point(job->highs, job->order[i], dim, region.box + dim);
        if (!job->ids)
            *offset = search(&tree, &region, NULL, dim);
        else if (offset[1] > offset[0])
            sort_ids(job->ids + *offset, search(&tree, &region, job->ids + *offset, dim));
        if ((job->ids ? offset[1] - offset[0] : *offset) > LONG_LIST && guard_check())
            return;
    }
}

static void search_range(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Ranges *job = data;
    WITH_DIM(job->tree->dim, search_all, job, begin, end);
}

static diderot_status list_all(Ranges *job, uint32_t threads, Array **ids)
{
    const int64_t count = job->lows->count;
    diderot_status status = parallel_for_long(count, QUERY_GRAIN, threads, search_range, job);
    if (status)
        return status;
    job->offsets[count] = 0;
    const int64_t total = parallel_scan(job->offsets, count + 1, threads);
    status = memory_check((double)total * sizeof(int32_t), "the list of points in range");
    if (!status)
        status = array_new_output(&(ValueType){.kind = VALUE_INT, .dynamic = true, .width = 1, .scalar_bytes = 4},
                                  ARRAY_COLLECTION, 1, &count, total, ids);
    if (status)
        return status;
    memcpy((*ids)->ragged.offsets, job->offsets, (size_t)(count + 1) * sizeof *job->offsets);
    job->ids = (int32_t *)(*ids)->data;
    status = parallel_for_long(count, QUERY_GRAIN, threads, search_range, job);
    if (status) {
        array_release(*ids);
        *ids = NULL;
    }
    return status;
}

static diderot_status find_in_ranges(Ranges *job, uint32_t threads, Array **ids)
{
    diderot_status status = kdtree_order_queries(job->tree, job->lows, threads, &job->order);
    if (!status) {
        job->offsets = memory_new(job->lows->count + 1, sizeof *job->offsets, "the queries");
        status = job->offsets ? list_all(job, threads, ids) : DIDEROT_ERR_MEMORY;
    }
    free(job->offsets);
    free(job->order);
    return status;
}

diderot_status kdtree_within(const KdTree *tree, const Points *centres, double radius, uint32_t threads, Array **ids)
{
    if (!(radius >= 0))
        return fail(DIDEROT_ERR_ARGUMENT, "the radius must be a number that is not negative");
    return find_in_ranges(&(Ranges){tree, centres, centres, {.squared_reach = radius * radius, .is_ball = true}},
                          threads, ids);
}

diderot_status kdtree_in_boxes(const KdTree *tree, const Points *lows, const Points *highs, uint32_t threads,
                               Array **ids)
{
    if (lows->count != highs->count)
        return fail(DIDEROT_ERR_ARGUMENT, "there are %" PRId64 " lower corners, but %" PRId64 " upper ones",
                    lows->count, highs->count);
    return find_in_ranges(&(Ranges){tree, lows, highs}, threads, ids);
}
