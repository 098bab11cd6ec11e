/* A world's run as a file, from which another process can go on. docs/checkpoints.md has the format. */
#pragma once

#include "runtime/world.h"

typedef struct {
    const char *path;
    const char *constants; /* those that options override, as the format spells them */
} Checkpoint;

/* How far a run has come. */
typedef struct {
    uint64_t steps;    /* that all strands have taken */
    uint64_t furthest; /* the most that any has */
    uint64_t printed;  /* bytes */
} RunPosition;

/* Finishes a step that a cancellation broke off, and replaces the file. Only that step's failure ends the run. */
diderot_status world_checkpoint(World *world, const Checkpoint *checkpoint);
/* world_start, with the strands of the file, unless `checkpoint` is NULL. */
diderot_status world_resume(World *world, const Code *code, const Checkpoint *checkpoint);

/* After a start: makes cancelling a pause, which breaks off no step or update, and leaves prints in their order. Also
 * sums up the images, so that the first checkpoint is as quick as the others. */
diderot_status world_expect_checkpoints(World *world);
RunPosition world_position(const World *world);

/* ---- For those ---- */

diderot_status checkpoint_save(World *world, const Checkpoint *checkpoint);
/* With the globals computed, and no strands. */
diderot_status checkpoint_restore(World *world, const Checkpoint *checkpoint);
