/* The passes over the scalar IR. Each leaves its argument as it was. */
#pragma once

#include "scalar/program.h"

/* Drops what is not needed and the variables of differentiation, so that probes at one position become one.
 * Their operands change from world space to index space. */
ScalarFunction *scalar_simplify(Arena *arena, const Module *module, const ScalarFunction *f);

/* What machine code is made for. */
typedef struct {
    const Module *module;
    const ImageFormat *formats;
    uint32_t lanes;
    uint32_t register_lanes; /* how many reals a register holds, from 4 to `lanes` */
    bool has_fma;
    GridSites *grids; /* grows with each test that can skip its probes; NULL for no skipping */
    bool is_for_device;
} Specialization;

/* Runs the passes below, which leaves only operations that the back end knows. */
ScalarFunction *scalar_specialize(Arena *arena, const Specialization *target, const ScalarFunction *f);

/* Fuses products into sums, and drops the zeros of diagonal transforms. */
ScalarFunction *scalar_fuse_products(Arena *arena, const Specialization *target, const ScalarFunction *f);
/* Puts probes that only feed tests under a branch, which is not taken where bounds decide the tests. */
ScalarFunction *scalar_skip_probes(Arena *arena, const Specialization *target, const ScalarFunction *f);
/* Turns each probe into shared loads and partial sums. */
ScalarFunction *scalar_fuse_probes(Arena *arena, const Specialization *target, const ScalarFunction *f);
ScalarFunction *scalar_expand_math(Arena *arena, const ScalarFunction *f);
