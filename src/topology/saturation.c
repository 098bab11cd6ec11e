/* The persistence of edges, and their saturated persistence (Correa et al., Topological Spines, 2011): the highest
 * threshold at which an edge is live, or lies between the end of a live edge and the extremum that took that end over.
 */
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "topology/graph.h"

enum { GRAIN = 1 << 13 };

static const char purpose[] = "finding saturated persistence";

typedef struct {
    const Graph *graph;
    const Bundle *bundle;
    KeyCode code;
    double *persistence, *saturated; /* of each edge */

    /* For each extremum. */
    int64_t *heirs, *cancelled_by; /* what takes it over, and at which pair; INT64_MAX for never */
    int64_t *heights_in_tree;      /* above those of all its descendants */
    int64_t *tops;                 /* sets that are joined by edges whose saturated persistence is known */

    int64_t *edge_of_pair;
    int64_t *rising_edges, *survivors; /* by persistence; and for each two extrema, as they stand just below it */
    Forest forest;
} Saturation;

static int64_t end_of(const Saturation *work, int64_t edge, int side)
{
    return graph_numbers(work->graph, ARC_ENDS)[edge_arc(&work->graph->pairing, work->bundle->edges[edge], side)];
}

/* An edge that pairs nothing waits in the queue of cancellations at the cost of its lower end. It goes back at a higher
 * cost while that end has been taken over, until it comes up with both ends in one extremum. */
static double cost_of_loop(const Saturation *work, int64_t edge)
{
    const Graph *graph = work->graph;
    const Pairing *pairing = &graph->pairing;
    const int64_t saddle = edge_saddle(work->bundle->edges[edge]), height = saddle_height(graph, &work->code, saddle);
    int64_t ends[2] = {end_of(work, edge, 0), end_of(work, edge, 1)};
    for (int64_t queued = -1;;) {
        const int64_t lower = ends[extremum_is_higher(graph, pairing, ends[0], ends[1])];
        const double cost = key_distance(&work->code, pairing->heights[lower], height);
        if (lower == queued)
            return cost;
        queued = lower;
        const int64_t rank = cancelling_rank(graph, lower, saddle);
        for (;;) {
            int64_t *next = &ends[work->cancelled_by[ends[1]] < work->cancelled_by[ends[0]]];
            if (work->cancelled_by[*next] == INT64_MAX)
                break;
            const Pair *pair = &pairing->pairs[work->cancelled_by[*next]];
            if (pair->persistence > cost ||
                (pair->persistence == cost && cancelling_rank(graph, pair->extremum, pair->saddle) >= rank))
                break;
            *next = work->heirs[*next];
            if (ends[0] == ends[1])
                return cost;
        }
    }
}

static void cost_loops(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Saturation *work = data;
    for (int64_t edge = begin; edge < end; edge++)
        if (work->persistence[edge] < 0)
            work->persistence[edge] = cost_of_loop(work, edge);
}

static diderot_status find_persistence(Saturation *work, uint32_t threads)
{
    const Graph *graph = work->graph;
    int64_t *leaders = leaders_new(graph);
    if (!leaders)
        return DIDEROT_ERR_MEMORY;
    for (int64_t n = 0; n < graph->info.extrema; n++)
        work->cancelled_by[n] = INT64_MAX;
    for (int64_t edge = 0; edge < work->bundle->count; edge++)
        work->persistence[edge] = -1;
    for (int64_t n = 0; n < graph->pairing.pair_count; n++) {
        const Pair *pair = &graph->pairing.pairs[n];
        const int64_t lower = leaders_cancel(graph, leaders, pair);
        work->heirs[lower] = leaders[lower];
        work->cancelled_by[lower] = n;
        /* No higher saddle joins a pair's two ends, so its edge is in the bundle. */
        work->edge_of_pair[n] = bundle_find(graph, pair->saddle, pair->arcs);
        work->persistence[work->edge_of_pair[n]] = pair->persistence;
    }
    memory_free(leaders);
    parallel_for(work->bundle->count, GRAIN, threads, cost_loops, work);
    return DIDEROT_OK;
}

static diderot_status find_survivors(Saturation *work, uint32_t threads)
{
    const Pairing *pairing = &work->graph->pairing;
    const int64_t count = work->bundle->count;
    uint64_t *keys = (uint64_t *)work->survivors;
    memcpy(keys, work->persistence, (size_t)count * sizeof *keys);
    for (int64_t edge = 0; edge < count; edge++)
        work->rising_edges[edge] = edge;
    const diderot_status status = parallel_sort(keys, work->rising_edges, sizeof(int64_t), count, threads);
    int64_t *leaders = status ? NULL : leaders_new(work->graph);
    if (!leaders)
        return DIDEROT_ERR_MEMORY;
    for (int64_t n = 0, pair = 0; n < count; n++) {
        const int64_t edge = work->rising_edges[n];
        while (pair < pairing->pair_count && pairing->pairs[pair].persistence < work->persistence[edge])
            leaders_cancel(work->graph, leaders, &pairing->pairs[pair++]);
        for (int side = 0; side < 2; side++)
            work->survivors[(2 * n) + side] = leader_of(leaders, end_of(work, edge, side));
    }
    memory_free(leaders);
    return DIDEROT_OK;
}

/* Thresholds come in falling order, so an edge is marked once, and skipped from then on. */
static void mark_path(const Saturation *work, int64_t a, int64_t b, double threshold)
{
    while ((a = leader_of(work->tops, a)) != (b = leader_of(work->tops, b))) {
        const int64_t deeper = work->heights_in_tree[a] < work->heights_in_tree[b] ? a : b;
        double *saturated = &work->saturated[work->edge_of_pair[work->forest.pair_up[deeper]]];
        *saturated = threshold > *saturated ? threshold : *saturated;
        work->tops[deeper] = forest_parent(work->graph, &work->forest, deeper);
    }
}

static diderot_status find_saturated(Saturation *work)
{
    const int64_t pair_count = work->graph->pairing.pair_count;
    const diderot_status status = forest_make(work->graph, pair_count, &work->forest);
    if (status)
        return status;
    for (int64_t n = 0; n < work->graph->info.extrema; n++) {
        work->tops[n] = n;
        work->heights_in_tree[n] = INT64_MAX;
    }
    for (int64_t n = 0; n < pair_count; n++)
        work->heights_in_tree[work->forest.rising[n]] = n;
    memcpy(work->saturated, work->persistence, (size_t)work->bundle->count * sizeof(double));
    for (int64_t n = work->bundle->count; n-- > 0;) {
        const int64_t edge = work->rising_edges[n];
        for (int side = 0; side < 2; side++)
            mark_path(work, end_of(work, edge, side), work->survivors[(2 * n) + side], work->persistence[edge]);
    }
    return DIDEROT_OK;
}

diderot_status bundle_saturate(Graph *graph, uint32_t threads)
{
    const int64_t extrema = graph->info.extrema, edges = graph->bundle.count;
    Saturation work = {.graph = graph, .bundle = &graph->bundle, .code = key_code(&graph->tables.grid)};
    diderot_status status = memory_check((64.0 * (double)extrema) + (56.0 * (double)edges), purpose);
    if (status)
        return status;
    work.persistence = memory_new(edges, sizeof(double), purpose);
    work.saturated = memory_new(edges, sizeof(double), purpose);
    int64_t *scratch = memory_new(3 * (extrema + edges), sizeof *scratch, purpose);
    status = work.persistence && work.saturated && scratch ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
    if (!status) {
        /* The last step reuses what only the first needs. */
        work.heirs = work.tops = scratch;
        work.cancelled_by = work.heights_in_tree = scratch + extrema;
        work.edge_of_pair = scratch + (2 * extrema);
        work.rising_edges = scratch + (3 * extrema);
        work.survivors = work.rising_edges + edges;
        status = find_persistence(&work, threads);
    }
    if (!status)
        status = find_survivors(&work, threads);
    if (!status)
        status = find_saturated(&work);
    forest_free(&work.forest);
    memory_free(scratch);
    if (status) {
        memory_free(work.persistence);
        memory_free(work.saturated);
        return status;
    }
    graph->bundle.persistence = work.persistence;
    graph->bundle.saturated = work.saturated;
    return DIDEROT_OK;
}
