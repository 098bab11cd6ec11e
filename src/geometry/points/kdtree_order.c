/* Sorts queries by where they fall in a k-d tree. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "geometry/points/kdtree.h"

enum { SIDE_BY_SIDE = 16, ORDER_GRAIN = 1 << 14 };

typedef struct {
    const KdTree *tree;
    const Points *queries;
    uint64_t *leaves;
    int32_t *order;
} Ordering;

/* Each step down waits for the one before, so several queries descend together. */
static void find_leaves(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Ordering job = *(const Ordering *)data;
    const uint32_t dim = job.tree->dim, depth = job.tree->depth;
    const Split *splits = job.tree->splits;
    double positions[SIDE_BY_SIDE][MAX_POINT_DIM];
    for (int64_t first = begin; first < end; first += SIDE_BY_SIDE) {
        const int64_t count = end - first < SIDE_BY_SIDE ? end - first : SIDE_BY_SIDE;
        uint64_t *nodes = job.leaves + first;
        for (int64_t i = 0; i < count; i++) {
            load_point(job.queries, first + i, dim, positions[i]);
            job.order[first + i] = (int32_t)(first + i);
            nodes[i] = 1;
        }
        for (uint32_t level = 0; level < depth; level++)
            for (int64_t i = 0; i < count; i++)
                nodes[i] = (2 * nodes[i]) + (positions[i][splits[nodes[i]].axis] >= splits[nodes[i]].at);
    }
}

diderot_status kdtree_order_queries(const KdTree *tree, const Points *queries, uint32_t threads, int32_t **order)
{
    Ordering job = {tree, queries, memory_new(queries->count, sizeof(uint64_t), "the queries")};
    *order = job.order = job.leaves ? memory_new(queries->count, sizeof(int32_t), "the queries") : NULL;
    diderot_status status = job.order ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
    if (!status) {
        parallel_for(queries->count, ORDER_GRAIN, threads, find_leaves, &job);
        status = parallel_sort(job.leaves, job.order, sizeof *job.order, queries->count, threads);
    }
    memory_free(job.leaves);
    return status;
}
