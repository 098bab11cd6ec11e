/* Sequences: elements, growth and iteration. */
#include "ein/lowering.h"

enum { OFFSET, LENGTH, TAG };

static uint32_t element_scalar_bytes(const Lowering *l, Value sequence)
{
    return scalar_bytes(type_scalar(l, sequence.type->element, 0));
}

static uint32_t element_bytes(const Lowering *l, Value sequence)
{
    return type_width(sequence.type->element) * element_scalar_bytes(l, sequence);
}

static Value sequence_from(Lowering *l, const Type *type, ServiceKind kind, uint32_t site, Refs arguments)
{
    const Ref call = lower_service(l, OP_QUERY, kind, site, arguments);
    Ref *scalars = scalars_new(l, TAG + 1);
    for (uint32_t i = 0; i <= TAG; i++)
        scalars[i] = scalar_result(l->f, type_scalar(l, type, i), call, i);
    return (Value){type, scalars};
}

Ref sequence_length(Lowering *l, Value sequence)
{
    if (sequence.type->kind == TYPE_SEQUENCE)
        return scalar_int(l->f, l->integer, sequence.type->length);
    return scalar_convert(l->f, l->integer, sequence.scalars[LENGTH]);
}

static Value choose_element(Lowering *l, Value sequence, Ref index)
{
    ScalarFunction *f = l->f;
    const Type *type = sequence.type->element;
    const uint32_t width = type_width(type), length = sequence.type->length;
    const Node constant = scalar_node(f, index);
    if (length == 0 || constant.op == OP_CONSTANT)
        return constant.immediate < length ? (Value){type, sequence.scalars + constant.immediate * width}
                                           : value_zero(l, type);
    lowering_spend(l, length * (1 + (uint64_t)width));
    Ref *scalars = arena_copy(l->arena, sequence.scalars, width, sizeof(Ref));
    for (uint32_t n = 1; n < length; n++) {
        const Ref chosen = scalar_binary(f, OP_EQ, index, scalar_int(f, constant.type, n));
        for (uint32_t i = 0; i < width; i++)
            scalars[i] = scalar_select(f, chosen, sequence.scalars[n * width + i], scalars[i]);
    }
    return (Value){type, scalars};
}

/* A few selections beat a load for each lane. */
static bool is_worth_loading(const Lowering *l, Value fixed, Ref index)
{
    const Type *leaf = fixed.type;
    while (leaf->kind == TYPE_SEQUENCE)
        leaf = leaf->element;
    return fixed.saved && fixed.type->length > 6 && type_width(fixed.type) && leaf->kind != TYPE_DYNAMIC &&
           !scalar_is_constant(l->f, index);
}

Value sequence_element(Lowering *l, Value sequence, Ref index)
{
    ScalarFunction *f = l->f;
    const bool is_fixed = sequence.type->kind == TYPE_SEQUENCE;
    if (is_fixed && !is_worth_loading(l, sequence, index))
        return choose_element(l, sequence, index);
    const ScalarType address = is_fixed ? SCALAR_I32 : SCALAR_I64;
    const Ref wide = scalar_convert(f, address, index);
    Ref offset = scalar_binary(f, OP_MUL, wide, scalar_int(f, address, element_bytes(l, sequence)));
    if (!is_fixed)
        offset = scalar_binary(f, OP_ADD, sequence.scalars[OFFSET], offset);
    const Type *type = sequence.type->element;
    Ref *scalars = scalars_new(l, type_width(type));
    for (uint32_t i = 0; i < type_width(type); i++) {
        const uint64_t start = is_fixed ? sequence.saved[i].immediate : (uint64_t)i * element_scalar_bytes(l, sequence);
        scalars[i] = scalar_build(f, is_fixed ? OP_GLOBAL_AT : OP_ELEMENT, type_scalar(l, type, i), start, &offset, 1);
    }
    return (Value){type, scalars};
}

Value sequence_subscript(Lowering *l, Value sequence, Ref index, Span at)
{
    ScalarFunction *f = l->f;
    const Ref length = sequence_length(l, sequence),
              above = scalar_binary(f, OP_LE, scalar_int(f, l->integer, 0), index);
    const Ref valid = scalar_binary(f, OP_AND, above, scalar_binary(f, OP_LT, index, length));
    lower_failure(l, scalar_unary(f, OP_NOT, valid), (FailureSite){FAILURE_SUBSCRIPT, at}, index, length);
    if (sequence.type->kind == TYPE_SEQUENCE && !is_worth_loading(l, sequence, index))
        return choose_element(l, sequence, index);
    const Ref branch = scalar_if(f, valid);
    const Value element = sequence_element(l, sequence, index);
    scalar_end_if(f, branch);
    return merge_values(l, branch, element, value_zero(l, element.type));
}

Value sequence_extend(Lowering *l, Value sequence, Value element, bool at_end)
{
    Refs arguments = {0};
    refs_add(l, &arguments, sequence);
    refs_add(l, &arguments, element);
    const ServiceKind narrow = at_end ? SERVICE_APPEND_32 : SERVICE_PREPEND_32;
    const ServiceKind wide = at_end ? SERVICE_APPEND_64 : SERVICE_PREPEND_64;
    return sequence_from(l, sequence.type, element_scalar_bytes(l, sequence) == 8 ? wide : narrow,
                         element_bytes(l, sequence), arguments);
}

Value sequence_concatenate(Lowering *l, Value first, Value second)
{
    Refs arguments = {0};
    refs_add(l, &arguments, first);
    refs_add(l, &arguments, second);
    return sequence_from(l, first.type, SERVICE_CONCATENATE, element_bytes(l, first), arguments);
}

Value sequence_to_dynamic(Lowering *l, const Type *type, Value fixed)
{
    Value sequence = value_zero(l, type);
    const size_t width = type_width(type->element);
    for (uint32_t i = 0; i < fixed.type->length; i++)
        sequence = sequence_extend(l, sequence, (Value){type->element, fixed.scalars + i * width}, true);
    return sequence;
}

Value lower_sphere(Lowering *l, const Expr *query)
{
    Refs arguments = {0};
    list_each (operand, query->operands)
        refs_add(l, &arguments, lower_expr(l, *operand));
    return sequence_from(l, query->type, SERVICE_SPHERE, 0, arguments);
}

/* A range is counted through, never built. */
Iteration iteration_begin(Lowering *l, const Expr *source)
{
    ScalarFunction *f = l->f;
    const bool is_range = source->kind == EXPR_RANGE;
    const Value sequence = lower_expr(l, is_range ? source->operands.items[0] : source);
    const Ref first = is_range ? sequence.scalars[0] : scalar_int(f, l->integer, 0);
    Iteration iteration = {0};
    if (is_range) {
        iteration.last = lower_expr(l, source->operands.items[1]).scalars[0];
    } else {
        const Ref length = sequence_length(l, sequence);
        iteration.last = scalar_binary(f, OP_SUB, length, scalar_int(f, l->integer, 1));
    }
    iteration.loop = scalar_loop(f, scalar_binary(f, OP_LE, first, iteration.last));
    iteration.index = scalar_carry(f, iteration.loop, first);
    iteration.element =
        is_range ? value_of(l, sequence.type, iteration.index) : sequence_element(l, sequence, iteration.index);
    return iteration;
}

void iteration_end(Lowering *l, const Iteration *iteration, Ref goes_on)
{
    ScalarFunction *f = l->f;
    scalar_set_next(f, iteration->index, scalar_binary(f, OP_ADD, iteration->index, scalar_int(f, l->integer, 1)));
    const Ref has_more = scalar_binary(f, OP_LT, iteration->index, iteration->last);
    scalar_end_loop(f, iteration->loop, scalar_binary(f, OP_AND, has_more, goes_on));
}

Value lower_sequence(Lowering *l, const Expr *expr)
{
    const bool maps = expr->kind == EXPR_COMPREHENSION;
    const Iteration iteration = iteration_begin(l, maps ? expr->operands.items[0] : expr);
    const Value sequence = carry_value(l, iteration.loop, value_zero(l, expr->type));
    const uint32_t mark = l->trail.count;
    if (maps)
        declare(l, expr->symbol->number, iteration.element);
    const Value element = maps ? lower_expr(l, expr->operands.items[1]) : iteration.element;
    const Value longer = sequence_extend(l, sequence, element, true);
    unwind(l, mark);
    iteration_end(l, &iteration, scalar_bool(l->f, true));
    return finish_carry(l, sequence, longer);
}
