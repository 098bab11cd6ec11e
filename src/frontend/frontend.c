#include "frontend/frontend.h"

#include "frontend/checker.h"

const Program *frontend_check(Diagnostics *diagnostics, const FrontendOptions *options)
{
    Arena *arena = diagnostics->arena;
    if (diagnostics->source.length > MAX_SOURCE_BYTES) {
        diag_error(diagnostics, (Span){0}, "the program is too long; the limit is %d MiB", MAX_SOURCE_BYTES >> 20);
        return NULL;
    }
    uint32_t offset = 0;
    const int dialect = lex_version(diagnostics, &offset);
    if (!dialect)
        return NULL;
    Names names = {arena};
    intern_builtins(&names);
    const Syntax syntax = parse_program(diagnostics, &names, dialect, lex(diagnostics, &names, dialect, offset));
    Checker checker = {diagnostics, arena, options, &names, &syntax, arena_new(arena, Program)};
    if (diagnostics->error_count <= MAX_DIAGNOSTICS)
        check_program(&checker);
    diag_sort(diagnostics);
    return diagnostics->error_count ? NULL : checker.program;
}
