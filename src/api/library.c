/* Calls that belong to no handle. */
#include "api/handles.h"
#include "api/internal.h"
#include "base/clock.h"
#include "base/mode.h"
#include "base/spelling.h"

const char *diderot_error_message(void) { return error_message(); }

const char *diderot_version(void) { return DIDEROT_VERSION; }

diderot_status with_arena(Arena *arena, diderot_status (*work)(void *job), void *job)
{
    jmp_buf out_of_memory;
    arena->out_of_memory = &out_of_memory;
    if (setjmp(out_of_memory)) {
        arena->out_of_memory = NULL;
        return fail_out_of_memory();
    }
    const diderot_status status = work(job);
    arena->out_of_memory = NULL;
    return status;
}

double diderot_internal_seconds(void) { return clock_seconds(); }

void diderot_cancel_when(diderot_cancel_test *test, void *context) { guard_ask(test, context); }

char *diderot_internal_options_help(void)
{
    Text help = {0};
    options_help(&help);
    if (help.failed)
        text_free(&help);
    return help.bytes;
}

typedef struct {
    Arena arena;
    const char *const *options;
} OptionCheck;

static diderot_status check_options(void *job)
{
    OptionCheck *check = job;
    return options_apply(&check->arena, &(Options){0}, FOR_PROGRAM, check->options);
}

diderot_status diderot_check_options(const char *const *options)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_check_options, options);
    OptionCheck check = {.options = options};
    const diderot_status status = with_arena(&check.arena, check_options, &check);
    arena_free(&check.arena);
    return status;
}

diderot_status diderot_impose_guards(const char *const *options)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_impose_guards, options);
    const diderot_status status = options && *options ? diderot_check_options(options) : DIDEROT_OK;
    if (!status)
        guard_impose(options_limits((Limits){0}, options));
    return status;
}

const char *diderot_internal_near_miss(const char *wanted, const char *const *names, size_t count)
{
    NearMiss search = {.wanted = wanted};
    for (size_t i = 0; i < count; i++)
        near_miss_offer(&search, names[i]);
    return search.best;
}
