/* `diderot trace`. */
#include <diderot/trace.h>
#include <string.h>

#include "api/internal.h"
#include "base/words.h"
#include "cli/operator.h"

static ExitStatus choose_format(const OperatorLine *given, const char *output, diderot_trace_format *format)
{
    const bool wants_json = operator_text(given, "--json"), wants_perfetto = operator_text(given, "--perfetto");
    const bool is_page = has_extension(output, ".html") || has_extension(output, ".htm");
    if (wants_json + wants_perfetto + is_page > 1)
        return report_misuse("choose one of --json, --perfetto and an .html file");
    if (wants_perfetto)
        *format = DIDEROT_TRACE_PERFETTO;
    else if (wants_json || has_extension(output, ".json"))
        *format = DIDEROT_TRACE_JSON;
    else if (is_page)
        *format = DIDEROT_TRACE_HTML;
    else if (strcmp(output, "-") != 0 && !has_extension(output, ".txt"))
        return report_misuse("'%s' names no format of report; end it with .html, .json or .txt", output);
    return EXIT_OK;
}

/* Before the work, which may take minutes. */
static ExitStatus check_files(const OperatorLine *given, const char *output)
{
    if (given->second_path && strcmp(given->path, "-") == 0 && strcmp(given->second_path, "-") == 0)
        return report_misuse("only one trace can come from standard input");
    if (strcmp(output, "-") == 0)
        return EXIT_OK;
    return report_status(diderot_internal_check_writable(output));
}

static ExitStatus report_traces(const OperatorLine *given, OperatorInput *input)
{
    (void)input;
    const char *output = operator_text(given, "--output") ? operator_text(given, "--output") : "-";
    diderot_trace_format format = DIDEROT_TRACE_SUMMARY;
    diderot_trace *trace = NULL, *other = NULL;
    const char *from = operator_text(given, "--from"), *memory = operator_text(given, "--memory");
    char words[2][128];
    snprintf(words[0], sizeof words[0], "from=%s", from ? from : "0");
    snprintf(words[1], sizeof words[1], "memory=%s", memory ? memory : "");
    const char *const settings[] = {words[0], memory ? words[1] : NULL, NULL};
    for (const char *const *option = given->options; *option; option++)
        if (strstr(*option, "-limit="))
            return report_misuse("'diderot trace' cannot keep to --%s; --memory bounds its tables", *option);
    ExitStatus status = choose_format(given, output, &format);
    if (!status)
        status = check_files(given, output);
    if (!status)
        status = report_status(diderot_trace_load(given->path, settings, &trace));
    if (!status && given->second_path)
        status = report_status(diderot_trace_load(given->second_path, settings, &other));
    if (!status)
        status = report_status(diderot_trace_save(trace, other, format, output));
    if (!status && format == DIDEROT_TRACE_HTML)
        status = report_status(diderot_trace_save(trace, other, DIDEROT_TRACE_SUMMARY, "-"));
    diderot_trace_free(trace);
    diderot_trace_free(other);
    return status;
}

ExitStatus trace_command(CommandLine *line)
{
    static const OperatorFlag flags[] = {
        {"--output", "FILE", "a page (.html), its figures (.json) or the summary (.txt)", "-o"},
        {"--json", NULL, "write the figures, to standard output unless there is -o"},
        {"--perfetto", NULL, "write the timeline for Perfetto, likewise"},
        {"--from", "EVENT", "play back the events from this one on (default: 0)"},
        {"--memory", "BYTES", "sample the cells if they need more than this (default: 512M, at most 2G)"},
    };
    static const OperatorSyntax syntax = {
        "trace",
        "FILE [OTHER]",
        "Shows what a run did, from a trace of Diderot's or of Halide's, and compares it with another.\n"
        "A trace may be gzipped, a pipe, or - for standard input. Without -o, prints a summary.\n\n"
        "  diderot run --trace=run.trace program.diderot\n"
        "  diderot trace run.trace -o report.html",
        flags,
        sizeof flags / sizeof *flags,
        .takes_second_file = true};
    return operator_perform(line, &syntax, report_traces);
}
