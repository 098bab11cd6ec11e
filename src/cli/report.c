#include "cli/report.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *label, *colour;
} Level;

static const Level levels[] = {
    [DIDEROT_SEVERITY_ERROR] = {"error:", "\033[1;31m"},
    [DIDEROT_SEVERITY_WARNING] = {"warning:", "\033[1;35m"},
    [DIDEROT_SEVERITY_NOTE] = {"note:", "\033[1;36m"},
};

static const char *command_name = "diderot";
static char first_error[2048];

void report_as(const char *command) { command_name = command; }
const char *report_first_error(void) { return first_error; }

static bool wants_colour(void)
{
    const char *terminal = getenv("TERM");
    const char *refusal = getenv("NO_COLOR");
    return isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0 && !(refusal && *refusal);
}

static void show_label(diderot_severity severity)
{
    const bool colour = wants_colour();
    fprintf(stderr, "%s%s%s", colour ? levels[severity].colour : "", levels[severity].label, colour ? "\033[0m" : "");
}

__attribute__((format(printf, 2, 0))) static void show(diderot_severity severity, const char *format, va_list values)
{
    if (severity == DIDEROT_SEVERITY_ERROR && !*first_error) {
        va_list copy;
        va_copy(copy, values);
        vsnprintf(first_error, sizeof first_error, format, copy);
        va_end(copy);
    }
    fprintf(stderr, "%s: ", command_name);
    if (severity != DIDEROT_SEVERITY_NOTE) {
        show_label(severity);
        fputc(' ', stderr);
    }
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
}

#define SHOW(severity, format)                                                                                         \
    do {                                                                                                               \
        va_list values;                                                                                                \
        va_start(values, format);                                                                                      \
        show(severity, format, values);                                                                                \
        va_end(values);                                                                                                \
    } while (0)

ExitStatus report_error(const char *format, ...)
{
    SHOW(DIDEROT_SEVERITY_ERROR, format);
    return EXIT_ERROR;
}

ExitStatus report_misuse(const char *format, ...)
{
    SHOW(DIDEROT_SEVERITY_ERROR, format);
    return EXIT_USAGE;
}

void report_warning(const char *format, ...) { SHOW(DIDEROT_SEVERITY_WARNING, format); }

void report_news(const char *format, ...) { SHOW(DIDEROT_SEVERITY_NOTE, format); }

/* Where the label is in text that starts `FILE:LINE:COLUMN: error:`, or NULL in any other. */
static const char *find_label(diderot_severity severity, const char *text, size_t length)
{
    const char *line_end = memchr(text, '\n', length);
    const char *label = levels[severity].label;
    const char *at = memmem(text, line_end ? (size_t)(line_end - text) : length, label, strlen(label));
    return at && at - text >= 3 && at[-1] == ' ' && at[-2] == ':' && at[-3] >= '0' && at[-3] <= '9' ? at : NULL;
}

void report_located(diderot_severity severity, const char *text, size_t length)
{
    if (severity == DIDEROT_SEVERITY_ERROR && !*first_error)
        snprintf(first_error, sizeof first_error, "%.*s", (int)length, text);
    const char *label = find_label(severity, text, length);
    if (label)
        fprintf(stderr, "%.*s", (int)(label - text), text);
    else
        fprintf(stderr, "%s: ", command_name);
    show_label(severity);
    const char *rest = label ? label + strlen(levels[severity].label) : text;
    fprintf(stderr, "%s%.*s\n", label ? "" : " ", (int)(text + length - rest), rest);
}

ExitStatus report_status(diderot_status status)
{
    if (!status)
        return EXIT_OK;
    report_located(DIDEROT_SEVERITY_ERROR, diderot_error_message(), strlen(diderot_error_message()));
    return status == DIDEROT_ERR_ARGUMENT ? EXIT_USAGE : EXIT_ERROR;
}

void report_library_warning(const char *text, size_t length) { report_located(DIDEROT_SEVERITY_WARNING, text, length); }

void report_diagnostics(const diderot_diagnostics *diagnostics)
{
    for (size_t i = 0; i < diderot_diagnostics_count(diagnostics); i++) {
        const diderot_diagnostic *diagnostic = diderot_diagnostics_get(diagnostics, i);
        report_located(diagnostic->severity, diagnostic->text, strlen(diagnostic->text) - 1);
    }
}

ExitStatus report_flush(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_OK;
    return report_error("cannot write to standard output: %s", strerror(errno));
}
