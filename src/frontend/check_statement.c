/* Checking statements, and following which code is reached and which variables have values. */
#include "frontend/checker.h"

static void check_statement(Checker *c, const Node *node, Block *block);

static bool in_strand_step(const Checker *c)
{
    return c->context.region == IN_STEP || c->context.region == IN_STABILIZE;
}

/* ---- Declarations ---- */

static const Type *inferred_type(Checker *c, const Node *node, const Expr *value)
{
    if (!value)
        return expr_error(c, node->name_span, "a 'var' takes its type from its initializer, so it needs one")->type;
    for (const Type *part = value->type; part; part = part->element)
        if (part == &empty_type)
            return expr_error(c, value->span, "'{}' does not say what it would hold; replace 'var' by a type")->type;
    return value->type;
}

static const char *storage_problem(const Node *node, SymbolKind kind, const Type *type)
{
    if (kind == SYMBOL_STATE && !type_is_value(type))
        return "a state variable holds a value";
    if (kind != SYMBOL_LOCAL && type->kind == TYPE_SEQUENCE && type_holds(type, TYPE_DYNAMIC))
        return "only a local variable can hold a sequence of dynamic sequences";
    if (node->kind == NODE_OUTPUT && type_holds(type, TYPE_STRING))
        return "an output holds numbers";
    if (type_is_structure(type) && !node->children.count)
        return "an image, kernel or field can never be assigned, so it needs an initializer";
    return NULL;
}

SymbolFacts *check_declaration(Checker *c, const Node *node, SymbolKind kind)
{
    const uint32_t prints = c->print_count;
    const Type *type = is_var(c, node->type) ? NULL : check_type(c, node->type);
    Expr *value = node->children.count ? check_expression(c, child(node, 0), type) : NULL;
    if (!type)
        type = inferred_type(c, node, value);
    else if (value)
        value = require_type(c, value, type, "the value of '%s'", node->name->text);
    const char *problem = storage_problem(node, kind, type);
    if (problem)
        type =
            expr_error(c, node->name_span, "'%s' is %s, but %s", node->name->text, show_type(c, type), problem)->type;
    else if (!value && c->program->dialect == 1 && type->kind != TYPE_ERROR && !c->syntax->is_damaged)
        diag_error(c->diagnostics, node->name_span, "in version 1, '%s' needs an initializer", node->name->text);
    SymbolFacts *variable = declare_variable(c, kind, node, type);
    variable->symbol.value = value;
    if (value && !is_error(value) && type->kind == TYPE_FIELD)
        variable->symbol.type = value->type; /* which knows the true continuity */
    variable->is_unassigned = variable->starts_unassigned =
        !value && c->program->dialect == 2 && type->kind != TYPE_ERROR && !node->name->is_suspect;
    variable->may_be_unused = c->print_count > prints;
    return variable;
}

/* ---- Assignments ---- */

static const char *assignment_problem(const Checker *c, const Binding *binding)
{
    if (binding->kind != BOUND_VARIABLE)
        return binding->kind == BOUND_FUNCTION ? "it is a function" : "it is a generic variable";
    const Symbol *symbol = &binding->variable->symbol;
    const bool in_global_block = c->context.region == IN_GLOBAL_INITIALIZE || c->context.region == IN_GLOBAL_STEP;
    if (symbol->kind == SYMBOL_CONST)
        return "it is a constant";
    if (binding->variable->is_parameter)
        return "it is a parameter; copy it to a variable";
    if (type_is_structure(symbol->type))
        return "images, kernels and fields are fixed where they are declared";
    if ((symbol->kind == SYMBOL_INPUT || symbol->kind == SYMBOL_GLOBAL) && !in_global_block)
        return "inputs and globals change only in global blocks";
    return NULL;
}

static void check_assignment(Checker *c, const Node *node, Stmt *stmt)
{
    const Binding *binding = scope_lookup(c, node->name);
    const char *problem = binding ? assignment_problem(c, binding) : NULL;
    if (!binding)
        report_undeclared(c, node, "variable");
    if (problem) {
        diag_error(c->diagnostics, node->name_span, "'%s' cannot be assigned here: %s", node->name->text, problem);
        diag_note(c->diagnostics, binding->span, "it is declared here");
    }
    if (!binding || problem) {
        if (!binding || binding->kind == BOUND_VARIABLE)
            check_expression(c, child(node, 0), &error_type);
        return;
    }
    SymbolFacts *variable = binding->variable;
    const Type *type = variable->symbol.type;
    const uint32_t prints = c->print_count;
    Expr *value = check_expression(c, child(node, 0), type);
    list_push(c->arena, stmt->operands, require_type(c, value, type, "the new value of '%s'", node->name->text));
    stmt->symbol = &variable->symbol;
    variable->symbol.is_assigned = true;
    variable->may_be_unused |= c->print_count > prints;
    note_assigned(c, variable);
}

/* ---- Control ---- */

/* Checks code that may not run, and leaves the state as it was before. Returns whether the end is reached. */
static bool check_branch(Checker *c, const Node *node, Block *block, FactsList *assigned)
{
    const uint32_t first = c->assigned.count;
    const bool was_unreachable = c->context.is_unreachable;
    c->context.branches++;
    if (node)
        check_body_of(c, node, block);
    c->context.branches--;
    c->size += c->assigned.count - first;
    while (c->assigned.count > first) {
        SymbolFacts *variable = c->assigned.items[--c->assigned.count];
        variable->is_unassigned = variable->starts_unassigned;
        list_push(c->arena, *assigned, variable);
    }
    const bool ends = !c->context.is_unreachable;
    c->context.is_unreachable = was_unreachable;
    return ends;
}

static void check_if(Checker *c, const Node *node, Stmt *stmt)
{
    Expr *condition = require_type(c, check_expression(c, child(node, 0), NULL), &bool_type, "a condition");
    list_push(c->arena, stmt->operands, condition);
    FactsList by_then = {0};
    FactsList by_else = {0};
    const bool then_ends = check_branch(c, child(node, 1), &stmt->body, &by_then);
    const bool else_ends =
        check_branch(c, node->children.count > 2 ? child(node, 2) : NULL, &stmt->otherwise, &by_else);
    c->context.is_unreachable = !then_ends && !else_ends;
    c->marks++;
    list_each (variable, by_then) {
        (*variable)->mark = c->marks;
        if (!else_ends)
            note_assigned(c, *variable);
    }
    list_each (variable, by_else)
        if (!then_ends || (*variable)->mark == c->marks)
            note_assigned(c, *variable);
}

static Expr *check_loop_source(Checker *c, const Node *iterator)
{
    const Type *declared = is_var(c, iterator->type) ? NULL : check_type(c, iterator->type);
    const bool is_element =
        declared && declared->kind != TYPE_ERROR && !type_is_structure(declared) && !type_holds(declared, TYPE_DYNAMIC);
    const Type *hint = is_element ? dynamic_type(c->arena, declared) : declared;
    Expr *source = check_expression(c, child(iterator, 0), hint);
    if (!declared)
        return inferred_type(c, iterator, source)->kind == TYPE_ERROR ? expr_silent_error(c, source->span) : source;
    if (declared->kind == TYPE_ERROR)
        return expr_silent_error(c, source->span);
    if (source->type == &empty_type && is_element)
        return expr_coerce(c, source, sequence_type(c->arena, declared, 0));
    if (!type_is_sequence(source->type) || type_equal(source->type->element, declared))
        return source;
    return expr_error(c, iterator->type->span, "'%s' must have the type of the elements, %s, not %s",
                      iterator->name->text, show_type(c, source->type->element), show_type(c, declared));
}

/* Gives the loop a variable of its own, from which the body declares the one that it assigns. */
static void separate_loop_variable(Checker *c, const Node *iterator, Stmt *loop)
{
    Stmt *copy = arena_new(c->arena, Stmt);
    *copy = (Stmt){STMT_DECLARE, iterator->span, loop->symbol};
    const uint32_t scope = scope_open(c);
    SymbolFacts *element = declare_variable(c, SYMBOL_LOCAL, iterator, loop->symbol->type);
    scope_close(c, scope);
    copy->symbol->value = read_variable(c, element, iterator->name_span);
    Block body = {0};
    list_push(c->arena, body, copy);
    list_each (stmt, loop->body)
        list_push(c->arena, body, *stmt);
    loop->symbol = &element->symbol;
    loop->body = body;
}

static void check_foreach(Checker *c, const Node *node, Stmt *stmt)
{
    Expr *source = check_loop_source(c, child(node, 0));
    list_push(c->arena, stmt->operands, source);
    const uint32_t scope = scope_open(c);
    stmt->symbol = &declare_iterator(c, child(node, 0), source)->symbol;
    c->context.loops++;
    check_branch(c, child(node, 1), &stmt->body, &(FactsList){0});
    c->context.loops--;
    scope_close(c, scope);
    if (stmt->symbol->is_assigned)
        separate_loop_variable(c, child(node, 0), stmt);
}

static void check_return(Checker *c, const Node *node, Stmt *stmt)
{
    if (!c->context.routine) {
        diag_error(c->diagnostics, node->span, "'return' can be used only in a function");
        if (in_strand_step(c))
            add_hint(c, "'continue;' leaves a method");
        return;
    }
    const Function *function = &c->context.routine->function;
    Expr *value = check_expression(c, child(node, 0), function->result);
    list_push(c->arena, stmt->operands, require_type(c, value, function->result, "the result of '%s'", function->name));
    if (type_is_structure(function->result) && c->context.branches)
        diag_error(c->diagnostics, node->span,
                   "%s cannot be chosen while the program runs, so its 'return' cannot be "
                   "under an 'if' or a 'foreach'",
                   show_type(c, function->result));
    c->context.is_unreachable = true;
}

/* ---- Strands ---- */

static void reject_in_grid(Checker *c, Span at, const char *keyword)
{
    if (!c->program->is_grid)
        return;
    diag_error(c->diagnostics, at, "'%s' cannot be used when the strands form a grid", keyword);
    diag_note(c->diagnostics, c->syntax->creation_keyword, "the grid is created here; for a collection, write '%s'",
              c->program->dialect == 1 ? "initially { ... }" : "create_collection");
}

Exprs check_strand_arguments(Checker *c, const Node *call)
{
    const Strand *strand = &c->program->strand;
    Exprs arguments = {0};
    const bool is_strand = call->name->text == strand->name;
    if (!is_strand && strand->name)
        diag_error(c->diagnostics, call->name_span, "undeclared strand '%s'; did you mean '%s'?", call->name->text,
                   strand->name);
    if (!is_strand ||
        !require_argument_count(c, call->span, strand->name, strand->parameters.count, call->children.count)) {
        abandon_call(c, call);
        return arguments;
    }
    for (uint32_t i = 0; i < call->children.count; i++) {
        const Type *type = strand->parameters.items[i]->type;
        Expr *argument = check_expression(c, child(call, i), type);
        list_push(c->arena, arguments, require_type(c, argument, type, "argument %u of '%s'", i + 1, strand->name));
    }
    return arguments;
}

static void check_new(Checker *c, const Node *node, Stmt *stmt)
{
    if (c->context.region != IN_STEP) {
        diag_error(c->diagnostics, node->span, "'new' can be used only in a strand's %s",
                   c->program->dialect == 1 ? "'update' method" : "'start' and 'update' methods");
        return;
    }
    reject_in_grid(c, node->span, "new");
    stmt->operands = check_strand_arguments(c, node);
}

/* `stabilize` or `die`. A global block goes on after them. */
static void check_stop(Checker *c, const Node *node, const char *keyword)
{
    c->stops_strands = true;
    if (c->context.region != IN_STEP && c->context.region != IN_GLOBAL_STEP)
        diag_error(c->diagnostics, node->span, "'%s' can be used only in %s", keyword,
                   c->program->dialect == 1 ? "the 'update' method and the 'global' block"
                                            : "'start' and 'update' methods and blocks");
    else if (node->kind == NODE_DIE)
        reject_in_grid(c, node->span, keyword);
    c->context.is_unreachable |= c->context.region != IN_GLOBAL_STEP;
}

static void check_continue(Checker *c, const Node *node)
{
    if (!in_strand_step(c) && c->context.region != IN_GLOBAL_STEP)
        diag_error(c->diagnostics, node->span,
                   "'continue' leaves a method or a global step, so it cannot be used in %s",
                   c->context.routine ? "a function" : "an 'initialize' block");
    c->context.is_unreachable = true;
}

static void check_print(Checker *c, const Node *node, Stmt *stmt)
{
    if (c->context.routine)
        c->context.routine->prints = true;
    list_each (argument, node->children) {
        Expr *value = check_expression(c, *argument, NULL);
        if (!type_is_value(value->type))
            diag_error(c->diagnostics, value->span, "only values can be printed, and %s is not one",
                       show_type(c, value->type));
        list_push(c->arena, stmt->operands, value);
    }
}

/* ---- Statements and blocks ---- */

static StmtKind check_by_kind(Checker *c, const Node *node, Stmt *stmt)
{
    switch (node->kind) {
    case NODE_VARIABLE: stmt->symbol = &check_declaration(c, node, SYMBOL_LOCAL)->symbol; return STMT_DECLARE;
    case NODE_ASSIGN: check_assignment(c, node, stmt); return STMT_ASSIGN;
    case NODE_IF: check_if(c, node, stmt); return STMT_IF;
    case NODE_FOREACH: check_foreach(c, node, stmt); return STMT_FOREACH;
    case NODE_PRINT: check_print(c, node, stmt); return STMT_PRINT;
    case NODE_NEW: check_new(c, node, stmt); return STMT_NEW;
    case NODE_STABILIZE: check_stop(c, node, "stabilize"); return STMT_STABILIZE;
    case NODE_DIE: check_stop(c, node, "die"); return STMT_DIE;
    case NODE_CONTINUE: check_continue(c, node); return STMT_CONTINUE;
    case NODE_RETURN: check_return(c, node, stmt); return STMT_RETURN;
    default: check_body_of(c, node, &stmt->body); return STMT_BLOCK;
    }
}

static void check_statement(Checker *c, const Node *node, Block *block)
{
    if (node->kind == NODE_ERROR || !may_descend(c, 1, node->name_span)) {
        c->context.is_unreachable = true; /* it may have been a `return` */
        return;
    }
    Stmt *stmt = arena_new(c->arena, Stmt);
    stmt->span = node->span;
    c->depth++;
    c->size++;
    stmt->kind = check_by_kind(c, node, stmt);
    c->depth--;
    list_push(c->arena, *block, stmt);
}

void check_body_of(Checker *c, const Node *node, Block *block)
{
    const uint32_t scope = scope_open(c);
    bool has_warned = c->context.is_unreachable;
    if (node->kind != NODE_BLOCK)
        check_statement(c, node, block);
    for (uint32_t i = 0; node->kind == NODE_BLOCK && i < node->children.count; i++) {
        if (c->context.is_unreachable && !has_warned && !c->diagnostics->error_count)
            diag_warning(c->diagnostics, child(node, i)->span, "this statement is never reached");
        has_warned = c->context.is_unreachable;
        check_statement(c, child(node, i), block);
    }
    scope_close(c, scope);
}
