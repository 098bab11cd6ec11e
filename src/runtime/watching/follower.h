/* What turns one strand's calls into events. */
#pragma once

#include "runtime/watching/replay.h"
#include "runtime/watching/watch.h"

typedef struct {
    int32_t maker; /* in `Observation.makers`; 0 if unknown */
    uint64_t step;
} Origin;

/* One worker at a time has the strand, and the calling thread looks only between steps, so nothing here needs a lock.
 */
typedef struct {
    Observer observer;
    World *world; /* the twin */
    const Replay *replay;
    uint64_t id, step;
    struct FollowingWatch *watches;

    bool has_begun, is_out_of_memory;
    StrandStatus status;
    char *before;                   /* a pack */
    Origin *origins, *next_origins; /* by a slot's offset over 4: before the call, and after it */
    Origin *told;                   /* by variable: of the last NaN that had an event */
    bool has_failed_for_nan;
    Origin failure;
    Buffer events; /* pointers, not yet delivered */
} Follower;

/* Watches the twin's workers. Call follower_free whatever this returns. */
diderot_status follower_attach(Follower *follower);
void follower_free(Follower *follower);
/* Appends where and when a NaN was made, and why. */
void follower_explain(const Follower *follower, Origin origin, Text *out);

/* ---- Events ---- */

/* Each queues one, for the current step. */
void queue_words(Follower *follower, diderot_follow_kind kind, Span span, const char *name, const char *text);
void queue_state(Follower *follower, const Variable *variable, Span span, char *pack, uint32_t lane);
/* From the cells of a report. */
void queue_probe(Follower *follower, const Context *context, uint32_t site, bool is_sloped, uint32_t lane);
void deliver_events(Follower *follower);
