/* Reductions: a loop over a sequence, or a parallel pass over a strand set. */
#include <math.h>

#include "ein/lowering.h"
#include "ein/walk.h"

static Ref identity_of(ScalarFunction *f, ReduceKind kind, ScalarType type)
{
    const int64_t largest = type == SCALAR_I32 ? INT32_MAX : INT64_MAX;
    if (kind != REDUCE_MIN && kind != REDUCE_MAX)
        return scalar_number(f, type, kind == REDUCE_ALL || kind == REDUCE_PRODUCT);
    if (scalar_is_real(type))
        return scalar_number(f, type, kind == REDUCE_MIN ? INFINITY : -INFINITY);
    return scalar_int(f, type, kind == REDUCE_MIN ? largest : -largest - 1);
}

/* Welford's recurrence: a step of the sum of squared differences, with the mean carried beside it. */
static Ref add_squared_difference(ScalarFunction *f, Ref loop, Ref total, Ref term, Ref count)
{
    const ScalarType type = scalar_type(f, term);
    const Ref mean = scalar_carry(f, loop, scalar_number(f, type, 0)), before = scalar_binary(f, OP_SUB, term, mean);
    const Ref next = scalar_binary(f, OP_ADD, mean, scalar_binary(f, OP_DIV, before, scalar_convert(f, type, count)));
    scalar_set_next(f, mean, next);
    return scalar_binary(f, OP_ADD, total, scalar_binary(f, OP_MUL, before, scalar_binary(f, OP_SUB, term, next)));
}

static Value fold_sequence(Lowering *l, const Expr *reduction)
{
    static const Op steps[] = {
        [REDUCE_ALL] = OP_AND, [REDUCE_EXISTS] = OP_OR, [REDUCE_SUM] = OP_ADD,  [REDUCE_PRODUCT] = OP_MUL,
        [REDUCE_MIN] = OP_MIN, [REDUCE_MAX] = OP_MAX,   [REDUCE_MEAN] = OP_ADD,
    };
    ScalarFunction *f = l->f;
    const ReduceKind kind = reduction->reduction;
    const ScalarType type = type_scalar(l, reduction->type, 0);
    const Expr *source = reduction->operands.items[0];
    const bool maps = source->kind == EXPR_COMPREHENSION;

    const Iteration iteration = iteration_begin(l, maps ? source->operands.items[0] : source);
    const uint32_t mark = l->trail.count;
    if (maps)
        declare(l, source->symbol->number, iteration.element);
    const Value element = maps ? lower_expr(l, source->operands.items[1]) : iteration.element;
    const Ref term = scalar_convert(f, type, element.scalars[0]);
    unwind(l, mark);
    const Ref total = scalar_carry(f, iteration.loop, identity_of(f, kind, type));
    const Ref count = scalar_carry(f, iteration.loop, scalar_int(f, SCALAR_I32, 0));
    const Ref counted = scalar_binary(f, OP_ADD, count, scalar_int(f, SCALAR_I32, 1));
    scalar_set_next(f, count, counted);
    scalar_set_next(f, total,
                    kind == REDUCE_VARIANCE ? add_squared_difference(f, iteration.loop, total, term, counted)
                                            : scalar_binary(f, steps[kind], total, term));
    iteration_end(l, &iteration, scalar_bool(f, true));

    const Ref result = scalar_final(f, total);
    if (kind != REDUCE_MEAN && kind != REDUCE_VARIANCE)
        return value_of(l, reduction->type, result);
    return value_of(l, reduction->type,
                    scalar_binary(f, OP_DIV, result, scalar_convert(f, type, scalar_final(f, count))));
}

/* ---- Strand sets ---- */

Ref pass_capture(Lowering *l, Ref outer)
{
    const Node node = scalar_node(l->outer->f, outer);
    if (node.op == OP_CONSTANT)
        return scalar_build(l->f, OP_CONSTANT, node.type, node.immediate, NULL, 0);
    uint32_t n = 0;
    while (n < l->captured.count && l->captured.items[n] != outer)
        n++;
    lowering_spend(l, n / 64);
    if (n == MAX_CAPTURES)
        lowering_refuse(
            l, l->at,
            arena_printf(l->arena, "this reduction uses more than %d scalars from the block around it", MAX_CAPTURES));
    if (n == l->captured.count)
        list_push(l->arena, l->captured, outer);
    return scalar_build(l->f, OP_GLOBAL, node.type, l->module->passes.items[0].arguments_offset + 8 * n, NULL, 0);
}

/* Finds what keeps a reduction out of an earlier pass: it prints, or it reads a value computed since. */
typedef struct {
    Walker walker;
    Lowering *l;
    Ref call;
    bool must_wait;
} Dependence;

static void notice_print(Walker *walker, const Stmt *stmt)
{
    Dependence *d = (Dependence *)walker;
    lowering_spend(d->l, 1);
    d->must_wait |= stmt->kind == STMT_PRINT;
}

static void notice_read(Walker *walker, const Expr *expr)
{
    Dependence *d = (Dependence *)walker;
    const Value value = expr->kind == EXPR_VARIABLE ? d->l->values[expr->symbol->number] : (Value){0};
    lowering_spend(d->l, 1 + (value.type ? type_width(value.type) : 0));
    if (!value.type)
        return;
    d->must_wait |= type_is_structure(value.type) && expr->symbol->kind == SYMBOL_LOCAL;
    for (uint32_t i = 0; i < type_width(value.type); i++) {
        const Op op = scalar_node(d->l->f, value.scalars[i]).op;
        d->must_wait |= value.scalars[i] > d->call && op != OP_CONSTANT && op != OP_GLOBAL;
    }
}

static bool can_join(Lowering *l, const OpenPass *pass, const Expr *body)
{
    if (!pass->call || scalar_node(l->f, pass->call).region != l->f->region)
        return false;
    Dependence dependence = {{notice_print, notice_read, l->arena}, l, pass->call};
    walk_expr(&dependence.walker, body);
    return !dependence.must_wait;
}

static OpenPass open_pass(Lowering *l, StrandSet set)
{
    Module *module = l->module;
    lowering_spend(l, l->shared->program->symbol_count); /* each has a place in the pass */
    Lowering *inner = lowering_new(l->shared, ENTRY_COUNT, arena_printf(l->arena, "reduce_%u", module->passes.count));
    inner->outer = l;
    inner->at = l->at;
    list_push(l->arena, l->shared->passes, inner);
    /* Passes never overlap, so they share the room for their arguments. */
    const uint32_t arguments =
        module->passes.count ? module->passes.items[0].arguments_offset : storage_reserve_global(l, 8 * MAX_CAPTURES);
    list_push(l->arena, module->passes, (ReducePass){set, l->shared->result->entries.count - 1, arguments});
    const uint32_t site = module->passes.count - 1;
    return (OpenPass){lower_service(l, OP_SERVICE, SERVICE_REDUCE, site, (Refs){0}), site, inner};
}

static Value reduce_strands(Lowering *l, const Expr *reduction)
{
    const Expr *comprehension = reduction->operands.items[0], *body = comprehension->operands.items[1];
    const StrandSet set = comprehension->operands.items[0]->set;
    OpenPass *open = &l->passes[set];
    if (!can_join(l, open, body))
        *open = open_pass(l, set);

    Lowering *inner = open->inner;
    declare(inner, comprehension->symbol->number, value_zero(inner, comprehension->symbol->type));
    const ScalarType type = type_scalar(l, reduction->type, 0);
    const Ref term = scalar_convert(inner->f, type, lower_expr(inner, body).scalars[0]);
    ReducePass *pass = &l->module->passes.items[open->site];
    const uint32_t number = pass->reductions.count;
    list_push(l->arena, inner->terms, term);
    list_push(l->arena, pass->reductions, (Reduction){reduction->reduction, storage_type(l, reduction->type).kind});

    Node *call = &l->f->nodes.items[open->call];
    call->args = inner->captured.items;
    call->count = pass->argument_count = inner->captured.count;
    const uint32_t cells = call->count > number ? call->count : number + 1;
    l->module->cell_count = cells > l->module->cell_count ? cells : l->module->cell_count;
    return value_of(l, reduction->type, scalar_result(l->f, type, open->call, number));
}

/* The terms go to their cells last, because any service that computes a term uses the same cells. */
void finish_passes(const Shared *shared)
{
    list_each (pass, shared->passes)
        for (uint32_t n = 0; n < (*pass)->terms.count; n++)
            scalar_build((*pass)->f, OP_SET_CELL, SCALAR_VOID, n, &(*pass)->terms.items[n], 1);
}

Value lower_reduction(Lowering *l, const Expr *reduction)
{
    const Expr *source = reduction->operands.items[0];
    const bool over_strands = source->kind == EXPR_COMPREHENSION && source->operands.items[0]->kind == EXPR_STRAND_SET;
    return over_strands ? reduce_strands(l, reduction) : fold_sequence(l, reduction);
}
