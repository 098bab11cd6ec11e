#include "topology/graph.h"

#include <stdlib.h>

diderot_status graph_new(Graph **graph)
{
    *graph = malloc(sizeof **graph);
    if (!*graph)
        return fail_out_of_memory();
    **graph = (Graph){.references = 1};
    return DIDEROT_OK;
}

void graph_describe(Graph *graph)
{
    const Tables *tables = &graph->tables;
    const KeyCode code = key_code(&tables->grid);
    graph->info = (diderot_graph_info){
        .of_minima = tables->grid.of_minima,
        .has_paths = graph_original(graph)->ascent.up != NULL,
        .dim = tables->grid.dim,
        .shape = tables->grid.shape,
        .extrema = extremum_count(tables),
        .saddles = saddle_count(tables),
        .arcs = arc_count(tables),
        .range = key_distance(&code, tables->range.most, tables->range.least),
    };
}

void graph_release(Graph *graph)
{
    if (!graph || atomic_fetch_sub(&graph->references, 1) != 1)
        return;
    tables_free(&graph->tables);
    graph_release(graph->derivation.original);
    free(graph->derivation.extremum_of);
    free(graph->derivation.saddle_of);
    free(graph->derivation.original_arcs);
    free(graph->ascent.up);
    column_close(&graph->ascent.starts);
    pairing_free(&graph->pairing);
    bundle_free(&graph->bundle);
    free(graph);
}

diderot_status graph_find(const GridSource *source, const SweepPlan *plan, bool keeps_paths, Graph **graph)
{
    diderot_status status = graph_new(graph);
    if (!status)
        status = sweep_graph(source, plan, &(*graph)->tables, keeps_paths ? &(*graph)->ascent : NULL);
    if (!status)
        graph_describe(*graph);
    return status;
}

/* These two store only what is whole, so that the child of a fork finds it so or not at all. */
static diderot_status add_pairing(Graph *graph, uint32_t threads)
{
    Pairing pairing = {0};
    const diderot_status status = pairing_make(graph, threads, &pairing);
    DELAY_FORKS;
    graph->pairing = pairing;
    return status;
}

static diderot_status add_bundle(Graph *graph, uint32_t threads)
{
    Bundle bundle = {0};
    const diderot_status status = bundle_make(graph, NULL, threads, &bundle);
    DELAY_FORKS;
    graph->bundle = bundle;
    return status;
}

diderot_status graph_prepare(Graph *graph, Need need, uint32_t threads)
{
    diderot_status status = DIDEROT_OK;
    process_lock(&graph->working);
    if (!graph->pairing.pairs)
        status = add_pairing(graph, threads);
    if (!status && need >= NEEDS_BUNDLE && !graph->bundle.edges)
        status = add_bundle(graph, threads);
    if (!status && need >= NEEDS_SATURATION && !graph->bundle.saturated)
        status = bundle_saturate(graph, threads);
    process_unlock(&graph->working);
    return status;
}
