/* Recording a world's run as a trace (trace/records.h). */
#pragma once

#include "base/observation.h"
#include "base/pool.h"
#include "runtime/world.h"
#include "trace/records.h"

typedef struct {
    const char *name;
    double seconds;
} TimedPass;

/* `strands`, `observed` and `observation` must last until the recording is finished. */
typedef struct {
    const char *path, *options;
    TraceDetail detail;
    const char *strands;  /* whose accesses are wanted; NULL for a sample */
    const Code *observed; /* NULL for just the timeline */
    const Observation *observation;
    const TimedPass *passes; /* what has gone before, in order */
    uint32_t pass_count;
} Recording;

/* Call just before world_start, with the same code, and with no recording in progress. */
diderot_status recorder_begin(World *world, const Code *code, const Recording *recording);
/* Writes what has been recorded so far. Fails if any of the file could not be written. */
diderot_status recorder_flush(World *world);
/* Adds the summary and closes the file, if there is a recording. `error` is what ended the run, or "". */
diderot_status recorder_finish(World *world, const char *error);

/* ---- For the runtime, which calls these whether or not it is being recorded ---- */

/* The time at which a phase begins. */
uint64_t recorder_now(const World *world);
void recorder_phase(World *world, TracePhaseKind kind, uint64_t began);
/* pool_run, on the world's workers. */
void run_on_workers(World *world, const PoolJob *job, uint32_t seats);
