/* Fitting the tree of boxes, and searching it.
 *
 * Fewer than three dimensions are padded with zeros. A row that cannot be found lies at NaN, which boxes ignore. The
 * distance to a box is rounded just as that to a point is, so it is never greater than for a point inside. */
#pragma once

#include <math.h>

#include "runtime/space_order.h"
#include "runtime/space_vectors.h"
#include "runtime/state.h"

typedef struct {
    Real at[3][FANOUT];
} Leaf;

/* The boxes of its children. */
typedef struct {
    Real low[3][FANOUT], high[3][FANOUT];
} Node;

static inline Node *tree_node(const Tree *tree, uint32_t level, size_t number)
{
    return (Node *)tree->nodes.items + tree->first[level] + number;
}

/* ---- Fitting ---- */

static void read_leaves(const World *world, size_t twig)
{
    Leaf *leaves = (Leaf *)world->neighbours.own.leaves.items + twig * FANOUT;
    const Variable *position = &world->module->state.items[world->module->position].variable;
    const uint32_t lanes = world->code->lanes, dim = world->module->sphere_dim;
    for (size_t n = 0, pack = twig * (ROWS_PER_TWIG / lanes); n < ROWS_PER_TWIG; pack++) {
        const uint32_t members = pack * lanes < world->store.count ? store_members(&world->store, pack, SET_ALL) : 0;
        const Real *at =
            members ? (const Real *)lane_at(store_pack(world, pack), lanes, slot_of(position, 0), 0) : NULL;
        for (uint32_t lane = 0; lane < lanes; lane++, n++) {
            Real x = NAN, y = NAN, z = NAN;
            if (members >> lane & 1) {
                x = at[lane];
                y = dim > 1 ? at[lanes + lane] : 0;
                z = dim > 2 ? at[2 * lanes + lane] : 0;
            }
            const Real poison = (x - x) + (y - y) + (z - z); /* NOLINT(misc-redundant-expression): NaN unless finite */
            leaves[n / FANOUT].at[0][n % FANOUT] = x + poison;
            leaves[n / FANOUT].at[1][n % FANOUT] = y + poison;
            leaves[n / FANOUT].at[2][n % FANOUT] = z + poison;
        }
    }
}

/* Fits one side of a child's box around `count` intervals, and returns its length. */
static inline double fit_side(Node *node, int axis, int child, const Real *lows, const Real *highs, int count)
{
    Real low = INFINITY, high = -INFINITY;
#pragma GCC unroll 8
    for (int n = 0; n < count; n++) {
        low = lows[n] < low ? lows[n] : low;
        high = highs[n] > high ? highs[n] : high;
    }
    node->low[axis][child] = low;
    node->high[axis][child] = high;
    return high > low ? (double)high - low : 0;
}

static double fit(const Tree *tree, uint32_t level, size_t number)
{
    Node *nodes = tree->nodes.items, *node = tree_node(tree, level, number);
    double spread = 0;
    if (level == 0) {
        const Leaf *leaves = (const Leaf *)tree->leaves.items + number * FANOUT;
        for (int child = 0; child < FANOUT; child++)
            for (int axis = 0; axis < 3; axis++)
                spread += fit_side(node, axis, child, leaves[child].at[axis], leaves[child].at[axis], FANOUT);
        return spread;
    }
    for (int child = 0; child < FANOUT; child++) {
        const size_t below = tree->first[level - 1] + number * FANOUT + (size_t)child;
        const bool exists = below < tree->first[level];
        const Node *box = exists ? &nodes[below] : node;
        for (int axis = 0; axis < 3; axis++)
            spread += fit_side(node, axis, child, box->low[axis], box->high[axis], exists ? FANOUT : 0);
    }
    return spread;
}

/* ---- Searching ---- */

typedef struct {
    Worker *worker;
    const Tree *tree;
    size_t first_caller; /* lane 0's place among the tree's points; beyond them all if it has none */
    uint32_t lanes, mask;
    uint32_t leaves_with_room;                     /* that can be searched before a lane's `found` may be full */
    int32_t *ends[MAX_LANES];                      /* of those */
    Real centres[3][MAX_LANES], limits[MAX_LANES]; /* a limit is a squared radius, and 0 in lanes that do not ask */
    Reals low[3], high[3], limit;                  /* around all of them */
} Query;

/* The squared distance between two intervals. */
static inline Reals gap_squared(Reals low, Reals high, Reals other_low, Reals other_high)
{
    const Reals gap = larger(larger(low - other_high, other_low - high), splat(0));
    return gap * gap;
}

static inline uint32_t children_near_any(const Query *query, const Node *node)
{
    uint32_t children = 0;
#pragma GCC unroll 4
    for (int n = 0; n < FANOUT; n += WIDTH) {
        Reals gaps[3];
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++)
            gaps[axis] =
                gap_squared(load(&node->low[axis][n]), load(&node->high[axis][n]), query->low[axis], query->high[axis]);
        children |= bits_below(gaps[0] + gaps[1] + gaps[2], query->limit) << n;
    }
    return children;
}

static inline uint32_t lanes_near_child(const Query *query, const Node *node, uint32_t child)
{
    uint32_t lanes = 0;
    for (uint32_t n = 0; n < query->lanes; n += WIDTH) {
        Reals gaps[3];
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            const Reals centres = load(&query->centres[axis][n]);
            gaps[axis] = gap_squared(splat(node->low[axis][child]), splat(node->high[axis][child]), centres, centres);
        }
        lanes |= bits_below(gaps[0] + gaps[1] + gaps[2], load(&query->limits[n])) << n;
    }
    return lanes;
}

static inline uint32_t points_near_lane(const Query *query, const Leaf *leaf, uint32_t lane)
{
    uint32_t points = 0;
#pragma GCC unroll 4
    for (int n = 0; n < FANOUT; n += WIDTH) {
        const Reals x = load(&leaf->at[0][n]) - query->centres[0][lane];
        const Reals y = load(&leaf->at[1][n]) - query->centres[1][lane];
        const Reals z = load(&leaf->at[2][n]) - query->centres[2][lane];
        points |= bits_below(x * x + y * y + z * z, splat(query->limits[lane])) << n;
    }
    return points;
}

static inline size_t count_found(const Query *query, uint32_t lane)
{
    return (size_t)(query->ends[lane] - (int32_t *)query->worker->found[lane].items);
}

/* Fails the lanes that get none. */
static void make_room_for_leaves(Query *query)
{
    enum { LEAVES = 32 };
    each_bit (lane, query->mask) {
        Buffer *found = &query->worker->found[lane];
        found->size = query->ends[lane] ? count_found(query, lane) * sizeof(int32_t) : 0;
        if (!buffer_reserve(found, (LEAVES * FANOUT + ORDER_SLACK) * sizeof(int32_t))) {
            worker_out_of_memory(query->worker, lane);
            query->mask &= ~(1U << lane);
            continue;
        }
        query->ends[lane] = (int32_t *)((char *)found->items + found->size);
    }
    query->leaves_with_room = LEAVES;
}

static inline void search_leaf(Query *query, size_t number, uint32_t lanes)
{
    if (!query->leaves_with_room)
        make_room_for_leaves(query);
    query->leaves_with_room--;
    const Leaf leaf = ((const Leaf *)query->tree->leaves.items)[number];
    const int32_t first_row = (int32_t)(query->tree->first_row + number * FANOUT);
    /* Shifted by a lane, this has the bit of its own strand above MAX_LANES others. */
    const size_t caller = query->first_caller + MAX_LANES - number * FANOUT;
    const uint32_t callers = (uint32_t)(caller < MAX_LANES + FANOUT) << caller % 32;
    each_bit (lane, lanes & query->mask) {
        const uint32_t points = points_near_lane(query, &leaf, lane) & ~(callers << lane >> MAX_LANES);
        /* All places are written and only some are counted, since a branch here could not be predicted. */
        int32_t *end = query->ends[lane];
        query->ends[lane] = end + bit_lists.counts[points];
        *(LeafRows *)end = bit_lists.places[points] + first_row;
    }
}

static void search_node(Query *query, uint32_t level, size_t number)
{
    const Node *node = tree_node(query->tree, level, number);
    each_bit (child, children_near_any(query, node)) {
        const uint32_t lanes = lanes_near_child(query, node, child);
        if (level == 0)
            search_leaf(query, number * FANOUT + child, lanes);
        else if (lanes)
            search_node(query, level - 1, number * FANOUT + child);
    }
}

static inline void search_tree(Query *query, const Tree *tree, size_t first_caller)
{
    query->tree = tree;
    query->first_caller = first_caller;
    if (tree->levels)
        search_node(query, tree->levels - 1, 0);
}

static void read_query(Query *query)
{
    const Context *context = &query->worker->context;
    const uint32_t dim = query->worker->world->module->sphere_dim;
    Real low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY}, limit = 0;
    each_bit (lane, query->mask) {
        const Real radius = ((const Real *)cell_at(context, dim, 0, 0))[lane];
        bool can_find = radius > 0;
        for (uint32_t axis = 0; axis < dim; axis++) {
            query->centres[axis][lane] = ((const Real *)cell_at(context, axis, 0, 0))[lane];
            can_find &= isfinite(query->centres[axis][lane]) != 0;
        }
        if (!can_find)
            continue;
        query->limits[lane] = radius * radius;
        limit = MAX(limit, radius * radius);
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            low[axis] = MIN(low[axis], query->centres[axis][lane]);
            high[axis] = MAX(high[axis], query->centres[axis][lane]);
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        query->low[axis] = splat(low[axis]);
        query->high[axis] = splat(high[axis]);
    }
    query->limit = splat(limit);
}

static void serve_sphere(Context *context, uint32_t site, uint32_t mask)
{
    (void)site;
    Worker *worker = worker_of(context);
    World *world = worker->world;
    Query query = {.worker = worker, .lanes = world->code->lanes, .mask = mask & ~worker->failed};
    read_query(&query);
    make_room_for_leaves(&query);
    search_tree(&query, &world->neighbours.own, worker->first_row);
    search_tree(&query, &world->neighbours.foreign, INT32_MAX);
    size_t total = 0;
    each_bit (lane, query.mask)
        total += count_found(&query, lane);
    const size_t bytes = (total + ORDER_SLACK) * sizeof(int32_t);
    int64_t offset = total ? heap_allocate_brief(&world->heap, &worker->cursor, bytes) : 0;
    if (total && offset >= 0)
        context->pool = world->heap.base;
    each_bit (lane, mask) {
        const size_t count = query.mask >> lane & 1 ? count_found(&query, lane) : 0;
        Sequence result = {0};
        if (offset < 0) {
            worker_out_of_memory(worker, lane);
        } else if (count) {
            order_rows(world, worker->found[lane].items, count, (int32_t *)(world->heap.base + offset));
            result = (Sequence){offset, (int32_t)count, 0};
            offset += (int64_t)(count * sizeof(int32_t));
        }
        return_sequence(context, lane, result);
    }
    worker_burn(worker, bytes);
}
