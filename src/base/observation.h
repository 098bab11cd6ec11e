/* Observed code: a second copy of a program's strand methods, which tells SERVICE_OBSERVE what it does. It runs on
 * copies of packs after the real code has, so it can change no result. It does the real code's arithmetic. */
#pragma once

#include "base/module.h"

typedef enum {
    OBSERVE_LINES,    /* regions */
    OBSERVE_ACCESSES, /* regions, and the positions of the probes that are not skipped */
    OBSERVE_VALUES,   /* every probe with its values, and where each value of the state came from */
} ObservationKind;

/* The service's `site` holds one of these in its low bits, and a number above them. */
typedef enum {
    REPORT_REGION, /* indexes `regions`. No arguments. */
    /* Indexes `Module.probes`. Arguments: the index-space position; for OBSERVE_VALUES then the components. */
    REPORT_PROBE,
    REPORT_SLOPED_PROBE, /* The same, and then for each component its derivatives along the axes of index space. */
    REPORT_PROBE_AGAIN,  /* As REPORT_PROBE, for further results of one that some lanes may have reported. */
    REPORT_ORIGIN,       /* The offset of a slot that is being stored. Argument: its value's origin. */
    REPORT_NAN_OUTPUT,   /* Argument: the origin of the NaN for which SERVICE_FAIL has just been called. */
} ReportKind;

enum { REPORT_BITS = 3, MAX_REPORTED_COMPONENTS = 16 };
enum { REPORT_CELLS = MAX_DIM + (MAX_REPORTED_COMPONENTS * (1 + MAX_DIM)) };

/* In vector instructions, roughly. */
typedef struct {
    uint32_t line;
    uint32_t cost, cost_per_lane;
} LineCost;

/* Code that runs under one mask. */
typedef struct {
    bool is_once_a_call; /* it lies outside the loop of a repeating update */
    LIST(LineCost) costs;
} ObservedRegion;

/* An origin is an int32_t. For a NaN it names the operation that made it of numbers, and for any other value the one
 * that computed it. A positive origin indexes `makers`; -1 - offset is the slot as it was before the call; 0 is a
 * constant. */
typedef struct {
    Span span;
    const char *cause; /* of a NaN that starts here, as a clause */
} Maker;

/* What a method's store of a state variable is computed from or chosen by. */
typedef struct {
    EntryKind entry;
    uint32_t variable; /* in `Module.state` */
    LIST(uint32_t) probes;
    LIST(uint32_t) variables;
} Dependencies;

/* Set `kind` and `arena`, and the compiler fills in the rest. */
typedef struct Observation {
    ObservationKind kind;
    Arena *arena;
    LIST(ObservedRegion) regions;
    LIST(Maker) makers;
    LIST(Dependencies) stores;
} Observation;

/* The state variable that holds the slot at `offset`, or `state.count` for the header. */
static inline uint32_t variable_at(const Module *module, uint32_t offset)
{
    for (uint32_t n = module->state.count; n-- > 0;)
        if (module->state.items[n].variable.offset <= offset && module->state.items[n].variable.type.width)
            return n;
    return module->state.count;
}
