/* Loads, stores, allocations and frees, as both readers report them. */
#pragma once

#include "trace/figures/figures.h"

typedef enum { EVENT_LOAD, EVENT_STORE, EVENT_ALLOCATE, EVENT_FREE } EventKind;

typedef struct {
    int64_t at[MAX_AXES]; /* 0 past the function's axes */
    uint32_t beyond;      /* a hash of the coordinates past MAX_AXES */
    uint32_t step;
    uint64_t strand;
    double value;
} EventLane;

typedef struct {
    EventKind kind;
    TracedFunction *function;
    const EventLane *lanes;
    uint32_t lane_count;
    int64_t size[MAX_AXES]; /* of the box at each lane; 1 past the function's axes */
    bool has_values;
    uint32_t worker, line;
    const uint32_t *parents; /* places in the window */
    uint32_t parent_count;
} Event;

#define NOT_IN_WINDOW UINT32_MAX

void events_begin(Figures *figures, uint64_t memory);
/* The caller keeps the count below MAX_FUNCTIONS. */
TracedFunction *events_add_function(Figures *figures, const char *name, FunctionKind kind, uint32_t axes);
/* Returns its place in the window, or NOT_IN_WINDOW. */
uint32_t events_add(Figures *figures, const Event *event);
void events_end(Figures *figures);
/* Frees what only reading needs. */
void events_release(Figures *figures);

/* Whether the next event will be shown, and so needs its values and parents. */
static inline bool window_is_open(const Figures *figures)
{
    return !figures->window.is_full && figures->events >= figures->window.first;
}

/* Writes all of an event but a load's distances, which the caller appends to the window's text before window_close. */
void window_open(Figures *figures, const Event *event);
uint32_t window_close(Figures *figures, const Event *event);
