/* Statements. Leaving early sets HAS_LEFT, and whatever follows runs only where that is false. */
#include "ein/lowering.h"
#include "ein/walk.h"

typedef LIST(Branch) Branches;

static void lower_block(Lowering *l, Block block);

static bool all_have_left(const Lowering *l) { return scalar_equals(l->f, hidden_scalar(l, HAS_LEFT), true); }
static void leave(Lowering *l) { assign_hidden(l, HAS_LEFT, scalar_bool(l->f, true)); }

static void check_output(Lowering *l, const Symbol *symbol, Value value, Span at)
{
    Ref all_numbers = scalar_bool(l->f, true);
    lowering_spend(l, type_width(value.type));
    for (uint32_t i = 0; i < type_width(value.type); i++)
        if (scalar_is_real(scalar_type(l->f, value.scalars[i])))
            all_numbers = scalar_binary(l->f, OP_AND, all_numbers,
                                        scalar_binary(l->f, OP_EQ, value.scalars[i], value.scalars[i]));
    lower_failure(l, scalar_unary(l->f, OP_NOT, all_numbers), (FailureSite){FAILURE_NAN_OUTPUT, at, symbol->name}, 0,
                  0);
}

void lower_store(Lowering *l, const Symbol *symbol, Value value, Span at, bool is_declaration)
{
    if (symbol->is_output && l->shared->options->check)
        check_output(l, symbol, value, at);
    const uint32_t state = l->shared->homes[symbol->number].state;
    if (state && (l->entry == ENTRY_CREATE || !is_declaration))
        list_push(l->arena, l->module->assignments, (Assignment){state - 1, l->entry, at});
    if (is_declaration) {
        declare(l, symbol->number, value);
        return;
    }
    lookup(l, symbol); /* a merge may need the old value */
    assign(l, symbol->number, value);
}

/* ---- Loops ---- */

typedef struct {
    Walker walker;
    Lowering *l;
    Ref loop;
    Bindings carried;
    Map seen;
    bool leaves, returns;
} LoopSurvey;

static void carry_variable(LoopSurvey *survey, uint32_t variable)
{
    Lowering *l = survey->l;
    const Value carried = carry_value(l, survey->loop, l->values[variable]);
    list_push(l->arena, survey->carried, (Binding){variable, carried});
    assign(l, variable, carried);
}

static void survey_statement(Walker *walker, const Stmt *stmt)
{
    LoopSurvey *survey = (LoopSurvey *)walker;
    lowering_spend(survey->l, 1);
    survey->leaves |= stmt->kind >= STMT_STABILIZE;
    survey->returns |= stmt->kind == STMT_RETURN;
    if ((stmt->kind != STMT_DECLARE && stmt->kind != STMT_ASSIGN) || map_get(&survey->seen, stmt->symbol->number))
        return;
    map_put(survey->l->arena, &survey->seen, stmt->symbol->number, 1);
    if (stmt->kind == STMT_ASSIGN) {
        lookup(survey->l, stmt->symbol);
        carry_variable(survey, stmt->symbol->number);
    }
}

/* A lane goes round again only if it has not left, so inside the loop these keep their first values. */
static void carry_exit(LoopSurvey *survey, HiddenVariable which)
{
    const uint32_t variable = hidden_variable(survey->l, which);
    const Value first = survey->l->values[variable];
    carry_variable(survey, variable);
    assign(survey->l, variable, first);
}

Bindings carry_assigned(Lowering *l, Ref loop, Block body, const Symbol *own)
{
    LoopSurvey survey = {{survey_statement}, l, loop};
    if (own)
        map_put(l->arena, &survey.seen, own->number, 1);
    walk_block(&survey.walker, body);
    if (survey.leaves)
        carry_exit(&survey, HAS_LEFT);
    if (survey.leaves || loop == l->f->step_loop)
        carry_exit(&survey, survey.returns ? RETURNED : STATUS);
    return survey.carried;
}

void finish_carries(Lowering *l, Bindings carried, uint32_t mark)
{
    list_each (binding, carried)
        binding->value = finish_carry(l, binding->value, l->values[binding->variable]);
    unwind(l, mark);
    list_each (binding, carried)
        assign(l, binding->variable, binding->value);
}

static void lower_foreach(Lowering *l, const Stmt *stmt)
{
    const Iteration iteration = iteration_begin(l, stmt->operands.items[0]);
    const uint32_t mark = l->trail.count;
    declare(l, stmt->symbol->number, iteration.element);
    const Bindings carried = carry_assigned(l, iteration.loop, stmt->body, stmt->symbol);
    lower_block(l, stmt->body);
    iteration_end(l, &iteration, scalar_unary(l->f, OP_NOT, hidden_scalar(l, HAS_LEFT)));
    finish_carries(l, carried, mark);
}

/* ---- Other statements ---- */

static void lower_stop(Lowering *l, StrandStatus status)
{
    l->module->has_die |= status == STRAND_DEAD;
    if (!in_global_code(l)) {
        assign_hidden(l, STATUS, scalar_int(l->f, SCALAR_I32, status));
        leave(l);
        return;
    }
    storage_flush_globals(l);
    lower_service(l, OP_SERVICE, status == STRAND_DEAD ? SERVICE_KILL_ALL : SERVICE_STABILIZE_ALL, 0, (Refs){0});
    for (size_t set = 0; set < COUNT_OF(l->passes); set++)
        l->passes[set].call = 0;
}

/* When the first side always leaves, the rest of the block belongs to the second, which stays open. */
static void lower_if(Lowering *l, const Stmt *stmt, Branches *open)
{
    const Ref condition = lower_expr(l, stmt->operands.items[0]).scalars[0];
    Branch branch = branch_begin(l, condition);
    lower_block(l, stmt->body);
    const bool stays_open = all_have_left(l) && !scalar_is_constant(l->f, condition);
    branch_else(l, &branch);
    lower_block(l, stmt->otherwise);
    if (stays_open)
        list_push(l->arena, *open, branch);
    else
        branch_end(l, &branch);
}

static void lower_statement(Lowering *l, const Stmt *stmt, Branches *open)
{
    lowering_tick(l, stmt->span);
    const Symbol *symbol = stmt->symbol;
    switch (stmt->kind) {
    case STMT_BLOCK: lower_block(l, stmt->body); break;
    case STMT_DECLARE:
        declare(l, symbol->number, symbol->value ? lower_expr(l, symbol->value) : value_zero(l, symbol->type));
        break;
    case STMT_ASSIGN: lower_store(l, symbol, lower_expr(l, stmt->operands.items[0]), stmt->span, false); break;
    case STMT_IF: lower_if(l, stmt, open); break;
    case STMT_FOREACH: lower_foreach(l, stmt); break;
    case STMT_PRINT: lower_print(l, stmt->operands); break;
    case STMT_NEW:
        lower_service(l, OP_SERVICE, SERVICE_NEW, 0, lower_new_strand(l, lower_exprs(l, stmt->operands)));
        break;
    case STMT_STABILIZE: lower_stop(l, STRAND_STABLE); break;
    case STMT_DIE: lower_stop(l, STRAND_DEAD); break;
    case STMT_CONTINUE: leave(l); break;
    case STMT_RETURN: {
        const Value result = lower_expr(l, stmt->operands.items[0]);
        assign(l, hidden_variable(l, RETURNED), result);
        leave(l);
        break;
    }
    }
}

static void lower_block(Lowering *l, Block block)
{
    Branches open = {0};
    const Span outer = l->f->at;
    for (uint32_t i = 0; i < block.count && !all_have_left(l); i++) {
        l->f->at = block.items[i]->span;
        const Ref has_left = hidden_scalar(l, HAS_LEFT);
        if (!scalar_is_constant(l->f, has_left)) {
            Branch rest = branch_begin(l, has_left);
            leave(l);
            branch_else(l, &rest);
            assign_hidden(l, HAS_LEFT, scalar_bool(l->f, false));
            list_push(l->arena, open, rest);
        }
        lower_statement(l, block.items[i], &open);
    }
    while (open.count)
        branch_end(l, &open.items[--open.count]);
    l->f->at = outer;
}

Value lower_call(Lowering *l, const Function *function, const Value *arguments)
{
    if (function->is_extern)
        return lower_extern_call(l, function, arguments);
    const uint32_t mark = l->trail.count;
    for (uint32_t i = 0; i < function->parameters.count; i++)
        declare(l, function->parameters.items[i]->number, arguments[i]);
    declare_hidden(l, HAS_LEFT, scalar_bool(l->f, false));
    declare(l, hidden_variable(l, RETURNED), value_zero(l, function->result));
    lower_block(l, function->body);
    const Value result = l->values[hidden_variable(l, RETURNED)];
    unwind(l, mark);
    if (type_is_structure(result.type) && !result.ein)
        lowering_refuse(l, l->at,
                        "a function that returns a field, an image or a kernel cannot choose between several");
    return result;
}

void lower_body(Lowering *l, const Stmt *body)
{
    if (!body)
        return;
    lower_block(l, body->body);
    assign_hidden(l, HAS_LEFT, scalar_bool(l->f, false));
}
