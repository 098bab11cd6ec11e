/* The host's calls of a program's functions and fields, many at a time. */
#pragma once

#include "image/array.h"
#include "runtime/world.h"

/* `module` extends the world's own, and `code` is its ENTRY_CALL for the formats of the world's last start. */
typedef struct {
    const Module *module;
    const Code *code;
    const Callable *callable;
} Callee;

/* For a started world. These leave it started, whatever they return, and can be cancelled. */

/* One array for each parameter, as diderot_world_call() takes them. */
diderot_status world_call(World *world, const Callee *callee, Array *const *arguments, Array **result);
/* Probes a field at each point of a grid. The result has axis 0 fastest after the axes of a value. Its last axis
 * starts at the grid's `first_layer`. */
diderot_status world_resample(World *world, const Callee *field, const int64_t *shape, const Affine *affine,
                              int64_t first_layer, Array **image);
/* Such a result, not initialized. */
diderot_status resampled_image_new(const ValueType *type, const int64_t *shape, const Affine *affine, Array **image);

/* ---- The program's calls of the host ---- */

typedef union {
    double real;
    int64_t integer; /* also a bool */
} HostScalar;

/* `arguments` has the scalars of all parameters, by column. */
typedef struct HostFunction {
    void (*call)(void *binding, const HostScalar *arguments, HostScalar *result);
    void *binding;
} HostFunction;

/* One for each of `Module.callables`, of which only the externs count. They must last until they are replaced. */
void world_set_host_functions(World *world, const HostFunction *functions);
