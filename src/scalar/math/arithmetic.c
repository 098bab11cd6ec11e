/* Polynomials, and arithmetic that keeps its rounding errors. */
#include "scalar/math/arithmetic.h"

/* Horner's rule on every `stride`th term from `first`. */
static Ref horner(const Math *m, const Terms *p, uint32_t first, uint32_t stride, Ref x)
{
    uint32_t i = first + (p->count - 1 - first) / stride * stride;
    Ref sum = number(m, p->terms[i]);
    while (i > first) {
        i -= stride;
        sum = muladd(m, sum, x, number(m, p->terms[i]));
    }
    return sum;
}

Ref math_polynomial(const Math *m, const Terms *p, Ref x)
{
    enum { LONGEST_CHAIN = 9, LEADING = 3 };
    if (p->count <= LONGEST_CHAIN)
        return horner(m, p, 0, 1, x);
    /* Even and odd terms run side by side, except the leading ones, which decide the error. */
    Ref square = mul(m, x, x);
    Ref odd = horner(m, p, LEADING + 1, 2, square);
    Ref sum = muladd(m, odd, x, horner(m, p, LEADING, 2, square));
    for (uint32_t i = LEADING; i-- > 0;)
        sum = muladd(m, sum, x, number(m, p->terms[i]));
    return sum;
}

/* Estrin's scheme: join neighbouring terms, square x, and repeat. */
Ref math_shallow_polynomial(const Math *m, const Terms *p, Ref x)
{
    Ref sums[MAX_TERMS] = {0};
    for (uint32_t i = 0; i < p->count; i++)
        sums[i] = number(m, p->terms[i]);
    for (uint32_t step = 1; step < p->count; step *= 2) {
        for (uint32_t i = 0; i + step < p->count; i += 2 * step)
            sums[i] = muladd(m, sums[i + step], x, sums[i]);
        x = mul(m, x, x);
    }
    return sums[0];
}

Wide math_split(const Math *m, Ref a)
{
    int low_bits = m->constants->fraction_bits / 2 + 1;
    Ref high = from_bits(m, mask(m, to_bits(m, a), -((int64_t)1 << low_bits)));
    return (Wide){high, sub(m, a, high)};
}

Wide math_wide_sum(const Math *m, Ref a, Ref b)
{
    Ref sum = add(m, a, b);
    return (Wide){sum, add(m, sub(m, a, sum), b)};
}

Wide math_wide_product(const Math *m, Ref a, Ref b)
{
    Ref product = mul(m, a, b);
    if (m->f->has_fma)
        return (Wide){product, muladd(m, a, b, negate(m, product))};
    Wide x = math_split(m, a), y = math_split(m, b);
    Ref error = sub(m, mul(m, x.high, y.high), product);
    error = muladd(m, x.high, y.low, error);
    error = muladd(m, x.low, y.high, error);
    return (Wide){product, muladd(m, x.low, y.low, error)};
}

Ref math_residual(const Math *m, Ref a, Ref b, Ref c)
{
    if (m->f->has_fma)
        return muladd(m, a, b, c);
    Wide product = math_wide_product(m, a, b);
    return add(m, add(m, product.high, c), product.low);
}
