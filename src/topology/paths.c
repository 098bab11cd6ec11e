/* What is made from every point's way up: the geometry of arcs, and the segmentation. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "topology/graph.h"

enum { ARC_GRAIN = 1 << 10, POINT_GRAIN = 1 << 15 };

static diderot_status require_paths(const Graph *graph)
{
    if (graph->info.has_paths)
        return DIDEROT_OK;
    return fail(DIDEROT_ERR_STATE, "the graph has no paths; ask for them when it is found");
}

/* ---- Arcs ----
 *
 * An arc that was moved climbs to its old extremum, and goes on over the cancelled saddles to the one that is left. */

typedef struct {
    const Graph *graph, *original;
    Link link;
    Forest forest;
    int64_t *to_root; /* for each of the original's extrema: the points of the path after it */
    Array *paths;
    int64_t *offsets;
} Walking;

static int64_t saddle_of_arc(const Graph *original, int64_t arc)
{
    int64_t low = 0;
    for (int64_t high = original->info.saddles; high - low > 1;) {
        const int64_t middle = low + ((high - low) / 2);
        *(original->pairing.first_arcs[middle] <= arc ? &low : &high) = middle;
    }
    return low;
}

/* Counts the points of one of the original's arcs. Unless `out` is NULL, stores their indices `step` rows apart. */
static int64_t climb(const Walking *walking, int64_t saddle, int64_t arc, int64_t *out, int64_t step)
{
    const Graph *original = walking->original;
    const Grid *grid = &original->tables.grid;
    int64_t point = graph_numbers(original, SADDLE_POINTS)[saddle], count = 0;
    for (uint8_t slot = (uint8_t)original->ascent.starts.items[arc];; slot = original->ascent.up[point]) {
        if (out)
            grid_indices(grid, point, out + (count * step * grid->dim));
        count++;
        if (slot == NO_SLOT)
            return count;
        point += walking->link.offsets[slot];
    }
}

static int64_t original_arc(const Walking *walking, int64_t arc)
{
    return walking->graph == walking->original ? arc : walking->graph->derivation.original_arcs[arc];
}

static void count_points(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Walking *walking = data;
    for (int64_t n = begin; n < end; n++) {
        const int64_t arc = original_arc(walking, n);
        walking->offsets[n] = climb(walking, saddle_of_arc(walking->original, arc), arc, NULL, 0) +
                              walking->to_root[graph_numbers(walking->original, ARC_ENDS)[arc]];
    }
}

static void store_points(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Walking *walking = data;
    const Graph *original = walking->original;
    const int64_t dim = original->tables.grid.dim, *ends = graph_numbers(original, ARC_ENDS);
    for (int64_t n = begin; n < end; n++) {
        int64_t arc = original_arc(walking, n), *last = (int64_t *)walking->paths->data + (walking->offsets[n] * dim);
        last += (climb(walking, saddle_of_arc(original, arc), arc, last, 1) - 1) * dim;
        while (walking->forest.pair_up[ends[arc]] >= 0) {
            const Pair *pair = &original->pairing.pairs[walking->forest.pair_up[ends[arc]]];
            const int side = far_side(original, pair, ends[arc]);
            last += (climb(walking, pair->saddle, pair->arcs[!side], NULL, 0) - 1) * dim;
            climb(walking, pair->saddle, pair->arcs[!side], last, -1);
            arc = pair->arcs[side];
            last += (climb(walking, pair->saddle, arc, last, 1) - 1) * dim;
        }
    }
}

static diderot_status walk_arcs(Walking *walking, uint32_t threads, Array **array)
{
    const Graph *original = walking->original;
    const int64_t arcs = walking->graph->info.arcs, cancelled = walking->graph->derivation.cancelled;
    diderot_status status = forest_make(original, cancelled, &walking->forest);
    walking->to_root = memory_new(original->info.extrema, sizeof(int64_t), "the paths");
    walking->offsets = memory_new(arcs + 1, sizeof(int64_t), "the paths");
    if (status || !walking->to_root || !walking->offsets)
        return DIDEROT_ERR_MEMORY;
    memset(walking->to_root, 0, (size_t)original->info.extrema * sizeof(int64_t));
    for (int64_t n = cancelled; n-- > 0;) {
        const int64_t extremum = walking->forest.rising[n];
        const Pair *pair = &original->pairing.pairs[walking->forest.pair_up[extremum]];
        walking->to_root[extremum] = walking->to_root[forest_parent(original, &walking->forest, extremum)];
        for (int side = 0; side < 2; side++)
            walking->to_root[extremum] += climb(walking, pair->saddle, pair->arcs[side], NULL, 0) - 1;
    }
    status = parallel_for_long(arcs, ARC_GRAIN, threads, count_points, walking);
    if (status)
        return status;
    walking->offsets[arcs] = 0;
    status =
        table_new(SAMPLE_I64, parallel_scan(walking->offsets, arcs + 1, threads), original->tables.grid.dim, array);
    if (status)
        return status;
    walking->paths = *array;
    status = parallel_for_long(arcs, ARC_GRAIN, threads, store_points, walking);
    (*array)->role = ARRAY_COLLECTION;
    (*array)->tensor_rank = 1;
    (*array)->ragged = (Ragged){.offsets = walking->offsets, .count = arcs, .rank = 1, .shape = {arcs}};
    walking->offsets = NULL;
    return status;
}

diderot_status graph_paths(Graph *graph, uint32_t threads, Array **array)
{
    diderot_status status = require_paths(graph);
    if (!status)
        status = graph_prepare(graph_original(graph), NEEDS_PAIRING, threads);
    if (status)
        return status;
    Walking walking = {.graph = graph, .original = graph_original(graph)};
    link_init(&walking.link, &graph->tables.grid);
    status = walk_arcs(&walking, threads, array);
    forest_free(&walking.forest);
    free(walking.to_root);
    free(walking.offsets);
    return status;
}

/* ---- The segmentation ---- */

typedef struct {
    Link link;
    const uint8_t *up;
    void *labels; /* -1 until known; threads that race store the same one */
    bool is_wide;
    int64_t last_point;
} Segmenting;

static inline int64_t label_at(const Segmenting *job, int64_t point)
{
    return job->is_wide ? __atomic_load_n((int64_t *)job->labels + point, __ATOMIC_RELAXED)
                        : __atomic_load_n((int32_t *)job->labels + point, __ATOMIC_RELAXED);
}

static inline void set_label(const Segmenting *job, int64_t point, int64_t label)
{
    if (job->is_wide)
        __atomic_store_n((int64_t *)job->labels + point, label, __ATOMIC_RELAXED);
    else
        __atomic_store_n((int32_t *)job->labels + point, (int32_t)label, __ATOMIC_RELAXED);
}

static void segment(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Segmenting *job = data;
    for (int64_t n = begin; n < end; n++) {
        /* Against the way that ties lead, so that a plateau takes one step from each point. */
        const int64_t start = job->link.is_reversed ? n : job->last_point - n;
        int64_t known = start, label = 0;
        while ((label = label_at(job, known)) < 0)
            known += job->link.offsets[job->up[known]];
        for (int64_t point = start; point != known; point += job->link.offsets[job->up[point]])
            set_label(job, point, label);
    }
}

diderot_status graph_segmentation(Graph *graph, uint32_t threads, Array **array)
{
    const Graph *original = graph_original(graph);
    const Grid *grid = &graph->tables.grid;
    Segmenting job = {.up = original->ascent.up, .is_wide = graph->info.extrema > INT32_MAX};
    const SampleType sample = job.is_wide ? SAMPLE_I64 : SAMPLE_I32;
    const int64_t count = grid_point_count(grid);
    diderot_status status = require_paths(graph);
    if (!status)
        status = memory_check((double)count * sample_bytes(sample), "the segmentation");
    if (!status)
        status = array_describe_file(sample, grid->dim, grid->shape, false, array);
    if (!status)
        status = array_allocate(*array);
    if (status)
        return status;
    (*array)->tensor_rank = 0;
    (*array)->affine = grid->affine;
    (*array)->space = grid->space;

    link_init(&job.link, grid);
    job.labels = (*array)->data;
    job.last_point = count - 1;
    memset(job.labels, -1, (size_t)count * sample_bytes(sample));
    for (int64_t n = 0; n < original->info.extrema; n++)
        set_label(&job, graph_numbers(original, EXTREMUM_POINTS)[n], extremum_here(graph, n));
    parallel_for(count, POINT_GRAIN, threads, segment, &job);
    return DIDEROT_OK;
}
