/* Persistence: one sweep down the saddles pairs every extremum but the highest, and serves every threshold. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "topology/graph.h"

enum { LOOK_AHEAD = 8 };

static const char purpose[] = "finding persistence";

int64_t saddle_height(const Graph *graph, const KeyCode *code, int64_t saddle)
{
    return key_of_bits(code, load_signed(graph->tables.columns[SADDLE_VALUES].items, saddle, code->bytes));
}

bool extremum_is_higher(const Graph *graph, const Pairing *pairing, int64_t a, int64_t b)
{
    if (pairing->heights[a] != pairing->heights[b])
        return pairing->heights[a] > pairing->heights[b];
    return graph->info.of_minima ? a < b : a > b;
}

int64_t cancelling_rank(const Graph *graph, int64_t extremum, int64_t saddle)
{
    const int64_t apart = graph_numbers(graph, EXTREMUM_POINTS)[extremum] - graph_numbers(graph, SADDLE_POINTS)[saddle];
    return graph->info.of_minima ? -apart : apart;
}

int64_t *leaders_new(const Graph *graph)
{
    int64_t *leaders = memory_new(graph->info.extrema, sizeof *leaders, purpose);
    for (int64_t n = 0; leaders && n < graph->info.extrema; n++)
        leaders[n] = n;
    return leaders;
}

int64_t leaders_cancel(const Graph *graph, int64_t *leaders, const Pair *pair)
{
    const int64_t *ends = graph_numbers(graph, ARC_ENDS);
    const int64_t a = leader_of(leaders, ends[pair->arcs[0]]), b = leader_of(leaders, ends[pair->arcs[1]]);
    const int64_t lower = extremum_is_higher(graph, &graph->pairing, a, b) ? b : a;
    leaders[lower] = lower == a ? b : a;
    return lower;
}

static diderot_status sort_saddles(const Graph *graph, const KeyCode *code, uint32_t threads, int64_t *falling)
{
    const int64_t count = graph->info.saddles;
    uint64_t *depths = memory_new(count, sizeof *depths, purpose);
    if (!depths)
        return DIDEROT_ERR_MEMORY;
    for (int64_t n = 0; n < count; n++) {
        falling[n] = graph->info.of_minima ? n : count - 1 - n;
        depths[n] = (uint64_t)graph->tables.range.most - (uint64_t)saddle_height(graph, code, falling[n]);
    }
    const diderot_status status = parallel_sort(depths, falling, sizeof *falling, count, threads);
    memory_free(depths);
    return status;
}

/* Every component that the saddle touches joins the one with the highest extremum. */
static void join_at(const Graph *graph, const KeyCode *code, int64_t saddle, int64_t *leaders, Pairing *pairing)
{
    const int64_t *ends = graph_numbers(graph, ARC_ENDS);
    const int64_t first = pairing->first_arcs[saddle], end = pairing->first_arcs[saddle + 1];
    int64_t best_arc = first, best = leader_of(leaders, ends[first]);
    bool joins = false;
    for (int64_t arc = first + 1; arc < end; arc++) {
        const int64_t leader = leader_of(leaders, ends[arc]);
        joins |= leader != best;
        if (leader != best && extremum_is_higher(graph, pairing, leader, best)) {
            best = leader;
            best_arc = arc;
        }
    }
    for (int64_t arc = first; joins && arc < end; arc++) {
        const int64_t leader = leader_of(leaders, ends[arc]);
        if (leader == best)
            continue;
        leaders[leader] = best;
        const double persistence = key_distance(code, pairing->heights[leader], saddle_height(graph, code, saddle));
        pairing->pairs[pairing->pair_count++] = (Pair){persistence, leader, saddle, {arc, best_arc}};
    }
}

static diderot_status find_pairs(const Graph *graph, const KeyCode *code, Pairing *pairing)
{
    int64_t *leaders = leaders_new(graph);
    if (!leaders)
        return DIDEROT_ERR_MEMORY;
    const int64_t *falling = pairing->falling_saddles, *ends = graph_numbers(graph, ARC_ENDS);
    for (int64_t n = 0; n < graph->info.saddles; n++) {
        if (n + (2 * LOOK_AHEAD) < graph->info.saddles) {
            __builtin_prefetch(&pairing->first_arcs[falling[n + (2 * LOOK_AHEAD)]]);
            __builtin_prefetch(&ends[pairing->first_arcs[falling[n + LOOK_AHEAD]]]);
        }
        join_at(graph, code, falling[n], leaders, pairing);
    }
    memory_free(leaders);
    return DIDEROT_OK;
}

static diderot_status sort_pairs(const Graph *graph, uint32_t threads, Pairing *pairing)
{
    const int64_t count = pairing->pair_count, points = grid_point_count(&graph->tables.grid);
    Pair *pairs = pairing->pairs, *sorted = memory_new(count, sizeof *sorted, purpose);
    uint64_t *keys = sorted ? memory_new(2 * count, sizeof *keys, purpose) : NULL;
    if (!keys) {
        memory_free(sorted);
        return DIDEROT_ERR_MEMORY;
    }
    uint64_t *order = keys + count;
    for (int64_t n = 0; n < count; n++) {
        order[n] = (uint64_t)n;
        keys[n] = (uint64_t)(points + cancelling_rank(graph, pairs[n].extremum, pairs[n].saddle));
    }
    diderot_status status = parallel_sort(keys, order, sizeof *order, count, threads);
    /* Reals that are not negative sort as their bits do. */
    for (int64_t n = 0; n < count; n++)
        memcpy(&keys[n], &pairs[order[n]].persistence, sizeof *keys);
    if (!status)
        status = parallel_sort(keys, order, sizeof *order, count, threads);
    for (int64_t n = 0; n < count; n++)
        sorted[n] = pairs[order[n]];
    pairing->pairs = sorted;
    memory_free(pairs);
    memory_free(keys);
    return status;
}

static diderot_status fill_pairing(const Graph *graph, uint32_t threads, Pairing *pairing)
{
    const int64_t extrema = graph->info.extrema, saddles = graph->info.saddles;
    pairing->first_arcs = memory_new(saddles + 1, sizeof(int64_t), purpose);
    if (!pairing->first_arcs)
        return DIDEROT_ERR_MEMORY;
    const uint8_t *degrees = (const uint8_t *)graph->tables.columns[SADDLE_DEGREES].items;
    pairing->first_arcs[0] = 0;
    for (int64_t n = 0; n < saddles; n++)
        pairing->first_arcs[n + 1] = pairing->first_arcs[n] + degrees[n];

    pairing->heights = memory_new(extrema, sizeof(int64_t), purpose);
    if (!pairing->heights)
        return DIDEROT_ERR_MEMORY;
    const KeyCode code = key_code(&graph->tables.grid);
    const void *values = graph->tables.columns[EXTREMUM_VALUES].items;
    for (int64_t n = 0; n < extrema; n++)
        pairing->heights[n] = key_of_bits(&code, load_signed(values, n, code.bytes));

    pairing->falling_saddles = memory_new(saddles, sizeof(int64_t), purpose);
    if (!pairing->falling_saddles)
        return DIDEROT_ERR_MEMORY;
    diderot_status status = sort_saddles(graph, &code, threads, pairing->falling_saddles);
    if (status)
        return status;
    pairing->pairs = memory_new(extrema, sizeof(Pair), purpose);
    status = pairing->pairs ? find_pairs(graph, &code, pairing) : DIDEROT_ERR_MEMORY;
    return status ? status : sort_pairs(graph, threads, pairing);
}

diderot_status pairing_make(const Graph *graph, uint32_t threads, Pairing *pairing)
{
    const diderot_status status = fill_pairing(graph, threads, pairing);
    if (status)
        pairing_free(pairing);
    return status;
}

void pairing_free(Pairing *pairing)
{
    memory_free(pairing->first_arcs);
    memory_free(pairing->heights);
    memory_free(pairing->falling_saddles);
    memory_free(pairing->pairs);
    *pairing = (Pairing){0};
}

/* Plucks leaves. An extremum keeps the exclusive or of its pairs, which is the one to its parent once it is a leaf. */
diderot_status forest_make(const Graph *graph, int64_t count, Forest *forest)
{
    const int64_t extrema = graph->info.extrema, *ends = graph_numbers(graph, ARC_ENDS), root = INT64_MAX / 2;
    const Pair *pairs = graph->pairing.pairs;
    forest->pair_up = memory_new(extrema, sizeof(int64_t), purpose);
    forest->rising = memory_new(count, sizeof(int64_t), purpose);
    int64_t *degrees = forest->pair_up && forest->rising ? memory_new(extrema, sizeof *degrees, purpose) : NULL;
    if (!degrees)
        return DIDEROT_ERR_MEMORY;
    for (int64_t n = 0; n < extrema; n++) {
        degrees[n] = root;
        forest->pair_up[n] = 0;
    }
    for (int64_t n = 0; n < count; n++) {
        degrees[pairs[n].extremum] -= root;
        for (int side = 0; side < 2; side++) {
            degrees[ends[pairs[n].arcs[side]]]++;
            forest->pair_up[ends[pairs[n].arcs[side]]] ^= n;
        }
    }
    int64_t plucked = 0;
    for (int64_t n = 0; n < extrema; n++) {
        for (int64_t leaf = n; degrees[leaf] == 1;) {
            const int64_t parent = forest_parent(graph, forest, leaf);
            forest->rising[plucked++] = leaf;
            forest->pair_up[parent] ^= forest->pair_up[leaf];
            degrees[leaf]--;
            degrees[parent]--;
            leaf = parent;
        }
    }
    for (int64_t n = 0; n < extrema; n++)
        if (degrees[n])
            forest->pair_up[n] = -1;
    memory_free(degrees);
    return DIDEROT_OK;
}

void forest_free(Forest *forest)
{
    memory_free(forest->pair_up);
    memory_free(forest->rising);
}
