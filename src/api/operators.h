/* What the public functions of geometry and topology share. */
#pragma once

#include <diderot/field.h>

#include "base/options.h"
#include "image/sampler.h"
#include "scalar/kernels/recipe.h"

/* The engine's options, as far as a call that runs no program uses them. */
typedef struct {
    uint32_t threads; /* never 0 */
    SampleType real;  /* SAMPLE_F64 with `double`, else SAMPLE_F32 */
    AnatomicalSpace space;
    bool maps_files;
    bool is_portable; /* `cpu` names one without AVX2 */
    struct DeviceChoice device;
} OperatorOptions;

/* Begins the guard of a call with these options, on top of the field's. That may be NULL. */
void operator_guard_begin(const diderot_field *field, const char *const *list, Guard *guard);

/* Checks all of `list`, which is as for diderot_compile. */
diderot_status operator_options(const char *const *list, OperatorOptions *options);
/* The same, on top of the options that `field` was made with. It may be NULL. */
diderot_status field_options(const diderot_field *field, const char *const *list, OperatorOptions *options);
/* Fails if the options name a device. `what` is the subject of "... have no form". */
diderot_status require_cpu(const OperatorOptions *options, const char *what);
/* Applies the field's options, if there is one, and then `list`. */
diderot_status apply_field_options(Arena *arena, const diderot_field *field, const char *const *list, Options *options);

/* Compiles each kernel once in a process, with the code cache that the options name. Both must last. */
typedef struct {
    KernelSupply supply;
    const diderot_field *field;
    const char *const *options;
} OperatorKernels;

OperatorKernels operator_kernels(const diderot_field *field, const char *const *options);

typedef struct {
    Sampler sampler;
    diderot_field *field;
    const char *const *options;
} FieldSampler;

/* Samples a scalar field on the grid of `like`, or of the field's own image if that is NULL. It holds no reference and
 * needs no freeing; `field` and `options` must last, and `*made` must stay in place, while it is used. */
diderot_status field_sampler(diderot_field *field, const Array *like, const char *const *options, FieldSampler *made);
/* The same for a field of any type, if only its grid is wanted. */
diderot_status field_grid(diderot_field *field, const Array *like, const char *const *options, FieldSampler *made);
