/* `diderot nearest`, `halos` and `glyphs`. */
#include <diderot/points.h>
#include <inttypes.h>
#include <string.h>

#include "api/internal.h"
#include "cli/mesh_input.h"
#include "cli/table_output.h"

#define FLAGS(list) list, sizeof list / sizeof *list

static int64_t count_rows(const diderot_array *array) { return diderot_array_shape(array)[0]; }

/* ---- Nearest ---- */

typedef struct {
    diderot_array *ids, *distances; /* a range query has no distances */
} Found;

static void print_found(FILE *out, const void *data)
{
    const Found *found = data;
    const int32_t *ids = diderot_array_data(found->ids);
    const double *distances = diderot_array_data(found->distances);
    const int64_t *shape = diderot_array_shape(found->ids);
    const int64_t *offsets = distances ? NULL : diderot_array_offsets(found->ids, NULL, &shape);
    fputs(offsets ? "query,point\n" : "query,point,distance\n", out);
    for (int64_t query = 0, i = 0; query < shape[0]; query++)
        for (; i < (offsets ? offsets[query + 1] : (query + 1) * shape[1]); i++) {
            fprintf(out, "%" PRId64 ",%d", query, ids[i]);
            if (distances)
                fprintf(out, ",%.12g", distances[i]);
            fputc('\n', out);
        }
}

static ExitStatus find_nearest(const OperatorLine *given, OperatorInput *input)
{
    int64_t k = 1;
    double radius = 0;
    const bool by_radius = operator_text(given, "--radius");
    if (by_radius && operator_text(given, "--count"))
        return report_misuse("give either --count or --radius");
    diderot_array *own = NULL;
    diderot_kdtree *tree = NULL;
    Found found = {0};
    ExitStatus status = operator_count(given, "--count", &k);
    if (!status)
        status = operator_numbers(given, "--radius", 1, 1, &radius, NULL);
    if (!status)
        status = load_points(given, given->path, &input->array);
    if (!status)
        status = load_points(given, operator_text(given, "--to"), &own);
    if (!status)
        status = report_status(diderot_kdtree_new(input->array, given->options, &tree));
    diderot_array *queries = own ? own : input->array;
    if (!status)
        status = report_status(
            by_radius ? diderot_kdtree_within(tree, queries, radius, given->options, &found.ids)
                      : diderot_kdtree_nearest(tree, queries, k, given->options, &found.ids, &found.distances));
    if (!status)
        status = write_table(operator_text(given, "--output"), print_found, &found);
    diderot_array_free(found.ids);
    diderot_array_free(found.distances);
    diderot_kdtree_free(tree);
    diderot_array_free(own);
    return status;
}

ExitStatus nearest_command(CommandLine *line)
{
    static const OperatorFlag flags[] = {
        {"--to", "FILE", "the query points (default: the points themselves)"},
        {"--count", "K", "list this many nearest points for each (default: 1)", "-k"},
        {"--radius", "R", "list all points within this distance instead"},
        {"--output", "FILE", "the CSV file (default: standard output)", "-o"},
    };
    static const OperatorSyntax syntax = {"nearest", "POINTS",
                                          "Searches a table of points with a k-d tree. Rows count from 0.\n\n"
                                          "  diderot nearest atoms.csv --to sites.csv -k 4",
                                          FLAGS(flags)};
    return operator_perform(line, &syntax, find_nearest);
}

/* ---- Halos ---- */

static ExitStatus find_halos(const OperatorLine *given, OperatorInput *input)
{
    const char *path = operator_text(given, "--output"), *labels_path = operator_text(given, "--labels");
    if (!operator_text(given, "--linking-length"))
        return report_misuse("'diderot halos' needs --linking-length; see 'diderot halos --help'");
    double length = 0, periods[3] = {0};
    size_t period_count = 0;
    int64_t min_size = 1;
    ExitStatus status = operator_numbers(given, "--linking-length", 1, 1, &length, NULL);
    if (!status)
        status = operator_numbers(given, "--box", 1, 3, periods, &period_count);
    if (!status)
        status = operator_count(given, "--min-size", &min_size);
    if (!status && path)
        status = report_status(diderot_internal_check_mesh_save(DIDEROT_CELLS_NONE, path));
    if (!status)
        status = load_points(given, given->path, &input->array);
    if (status)
        return status;
    if (period_count == 1)
        periods[1] = periods[2] = periods[0];
    if (period_count > 1 && diderot_array_rank(input->array) == 2 &&
        diderot_array_shape(input->array)[1] != (int64_t)period_count)
        return report_misuse("'--box' needs one length, or one for each of the points' axes; found %zu", period_count);
    diderot_array *labels = NULL;
    diderot_mesh *halos = NULL;
    status = report_status(diderot_halos(input->array, length, periods, min_size, given->options, &labels, &halos));
    if (!status && labels_path)
        status = report_status(diderot_array_save(labels, labels_path));
    if (!status && (path || !labels_path))
        status = report_status(diderot_mesh_save(halos, path ? path : "-"));
    const int64_t count = status ? 0 : count_rows(diderot_mesh_points(halos));
    if (!status && path && strcmp(path, "-") != 0)
        report_news("%s: %" PRId64 " halo%s", path, count, count == 1 ? "" : "s");
    diderot_array_free(labels);
    diderot_mesh_free(halos);
    return status;
}

ExitStatus halos_command(CommandLine *line)
{
    static const OperatorFlag flags[] = {
        {"--linking-length", "B", "points at most this far apart are friends", "-b"},
        {"--box", "L|LX,LY,LZ", "space repeats after this length; 0 for an axis that does not"},
        {"--min-size", "N", "leave out halos with fewer points (default: 1)"},
        {"--output", "FILE", "centres, labels and sizes: .csv, .vtp or .ply (default: print them)", "-o"},
        {"--labels", "FILE", "save each point's label: the first row of its halo, from 0, or -1", .is_output = true},
    };
    static const OperatorSyntax syntax = {"halos", "POINTS",
                                          "Finds friends-of-friends halos in a table of 2-D or 3-D points.\n\n"
                                          "  diderot halos particles.npy -b 0.2 --box 100 --min-size 20 -o halos.csv",
                                          FLAGS(flags)};
    return operator_perform(line, &syntax, find_halos);
}

/* ---- Glyphs ---- */

static ExitStatus choose_sites(const OperatorLine *given, OperatorInput *input, int64_t step, diderot_array **points,
                               diderot_array **values)
{
    ExitStatus status = load_points(given, operator_text(given, "--at"), points);
    if (status)
        return status;
    if (!*points) {
        status = operator_source(given, input, input->array, input->field);
        return status ? status
                      : report_status(diderot_glyph_sites(input->source, step, given->options, points, values));
    }
    if (!input->field && diderot_array_affine(input->array, NULL) < 2) {
        *values = diderot_array_retain(input->array);
        return EXIT_OK;
    }
    if (!input->field)
        status = operator_field(given, input, "F", &input->field);
    return status ? status : report_status(diderot_field_probe(input->field, *points, given->options, values));
}

static ExitStatus make_glyphs(const OperatorLine *given, OperatorInput *input)
{
    const char *path = operator_text(given, "--output") ? operator_text(given, "--output") : "glyphs.ply";
    if (operator_text(given, "--at") && (operator_text(given, "--step") || operator_text(given, "--like")))
        return report_misuse("give either the points '--at', or a grid's '--step' and '--like'");
    double scale = 0;
    int64_t step = 0;
    diderot_array *points = NULL, *values = NULL;
    diderot_mesh *mesh = NULL;
    ExitStatus status = operator_numbers(given, "--scale", 1, 1, &scale, NULL);
    if (!status)
        status = operator_count(given, "--step", &step);
    if (!status)
        status = report_status(diderot_internal_check_mesh_save(DIDEROT_CELLS_TRIANGLES, path));
    if (!status)
        status = operator_load(given, input);
    if (!status)
        status = choose_sites(given, input, step, &points, &values);
    if (!status)
        status = report_status(diderot_glyphs(points, values, scale, given->options, &mesh));
    if (!status)
        status = report_status(diderot_mesh_save(mesh, path));
    if (!status && !count_rows(points))
        report_warning("%s is empty: there is no value that is finite and not zero", path);
    else if (!status)
        report_news("%s: %" PRId64 " glyph%s", path, count_rows(points), count_rows(points) == 1 ? "" : "s");
    diderot_mesh_free(mesh);
    diderot_array_free(values);
    diderot_array_free(points);
    return status;
}

ExitStatus glyphs_command(CommandLine *line)
{
    static const OperatorFlag flags[] = {
        {"--step", "N", "use every N-th grid point along each axis (default: a few thousand in all)"},
        LIKE_FLAG,
        {"--at", "POINTS", "use these points instead; FILE may then also be a table of their values"},
        {"--scale", "S", "world units for each unit of a value (default: the largest glyph just fits)"},
        {"--output", "FILE", ".ply, .vtp, .obj or .stl (default: glyphs.ply)", "-o"},
    };
    static const OperatorSyntax syntax = {"glyphs", "FILE",
                                          "Makes a mesh of arrows for vectors, ellipsoids for tensors or balls for "
                                          "reals.\n\n  diderot glyphs flow.nrrd --field '∇×F' --step 4 -o spin.ply",
                                          FLAGS(flags), true};
    return operator_perform(line, &syntax, make_glyphs);
}
