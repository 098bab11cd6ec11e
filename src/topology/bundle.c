#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "topology/graph.h"

enum { GRAIN = 1 << 13 };

static const char purpose[] = "bundling";

typedef struct {
    const Graph *graph;
    const int64_t *survivors;
    uint64_t *joined; /* the two extrema of each edge */
    Edge *edges;
    int64_t count;
} Listing;

/* Lists the edges of some of the falling saddles from `first` on, or only counts them if that is negative. */
static int64_t list_edges(const Listing *listing, int64_t begin, int64_t end, int64_t first)
{
    const Pairing *pairing = &listing->graph->pairing;
    const int64_t *ends = graph_numbers(listing->graph, ARC_ENDS);
    int64_t count = 0;
    for (int64_t n = begin; n < end; n++) {
        const int64_t saddle = pairing->falling_saddles[n], first_arc = pairing->first_arcs[saddle];
        int64_t distinct = 0, reached[UINT8_MAX], arcs[UINT8_MAX];
        for (int64_t arc = first_arc; arc < pairing->first_arcs[saddle + 1]; arc++) {
            const int64_t extremum = listing->survivors ? listing->survivors[ends[arc]] : ends[arc];
            int64_t other = 0;
            while (other < distinct && reached[other] != extremum)
                other++;
            if (other < distinct)
                continue;
            for (other = 0; first >= 0 && other < distinct; other++) {
                const uint64_t a = (uint64_t)reached[other], b = (uint64_t)extremum;
                listing->joined[first + count + other] = a < b ? a << 32 | b : b << 32 | a;
                listing->edges[first + count + other] = edge_of(saddle, arcs[other], arc - first_arc);
            }
            count += distinct;
            reached[distinct] = extremum;
            arcs[distinct++] = arc - first_arc;
        }
    }
    return count;
}

static int64_t count_edges(void *data, int64_t begin, int64_t end) { return list_edges(data, begin, end, -1); }
static void emit_edges(void *data, int64_t begin, int64_t end, int64_t first) { list_edges(data, begin, end, first); }

static diderot_status allocate_edges(void *data, int64_t total)
{
    Listing *listing = data;
    listing->count = total;
    listing->joined = memory_new(total, 2 * sizeof(uint64_t), purpose);
    if (!listing->joined)
        return DIDEROT_ERR_MEMORY;
    listing->edges = listing->joined + total;
    return DIDEROT_OK;
}

diderot_status bundle_make(const Graph *graph, const int64_t *survivors, uint32_t threads, Bundle *bundle)
{
    if (graph->info.extrema > UINT32_MAX)
        return fail(DIDEROT_ERR_MEMORY, "a graph with more than %u extrema cannot be bundled", UINT32_MAX);
    Listing listing = {graph, survivors};
    diderot_status status = parallel_expand(graph->info.saddles, GRAIN, threads,
                                            &(Expansion){count_edges, allocate_edges, emit_edges, &listing});
    if (!status)
        status = parallel_sort(listing.joined, listing.edges, sizeof(Edge), listing.count, threads);
    int64_t count = 0;
    for (int64_t n = 0; !status && n < listing.count; n++)
        if (n == 0 || listing.joined[n] != listing.joined[n - 1])
            listing.edges[count++] = listing.edges[n];
    if (!status)
        status = parallel_sort(listing.edges, NULL, 0, count, threads);
    if (!status) {
        bundle->edges = memory_new(count, sizeof(Edge), purpose);
        status = bundle->edges ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
    }
    if (!status) {
        memcpy(bundle->edges, listing.edges, (size_t)count * sizeof(Edge));
        bundle->count = count;
    }
    memory_free(listing.joined);
    return status;
}

void bundle_free(Bundle *bundle)
{
    memory_free(bundle->edges);
    memory_free(bundle->persistence);
    memory_free(bundle->saturated);
}

int64_t bundle_find(const Graph *graph, int64_t saddle, const int64_t arcs[2])
{
    const Bundle *bundle = &graph->bundle;
    const int64_t *ends = graph_numbers(graph, ARC_ENDS), a = ends[arcs[0]], b = ends[arcs[1]];
    int64_t place = 0;
    for (int64_t end = bundle->count; place < end;) {
        const int64_t middle = place + ((end - place) / 2);
        if (edge_saddle(bundle->edges[middle]) < saddle)
            place = middle + 1;
        else
            end = middle;
    }
    for (; place < bundle->count && edge_saddle(bundle->edges[place]) == saddle; place++) {
        const int64_t c = ends[edge_arc(&graph->pairing, bundle->edges[place], 0)];
        const int64_t d = ends[edge_arc(&graph->pairing, bundle->edges[place], 1)];
        if ((a == c && b == d) || (a == d && b == c))
            return place;
    }
    return -1;
}
