/* The operations whose results have no error: remainders, rounding, and random numbers. */
#include "scalar/math/functions.h"

/* How long a quotient may be for `take_multiples` to be exact. */
static int quotient_bits(const Math *m)
{
    return m->f->has_fma ? m->constants->fraction_bits - 1 : m->constants->fraction_bits / 2 - 1;
}

/* The remainder of positive reals, when their quotient is short. */
static Ref take_multiples(const Math *m, Ref x, Ref y)
{
    Ref minus_quotient = negate(m, whole_part(m, divide(m, x, y)));
    Ref rest;
    if (m->f->has_fma) {
        rest = muladd(m, minus_quotient, y, x);
    } else {
        Wide parts = math_split(m, y);
        rest = muladd(m, minus_quotient, parts.low, muladd(m, minus_quotient, parts.high, x));
    }
    /* The division may have rounded up to a whole number. */
    return choose(m, below(m, rest, 0), add(m, rest, y), rest);
}

/* One step of long division: takes from x multiples of y·2^k, with k large enough to make the quotient short. */
static Ref take_large_multiples(const Math *m, Ref x, Ref y)
{
    Ref normal = choose(m, below(m, y, smallest_normal(m)), times(m, y, 1 / machine_epsilon(m)), y);
    Ref scale = to_bits(m, number(m, ldexp(1, -quotient_bits(m))));
    Ref significand = from_bits(m, either(m, mask(m, to_bits(m, normal), fraction_mask(m)), scale));
    Ref divisor = mul(m, significand, from_bits(m, mask(m, to_bits(m, x), ~fraction_mask(m))));
    return take_multiples(m, x, scalar_binary(m->f, OP_MAX, divisor, y));
}

/* Takes multiples of y from x until their quotient is short. */
static Ref shorten(const Math *m, Ref x, Ref y)
{
    Ref limit = times(m, y, ldexp(1, quotient_bits(m)));
    Ref valid = both(m, above(m, y, 0), below(m, x, INFINITY));
    Ref enter = both(m, valid, less(m, limit, x));
    while (scalar_equals(m->f, enter, true)) {
        x = take_large_multiples(m, x, y);
        enter = less(m, limit, x);
    }
    if (scalar_is_constant(m->f, enter))
        return x;
    Ref loop = scalar_brief_loop(m->f, enter);
    Ref rest = scalar_carry(m->f, loop, x);
    Ref next = take_large_multiples(m, rest, y);
    scalar_set_next(m->f, rest, next);
    scalar_end_loop(m->f, loop, less(m, limit, next));
    return scalar_final(m->f, rest);
}

Ref math_fmod(const Math *m, Ref x, Ref y)
{
    Ref divisor = magnitude(m, y);
    Ref rest = shorten(m, magnitude(m, x), divisor);
    return with_sign_of(m, choose(m, less(m, rest, divisor), rest, take_multiples(m, rest, divisor)), x);
}

Ref math_round(const Math *m, Ref x)
{
    /* Adding a full half would round the real just below ½ up to 1. */
    Ref nearly_half = number(m, 0.5 - machine_epsilon(m) / 4);
    return whole_part(m, add(m, x, with_sign_of(m, nearly_half, x)));
}

Ref math_saturate(const Math *m, ScalarType type, Ref x)
{
    double limit = type == SCALAR_I64 ? 0x1p63 : 0x1p31;
    Ref largest = scalar_int(m->f, type, type == SCALAR_I64 ? INT64_MAX : INT32_MAX);
    Ref beyond = choose(m, equal(m, x, x), largest, scalar_int(m->f, type, 0));
    return choose(m, below(m, x, limit), scalar_convert(m->f, type, at_least(m, x, -limit)), beyond);
}

/* A bijection on 32 bits. The multipliers are the fractions of √2, √3 and √5, made odd. */
static Ref mix(const Math *m, Ref h)
{
    static const uint32_t multipliers[] = {0x6a09e667, 0xbb67ae85, 0x3c6ef373};
    for (size_t i = 0; i < COUNT_OF(multipliers); i++)
        h = mul(m, differ(m, h, right(m, h, 15)), int_like(m, h, multipliers[i]));
    return differ(m, h, right(m, h, 15));
}

/* Programs depend on these values, so the formula must never change. In unsigned 32-bit arithmetic:
 *
 *   low = n mod 2^32, high = ⌊(n + 2^31) / 2^32⌋ mod 2^32, which is 0 for every 32-bit n
 *   key = mix(high) + 0x9e3779b9, first = mix(low + key), second = mix(first + key)
 *
 * A float is (first >> 8)·2^−24, and a double adds (second >> 3)·2^−53. */
Ref math_random(const Math *m, Ref n)
{
    Ref low = n, high = scalar_int(m->f, SCALAR_I32, 0);
    if (scalar_type(m->f, n) == SCALAR_I64) {
        low = scalar_convert(m->f, SCALAR_I32, n);
        high = scalar_convert(m->f, SCALAR_I32, right(m, add(m, n, int_like(m, n, (int64_t)1 << 31)), 32));
    }
    Ref key = add(m, mix(m, high), int_like(m, high, 0x9e3779b9));
    Ref first = mix(m, add(m, low, key));
    Ref value = times(m, scalar_convert(m->f, m->real, right(m, first, 8)), 0x1p-24);
    if (m->real == SCALAR_F32)
        return value;
    Ref second = mix(m, add(m, first, key));
    return times_add(m, scalar_convert(m->f, m->real, right(m, second, 3)), 0x1p-53, value);
}
