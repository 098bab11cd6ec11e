/* What stands behind diderot_graph. */
#pragma once

#include <diderot/topology.h>

#include "base/forks.h"
#include "topology/sweep.h"

typedef struct diderot_graph Graph;

/* An extremum's end: at that saddle its component joins one with a higher extremum. */
typedef struct {
    double persistence;
    int64_t extremum, saddle;
    int64_t arcs[2]; /* into the extremum's component, and into the other */
} Pair;

typedef struct {
    int64_t *first_arcs;      /* of each saddle, and one more */
    int64_t *heights;         /* the key of each extremum */
    int64_t *falling_saddles; /* all their numbers, the highest first */
    Pair *pairs;              /* in the order of cancelling */
    int64_t pair_count;
} Pairing;

/* A saddle, with two of its arcs counted from its first. Edges compare as their saddles' numbers do. */
typedef uint64_t Edge;

static inline Edge edge_of(int64_t saddle, int64_t a, int64_t b) { return (Edge)(saddle << 16 | a << 8 | b); }
static inline int64_t edge_saddle(Edge edge) { return (int64_t)(edge >> 16); }

static inline int64_t edge_arc(const Pairing *pairing, Edge edge, int side)
{
    return pairing->first_arcs[edge_saddle(edge)] + (uint8_t)(side ? edge : edge >> 8);
}

typedef struct {
    Edge *edges; /* in rising order */
    int64_t count;
    double *persistence, *saturated; /* NULL until they are needed */
} Bundle;

/* How a simplified graph stands to its original. */
typedef struct {
    Graph *original;        /* a reference; NULL if the graph is itself an original */
    int64_t cancelled;      /* how many of the original's pairs moved its arcs */
    int64_t *extremum_of;   /* for each of the original's: the one here that stands for it */
    int64_t *saddle_of;     /* for each of the original's: its number here, or -1 */
    int64_t *original_arcs; /* for each here */
} Derivation;

struct diderot_graph {
    atomic_size_t references;
    Tables tables; /* in memory */
    diderot_graph_info info;
    Derivation derivation;
    Ascent ascent; /* an original's; `up` is NULL unless paths were kept */

    /* Worked out on first use. Only an original has a pairing; a bundle's edges are always the original's. */
    ProcessLock working;
    Pairing pairing;
    Bundle bundle;
};

static inline Graph *graph_original(Graph *graph)
{
    return graph->derivation.original ? graph->derivation.original : graph;
}

static inline const int64_t *graph_numbers(const Graph *graph, ColumnName name)
{
    return (const int64_t *)graph->tables.columns[name].items;
}

/* The number here of one of the original's nodes, as in a Derivation. */
static inline int64_t extremum_here(const Graph *graph, int64_t original)
{
    return graph->derivation.original ? graph->derivation.extremum_of[original] : original;
}

static inline int64_t saddle_here(const Graph *graph, int64_t original)
{
    return graph->derivation.original ? graph->derivation.saddle_of[original] : original;
}

/* ---- graph.c ---- */

/* An empty one. Fill its tables, and then call graph_describe. */
diderot_status graph_new(Graph **graph);
void graph_describe(Graph *graph);
/* Accepts NULL. */
void graph_release(Graph *graph);
diderot_status graph_find(const GridSource *source, const SweepPlan *plan, bool keeps_paths, Graph **graph);

typedef enum { NEEDS_PAIRING, NEEDS_BUNDLE, NEEDS_SATURATION } Need;

/* Works out that much for an original, unless it is there. */
diderot_status graph_prepare(Graph *graph, Need need, uint32_t threads);

/* ---- pairing.c ---- */

diderot_status pairing_make(const Graph *graph, uint32_t threads, Pairing *pairing);
void pairing_free(Pairing *pairing);
int64_t saddle_height(const Graph *graph, const KeyCode *code, int64_t saddle);
bool extremum_is_higher(const Graph *graph, const Pairing *pairing, int64_t a, int64_t b);
/* What settles a tie between two cancellations: the smaller goes first. */
int64_t cancelling_rank(const Graph *graph, int64_t extremum, int64_t saddle);

/* Sets of extrema, each led by its highest. A new one has every extremum alone; NULL if memory runs out. */
int64_t *leaders_new(const Graph *graph);
/* Joins the sets at the two arcs of a pair, and returns the leader that gives way. */
int64_t leaders_cancel(const Graph *graph, int64_t *leaders, const Pair *pair);

static inline int64_t leader_of(int64_t *leaders, int64_t member)
{
    while (leaders[member] != member)
        member = leaders[member] = leaders[leaders[member]];
    return member;
}

/* The first `count` pairs join the extrema into trees. These are rooted at the extrema that those pairs leave. */
typedef struct {
    int64_t *pair_up; /* for each extremum: the pair that joins it to its parent, or -1 */
    int64_t *rising;  /* the `count` extrema that are no roots, each before its parent */
} Forest;

diderot_status forest_make(const Graph *graph, int64_t count, Forest *forest);
void forest_free(Forest *forest);

/* Which of the pair's arcs does not end at that extremum. */
static inline int far_side(const Graph *graph, const Pair *pair, int64_t extremum)
{
    return graph_numbers(graph, ARC_ENDS)[pair->arcs[0]] == extremum;
}

static inline int64_t forest_parent(const Graph *graph, const Forest *forest, int64_t extremum)
{
    const Pair *pair = &graph->pairing.pairs[forest->pair_up[extremum]];
    return graph_numbers(graph, ARC_ENDS)[pair->arcs[far_side(graph, pair, extremum)]];
}

/* ---- bundle.c ---- */

/* For each two extrema, the highest saddle. Unless `survivors` is NULL, arcs end where it sends their extrema. */
diderot_status bundle_make(const Graph *graph, const int64_t *survivors, uint32_t threads, Bundle *bundle);
void bundle_free(Bundle *bundle);
/* The place of the edge at that saddle whose ends are those of the two arcs, or -1. */
int64_t bundle_find(const Graph *graph, int64_t saddle, const int64_t arcs[2]);

/* ---- saturation.c ---- */

/* Adds both kinds of persistence to the graph's bundle. */
diderot_status bundle_saturate(Graph *graph, uint32_t threads);

/* ---- simplify.c ---- */

typedef struct {
    double persistence; /* negative to cancel nothing */
    bool is_saturated;
    double deepest; /* the second threshold */
} Thresholds;

diderot_status graph_simplify(Graph *graph, const Thresholds *thresholds, uint32_t threads, Graph **simplified);

/* ---- arrays.c and paths.c ---- */

/* On failure these may leave an array to release. */
diderot_status graph_array(Graph *graph, diderot_graph_table table, uint32_t threads, Array **array);
diderot_status graph_paths(Graph *graph, uint32_t threads, Array **array);
diderot_status graph_segmentation(Graph *graph, uint32_t threads, Array **array);
/* After a check that it fits in memory: `rows` by `width`, or a flat one if that is 0. */
diderot_status table_new(SampleType sample, int64_t rows, int64_t width, Array **array);
