/* Checking an expression that stands by itself, outside any program. */
#include <string.h>

#include "frontend/checker.h"

enum { DIALECT = 2 };

bool frontend_is_name(Arena *arena, const char *text)
{
    Diagnostics apart = {arena, {"", text, (uint32_t)strnlen(text, MAX_SOURCE_BYTES)}};
    Names names = {arena};
    const Token first = lex(&apart, &names, DIALECT, 0).items[0];
    return !apart.error_count && first.kind == TOKEN_NAME && first.span.begin == 0 && !text[first.span.end];
}

const Type *frontend_expression_type(Diagnostics *diagnostics, const TypedName *variables, size_t count)
{
    Arena *arena = diagnostics->arena;
    Names names = {arena};
    intern_builtins(&names);
    const Node *node = parse_lone_expression(diagnostics, &names, DIALECT, lex(diagnostics, &names, DIALECT, 0));
    if (!diagnostics->error_count && node->has_load)
        diag_error(diagnostics, node->span, "an expression cannot load files; bind a name to the image's field");
    if (diagnostics->error_count)
        return NULL;

    Program program = {.dialect = DIALECT};
    const Syntax syntax = {.dialect = DIALECT};
    const FrontendOptions widest = {.double_real = true, .long_int = true};
    Checker checker = {diagnostics, arena, &widest, &names, &syntax, &program};
    for (size_t i = 0; i < count; i++)
        declare_variable(&checker, SYMBOL_GLOBAL, &(Node){.name = name_of(&names, variables[i].name)},
                         variables[i].type);
    const Expr *value = check_expression(&checker, node, NULL);
    diag_sort(diagnostics);
    return diagnostics->error_count ? NULL : value->type;
}
