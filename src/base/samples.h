/* Single samples of any type, at any alignment. */
#pragma once

#include <string.h>

#include "base/module.h"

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

enum { SAMPLE_TEXT_BYTES = 32 };

/* These store a number, perhaps with no NUL after it, and return its length. They are for tables of millions, where
 * printf would take ten times as long. Reals get the fewest decimals that read back the same, and need the C locale. */
size_t whole_text(char out[SAMPLE_TEXT_BYTES], int64_t value);
size_t sample_text(char out[SAMPLE_TEXT_BYTES], SampleType sample, const void *at);
