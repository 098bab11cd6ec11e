/* Powers: products where the exponent allows them, and the signs that a negative base gives. */
#include "scalar/math/functions.h"

/* The state of repeated squaring, just after it has taken in the lowest bit of `bits`. */
typedef struct {
    Ref square, product, bits;
} Squaring;

static Ref has_more(const Math *m, Squaring s)
{
    return invert(m, equal(m, right(m, s.bits, 1), int_like(m, s.bits, 0)));
}

static Squaring square_again(const Math *m, Squaring s)
{
    Ref square = mul(m, s.square, s.square);
    Ref bits = right(m, s.bits, 1);
    return (Squaring){square, choose(m, has_bit(m, bits, 1), mul(m, s.product, square), s.product), bits};
}

static Ref squaring_loop(const Math *m, Squaring first)
{
    Ref loop = scalar_brief_loop(m->f, has_more(m, first));
    Squaring now;
    now.square = scalar_carry(m->f, loop, first.square);
    now.product = scalar_carry(m->f, loop, first.product);
    now.bits = scalar_carry(m->f, loop, first.bits);
    Squaring next = square_again(m, now);
    scalar_set_next(m->f, now.square, next.square);
    scalar_set_next(m->f, now.product, next.product);
    scalar_set_next(m->f, now.bits, next.bits);
    scalar_end_loop(m->f, loop, has_more(m, next));
    return scalar_final(m->f, now.product);
}

Ref math_powi(const Math *m, Ref x, Ref n)
{
    Ref bits = magnitude(m, n); /* read as unsigned, this is right for the least int too */
    Squaring s = {x, choose(m, has_bit(m, bits, 1), x, number(m, 1)), bits};
    while (scalar_equals(m->f, has_more(m, s), true))
        s = square_again(m, s);
    Ref power = scalar_is_constant(m->f, n) ? s.product : squaring_loop(m, s);
    return choose(m, less(m, n, int_like(m, n, 0)), reciprocal(m, power), power);
}

/* Repeated squaring that carries its rounding errors along, so that they do not grow with n. */
static Ref compensated_power(const Math *m, Ref x, int n)
{
    Wide power = math_wide_product(m, x, x);
    for (int bit = 1 << (30 - __builtin_clz((unsigned)n)); bit; bit /= 2) {
        if (n & bit) {
            const Wide product = math_wide_product(m, power.high, x);
            power = (Wide){product.high, muladd(m, power.low, x, product.low)};
        }
        if (bit > 1) {
            const Wide square = math_wide_product(m, power.high, power.high);
            power = (Wide){square.high, muladd(m, power.low, times(m, power.high, 2), square.low)};
        }
    }
    /* This fails for zeros, which keep their signs, and for infinities. */
    Ref has_error = less(m, magnitude(m, power.low), magnitude(m, power.high));
    return choose(m, has_error, add(m, power.high, power.low), power.high);
}

/* None unless y is a constant with a short form as accurate as the general one. */
static Ref simple_pow(const Math *m, Ref x, Ref y)
{
    if (scalar_equals(m->f, y, 0.5))
        return choose(m, is(m, x, -INFINITY), number(m, INFINITY), magnitude(m, square_root(m, x)));
    if (scalar_equals(m->f, y, -2)) /* x² could overflow where the result is still above 0 */
        return divide(m, reciprocal(m, x), x);
    for (int n = -1; n <= 4; n++)
        if (scalar_equals(m->f, y, n))
            return math_powi(m, x, scalar_int(m->f, SCALAR_I32, n));
    for (int n = 5; n <= 64 && m->f->has_fma; n++)
        if (scalar_equals(m->f, y, n))
            return compensated_power(m, x, n);
    return 0;
}

static Ref is_whole(const Math *m, Ref x) { return equal(m, whole_part(m, x), x); }

Ref math_pow(const Math *m, Ref x, Ref y)
{
    Ref simple = simple_pow(m, x, y);
    if (simple)
        return simple;
    Ref power = math_unsigned_pow(m, magnitude(m, x), y);
    Ref branch = scalar_if_rarely(m->f, has_minus_sign(m, x));
    Ref flipped = choose(m, is_whole(m, times(m, y, 0.5)), power, negate(m, power));
    Ref root = choose(m, both(m, below(m, x, 0), above(m, x, -INFINITY)), number(m, NAN), power);
    Ref of_negative = choose(m, is_whole(m, y), flipped, root);
    scalar_end_if(m->f, branch);
    return scalar_merge(m->f, branch, of_negative, power);
}
