/* Single samples of any type, at any alignment. */
#pragma once

#include <string.h>

#include "image/array.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

#define EACH_SAMPLE_TYPE(X)                                                                                            \
    X(SAMPLE_I8, int8_t)                                                                                               \
    X(SAMPLE_U8, uint8_t)                                                                                              \
    X(SAMPLE_I16, int16_t)                                                                                             \
    X(SAMPLE_U16, uint16_t)                                                                                            \
    X(SAMPLE_I32, int32_t)                                                                                             \
    X(SAMPLE_U32, uint32_t)                                                                                            \
    X(SAMPLE_I64, int64_t)                                                                                             \
    X(SAMPLE_U64, uint64_t)                                                                                            \
    X(SAMPLE_F32, float)                                                                                               \
    X(SAMPLE_F64, double)

/* With a constant `sample`, this is one load. */
ALWAYS_INLINE double sample_at(const char *at, SampleType sample)
{
    switch (sample) {
#define LOAD(name, type)                                                                                               \
    case name: {                                                                                                       \
        type value;                                                                                                    \
        memcpy(&value, at, sizeof value);                                                                              \
        return (double)value;                                                                                          \
    }
        EACH_SAMPLE_TYPE(LOAD)
#undef LOAD
    }
    return 0;
}

/* Scalar `index` of a packed array of reals. */
ALWAYS_INLINE double real_at(const Array *array, int64_t index)
{
    return array->sample == SAMPLE_F32 ? ((const float *)array->data)[index] : ((const double *)array->data)[index];
}

ALWAYS_INLINE void set_real(const Array *array, int64_t index, double value)
{
    if (array->sample == SAMPLE_F32)
        ((float *)array->data)[index] = (float)value;
    else
        ((double *)array->data)[index] = value;
}
