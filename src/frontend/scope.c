/* Declaring names, finding them, and keeping track of their use. */
#include "frontend/checker.h"

#include <string.h>

#include "base/spelling.h"

uint32_t scope_open(Checker *c)
{
    const uint32_t outer = c->context.scope_begin;
    c->context.scope_begin = c->bindings.count;
    return outer;
}

void scope_close(Checker *c, uint32_t outer)
{
    while (c->bindings.count > c->context.scope_begin) {
        const Binding *binding = c->bindings.items[--c->bindings.count];
        binding->name->binding = binding->shadowed;
    }
    c->context.scope_begin = outer;
}

Binding *scope_lookup(const Checker *c, const Name *name)
{
    Binding *binding = name->binding;
    while (binding && binding->position >= c->context.hidden_begin && binding->position < c->context.hidden_end)
        binding = binding->shadowed;
    return binding;
}

Binding *bind_name(Checker *c, BindingKind kind, const Node *declaration)
{
    Name *name = declaration->name;
    if (name->binding && name->binding->position >= c->context.scope_begin) {
        diag_error(c->diagnostics, declaration->name_span, "'%s' is already declared in this scope", name->text);
        diag_note(c->diagnostics, name->binding->span, "the first declaration is here");
    }
    Binding *binding = arena_new(c->arena, Binding);
    *binding = (Binding){kind, name, declaration->name_span, c->bindings.count, name->binding};
    list_push(c->arena, c->bindings, binding);
    name->binding = binding;
    return binding;
}

SymbolFacts *declare_variable(Checker *c, SymbolKind kind, const Node *declaration, const Type *type)
{
    SymbolFacts *variable = arena_new(c->arena, SymbolFacts);
    variable->symbol = (Symbol){kind, declaration->name->text, type, declaration->name_span, c->variables.count};
    list_push(c->arena, c->variables, variable);
    bind_name(c, BOUND_VARIABLE, declaration)->variable = variable;
    return variable;
}

/* ---- Unknown names ---- */

static const char *nearest_type(const Checker *c, const char *wanted)
{
    static const char *const words[] = {"real",  "int",   "bool",   "string", "vec2",   "vec3",   "vec4", "tensor",
                                        "image", "field", "kernel", "input",  "output", "return", "new"};
    NearMiss search = {.wanted = wanted};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        near_miss_offer(&search, words[i]);
    if (c->program->strand.name)
        near_miss_offer(&search, c->program->strand.name);
    return search.best;
}

static const char *nearest_value(const Checker *c, const char *wanted, bool is_called)
{
    NearMiss search = {.wanted = wanted};
    for (uint32_t i = c->bindings.count; i--;) {
        const Binding *binding = c->bindings.items[i];
        const bool is_function = binding->kind == BOUND_FUNCTION;
        const bool is_field = binding->kind == BOUND_VARIABLE && binding->variable->symbol.type->kind == TYPE_FIELD;
        if (scope_lookup(c, binding->name) == binding && (is_field || is_function == is_called))
            near_miss_offer(&search, binding->name->text);
    }
    if (is_called) {
        list_each (name, c->names->all)
            if ((*name)->signatures.count || is_special_function(*name))
                near_miss_offer(&search, (*name)->text);
        return search.best;
    }
    for (int i = 0; i < kernel_count; i++)
        near_miss_offer(&search, kernels[i].name);
    near_miss_offer(&search, "true");
    near_miss_offer(&search, "false");
    near_miss_offer(&search, "pi");
    return search.best;
}

static const Node *find_declaration(const Nodes *declarations, const Name *name)
{
    list_each (declaration, *declarations)
        if ((*declaration)->name == name)
            return *declaration;
    return NULL;
}

void report_undeclared(Checker *c, const Node *use, const char *what)
{
    Name *name = use->name;
    if (name->is_suspect || name->is_misspelt || c->diagnostics->error_count > MAX_DIAGNOSTICS)
        return;
    name->is_suspect = true;
    const char *hint = foreign_word_hint(name->text, c->program->dialect);
    const Node *global = find_declaration(&c->syntax->globals, name);
    const Node *state = find_declaration(&c->syntax->strand.state, name);
    const char *nearest = NULL;
    if (!hint && !global && !state)
        nearest = strcmp(what, "type") == 0 ? nearest_type(c, name->text)
                                            : nearest_value(c, name->text, strcmp(what, "function") == 0);
    if (nearest) {
        diag_error(c->diagnostics, use->name_span, "undeclared %s '%s'; did you mean '%s'?", what, name->text, nearest);
        return;
    }
    diag_error(c->diagnostics, use->name_span, "undeclared %s '%s'", what, name->text);
    if (global && c->context.routine && c->context.routine->function.name == name->text)
        add_hint(c, "a function cannot call itself");
    else if (global)
        diag_note(c->diagnostics, global->name_span, "it can be used only after its declaration here");
    else if (state)
        diag_note(c->diagnostics, state->name_span, "this state variable is visible only in the strand, from here on");
    else if (hint)
        add_hint(c, hint);
}

/* ---- Uses ---- */

void note_read(Checker *c, SymbolFacts *variable, Span at)
{
    const Symbol *symbol = &variable->symbol;
    Routine *routine = c->context.routine;
    variable->symbol.is_read = true;
    if (routine && (symbol->kind == SYMBOL_INPUT || symbol->kind == SYMBOL_GLOBAL)) {
        /* What matters is whether it is assigned when the function is called. */
        routine->is_impure = true;
        if (variable->starts_unassigned && variable->last_reader != routine)
            list_push(c->arena, routine->needs, variable);
        variable->last_reader = routine;
    } else if (variable->is_unassigned && !c->context.is_unreachable) {
        diag_error(c->diagnostics, at, "'%s' may be read here before it is assigned", symbol->name);
        diag_note(c->diagnostics, symbol->span, "it is declared here without a value");
        variable->is_unassigned = variable->starts_unassigned = false;
    }
}

void note_assigned(Checker *c, SymbolFacts *variable)
{
    if (variable->is_unassigned)
        list_push(c->arena, c->assigned, variable);
    variable->is_unassigned = false;
}

Expr *read_variable(Checker *c, SymbolFacts *variable, Span at)
{
    Symbol *symbol = &variable->symbol;
    note_read(c, variable, at);
    Expr *read = expr_new(c, EXPR_VARIABLE, symbol->type, at);
    read->symbol = symbol;
    /* These stand for their definitions. */
    if (symbol->value && (symbol->kind == SYMBOL_CONST || type_is_structure(symbol->type)))
        read->height = symbol->value->height;
    return read;
}

void warn_of_unused_variables(Checker *c)
{
    list_each (variable, c->variables) {
        const Symbol *symbol = &(*variable)->symbol;
        const bool may_be_read_unseen = c->unchecked_generics && symbol->kind <= SYMBOL_GLOBAL;
        if (!symbol->is_read && !symbol->is_output && !(*variable)->is_parameter && !(*variable)->may_be_unused &&
            !may_be_read_unseen)
            diag_warning(c->diagnostics, symbol->span, "'%s' is never read", symbol->name);
    }
}
