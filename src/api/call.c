/* The host's calls of a program's functions and fields. */
#include <stdlib.h>
#include <string.h>

#include "api/calls.h"
#include "base/mode.h"
#include "base/spelling.h"
#include "ein/lower.h"

/* ---- Reflection ---- */

static const diderot_variable *new_variable(Arena *arena, const Variable *variable)
{
    diderot_variable *about = arena_new(arena, diderot_variable);
    *about = describe_variable(arena, variable);
    return about;
}

static diderot_function describe_function(Arena *arena, const Callable *callable)
{
    const uint32_t count = callable->parameters.count;
    const diderot_variable **parameters = arena_array(arena, const diderot_variable *, count);
    LIST(char) types = {0};
    for (uint32_t i = 0; i < count; i++) {
        parameters[i] = new_variable(arena, &callable->parameters.items[i]);
        for (const char *at = arena_printf(arena, "%s%s", i ? ", " : "", parameters[i]->type); *at; at++)
            list_push(arena, types, *at);
    }
    return (diderot_function){
        .name = callable->name,
        .signature =
            arena_printf(arena, "%s(%.*s)", callable->result.type.text, (int)types.count, count ? types.items : ""),
        .is_extern = callable->is_extern,
        .is_field = callable->is_field,
        .result = new_variable(arena, &callable->result),
        .parameter_count = count,
        .parameters = parameters,
    };
}

void reflect_functions(diderot_program *program)
{
    Arena *arena = &program->arena;
    const Module *module = program_module(program);
    program->callees = arena_alloc(arena, module->callables.count, sizeof *program->callees);
    list_each (callable, module->callables)
        if (!callable->obstacle)
            list_push(arena, program->functions, describe_function(arena, callable));
}

size_t diderot_program_function_count(const diderot_program *program) { return program ? program->functions.count : 0; }

const diderot_function *diderot_program_function(const diderot_program *program, size_t index)
{
    return index < diderot_program_function_count(program) ? &program->functions.items[index] : NULL;
}

diderot_status find_callable(const diderot_program *program, const char *name, uint32_t *index)
{
    const Module *module = program_module(program);
    for (*index = 0; *index < module->callables.count; ++*index)
        if (strcmp(module->callables.items[*index].name, name) == 0)
            return DIDEROT_OK;
    NearMiss search = {.wanted = name};
    list_each (callable, module->callables)
        near_miss_offer(&search, callable->name);
    if (search.best)
        return fail(DIDEROT_ERR_ARGUMENT, "the program has no function or field '%s'; did you mean '%s'?", name,
                    search.best);
    return fail(DIDEROT_ERR_ARGUMENT, "the program has no function or field '%s'", name);
}

/* ---- Compiling at first use ---- */

typedef struct {
    const diderot_program *whole;
    uint32_t index;
    diderot_program *callee;
} Translation;

static diderot_status translate_callee(void *job)
{
    const Translation *t = job;
    Arena *arena = &t->callee->arena;
    Options *options = &t->callee->options;
    Diagnostics found = {arena, program_module(t->whole)->source};
    t->callee->scalar = translate_with_callee(&found, options, NULL, t->index + 1);
    /* The constants are part of the key of cached code, and no real one has this name. */
    options->constants.capacity = options->constants.count;
    options->constants.items =
        arena_copy(arena, (const void *)options->constants.items, options->constants.count, sizeof(const char *));
    list_push(arena, options->constants, arena_printf(arena, "(callee)=%u", t->index));
    return t->callee->scalar ? DIDEROT_OK : diagnostics_fail(&found);
}

static diderot_status add_callee(diderot_program *program, uint32_t index)
{
    diderot_program *made = malloc(sizeof *made);
    if (!made)
        return fail_out_of_memory();
    *made = (diderot_program){.references = 1, .options = program->options};
    const diderot_status status = with_arena(&made->arena, translate_callee, &(Translation){program, index, made});
    if (status)
        diderot_program_free(made);
    else
        program->callees[index] = made;
    return status;
}

diderot_status callee_program(diderot_program *program, uint32_t index, diderot_program **callee)
{
    diderot_status status = DIDEROT_OK;
    if (!program->callees[index]) {
        status = guard_lock(&program->generating);
        if (status)
            return status;
        if (!program->callees[index]) /* Another thread may have made it meanwhile. */
            status = add_callee(program, index);
        process_unlock(&program->generating);
    }
    *callee = program->callees[index];
    return status;
}

void callees_free(diderot_program *program)
{
    for (uint32_t i = 0; program->callees && i < program_module(program)->callables.count; i++)
        diderot_program_free(program->callees[i]);
}

diderot_status callee_of(diderot_world *world, uint32_t index, Callee *callee)
{
    diderot_program *program = NULL;
    const diderot_status status = callee_program(world->program, index, &program);
    if (status)
        return status;
    callee->module = program_module(program);
    callee->callable = &callee->module->callables.items[index];
    Options on_host = world->options;
    on_host.device = (struct DeviceChoice){0};
    return specialize(program, &on_host, world->formats, &callee->code, &(bool){false});
}

/* ---- Calling ---- */

static diderot_status check_call(const Callable *callable, size_t count, diderot_array *const *arguments)
{
    const uint32_t wanted = callable->parameters.count;
    if (callable->obstacle)
        return fail(DIDEROT_ERR_ARGUMENT, "the host cannot call '%s': %s", callable->name, callable->obstacle);
    if (count != wanted)
        return fail(DIDEROT_ERR_ARGUMENT, "'%s' takes %u argument%s, not %zu", callable->name, wanted,
                    wanted == 1 ? "" : "s", count);
    for (size_t i = 0; i < count; i++)
        if (!arguments || !arguments[i])
            return fail(DIDEROT_ERR_ARGUMENT, "argument %zu of '%s' is NULL", i + 1, callable->name);
    return DIDEROT_OK;
}

diderot_status diderot_world_call(diderot_world *world, const char *name, size_t count, diderot_array *const *arguments,
                                  diderot_array **result)
{
    IN_OWN_MODE;
    REQUIRE(result);
    *result = NULL;
    REQUIRE(world);
    REQUIRE(name);
    ENSURE_STACK(diderot_world_call, world, name, count, arguments, result);
    uint32_t index = 0;
    Callee callee = {0};
    diderot_status status = find_callable(world->program, name, &index);
    if (!status)
        status = check_call(&program_module(world->program)->callables.items[index], count, arguments);
    if (!status)
        status = require_started(world);
    if (status)
        return status;
    world->max_steps = 0; /* the last run's limit says nothing of this call's progress */
    world->is_busy = true;
    Guard guard;
    world_guard_begin(world, &guard);
    status = callee_of(world, index, &callee);
    world_guard_tell_progress(world, &guard);
    if (!status)
        status = world_call(world->runtime, &callee, arguments, result);
    world->is_busy = false;
    return world_guard_end(world, &guard, status);
}
