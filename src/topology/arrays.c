/* A graph's tables, as arrays for its users. */
#include <math.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "topology/graph.h"

enum { GRAIN = 1 << 14 };

diderot_status table_new(SampleType sample, int64_t rows, int64_t width, Array **array)
{
    const diderot_status status =
        memory_check((double)rows * (double)(width ? width : 1) * sample_bytes(sample), "a table of the graph");
    return status ? status : array_new(sample, width ? 2 : 1, (int64_t[]){rows, width}, array);
}

/* ---- Nodes and arcs ---- */

typedef struct {
    const Grid *grid;
    const int64_t *points;
    Array *array;
} Placing;

static void place_nodes(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Placing *job = data;
    const Grid *grid = job->grid;
    int64_t indices[GRID_MAX_DIM] = {0}, row = -grid->shape[0];
    for (int64_t n = begin; n < end; n++) {
        /* Points rise, so many share a row. */
        if (job->points[n] - row >= grid->shape[0]) {
            grid_indices(grid, job->points[n], indices);
            row = job->points[n] - indices[0];
        }
        indices[0] = job->points[n] - row;
        if (job->array->sample == SAMPLE_F64)
            grid_position(grid, indices, (double *)job->array->data + (n * grid->dim));
        for (uint32_t axis = 0; job->array->sample == SAMPLE_I64 && axis < grid->dim; axis++)
            ((int64_t *)job->array->data)[(n * grid->dim) + axis] = indices[axis];
    }
}

static diderot_status list_places(const Graph *graph, ColumnName name, SampleType sample, uint32_t threads,
                                  Array **array)
{
    const Grid *grid = &graph->tables.grid;
    const int64_t count = graph->tables.columns[name].count;
    const diderot_status status = table_new(sample, count, grid->dim, array);
    if (!status)
        parallel_for(count, GRAIN, threads, place_nodes, &(Placing){grid, graph_numbers(graph, name), *array});
    return status;
}

static diderot_status list_values(const Graph *graph, ColumnName name, Array **array)
{
    const Column *column = &graph->tables.columns[name];
    const diderot_status status = table_new(graph->tables.grid.sample, column->count, 0, array);
    if (!status)
        memcpy((*array)->data, column->items, (size_t)column->count * column->item_bytes);
    return status;
}

static diderot_status list_arcs(const Graph *graph, Array **array)
{
    const int64_t count = graph->info.arcs, *ends = graph_numbers(graph, ARC_ENDS);
    const diderot_status status = table_new(SAMPLE_I64, count, 2, array);
    if (status)
        return status;
    const uint8_t *degrees = (const uint8_t *)graph->tables.columns[SADDLE_DEGREES].items;
    int64_t *rows = (int64_t *)(*array)->data;
    for (int64_t arc = 0, saddle = 0, done = 0; arc < count; arc++) {
        const bool is_last = ++done == degrees[saddle];
        rows[2 * arc] = saddle;
        rows[(2 * arc) + 1] = ends[arc];
        saddle += is_last;
        done = is_last ? 0 : done;
    }
    return DIDEROT_OK;
}

/* ---- Persistence. A simplified graph has that of its original. ---- */

static bool has_extremum(Graph *graph, const Pair *pair)
{
    return graph_numbers(graph, EXTREMUM_POINTS)[extremum_here(graph, pair->extremum)] ==
           graph_numbers(graph_original(graph), EXTREMUM_POINTS)[pair->extremum];
}

static diderot_status list_persistence(Graph *graph, const Pairing *pairing, Array **array)
{
    const diderot_status status = table_new(SAMPLE_F64, graph->info.extrema, 0, array);
    if (status)
        return status;
    double *persistence = (double *)(*array)->data;
    for (int64_t n = 0; n < graph->info.extrema; n++)
        persistence[n] = INFINITY;
    for (const Pair *pair = pairing->pairs; pair < pairing->pairs + pairing->pair_count; pair++)
        if (has_extremum(graph, pair))
            persistence[extremum_here(graph, pair->extremum)] = pair->persistence;
    return DIDEROT_OK;
}

static diderot_status list_pairs(Graph *graph, const Pairing *pairing, Array **array)
{
    const diderot_status status = table_new(SAMPLE_I64, graph->info.extrema, 2, array);
    if (status)
        return status;
    int64_t *rows = (int64_t *)(*array)->data, count = 0;
    for (const Pair *pair = pairing->pairs; pair < pairing->pairs + pairing->pair_count; pair++) {
        if (has_extremum(graph, pair) && saddle_here(graph, pair->saddle) >= 0) {
            rows[2 * count] = extremum_here(graph, pair->extremum);
            rows[(2 * count++) + 1] = saddle_here(graph, pair->saddle);
        }
    }
    (*array)->shape[0] = count;
    return DIDEROT_OK;
}

static diderot_status list_curve(Graph *graph, const Pairing *pairing, Array **array)
{
    const diderot_status status = table_new(SAMPLE_F64, graph->info.extrema, 2, array);
    if (status)
        return status;
    double *rows = (double *)(*array)->data, *row = rows;
    row[0] = 0;
    row[1] = (double)graph->info.extrema;
    for (const Pair *pair = pairing->pairs; pair < pairing->pairs + pairing->pair_count; pair++) {
        if (!has_extremum(graph, pair))
            continue;
        if (pair->persistence > row[0]) {
            row += 2;
            row[0] = pair->persistence;
            row[1] = row[-1];
        }
        row[1]--;
    }
    (*array)->shape[0] = ((row - rows) / 2) + 1;
    return DIDEROT_OK;
}

/* ---- Edges ---- */

static diderot_status list_edges(Graph *graph, Array **array)
{
    const Graph *original = graph_original(graph);
    const diderot_status status = table_new(SAMPLE_I64, graph->bundle.count, 3, array);
    for (int64_t n = 0; !status && n < graph->bundle.count; n++) {
        const Edge edge = graph->bundle.edges[n];
        int64_t *row = (int64_t *)(*array)->data + (3 * n), ends[2];
        for (int side = 0; side < 2; side++)
            ends[side] =
                extremum_here(graph, graph_numbers(original, ARC_ENDS)[edge_arc(&original->pairing, edge, side)]);
        row[0] = saddle_here(graph, edge_saddle(edge));
        row[1] = ends[ends[1] < ends[0]];
        row[2] = ends[ends[1] >= ends[0]];
    }
    return status;
}

/* Edges that were moved and bundled again are measured afresh, in a graph of just them. */
static diderot_status measure_edges(Graph *graph, bool is_saturated, uint32_t threads, Array **array)
{
    Graph *alone = NULL;
    diderot_status status = DIDEROT_OK;
    if (!graph->derivation.original) {
        status = graph_prepare(graph, NEEDS_SATURATION, threads);
    } else if (!graph->bundle.saturated) {
        status = graph_new(&alone);
        if (status)
            return status;
        alone->tables = graph->tables;
        graph_describe(alone);
        status = graph_prepare(alone, NEEDS_SATURATION, threads);
        alone->tables = (Tables){0};
    }
    const Bundle *bundle = alone ? &alone->bundle : &graph->bundle;
    if (!status)
        status = table_new(SAMPLE_F64, bundle->count, 0, array);
    if (!status)
        memcpy((*array)->data, is_saturated ? bundle->saturated : bundle->persistence,
               (size_t)bundle->count * sizeof(double));
    graph_release(alone);
    return status;
}

diderot_status graph_array(Graph *graph, diderot_graph_table table, uint32_t threads, Array **array)
{
    Graph *original = graph_original(graph);
    diderot_status status = DIDEROT_OK;
    if (table >= DIDEROT_GRAPH_PERSISTENCE && table <= DIDEROT_GRAPH_EDGES) {
        const bool needs_bundle = table == DIDEROT_GRAPH_EDGES && graph == original;
        status = graph_prepare(original, needs_bundle ? NEEDS_BUNDLE : NEEDS_PAIRING, threads);
        if (status)
            return status;
    }
    switch (table) {
    case DIDEROT_GRAPH_EXTREMA: return list_places(graph, EXTREMUM_POINTS, SAMPLE_I64, threads, array);
    case DIDEROT_GRAPH_EXTREMUM_POSITIONS: return list_places(graph, EXTREMUM_POINTS, SAMPLE_F64, threads, array);
    case DIDEROT_GRAPH_EXTREMUM_VALUES: return list_values(graph, EXTREMUM_VALUES, array);
    case DIDEROT_GRAPH_SADDLES: return list_places(graph, SADDLE_POINTS, SAMPLE_I64, threads, array);
    case DIDEROT_GRAPH_SADDLE_POSITIONS: return list_places(graph, SADDLE_POINTS, SAMPLE_F64, threads, array);
    case DIDEROT_GRAPH_SADDLE_VALUES: return list_values(graph, SADDLE_VALUES, array);
    case DIDEROT_GRAPH_ARCS: return list_arcs(graph, array);
    case DIDEROT_GRAPH_PERSISTENCE: return list_persistence(graph, &original->pairing, array);
    case DIDEROT_GRAPH_PAIRS: return list_pairs(graph, &original->pairing, array);
    case DIDEROT_GRAPH_CURVE: return list_curve(graph, &original->pairing, array);
    case DIDEROT_GRAPH_EDGES: return list_edges(graph, array);
    case DIDEROT_GRAPH_EDGE_PERSISTENCE: return measure_edges(graph, false, threads, array);
    case DIDEROT_GRAPH_EDGE_SATURATED_PERSISTENCE: return measure_edges(graph, true, threads, array);
    case DIDEROT_GRAPH_PATHS: return graph_paths(graph, threads, array);
    case DIDEROT_GRAPH_SEGMENTATION: return graph_segmentation(graph, threads, array);
    }
    return fail(DIDEROT_ERR_ARGUMENT, "%d is not a table of a graph", (int)table);
}
