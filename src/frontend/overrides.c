/* The values that options give to constants. */
#include "frontend/checker.h"

#include <string.h>

#include "base/spelling.h"

/* The VALUE of NAME=VALUE if the name is this one, or else NULL. */
static const char *value_for(const char *override, const char *name)
{
    const size_t length = strlen(name);
    return strncmp(override, name, length) == 0 && override[length] == '=' ? override + length + 1 : NULL;
}

/* The value is not part of the source, so all its nodes point at the constant's name. */
static const Node *parse_value(Checker *c, const Node *declaration, const char *value)
{
    Node *plain = arena_new(c->arena, Node);
    plain->span = plain->name_span = declaration->name_span;
    if (declaration->type->kind == NODE_STRING_TYPE && value[0] != '"') {
        plain->kind = NODE_STRING; /* a shell has removed the quotes */
        plain->string = arena_string(c->arena, value, strlen(value));
        return plain;
    }
    Diagnostics apart = {c->arena, {"", value, (uint32_t)strnlen(value, MAX_SOURCE_BYTES)}};
    const Tokens tokens = lex(&apart, c->names, c->program->dialect, 0);
    list_each (token, tokens)
        token->span = declaration->name_span;
    const Node *parsed = parse_lone_expression(&apart, c->names, c->program->dialect, tokens);
    if (!apart.error_count)
        return parsed;
    diag_error(c->diagnostics, declaration->name_span, "cannot read '%.80s', the option's value for '%s': %s", value,
               declaration->name->text, apart.list.items[0].message);
    return plain;
}

const Node *find_override(Checker *c, const Node *declaration)
{
    for (size_t i = c->options->constant_count; i--;) {
        const char *value = value_for(c->options->constants[i], declaration->name->text);
        if (value)
            return parse_value(c, declaration, value);
    }
    return NULL;
}

static void report_unknown_override(Checker *c, const char *override)
{
    const char *name = arena_string(c->arena, override, strcspn(override, "="));
    const Binding *binding = scope_lookup(c, name_of(c->names, name));
    const Symbol *symbol = binding && binding->kind == BOUND_VARIABLE ? &binding->variable->symbol : NULL;
    if (!strchr(override, '=')) {
        diag_error(c->diagnostics, (Span){0}, "a constant is set by NAME=VALUE, not by '%.80s'", override);
    } else if (binding && (!symbol || symbol->kind != SYMBOL_CONST)) {
        diag_error(c->diagnostics, binding->span, "an option sets the constant '%s', but this is %s", name,
                   symbol && symbol->kind == SYMBOL_INPUT ? "an input" : "not declared 'const'");
    } else if (!binding && !c->syntax->is_damaged) {
        NearMiss search = {.wanted = name};
        list_each (global, c->program->globals)
            if ((*global)->kind == SYMBOL_CONST)
                near_miss_offer(&search, (*global)->name);
        diag_error(c->diagnostics, (Span){0}, "an option sets the constant '%.80s', which the program lacks%s", name,
                   search.best ? arena_printf(c->arena, "; did you mean '%s'?", search.best) : "");
    }
}

void report_unknown_overrides(Checker *c)
{
    for (size_t i = 0; i < c->options->constant_count; i++)
        report_unknown_override(c, c->options->constants[i]);
}
