/* The grids of bounds that let generated code skip empty space (see GridSite). */
#pragma once

#include "runtime/worker.h"

/* A partial lies within `gain` times the half-range of the samples' finite differences from their middle, give or take
 * `rounding` times the largest sample. */
typedef struct {
    double gain, rounding;
} Widening;

typedef struct {
    GridSite site;
    Widening widenings[MAX_BOUNDED];
    int32_t shift;
    uint32_t blocks[MAX_DIM]; /* from the fastest axis on */
    uint32_t *words;
    size_t bytes, block_count;
    uint8_t *verdicts;
    Charge charge;
} BoundsGrid;

/* Once the strands are counted: gives each of the code's sites a grid, and tells the workers. One whose site and image
 * are unchanged keeps what it has learnt. */
diderot_status grids_prepare(World *world);
/* Drops the grids of an image. */
void grids_forget(World *world, uint32_t image);
void grids_free(World *world);

Service serve_bound_block, serve_set_verdict;
