/* Runs the math expansions without a back end: on constant arguments, the builder folds them to their values. */
#pragma once

#include <float.h>

#include "check.h"
#include "scalar/math/math.h"

typedef struct {
    ScalarType real;
    bool has_fma;
} Target;

static const Target targets[] = {{SCALAR_F32, true}, {SCALAR_F32, false}, {SCALAR_F64, true}, {SCALAR_F64, false}};

static inline bool is_float(Target target) { return target.real == SCALAR_F32; }
static inline double narrow(Target target, double x) { return is_float(target) ? (float)x : x; }
static inline double epsilon_of(Target target) { return is_float(target) ? FLT_EPSILON : DBL_EPSILON; }

/* An empty function, which lasts until the next call. */
static inline ScalarFunction *fresh_function(Target target)
{
    static Arena arena;
    arena_free(&arena);
    ScalarFunction *f = scalar_function_new(&arena, "test");
    f->has_fma = target.has_fma;
    return f;
}

static inline Node folded(const ScalarFunction *f, Ref ref)
{
    CHECK(scalar_is_constant(f, ref));
    return scalar_node(f, ref);
}

/* From a fixed sequence. */
static inline double uniform(double low, double high)
{
    static unsigned short state[3] = {1, 2, 3};
    double fraction = erand48(state);
    return low + (high - low) * (fraction + erand48(state) * 0x1p-48);
}
