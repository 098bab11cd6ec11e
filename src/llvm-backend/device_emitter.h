/* What the emitter needs beyond emitter.h to emit a kernel. */
#pragma once

#include "llvm-backend/emitter.h"
#include "scalar/kernels/kernel.h"

enum { GLOBAL_MEMORY = 1, LOCAL_MEMORY = 3 }; /* address spaces, the same in SPIR-V and PTX */

typedef struct DeviceEmitter {
    const DeviceTarget *target;
    KernelSignature signature;
    Map numbers; /* from a Local's to 1 + its index in `locals` */
    LIST(Value) locals;
    unsigned scope;          /* of atomics */
    uint32_t runs;           /* of rows, so far */
    struct Bundle **bundles; /* by node; see device_axes.c */
} DeviceEmitter;

/* Adds the kernel to the module. Of `e`, the arena, the target's `has_fma` and LLVM's objects must be set. */
void emit_kernel(Emitter *e, const ScalarFunction *f, const DeviceTarget *target, KernelSignature signature);

Value buffer_at(Emitter *e, uint32_t buffer, Value offset);
LLVMTypeRef type_of_sample(const Emitter *e, SampleType sample);
/* `count` adjacent samples, which this launch does not write, as a vector of that type. */
Value read_samples(Emitter *e, Value pointer, SampleType sample, uint32_t count);
Value convert_samples(Emitter *e, Value samples, SampleType sample, ScalarType type);
void bundle_axes(Emitter *e);
Value emit_device_arithmetic(Emitter *e, Ref ref);
void emit_weights(Emitter *e, Ref ref);
void emit_row_sums(Emitter *e, Ref ref);
