/* Data-parallel kernels for a device, in the scalar IR. A kernel is a ScalarFunction that every work-item runs: build
 * it with scalar/function.h and the calls below. Math functions work, and probes do not.
 *
 * Buffers and values are numbered from 0. Offsets are in bytes, of either int type, and aligned for what they reach.
 * With no buffers and all values 0, a kernel must touch no memory: test the work-item's number against a value. */
#pragma once

#include "base/device_target.h"
#include "base/module.h"
#include "scalar/function.h"

typedef struct {
    const ScalarFunction *f;
    KernelSignature signature;
} ScalarKernel;

/* The work-item's number in the launch, or in its group, as an int32. */
Ref kernel_item(ScalarFunction *f);
Ref kernel_item_in_group(ScalarFunction *f);
Ref kernel_value(ScalarFunction *f, ScalarType type, uint32_t number);

/* Memory holds a `stored`, which is converted by value. A read is of a buffer that this launch does not write. */
Ref kernel_read(ScalarFunction *f, ScalarType type, uint32_t buffer, SampleType stored, Ref offset);
Ref kernel_load(ScalarFunction *f, ScalarType type, uint32_t buffer, SampleType stored, Ref offset);
void kernel_store(ScalarFunction *f, uint32_t buffer, SampleType stored, Ref offset, Ref value);
/* What holds a value of this type as it is. A bool takes an int32. */
SampleType kernel_stored_type(ScalarType type);

typedef enum { ATOMIC_ADD, ATOMIC_MIN, ATOMIC_MAX, ATOMIC_OR, ATOMIC_REPLACE } AtomicKind;

/* These act on an int32, and return what it was. They order no other access. */
Ref kernel_atomic(ScalarFunction *f, AtomicKind kind, uint32_t buffer, Ref offset, Ref value);
Ref kernel_replace_if(ScalarFunction *f, uint32_t buffer, Ref offset, Ref expected, Ref value);
/* The int32 that the group's first work-item gives. All of the group must come here together. */
Ref kernel_share(ScalarFunction *f, Ref value);

/* A work-item's own variable, which spares merges and carries. */
typedef struct {
    ScalarType type;
    uint32_t number;
} Local;

Local kernel_local(ScalarFunction *f, Ref first);
Ref kernel_get(ScalarFunction *f, Local local);
void kernel_put(ScalarFunction *f, Local local, Ref value);

/* `kernel_when (f, condition) { ... }` builds its block in a branch, and `kernel_for (f, i, first, end) { ... }` in a
 * loop over first <= i < end. Do not leave either with `break` or `return`. */
#define kernel_when(f, condition) KERNEL_WHEN(f, condition, KERNEL_JOIN(branch_, __LINE__))
#define kernel_for(f, index, first, end)                                                                               \
    for (Ref index##_end = (end), index = kernel_begin_for(f, first, index##_end); index;                              \
         kernel_end_for(f, index, index##_end), index = 0)

#define KERNEL_WHEN(f, condition, name) for (Ref name = scalar_if(f, condition); name; scalar_end_if(f, name), name = 0)
#define KERNEL_JOIN(a, b) KERNEL_PASTE(a, b)
#define KERNEL_PASTE(a, b) a##b
Ref kernel_begin_for(ScalarFunction *f, Ref first, Ref end);
void kernel_end_for(ScalarFunction *f, Ref index, Ref end);

/* The immediate of an access: its buffer, and a SampleType or an AtomicKind. */
static inline uint64_t access_place(uint32_t buffer, uint32_t kind) { return (uint64_t)buffer << 8 | kind; }
static inline uint32_t access_buffer(uint64_t place) { return (uint32_t)(place >> 8); }
static inline uint32_t access_kind(uint64_t place) { return place & 255; }
