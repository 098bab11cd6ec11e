/* Traces and replays, which both need observed code. */
#pragma once

#include "api/handles.h"
#include "base/observation.h"

/* Starts zeroed. */
typedef struct ObservedCode {
    Arena arena;
    Observation observation;
    Code *code;
} ObservedCode;

/* Call observed_free whatever this returns. */
diderot_status observed_compile(const diderot_world *world, const ImageFormat *formats, ObservationKind kind,
                                ObservedCode *observed);
void observed_free(ObservedCode *observed);

/* Fails now if the options of a trace contradict each other, or its file cannot be written. */
diderot_status trace_check_options(const diderot_world *world);
/* Just before a start: finishes the last trace and begins the next, if the options ask for one. */
diderot_status trace_begin(diderot_world *world, const ImageFormat *formats, const Code *code, bool was_ready);
/* After a start or a run, whose status it returns. Finishes the trace if that was the end, and explains a NaN. */
diderot_status after_running(diderot_world *world, diderot_status status);
/* Adds to the message of a failed check where its NaN was made, if a replay can tell. */
void explain_nan(diderot_world *world);
