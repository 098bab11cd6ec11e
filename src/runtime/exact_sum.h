/* Sums of doubles with no rounding on the way, so the order of the terms does not matter. */
#pragma once

#include <stdint.h>
#include <string.h>

enum { DIGIT_BITS = 32, SUM_DIGITS = 68 };

/* A fixed-point number whose unit is the least double. Digits have room for the carries of 2^31 terms. Starts zeroed.
 */
typedef struct {
    int64_t digits[SUM_DIGITS];
    double not_finite; /* the sum of the terms that are not */
} ExactSum;

static inline void exact_add(ExactSum *sum, double term)
{
    uint64_t bits = 0;
    memcpy(&bits, &term, sizeof bits);
    const uint32_t exponent = bits >> 52 & 0x7FF;
    if (exponent == 0x7FF) {
        sum->not_finite += term;
        return;
    }
    const uint64_t mantissa = (bits & (((uint64_t)1 << 52) - 1)) | (uint64_t)(exponent != 0) << 52;
    const uint32_t position = exponent - (exponent != 0), shift = position % DIGIT_BITS;
    const uint64_t upper = mantissa >> (DIGIT_BITS - shift);
    const int64_t sign = bits >> 63 ? -1 : 1;
    int64_t *digits = sum->digits + position / DIGIT_BITS;
    digits[0] += sign * (uint32_t)(mantissa << shift);
    digits[1] += sign * (uint32_t)upper;
    digits[2] += sign * (int64_t)(upper >> DIGIT_BITS);
}

void exact_merge(ExactSum *sum, const ExactSum *other);
/* Carries, so that the digits have their room again. The value stays. */
void exact_make_room(ExactSum *sum);
/* The nearest double. */
double exact_value(const ExactSum *sum);
