#include "runtime/exact_sum.h"

#include <math.h>
#include <stdbool.h>

void exact_merge(ExactSum *sum, const ExactSum *other)
{
    for (int n = 0; n < SUM_DIGITS; n++)
        sum->digits[n] += other->digits[n];
    sum->not_finite += other->not_finite;
}

void exact_make_room(ExactSum *sum)
{
    for (int n = 0; n + 1 < SUM_DIGITS; n++) {
        sum->digits[n + 1] += sum->digits[n] >> DIGIT_BITS;
        sum->digits[n] = (uint32_t)sum->digits[n];
    }
}

/* Stores the digits of `sign` times the sum. Returns false if that is negative. */
static bool carry(const ExactSum *sum, int sign, uint32_t *digits)
{
    int64_t carried = 0;
    for (int n = 0; n < SUM_DIGITS; n++) {
        carried += sign * sum->digits[n];
        digits[n] = (uint32_t)carried;
        carried >>= DIGIT_BITS;
    }
    return carried == 0;
}

double exact_value(const ExactSum *sum)
{
    if (sum->not_finite != 0)
        return isnan(sum->not_finite) ? NAN : sum->not_finite;
    uint32_t digits[SUM_DIGITS];
    const int sign = carry(sum, 1, digits) ? 1 : -1;
    if (sign < 0)
        carry(sum, sign, digits);
    int low = SUM_DIGITS - 3;
    while (low > 0 && !digits[low + 2])
        low--;
    __extension__ unsigned __int128 leading = 0;
    for (int n = low + 2; n >= low; n--)
        leading = leading << DIGIT_BITS | digits[n];
    for (int n = 0; n < low; n++) /* what lies below can only break a tie */
        leading |= digits[n] != 0;
    return sign * ldexp((double)leading, low * DIGIT_BITS - 1074);
}
