/* Watching a worker's calls of strand code, and repeating some of them with observed code (base/observation.h). */
#pragma once

#include "base/observation.h"
#include "runtime/state.h"

/* Embed it first in a struct of your own, and set `call`. One serves one worker. */
typedef struct Watch {
    /* Takes the place of worker_call, and so must call worker_enter or watch_enter. */
    void (*call)(Worker *worker, uint32_t entry, char *pack, uint32_t mask, const uint64_t *ids);

    /* The rest is for repeating. */
    const Code *observed;
    Worker *shadow;            /* runs that code. Its prints and births go nowhere, and nobody hears of its failures. */
    char *pack;                /* the copy that it runs on */
    Buffer answers[MAX_LANES]; /* what the host's functions gave the real call, so that they are not asked twice */
    size_t answers_used[MAX_LANES];
} Watch;

/* `report` becomes SERVICE_OBSERVE, and finds the watch with watch_of. Call watch_free whatever this returns. */
diderot_status watch_prepare(Watch *watch, World *world, const Code *observed, Service *report);
void watch_free(Watch *watch);
static inline Watch *watch_of(Context *context) { return worker_of(context)->watch; }

/* worker_enter, after copying the pack. */
void watch_enter(Worker *worker, uint32_t entry, char *pack, uint32_t mask, const uint64_t *ids);
/* Takes these lanes of the copy through that entry, for one step if it is an update. */
void watch_repeat(Worker *worker, uint32_t entry, uint32_t mask);

/* The lanes in which a variable's bits differ between two packs. */
uint32_t lanes_changed(const Variable *variable, uint32_t lanes, char *before, char *after, uint32_t mask);
/* The one span at which an entry sets a variable; otherwise the one around `near`; otherwise `near`. */
Span assignment_span(const Module *module, uint32_t entry, uint32_t variable, Span near);
/* The input's or the file's. */
const char *image_slot_name(const Module *module, uint32_t image);
Affine image_to_world(const Image *image, uint32_t dim);
