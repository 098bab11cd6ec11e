/* How an operator gets its kernels. It can build them, but only src/api can have them compiled. */
#pragma once

#include <diderot/diderot.h>

#include "scalar/kernels/kernel.h"

/* What a kernel is specialized for. Whatever its recipe ignores stays 0. */
typedef struct {
    uint32_t dim;
    SampleType sample, result;
    ScalarType real; /* of its arithmetic */
    bool uses_simplices;
} KernelForm;

typedef ScalarKernel KernelRecipe(Arena *arena, KernelForm form);

struct Device;
struct DeviceKernel;

/* The kernel lasts as long as the process. */
typedef struct KernelSupply {
    diderot_status (*get)(const struct KernelSupply *supply, struct Device *device, KernelRecipe *recipe,
                          KernelForm form, struct DeviceKernel **kernel);
} KernelSupply;
