/* The samples of one type that lie between two doubles, with nothing rounded. */
#pragma once

#include <math.h>

#include "image/array.h"

/* A closed range in the samples' own type. */
typedef struct {
    uint64_t least, span; /* of integers, modulo 2^64 */
    double low, high;     /* of reals */
    bool is_empty;
} Range;

static inline Range range_of(double from, double to, SampleType sample)
{
    if (sample == SAMPLE_F64)
        return (Range){.low = from, .high = to};
    if (sample == SAMPLE_F32) {
        const float low = (float)from, high = (float)to;
        return (Range){.low = low < from ? nextafterf(low, INFINITY) : low,
                       .high = high > to ? nextafterf(high, -INFINITY) : high};
    }
    const __int128 count = (__int128)1 << 8 * sample_bytes(sample), first = sample % 2 ? 0 : -count / 2;
    const __int128 low = (__int128)fmin(fmax(ceil(from), (double)first), 0x1p65);
    __int128 high = (__int128)fmin(fmax(floor(to), -0x1p65), 0x1p65);
    high = high < first + count ? high : first + count - 1;
    return (Range){.least = (uint64_t)low, .span = (uint64_t)(high - low), .is_empty = high < low};
}
