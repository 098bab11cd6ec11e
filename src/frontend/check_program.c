/* Checking the globals, the strand and its creation. */
#include "frontend/checker.h"

static void enter(Checker *c, Region region)
{
    c->context.region = region;
    c->context.is_unreachable = false;
}

/* NULL for a block that the program lacks. */
static Stmt *check_section(Checker *c, const Node *block, Region region)
{
    if (!block)
        return NULL;
    Stmt *stmt = arena_new(c->arena, Stmt);
    *stmt = (Stmt){STMT_BLOCK, block->span};
    enter(c, region);
    check_body_of(c, block, &stmt->body);
    return stmt;
}

/* ---- Globals ---- */

static const Type *check_value_type(Checker *c, const Node *declaration, const char *role, bool allows_image)
{
    const Type *type = check_type(c, declaration->type);
    if (type_is_value(type) || (allows_image && type->kind == TYPE_IMAGE))
        return type;
    diag_error(c->diagnostics, declaration->type->span, "%s must be a value%s, not %s", role,
               allows_image ? " or an image" : "", show_type(c, type));
    if (allows_image && type->kind == TYPE_FIELD)
        add_hint(c, "take an image as the input, and convolve it with a kernel");
    return &error_type;
}

static Expr *check_constant(Checker *c, const Node *node, const Type *type, const char *what, bool may_load)
{
    Expr *value = require_type(c, check_expression(c, node, type), type, "%s", what);
    if ((may_load && value->kind == EXPR_LOAD) || require_constant(c, value, what))
        return value;
    return expr_silent_error(c, node->span);
}

static SymbolFacts *check_const(Checker *c, const Node *node)
{
    const char *name = node->name->text;
    const Type *type = check_value_type(c, node, "a constant", false);
    Expr *value = NULL;
    if (node->children.count)
        value = check_constant(c, child(node, 0), type, arena_printf(c->arena, "the value of '%s'", name), false);
    const Node *override = find_override(c, node);
    if (override)
        value = check_constant(c, override, type, arena_printf(c->arena, "the option's value for '%s'", name), false);
    if (!value)
        value = expr_error(c, node->name_span, "'%s' has no value; give it an initializer, or the option -C%s=VALUE",
                           name, name);
    SymbolFacts *variable = declare_variable(c, SYMBOL_CONST, node, type);
    variable->symbol.value = value;
    variable->constant = constant_fold(c, value);
    return variable;
}

static SymbolFacts *check_input(Checker *c, const Node *node)
{
    const Type *type = check_value_type(c, node, "an input", true);
    Expr *value = NULL;
    if (node->children.count)
        value = check_constant(c, child(node, 0), type, arena_printf(c->arena, "the default of '%s'", node->name->text),
                               true);
    SymbolFacts *variable = declare_variable(c, SYMBOL_INPUT, node, type);
    variable->symbol.value = value;
    variable->symbol.description = node->string;
    return variable;
}

static SymbolFacts *check_formula(Checker *c, const Node *node)
{
    const Type *type = check_type(c, node->type);
    const bool is_valid = type->kind != TYPE_ERROR;
    const Type *result = is_valid ? tensor_type(c->arena, &type->shape) : type;
    const uint32_t scope = scope_open(c);
    SymbolFacts *position =
        declare_variable(c, SYMBOL_LOCAL, child(node, 0), is_valid ? position_type(c->arena, type->dim) : type);
    position->is_parameter = true;
    enter(c, IN_FORMULA);
    Expr *formula = expr_new(c, EXPR_FORMULA, type, node->span);
    formula->symbol = &position->symbol;
    Expr *value = check_expression(c, child(node, 1), result);
    expr_add(c, formula, require_type(c, value, result, "the value of '%s' at a position", node->name->text));
    enter(c, IN_GLOBALS);
    scope_close(c, scope);
    SymbolFacts *field = declare_variable(c, SYMBOL_GLOBAL, node, type);
    field->symbol.value = formula;
    return field;
}

static SymbolFacts *check_global(Checker *c, const Node *node)
{
    switch (node->kind) {
    case NODE_CONST: return check_const(c, node);
    case NODE_INPUT: return check_input(c, node);
    case NODE_FORMULA: return check_formula(c, node);
    default: return check_declaration(c, node, SYMBOL_GLOBAL);
    }
}

static void require_assigned(Checker *c, Symbol *symbol, const char *block)
{
    SymbolFacts *variable = facts_of(symbol);
    if (variable->is_unassigned && !c->syntax->is_damaged && !c->is_too_big)
        diag_error(c->diagnostics, symbol->span, "'%s' needs an initializer, or a value on every path through %s",
                   symbol->name, block);
    variable->is_unassigned = variable->starts_unassigned = false;
}

static void check_globals(Checker *c)
{
    Program *program = c->program;
    list_each (node, c->syntax->globals) {
        if ((*node)->kind == NODE_FUNCTION) {
            define_function(c, *node);
            continue;
        }
        Symbol *global = &check_global(c, *node)->symbol;
        list_push(c->arena, program->globals, global);
        if (global->type->kind == TYPE_FIELD)
            list_push(c->arena, program->exports, (Export){global->name, global->span, .field = global});
    }
    program->initialize = check_section(c, c->syntax->initialize, IN_GLOBAL_INITIALIZE);
    list_each (global, program->globals)
        require_assigned(c, *global, "the global 'initialize' block");
}

/* ---- The strand ---- */

static void check_state(Checker *c)
{
    Strand *strand = &c->program->strand;
    const Node *head = c->syntax->strand.head;
    enter(c, IN_STATE);
    list_each (node, head->children) {
        const Type *type = check_value_type(c, *node, "a strand's parameter", false);
        SymbolFacts *parameter = declare_variable(c, SYMBOL_STRAND_PARAMETER, *node, type);
        parameter->is_parameter = true;
        list_push(c->arena, strand->parameters, &parameter->symbol);
    }
    bool has_output = false;
    list_each (node, c->syntax->strand.state) {
        Symbol *symbol = &check_declaration(c, *node, SYMBOL_STATE)->symbol;
        symbol->is_output = (*node)->kind == NODE_OUTPUT;
        has_output |= symbol->is_output;
        (*node)->name->state = symbol;
        list_push(c->arena, strand->state, symbol);
    }
    if (!has_output && !c->syntax->is_damaged)
        diag_error(c->diagnostics, head->name_span, "strand '%s' has no 'output' variable", strand->name);
    strand->initialize = check_section(c, c->syntax->strand.initialize, IN_STATE);
    list_each (state, strand->state)
        if ((*state)->is_output)
            require_assigned(c, *state, "the strand's 'initialize' block");
}

/* The methods that come after it may read whatever it assigns. */
static Stmt *check_method(Checker *c, const Node *block, Region region)
{
    Stmt *method = check_section(c, block, region);
    list_each (state, c->program->strand.state)
        facts_of(*state)->is_unassigned &= !(*state)->is_assigned || !method;
    return method;
}

static void check_strand(Checker *c)
{
    Strand *strand = &c->program->strand;
    const uint32_t scope = scope_open(c);
    check_state(c);
    strand->start = check_method(c, c->syntax->strand.start, IN_STEP);
    strand->update = check_method(c, c->syntax->strand.update, IN_STEP);
    strand->stabilize = check_method(c, c->syntax->strand.stabilize, IN_STABILIZE);
    if (!strand->update && !c->syntax->is_damaged)
        diag_error(c->diagnostics, c->syntax->strand.head->name_span, "strand '%s' has no 'update' method",
                   strand->name);
    scope_close(c, scope);
}

static void check_creation(Checker *c)
{
    Program *program = c->program;
    const Nodes *iterators = &c->syntax->iterators;
    enter(c, IN_GLOBALS);
    /* No source sees the variable of another. */
    list_each (iterator, *iterators)
        list_push(c->arena, program->loops, (CreationLoop){.source = check_expression(c, child(*iterator, 0), NULL)});
    const uint32_t scope = scope_open(c);
    for (uint32_t i = 0; i < iterators->count; i++) {
        CreationLoop *loop = &program->loops.items[i];
        loop->symbol = &declare_iterator(c, iterators->items[i], loop->source)->symbol;
    }
    program->arguments = check_strand_arguments(c, c->syntax->creation);
    scope_close(c, scope);
}

void check_program(Checker *c)
{
    const Syntax *syntax = c->syntax;
    Program *program = c->program;
    program->dialect = syntax->dialect;
    program->is_grid = syntax->is_grid;
    program->strand.name = syntax->strand.head ? syntax->strand.head->name->text : NULL;
    check_globals(c);
    report_unknown_overrides(c);
    program->symbol_count = c->variables.count;
    if (!syntax->strand.head)
        return;
    check_strand(c);
    program->start = check_section(c, syntax->start, IN_GLOBAL_STEP);
    program->update = check_section(c, syntax->update, IN_GLOBAL_STEP);
    if (syntax->creation)
        check_creation(c);
    program->symbol_count = c->variables.count;
    if (c->diagnostics->error_count)
        return;
    warn_of_unused_variables(c);
    if (!c->stops_strands && program->strand.update)
        diag_warning(c->diagnostics, program->strand.update->span,
                     "no 'stabilize' or 'die' ever stops a strand, so only a step limit can end the run");
}
