#include "trace/figures/figures.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trace/figures/events.h"
#include "trace/figures/input.h"
#include "trace/figures/timeline.h"
#include "trace/records.h"

void figures_fail(Figures *figures, diderot_status status)
{
    figures->failure = status;
    longjmp(*figures->escape, 1);
}

void *figures_resize(Figures *figures, void *items, size_t count, size_t size)
{
    void *moved = reallocarray(items, count ? count : 1, size);
    if (!moved)
        figures_fail(figures, fail_out_of_memory());
    return moved;
}

const char *figures_sentence(Figures *figures, Text *text)
{
    char sentence[1024];
    const bool has_failed = text->failed;
    snprintf(sentence, sizeof sentence, "%s", text_string(text));
    text_free(text);
    if (has_failed)
        figures_fail(figures, fail_out_of_memory());
    return figures_text(figures, sentence, sizeof sentence);
}

void figures_note(Figures *figures, const char *about, const char *format, ...)
{
    Text text = {0};
    va_list values;
    va_start(values, format);
    text_vprintf(&text, format, values);
    va_end(values);
    const Note note = {about, figures_sentence(figures, &text)};
    list_push(&figures->arena, figures->notes, note);
}

const char *figures_text(Figures *figures, const char *text, size_t most)
{
    return arena_string(&figures->arena, text, strnlen(text, most));
}

static void analyze(Figures *figures, TraceInput *input, const char *path, uint64_t memory)
{
    figures->path = figures_text(figures, strcmp(path, "-") == 0 ? "standard input" : path, SIZE_MAX);
    const char *slash = strrchr(figures->path, '/');
    figures->name = slash ? slash + 1 : figures->path;
    input_open(input, path);
    events_begin(figures, memory);

    const size_t seen = input_fill(input, sizeof TRACE_MAGIC - 1);
    if (!seen)
        figures_fail(figures, fail(DIDEROT_ERR_FILE, "%s: the trace is empty", figures->path));
    figures->is_halide = memcmp(input_next(input), TRACE_MAGIC, seen) != 0;
    if (figures->is_halide)
        read_halide_trace(input);
    else
        read_diderot_trace(input);
    figures->bytes = input->offset + (input->end - input->start);
    if (!figures->is_complete)
        figures_note(figures, "trace",
                     "The trace is cut short: it is shown up to its last whole record, which ends at byte %" PRIu64 ".",
                     input->offset);
    events_end(figures);
    timeline_end(figures);
    figures_find(figures);
}

static diderot_status analyze_guarded(Figures *figures, TraceInput *input, const char *path, uint64_t memory)
{
    jmp_buf escape;
    figures->escape = figures->arena.out_of_memory = &escape;
    if (setjmp(escape) == 0)
        analyze(figures, input, path, memory);
    else if (!figures->failure)
        figures->failure = fail_out_of_memory();
    figures->escape = figures->arena.out_of_memory = NULL;
    return figures->failure;
}

diderot_status figures_read(const char *path, uint64_t first_event, uint64_t memory, Figures **result)
{
    *result = NULL;
    Figures *figures = calloc(1, sizeof *figures);
    if (!figures)
        return fail_out_of_memory();
    figures->window.first = first_event;
    TraceInput input = {.figures = figures};
    const diderot_status status = analyze_guarded(figures, &input, path, memory);
    input_close(&input);
    events_release(figures);
    if (status)
        figures_free(figures);
    else
        *result = figures;
    return status;
}

void figures_free(Figures *figures)
{
    if (!figures)
        return;
    timeline_free(&figures->timeline);
    text_free(&figures->window.text);
    arena_free(&figures->arena);
    free(figures);
}
