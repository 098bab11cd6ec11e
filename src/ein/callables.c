/* Calls across the border of a program: of its functions and fields by the host, and of the host's functions. */
#include <string.h>

#include "ein/expand.h"
#include "ein/lowering.h"
#include "ein/walk.h"

static const char *add_operand(Lowering *l, Callable *callable, const char *name, const Type *type, Variable *operand)
{
    if (!type_is_numeric(type))
        return arena_printf(l->arena, "a value of type %s cannot pass between a host and a program",
                            type_name(l->arena, type, l->shared->program->dialect));
    *operand = (Variable){name, storage_type(l, type), callable->columns};
    callable->columns += operand->type.width;
    return callable->columns > MAX_CALL_COLUMNS ? "its arguments and result are too large" : NULL;
}

static const char *add_parameter(Lowering *l, Callable *callable, const char *name, const Type *type)
{
    list_push(l->arena, callable->parameters, (Variable){0});
    return add_operand(l, callable, name, type, &callable->parameters.items[callable->parameters.count - 1]);
}

/* Returns why the host cannot call it, or NULL. */
static const char *add_operands(Lowering *l, Callable *callable, const Export *export)
{
    const Function *function = export->function;
    if (!export->field && !function)
        return "it is generic";
    const char *obstacle = NULL;
    if (export->field)
        obstacle = add_parameter(l, callable, "position", position_type(l->arena, export->field->type->dim));
    for (uint32_t i = 0; function && i < function->parameters.count && !obstacle; i++)
        obstacle = add_parameter(l, callable, function->parameters.items[i]->name, function->parameters.items[i]->type);
    const Type *result = function ? function->result : tensor_type(l->arena, &export->field->type->shape);
    return obstacle ? obstacle : add_operand(l, callable, export->name, result, &callable->result);
}

typedef struct {
    Walker walker;
    Lowering *l;
} StringSurvey;

static void number_string(Walker *walker, const Expr *expr)
{
    if (expr->kind == EXPR_STRING)
        storage_string(((StringSurvey *)walker)->l, expr->string);
}

void list_callables(Lowering *l)
{
    /* A world numbers its own strings after the module's, so a call that is compiled later may not add any. */
    StringSurvey survey = {{.on_expr = number_string}, l};
    list_each (export, l->shared->program->exports) {
        Callable callable = {export->name, export->span, .is_field = export->field != NULL};
        callable.is_extern = export->function && export->function->is_extern;
        callable.obstacle = add_operands(l, &callable, export);
        list_push(l->arena, l->module->callables, callable);
        if (callable.obstacle)
            continue;
        survey.walker.arena = l->arena;
        if (export->function)
            walk_block(&survey.walker, export->function->body);
        else if (export->field && export->field->value)
            walk_expr(&survey.walker, export->field->value);
    }
}

/* ---- The host calls the program ---- */

static ScalarType column_type(const Lowering *l, const Variable *operand)
{
    const bool is_wide = call_scalar_bytes(l->module) == 8;
    if (operand->type.kind == VALUE_REAL)
        return is_wide ? SCALAR_F64 : SCALAR_F32;
    return is_wide ? SCALAR_I64 : SCALAR_I32;
}

static uint32_t column_offset(const Lowering *l, const Variable *operand, uint32_t scalar)
{
    return (operand->offset + scalar) * CALL_PACKS * call_scalar_bytes(l->module);
}

static Value load_argument(Lowering *l, const Variable *operand, const Type *type)
{
    const ScalarType carrier = column_type(l, operand);
    Ref *scalars = scalars_new(l, operand->type.width);
    for (uint32_t i = 0; i < operand->type.width; i++) {
        const Ref loaded = scalar_build(l->f, OP_STATE, carrier, column_offset(l, operand, i), NULL, 0);
        scalars[i] = operand->type.kind == VALUE_BOOL ? scalar_binary(l->f, OP_LT, scalar_int(l->f, carrier, 0), loaded)
                                                      : scalar_convert(l->f, type_scalar(l, type, i), loaded);
    }
    return (Value){type, scalars};
}

static void store_result(Lowering *l, const Variable *operand, const Ref *scalars)
{
    ScalarFunction *f = l->f;
    const ScalarType carrier = column_type(l, operand);
    for (uint32_t i = 0; i < operand->type.width; i++) {
        const Ref carried = operand->type.kind == VALUE_BOOL
                                ? scalar_select(f, scalars[i], scalar_int(f, carrier, 1), scalar_int(f, carrier, 0))
                                : scalar_convert(f, carrier, scalars[i]);
        scalar_build(f, OP_SET_STATE, SCALAR_VOID, column_offset(l, operand, i), &carried, 1);
    }
}

void lower_callee(Shared *shared, uint32_t index)
{
    list_each (entry, shared->result->entries)
        *entry = NULL;
    Lowering *l = lowering_new(shared, ENTRY_CALL, "call");
    const Export *export = &shared->program->exports.items[index];
    const Callable *callable = &l->module->callables.items[index];
    const uint32_t file_count = l->module->images.count + l->module->sequence_files.count;
    shared->work = 0;
    lowering_tick(l, export->span);
    if (export->field) {
        const Type *position = position_type(l->arena, export->field->type->dim);
        const Ref *at = load_argument(l, callable->parameters.items, position).scalars;
        store_result(l, &callable->result, expand_probe(l, lookup(l, export->field).ein, at, export->span));
    } else {
        Value *arguments = arena_array(l->arena, Value, callable->parameters.count);
        for (uint32_t i = 0; i < callable->parameters.count; i++)
            arguments[i] =
                load_argument(l, &callable->parameters.items[i], export->function->parameters.items[i]->type);
        store_result(l, &callable->result, lower_call(l, export->function, arguments).scalars);
    }
    if (l->module->images.count + l->module->sequence_files.count != file_count)
        lowering_refuse(l, export->span, "the host cannot call this, as it alone loads some file; load it in a global");
}

/* ---- The program calls the host ---- */

Value lower_extern_call(Lowering *l, const Function *function, const Value *arguments)
{
    Refs operands = {0};
    for (uint32_t i = 0; i < function->parameters.count; i++)
        refs_add(l, &operands, arguments[i]);
    const uint32_t width = type_width(function->result);
    if (l->module->cell_count < width)
        l->module->cell_count = width;
    const Ref call = lower_service(l, OP_QUERY, SERVICE_EXTERN, function->export, operands);
    Ref *scalars = scalars_new(l, width);
    for (uint32_t i = 0; i < width; i++)
        scalars[i] = scalar_result(l->f, type_scalar(l, function->result, i), call, i);
    return (Value){function->result, scalars};
}
