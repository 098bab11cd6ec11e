/* Builds a k-d tree by selecting medians in place. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "geometry/points/kdtree.h"

enum { BLOCK = 64, AXIS_SAMPLE = 16, FEWEST_TO_SAMPLE = 200, COPY_GRAIN = 1 << 15, SUBTREES_PER_THREAD = 8 };

/* ---- Selecting a median ---- */

typedef struct {
    double *rows;
    uint32_t axis;
} Selection;

ALWAYS_INLINE double *row_at(Selection s, int64_t row, uint32_t dim) { return s.rows + (row * (dim + 1)); }

typedef double Pair __attribute__((vector_size(16), aligned(8), may_alias));
typedef uint64_t PairBits __attribute__((vector_size(16)));

ALWAYS_INLINE void swap_rows(double *a, double *b, uint32_t dim)
{
#pragma GCC unroll 2
    for (uint32_t i = 0; i < dim; i += 2) {
        const Pair kept = *(Pair *)(a + i);
        *(Pair *)(a + i) = *(Pair *)(b + i);
        *(Pair *)(b + i) = kept;
    }
    if (dim % 2 == 0) {
        const double kept = a[dim];
        a[dim] = b[dim];
        b[dim] = kept;
    }
}

ALWAYS_INLINE uint64_t low_bits(int64_t count) { return count ? ~(uint64_t)0 >> (BLOCK - count) : 0; }

/* A bit for each of up to BLOCK rows: whether it comes before the pivot, by coordinate and then by id.
 * Meanwhile it fetches the block that is `ahead` rows away. */
ALWAYS_INLINE uint64_t rows_before(Selection s, int64_t first, int64_t count, const double *pivot, int64_t ahead,
                                   uint32_t dim)
{
    const double *keys = row_at(s, first, dim) + s.axis, key = pivot[s.axis];
    const int64_t half = count / 2; /* with an odd count, both halves have the middle row */
    PairBits less = {0}, equal = {0};
    for (int64_t i = count - half; i-- > 0;) {
        if (ahead)
            __builtin_prefetch(keys + ((ahead + (2 * i)) * (dim + 1)));
        const Pair pair = {keys[i * (dim + 1)], keys[(half + i) * (dim + 1)]};
        less = less + less - (PairBits)(pair < key);
        equal |= (PairBits)(pair == key);
    }
    uint64_t before = less[0] | (less[1] << half);
    for (int64_t i = 0; (equal[0] | equal[1]) && i < count; i++)
        before |= (uint64_t)((keys[i * (dim + 1)] == key) & (row_at(s, first + i, dim)[dim] < pivot[dim])) << i;
    return before;
}

/* Swaps the rows of the lowest bits of two blocks until one has none left. */
ALWAYS_INLINE void swap_strays(Selection s, int64_t low, uint64_t *low_strays, int64_t high, uint64_t *high_strays,
                               uint32_t dim)
{
    for (; *low_strays && *high_strays; *low_strays &= *low_strays - 1, *high_strays &= *high_strays - 1)
        swap_rows(row_at(s, low + __builtin_ctzll(*low_strays), dim),
                  row_at(s, high + __builtin_ctzll(*high_strays), dim), dim);
}

/* Moves the rows that come before the pivot in front of it, and returns its new place. Which side a row belongs to
 * cannot be predicted, so blocks at both ends are first turned into bits. */
ALWAYS_INLINE int64_t partition(Selection s, int64_t begin, int64_t end, int64_t pivot, uint32_t dim)
{
    double *last = row_at(s, --end, dim);
    swap_rows(row_at(s, pivot, dim), last, dim);
    uint64_t low_strays = 0, high_strays = 0;
    while (end - begin > BLOCK) {
        const int64_t size = end - begin < 2 * BLOCK ? (end - begin) / 2 : BLOCK;
        if (!low_strays || size < BLOCK)
            low_strays = ~rows_before(s, begin, size, last, 2 * BLOCK, dim) & low_bits(size);
        if (!high_strays || size < BLOCK)
            high_strays = rows_before(s, end - size, size, last, -2 * BLOCK, dim);
        swap_strays(s, begin, &low_strays, end - size, &high_strays, dim);
        begin += low_strays ? 0 : size;
        end -= high_strays ? 0 : size;
    }
    const uint64_t before = rows_before(s, begin, end - begin, last, 0, dim);
    const int64_t count = __builtin_popcountll(before);
    low_strays = ~before & low_bits(count);
    high_strays = before & ~low_bits(count);
    swap_strays(s, begin, &low_strays, begin, &high_strays, dim);
    swap_rows(row_at(s, begin + count, dim), last, dim);
    return begin + count;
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
    double *box = node_box(tree, node, tree->dim);
    bound_points(node_box(tree, 2 * node, tree->dim), 4, tree->dim, tree->dim, box);
    if (squared_distance(box, box + tree->dim, tree->dim) == 0)
        tree->splits[node].at = NAN;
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
