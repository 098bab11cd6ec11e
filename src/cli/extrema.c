/* `diderot extrema` */
#include <diderot/render.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/internal.h"
#include "base/samples.h"
#include "cli/job.h"
#include "cli/operator.h"
#include "cli/table_output.h"

static const OperatorFlag flags[] = {
    {"--output", "FILE", "the graph, as .extrema, .csv, .vtp, .ply or .obj; may be repeated", "-o"},
    {"--kind", "max|min", "which extrema to find (default: max)"},
    {"--bundle", NULL, "for each two extrema, keep only the highest saddle between them"},
    {"--persistence", "T", "merge extrema that stand out by T or less, and bundle; 5% is a share of the range"},
    {"--saturated", "H", "keep the ridges through those extrema, and cut links deeper than H (or inf)"},
    {"--paths", NULL, "in a mesh, let arcs follow their paths through the grid"},
    {"--segmentation", "FILE", "an image of the extremum that each point climbs to", .is_output = true},
    {"--pairs", "FILE", "the persistence pairs, as CSV", .is_output = true},
    {"--curve", "FILE", "how many extrema each threshold leaves, as CSV", .is_output = true},
    {"--plot", "FILE", "that curve and the persistence diagram, as a PNG"},
    {"--memory", "BYTES", "read a raw file slab by slab within this budget, such as 500M"},
    LIKE_FLAG,
};

static const OperatorSyntax syntax = {
    .command = "extrema",
    .operands = "FILE",
    .about = "Finds the maxima of an image with up to 6 axes, the saddles between them and the arcs that join them.\n"
             "FILE may also be a graph that was saved as .extrema. With no output, it sums up the graph.\n\n"
             "  diderot extrema scan.nrrd --persistence 10% --paths -o graph.vtp\n"
             "  diderot extrema scan.nrrd --field '|∇F|' --plot persistence.png\n"
             "  diderot extrema huge.nrrd --memory 500M -o huge.extrema",
    .flags = flags,
    .flag_count = sizeof flags / sizeof *flags,
    .takes_field = true,
};

typedef struct {
    char words[4][128];
    const char *list[5];
    size_t count;
} Settings;

/* Does nothing if `text` is NULL. */
static void add_setting(Settings *settings, const char *name, const char *text)
{
    if (!text)
        return;
    char *word = settings->words[settings->count];
    snprintf(word, sizeof settings->words[0], "%s=%s", name, text);
    settings->list[settings->count++] = word;
}

static const char *if_given(const OperatorLine *given, const char *flag)
{
    return operator_text(given, flag) ? "on" : NULL;
}

static const char *first_given(const OperatorLine *given, const char *const *names)
{
    while (*names && !operator_text(given, *names))
        names++;
    return *names;
}

static void show_counts(FILE *out, bool of_minima, const int64_t counts[3])
{
    fprintf(out, "%" PRId64 " %s%s, %" PRId64 " saddle%s, %" PRId64 " arcs\n", counts[0], of_minima ? "minim" : "maxim",
            counts[0] == 1 ? "um" : "a", counts[1], counts[1] == 1 ? "" : "s", counts[2]);
}

static void show_graph(FILE *out, const diderot_graph *graph)
{
    const diderot_graph_info *info = diderot_graph_describe(graph);
    show_counts(out, info->of_minima, (int64_t[]){info->extrema, info->saddles, info->arcs});
}

/* ---- Persistence, as text ---- */

static ExitStatus fetch(const OperatorLine *given, diderot_graph *graph, diderot_graph_table table,
                        diderot_array **array)
{
    return report_status(diderot_graph_array(graph, table, given->options, array));
}

static ExitStatus show_thresholds(const OperatorLine *given, diderot_graph *graph)
{
    static const int shares[] = {0, 1, 2, 5, 10, 20, 50};
    const double range = diderot_graph_describe(graph)->range;
    diderot_array *curve = NULL;
    const ExitStatus status = fetch(given, graph, DIDEROT_GRAPH_CURVE, &curve);
    if (!status && range > 0 && isfinite(range)) {
        const double *row = diderot_array_data(curve), *last = row + (2 * (diderot_array_shape(curve)[0] - 1));
        printf("\n--persistence        extrema left\n");
        for (size_t n = 0; n < sizeof shares / sizeof *shares; n++) {
            const double threshold = shares[n] / 100.0 * range;
            while (row < last && row[2] <= threshold)
                row += 2;
            printf("%3d%% = %-13.6g %12.0f\n", shares[n], threshold, row[1]);
        }
    }
    diderot_array_free(curve);
    return status;
}

typedef struct {
    diderot_array *tables[DIDEROT_GRAPH_CURVE + 1]; /* only those that were fetched */
    int64_t dim;
} Tables;

static void print_sample(FILE *out, const char *before, const diderot_array *values, int64_t n)
{
    char text[SAMPLE_TEXT_BYTES];
    const SampleType sample = (SampleType)diderot_array_sample_type(values);
    const size_t length =
        sample_text(text, sample, (const char *)diderot_array_data(values) + (n * sample_bytes(sample)));
    fprintf(out, "%s%.*s", before, (int)length, text);
}

static void print_curve(FILE *out, const void *data)
{
    const diderot_array *curve = ((const Tables *)data)->tables[DIDEROT_GRAPH_CURVE];
    fputs("persistence,extrema", out);
    for (int64_t n = 0; n < 2 * diderot_array_shape(curve)[0]; n++)
        print_sample(out, n % 2 ? "," : "\n", curve, n);
    fputc('\n', out);
}

static void print_pairs(FILE *out, const void *data)
{
    diderot_array *const *tables = ((const Tables *)data)->tables;
    const int64_t dim = ((const Tables *)data)->dim;
    fputs("persistence", out);
    for (int side = 0; side < 2; side++) {
        const char *node = side ? "saddle" : "extremum";
        for (int64_t axis = 0; axis < dim; axis++)
            fprintf(out, ",%s_%c", node, "ijklmn"[axis]);
        fprintf(out, ",%s_value", node);
    }
    for (int64_t n = 0; n < diderot_array_shape(tables[DIDEROT_GRAPH_PAIRS])[0]; n++) {
        const int64_t *pair = (const int64_t *)diderot_array_data(tables[DIDEROT_GRAPH_PAIRS]) + (2 * n);
        print_sample(out, "\n", tables[DIDEROT_GRAPH_PERSISTENCE], pair[0]);
        for (int side = 0; side < 2; side++) {
            for (int64_t axis = 0; axis < dim; axis++)
                print_sample(out, ",", tables[side ? DIDEROT_GRAPH_SADDLES : DIDEROT_GRAPH_EXTREMA],
                             (pair[side] * dim) + axis);
            print_sample(out, ",", tables[side ? DIDEROT_GRAPH_SADDLE_VALUES : DIDEROT_GRAPH_EXTREMUM_VALUES],
                         pair[side]);
        }
    }
    fputc('\n', out);
}

static ExitStatus save_tables(const OperatorLine *given, diderot_graph *graph)
{
    static const diderot_graph_table of_pairs[] = {DIDEROT_GRAPH_PAIRS,           DIDEROT_GRAPH_PERSISTENCE,
                                                   DIDEROT_GRAPH_EXTREMA,         DIDEROT_GRAPH_SADDLES,
                                                   DIDEROT_GRAPH_EXTREMUM_VALUES, DIDEROT_GRAPH_SADDLE_VALUES};
    const char *pairs_path = operator_text(given, "--pairs"), *curve_path = operator_text(given, "--curve");
    Tables found = {.dim = (int64_t)diderot_graph_describe(graph)->dim};
    ExitStatus status = EXIT_OK;
    for (size_t n = 0; !status && pairs_path && n < COUNT_OF(of_pairs); n++)
        status = fetch(given, graph, of_pairs[n], &found.tables[of_pairs[n]]);
    if (!status && pairs_path)
        status = write_table(pairs_path, print_pairs, &found);
    if (!status && curve_path)
        status = fetch(given, graph, DIDEROT_GRAPH_CURVE, &found.tables[DIDEROT_GRAPH_CURVE]);
    if (!status && curve_path)
        status = write_table(curve_path, print_curve, &found);
    for (size_t n = 0; n < COUNT_OF(found.tables); n++)
        diderot_array_free(found.tables[n]);
    return status;
}

/* ---- The command ---- */

static ExitStatus save_graph(const OperatorLine *given, diderot_graph *graph)
{
    ExitStatus status = EXIT_OK;
    for (size_t n = 0; !status && operator_nth(given, "--output", n); n++) {
        const char *path = operator_nth(given, "--output", n);
        /* Paths may have been kept only for the segmentation. */
        if (operator_text(given, "--paths") || diderot_internal_can_stream_graph(path)) {
            status = report_status(diderot_graph_save(graph, path, given->options));
            continue;
        }
        diderot_mesh *mesh = NULL;
        status = report_status(diderot_graph_mesh(graph, false, given->options, &mesh));
        if (!status)
            status = report_status(diderot_mesh_save(mesh, path));
        diderot_mesh_free(mesh);
    }
    diderot_array *labels = NULL;
    if (!status && operator_text(given, "--segmentation"))
        status = fetch(given, graph, DIDEROT_GRAPH_SEGMENTATION, &labels);
    if (labels)
        status = report_status(diderot_array_save(labels, operator_text(given, "--segmentation")));
    diderot_array_free(labels);
    return status;
}

/* Of the graph as it was found, with any threshold marked. */
static ExitStatus save_plot(const OperatorLine *given, diderot_graph *found)
{
    const char *path = operator_text(given, "--plot");
    if (!path)
        return EXIT_OK;
    Settings settings = {0};
    add_setting(&settings, "persistence", operator_text(given, "--persistence"));
    diderot_array *picture = NULL;
    ExitStatus status = report_status(diderot_graph_plot(found, settings.list, given->options, &picture));
    if (!status)
        status = report_status(diderot_array_save(picture, path));
    diderot_array_free(picture);
    return status;
}

static ExitStatus use_graph(const OperatorLine *given, const Settings *thresholds, diderot_graph *found)
{
    diderot_graph *graph = NULL;
    ExitStatus status = EXIT_OK;
    if (thresholds->count || operator_text(given, "--bundle"))
        status = report_status(diderot_graph_simplify(found, thresholds->list, given->options, &graph));
    else
        graph = diderot_graph_retain(found);
    if (!status)
        status = save_graph(given, graph);
    if (!status)
        status = save_tables(given, graph);
    if (!status)
        status = save_plot(given, found);
    if (!status &&
        first_given(given, (const char *[]){"--output", "--segmentation", "--pairs", "--curve", "--plot", NULL})) {
        show_graph(stderr, graph);
    } else if (!status) {
        show_graph(stdout, graph);
        status = show_thresholds(given, found);
    }
    diderot_graph_free(graph);
    return status;
}

/* The file that the graph can go straight to, if nothing else is asked of it. */
static const char *find_stream(const OperatorLine *given)
{
    const char *path = operator_text(given, "--output");
    const bool needs_graph =
        first_given(given, (const char *[]){"--bundle", "--persistence", "--saturated", "--paths", "--segmentation",
                                            "--pairs", "--curve", "--plot", NULL});
    const bool is_only = path && !operator_nth(given, "--output", 1) && !needs_graph;
    return is_only && operator_text(given, "--memory") && diderot_internal_can_stream_graph(path) ? path : NULL;
}

/* Leaves `*graph` NULL if it was streamed, and on other ranks than 0. */
static ExitStatus find_graph(const OperatorLine *given, diderot_graph **graph)
{
    const char *kind = operator_text(given, "--kind"), *stream = find_stream(given);
    Settings settings = {0};
    add_setting(&settings, "kind", kind);
    add_setting(&settings, "memory", operator_text(given, "--memory"));
    add_setting(&settings, "release-pages", "on");
    add_setting(&settings, "paths", if_given(given, operator_text(given, "--paths") ? "--paths" : "--segmentation"));
    OperatorInput input;
    ExitStatus status = operator_load_source(given, &input);
    if (!status)
        status = report_status(diderot_internal_divide_source(input.source, job_ranks()));
    if (!status && operator_text(given, "--memory") && !diderot_internal_is_mapped(input.array))
        report_warning("%s is in memory whole, on top of the budget; only raw samples are read slab by slab",
                       given->path);
    if (!status && stream) {
        int64_t counts[3] = {0};
        status =
            report_status(diderot_stream_extremum_graph(input.source, settings.list, given->options, stream, counts));
        if (!status)
            show_counts(stderr, kind && strcmp(kind, "min") == 0, counts);
    } else if (!status) {
        status = report_status(diderot_extremum_graph(input.source, settings.list, given->options, graph));
    }
    operator_input_free(&input);
    return status;
}

static ExitStatus load_graph(const OperatorLine *given, diderot_graph **graph)
{
    const char *flag = first_given(given, (const char *[]){"--kind", "--paths", "--segmentation", "--memory", "--field",
                                                           "--kernel", "--prefilter", "--sigma", "--like", NULL});
    if (flag)
        return report_misuse("'%s' needs an image, but %s is a graph", flag, given->path);
    return !job_is_first() ? EXIT_OK : report_status(diderot_graph_load(given->path, graph));
}

static ExitStatus check_outputs(const OperatorLine *given)
{
    ExitStatus status = operator_text(given, "--plot") ? check_picture_path(operator_text(given, "--plot")) : EXIT_OK;
    for (size_t n = 0; !status && operator_nth(given, "--output", n); n++)
        status = report_status(diderot_internal_check_graph_save(operator_nth(given, "--output", n)));
    for (const char *const *flag = (const char *[]){"--segmentation", "--pairs", "--curve", NULL}; *flag; flag++)
        if (!status && operator_text(given, *flag))
            status = report_status(diderot_internal_check_writable(operator_text(given, *flag)));
    return status;
}

static ExitStatus perform(const OperatorLine *given)
{
    Settings thresholds = {0};
    add_setting(&thresholds, "persistence", operator_text(given, "--persistence"));
    add_setting(&thresholds, "saturated", operator_text(given, "--saturated"));
    ExitStatus status = report_status(diderot_internal_check_thresholds(thresholds.list));
    if (!status && job_is_first())
        status = check_outputs(given);
    if (status)
        return status;
    diderot_graph *graph = NULL;
    status = diderot_internal_is_graph_file(given->path) ? load_graph(given, &graph) : find_graph(given, &graph);
    if (!status && graph)
        status = use_graph(given, &thresholds, graph);
    diderot_graph_free(graph);
    return status;
}

ExitStatus extrema_command(CommandLine *line)
{
    OperatorLine given;
    ExitStatus status = operator_parse(line, &syntax, &given);
    if (!status && !given.showed_help && (operator_text(&given, "--memory") || job_is_shared()))
        status = command_add_option(line, "--mmap");
    if (!status && !given.showed_help)
        status = perform(&given);
    operator_line_free(&given);
    return status;
}
