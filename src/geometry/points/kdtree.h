/* A k-d tree of median splits. The root is node 1, and node n has the children 2n and 2n + 1, of which the first gets
 * half of its rows, rounded down. All leaves are at one depth. */
#pragma once

#include <diderot/points.h>

#include "geometry/points/points.h"

enum { KD_LEAF_SIZE = 32, KD_MAX_DEPTH = 32 };

typedef struct {
    /* No row of the first child lies above it, and none of the second below. It is NaN if all are copies of one point,
     * which rules out neither child and sends a search to the lesser ids first. */
    double at;
    uint32_t axis;
} Split;

typedef struct diderot_kdtree KdTree;

struct diderot_kdtree {
    int64_t count;
    uint32_t dim, depth;
    double *rows;       /* in the order of the leaves: a point's coordinates, and then its id */
    Split *splits;      /* by node, for all but the leaves */
    double *boxes;      /* by node */
    int32_t *least_ids; /* by node */
};

/* A node, and the rows under it. */
typedef struct {
    uint32_t node;
    int32_t begin, end;
} Subtree;

ALWAYS_INLINE Subtree subtree_child(Subtree parent, bool is_second)
{
    const int32_t middle = parent.begin + ((parent.end - parent.begin) / 2);
    return (Subtree){(2 * parent.node) + is_second, is_second ? middle : parent.begin, is_second ? parent.end : middle};
}

ALWAYS_INLINE bool is_leaf(const KdTree *tree, uint32_t node) { return node >> tree->depth; }

ALWAYS_INLINE double *node_box(const KdTree *tree, uint32_t node, uint32_t dim)
{
    return tree->boxes + ((size_t)node * 2 * dim);
}

/* `leaf_size` is at least 2. */
diderot_status kdtree_new(const Points *points, int64_t leaf_size, uint32_t threads, KdTree **tree);
void kdtree_free(KdTree *tree);

/* These are the public functions of the same names. The queries have the tree's dimension. */
diderot_status kdtree_nearest(const KdTree *tree, const Points *queries, int64_t k, uint32_t threads, Array **ids,
                              Array **distances);
diderot_status kdtree_within(const KdTree *tree, const Points *centres, double radius, uint32_t threads, Array **ids);
diderot_status kdtree_in_boxes(const KdTree *tree, const Points *lows, const Points *highs, uint32_t threads,
                               Array **ids);

/* The ids of the queries, to free, sorted by the leaf that they fall in. Searching in that order keeps the part of the
 * tree that is in use in the cache. */
diderot_status kdtree_order_queries(const KdTree *tree, const Points *queries, uint32_t threads, int32_t **order);
