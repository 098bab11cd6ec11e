#include "ein/derivative.h"

#include <math.h>

#include "scalar/probe.h"
#include "scalar/program.h"

static uint64_t key_of(Ref value, uint32_t axis) { return (uint64_t)value * MAX_DIM + axis; }

static bool is_flat(const Derivatives *d, Ref value)
{
    return !scalar_is_real(scalar_type(d->f, value)) || !varies(&d->variation, value);
}

static Ref recorded(const Derivatives *d, Ref value, uint32_t axis)
{
    return map_get(&d->results, key_of(value, axis)) - 1;
}

static Ref known(const Derivatives *d, Ref value, uint32_t axis)
{
    return is_flat(d, value) ? 0 : recorded(d, value, axis);
}

/* Whether the record is missing, in which case it is now wanted. */
static bool want_record(Derivatives *d, Ref value, uint32_t axis)
{
    if (map_get(&d->results, key_of(value, axis)))
        return false;
    list_push(d->f->arena, d->wanted, key_of(value, axis));
    return true;
}

static bool want(Derivatives *d, Ref value, uint32_t axis) { return !is_flat(d, value) && want_record(d, value, axis); }

/* ---- Arithmetic in which 0 is an identical zero ---- */

static Ref plus(ScalarFunction *f, Ref a, Ref b) { return a && b ? scalar_binary(f, OP_ADD, a, b) : a | b; }
static Ref negated(ScalarFunction *f, Ref a) { return a ? scalar_unary(f, OP_NEG, a) : 0; }
static Ref minus(ScalarFunction *f, Ref a, Ref b) { return plus(f, a, negated(f, b)); }
static Ref times(ScalarFunction *f, Ref a, Ref b) { return a && b ? scalar_binary(f, OP_MUL, a, b) : 0; }
static Ref number(ScalarFunction *f, Ref like, double value) { return scalar_number(f, scalar_type(f, like), value); }
static Ref over(ScalarFunction *f, double a, Ref b) { return scalar_binary(f, OP_DIV, number(f, b, a), b); }
static Ref spelled_out(ScalarFunction *f, Ref a, Ref like) { return a ? a : number(f, like, 0); }

static Ref choice(ScalarFunction *f, Ref condition, Ref a, Ref b)
{
    const Ref then = spelled_out(f, a, a | b ? (a ? a : b) : condition);
    return a | b ? scalar_select(f, condition, then, spelled_out(f, b, then)) : 0;
}

/* a·b + c·e */
static Ref two_products(ScalarFunction *f, Ref a, Ref b, Ref c, Ref e)
{
    const Ref first = times(f, a, b);
    return plus(f, first, times(f, c, e));
}

/* ---- The rules ---- */

/* The outer factor of the chain rule: g'(x), where y = g(x). */
static Ref slope(ScalarFunction *f, Op op, Ref x, Ref y)
{
    const Ref one = number(f, x, 1), zero = number(f, x, 0);
    switch (op) {
    case OP_SQRT: return times(f, over(f, 1, y), number(f, x, 0.5));
    case OP_EXP: return y;
    case OP_LOG: return over(f, 1, x);
    case OP_LOG2: return over(f, M_LOG2E, x);
    case OP_LOG10: return over(f, M_LOG10E, x);
    case OP_SIN: return scalar_unary(f, OP_COS, x);
    case OP_COS: return negated(f, scalar_unary(f, OP_SIN, x));
    case OP_TAN: return plus(f, one, times(f, y, y));
    case OP_ATAN: return over(f, 1, plus(f, one, times(f, x, x)));
    case OP_ASIN:
    case OP_ACOS: return over(f, op == OP_ASIN ? 1 : -1, scalar_unary(f, OP_SQRT, minus(f, one, times(f, x, x))));
    case OP_ERF:
    case OP_ERFC: {
        const Ref bell = scalar_unary(f, OP_EXP, negated(f, times(f, x, x)));
        return times(f, bell, number(f, x, op == OP_ERF ? M_2_SQRTPI : -M_2_SQRTPI));
    }
    case OP_ABS: {
        const Ref minus_one = number(f, x, -1), negative = scalar_binary(f, OP_LT, x, zero);
        const Ref unless_positive = scalar_select(f, negative, minus_one, zero);
        return scalar_select(f, scalar_binary(f, OP_LT, zero, x), one, unless_positive);
    }
    default: return 0; /* rounding of any kind */
    }
}

/* n·x^(n-1), which vanishes for n = 0 even where the power is infinite. */
static Ref power_slope(ScalarFunction *f, Op op, Ref x, Ref n)
{
    if (scalar_equals(f, n, 0))
        return 0;
    const Ref lower = scalar_binary(f, op, x, scalar_binary(f, OP_SUB, n, number(f, n, 1)));
    const Ref value = times(f, lower, scalar_convert(f, scalar_type(f, x), n));
    return choice(f, scalar_binary(f, OP_EQ, n, number(f, n, 0)), 0, value);
}

static Ref arithmetic_rule(const Derivatives *d, Ref y, const Node *node, uint32_t axis)
{
    ScalarFunction *f = d->f;
    Ref x[3] = {0}, dx[3] = {0};
    for (uint32_t i = 0; i < node->count && i < COUNT_OF(x); i++) {
        x[i] = node->args[i];
        dx[i] = known(d, x[i], axis);
    }
    if (!(dx[0] | dx[1] | dx[2]))
        return 0;
    switch (node->op) {
    case OP_VARIABLE: return dx[0];
    case OP_NEG: return negated(f, dx[0]);
    case OP_ADD: return plus(f, dx[0], dx[1]);
    case OP_SUB: return minus(f, dx[0], dx[1]);
    case OP_MUL: return x[0] == x[1] ? times(f, plus(f, x[0], x[0]), dx[0]) : two_products(f, dx[0], x[1], x[0], dx[1]);
    case OP_DIV: {
        const Ref numerator = minus(f, dx[0], times(f, y, dx[1]));
        return times(f, numerator, over(f, 1, x[1]));
    }
    case OP_MIN: return choice(f, scalar_binary(f, OP_LT, x[1], x[0]), dx[1], dx[0]);
    case OP_MAX: return choice(f, scalar_binary(f, OP_LT, x[0], x[1]), dx[1], dx[0]);
    case OP_SELECT: return choice(f, x[0], dx[1], dx[2]);
    case OP_MERGE: {
        const Ref then = spelled_out(f, dx[1], y);
        return scalar_merge(f, x[0], then, spelled_out(f, dx[2], y));
    }
    case OP_FINAL: return scalar_final(f, dx[0]);
    case OP_TRANSFORM_ADD:
        if (!dx[1])
            return dx[2];
        return scalar_build(f, node->op, node->type, 0, (Ref[]){x[0], dx[1], dx[2] ? dx[2] : number(f, y, -0.0)}, 3);
    case OP_POWI: return times(f, power_slope(f, OP_POWI, x[0], x[1]), dx[0]);
    case OP_POW: {
        const Ref by_base = power_slope(f, OP_POW, x[0], x[1]);
        const Ref vanishes = scalar_binary(f, OP_EQ, y, number(f, y, 0)); /* where 0·log 0 would be NaN */
        const Ref by_exponent = choice(f, vanishes, 0, times(f, y, scalar_unary(f, OP_LOG, x[0])));
        return two_products(f, by_base, dx[0], by_exponent, dx[1]);
    }
    case OP_ATAN2: {
        const Ref turn = two_products(f, x[1], dx[0], negated(f, x[0]), dx[1]);
        return times(f, turn, over(f, 1, two_products(f, x[0], x[0], x[1], x[1])));
    }
    case OP_FMOD:
        return minus(f, dx[0], times(f, scalar_unary(f, OP_TRUNC, scalar_binary(f, OP_DIV, x[0], x[1])), dx[1]));
    default: return times(f, slope(f, node->op, x[0], y), dx[0]);
    }
}

/* A convolution's derivative moves onto the kernel, and the image's transform takes it to world space. */
static Ref probe_rule(const Derivatives *d, const Node *result, uint32_t axis)
{
    ScalarFunction *f = d->f;
    const Node probe = scalar_node(f, result->args[0]);
    const ProbeSite *site = &d->l->module->probes.items[probe.immediate];
    Ref total = 0;
    for (uint32_t column = 0; column < probe.count; column++) {
        const Ref inner = known(d, probe.args[column], axis);
        Ref along = 0;
        for (uint32_t row = 0; inner && row < probe.count; row++) {
            Partial partial = partial_unpack(result->immediate);
            if (partial.orders[row]++ == MAX_DEGREE)
                continue;
            const Ref higher = scalar_result(f, result->type, result->args[0], partial_pack(partial));
            along = probe_transform_add(f, site->image, row, column, higher, along);
        }
        total = plus(f, total, times(f, along, inner));
    }
    return total;
}

typedef struct {
    ScalarFunction *f;
    ScalarType type;
    Ref system;
    uint32_t size;
    Ref change[3][3];
} Eigensystem;

static Ref eigenvector(const Eigensystem *e, uint32_t i, uint32_t component)
{
    return scalar_result(e->f, e->type, e->system, e->size * (1 + i) + component);
}

/* eᵢ·(∂M)eⱼ */
static Ref coupling(const Eigensystem *e, uint32_t i, uint32_t j)
{
    Ref total = 0;
    for (uint32_t row = 0; row < e->size; row++) {
        Ref moved = 0;
        for (uint32_t column = 0; column < e->size; column++)
            moved = plus(e->f, moved, times(e->f, e->change[row][column], eigenvector(e, j, column)));
        total = plus(e->f, total, times(e->f, moved, eigenvector(e, i, row)));
    }
    return total;
}

/* First-order perturbation: ∂λᵢ = eᵢ·(∂M)eᵢ and ∂eᵢ = Σⱼ eⱼ (eⱼ·(∂M)eᵢ)/(λᵢ - λⱼ). */
static Ref eigen_rule(const Derivatives *d, const Node *result, uint32_t axis)
{
    ScalarFunction *f = d->f;
    const Node system = scalar_node(f, result->args[0]);
    Eigensystem e = {f, result->type, result->args[0], system.count == 3 ? 2 : 3};
    for (uint32_t row = 0, n = 0; row < e.size; row++)
        for (uint32_t column = row; column < e.size; column++)
            e.change[row][column] = e.change[column][row] = known(d, system.args[n++], axis);
    const uint32_t which = (uint32_t)result->immediate, i = which / e.size - 1;
    if (which < e.size)
        return coupling(&e, which, which);
    const Ref value = scalar_result(f, e.type, e.system, i);
    Ref total = 0;
    for (uint32_t j = 0; j < e.size; j++) {
        if (j == i)
            continue;
        const Ref inverse_gap = over(f, 1, minus(f, value, scalar_result(f, e.type, e.system, j)));
        const Ref weight = times(f, coupling(&e, j, i), inverse_gap);
        total = plus(f, total, times(f, weight, eigenvector(&e, j, which % e.size)));
    }
    return total;
}

/* ---- Loops and dynamic sequences. A sequence has a twin that holds the derivatives of its elements: what is recorded
 * for an int is that part of the twin, and for a query, the query that builds the twin. ---- */

static bool want_counterpart(Derivatives *d, Ref value, uint32_t axis)
{
    return (scalar_is_real(scalar_type(d->f, value)) ? want : want_record)(d, value, axis);
}

static Ref counterpart(const Derivatives *d, Ref value, uint32_t axis)
{
    if (scalar_is_real(scalar_type(d->f, value)))
        return spelled_out(d->f, known(d, value, axis), value);
    return recorded(d, value, axis);
}

/* A loop carries the derivative of each variable beside it. Its next value depends on itself, so that comes later. */
static Ref carry_rule(Derivatives *d, Ref carry, const Node *node, uint32_t axis)
{
    list_push(d->f->arena, d->carries, key_of(carry, axis));
    const Ref beside = scalar_carry(d->f, node->args[0], counterpart(d, node->args[1], axis));
    variation_add_source(&d->variation, d->l);
    return beside;
}

/* The oldest first: a younger one may be its derivative, and needs its next value. */
static void close_carry(Derivatives *d)
{
    const uint64_t key = d->carries.items[d->closed_carries];
    const Ref carry = (Ref)(key / MAX_DIM), next = scalar_node(d->f, carry).args[2];
    const uint32_t axis = key % MAX_DIM;
    if (want_counterpart(d, next, axis))
        return;
    d->closed_carries++;
    scalar_set_next(d->f, recorded(d, carry, axis), counterpart(d, next, axis));
}

/* Whether a node's twin has the counterpart of operand `i`, rather than that operand itself. */
static bool is_twinned(const Derivatives *d, const Node *node, uint32_t i)
{
    switch (node->op) {
    case OP_ADD: return varies(&d->variation, node->args[i]); /* the offset, not the subscript */
    case OP_SELECT:
    case OP_MERGE: return i > 0;
    case OP_CARRY: return i == 1;
    default: return true;
    }
}

/* A sequence from memory, or from a loop around the probe, has no twin. */
static bool is_made_elsewhere(const Derivatives *d, Ref part)
{
    const Op op = scalar_node(d->f, part).op;
    return op == OP_CARRY ? part < d->variables[0] : op == OP_GLOBAL || op == OP_STATE || op == OP_NEIGHBOUR;
}

/* Records the twin, unless it must first wait for others. */
static bool try_twin(Derivatives *d, Ref value, uint32_t axis)
{
    ScalarFunction *f = d->f;
    const Node node = scalar_node(f, value);
    const bool is_foreign = is_made_elsewhere(d, value);
    d->met_foreign_sequence |= is_foreign;
    Ref twin = value;
    if (node.count && !is_foreign) {
        bool missing = false;
        for (uint32_t i = 0; i < node.count; i++)
            missing |= is_twinned(d, &node, i) && want_counterpart(d, node.args[i], axis);
        if (missing)
            return false;
        Ref *args = arena_array(f->arena, Ref, node.count);
        for (uint32_t i = 0; i < node.count; i++)
            args[i] = is_twinned(d, &node, i) ? counterpart(d, node.args[i], axis) : node.args[i];
        f->region = node.region;
        twin = node.op == OP_CARRY ? carry_rule(d, value, &node, axis)
                                   : scalar_build(f, node.op, node.type, node.immediate, args, node.count);
    }
    map_put(f->arena, &d->results, key_of(value, axis), twin + 1);
    return true;
}

/* ---- Applying the rules ---- */

/* Nothing is known of the host's functions, so they may not depend on this axis. */
static Ref query_rule(Derivatives *d, Ref query, uint32_t axis)
{
    const Node call = scalar_node(d->f, query);
    for (uint32_t i = 0; service_kind(call.immediate) == SERVICE_EXTERN && i < call.count; i++)
        if (known(d, call.args[i], axis))
            d->met_extern = 1 + service_site(call.immediate);
    return 0;
}

static Ref apply_rule(Derivatives *d, Ref value, const Node *node, uint32_t axis)
{
    if (value < d->variables[0] + d->dim)
        return value == d->variables[axis] ? number(d->f, value, 1) : 0;
    switch (node->op) {
    case OP_CARRY: return carry_rule(d, value, node, axis);
    case OP_RESULT:
        switch (scalar_node(d->f, node->args[0]).op) {
        case OP_PROBE: return probe_rule(d, node, axis);
        case OP_EIGEN: return eigen_rule(d, node, axis);
        case OP_QUERY: return query_rule(d, node->args[0], axis);
        default: return 0;
        }
    default: return arithmetic_rule(d, value, node, axis);
    }
}

static bool want_operands(Derivatives *d, const Node *node, uint32_t axis)
{
    const Node source = node->op == OP_RESULT ? scalar_node(d->f, node->args[0]) : *node;
    bool missing = false;
    for (uint32_t i = 0; i < (source.op == OP_CARRY ? 2 : source.count); i++)
        missing |= want(d, source.args[i], axis);
    return missing;
}

/* Records the derivative, unless it must first wait for others. */
static bool try_derivative(Derivatives *d, Ref value, uint32_t axis)
{
    ScalarFunction *f = d->f;
    const Node node = scalar_node(f, value);
    if (node.op == OP_ELEMENT || !scalar_is_real(node.type))
        return try_twin(d, value, axis);
    const uint32_t origin = map_get(&d->origins, value), later = origin % MAX_DIM;
    Ref result = 0;
    if (later > axis) { /* ∂i ∂j = ∂j ∂i: sorted, equal partials are one node. Ends because the axis only rises. */
        if (want(d, origin / MAX_DIM, axis) || want(d, known(d, origin / MAX_DIM, axis), later))
            return false;
        result = known(d, known(d, origin / MAX_DIM, axis), later);
    } else {
        if (want_operands(d, &node, axis))
            return false;
        const Ref first_new = f->nodes.count;
        f->region = node.region;
        result = apply_rule(d, value, &node, axis);
        if (result >= first_new && scalar_node(f, result).region == node.region)
            map_put(f->arena, &d->origins, result, (uint32_t)key_of(value, axis));
    }
    map_put(f->arena, &d->results, key_of(value, axis), result + 1);
    return true;
}

void derivatives_start(Derivatives *d, Lowering *l, const Ref *position, uint32_t dim)
{
    ScalarFunction *f = l->f;
    *d = (Derivatives){.l = l, .f = f, .dim = dim, .variation = {f->nodes.count}};
    for (uint32_t axis = 0; axis < dim; axis++) {
        d->variables[axis] =
            scalar_build(f, OP_VARIABLE, scalar_type(f, position[axis]), f->nodes.count, &position[axis], 1);
        variation_add_source(&d->variation, l);
    }
}

/* A work list, because chains of operands can be longer than the stack allows. */
Ref derivative(Derivatives *d, Ref value, uint32_t axis)
{
    const uint32_t region = d->f->region;
    variation_update(&d->variation, d->l);
    want(d, value, axis);
    while (d->wanted.count || d->closed_carries < d->carries.count) {
        lowering_spend(d->l, 1);
        variation_update(&d->variation, d->l);
        if (!d->wanted.count) {
            close_carry(d);
            continue;
        }
        const uint64_t key = d->wanted.items[d->wanted.count - 1];
        if (map_get(&d->results, key) || try_derivative(d, (Ref)(key / MAX_DIM), key % MAX_DIM))
            d->wanted.count--;
    }
    d->f->region = region;
    return known(d, value, axis);
}
