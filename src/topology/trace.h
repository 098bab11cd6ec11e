/* The second stage of a slab: its nodes, and where their arcs end. */
#pragma once

#include "topology/tables.h"

/* Where a path ends, as far as is known: the number of an extremum, or `~n` if it goes on from point n of the next
 * slab's first layer. */
typedef int64_t Target;

enum { TRACE_PIECE = 1 << 13 };

/* Of the pieces before one. */
typedef struct {
    int64_t extrema, saddles, arcs;
} Counts;

typedef struct {
    const Slab *slab;
    Tables *tables;
    const Target *behind; /* for the last layer of the slab before, or NULL */
    int64_t batch_bytes;  /* about how much of the tables to make at a time */
    uint32_t threads;

    /* Scratch, for the slab's points with a layer before and after, and for one more than its pieces. */
    uint32_t *labels;
    Counts *counts;

    /* A flag for each point of this slab's first layer, and of the next's: whether an arc waits there. */
    const uint8_t *wanted;
    uint8_t *wanted_ahead;

    /* The results for the slab's outer layers, each unless it is NULL. The first has only the points that are wanted.
     */
    Target *first_layer, *last_layer;
    /* NULL, or gets a byte for each arc: the slot that it starts in. */
    Column *starts;
} Tracing;

/* Adds the slab's nodes and arcs to the tables, with Targets as the arcs' ends. */
diderot_status trace_slab(const Tracing *tracing);
