/* The nearest points in a k-d tree. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/guard.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "geometry/points/kdtree.h"

enum { QUERY_GRAIN = 1024, LOOK_AHEAD = 8, LONGEST_LIST = 128 };

/* ---- The best so far ---- */

/* A query's row of the results, with squared distances and the worst first. A short one is sorted, and a long one is a
 * heap. It starts full of points that any real one beats. */
typedef struct {
    double *squares;
    int32_t *ids;
    int64_t k;
} Best;

ALWAYS_INLINE bool beats(Best best, int64_t place, double square, int32_t id)
{
    return square <= best.squares[place] && (square < best.squares[place] || id < best.ids[place]);
}

ALWAYS_INLINE void put(Best best, int64_t place, double square, int32_t id)
{
    best.squares[place] = square;
    best.ids[place] = id;
}

static void replace_top_of_heap(Best best, double square, int32_t id)
{
    int64_t place = 0;
    for (int64_t child; (child = (2 * place) + 1) < best.k; place = child) {
        child += child + 1 < best.k && beats(best, child + 1, best.squares[child], best.ids[child]);
        if (!beats(best, child, square, id))
            break;
        put(best, place, best.squares[child], best.ids[child]);
    }
    put(best, place, square, id);
}

ALWAYS_INLINE void replace_worst(Best best, double square, int32_t id)
{
    if (best.k > LONGEST_LIST) {
        replace_top_of_heap(best, square, id);
        return;
    }
    int64_t place = 0;
    for (; place + 1 < best.k && beats(best, place + 1, square, id); place++)
        put(best, place, best.squares[place + 1], best.ids[place + 1]);
    put(best, place, square, id);
}

/* Leaves distances, the nearest first. */
ALWAYS_INLINE void finish(Best best)
{
    for (int64_t first = 0, last = best.k - 1; first < last; last--) {
        const double square = best.squares[last];
        const int32_t id = best.ids[last];
        put(best, last, best.squares[first], best.ids[first]);
        if (best.k > LONGEST_LIST)
            replace_top_of_heap((Best){best.squares, best.ids, last}, square, id);
        else
            put(best, first++, square, id);
    }
    for (int64_t i = 0; i < best.k; i++)
        best.squares[i] = sqrt(best.squares[i]);
}

/* ---- Searching ---- */

/* Picks out the rows that are near enough without a branch, since few are and none predictably. */
ALWAYS_INLINE void search_leaf(const KdTree *tree, Subtree leaf, const double *query, Best best, uint32_t dim)
{
    const double *rows = tree->rows + ((int64_t)leaf.begin * (dim + 1));
    double squares[KD_LEAF_SIZE], bound = best.squares[0];
    const int32_t count = leaf.end - leaf.begin;
    double least = INFINITY;
    for (int32_t i = 0; i < count; i++) {
        squares[i] = squared_distance(query, rows + (i * (dim + 1)), dim);
        least = lesser(least, squares[i]);
    }
    if (least > bound)
        return;
    bound = best.k == 1 ? least : bound;
    uint32_t near = 0;
    for (int32_t i = count; i-- > 0;)
        near = (2 * near) + (squares[i] <= bound);
    for (; near; near &= near - 1) {
        const int32_t i = __builtin_ctz(near), id = (int32_t)rows[(i * (dim + 1)) + dim];
        if (beats(best, 0, squares[i], id))
            replace_worst(best, squares[i], id);
    }
}

/* Looking at ids too keeps a search among many copies of one point short. */
ALWAYS_INLINE bool may_hold_better(const KdTree *tree, uint32_t node, const double *query, Best best, uint32_t dim)
{
    const double square = squared_distance_to_box(query, node_box(tree, node, dim), dim);
    return square <= best.squares[0] && (square < best.squares[0] || tree->least_ids[node] < best.ids[0]);
}

ALWAYS_INLINE void search(const KdTree *tree, const double *query, Best best, uint32_t dim)
{
    Subtree waiting[KD_MAX_DEPTH], part = {1, 0, (int32_t)tree->count};
    double gaps[KD_MAX_DEPTH];
    for (uint32_t count = 0;; part = waiting[count]) {
        const bool is_full = best.ids[0] != INT32_MAX;
        while (!is_full || may_hold_better(tree, part.node, query, best, dim)) {
            if (is_leaf(tree, part.node)) {
                search_leaf(tree, part, query, best, dim);
                break;
            }
            const Split split = tree->splits[part.node];
            const double gap = query[split.axis] - split.at;
            gaps[count] = gap * gap;
            waiting[count++] = subtree_child(part, !(gap > 0));
            part = subtree_child(part, gap > 0);
        }
        do {
            if (!count--)
                return;
        } while (gaps[count] > best.squares[0]);
    }
}

typedef struct {
    const KdTree *tree;
    const Points *queries;
    int32_t *order;
    Best first; /* the row of query 0 */
} Nearest;

ALWAYS_INLINE Best best_of(const Nearest *job, int64_t query)
{
    const Best first = job->first;
    return (Best){first.squares + (query * first.k), first.ids + (query * first.k), first.k};
}

ALWAYS_INLINE void search_all(const Nearest *job, int64_t begin, int64_t end, uint32_t dim)
{
    const KdTree tree = *job->tree;
    for (int64_t i = begin; i < end; i++) {
        if (i + LOOK_AHEAD < end) {
            const int32_t later = job->order[i + LOOK_AHEAD];
            prefetch_point(job->queries, later);
            __builtin_prefetch(best_of(job, later).squares);
            __builtin_prefetch(best_of(job, later).ids);
        }
        double query[MAX_POINT_DIM];
        load_point(job->queries, job->order[i], dim, query);
        const Best best = best_of(job, job->order[i]);
        for (int64_t place = 0; place < best.k; place++)
            put(best, place, INFINITY, INT32_MAX);
        search(&tree, query, best, dim);
        finish(best);
        if (best.k > LONGEST_LIST && guard_check())
            return;
    }
}

static void search_range(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Nearest *job = data;
    WITH_DIM(job->tree->dim, search_all, job, begin, end);
}

diderot_status kdtree_nearest(const KdTree *tree, const Points *queries, int64_t k, uint32_t threads, Array **ids,
                              Array **distances)
{
    if (k < 1 || k > tree->count)
        return fail(DIDEROT_ERR_ARGUMENT, "cannot find the %" PRId64 " nearest of %" PRId64 " points", k, tree->count);
    const int64_t shape[] = {queries->count, k};
    Nearest job = {tree, queries};
    diderot_status status = memory_check((double)queries->count * (double)k * (sizeof(double) + sizeof(int32_t)),
                                         "the list of nearest points");
    if (!status)
        status = kdtree_order_queries(tree, queries, threads, &job.order);
    if (!status)
        status = array_new(SAMPLE_I32, 2, shape, ids);
    if (!status)
        status = array_new(SAMPLE_F64, 2, shape, distances);
    if (!status) {
        job.first = (Best){(double *)(*distances)->data, (int32_t *)(*ids)->data, k};
        status = parallel_for_long(queries->count, QUERY_GRAIN, threads, search_range, &job);
    }
    free(job.order);
    return status;
}
