/* Finds a graph, a slab at a time. */
#pragma once

#include "base/ranks.h"
#include "topology/devices.h"
#include "topology/source.h"
#include "topology/tables.h"

/* What paths and the segmentation are made from. */
typedef struct {
    uint8_t *up;   /* as in a Slab, for every point of the grid */
    Column starts; /* the slot that each arc starts in */
} Ascent;

typedef struct {
    uint32_t threads;
    bool is_portable;   /* use no instructions that some CPUs lack */
    int64_t memory;     /* the budget in bytes, or 0 for none; tables in memory and an Ascent come on top */
    const char *folder; /* for scratch files, which then hold the tables; NULL keeps all in memory */
    Devices devices;    /* that classify; with none, the CPU does */
    const Ranks *ranks; /* NULL, or each sweeps a share of the layers, and only rank 0 gets the graph */
} SweepPlan;

/* `ascent` starts zeroed, or is NULL. Free it and the tables even after a failure. */
diderot_status sweep_graph(const GridSource *source, const SweepPlan *plan, Tables *tables, Ascent *ascent);

/* Only classifies, and stores the `parts` of every point. */
diderot_status sweep_classify(const GridSource *source, const SweepPlan *plan, uint8_t *parts);
