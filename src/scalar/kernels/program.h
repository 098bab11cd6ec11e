/* The kernels that run a program's strands on a device (base/device_module.h). */
#pragma once

#include <diderot/diderot.h>

#include "scalar/kernels/kernel.h"
#include "scalar/program.h"

typedef struct {
    const ImageFormat *formats;
    uint32_t group_size;
    bool uses_queue;
    bool checks; /* a probe outside its image is an error */
} KernelOptions;

typedef struct {
    LIST(ScalarKernel) kernels; /* by KernelKind and then by pass; `f` is NULL where the program needs none */
    bool host_grows_heap;
} ProgramKernels;

/* Fails, and names it, if strands need something that only the host has. */
diderot_status program_kernels(Arena *arena, const ScalarProgram *program, const KernelOptions *options,
                               ProgramKernels *built);
