/* Builds a k-d tree by selecting medians in place. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "geometry/points/kdtree.h"

enum { AXIS_SAMPLE = 16, FEWEST_TO_SAMPLE = 200, COPY_GRAIN = 1 << 15, SUBTREES_PER_THREAD = 8 };

/* ---- Selecting a median ---- */

typedef struct {
    double *rows;
    uint32_t axis;
} Selection;

ALWAYS_INLINE double *row_at(Selection s, int64_t row, uint32_t dim) { return s.rows + (row * (dim + 1)); }

ALWAYS_INLINE void swap_rows(double *a, double *b, uint32_t dim)
{
    double first[MAX_POINT_DIM + 1], second[MAX_POINT_DIM + 1];
    const size_t bytes = (dim + 1) * sizeof(double);
    memcpy(first, a, bytes);
    memcpy(second, b, bytes);
    memcpy(a, second, bytes);
    memcpy(b, first, bytes);
}

/* Moves the rows that come before the pivot, by coordinate and then by id, in front of it. Returns its new place.
 * Every row is swapped, since a branch on which side it belongs to could not be predicted. */
ALWAYS_INLINE int64_t partition(Selection s, int64_t begin, int64_t end, int64_t pivot, uint32_t dim)
{
    double *last = row_at(s, end - 1, dim), *next = row_at(s, begin, dim);
    swap_rows(row_at(s, pivot, dim), last, dim);
    const double key = last[s.axis], id = last[dim];
    for (double *row = next; row < last; row += dim + 1) {
        size_t is_before = row[s.axis] < key;
        if (__builtin_expect(!islessgreater(row[s.axis], key), 0))
            is_before = row[dim] < id;
        swap_rows(row, next, dim);
        next += is_before * (dim + 1);
    }
    swap_rows(next, last, dim);
    return (next - s.rows) / (dim + 1);
}

ALWAYS_INLINE int64_t median_of_three(Selection s, int64_t begin, int64_t end, uint32_t dim)
{
    const int64_t a = begin + ((end - begin) / 4), b = begin + ((end - begin) / 2), c = end - 1 - (a - begin);
    const double x = row_at(s, a, dim)[s.axis], y = row_at(s, b, dim)[s.axis], z = row_at(s, c, dim)[s.axis];
    const int64_t is_a = (x < y) != (x < z), is_c = !is_a & ((z < x) != (z < y));
    return b + (is_a * (a - b)) + (is_c * (c - b));
}

/* A place among `count` that no order of the input is likely to be in step with. */
static int64_t scattered(int64_t index, int64_t count)
{
    return (int64_t)((((uint64_t)(index + count) * 0x9E3779B97F4A7C15U) >> 32) * (uint64_t)count >> 32);
}

static void select_row(Selection s, int64_t begin, int64_t end, int64_t wanted, uint32_t dim);

/* From a sample, a row that lies a little past `wanted` as seen from the nearer end, so that little is left to do. */
static int64_t sample_pivot(Selection s, int64_t begin, int64_t end, int64_t wanted, uint32_t dim)
{
    const int64_t count = end - begin, size = (int64_t)sqrt((double)count);
    for (int64_t i = 0; i < size; i++)
        swap_rows(row_at(s, begin + i, dim), row_at(s, begin + i + scattered(i, count - i), dim), dim);
    const double share = (double)(wanted - begin) / (double)count;
    const double margin = 2 * (0.5 - share) * (1 + sqrt((double)size * share * (1 - share)));
    const int64_t pivot = begin + (int64_t)lesser(greater((share * (double)size) + margin, 0), (double)size - 1);
    select_row(s, begin, begin + size, pivot, dim);
    return pivot;
}

ALWAYS_INLINE void select_row_in(Selection s, int64_t begin, int64_t end, int64_t wanted, uint32_t dim)
{
    while (end - begin > 1) {
        const int64_t pivot = end - begin < FEWEST_TO_SAMPLE ? median_of_three(s, begin, end, dim)
                                                             : sample_pivot(s, begin, end, wanted, dim);
        const int64_t place = partition(s, begin, end, pivot, dim);
        if (place == wanted)
            return;
        begin = place < wanted ? place + 1 : begin;
        end = place < wanted ? end : place;
    }
}

/* Puts at `wanted` the row that sorting would, with the lesser ones before it. */
static void select_row(Selection s, int64_t begin, int64_t end, int64_t wanted, uint32_t dim)
{
    WITH_DIM(dim, select_row_in, s, begin, end, wanted);
}

/* ---- Nodes ---- */

/* Judged by a sample, which costs little and overlooks outliers. */
ALWAYS_INLINE uint32_t widest_axis(const KdTree *tree, Subtree part, uint32_t dim)
{
    const int64_t count = part.end - part.begin, step = count > AXIS_SAMPLE ? (count - 1) / (AXIS_SAMPLE - 1) : 1;
    double box[2 * MAX_POINT_DIM];
    bound_points(tree->rows + ((int64_t)part.begin * (dim + 1)), count < AXIS_SAMPLE ? count : AXIS_SAMPLE,
                 step * (dim + 1), dim, box);
    uint32_t widest = 0;
    for (uint32_t axis = 1; axis < dim; axis++)
        widest = box[dim + axis] - box[axis] > box[dim + widest] - box[widest] ? axis : widest;
    return widest;
}

static void split_node(const KdTree *tree, Subtree part)
{
    const Selection s = {tree->rows, WITH_DIM(tree->dim, widest_axis, tree, part)};
    const int64_t middle = subtree_child(part, true).begin;
    select_row(s, part.begin, part.end, middle, tree->dim);
    tree->splits[part.node] = (Split){row_at(s, middle, tree->dim)[s.axis], s.axis};
}

ALWAYS_INLINE void bound_leaf(const KdTree *tree, Subtree leaf, uint32_t dim)
{
    const double *rows = tree->rows + ((int64_t)leaf.begin * (dim + 1));
    bound_points(rows, leaf.end - leaf.begin, dim + 1, dim, node_box(tree, leaf.node, dim));
    double least = INT32_MAX;
    for (int64_t i = 0; i < leaf.end - leaf.begin; i++)
        least = lesser(least, rows[(i * (dim + 1)) + dim]);
    tree->least_ids[leaf.node] = (int32_t)least;
}

static void join_children(const KdTree *tree, uint32_t node)
{
    bound_points(node_box(tree, 2 * node, tree->dim), 4, tree->dim, tree->dim, node_box(tree, node, tree->dim));
    const int32_t *ids = &tree->least_ids[2 * (size_t)node];
    tree->least_ids[node] = ids[0] < ids[1] ? ids[0] : ids[1];
}

static void build_subtree(const KdTree *tree, Subtree part)
{
    if (is_leaf(tree, part.node)) {
        WITH_DIM(tree->dim, bound_leaf, tree, part);
        return;
    }
    split_node(tree, part);
    build_subtree(tree, subtree_child(part, false));
    build_subtree(tree, subtree_child(part, true));
    join_children(tree, part.node);
}

/* ---- Sharing the work ---- */

typedef struct {
    const KdTree *tree;
    const Points *points;
    uint32_t level;
    void (*visit)(const KdTree *tree, Subtree part);
} Build;

ALWAYS_INLINE void copy_rows_in(const Build *build, int64_t begin, int64_t end, uint32_t dim)
{
    for (int64_t id = begin; id < end; id++) {
        double *row = build->tree->rows + (id * (dim + 1));
        load_point(build->points, id, dim, row);
        row[dim] = (double)id;
    }
}

static void copy_rows(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Build *build = data;
    WITH_DIM(build->tree->dim, copy_rows_in, build, begin, end);
}

static void visit_level(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Build *build = data;
    for (int64_t path = begin; path < end; path++) {
        Subtree part = {1, 0, (int32_t)build->tree->count};
        for (uint32_t bit = build->level; bit-- > 0;)
            part = subtree_child(part, (path >> bit) & 1);
        build->visit(build->tree, part);
    }
}

static void build_tree(const KdTree *tree, const Points *points, uint32_t threads)
{
    Build build = {tree, points, 0, split_node};
    parallel_for(tree->count, COPY_GRAIN, threads, copy_rows, &build);
    const int64_t subtrees = threads > 1 && tree->count > COPY_GRAIN ? threads * SUBTREES_PER_THREAD : 1;
    for (; build.level < tree->depth && 1 << build.level < subtrees; build.level++)
        parallel_for(1 << build.level, 1, threads, visit_level, &build);
    build.visit = build_subtree;
    parallel_for(1 << build.level, 1, threads, visit_level, &build);
    for (uint32_t node = (1U << build.level) - 1; node > 0; node--)
        join_children(tree, node);
}

diderot_status kdtree_new(const Points *points, int64_t leaf_size, uint32_t threads, KdTree **tree)
{
    KdTree plan = {points->count, points->dim};
    while (leaf_size << plan.depth < plan.count)
        plan.depth++;
    /* One block holds it all, so that it lies on huge pages and is refused whole. */
    const int64_t nodes = (int64_t)2 << plan.depth, rows = plan.count * (plan.dim + 1), boxes = nodes * 2 * plan.dim;
    plan.rows = memory_new(rows + boxes + nodes + (nodes / 2), sizeof(double), "the k-d tree");
    if (!plan.rows)
        return DIDEROT_ERR_MEMORY;
    plan.boxes = plan.rows + rows;
    plan.splits = (Split *)(plan.boxes + boxes);
    plan.least_ids = (int32_t *)(plan.splits + (nodes / 2));
    *tree = malloc(sizeof plan);
    if (!*tree) {
        free(plan.rows);
        return fail_out_of_memory();
    }
    if (plan.count)
        build_tree(&plan, points, threads);
    **tree = plan;
    return DIDEROT_OK;
}

void kdtree_free(KdTree *tree)
{
    if (tree)
        free(tree->rows);
    free(tree);
}
