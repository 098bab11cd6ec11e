/* Histograms of counts and distances. Bins are one wide below 1024, and then 32 share each doubling. */
#pragma once

#include <stdint.h>

enum { TALLY_EXACT = 1024, TALLY_BINS = TALLY_EXACT + 54 * 32 };

typedef struct {
    uint64_t bins[TALLY_BINS];
    uint64_t largest; /* value that was added */
} Tally;

static inline uint32_t tally_bin(uint64_t value)
{
    if (value < TALLY_EXACT)
        return (uint32_t)value;
    const uint32_t power = 63U - (uint32_t)__builtin_clzll(value);
    return TALLY_EXACT + (power - 10) * 32 + (uint32_t)(value >> (power - 5) & 31);
}

static inline uint64_t tally_low(uint32_t bin)
{
    return bin < TALLY_EXACT ? bin : (uint64_t)(32 + bin % 32) << ((bin - TALLY_EXACT) / 32 + 5);
}

static inline uint64_t tally_high(uint32_t bin) { return bin + 1 < TALLY_BINS ? tally_low(bin + 1) - 1 : UINT64_MAX; }

static inline void tally_add(Tally *tally, uint64_t value, uint64_t weight)
{
    tally->bins[tally_bin(value)] += weight;
    if (value > tally->largest)
        tally->largest = value;
}

static inline void tally_merge(Tally *into, const Tally *from)
{
    for (uint32_t bin = 0; bin < TALLY_BINS; bin++)
        into->bins[bin] += from->bins[bin];
    if (from->largest > into->largest)
        into->largest = from->largest;
}

/* The weight of the values from `low` on, which must start a bin. */
static inline uint64_t tally_from(const Tally *tally, uint64_t low)
{
    uint64_t sum = 0;
    for (uint32_t bin = tally_bin(low); bin < TALLY_BINS; bin++)
        sum += tally->bins[bin];
    return sum;
}

/* The bins that are not empty. */
static inline uint32_t tally_rows(const Tally *tally)
{
    uint32_t rows = 0;
    for (uint32_t bin = 0; bin < TALLY_BINS; bin++)
        rows += tally->bins[bin] != 0;
    return rows;
}
