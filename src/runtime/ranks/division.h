/* A world that is divided between ranks (docs/ranks.md).
 *
 * Every rank computes the globals and runs the global blocks, so all take the same path through a run. The counts of
 * strands are those of the whole job. Functions here are collective unless they say otherwise. A strand's error becomes
 * that of every rank; after any other failure, the rank makes no further collective call. */
#pragma once

#include "runtime/ranks/halo.h"
#include "runtime/reduce.h"

/* What each rank tells the others as a step begins. */
typedef struct {
    Box wanted;    /* its halo is to hold the others' strands in here */
    Box own;       /* around its strands */
    uint64_t load; /* its strands, of which the active count more */
    uint64_t has_strayed;
} Outline;

/* Starts zeroed. */
typedef struct {
    RankStats stats;
    RankTraffic traffic_at_start;
    Buffer all_stats; /* RankStats of each rank, as of the last call */

    Tally tally;       /* that the world's counts include here, but not yet on the other ranks */
    bool is_cancelled; /* on any rank, as last agreed */

    Buffer outlines; /* of each rank */
    Buffer cuts;     /* empty until space is first divided */
    uint64_t excess; /* of the highest load over the mean, just after that */
    Halo halo;
} Division;

/* Not collective. */
void division_free(Division *division);

/* ---- Agreeing (census.c) ---- */

/* Not collective. Running out of memory or time is one rank's own affair. */
bool has_failed_alone(const World *world);
/* Before a start: fails if this rank's program, inputs or lanes are not those of rank 0. */
diderot_status division_check_alike(World *world, const Code *code);
/* After strand code has run: shares the tallies, the first failure and a cancellation, and delivers the prints on rank
 * 0. `*is_complete` stays true only if it is on all ranks. A strand's failure is left for failure_status(). */
diderot_status division_take_census(World *world, bool *is_complete);
/* Not collective: hears and tells of failures and cancellations while independent strands run. */
void division_swap_news(World *world);
/* As a start or a run ends well: shares the statistics, the first clamped probe and a cancellation. */
diderot_status division_end_call(World *world, double run_seconds);

/* ---- Moving strands (migration.c) ---- */

/* Readies the store for a step: moves strands to other ranks if it is time to, publishes them, and fetches the halo. */
diderot_status division_arrange(World *world);
/* Fills `outlines`. */
diderot_status division_survey(World *world);

/* ---- Results ---- */

/* Makes one rank's subtotal that of all (totals.c). */
diderot_status division_total(World *world, Reduction reduction, Subtotal *total);
void division_sum_exactly(World *world, ExactSum *sum);
/* Multiplies the terms of all ranks in order of id. `rows` lists this rank's in that order. */
diderot_status division_product(World *world, const double *terms, const Buffer *rows, double *product);

/* As gather_output, on rank 0. The others get NULL (collect.c). */
diderot_status division_collect(World *world, const Variable *variable, StrandSet set, diderot_array **array);
