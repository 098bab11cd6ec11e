/* Using instructions that only some CPUs have. */
#pragma once

#include <stdbool.h>

/* Compiles a function for wide vectors too, and picks the version when the library loads. No version contracts products
 * and sums, so all give the same bits. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define FOR_EACH_CPU __attribute__((target_clones("avx2", "default")))
#else
#define FOR_EACH_CPU
#endif

/* With the bit instructions that came at the same time. */
static inline bool cpu_has_avx2(void)
{
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
#else
    return false;
#endif
}
