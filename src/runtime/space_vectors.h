/* Vectors of the program's `real`, as wide as the compiler's target allows. */
#pragma once

#include <stdint.h>

#if defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#if REAL_BYTES == 4
typedef float Real;
#else
typedef double Real;
#endif

#if defined(__AVX2__) && REAL_BYTES == 4
#define X86(operation) __builtin_ia32_##operation##ps256
#elif defined(__AVX2__)
#define X86(operation) __builtin_ia32_##operation##pd256
#elif defined(__x86_64__) && REAL_BYTES == 4
#define X86(operation) __builtin_ia32_##operation##ps
#elif defined(__x86_64__)
#define X86(operation) __builtin_ia32_##operation##pd
#endif

typedef Real Reals __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(Real)), may_alias));
enum { WIDTH = VECTOR_BYTES / REAL_BYTES };

static inline Reals load(const Real *from) { return *(const Reals *)from; }
static inline Reals splat(Real value) { return value - (Reals){0}; }

/* `b` where either is NaN. */
static inline Reals larger(Reals a, Reals b)
{
#if defined(X86)
    return X86(max)(a, b);
#else
    const __auto_type takes_a = a > b;
    return (Reals)(((__typeof__(takes_a))a & takes_a) | ((__typeof__(takes_a))b & ~takes_a));
#endif
}

/* Bit n tells whether a[n] < b[n]. */
static inline uint32_t bits_below(Reals a, Reals b)
{
    const __auto_type truths = a < b;
#if defined(X86)
    return (uint32_t)X86(movmsk)((Reals)truths);
#else
    uint32_t bits = 0;
#pragma GCC unroll 4
    for (int n = 0; n < WIDTH; n++)
        bits |= (uint32_t)truths[n] & 1U << n;
    return bits;
#endif
}
