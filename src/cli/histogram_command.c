/* `diderot histogram` and `statistics`. */
#include <diderot/statistics.h>
#include <inttypes.h>

#include "cli/operator.h"
#include "cli/table_output.h"

typedef struct {
    diderot_array *counts, *edges;
} Histogram;

static void print_histogram(FILE *out, const void *data)
{
    const Histogram *histogram = data;
    const int64_t *counts = diderot_array_data(histogram->counts);
    const double *edges = diderot_array_data(histogram->edges);
    fputs("low,high,count\n", out);
    for (int64_t bin = 0; bin < diderot_array_shape(histogram->counts)[0]; bin++)
        fprintf(out, "%.12g,%.12g,%" PRId64 "\n", edges[bin], edges[bin + 1], counts[bin]);
}

static ExitStatus count_values(const OperatorLine *given, OperatorInput *input)
{
    int64_t bins = 32;
    double range[2];
    size_t has_range = 0;
    Histogram histogram = {0};
    ExitStatus status = operator_count(given, "--bins", &bins);
    if (!status)
        status = operator_numbers(given, "--range", 2, 2, range, &has_range);
    if (!status)
        status = operator_load_source(given, input);
    if (!status)
        status = report_status(diderot_histogram(input->source, bins, has_range ? range : NULL, given->options,
                                                 &histogram.counts, &histogram.edges));
    if (!status)
        status = write_table(operator_text(given, "--output"), print_histogram, &histogram);
    diderot_array_free(histogram.counts);
    diderot_array_free(histogram.edges);
    return status;
}

ExitStatus histogram_command(CommandLine *line)
{
    static const OperatorFlag flags[] = {
        {"--bins", "N", "the number of bins (default: 32)"},
        {"--range", "LOW,HIGH", "what they span (default: all finite values)"},
        {"--output", "FILE", "the CSV file (default: standard output)", "-o"},
        LIKE_FLAG,
    };
    static const OperatorSyntax syntax = {"histogram",
                                          "FILE",
                                          "Counts the samples of a file, or a field's values on its grid.\n\n"
                                          "  diderot histogram scan.nrrd --field '|∇F|' --bins 100",
                                          flags,
                                          sizeof flags / sizeof *flags,
                                          true};
    return operator_perform(line, &syntax, count_values);
}

static ExitStatus summarize(const OperatorLine *given, OperatorInput *input)
{
    diderot_summary found;
    ExitStatus status = operator_load_source(given, input);
    if (!status)
        status = report_status(diderot_statistics(input->source, given->options, &found));
    if (!status)
        printf("count,not_finite,min,max,mean,variance\n%" PRId64 ",%" PRId64 ",%.12g,%.12g,%.12g,%.12g\n", found.count,
               found.not_finite, found.min, found.max, found.mean, found.variance);
    return status;
}

ExitStatus statistics_command(CommandLine *line)
{
    static const OperatorFlag flags[] = {LIKE_FLAG};
    static const OperatorSyntax syntax = {"statistics",
                                          "FILE",
                                          "Sums up the finite samples of a file, or a field's values on its grid.\n\n"
                                          "  diderot statistics flow.nrrd --field '∇•F'",
                                          flags,
                                          sizeof flags / sizeof *flags,
                                          true};
    return operator_perform(line, &syntax, summarize);
}
