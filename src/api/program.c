/* From source text to a program. */
#include <stdlib.h>
#include <string.h>

#include "api/calls.h"
#include "base/clock.h"
#include "base/mode.h"
#include "ein/lower.h"
#include "frontend/frontend.h"

const ScalarProgram *translate(Diagnostics *diagnostics, const Options *options, Text *listing)
{
    return translate_with_callee(diagnostics, options, listing, 0);
}

static const Program *check(Diagnostics *diagnostics, const Options *options)
{
    const FrontendOptions checking = {
        .double_real = options->double_real,
        .long_int = options->long_int,
        .constants = options->constants.items,
        .constant_count = options->constants.count,
    };
    return frontend_check(diagnostics, &checking);
}

static const ScalarProgram *lower(Diagnostics *diagnostics, const Program *tree, const Options *options, Text *listing,
                                  uint32_t callee)
{
    const LowerOptions lowering = {
        .double_real = options->double_real,
        .long_int = options->long_int,
        .check = options->check,
        .listing = listing,
        .callee = callee,
    };
    return tree ? ein_lower(diagnostics, tree, &lowering) : NULL;
}

const ScalarProgram *translate_with_callee(Diagnostics *diagnostics, const Options *options, Text *listing,
                                           uint32_t callee)
{
    return lower(diagnostics, check(diagnostics, options), options, listing, callee);
}

typedef struct {
    const char *source, *name;
    const char *const *options;
    diderot_program *program;
    diderot_diagnostics **diagnostics; /* NULL if the host does not want them */
} Compilation;

static diderot_status compile(void *job)
{
    const Compilation *c = job;
    diderot_program *program = c->program;
    Arena *arena = &program->arena;
    diderot_status status = options_apply(arena, &program->options, FOR_PROGRAM, c->options);
    if (status)
        return status;
    const size_t length = strnlen(c->source, MAX_SOURCE_BYTES + 1); /* enough for the front end to refuse it */
    Diagnostics found = {
        .arena = arena,
        .source = {arena_printf(arena, "%s", c->name), arena_string(arena, c->source, length), (uint32_t)length},
    };
    const double began = clock_seconds();
    const Program *tree = check(&found, &program->options);
    program->check_seconds = clock_seconds() - began;
    program->scalar = lower(&found, tree, &program->options, NULL, 0);
    if (program->scalar)
        reflect_functions(program);
    status = program->scalar ? reflect(program) : diagnostics_fail(&found);
    if (status != DIDEROT_ERR_MEMORY && c->diagnostics && diagnostics_copy(&found, c->diagnostics))
        return DIDEROT_ERR_MEMORY;
    return status;
}

static diderot_status make_program(Compilation *c, diderot_program **program)
{
    const double began = clock_seconds();
    if (!c->name)
        c->name = "<source>";
    c->program = malloc(sizeof *c->program);
    if (!c->program)
        return fail_out_of_memory();
    *c->program = (diderot_program){.references = 1};
    Guard guard = {options_limits((Limits){0}, c->options)};
    guard_begin(&guard);
    const diderot_status status = guard_end(&guard, with_arena(&c->program->arena, compile, c));
    if (status) {
        diderot_program_free(c->program);
        return status;
    }
    c->program->compile_seconds = clock_seconds() - began;
    *program = c->program;
    return DIDEROT_OK;
}

diderot_status diderot_compile(const char *source, const char *name, const char *const *options,
                               diderot_program **program)
{
    IN_OWN_MODE;
    REQUIRE(program);
    *program = NULL;
    REQUIRE(source);
    ENSURE_STACK(diderot_compile, source, name, options, program);
    return make_program(&(Compilation){source, name, options}, program);
}

diderot_status diderot_compile_with_diagnostics(const char *source, const char *name, const char *const *options,
                                                diderot_program **program, diderot_diagnostics **diagnostics)
{
    IN_OWN_MODE;
    if (diagnostics)
        *diagnostics = NULL;
    REQUIRE(program);
    *program = NULL;
    REQUIRE(source);
    ENSURE_STACK(diderot_compile_with_diagnostics, source, name, options, program, diagnostics);
    return make_program(&(Compilation){source, name, options, .diagnostics = diagnostics}, program);
}

void diderot_program_free(diderot_program *program)
{
    ENSURE_STACK_TO_FREE(diderot_program_free, program);
    if (!program || atomic_fetch_sub(&program->references, 1) > 1)
        return;
    callees_free(program);
    specializations_free(program);
    reflection_free(program);
    arena_free(&program->arena);
    free(program);
}
