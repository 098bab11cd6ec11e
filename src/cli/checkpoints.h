/* `diderot run --checkpoint`: when a run resumes, pauses to save itself, and leaves its file behind. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "cli/report.h"

typedef struct {
    const char *path; /* NULL for a run with no checkpoints */
    double seconds;   /* of running, between two */
} CheckpointPlan;

/* Starts zeroed, but for the plan. Each function also suits a run with no checkpoints. */
typedef struct {
    CheckpointPlan plan;
    diderot_world *world;
    bool resumes;
    ino_t file;        /* that was last read or written, or 0 */
    uint64_t furthest; /* the most steps that a strand had taken in the file */
    uint64_t printed;  /* bytes, before the file was written */
} Checkpoints;

/* Whether the word is --checkpoint or --checkpoint-every, with or without a value. */
bool is_checkpoint_flag(const char *word);
ExitStatus checkpoints_read_flag(CheckpointPlan *plan, const char *word);

/* Fails now if no checkpoint can be written later, and sets `resumes`. */
ExitStatus checkpoints_prepare(Checkpoints *checkpoints, diderot_world *world);
/* Starts the world, or resumes it. `limit` is that of the steps, or 0. */
ExitStatus checkpoints_start(Checkpoints *checkpoints, uint64_t limit);
/* Opens the file for the prints of a run that has resumed, without what was printed after its checkpoint. */
FILE *checkpoints_reopen_prints(const Checkpoints *checkpoints, const char *path);

/* Call while interrupts are caught. diderot_world_run, up to step `last_step` or else to the end, with pauses. */
diderot_status checkpoints_run(Checkpoints *checkpoints, uint64_t last_step, const int *print_error);
/* After the last of those: writes a checkpoint if the run has not ended. Returns a failure if it was interrupted. */
ExitStatus checkpoints_stop(Checkpoints *checkpoints, bool is_cut_short);
/* After the outputs could not be saved: tries to keep the finished run in a checkpoint. */
void checkpoints_rescue(const Checkpoints *checkpoints);
/* After the outputs are saved: removes the file of a run that has ended. */
void checkpoints_finish(const Checkpoints *checkpoints);
