#include "scalar/fold.h"

#include <math.h>
#include <string.h>

static Ref fold_muladd(ScalarFunction *f, ScalarType type, double a, double b, double c)
{
    if (type == SCALAR_F32)
        return scalar_number(f, type, f->has_fma ? fmaf((float)a, (float)b, (float)c) : (float)(a * b) + c);
    return scalar_number(f, type, f->has_fma ? fma(a, b, c) : a * b + c);
}

/* Rounding a double result to float gives the correctly rounded float for each basic operation. */
static Ref fold_reals(ScalarFunction *f, const Node *node, double a, double b, double c)
{
    static double (*const unary[OP_COUNT])(double) = {
        [OP_ABS] = fabs,  [OP_SQRT] = sqrt, [OP_FLOOR] = floor, [OP_CEIL] = ceil,   [OP_TRUNC] = trunc,
        [OP_RINT] = rint, [OP_EXP] = exp,   [OP_LOG] = log,     [OP_LOG2] = log2,   [OP_LOG10] = log10,
        [OP_SIN] = sin,   [OP_COS] = cos,   [OP_TAN] = tan,     [OP_ASIN] = asin,   [OP_ACOS] = acos,
        [OP_ATAN] = atan, [OP_ERF] = erf,   [OP_ERFC] = erfc,   [OP_ROUND] = round,
    };
    static double (*const binary[OP_COUNT])(double, double) = {
        [OP_COPYSIGN] = copysign, [OP_POW] = pow, [OP_ATAN2] = atan2, [OP_FMOD] = fmod};
    const ScalarType type = node->type;
    switch (node->op) {
    case OP_ADD: return scalar_number(f, type, a + b);
    case OP_SUB: return scalar_number(f, type, a - b);
    case OP_MUL: return scalar_number(f, type, a * b);
    case OP_DIV: return scalar_number(f, type, a / b);
    case OP_MULADD: return fold_muladd(f, type, a, b, c);
    case OP_NEG: return scalar_number(f, type, -a);
    case OP_MIN: return scalar_number(f, type, b < a ? b : a);
    case OP_MAX: return scalar_number(f, type, a < b ? b : a);
    case OP_LT: return scalar_bool(f, a < b);
    case OP_LE: return scalar_bool(f, a <= b);
    case OP_EQ: return scalar_bool(f, a == b);
    case OP_CONVERT: return scalar_number(f, type, a);
    default:
        if (unary[node->op])
            return scalar_number(f, type, unary[node->op](a));
        return binary[node->op] ? scalar_number(f, type, binary[node->op](a, b)) : 0;
    }
}

static Ref fold_ints(ScalarFunction *f, const Node *node, int64_t a, int64_t b)
{
    const ScalarType type = node->type;
    const uint64_t x = (uint64_t)a, y = (uint64_t)b, shift = y & 63;
    switch (node->op) {
    case OP_ADD: return scalar_int(f, type, (int64_t)(x + y));
    case OP_SUB: return scalar_int(f, type, (int64_t)(x - y));
    case OP_MUL: return scalar_int(f, type, (int64_t)(x * y));
    case OP_DIV: return scalar_int(f, type, b == 0 || b == -1 ? (int64_t)(x * y) : a / b);
    case OP_REM: return scalar_int(f, type, b == 0 || b == -1 ? 0 : a % b);
    case OP_NEG: return scalar_int(f, type, (int64_t)-x);
    case OP_ABS: return scalar_int(f, type, a < 0 ? (int64_t)-x : a);
    case OP_MIN: return scalar_int(f, type, b < a ? b : a);
    case OP_MAX: return scalar_int(f, type, a < b ? b : a);
    case OP_LT: return scalar_bool(f, a < b);
    case OP_LE: return scalar_bool(f, a <= b);
    case OP_EQ: return scalar_bool(f, a == b);
    case OP_AND: return scalar_int(f, type, a & b);
    case OP_OR: return scalar_int(f, type, a | b);
    case OP_XOR: return scalar_int(f, type, a ^ b);
    case OP_NOT: return scalar_int(f, type, ~a);
    case OP_SHL: return scalar_int(f, type, (int64_t)(x << shift));
    case OP_SHR: return scalar_int(f, type, (int64_t)((type == SCALAR_I32 ? (uint32_t)x : x) >> shift));
    case OP_SAR: return scalar_int(f, type, a >> shift);
    case OP_CONVERT:
        if (scalar_is_real(type))
            return scalar_number(f, type, type == SCALAR_F32 ? (float)a : (double)a);
        return scalar_int(f, type, type == SCALAR_BOOL ? a != 0 : a);
    default: return 0;
    }
}

static Ref fold_bitcast(ScalarFunction *f, ScalarType type, const Node *from)
{
    if (scalar_bytes(type) == 8)
        return scalar_build(f, OP_CONSTANT, type, from->immediate, NULL, 0);
    float real = (float)from->real;
    int32_t bits = (int32_t)from->integer;
    if (type == SCALAR_I32) {
        memcpy(&bits, &real, sizeof bits);
        return scalar_int(f, type, bits);
    }
    memcpy(&real, &bits, sizeof bits);
    /* A signalling NaN would not survive being kept as a double. */
    return isnan(real) && !(bits & 1 << 22) ? 0 : scalar_number(f, type, real);
}

static Ref fold_constants(ScalarFunction *f, const Node *node)
{
    Node args[3] = {0};
    for (uint32_t i = 0; i < node->count; i++) {
        if (i == COUNT_OF(args) || !scalar_is_constant(f, node->args[i]))
            return 0;
        args[i] = scalar_node(f, node->args[i]);
    }
    if (node->op == OP_BITCAST)
        return fold_bitcast(f, node->type, &args[0]);
    if (scalar_is_real(args[0].type))
        return fold_reals(f, node, args[0].real, args[1].real, args[2].real);
    return fold_ints(f, node, args[0].integer, args[1].integer);
}

/* The operand of `ref` if it is that unary operation, or else 0. */
static Ref operand_of(const ScalarFunction *f, Op op, Ref ref)
{
    const Node node = scalar_node(f, ref);
    return node.op == op ? node.args[0] : 0;
}

/* Adding +0 would turn -0 into +0. */
static bool is_zero_of_sign(const ScalarFunction *f, Ref ref, bool negative)
{
    const Node node = scalar_node(f, ref);
    return scalar_equals(f, ref, 0) && (!scalar_is_real(node.type) || !signbit(node.real) == !negative);
}

static Ref fold_sum(ScalarFunction *f, Op op, Ref a, Ref b)
{
    const Ref minus_a = operand_of(f, OP_NEG, a), minus_b = operand_of(f, OP_NEG, b);
    if (is_zero_of_sign(f, b, op == OP_ADD))
        return a;
    if (minus_b)
        return scalar_binary(f, op == OP_ADD ? OP_SUB : OP_ADD, a, minus_b);
    return minus_a && op == OP_ADD ? scalar_binary(f, OP_SUB, b, minus_a) : 0;
}

/* Signs move outward, where sums absorb them and equal products meet. */
static Ref fold_product(ScalarFunction *f, Op op, Ref a, Ref b)
{
    const Node right = scalar_node(f, b);
    if (scalar_equals(f, b, 1))
        return a;
    if (scalar_equals(f, b, -1))
        return scalar_unary(f, OP_NEG, a);
    if (!scalar_is_real(right.type))
        return op == OP_MUL && scalar_equals(f, b, 0) ? b : 0;
    if (operand_of(f, OP_NEG, a))
        return scalar_unary(f, OP_NEG, scalar_binary(f, op, operand_of(f, OP_NEG, a), b));
    if (right.op == OP_NEG)
        return scalar_unary(f, OP_NEG, scalar_binary(f, op, a, right.args[0]));
    int exponent = 0;
    if (op == OP_DIV && right.op == OP_CONSTANT && fabs(frexp(right.real, &exponent)) == 0.5 && exponent > -120 &&
        exponent < 120)
        return scalar_binary(f, OP_MUL, a, scalar_number(f, right.type, 1 / right.real));
    return 0;
}

static Ref fold_logic(ScalarFunction *f, Op op, Ref a, Ref b)
{
    const bool ones = scalar_equals(f, b, scalar_type(f, b) == SCALAR_BOOL ? 1 : -1), zeros = scalar_equals(f, b, 0);
    if (op == OP_XOR)
        return zeros ? a : ones ? scalar_unary(f, OP_NOT, a) : 0;
    if (a == b || (op == OP_AND ? ones : zeros))
        return a;
    return ones || zeros ? b : 0;
}

static Ref fold_select(ScalarFunction *f, Ref condition, Ref a, Ref b)
{
    if (a == b || scalar_is_constant(f, condition))
        return scalar_equals(f, condition, false) ? b : a;
    if (operand_of(f, OP_NOT, condition))
        return scalar_select(f, operand_of(f, OP_NOT, condition), b, a);
    if (scalar_type(f, a) != SCALAR_BOOL || (!scalar_is_constant(f, a) && !scalar_is_constant(f, b)))
        return 0;
    const Ref opposite = scalar_unary(f, OP_NOT, condition);
    if (scalar_is_constant(f, b))
        return scalar_equals(f, b, true) ? scalar_binary(f, OP_OR, opposite, a)
                                         : scalar_binary(f, OP_AND, condition, a);
    return scalar_equals(f, a, true) ? scalar_binary(f, OP_OR, condition, b) : scalar_binary(f, OP_AND, opposite, b);
}

/* A choice between two constants, compared with a third, is decided by the choice's condition. */
static Ref fold_equality(ScalarFunction *f, Ref a, Ref b)
{
    const Node left = scalar_node(f, a);
    if (left.op != OP_SELECT || !scalar_is_constant(f, b) || !scalar_is_constant(f, left.args[1]) ||
        !scalar_is_constant(f, left.args[2]))
        return 0;
    const Ref then = scalar_binary(f, OP_EQ, left.args[1], b);
    return scalar_select(f, left.args[0], then, scalar_binary(f, OP_EQ, left.args[2], b));
}

Ref scalar_fold(ScalarFunction *f, const Node *node)
{
    const Ref a = node->args[0], b = node->count > 1 ? node->args[1] : 0;
    if ((node->op == OP_CONVERT || node->op == OP_BITCAST) && scalar_type(f, a) == node->type)
        return a;
    const Ref constant = fold_constants(f, node);
    if (constant)
        return constant;
    switch (node->op) {
    case OP_ADD:
    case OP_SUB: return fold_sum(f, node->op, a, b);
    case OP_MUL:
    case OP_DIV: return fold_product(f, node->op, a, b);
    case OP_MULADD:
        if (scalar_equals(f, a, 1) || scalar_equals(f, a, -1) || scalar_equals(f, b, 1) || scalar_equals(f, b, -1) ||
            is_zero_of_sign(f, node->args[2], true))
            return scalar_binary(f, OP_ADD, scalar_binary(f, OP_MUL, a, b), node->args[2]);
        return 0;
    case OP_NEG:
    case OP_NOT:
    case OP_BITCAST: return operand_of(f, node->op, a);
    case OP_ABS: return operand_of(f, OP_NEG, a) ? scalar_unary(f, OP_ABS, operand_of(f, OP_NEG, a)) : 0;
    case OP_AND:
    case OP_OR:
    case OP_XOR: return fold_logic(f, node->op, a, b);
    case OP_SHL:
    case OP_SHR:
    case OP_SAR: return scalar_equals(f, b, 0) ? a : 0;
    case OP_SELECT: return fold_select(f, a, b, node->args[2]);
    case OP_EQ: return fold_equality(f, a, b);
    case OP_POWI: return scalar_equals(f, b, 1) ? a : scalar_equals(f, b, 0) ? scalar_number(f, node->type, 1) : 0;
    default: return 0;
    }
}
