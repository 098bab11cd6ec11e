/* From the typed tree, through EIN, to the scalar IR. */
#pragma once

#include "frontend/tree.h"
#include "scalar/program.h"

typedef struct {
    bool double_real, long_int;
    bool check;      /* fail when NaN is stored in an output */
    Text *listing;   /* receives the EIN of the program, unless it is NULL */
    uint32_t callee; /* 0, or 1 + an index into `Module.callables`: the only entry is then its ENTRY_CALL */
} LowerOptions;

/* Allocates in `diagnostics->arena`, and the result points into the tree. Returns NULL after any error. */
const ScalarProgram *ein_lower(Diagnostics *diagnostics, const Program *program, const LowerOptions *options);
