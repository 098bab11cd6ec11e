/* Calls of builtins: an operator in index notation, or the routine that a definition `@name` stands for. */
#include <string.h>

#include "ein/expand.h"
#include "ein/lowering.h"
#include "scalar/probe.h"

/* `variant` tells apart the builtins that share a routine. */
typedef Value Routine(Lowering *l, const Expr *call, const Value *operands, int variant);

static Value divide(Lowering *l, const Expr *call, const Value *operands, int op)
{
    const Ref divisor = operands[1].scalars[0];
    const Ref by_zero = scalar_binary(l->f, OP_EQ, divisor, scalar_int(l->f, l->integer, 0));
    lower_failure(l, by_zero, (FailureSite){FAILURE_DIVISION, call->span}, 0, 0);
    return value_of(l, call->type, scalar_binary(l->f, op, operands[0].scalars[0], divisor));
}

static Value convert(Lowering *l, const Expr *call, const Value *operands, int op)
{
    return value_of(l, call->type, scalar_build(l->f, op, type_scalar(l, call->type, 0), 0, operands[0].scalars, 1));
}

static Value node(Lowering *l, const Expr *call, const Value *operands, int kind)
{
    return lower_ein(l, (Ein){kind, call->type, call->operands.count}, operands);
}

static Value convolve(Lowering *l, const Expr *call, const Value *operands, int kind)
{
    const bool kernel_first = operands[0].type->kind == TYPE_KERNEL;
    return node(l, call, (Value[]){operands[kernel_first], operands[!kernel_first]}, kind);
}

/* The outermost control decides, because it leaves every index in range. */
static Value control_border(Lowering *l, const Expr *call, const Value *operands, int border)
{
    const Ein image = {EIN_IMAGE, call->type, call->operands.count - 1, .image = operands[0].ein->image,
                       .border = border};
    return lower_ein(l, image, operands + 1);
}

static Value inside(Lowering *l, const Expr *call, const Value *operands, int unused)
{
    (void)unused;
    return value_of(l, call->type, expand_inside(l, operands[1].ein, operands[0].scalars, call->span));
}

static Value size(Lowering *l, const Expr *call, const Value *operands, int unused)
{
    (void)unused;
    if (operands[0].type->kind != TYPE_IMAGE)
        return value_of(l, call->type, sequence_length(l, operands[0]));
    Ref *sizes = arena_array(l->arena, Ref, operands[0].type->dim);
    for (uint32_t axis = 0; axis < operands[0].type->dim; axis++)
        sizes[axis] = scalar_convert(l->f, l->integer, probe_image_size(l->f, operands[0].ein->image, axis));
    return (Value){call->type, sizes};
}

enum { PREPEND, APPEND, CONCATENATE };

static Value join(Lowering *l, const Expr *call, const Value *operands, int how)
{
    (void)call;
    if (how == CONCATENATE)
        return sequence_concatenate(l, operands[0], operands[1]);
    return sequence_extend(l, operands[how == PREPEND], operands[how == APPEND], how == APPEND);
}

/* Global code can change the counts, so there the call keeps its place. */
static Value count(Lowering *l, const Expr *call, const Value *operands, int set)
{
    (void)operands;
    const Ref counts = lower_service(l, in_global_code(l) ? OP_SERVICE : OP_QUERY, SERVICE_COUNT, 0, (Refs){0});
    const Ref active = scalar_result(l->f, SCALAR_I64, counts, 0), stable = scalar_result(l->f, SCALAR_I64, counts, 1);
    const Ref number = set == SET_ALL      ? scalar_binary(l->f, OP_ADD, active, stable)
                       : set == SET_ACTIVE ? active
                                           : stable;
    return value_of(l, call->type, scalar_convert(l->f, l->integer, number));
}

static const struct {
    const char *definition;
    Routine *routine;
    int variant;
} routines[] = {
    {"@quotient", divide, OP_DIV},
    {"@remainder", divide, OP_REM},
    {"@int", convert, OP_SATURATE},
    {"@random", convert, OP_RANDOM},
    {"@evals", node, EIN_EIGENVALUES},
    {"@evecs", node, EIN_EIGENVECTORS},
    {"@compose", node, EIN_COMPOSE},
    {"@convolve", convolve, EIN_CONVOLVE},
    {"@clamp", control_border, BORDER_CLAMP},
    {"@mirror", control_border, BORDER_MIRROR},
    {"@wrap", control_border, BORDER_WRAP},
    {"@border", control_border, BORDER_ZERO},
    {"@inside", inside},
    {"@size", size},
    {"@length", size},
    {"@prepend", join, PREPEND},
    {"@append", join, APPEND},
    {"@concatenate", join, CONCATENATE},
    {"@active", count, SET_ACTIVE},
    {"@stable", count, SET_STABLE},
    {"@strands", count, SET_ALL},
};

static size_t routine_of(const Builtin *builtin)
{
    size_t i = builtin->definition[0] == '@' ? 0 : COUNT_OF(routines);
    while (i < COUNT_OF(routines) && strcmp(routines[i].definition, builtin->definition) != 0)
        i++;
    return i;
}

bool builtin_counts_strands(const Builtin *builtin)
{
    return routine_of(builtin) < COUNT_OF(routines) && routines[routine_of(builtin)].routine == count;
}

Value lower_builtin(Lowering *l, const Expr *call)
{
    const Value *operands = lower_exprs(l, call->operands);
    const size_t i = routine_of(call->builtin);
    if (i < COUNT_OF(routines))
        return routines[i].routine(l, call, operands, routines[i].variant);
    const Operator *definition = ein_definition(&l->shared->graph, call->builtin);
    return lower_ein(l, (Ein){EIN_APPLY, call->type, call->operands.count, .definition = definition}, operands);
}
