/* Finding probes that matter only through tests. A slice is such probes' results and the arithmetic up to the tests. */
#pragma once

#include "scalar/passes.h"
#include "scalar/schedule.h"

enum { MAX_SLICE = 48 };

typedef enum {
    OUTLET_NONE,
    OUTLET_TEST,     /* a bool that bounds may decide */
    OUTLET_IF_TRUE,  /* a bool, and where it is true the slice's reals are used */
    OUTLET_IF_FALSE, /* likewise */
    OUTLET_BOTH,
    OUTLET_CHOICE, /* a min, max or selection that may just return its operand from outside the slice */
} Outlet;

typedef struct {
    uint32_t count;
    Ref nodes[MAX_SLICE]; /* in the order of their region; nothing else uses one before the last */
    Outlet outlets[MAX_SLICE];
} Slice;

typedef LIST(Slice) Slices;

Slices find_slices(Arena *arena, const Schedule *schedule, const Specialization *target);

/* `count` if it is not there. */
uint32_t slice_find(const Slice *slice, Ref ref);
/* The probe of which `ref` is a result, or 0. */
Ref probe_of(const ScalarFunction *f, Ref ref);
/* For an OUTLET_CHOICE: which operand comes from outside. */
uint32_t slice_outside_operand(const Slice *slice, const Node *choice);
