/* What the math functions are written in: short names for the builder's calls, and their constants. */
#pragma once

#include <math.h>

#include "scalar/function.h"

enum { MAX_TERMS = 24 };

/* The coefficients of a polynomial from the constant up, or the parts of a sum from the largest down. */
typedef struct {
    uint32_t count;
    double terms[MAX_TERMS];
} Terms;

/* A constant, and a value, held as the sum of two reals. */
typedef struct {
    double high, low;
} Pair;
typedef struct {
    Ref high, low;
} Wide;

/* All that depends on the precision. P is the polynomial, and z the square of the argument. */
typedef struct {
    int fraction_bits, bias;
    Pair ln_2, log10_2; /* `high` is short, so that its product with an exponent is exact */
    Pair log2_e, log10_e, half_pi, two_thirds;
    /* Up to the limit, angles are reduced by subtracting multiples of these parts, without FMA and with it. */
    double plain_angle_limit, fused_angle_limit;
    Terms plain_half_pi, fused_half_pi;
    uint32_t window_words; /* how much of 2/π matters to one larger angle */
    struct {
        uint32_t count;
        uint64_t words[MAX_TERMS]; /* the binary point follows the first */
    } two_over_pi;
    Terms exp;       /* e^x = 1 + x + z·P(x), for |x| ≤ ln(2)/2 */
    Terms log;       /* ln((1 + s)/(1 − s)) = 2s + s·z·P(z), for a ratio between √½ and √2 */
    Terms wide_log;  /* the same = 2s + s·z·(⅔ + z·P(z)), precisely enough for pow */
    Terms sin;       /* x + x·z·P(z), for |x| ≤ π/4 */
    Terms cos;       /* 1 + z·P(z), likewise */
    Terms asin;      /* x + x·z·P(z), for |x| ≤ ½ */
    Terms atan;      /* x + x·z·P(z), for |x| ≤ 1 */
    Terms erf;       /* x + x·P(z), for |x| ≤ 1 */
    Terms erfc;      /* e^−z · (1 + P((x − 3)/(x + 3))) / (1 + 2x), for x ≥ 1 */
    Terms third_cos; /* cos(acos(x)/3) = √¾ + x·P(x), for x in [0, 1] */
    Terms third_sin; /* √3·sin(acos(x)/3) = √(1 − x)·(√¾ + x·P(x)), likewise */
} Constants;

typedef struct {
    ScalarFunction *f;
    ScalarType real, word; /* `word` is the int as wide as `real` */
    const Constants *constants;
} Math;

static inline Ref number(const Math *m, double value) { return scalar_number(m->f, m->real, value); }
static inline Ref add(const Math *m, Ref a, Ref b) { return scalar_binary(m->f, OP_ADD, a, b); }
static inline Ref sub(const Math *m, Ref a, Ref b) { return scalar_binary(m->f, OP_SUB, a, b); }
static inline Ref mul(const Math *m, Ref a, Ref b) { return scalar_binary(m->f, OP_MUL, a, b); }
static inline Ref divide(const Math *m, Ref a, Ref b) { return scalar_binary(m->f, OP_DIV, a, b); }
static inline Ref muladd(const Math *m, Ref a, Ref b, Ref c) { return scalar_muladd(m->f, a, b, c); }
static inline Ref negate(const Math *m, Ref a) { return scalar_unary(m->f, OP_NEG, a); }
static inline Ref magnitude(const Math *m, Ref a) { return scalar_unary(m->f, OP_ABS, a); }
static inline Ref square_root(const Math *m, Ref a) { return scalar_unary(m->f, OP_SQRT, a); }
static inline Ref whole_part(const Math *m, Ref a) { return scalar_unary(m->f, OP_TRUNC, a); }
static inline Ref with_sign_of(const Math *m, Ref a, Ref b) { return scalar_binary(m->f, OP_COPYSIGN, a, b); }
static inline Ref plus(const Math *m, Ref a, double b) { return add(m, a, number(m, b)); }
static inline Ref times(const Math *m, Ref a, double b) { return mul(m, a, number(m, b)); }
static inline Ref times_add(const Math *m, Ref a, double b, Ref c) { return muladd(m, a, number(m, b), c); }
static inline Ref reciprocal(const Math *m, Ref a) { return divide(m, number(m, 1), a); }
/* Both keep a NaN. */
static inline Ref at_most(const Math *m, Ref a, double b) { return scalar_binary(m->f, OP_MIN, a, number(m, b)); }
static inline Ref at_least(const Math *m, Ref a, double b) { return scalar_binary(m->f, OP_MAX, a, number(m, b)); }

static inline Ref less(const Math *m, Ref a, Ref b) { return scalar_binary(m->f, OP_LT, a, b); }
static inline Ref equal(const Math *m, Ref a, Ref b) { return scalar_binary(m->f, OP_EQ, a, b); }
static inline Ref below(const Math *m, Ref a, double b) { return less(m, a, number(m, b)); }
static inline Ref above(const Math *m, Ref a, double b) { return less(m, number(m, b), a); }
static inline Ref is(const Math *m, Ref a, double b) { return equal(m, a, number(m, b)); }
static inline Ref choose(const Math *m, Ref test, Ref a, Ref b) { return scalar_select(m->f, test, a, b); }

/* On bools, and on the bits of ints. */
static inline Ref both(const Math *m, Ref a, Ref b) { return scalar_binary(m->f, OP_AND, a, b); }
static inline Ref either(const Math *m, Ref a, Ref b) { return scalar_binary(m->f, OP_OR, a, b); }
static inline Ref differ(const Math *m, Ref a, Ref b) { return scalar_binary(m->f, OP_XOR, a, b); }
static inline Ref invert(const Math *m, Ref a) { return scalar_unary(m->f, OP_NOT, a); }

/* An int constant with the type of `a`. */
static inline Ref int_like(const Math *m, Ref a, int64_t b) { return scalar_int(m->f, scalar_type(m->f, a), b); }
static inline Ref mask(const Math *m, Ref a, int64_t b) { return both(m, a, int_like(m, a, b)); }
static inline Ref left(const Math *m, Ref a, int b) { return scalar_binary(m->f, OP_SHL, a, int_like(m, a, b)); }
static inline Ref right(const Math *m, Ref a, int b) { return scalar_binary(m->f, OP_SHR, a, int_like(m, a, b)); }
static inline Ref has_bit(const Math *m, Ref a, int64_t bit) { return equal(m, mask(m, a, bit), int_like(m, a, bit)); }

static inline Ref to_bits(const Math *m, Ref a) { return scalar_bitcast(m->f, m->word, a); }
static inline Ref from_bits(const Math *m, Ref a) { return scalar_bitcast(m->f, m->real, a); }
static inline int64_t fraction_mask(const Math *m) { return ((int64_t)1 << m->constants->fraction_bits) - 1; }
/* True for −0 too. */
static inline Ref has_minus_sign(const Math *m, Ref a) { return less(m, to_bits(m, a), scalar_int(m->f, m->word, 0)); }

static inline double machine_epsilon(const Math *m) { return ldexp(1, -m->constants->fraction_bits); }
static inline double smallest_normal(const Math *m) { return ldexp(1, 1 - m->constants->bias); }
/* Adding this rounds a small real to an integer, which is then also in the low bits of the sum. */
static inline double rounder(const Math *m) { return 1.5 / machine_epsilon(m); }

Ref math_polynomial(const Math *m, const Terms *p, Ref x);
/* With a shorter chain of dependent operations, and a little less accuracy. */
Ref math_shallow_polynomial(const Math *m, const Terms *p, Ref x);

/* The leading half of the bits, and the rest. */
Wide math_split(const Math *m, Ref a);
/* The rounded result and its error. The sum needs |a| ≥ |b|, or a = 0. */
Wide math_wide_sum(const Math *m, Ref a, Ref b);
Wide math_wide_product(const Math *m, Ref a, Ref b);
/* a·b + c where the two nearly cancel, accurate even without FMA. */
Ref math_residual(const Math *m, Ref a, Ref b, Ref c);
