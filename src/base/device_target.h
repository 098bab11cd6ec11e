/* What the code generator must know of a device, and what it hands back. */
#pragma once

#include "base/text.h"

typedef enum { DEVICE_CODE_NONE, DEVICE_CODE_SPIRV, DEVICE_CODE_PTX } DeviceCodeKind;

typedef struct {
    DeviceCodeKind code;
    bool has_doubles;
    uint32_t group_size; /* of every launch: the device's warp, a power of two from 32 on */
} DeviceTarget;

/* The name of the one kernel in each module. */
#define KERNEL_SYMBOL "diderot"

/* A uniform argument. */
typedef union {
    int64_t i64; /* also for narrower ints and for bools */
    float f32;
    double f64;
} KernelValue;

/* A kernel's parameters are its buffers, and then its values. */
typedef struct {
    uint32_t buffer_count, value_count;
} KernelSignature;
