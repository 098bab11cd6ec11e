/* Expressions. */
#include "ein/expand.h"
#include "ein/lowering.h"

static Ein *ein_of(Lowering *l, Value value)
{
    if (value.ein)
        return value.ein;
    return ein_add(&l->shared->graph, (Ein){EIN_VALUE, value.type, .owner = l->f, .scalars = value.scalars});
}

static void list_node(Lowering *l, Ein *node)
{
    if (l->shared->options->listing)
        ein_list(&l->shared->graph, node, l->shared->program->dialect, l->shared->options->listing);
}

Value lower_ein(Lowering *l, Ein model, const Value *operands)
{
    model.operands = arena_array(l->arena, Ein *, model.count);
    for (uint32_t i = 0; i < model.count; i++)
        model.operands[i] = ein_of(l, operands[i]);
    Ein *node = ein_add(&l->shared->graph, model);
    if (!type_is_structure(model.type)) {
        node->scalars = expand_tensor(l, node);
        node->owner = l->f;
    }
    list_node(l, node);
    return (Value){model.type, node->scalars, node};
}

Value *lower_exprs(Lowering *l, Exprs exprs)
{
    Value *values = arena_array(l->arena, Value, exprs.count);
    for (uint32_t i = 0; i < exprs.count; i++)
        values[i] = lower_expr(l, exprs.items[i]);
    return values;
}

static Value lower_constant_tensor(Lowering *l, const Expr *expr)
{
    const uint32_t width = type_width(expr->type), size = expr->type->shape.rank ? expr->type->shape.sizes[0] : 1;
    const bool is_identity = expr->kind == EXPR_IDENTITY;
    Ref *scalars = scalars_new(l, width);
    for (uint32_t i = 0; i < width; i++)
        scalars[i] = scalar_number(l->f, l->real, is_identity ? i / size == i % size : expr->real);
    const Ein delta = {EIN_DELTA, expr->type, .owner = l->f, .scalars = scalars};
    return (Value){expr->type, scalars, is_identity ? ein_add(&l->shared->graph, delta) : NULL};
}

static Value lower_variable(Lowering *l, const Symbol *symbol)
{
    Value value = lookup(l, symbol);
    if (l->shared->options->listing && !value.ein) {
        value.ein = ein_of(l, value);
        value.ein->name = symbol->name;
    }
    return value;
}

static Value coerce(Lowering *l, Value value, const Type *type)
{
    if (type_is_structure(type) || value.type->kind == TYPE_DYNAMIC) {
        value.type = type;
        return value;
    }
    const bool grows = type->kind == TYPE_DYNAMIC;
    Ref *scalars = scalars_new(l, type_width(value.type));
    for (uint32_t i = 0; i < type_width(value.type); i++)
        scalars[i] = scalar_convert(l->f, type_scalar(l, grows ? type->element : type, i), value.scalars[i]);
    return grows ? sequence_to_dynamic(l, type, (Value){value.type, scalars}) : (Value){type, scalars};
}

static Value lower_user_call(Lowering *l, const Expr *call)
{
    const Value *arguments = lower_exprs(l, call->operands);
    if (call->type->kind != TYPE_FIELD || call->function->result->kind == TYPE_FIELD)
        return lower_call(l, call->function, arguments);
    return lower_ein(l, (Ein){EIN_CALL, call->type, call->operands.count, .function = call->function}, arguments);
}

Value lower_formula(Lowering *l, const Expr *formula, const Ref *position)
{
    const uint32_t mark = l->trail.count;
    declare(l, formula->symbol->number, (Value){formula->symbol->type, position});
    const Value value = lower_expr(l, formula->operands.items[0]);
    unwind(l, mark);
    return value;
}

static Value lower_probe(Lowering *l, const Expr *probe)
{
    const Value *operands = lower_exprs(l, probe->operands);
    Value value = {probe->type, expand_probe(l, operands[0].ein, operands[1].scalars, probe->span)};
    if (l->shared->options->listing) {
        Ein *position = ein_of(l, operands[1]);
        list_node(l, position);
        value.ein = ein_of(l, value);
        value.ein->name = arena_printf(l->arena, "%%%u at %%%u", operands[0].ein->number, position->number);
        list_node(l, value.ein);
    }
    return value;
}

static Value lower_conditional(Lowering *l, const Expr *expr)
{
    const Ref branch = scalar_if(l->f, lower_expr(l, expr->operands.items[0]).scalars[0]);
    const Value then = lower_expr(l, expr->operands.items[1]);
    scalar_else(l->f, branch);
    const Value otherwise = lower_expr(l, expr->operands.items[2]);
    scalar_end_if(l->f, branch);
    return merge_values(l, branch, then, otherwise);
}

static Value lower_fixed_sequence(Lowering *l, const Expr *expr)
{
    Refs scalars = {arena_new(l->arena, Ref), 0, 1};
    list_each (element, expr->operands)
        refs_add(l, &scalars, lower_expr(l, *element));
    return (Value){expr->type, scalars.items};
}

static Value lower_subscript(Lowering *l, const Expr *expr)
{
    const Value *operands = lower_exprs(l, expr->operands);
    return sequence_subscript(l, operands[0], operands[1].scalars[0], expr->span);
}

/* In a pass over a strand set, the only strand in reach is the one in the pack. */
static Value lower_member(Lowering *l, const Expr *expr)
{
    const Ref row = lower_expr(l, expr->operands.items[0]).scalars[0];
    return l->outer ? storage_load_state(l, expr->symbol) : storage_load_neighbour(l, expr->symbol, row);
}

/* The expressions that are one EIN node over their operands. */
static Value lower_node(Lowering *l, const Expr *expr)
{
    Ein model = {EIN_STACK, expr->type, expr->kind == EXPR_FORMULA ? 0 : expr->operands.count};
    switch (expr->kind) {
    case EXPR_KERNEL:
        model.kind = EIN_KERNEL;
        model.kernel = expr->kernel;
        break;
    case EXPR_LOAD:
        model.kind = EIN_IMAGE;
        model.image = storage_image(l, expr->type, -1, expr->string, expr->span);
        break;
    case EXPR_FORMULA:
        model.kind = EIN_FORMULA;
        model.formula = expr;
        break;
    case EXPR_SLICE:
        model.kind = EIN_SLICE;
        model.indices = expr->indices;
        break;
    default: break;
    }
    return lower_ein(l, model, model.count ? lower_exprs(l, expr->operands) : NULL);
}

static Value lower_by_kind(Lowering *l, const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_BOOL:
    case EXPR_INT: return value_of(l, expr->type, scalar_int(l->f, type_scalar(l, expr->type, 0), expr->integer));
    case EXPR_STRING: return value_of(l, expr->type, storage_string(l, expr->string));
    case EXPR_REAL:
    case EXPR_IDENTITY: return lower_constant_tensor(l, expr);
    case EXPR_VARIABLE: return lower_variable(l, expr->symbol);
    case EXPR_COERCE: return coerce(l, lower_expr(l, expr->operands.items[0]), expr->type);
    case EXPR_BUILTIN: return lower_builtin(l, expr);
    case EXPR_CALL: return lower_user_call(l, expr);
    case EXPR_PROBE: return lower_probe(l, expr);
    case EXPR_CONDITIONAL: return lower_conditional(l, expr);
    case EXPR_SEQUENCE: return lower_fixed_sequence(l, expr);
    case EXPR_SUBSCRIPT: return lower_subscript(l, expr);
    case EXPR_RANGE:
    case EXPR_COMPREHENSION: return lower_sequence(l, expr);
    case EXPR_REDUCE: return lower_reduction(l, expr);
    case EXPR_MEMBER: return lower_member(l, expr);
    case EXPR_SPHERE: return lower_sphere(l, expr);
    case EXPR_LOAD: return expr->type->kind == TYPE_IMAGE ? lower_node(l, expr) : storage_load_file(l, expr);
    default: return lower_node(l, expr);
    }
}

Value lower_expr(Lowering *l, const Expr *expr)
{
    lowering_tick(l, expr->span);
    const Span outer = l->f->at;
    l->f->at = expr->span;
    const Value value = lower_by_kind(l, expr);
    l->f->at = outer;
    return value;
}
