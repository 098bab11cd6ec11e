#include "scalar/math/math.h"

#include "scalar/math/constants.h"
#include "scalar/math/functions.h"

static Math math_in(ScalarFunction *f, ScalarType real)
{
    if (real == SCALAR_F64)
        return (Math){f, real, SCALAR_I64, &double_constants};
    return (Math){f, real, SCALAR_I32, &float_constants};
}

Ref math_expand(ScalarFunction *f, Op op, ScalarType type, const Ref *args)
{
    Ref x = args[0];
    const Math m = math_in(f, op == OP_SATURATE ? scalar_type(f, x) : type);
    switch (op) {
    case OP_EXP: return math_exp(&m, x);
    case OP_LOG: return math_log(&m, x);
    case OP_LOG2: return math_log2(&m, x);
    case OP_LOG10: return math_log10(&m, x);
    case OP_POW: return math_pow(&m, x, args[1]);
    case OP_POWI: return math_powi(&m, x, args[1]);
    case OP_SIN: return math_sin(&m, x);
    case OP_COS: return math_cos(&m, x);
    case OP_TAN: return math_tan(&m, x);
    case OP_ASIN: return math_asin(&m, x);
    case OP_ACOS: return math_acos(&m, x);
    case OP_ATAN: return math_atan(&m, x);
    case OP_ATAN2: return math_atan2(&m, x, args[1]);
    case OP_ERF: return math_erf(&m, x);
    case OP_ERFC: return math_erfc(&m, x);
    case OP_FMOD: return math_fmod(&m, x, args[1]);
    case OP_ROUND: return math_round(&m, x);
    case OP_SATURATE: return math_saturate(&m, type, x);
    case OP_RANDOM: return math_random(&m, x);
    default: return 0;
    }
}

void math_expand_eigen(ScalarFunction *f, uint32_t size, const Ref *upper, Ref *results)
{
    const Math m = math_in(f, scalar_type(f, upper[0]));
    if (size == 2)
        math_eigen2(&m, upper, results);
    else
        math_eigen3(&m, upper, results);
}
