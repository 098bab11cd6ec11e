#include "ein/expand.h"

#include "ein/derivative.h"
#include "ein/lowering.h"
#include "scalar/probe.h"

/* All that is known at one position, so that each component of each node is built once. */
typedef struct Expansion {
    Lowering *l;
    ScalarFunction *f;
    Span at;
    Derivatives derivatives;
    Map components;
    Map inner_numbers; /* a composition's node → its place in `inner`, from 1 */
    LIST(struct Expansion *) inner;
} Expansion;

/* One component of one operator in progress. */
typedef struct {
    Expansion *x;
    const Ein *node;
    Extents extents, values;
    bool is_summing;
} Application;

static Ref component(Expansion *x, const Ein *node, uint32_t index);
static Ref expand_term(Application *a, const Term *term);

static uint64_t key_of(const Ein *node, uint32_t index) { return (uint64_t)node->number << 32 | index; }

static Ref remember(Expansion *x, uint64_t key, Ref value)
{
    map_put(x->l->arena, &x->components, key, value);
    return value;
}

static Ref zero(const Expansion *x) { return scalar_number(x->f, x->l->real, 0); }

/* ---- Operators. Within one, the Ref 0 is an identical zero, which removes its whole product. ---- */

static uint32_t index_value(const Application *a, Index index)
{
    return index.letter ? (a->values.of[index.letter] + index.offset) % a->extents.of[index.letter] : index.offset;
}

/* Gives the letters their values for the component with this number. */
static void assign_letters(Application *a, const Indices *indices, uint32_t number)
{
    for (uint32_t i = indices->count; i-- > 0;) {
        const unsigned char letter = indices->items[i].letter;
        a->values.of[letter] = number % a->extents.of[letter];
        number /= a->extents.of[letter];
    }
}

/* Under a sum, δ[i,j]·T[j] => T[i]. */
static Ref expand_operand(Application *a, const Term *term)
{
    const Ein *operand = a->node->operands[term->value];
    uint32_t number = 0;
    for (uint32_t i = 0; i < term->indices.count; i++) {
        const Index index = term->indices.items[i];
        const uint32_t extent = index.letter ? a->extents.of[index.letter] : operand->type->shape.sizes[i];
        number = number * extent + index_value(a, index);
    }
    const Ref value = component(a->x, operand, number);
    return operand->kind == EIN_DELTA && a->is_summing && scalar_equals(a->x->f, value, 0) ? 0 : value;
}

/* ε => the sign of its permutation, or zero. */
static Ref expand_epsilon(const Application *a, const Indices *indices)
{
    int sign = 1;
    for (uint32_t i = 0; i < indices->count; i++)
        for (uint32_t j = 0; j < i; j++) {
            const uint32_t first = index_value(a, indices->items[j]), second = index_value(a, indices->items[i]);
            sign *= (first < second) - (second < first);
        }
    return sign ? scalar_number(a->x->f, a->x->l->real, sign) : 0;
}

enum { MOST_CANCELLING_TERMS = 12 };

typedef struct {
    uint32_t count;
    struct {
        Ref value;
        int factor;
    } terms[MOST_CANCELLING_TERMS];
} Combination;

static bool combine(const ScalarFunction *f, Combination *sum, Ref value, int factor, int depth)
{
    const Node node = scalar_node(f, value);
    if (depth > 0 && node.op == OP_NEG)
        return combine(f, sum, node.args[0], -factor, depth - 1);
    if (depth > 0 && (node.op == OP_ADD || node.op == OP_SUB))
        return combine(f, sum, node.args[0], factor, depth - 1) &&
               combine(f, sum, node.args[1], node.op == OP_ADD ? factor : -factor, depth - 1);
    uint32_t i = 0;
    while (i < sum->count && sum->terms[i].value != value)
        i++;
    if (i == MOST_CANCELLING_TERMS)
        return false;
    sum->count += i == sum->count;
    sum->terms[i].value = value;
    sum->terms[i].factor += factor;
    return true;
}

/* ε[i,j,k] ∂j ∂k => 0. Equal partials are one node, so ∇×∇F and ∇•∇×V are sums that cancel term by term. */
static bool cancels(const ScalarFunction *f, Ref value)
{
    Combination sum = {0};
    bool vanishes = combine(f, &sum, value, 1, 4);
    for (uint32_t i = 0; i < sum.count; i++)
        vanishes &= sum.terms[i].factor == 0;
    return vanishes;
}

static Ref expand_sum(Application *a, const Term *term)
{
    uint32_t count = 1;
    for (uint32_t i = 0; i < term->indices.count; i++)
        count *= a->extents.of[term->indices.items[i].letter];
    const bool was_summing = a->is_summing;
    a->is_summing = true;
    Ref total = 0;
    for (uint32_t number = 0; number < count; number++) {
        assign_letters(a, &term->indices, number);
        const Ref addend = expand_term(a, term->terms[0]);
        total = total && addend ? scalar_binary(a->x->f, OP_ADD, total, addend) : total | addend;
    }
    a->is_summing = was_summing;
    return total && term->has_partial && cancels(a->x->f, total) ? 0 : total;
}

static Ref expand_operation(Application *a, const Term *term)
{
    ScalarFunction *f = a->x->f;
    Ref args[3] = {0};
    for (uint32_t i = 0; i < term->count; i++) {
        args[i] = expand_term(a, term->terms[i]);
        if (!args[i] && term->op == OP_MUL)
            return 0;
        args[i] = args[i] ? args[i] : zero(a->x);
    }
    if (term->count == 3)
        return scalar_select(f, args[0], args[1], args[2]);
    return term->count == 2 ? scalar_binary(f, term->op, args[0], args[1]) : scalar_unary(f, term->op, args[0]);
}

static Ref expand_term(Application *a, const Term *term)
{
    Expansion *x = a->x;
    lowering_tick(x->l, x->at);
    switch (term->kind) {
    case TERM_NUMBER: return scalar_number(x->f, x->l->real, term->value);
    case TERM_OPERAND: return expand_operand(a, term);
    case TERM_EPSILON: return expand_epsilon(a, &term->indices);
    case TERM_OPERATION: return expand_operation(a, term);
    case TERM_PARTIAL: {
        const Ref value = expand_term(a, term->terms[0]);
        return derivative(&x->derivatives, value, index_value(a, term->indices.items[0]));
    }
    case TERM_SUM: break;
    }
    if (term->letters)
        return expand_sum(a, term);
    const uint64_t key = key_of(a->node, ~term->number); /* the same for every component, like a norm */
    const Ref known = map_get(&x->components, key), sum = known ? known : expand_sum(a, term);
    return sum ? remember(x, key, sum) : 0;
}

static Ref expand_application(Expansion *x, const Ein *node, uint32_t index)
{
    Application a = {x, node};
    const Shape *shapes[MAX_OPERANDS];
    for (uint32_t i = 0; i < node->count; i++)
        shapes[i] = &node->operands[i]->type->shape;
    operator_extents(node->definition, shapes, x->derivatives.dim, &a.extents);
    assign_letters(&a, &node->definition->result, index);
    const Ref value = expand_term(&a, node->definition->body);
    return value ? value : zero(x);
}

/* ---- The other nodes ---- */

static Ref *all_components(Expansion *x, const Ein *node)
{
    const uint32_t width = node->type->kind == TYPE_FIELD ? shape_size(&node->type->shape) : type_width(node->type);
    Ref *scalars = scalars_new(x->l, width);
    for (uint32_t i = 0; i < width; i++)
        scalars[i] = component(x, node, i);
    return scalars;
}

static Expansion *expansion_at(Lowering *l, const Ref *position, uint32_t dim, Span at)
{
    lowering_spend(l, 4); /* for its tables */
    Expansion *x = arena_new(l->arena, Expansion);
    *x = (Expansion){.l = l, .f = l->f, .at = at};
    derivatives_start(&x->derivatives, l, position, dim);
    return x;
}

static Ref expand_convolution(Expansion *x, const Ein *node, uint32_t index)
{
    ScalarFunction *f = x->f;
    const Ein *image = node->operands[0];
    const ProbeSite site = {image->image, node->operands[1]->kernel, image->border, x->at};
    const Ref *position = x->derivatives.variables;
    const uint32_t dim = x->derivatives.dim;
    const Ref probe = scalar_build(f, OP_PROBE, SCALAR_VOID, lowering_probe_site(x->l, site), position, dim);
    const Ref value = scalar_result(f, x->l->real, probe, partial_pack((Partial){index}));
    if (image->border != BORDER_ZERO)
        return value;
    /* The selection keeps a border of NaN out of the interior. */
    const Ref weight = scalar_result(f, x->l->real, probe, partial_pack((Partial){OUTSIDE_WEIGHT}));
    const Ref outside = scalar_binary(f, OP_MUL, weight, component(x, image->operands[0], index));
    const Ref interior = probe_inside(f, site.image, dim, site.kernel, position);
    return scalar_select(f, interior, value, scalar_binary(f, OP_ADD, value, outside));
}

static Ref expand_slice(Expansion *x, const Ein *node, uint32_t index)
{
    const Shape *shape = &node->operands[0]->type->shape;
    uint32_t source = 0, stride = 1;
    for (uint32_t axis = shape->rank; axis-- > 0; stride *= shape->sizes[axis]) {
        const bool whole = node->indices[axis] == WHOLE_AXIS;
        source += stride * (whole ? index % shape->sizes[axis] : (uint32_t)node->indices[axis]);
        index /= whole ? shape->sizes[axis] : 1;
    }
    return component(x, node->operands[0], source);
}

static Ref expand_eigensystem(Expansion *x, const Ein *node, uint32_t index)
{
    const uint32_t size = node->operands[0]->type->shape.sizes[0];
    Ref upper[6];
    uint32_t count = 0;
    for (uint32_t row = 0; row < size; row++)
        for (uint32_t column = row; column < size; column++)
            upper[count++] = component(x, node->operands[0], row * size + column);
    const Ref system = scalar_build(x->f, OP_EIGEN, SCALAR_VOID, 0, upper, count);
    return scalar_result(x->f, x->l->real, system, node->kind == EIN_EIGENVALUES ? index : size + index);
}

/* The expansion at the value of a composition's inner field. */
static Expansion *inner_expansion(Expansion *x, const Ein *node)
{
    const uint32_t place = map_get(&x->inner_numbers, node->number);
    if (place && place <= x->inner.count)
        return x->inner.items[place - 1];
    const Ref *position = all_components(x, node->operands[1]);
    Expansion *inner = expansion_at(x->l, position, node->operands[0]->type->dim, x->at);
    list_push(x->l->arena, x->inner, inner);
    map_put(x->l->arena, &x->inner_numbers, node->number, x->inner.count);
    return inner;
}

/* Calls and formulas are source code, which gives all components at once. */
static Ref expand_code(Expansion *x, const Ein *node, uint32_t index)
{
    Value *arguments = arena_array(x->l->arena, Value, node->count);
    for (uint32_t i = 0; i < node->count; i++) {
        Ein *operand = node->operands[i];
        if (type_is_structure(operand->type) && !is_lifted_argument(node, i))
            arguments[i] = (Value){operand->type, .ein = operand};
        else
            arguments[i] = (Value){node->function->parameters.items[i]->type, all_components(x, operand)};
    }
    const Value value = node->kind == EIN_CALL ? lower_call(x->l, node->function, arguments)
                                               : lower_formula(x->l, node->formula, x->derivatives.variables);
    for (uint32_t i = 0; i < type_width(value.type); i++)
        remember(x, key_of(node, i), value.scalars[i]);
    return value.scalars[index];
}

static Ref build_component(Expansion *x, const Ein *node, uint32_t index)
{
    switch (node->kind) {
    case EIN_CONVOLVE: return expand_convolution(x, node, index);
    case EIN_APPLY: return expand_application(x, node, index);
    case EIN_SLICE: return expand_slice(x, node, index);
    case EIN_STACK: {
        const uint32_t each = shape_size(&node->operands[0]->type->shape);
        return component(x, node->operands[index / each], index % each);
    }
    case EIN_EIGENVALUES:
    case EIN_EIGENVECTORS: return expand_eigensystem(x, node, index);
    case EIN_COMPOSE: return component(inner_expansion(x, node), node->operands[0], index);
    default: return expand_code(x, node, index);
    }
}

static Ref component(Expansion *x, const Ein *node, uint32_t index)
{
    if (node->scalars)
        return storage_scalar_of(x->l, node, index);
    const Ref known = map_get(&x->components, key_of(node, index));
    if (known)
        return known;
    lowering_tick(x->l, x->at);
    const Ref value = build_component(x, node, index);
    if (x->derivatives.met_extern)
        lowering_refuse(x->l, x->at,
                        arena_printf(x->l->arena, "cannot differentiate through the extern function '%s'",
                                     x->l->shared->program->exports.items[x->derivatives.met_extern - 1].name));
    if (x->derivatives.met_foreign_sequence)
        lowering_refuse(x->l, x->at,
                        "cannot differentiate this field: it mixes values that depend on the position with a dynamic "
                        "sequence from outside its function; copy that sequence with a comprehension first");
    return node->type->kind == TYPE_FIELD ? remember(x, key_of(node, index), value) : value;
}

Ref *expand_tensor(Lowering *l, const Ein *node)
{
    Expansion x = {.l = l, .f = l->f, .at = l->at};
    return all_components(&x, node);
}

Ref *expand_probe(Lowering *l, const Ein *field, const Ref *position, Span at)
{
    return all_components(expansion_at(l, position, field->type->dim, at), field);
}

static Ref inside(Expansion *x, const Ein *node)
{
    ScalarFunction *f = x->f;
    const uint64_t key = key_of(node, UINT32_MAX / 2);
    if (map_get(&x->components, key))
        return map_get(&x->components, key);
    lowering_tick(x->l, x->at);
    if (node->kind == EIN_CONVOLVE)
        return probe_inside(f, node->operands[0]->image, x->derivatives.dim, node->operands[1]->kernel,
                            x->derivatives.variables);
    if (node->kind == EIN_COMPOSE) { /* the inner field is probed only where it is defined */
        const Ref branch = scalar_if(f, inside(x, node->operands[1]));
        const Ref *inner = expand_probe(x->l, node->operands[1], x->derivatives.variables, x->at);
        const Ref outer = expand_inside(x->l, node->operands[0], inner, x->at);
        scalar_end_if(f, branch);
        return remember(x, key, scalar_merge(f, branch, outer, scalar_bool(f, false)));
    }
    Ref all = scalar_bool(f, true);
    for (uint32_t i = 0; i < node->count; i++)
        if (node->kind == EIN_CALL ? is_lifted_argument(node, i) : node->operands[i]->type->kind == TYPE_FIELD)
            all = scalar_binary(f, OP_AND, all, inside(x, node->operands[i]));
    return remember(x, key, all);
}

Ref expand_inside(Lowering *l, const Ein *field, const Ref *position, Span at)
{
    return inside(expansion_at(l, position, field->type->dim, at), field);
}
