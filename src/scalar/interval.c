#include "scalar/interval.h"

#include <math.h>

bool interval_supports(const Node *node)
{
    switch (node->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_DIV:
    case OP_MULADD:
    case OP_NEG:
    case OP_ABS:
    case OP_MIN:
    case OP_MAX:
    case OP_SQRT:
    case OP_FLOOR:
    case OP_CEIL:
    case OP_SELECT: return scalar_is_real(node->type);
    case OP_LT:
    case OP_LE:
    case OP_EQ:
    case OP_AND:
    case OP_OR:
    case OP_NOT: return node->type == SCALAR_BOOL;
    default: return false;
    }
}

Interval interval_of(ScalarFunction *f, Ref value)
{
    return (Interval){value, scalar_type(f, value) == SCALAR_BOOL ? scalar_unary(f, OP_NOT, value) : value};
}

static Ref both(ScalarFunction *f, Ref a, Ref b) { return a ? scalar_binary(f, OP_AND, a, b) : b; }
static Ref zero_like(ScalarFunction *f, Ref value) { return scalar_number(f, scalar_type(f, value), 0); }

Interval interval_watch(IntervalBuilder *b, Interval x)
{
    const Ref width = scalar_binary(b->f, OP_SUB, x.high, x.low);
    b->widths = b->widths ? scalar_binary(b->f, OP_ADD, b->widths, width) : width;
    return x;
}

static Interval magnitude(ScalarFunction *f, Interval x)
{
    /* In this order, NaN in both ends survives. */
    const Ref gap = scalar_binary(f, OP_MAX, x.low, scalar_unary(f, OP_NEG, x.high));
    const Ref low = scalar_binary(f, OP_MAX, gap, zero_like(f, x.low));
    return (Interval){low, scalar_binary(f, OP_MAX, x.high, scalar_unary(f, OP_NEG, x.low))};
}

static Ref corner(ScalarFunction *f, Op op, Ref a, Ref b, Ref addend)
{
    return op == OP_MULADD ? scalar_muladd(f, a, b, addend) : scalar_binary(f, op, a, b);
}

/* A product, quotient or fused product. Equal corners of a known operand fall together in the builder. */
static Interval from_corners(ScalarFunction *f, const Node *node, const Interval *x)
{
    const Interval addend = node->op == OP_MULADD ? x[2] : (Interval){0};
    if (node->op != OP_DIV && node->args[0] == node->args[1]) {
        const Interval size = magnitude(f, x[0]);
        const Ref low = corner(f, node->op, size.low, size.low, addend.low);
        return (Interval){low, corner(f, node->op, size.high, size.high, addend.high)};
    }
    Interval result = {0};
    for (int i = 0; i < (x[0].low == x[0].high ? 1 : 2); i++) {
        for (int j = 0; j < (x[1].low == x[1].high ? 1 : 2); j++) {
            const Ref a = i ? x[0].high : x[0].low, b = j ? x[1].high : x[1].low;
            const Ref low = corner(f, node->op, a, b, addend.low), high = corner(f, node->op, a, b, addend.high);
            result.low = result.low ? scalar_binary(f, OP_MIN, result.low, low) : low;
            result.high = result.high ? scalar_binary(f, OP_MAX, result.high, high) : high;
        }
    }
    return result;
}

static Interval choose(ScalarFunction *f, const Interval *x)
{
    const Ref least = scalar_binary(f, OP_MIN, x[1].low, x[2].low),
              most = scalar_binary(f, OP_MAX, x[1].high, x[2].high);
    const Ref low = scalar_select(f, x[0].low, x[1].low, scalar_select(f, x[0].high, x[2].low, least));
    return (Interval){low, scalar_select(f, x[0].low, x[1].high, scalar_select(f, x[0].high, x[2].high, most))};
}

/* `low_op` on `a` and `b` gives the low end, and `high_op` on `c` and `d` the high end. */
static Interval ends(ScalarFunction *f, Op low_op, Ref a, Ref b, Op high_op, Ref c, Ref d)
{
    const Ref low = scalar_binary(f, low_op, a, b);
    return (Interval){low, scalar_binary(f, high_op, c, d)};
}

Interval interval_apply(IntervalBuilder *b, const Node *node, const Interval *x)
{
    ScalarFunction *f = b->f;
    const Op op = node->op;
    switch (op) {
    case OP_NOT: return (Interval){x[0].high, x[0].low};
    case OP_AND: return ends(f, OP_AND, x[0].low, x[1].low, OP_OR, x[0].high, x[1].high);
    case OP_OR: return ends(f, OP_OR, x[0].low, x[1].low, OP_AND, x[0].high, x[1].high);
    case OP_LT: return ends(f, OP_LT, x[0].high, x[1].low, OP_LE, x[1].high, x[0].low);
    case OP_LE: return ends(f, OP_LE, x[0].high, x[1].low, OP_LT, x[1].high, x[0].low);
    case OP_EQ: {
        const Interval apart = ends(f, OP_LT, x[0].high, x[1].low, OP_LT, x[1].high, x[0].low);
        const Ref unequal = scalar_binary(f, OP_OR, apart.low, apart.high);
        return (Interval){scalar_bool(f, false), unequal};
    }
    case OP_NEG: {
        const Ref low = scalar_unary(f, OP_NEG, x[0].high);
        return (Interval){low, scalar_unary(f, OP_NEG, x[0].low)};
    }
    case OP_ABS: return magnitude(f, x[0]);
    case OP_SUB: return interval_watch(b, ends(f, op, x[0].low, x[1].high, op, x[0].high, x[1].low));
    case OP_ADD: return interval_watch(b, ends(f, op, x[0].low, x[1].low, op, x[0].high, x[1].high));
    case OP_MIN:
    case OP_MAX:
    case OP_SELECT: /* these could drop the NaN of an operand */
        interval_watch(b, x[node->count - 2]);
        interval_watch(b, x[node->count - 1]);
        return op == OP_SELECT ? choose(f, x) : ends(f, op, x[0].low, x[1].low, op, x[0].high, x[1].high);
    case OP_DIV: {
        const Ref zero = zero_like(f, x[1].low);
        const Interval signs = ends(f, OP_LT, zero, x[1].low, OP_LT, x[1].high, zero);
        b->in_domain = both(f, b->in_domain, scalar_binary(f, OP_OR, signs.low, signs.high));
        return interval_watch(b, from_corners(f, node, x));
    }
    case OP_MUL:
    case OP_MULADD: return interval_watch(b, from_corners(f, node, x));
    default: { /* the rising functions */
        const Ref low = scalar_unary(f, op, x[0].low);
        return interval_watch(b, (Interval){low, scalar_unary(f, op, x[0].high)});
    }
    }
}

Ref interval_validity(const IntervalBuilder *b)
{
    ScalarFunction *f = b->f;
    if (!b->widths)
        return scalar_bool(f, true);
    const Ref infinity = scalar_number(f, scalar_type(f, b->widths), INFINITY);
    return both(f, b->in_domain, scalar_binary(f, OP_LT, b->widths, infinity));
}
