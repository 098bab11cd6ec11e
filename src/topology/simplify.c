/* Chooses edges of a graph, and makes a graph of them. */
#include <stdlib.h>

#include "base/memory.h"
#include "topology/graph.h"

static const char purpose[] = "simplifying";

/* For each extremum, the one that is left of it. NULL if memory runs out. */
static int64_t *find_survivors(const Graph *graph, double threshold, int64_t *cancelled)
{
    const Pairing *pairing = &graph->pairing;
    int64_t *leaders = leaders_new(graph);
    if (!leaders)
        return NULL;
    for (*cancelled = 0; *cancelled < pairing->pair_count && pairing->pairs[*cancelled].persistence <= threshold;)
        leaders_cancel(graph, leaders, &pairing->pairs[(*cancelled)++]);
    for (int64_t n = 0; n < graph->info.extrema; n++)
        leaders[n] = leader_of(leaders, n);
    return leaders;
}

/* The ends of the chosen edges survive too. */
static diderot_status choose_ridges(const Graph *graph, const Thresholds *thresholds, int64_t *survivors,
                                    Bundle *chosen)
{
    const Bundle *all = &graph->bundle;
    chosen->edges = memory_new(all->count, sizeof(Edge), purpose);
    chosen->persistence = memory_new(all->count, sizeof(double), purpose);
    chosen->saturated = memory_new(all->count, sizeof(double), purpose);
    if (!chosen->edges || !chosen->persistence || !chosen->saturated)
        return DIDEROT_ERR_MEMORY;
    for (int64_t n = 0; n < all->count; n++) {
        if (all->saturated[n] <= thresholds->persistence || all->persistence[n] > thresholds->deepest)
            continue;
        chosen->persistence[chosen->count] = all->persistence[n];
        chosen->saturated[chosen->count] = all->saturated[n];
        chosen->edges[chosen->count++] = all->edges[n];
        for (int side = 0; side < 2; side++) {
            const int64_t end = graph_numbers(graph, ARC_ENDS)[edge_arc(&graph->pairing, all->edges[n], side)];
            survivors[end] = end;
        }
    }
    return DIDEROT_OK;
}

/* There is room already. */
static void append(Graph *graph, ColumnName name, const void *item)
{
    Column *column = &graph->tables.columns[name];
    memcpy(column->items + (column->count++ * column->item_bytes), item, column->item_bytes);
}

static void copy_item(Graph *graph, ColumnName name, int64_t number)
{
    const Column *from = &graph->derivation.original->tables.columns[name];
    append(graph, name, from->items + (number * from->item_bytes));
}

static void copy_extrema(Graph *graph, const int64_t *survivors)
{
    const int64_t count = graph->derivation.original->info.extrema;
    int64_t *extremum_of = graph->derivation.extremum_of;
    for (int64_t n = 0; n < count; n++) {
        if (survivors[n] == n) {
            extremum_of[n] = extremum_count(&graph->tables);
            copy_item(graph, EXTREMUM_POINTS, n);
            copy_item(graph, EXTREMUM_VALUES, n);
        }
    }
    for (int64_t n = 0; n < count; n++)
        extremum_of[n] = extremum_of[survivors[n]];
}

static void copy_saddles(Graph *graph)
{
    const Derivation *derivation = &graph->derivation;
    const Graph *original = derivation->original;
    const int64_t *first_arcs = original->pairing.first_arcs;
    for (int64_t n = 0; n < original->info.saddles; n++)
        derivation->saddle_of[n] = -1;
    for (const Edge *edge = graph->bundle.edges, *end = edge + graph->bundle.count; edge < end;) {
        const int64_t saddle = edge_saddle(*edge), first = first_arcs[saddle];
        bool is_used[UINT8_MAX] = {0};
        for (; edge < end && edge_saddle(*edge) == saddle; edge++)
            for (int side = 0; side < 2; side++)
                is_used[edge_arc(&original->pairing, *edge, side) - first] = true;
        uint8_t degree = 0;
        for (int64_t arc = first; arc < first_arcs[saddle + 1]; arc++) {
            if (is_used[arc - first]) {
                derivation->original_arcs[arc_count(&graph->tables)] = arc;
                append(graph, ARC_ENDS, &derivation->extremum_of[graph_numbers(original, ARC_ENDS)[arc]]);
                degree++;
            }
        }
        derivation->saddle_of[saddle] = saddle_count(&graph->tables);
        copy_item(graph, SADDLE_POINTS, saddle);
        copy_item(graph, SADDLE_VALUES, saddle);
        append(graph, SADDLE_DEGREES, &degree);
    }
}

static diderot_status copy_chosen(Graph *graph, const int64_t *survivors)
{
    Derivation *derivation = &graph->derivation;
    const Graph *original = derivation->original;
    const int64_t edges = graph->bundle.count;
    int64_t extrema = 0;
    for (int64_t n = 0; n < original->info.extrema; n++)
        extrema += survivors[n] == n;
    const int64_t most[COLUMN_COUNT] = {extrema, edges, 2 * edges, extrema, edges, edges};
    for (int name = 0; name < COLUMN_COUNT; name++) {
        const diderot_status status = column_room(&graph->tables.columns[name], 0, most[name], &(void *){NULL});
        if (status)
            return status;
    }
    derivation->extremum_of = memory_new(original->info.extrema, sizeof(int64_t), purpose);
    derivation->saddle_of = memory_new(original->info.saddles, sizeof(int64_t), purpose);
    derivation->original_arcs = memory_new(2 * edges, sizeof(int64_t), purpose);
    if (!derivation->extremum_of || !derivation->saddle_of || !derivation->original_arcs)
        return DIDEROT_ERR_MEMORY;
    copy_extrema(graph, survivors);
    copy_saddles(graph);
    graph_describe(graph);
    return DIDEROT_OK;
}

diderot_status graph_simplify(Graph *graph, const Thresholds *thresholds, uint32_t threads, Graph **simplified)
{
    Graph *original = graph_original(graph);
    diderot_status status =
        graph_prepare(original, thresholds->is_saturated ? NEEDS_SATURATION : NEEDS_PAIRING, threads);
    if (!status)
        status = graph_new(simplified);
    if (status)
        return status;
    Graph *made = *simplified;
    atomic_fetch_add(&original->references, 1);
    made->derivation.original = original;
    tables_init(&made->tables, &original->tables.grid);
    made->tables.range = original->tables.range;

    int64_t cancelled = 0, *survivors = find_survivors(original, thresholds->persistence, &cancelled);
    if (!survivors)
        return DIDEROT_ERR_MEMORY;
    made->derivation.cancelled = thresholds->is_saturated ? 0 : cancelled;
    status = thresholds->is_saturated ? choose_ridges(original, thresholds, survivors, &made->bundle)
                                      : bundle_make(original, survivors, threads, &made->bundle);
    if (!status)
        status = copy_chosen(made, survivors);
    memory_free(survivors);
    return status;
}
