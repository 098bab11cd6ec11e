#include <diderot/trace.h>

#include "api/internal.h"
#include "base/host.h"
#include "base/mode.h"
#include "base/settings.h"
#include "base/stack.h"
#include "trace/figures/figures.h"

diderot_status diderot_trace_load(const char *path, const char *const *settings, diderot_trace **trace)
{
    IN_OWN_MODE;
    if (trace)
        *trace = NULL;
    ENSURE_STACK(diderot_trace_load, path, settings, trace);
    if (!path || !trace)
        return fail(DIDEROT_ERR_ARGUMENT, "diderot_trace_load needs a path, and a place for the trace");
    enum { FROM, MEMORY };
    static const char *const names[] = {"from", "memory", NULL};
    const char *texts[] = {"0", NULL};
    uint64_t first_event = 0;
    int64_t memory = 0;
    Figures *figures = NULL;
    diderot_status status = read_settings(settings, names, texts);
    if (!status)
        status = read_whole_number(names[FROM], texts[FROM], &first_event);
    if (!status && texts[MEMORY])
        status = read_byte_count(names[MEMORY], texts[MEMORY], &memory);
    if (!status)
        status = figures_read(path, first_event, (uint64_t)memory, &figures);
    *trace = (diderot_trace *)figures;
    return status;
}

void diderot_trace_free(diderot_trace *trace) { figures_free((Figures *)trace); }

static diderot_status write_report(const diderot_trace *trace, const diderot_trace *other, diderot_trace_format format,
                                   Text *text)
{
    static void (*const writers[])(const Figures *const *, size_t, Text *) = {
        [DIDEROT_TRACE_SUMMARY] = figures_write_summary,
        [DIDEROT_TRACE_HTML] = figures_write_page,
        [DIDEROT_TRACE_JSON] = figures_write_json,
        [DIDEROT_TRACE_PERFETTO] = figures_write_perfetto,
    };
    if (!trace)
        return fail(DIDEROT_ERR_ARGUMENT, "a report needs a trace");
    if ((size_t)format >= COUNT_OF(writers))
        return fail(DIDEROT_ERR_ARGUMENT, "%d is not a format of reports", (int)format);
    const Figures *runs[] = {(const Figures *)trace, (const Figures *)other};
    const size_t count = other ? 2 : 1;
    for (size_t i = 0; format == DIDEROT_TRACE_PERFETTO && i < count; i++)
        if (runs[i]->is_halide)
            return fail(DIDEROT_ERR_INPUT, "%s: a Halide trace has no times, so there is no timeline for Perfetto",
                        runs[i]->path);
    writers[format](runs, count, text);
    return text->failed ? fail_out_of_memory() : DIDEROT_OK;
}

diderot_status diderot_trace_report(const diderot_trace *trace, const diderot_trace *other, diderot_trace_format format,
                                    diderot_text_callback *receive, void *context)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_trace_report, trace, other, format, receive, context);
    if (!receive)
        return fail(DIDEROT_ERR_ARGUMENT, "diderot_trace_report needs a function to receive the text");
    Text text = {0};
    const diderot_status status = write_report(trace, other, format, &text);
    if (!status)
        CALL_BACK(receive, context, text_string(&text), text.length);
    text_free(&text);
    return status;
}

diderot_status diderot_trace_save(const diderot_trace *trace, const diderot_trace *other, diderot_trace_format format,
                                  const char *path)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_trace_save, trace, other, format, path);
    if (!path)
        return fail(DIDEROT_ERR_ARGUMENT, "diderot_trace_save needs a path");
    Text text = {0};
    diderot_status status = write_report(trace, other, format, &text);
    if (!status)
        status = diderot_internal_write_file(path, text_string(&text), text.length);
    text_free(&text);
    return status;
}
