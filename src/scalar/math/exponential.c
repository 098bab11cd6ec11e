/* Exponentials, logarithms and the error function. */
#include "scalar/math/functions.h"

/* x = power·ln(2) + rest, where `rest` is exact but lacks the low part of ln(2). */
typedef struct {
    Ref power, rest;
    Ref biased; /* holds power + 2·bias in its low bits */
} Octaves;

static Octaves count_octaves(const Math *m, Ref x)
{
    const Constants *c = m->constants;
    /* At the lower limit the scale is exactly 0, which spares very negative arguments a slow underflow. */
    x = at_most(m, at_least(m, x, -2 * c->bias * M_LN2), (c->bias + 2) * M_LN2);
    double offset = rounder(m) + 2 * c->bias;
    Ref sum = times_add(m, x, M_LOG2E, number(m, offset));
    Ref power = plus(m, sum, -offset);
    return (Octaves){power, times_add(m, power, -c->ln_2.high, x), to_bits(m, sum)};
}

/* x·2^power in two steps, since the power alone may be out of range. */
static Ref scale_by(const Math *m, Ref x, Octaves octaves)
{
    int shift = m->constants->fraction_bits;
    Ref half = right(m, octaves.biased, 1);
    x = mul(m, x, from_bits(m, left(m, half, shift)));
    return mul(m, x, from_bits(m, left(m, sub(m, octaves.biased, half), shift)));
}

Ref math_exp(const Math *m, Ref x)
{
    Octaves octaves = count_octaves(m, x);
    Ref r = times_add(m, octaves.power, -m->constants->ln_2.low, octaves.rest);
    Ref slope = muladd(m, math_polynomial(m, &m->constants->exp, r), r, number(m, 1));
    return scale_by(m, muladd(m, slope, r, number(m, 1)), octaves);
}

/* Its error before the last rounding is well under half a unit, so a result that can be exact is. */
static Ref wide_exp(const Math *m, Wide x)
{
    Octaves octaves = count_octaves(m, x.high);
    Ref low = times_add(m, octaves.power, -m->constants->ln_2.low, x.low);
    Ref r = add(m, octaves.rest, low);
    Wide linear = math_wide_sum(m, number(m, 1), octaves.rest);
    Ref small = muladd(m, mul(m, r, r), math_polynomial(m, &m->constants->exp, r), add(m, linear.low, low));
    return scale_by(m, add(m, linear.high, small), octaves);
}

/* x = 2^exponent · (1 + excess), with 1 + excess between √½ and √2. */
typedef struct {
    Ref exponent, excess;
} Factors;

static Factors factor(const Math *m, Ref x)
{
    const Constants *c = m->constants;
    double boost = 1 / machine_epsilon(m);
    Ref subnormal = below(m, x, smallest_normal(m));
    Ref bits = to_bits(m, choose(m, subnormal, times(m, x, boost), x));
    Ref lowest = to_bits(m, number(m, M_SQRT1_2));
    bits = add(m, bits, sub(m, to_bits(m, number(m, 1)), lowest));
    /* Placing the exponent in the low bits of a real avoids a conversion, which AVX2 lacks for 64 bits. */
    Ref exponent = from_bits(m, either(m, right(m, bits, c->fraction_bits), to_bits(m, number(m, boost))));
    Ref offset = choose(m, subnormal, number(m, boost + c->bias + c->fraction_bits), number(m, boost + c->bias));
    Ref significand = from_bits(m, add(m, mask(m, bits, fraction_mask(m)), lowest));
    return (Factors){sub(m, exponent, offset), plus(m, significand, -1)};
}

/* sum + x·k, at no cost for the parts of a base's constants that are 0 or 1. */
static Ref accumulate(const Math *m, Ref sum, Ref x, double k)
{
    if (k == 0)
        return sum;
    return k == 1 ? add(m, x, sum) : times_add(m, x, k, sum);
}

/* The logarithm to the base in which 2 and e have these logarithms. */
static Ref logarithm(const Math *m, Ref x, Pair of_2, Pair of_e)
{
    Factors factors = factor(m, x);
    Ref f = factors.excess;
    Ref s = divide(m, f, plus(m, f, 2));
    Ref z = mul(m, s, s);
    /* 2s = f − s·f, so ln(1 + f) = f + s·(z·P(z) − f), in which the largest term is exact. */
    Ref curve = muladd(m, z, math_polynomial(m, &m->constants->log, z), negate(m, f));
    Ref sum = mul(m, times(m, s, of_e.high), curve);
    sum = accumulate(m, sum, factors.exponent, of_2.low);
    sum = accumulate(m, sum, f, of_e.low);
    sum = accumulate(m, sum, f, of_e.high);
    sum = accumulate(m, sum, factors.exponent, of_2.high);
    sum = choose(m, below(m, x, INFINITY), sum, x);
    sum = choose(m, below(m, x, 0), number(m, NAN), sum);
    return choose(m, is(m, x, 0), number(m, -INFINITY), sum);
}

Ref math_log(const Math *m, Ref x) { return logarithm(m, x, m->constants->ln_2, (Pair){1, 0}); }
Ref math_log2(const Math *m, Ref x) { return logarithm(m, x, (Pair){1, 0}, m->constants->log2_e); }
Ref math_log10(const Math *m, Ref x) { return logarithm(m, x, m->constants->log10_2, m->constants->log10_e); }

/* ln((1 + s)/(1 − s)) − 2s, plus what an error in s adds to the whole logarithm. */
static Wide log_tail(const Math *m, Ref s, Ref twice_error)
{
    const Constants *c = m->constants;
    Wide z = math_wide_product(m, s, s);
    Ref p = math_polynomial(m, &c->wide_log, z.high);
    Ref lead = number(m, c->two_thirds.high);
    if (m->real == SCALAR_F32) {
        /* pow magnifies the tail's error by the logarithm of its result, which only in a float is small enough. */
        Ref tail = mul(m, mul(m, s, z.high), muladd(m, z.high, p, lead));
        return (Wide){tail, muladd(m, twice_error, z.high, twice_error)};
    }
    Wide cube = math_wide_product(m, s, z.high);
    Wide series = math_wide_sum(m, lead, mul(m, z.high, p));
    Wide tail = math_wide_product(m, cube.high, series.high);
    Ref low = muladd(m, twice_error, muladd(m, z.high, z.high, z.high), twice_error);
    low = muladd(m, muladd(m, s, z.low, cube.low), series.high, add(m, low, tail.low));
    return (Wide){tail.high, muladd(m, cube.high, plus(m, series.low, c->two_thirds.low), low)};
}

/* For positive finite x. */
static Wide wide_log(const Math *m, Ref x)
{
    Factors factors = factor(m, x);
    Ref f = factors.excess;
    Ref inverse = divide(m, number(m, 2), plus(m, f, 2));
    Ref twice_s = mul(m, f, inverse);
    Ref s = times(m, twice_s, 0.5);
    Ref twice_error = mul(m, math_residual(m, negate(m, s), f, sub(m, f, twice_s)), inverse);
    Wide tail = log_tail(m, s, twice_error);
    Wide head = math_wide_sum(m, times(m, factors.exponent, m->constants->ln_2.high), twice_s);
    Wide sum = math_wide_sum(m, head.high, tail.high);
    Ref low = times_add(m, factors.exponent, m->constants->ln_2.low, add(m, head.low, tail.low));
    return (Wide){sum.high, add(m, sum.low, low)};
}

Ref math_unsigned_pow(const Math *m, Ref x, Ref y)
{
    Wide ln = wide_log(m, x);
    ln.high = choose(m, is(m, x, 0), number(m, -INFINITY), choose(m, below(m, x, INFINITY), ln.high, x));
    Wide product = math_wide_product(m, y, ln.high);
    /* Where the result is 0 or infinite anyway, the low part may be huge or NaN. */
    Ref in_range = below(m, magnitude(m, product.high), m->constants->bias);
    product.low = choose(m, in_range, muladd(m, y, ln.low, product.low), number(m, 0));
    return choose(m, either(m, is(m, x, 1), is(m, y, 0)), number(m, 1), wide_exp(m, product));
}

/* For finite x ≥ 1. */
static Ref erfc_tail(const Math *m, Ref x)
{
    Ref gaussian = wide_exp(m, math_wide_product(m, negate(m, x), x));
    Ref estimate = divide(m, gaussian, times_add(m, x, 2, number(m, 1)));
    Ref t = divide(m, plus(m, x, -3), plus(m, x, 3));
    return muladd(m, estimate, math_polynomial(m, &m->constants->erfc, t), estimate);
}

Ref math_erf(const Math *m, Ref x)
{
    Ref size = magnitude(m, x);
    Ref central = muladd(m, size, math_polynomial(m, &m->constants->erf, mul(m, x, x)), size);
    Ref branch = scalar_if(m->f, above(m, size, 1));
    Ref outer = sub(m, number(m, 1), erfc_tail(m, at_most(m, size, 6))); /* erf(6) rounds to 1 */
    scalar_end_if(m->f, branch);
    return with_sign_of(m, scalar_merge(m->f, branch, outer, central), x);
}

Ref math_erfc(const Math *m, Ref x)
{
    Ref size = magnitude(m, x);
    Ref p = math_polynomial(m, &m->constants->erf, mul(m, x, x));
    Ref central = muladd(m, negate(m, x), p, sub(m, number(m, 1), x));
    Ref branch = scalar_if(m->f, above(m, size, 1));
    Ref tail = erfc_tail(m, at_most(m, size, 40)); /* erfc(40) rounds to 0 */
    Ref outer = choose(m, below(m, x, 0), sub(m, number(m, 2), tail), tail);
    scalar_end_if(m->f, branch);
    return scalar_merge(m->f, branch, outer, central);
}
