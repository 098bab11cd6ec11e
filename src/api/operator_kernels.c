/* The operators' kernels. There are few, so each is kept, as devices are, for the life of the process. */
#include <stdatomic.h>
#include <stdlib.h>

#include "api/devices.h"
#include "api/operators.h"

typedef struct Kept {
    struct Kept *next;
    Device *device;
    KernelRecipe *recipe;
    KernelForm form;
    DeviceKernel *kernel;
} Kept;

/* It only grows, so it needs no lock that a fork could leave held. Two threads may each add the same kernel. */
static _Atomic(Kept *) all_kept;

typedef struct {
    Arena arena;
    const OperatorKernels *kernels;
    Kept *kept;
} Making;

static bool is_same_form(KernelForm a, KernelForm b)
{
    return a.dim == b.dim && a.sample == b.sample && a.result == b.result && a.real == b.real &&
           a.uses_simplices == b.uses_simplices;
}

static diderot_status make_kernel(void *job)
{
    Making *making = job;
    Kept *kept = making->kept;
    Options options = {0};
    const diderot_status status =
        apply_field_options(&making->arena, making->kernels->field, making->kernels->options, &options);
    return status
               ? status
               : compile_kernel(kept->device, &options, kept->recipe(&making->arena, kept->form), &kept->kernel, NULL);
}

static diderot_status get_kernel(const KernelSupply *supply, Device *device, KernelRecipe *recipe, KernelForm form,
                                 DeviceKernel **kernel)
{
    for (const Kept *kept = atomic_load(&all_kept); kept; kept = kept->next) {
        if (kept->device == device && kept->recipe == recipe && is_same_form(kept->form, form)) {
            *kernel = kept->kernel;
            return DIDEROT_OK;
        }
    }
    Kept *kept = malloc(sizeof *kept);
    if (!kept)
        return fail_out_of_memory();
    *kept = (Kept){NULL, device, recipe, form};
    Making making = {.kernels = (const OperatorKernels *)supply, .kept = kept};
    const diderot_status status = with_arena(&making.arena, make_kernel, &making);
    arena_free(&making.arena);
    if (status) {
        free(kept);
        return status;
    }
    *kernel = kept->kernel;
    do
        kept->next = atomic_load(&all_kept);
    while (!atomic_compare_exchange_weak(&all_kept, &(Kept *){kept->next}, kept));
    return DIDEROT_OK;
}

OperatorKernels operator_kernels(const diderot_field *field, const char *const *options)
{
    return (OperatorKernels){{get_kernel}, field, options};
}
