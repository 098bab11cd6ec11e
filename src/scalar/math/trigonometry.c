/* The circular functions and their inverses. */
#include "scalar/math/functions.h"

/* angle = quadrant·π/2 + rest, with |rest| ≤ π/4. Only the two lowest bits of the int `quadrant` count. */
typedef struct {
    Ref quadrant, rest;
} Reduced;

static Reduced reduce_moderate(const Math *m, Ref angle)
{
    const Terms *parts = m->f->has_fma ? &m->constants->fused_half_pi : &m->constants->plain_half_pi;
    Ref sum = times_add(m, angle, M_2_PI, number(m, rounder(m)));
    Ref quadrant = plus(m, sum, -rounder(m));
    for (uint32_t i = 0; i < parts->count; i++)
        angle = times_add(m, quadrant, -parts->terms[i], angle);
    return (Reduced){to_bits(m, sum), angle};
}

/* The words of 2/π from bit number `first` on. Lanes cannot index a table, so it is shifted by selection. */
static void window_of_two_over_pi(const Math *m, Ref first, Ref words[MAX_TERMS])
{
    uint32_t count = m->constants->two_over_pi.count, wanted = m->constants->window_words;
    for (uint32_t i = 0; i < count; i++)
        words[i] = int_like(m, first, (int64_t)m->constants->two_over_pi.words[i]);
    for (uint32_t step = 16; step > 0; step /= 2) {
        if (step + wanted >= count)
            continue;
        Ref skips = has_bit(m, first, 64 * (int64_t)step);
        for (uint32_t i = 0; i + step < count; i++)
            words[i] = choose(m, skips, words[i + step], words[i]);
    }
    Ref shift = mask(m, first, 63);
    Ref complement = differ(m, shift, int_like(m, shift, 63));
    for (uint32_t i = 0; i < wanted; i++) {
        Ref incoming = scalar_binary(m->f, OP_SHR, right(m, words[i + 1], 1), complement);
        words[i] = either(m, scalar_binary(m->f, OP_SHL, words[i], shift), incoming);
    }
}

/* The upper 64 bits of significand·word. */
static Ref high_product(const Math *m, Ref significand, Ref word)
{
    Ref a0 = mask(m, significand, UINT32_MAX), a1 = right(m, significand, 32);
    Ref b0 = mask(m, word, UINT32_MAX), b1 = right(m, word, 32);
    Ref middle = add(m, mul(m, a0, b1), right(m, mul(m, a0, b0), 32));
    if (m->real == SCALAR_F32)
        return right(m, middle, 32);
    Ref other = add(m, mul(m, a1, b0), mask(m, middle, UINT32_MAX));
    return add(m, add(m, mul(m, a1, b1), right(m, middle, 32)), right(m, other, 32));
}

/* Payne and Hanek's method: multiply in integers by those bits of 2/π that add neither whole turns nor too little. */
static Reduced reduce_huge(const Math *m, Ref angle)
{
    const Constants *c = m->constants;
    Ref bits = scalar_convert(m->f, SCALAR_I64, to_bits(m, angle));
    Ref significand = either(m, mask(m, bits, fraction_mask(m)), int_like(m, bits, fraction_mask(m) + 1));
    Ref first = add(m, right(m, bits, c->fraction_bits), int_like(m, bits, 62 - c->bias - c->fraction_bits));
    Ref words[MAX_TERMS] = {0};
    window_of_two_over_pi(m, first, words);

    /* `turn` counts in 2^−62 quadrants, and `finer` is a fraction of one such unit. */
    const Pair unit = {0x1p-62 * c->half_pi.high, 0x1p-62 * c->half_pi.low};
    Ref turn = add(m, mul(m, significand, words[0]), high_product(m, significand, words[1]));
    Ref finer = number(m, -0.0);
    if (c->window_words > 2) {
        Ref next = right(m, mul(m, significand, words[1]), 1);
        next = add(m, next, right(m, high_product(m, significand, words[2]), 1));
        turn = add(m, turn, right(m, next, 63));
        finer = times(m, scalar_convert(m->f, m->real, mask(m, next, INT64_MAX)), 0x1p-63 * unit.high);
    }
    Ref quadrant = right(m, add(m, turn, int_like(m, turn, (int64_t)1 << 61)), 62);
    Ref units = scalar_convert(m->f, m->real, sub(m, turn, left(m, quadrant, 62)));
    Ref rest = times_add(m, units, unit.high, times_add(m, units, unit.low, finer));
    return (Reduced){scalar_convert(m->f, m->word, quadrant), rest};
}

/* A usable merge that falls back to `otherwise`, or none. */
static Ref earlier_merge(const Math *m, Ref otherwise)
{
    if (scalar_is_constant(m->f, otherwise))
        return 0;
    for (Ref ref = otherwise + 1; ref < m->f->nodes.count; ref++) {
        Node node = scalar_node(m->f, ref);
        if (node.op == OP_MERGE && node.args[2] == otherwise && scalar_region_contains(m->f, node.region, m->f->region))
            return ref;
    }
    return 0;
}

/* Reduces |x|. */
static Reduced reduce(const Math *m, Ref x)
{
    double limit = m->f->has_fma ? m->constants->fused_angle_limit : m->constants->plain_angle_limit;
    Ref angle = magnitude(m, x);
    Reduced moderate = reduce_moderate(m, angle);
    /* The builder shares no branches, but the sine and the cosine of one angle should share this one. */
    Reduced earlier = {earlier_merge(m, moderate.quadrant), earlier_merge(m, moderate.rest)};
    if (earlier.quadrant && earlier.rest)
        return earlier;
    Ref branch = scalar_if_rarely(m->f, both(m, above(m, angle, limit), below(m, angle, INFINITY)));
    Reduced huge = reduce_huge(m, angle);
    scalar_end_if(m->f, branch);
    Ref quadrant = scalar_merge(m->f, branch, huge.quadrant, moderate.quadrant);
    return (Reduced){quadrant, scalar_merge(m->f, branch, huge.rest, moderate.rest)};
}

/* z·P(z), where z = x². */
static Ref even_series(const Math *m, const Terms *p, Ref z) { return mul(m, z, math_polynomial(m, p, z)); }

/* sin and cos of an angle, but for their signs, which they swap in odd quadrants. */
typedef struct {
    Ref sine, cosine, quadrant;
} Circle;

static Circle circle(const Math *m, Ref x)
{
    Reduced r = reduce(m, x);
    Ref z = mul(m, r.rest, r.rest);
    Ref sine = muladd(m, r.rest, even_series(m, &m->constants->sin, z), r.rest);
    Ref cosine = muladd(m, z, math_polynomial(m, &m->constants->cos, z), number(m, 1));
    Ref odd = has_bit(m, r.quadrant, 1);
    return (Circle){choose(m, odd, cosine, sine), choose(m, odd, sine, cosine), r.quadrant};
}

static int sign_bit(const Math *m) { return 8 * (int)scalar_bytes(m->real) - 1; }

/* Negates x if the int `signs` is negative. */
static Ref flip(const Math *m, Ref x, Ref signs)
{
    return from_bits(m, differ(m, to_bits(m, x), both(m, signs, to_bits(m, number(m, -0.0)))));
}

Ref math_sin(const Math *m, Ref x)
{
    Circle c = circle(m, x);
    return flip(m, c.sine, differ(m, left(m, c.quadrant, sign_bit(m) - 1), to_bits(m, x)));
}

Ref math_cos(const Math *m, Ref x)
{
    Circle c = circle(m, x);
    return flip(m, c.cosine, left(m, add(m, c.quadrant, int_like(m, c.quadrant, 1)), sign_bit(m) - 1));
}

Ref math_tan(const Math *m, Ref x)
{
    Circle c = circle(m, x);
    return flip(m, divide(m, c.sine, c.cosine), differ(m, left(m, c.quadrant, sign_bit(m)), to_bits(m, x)));
}

/* quadrants·π/2 + t + t·series, with the small terms added last. */
static Ref from_axis(const Math *m, Ref quadrants, Ref t, Ref series)
{
    Ref small = muladd(m, t, series, times(m, quadrants, m->constants->half_pi.low));
    return add(m, times_add(m, quadrants, m->constants->half_pi.high, t), small);
}

/* asin(t) = t + t·series, where t is |x| up to ½. Beyond that, t = √((1 − |x|)/2) and acos|x| = 2·asin(t). */
typedef struct {
    Ref steep, t, series;
} Arc;

static Arc arc(const Math *m, Ref x)
{
    Ref size = magnitude(m, x);
    Ref steep = above(m, size, 0.5);
    Ref z = choose(m, steep, times_add(m, size, -0.5, number(m, 0.5)), mul(m, x, x));
    return (Arc){steep, choose(m, steep, square_root(m, z), size), even_series(m, &m->constants->asin, z)};
}

Ref math_asin(const Math *m, Ref x)
{
    Arc a = arc(m, x);
    Ref quadrants = choose(m, a.steep, number(m, 1), number(m, 0));
    return with_sign_of(m, from_axis(m, quadrants, choose(m, a.steep, times(m, a.t, -2), a.t), a.series), x);
}

Ref math_acos(const Math *m, Ref x)
{
    Arc a = arc(m, x);
    Ref quadrants = choose(m, a.steep, choose(m, below(m, x, 0), number(m, 2), number(m, 0)), number(m, 1));
    Ref t = choose(m, a.steep, with_sign_of(m, add(m, a.t, a.t), x), negate(m, x));
    return from_axis(m, quadrants, t, a.series);
}

/* quadrants·π/2 + atan(t), for |t| ≤ 1. */
static Ref atan_from_axis(const Math *m, Ref quadrants, Ref t)
{
    return from_axis(m, quadrants, t, even_series(m, &m->constants->atan, mul(m, t, t)));
}

Ref math_atan(const Math *m, Ref x)
{
    Ref size = magnitude(m, x);
    Ref steep = above(m, size, 1);
    Ref t = choose(m, steep, divide(m, number(m, -1), size), size);
    return with_sign_of(m, atan_from_axis(m, choose(m, steep, number(m, 1), number(m, 0)), t), x);
}

Ref math_atan2(const Math *m, Ref y, Ref x)
{
    Ref rise = magnitude(m, y), run = magnitude(m, x);
    Ref steep = less(m, run, rise), backward = has_minus_sign(m, x);
    Ref t = divide(m, choose(m, steep, run, rise), choose(m, steep, rise, run));
    /* Two zeros lie on the axis, and two infinities on the diagonal. */
    t = choose(m, equal(m, rise, run), choose(m, is(m, rise, 0), number(m, 0), number(m, 1)), t);
    t = choose(m, differ(m, steep, backward), negate(m, t), t);
    Ref quadrants = choose(m, steep, number(m, 1), choose(m, backward, number(m, 2), number(m, 0)));
    return with_sign_of(m, atan_from_axis(m, quadrants, t), y);
}
