#include "compiling.h"

#include <string.h>

#include "base/arena.h"
#include "base/size_limits.h"
#include "base/utf8.h"
#include "fuzz.h"

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

bool succeeded(diderot_status status)
{
    const char *message = diderot_error_message();
    if (status &&
        (!*message || starts_with(message, "internal error") || starts_with(message, "cannot load the gen"))) {
        fprintf(stderr, "status %d: %s\n", status, message);
        abort();
    }
    return status == DIDEROT_OK;
}

static void choose_options(Attempt *attempt)
{
    static const char *const always[] = {"threads=1", "cache=off", "files=off", "time-limit=5",
                                         "memory-limit=200000000"};
    static const char *const flags[] = {"--double",   "--long-int", "--check",    "--lanes=1",      "--lanes=4",
                                        "--lanes=16", "--skip=off", "--tile=4x2", "--order=morton", "--cpu=x86-64-v2"};
    const char **next = attempt->options;
    for (size_t i = 0; i < COUNT_OF(always); i++)
        *next++ = always[i];
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (strstr(attempt->source, flags[i]))
            *next++ = flags[i] + 2;
    const char *constant = strstr(attempt->source, " -C");
    if (constant) {
        snprintf(attempt->constant, sizeof attempt->constant, "const=%.*s", (int)strcspn(constant + 3, "\n"),
                 constant + 3);
        *next = attempt->constant;
    }
}

/* Whatever the source holds, a terminal may show it. */
static void check_showable(const char *text)
{
    for (size_t left = strlen(text); left;) {
        const Character next = utf8_decode(text, left);
        PROMISE(next.code != UTF8_INVALID && (next.code >= ' ' || next.code == '\n') && next.code != 0x7F);
        text += next.bytes;
        left -= next.bytes;
    }
}

static size_t count_errors(const diderot_diagnostics *diagnostics, size_t length)
{
    size_t errors = 0;
    for (size_t i = 0; i < diderot_diagnostics_count(diagnostics); i++) {
        const diderot_diagnostic *found = diderot_diagnostics_get(diagnostics, i);
        PROMISE(found->begin <= length && found->end <= length && found->line >= 1 && found->column >= 1);
        PROMISE(*found->message && (i > 0 || found->severity != DIDEROT_SEVERITY_NOTE));
        check_showable(found->text);
        errors += found->severity == DIDEROT_SEVERITY_ERROR;
    }
    return errors;
}

void attempt_begin(Attempt *attempt, const uint8_t *data, size_t size)
{
    *attempt = (Attempt){strndup(size ? (const char *)data : "", size)};
    PROMISE(attempt->source);
    choose_options(attempt);
    diderot_diagnostics *diagnostics = NULL;
    const diderot_status status =
        diderot_compile_with_diagnostics(attempt->source, "fuzz", attempt->options, &attempt->program, &diagnostics);
    PROMISE(succeeded(status) == (attempt->program != NULL));
    const size_t errors = count_errors(diagnostics, strlen(attempt->source));
    PROMISE((errors > 0) == (status == DIDEROT_ERR_COMPILE) && errors <= MAX_DIAGNOSTICS + 1);
    diderot_diagnostics_free(diagnostics);
}

void attempt_end(Attempt *attempt)
{
    diderot_program_free(attempt->program);
    free(attempt->source);
}

static void set_input(diderot_world *world, const char *line)
{
    char *name = strndup(line, strcspn(line, "\n"));
    PROMISE(name);
    char *colon = strchr(name, ':');
    if (colon) {
        *colon = 0;
        succeeded(diderot_world_set_text(world, name, colon + 1));
    }
    free(name);
}

diderot_world *attempt_world(const Attempt *attempt)
{
    diderot_world *world = NULL;
    if (!attempt->program || !succeeded(diderot_world_new(attempt->program, NULL, &world)))
        return NULL;
    for (const char *at = attempt->source; (at = strstr(at, "\n//")); at++)
        set_input(world, at + strlen("\n//"));
    return world;
}

void list_stage(diderot_world *world, diderot_internal_stage stage)
{
    char *listing = NULL;
    if (succeeded(diderot_internal_list(world, stage, &listing)))
        free(listing);
}
