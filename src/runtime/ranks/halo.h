/* Copies of the other ranks' strands that this rank's queries may find.
 *
 * No radius is known before a method runs, so a rank asks for a box that would have served the last step, and checks
 * each query against it. A pack with a query that reaches out is put back as it was, and runs again when the halo has
 * grown. Halos come from what the ranks published as the step began, so it does not matter when they are fetched. */
#pragma once

#include "runtime/neighbours.h"

/* Starts zeroed. */
typedef struct {
    Box covered;            /* the halo has all the other ranks' strands in here */
    Box own;                /* around this rank's */
    double margin;          /* around those, for the next step */
    struct Seeker *seekers; /* one for each thread */
    uint32_t seeker_count;
} Halo;

void halo_free(Halo *halo);

/* After the strands are published: chooses the box to ask for. */
diderot_status halo_plan(World *world);
/* Once the plan stands: the next one is to follow from the queries that come now. */
void halo_forget_reach(Halo *halo);
/* Collective, after division_survey. */
diderot_status halo_fetch(World *world);
/* Collective. Runs `task` on all packs of the store, until each has found all its neighbours. */
diderot_status halo_run(World *world, RangeTask *task);

Service serve_sphere_in_halo;
