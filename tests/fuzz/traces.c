/* Analyzes a trace and makes each report of it. What should be JSON must be. */
#include <diderot/trace.h>
#include <string.h>

#include "base/utf8.h"
#include "reading.h"

/* ---- Each of these passes over one piece of JSON ---- */

/* Not with libc, whose functions libFuzzer watches at some cost. */
static bool skip_word(const char **at, const char *word)
{
    while (**at == ' ' || **at == '\n')
        ++*at;
    size_t length = 0;
    while (word[length] && word[length] == (*at)[length])
        length++;
    *at += word[length] ? 0 : length;
    return !word[length];
}

static void skip_string(const char **at, const char *end)
{
    while (**at != '"') {
        const Character character = utf8_decode(*at, (size_t)(end - *at));
        PROMISE(character.code >= ' ' && character.code != UTF8_INVALID);
        *at += character.bytes;
        if (character.code == '\\') {
            PROMISE(**at && strchr("\"\\/bfnrtu", **at));
            ++*at;
        }
    }
    ++*at;
}

static void skip_value(const char **at, const char *end)
{
    const bool is_object = skip_word(at, "{");
    if (is_object || skip_word(at, "[")) {
        for (bool is_first = true; !skip_word(at, is_object ? "}" : "]"); is_first = false) {
            PROMISE(is_first || skip_word(at, ","));
            if (is_object) {
                PROMISE(skip_word(at, "\""));
                skip_string(at, end);
                PROMISE(skip_word(at, ":"));
            }
            skip_value(at, end);
        }
    } else if (skip_word(at, "\"")) {
        skip_string(at, end);
    } else if (!skip_word(at, "true") && !skip_word(at, "false") && !skip_word(at, "null")) {
        *at += **at == '-';
        PROMISE(**at >= '0' && **at <= '9');
        while ((**at >= '0' && **at <= '9') || **at == '.' || **at == 'e' || **at == '+' || **at == '-')
            ++*at;
    }
}

static void check_report(void *context, const char *text, size_t length)
{
    const diderot_trace_format *format = context;
    const char *end = text + length;
    PROMISE(strlen(text) == length);
    if (*format == DIDEROT_TRACE_SUMMARY)
        PROMISE(!strchr(text, '\033'));
    if (*format == DIDEROT_TRACE_JSON || *format == DIDEROT_TRACE_PERFETTO) {
        skip_value(&text, end);
        PROMISE(text + strspn(text, "\n") == end);
    }
}

static bool read_trace(const char *path, size_t choice)
{
    choice /= 8; /* the size of records */
    /* With so little memory, small traces are sampled too. */
    const char *const settings[] = {"memory=512K", choice % 3 ? NULL : "from=2", NULL};
    diderot_trace *trace = NULL;
    if (!was_accepted(diderot_trace_load(path, settings, &trace)))
        return false;
    for (diderot_trace_format format = DIDEROT_TRACE_SUMMARY; format <= DIDEROT_TRACE_PERFETTO; format++)
        if (format != DIDEROT_TRACE_HTML || choice % 7 == 0)
            (void)was_accepted(diderot_trace_report(trace, choice % 5 ? NULL : trace, format, check_report, &format));
    diderot_trace_free(trace);
    return true;
}

const FuzzedReader fuzzed_readers[] = {
    {"diderot", read_trace, {"a"}, "\211DTRACE\n"},
    {"halide", read_trace, {"a"}},
    {0},
};
