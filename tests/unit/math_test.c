/* The math functions against the C library's long double ones.
 * `math_test N` draws N arguments from each range, and prints the worst errors. */
#include "folding.h"

typedef long double Exact;

typedef struct {
    Op op;
    Exact (*unary)(Exact);
    Exact (*binary)(Exact, Exact);
    double limit;     /* in units in the last place */
    double low, high; /* where most arguments lie in practice */
} Function;

/* clang-format off */
static const Function functions[] = {
    {OP_EXP, expl, NULL, 1.5, -100, 100},
    {OP_LOG, logl, NULL, 1.5, 0, 4},
    {OP_LOG2, log2l, NULL, 2, 0, 4},
    {OP_LOG10, log10l, NULL, 2, 0, 4},
    {OP_POW, NULL, powl, 4, 0, 30},
    {OP_SIN, sinl, NULL, 2.5, -50, 50},
    {OP_COS, cosl, NULL, 2.5, -50, 50},
    {OP_TAN, tanl, NULL, 4, -50, 50},
    {OP_ASIN, asinl, NULL, 2.5, -1, 1},
    {OP_ACOS, acosl, NULL, 2, -1, 1},
    {OP_ATAN, atanl, NULL, 2.5, -4, 4},
    {OP_ATAN2, NULL, atan2l, 2, -1, 1},
    {OP_ERF, erfl, NULL, 2, -6, 6},
    {OP_ERFC, erfcl, NULL, 4, -2, 28},
    {OP_FMOD, NULL, fmodl, 0, -100, 100},
    {OP_ROUND, roundl, NULL, 0, -10, 10},
};
/* clang-format on */

static int max_exponent(Target target) { return is_float(target) ? FLT_MAX_EXP : DBL_MAX_EXP; }
static double tiniest(Target target) { return is_float(target) ? FLT_TRUE_MIN : DBL_TRUE_MIN; }

static double evaluate(Target target, Op op, double x, double y)
{
    ScalarFunction *f = fresh_function(target);
    Ref args[] = {scalar_number(f, target.real, x), scalar_number(f, target.real, y)};
    return folded(f, math_expand(f, op, target.real, args)).real;
}

/* Infinite if a NaN, an infinity or a sign is wrong. */
static double ulps(Target target, double found, Exact exact)
{
    if (isnan(found) || isnan(exact))
        return isnan(found) && isnan(exact) ? 0 : INFINITY;
    if (!signbit(found) != !signbit(exact))
        return INFINITY;
    if (found == narrow(target, (double)exact) && (isinf(found) || found == 0))
        return 0;
    if (exact == 0 || isinf(exact))
        return INFINITY;
    return (double)(fabsl(found - exact) / fmaxl(ldexpl(epsilon_of(target), ilogbl(exact)), tiniest(target)));
}

static double check_at(Target target, const Function *function, double x, double y)
{
    x = narrow(target, x);
    y = narrow(target, y);
    double found = evaluate(target, function->op, x, y);
    Exact exact = function->unary ? function->unary(x) : function->binary(x, y);
    double error = ulps(target, found, exact);
    if (error > function->limit)
        fprintf(stderr, "%s(%a, %a) in %s, FMA %d: expected %La, found %a, %g ulp away\n", op_info[function->op].name,
                x, y, is_float(target) ? "float" : "double", target.has_fma, exact, found, error);
    CHECK(error <= function->limit);
    return error;
}

static double with_exponent(double low, double high)
{
    double size = exp2(uniform(low, high));
    return size * uniform(-1, 1);
}

static double any_real(Target target) { return with_exponent(log2(tiniest(target)), max_exponent(target)); }

/* Arguments at which the function's method is most likely to fail. */
static double check_hard_case(Target target, const Function *function)
{
    double any_log = uniform(log(tiniest(target)), max_exponent(target) * M_LN2);
    double x = 1 + with_exponent(log2(epsilon_of(target)), 0);
    switch (function->op) {
    case OP_EXP: return check_at(target, function, any_log, 0);
    case OP_POW: {
        double base = narrow(target, uniform(0.5, 2));
        double error = check_at(target, function, base, any_log / log(base));
        error = fmax(error, check_at(target, function, x, any_log / log(x)));
        return fmax(error, check_at(target, function, -base, rint(any_log / log(base))));
    }
    case OP_SIN:
    case OP_COS:
    case OP_TAN: return check_at(target, function, (double)(rint(with_exponent(0, 36)) * M_PI_2l), 0);
    case OP_FMOD: {
        double y = narrow(target, any_real(target));
        return check_at(target, function, y * rint(with_exponent(0, 60)), y);
    }
    default: return check_at(target, function, x, 0);
    }
}

static double check_samples(Target target, const Function *function, long count)
{
    double worst = 0;
    for (long i = 0; i < count; i++) {
        double x = uniform(function->low, function->high);
        worst = fmax(worst, check_at(target, function, x, uniform(function->low, function->high)));
        x = with_exponent(-8, 36);
        worst = fmax(worst, check_at(target, function, x, with_exponent(-8, 8)));
        x = any_real(target);
        worst = fmax(worst, check_at(target, function, x, any_real(target)));
        worst = fmax(worst, check_hard_case(target, function));
    }
    return worst;
}

static void check_special_values(Target target, const Function *function)
{
    double eps = epsilon_of(target), largest = is_float(target) ? FLT_MAX : DBL_MAX;
    double tiny = tiniest(target), whole = 1 / eps;
    const double values[] = {
        0, tiny, tiny / eps, 0.5 - eps / 4, 0.5, 1, 1 + eps, 2, 2.5, 3, 4, whole + 1, 2 * whole, largest, INFINITY, NAN,
    };
    size_t count = 2 * COUNT_OF(values);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < (function->unary ? 1 : count); j++)
            check_at(target, function, i % 2 ? -values[i / 2] : values[i / 2], j % 2 ? -values[j / 2] : values[j / 2]);
    /* The float and the double that lie closest to a multiple of π/2. */
    check_at(target, function, is_float(target) ? ldexp(16367173, 72) : ldexp(6381956970095103, 797), 3);
}

static void check_exact_results(Target target)
{
    CHECK(evaluate(target, OP_EXP, 0, 0) == 1);
    CHECK(evaluate(target, OP_COS, 0, 0) == 1);
    CHECK(evaluate(target, OP_ACOS, -1, 0) == narrow(target, M_PI));
    CHECK(evaluate(target, OP_ASIN, 1, 0) == narrow(target, M_PI_2));
    CHECK(evaluate(target, OP_ATAN, 1, 0) == narrow(target, M_PI_4));
    CHECK(evaluate(target, OP_ATAN2, 0, -1) == narrow(target, M_PI));
    for (int k = ilogb(tiniest(target)); k < max_exponent(target); k++) {
        CHECK(evaluate(target, OP_LOG2, ldexp(1, k), 0) == k);
        CHECK(evaluate(target, OP_POW, 2, k) == ldexp(1, k));
    }
    int decades = is_float(target) ? FLT_MAX_10_EXP : DBL_MAX_10_EXP;
    for (int k = 1 - decades; k <= decades; k++)
        CHECK(evaluate(target, OP_LOG10, (double)powl(10, k), 0) == k);
    for (int base = -40; base <= 40; base++) {
        double power = base;
        for (int k = 1; k < 60 && fabs(power) < 1 / epsilon_of(target); k++) {
            CHECK(evaluate(target, OP_POW, base, k) == power);
            power *= base;
        }
    }
}

static double integer_power(Target target, double x, ScalarType type, int64_t n)
{
    ScalarFunction *f = fresh_function(target);
    Ref args[] = {scalar_number(f, target.real, x), scalar_int(f, type, n)};
    return folded(f, math_expand(f, OP_POWI, target.real, args)).real;
}

static void check_integer_powers(Target target, ScalarType type, int64_t least)
{
    for (int n = 0; n <= 15; n++) {
        CHECK(integer_power(target, -3, type, n) == pow(-3, n));
        CHECK(integer_power(target, -3, type, -n) == narrow(target, 1 / pow(-3, n)));
    }
    CHECK(integer_power(target, NAN, type, 0) == 1);
    CHECK(integer_power(target, -0.0, type, -1) == -INFINITY);
    CHECK(integer_power(target, 2, type, least) == 0);
    CHECK(integer_power(target, -1, type, least) == 1);
    CHECK(integer_power(target, -1, type, least + 1) == -1);
}

static int64_t saturated(Target target, ScalarType type, double x)
{
    ScalarFunction *f = fresh_function(target);
    return folded(f, math_expand(f, OP_SATURATE, type, (Ref[]){scalar_number(f, target.real, x)})).integer;
}

static void check_saturation(Target target, ScalarType type, int64_t least)
{
    double limit = -(double)least, just_below = limit * (1 - epsilon_of(target) / 2);
    CHECK(saturated(target, type, 2.9) == 2);
    CHECK(saturated(target, type, -2.9) == -2);
    CHECK(saturated(target, type, NAN) == 0);
    CHECK(saturated(target, type, just_below) == (int64_t)just_below);
    CHECK(saturated(target, type, limit) == ~least);
    CHECK(saturated(target, type, INFINITY) == ~least);
    CHECK(saturated(target, type, -limit) == least);
    CHECK(saturated(target, type, -INFINITY) == least);
}

static double random_of(Target target, ScalarType type, int64_t n)
{
    ScalarFunction *f = fresh_function(target);
    return folded(f, math_expand(f, OP_RANDOM, target.real, (Ref[]){scalar_int(f, type, n)})).real;
}

/* The documented formula, worked out with Python's integers. These values must never change. */
static void check_random(Target target)
{
    static const struct {
        int64_t n;
        double value;
    } pinned[] = {
        {0, 0.9174952625041143},          {1, 0.6716825299729217},           {-1, 0.7645244097015294},
        {INT32_MAX, 0.19109365836144632}, {INT32_MIN, 0.007587240644733484}, {0x80000000, 0.5867662265007001},
        {INT64_MAX, 0.4579102343552829},  {INT64_MIN, 0.5724944973626793},
    };
    for (size_t i = 0; i < COUNT_OF(pinned); i++) {
        int64_t n = pinned[i].n;
        double expected = is_float(target) ? floor(pinned[i].value * 0x1p24) * 0x1p-24 : pinned[i].value;
        CHECK(random_of(target, SCALAR_I64, n) == expected);
        CHECK(n != (int32_t)n || random_of(target, SCALAR_I32, n) == expected);
    }
}

static void check_shared_reduction(Target target)
{
    ScalarFunction *f = fresh_function(target);
    Ref angle = scalar_build(f, OP_GLOBAL, target.real, 0, NULL, 0);
    math_expand(f, OP_SIN, target.real, &angle);
    uint32_t nodes = f->nodes.count;
    math_expand(f, OP_COS, target.real, &angle);
    CHECK(f->nodes.count - nodes < 10);
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 200;
    for (const Target *target = targets; target < targets + COUNT_OF(targets); target++) {
        for (const Function *function = functions; function < functions + COUNT_OF(functions); function++) {
            check_special_values(*target, function);
            double worst = check_samples(*target, function, count);
            if (argc > 1)
                printf("%-6s %-6s FMA %d  %.2f\n", op_info[function->op].name, is_float(*target) ? "float" : "double",
                       target->has_fma, worst);
        }
        check_exact_results(*target);
        check_integer_powers(*target, SCALAR_I32, INT32_MIN);
        check_integer_powers(*target, SCALAR_I64, INT64_MIN);
        check_saturation(*target, SCALAR_I32, INT32_MIN);
        check_saturation(*target, SCALAR_I64, INT64_MIN);
        check_random(*target);
        check_shared_reduction(*target);
    }
    return 0;
}
