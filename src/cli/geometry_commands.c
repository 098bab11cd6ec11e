/* `diderot contour`, `cut` and `threshold`. */
#include <diderot/geometry.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "api/internal.h"
#include "base/words.h"
#include "cli/interrupt.h"
#include "cli/job.h"
#include "cli/mesh_input.h"
#include "cli/table_output.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

// clang-format off
#define SHARED_FLAGS(default_file)                                                                                     \
    {"--output", "FILE", "a .ply, .vtp, .obj, .stl or .csv file (default: " default_file ")", "-o"},                   \
    {"--carry", "NAME=WHAT", "add an array to the points, from a file or an expression; may be repeated"},             \
    {"--coordinates", "FILE", "the world position of each sample, for a curvilinear grid"},                            \
    {"--values", "NAME", "if FILE is a mesh, the array on its points to use"},                                         \
    LIKE_FLAG
// clang-format on

typedef struct {
    OperatorLine given;
    const char *output;
    OperatorInput input;
    diderot_mesh *mesh;
} Job;

/* ---- Sources ---- */

static bool is_file(const char *path) { return stat(path, &(struct stat){0}) == 0; }

/* A word that ends like a file's name is taken for one, so that a misspelt name is reported as that. */
static ExitStatus load_file_or_field(Job *job, const char *what, diderot_array **array, diderot_field **field)
{
    const char *dot = strrchr(what, '.');
    if (is_file(what) || (dot && strlen(dot) > 2 && strspn(dot + 1, "abcdefghijklmnopqrstuvwxyz") == strlen(dot + 1)))
        return report_status(diderot_array_load_with_options(what, job->given.options, array));
    if (!job->input.array)
        return report_misuse("the expression '%s' needs an image, but %s is a mesh", what, job->given.path);
    return operator_field(&job->given, &job->input, what, field);
}

static diderot_status carry(diderot_source *source, const char *name, diderot_array *array, diderot_field *field)
{
    return field ? diderot_source_carry_field(source, name, field) : diderot_source_carry_array(source, name, array);
}

static ExitStatus carry_word(Job *job, const char *word)
{
    const char *equals = strchr(word, '=');
    if (!equals || equals == word)
        return report_misuse("'--carry' expects NAME=FILE or NAME=EXPRESSION, found '%s'", word);
    char *name = strndup(word, (size_t)(equals - word));
    diderot_array *array = NULL;
    diderot_field *field = NULL;
    ExitStatus status = name ? load_file_or_field(job, equals + 1, &array, &field) : report_error("out of memory");
    if (!status)
        status = report_status(carry(job->input.source, name, array, field));
    free(name);
    diderot_array_free(array);
    diderot_field_free(field);
    return status;
}

static ExitStatus carry_words(Job *job)
{
    ExitStatus status = EXIT_OK;
    for (size_t i = 0; !status && operator_nth(&job->given, "--carry", i); i++)
        status = carry_word(job, operator_nth(&job->given, "--carry", i));
    return status;
}

/* Of `field` if there is one, and otherwise of `array`. */
static ExitStatus make_source(Job *job, diderot_array *array, diderot_field *field)
{
    if (operator_text(&job->given, "--values"))
        return report_misuse("'--values' is for meshes, but %s is an image", job->given.path);
    diderot_array *coordinates = NULL;
    ExitStatus status = operator_source(&job->given, &job->input, array, field);
    if (!status)
        status = operator_load_flag(&job->given, "--coordinates", &coordinates);
    if (!status && coordinates)
        status = report_status(diderot_source_set_coordinates(job->input.source, coordinates));
    diderot_array_free(coordinates);
    return status ? status : carry_words(job);
}

static ExitStatus load_source(Job *job, bool needs_values)
{
    if (diderot_internal_is_mesh_file(job->given.path)) {
        const ExitStatus status = load_mesh_source(&job->given, needs_values, &job->input.source);
        return status ? status : carry_words(job);
    }
    const ExitStatus status = operator_load(&job->given, &job->input);
    return status ? status : make_source(job, job->input.array, job->input.field);
}

/* ---- Results ---- */

static ExitStatus save(const Job *job)
{
    interrupt_catch(NULL);
    const ExitStatus status = report_status(diderot_mesh_save(job->mesh, job->output));
    interrupt_release();
    interrupt_deliver();
    const int64_t points = diderot_array_shape(diderot_mesh_points(job->mesh))[0];
    const bool tells = !status && strcmp(job->output, "-") != 0;
    if (!status && !(cells_word(job->mesh) ? count_cells(job->mesh) : points))
        report_warning("%s is empty; 'diderot info %s' shows the samples' range and place", job->output,
                       job->given.path);
    else if (tells && !cells_word(job->mesh))
        report_news("%s: %" PRId64 " points", job->output, points);
    else if (tells)
        report_news("%s: %" PRId64 " points, %" PRId64 " %s", job->output, points, count_cells(job->mesh),
                    cells_word(job->mesh));
    return status;
}

static ExitStatus perform(CommandLine *line, const OperatorSyntax *syntax, ExitStatus (*make_mesh)(Job *job))
{
    Job job = {0};
    char default_output[32];
    snprintf(default_output, sizeof default_output, "%s.ply", syntax->command);
    ExitStatus status = operator_parse(line, syntax, &job.given);
    if (!status && !job.given.showed_help) {
        job.output = operator_text(&job.given, "--output");
        job.output = job.output ? job.output : default_output;
        if (job_is_first())
            status = report_status(diderot_internal_check_mesh_save(DIDEROT_CELLS_TRIANGLES, job.output));
        if (!status && job_is_shared())
            status = command_add_option(line, "--mmap");
        if (!status)
            status = make_mesh(&job);
        if (!status && job_is_first())
            status = save(&job);
    }
    diderot_mesh_free(job.mesh);
    operator_input_free(&job.input);
    operator_line_free(&job.given);
    return status;
}

/* ---- Contours ---- */

/* With no --level, there is one of 0. */
static ExitStatus contour_source(Job *job, bool has_normals)
{
    size_t count = 0;
    const char *text = NULL;
    for (size_t i = 0; (text = operator_nth(&job->given, "--level", i)); i++) {
        if (!read_numbers(text, 0, NULL))
            return report_misuse("'--level' expects numbers between commas, found '%s'", text);
        count += read_numbers(text, 0, NULL);
    }
    double *levels = calloc(count + 1, sizeof *levels);
    if (!levels)
        return report_error("out of memory");
    for (size_t i = 0, done = 0; (text = operator_nth(&job->given, "--level", i)); i++)
        done += read_numbers(text, count - done, levels + done);
    const char *settings[] = {has_normals ? "normals=on" : "normals=off",
                              operator_text(&job->given, "--tetrahedra") ? "tetrahedra=on" : "tetrahedra=off",
                              operator_text(&job->given, "--no-refine") ? "refine=off" : "refine=on", NULL};
    diderot_status status = diderot_internal_divide_source(job->input.source, job_ranks());
    if (!status)
        status =
            diderot_contour(job->input.source, count ? count : 1, levels, settings, job->given.options, &job->mesh);
    free(levels);
    return report_status(status);
}

/* For work on a finished mesh, which is on the host wherever it was made. NULL, and so the defaults, without memory. */
static const char **on_cpu(const char *const *options)
{
    size_t count = 0;
    while (options[count])
        count++;
    const char **list = (const char **)calloc(count + 2, sizeof *list);
    if (list) {
        memcpy((void *)list, (const void *)options, count * sizeof *list);
        list[count] = "device=cpu";
    }
    return list;
}

static ExitStatus keep_part(Job *job, const char *word)
{
    const char *equals = strchr(word, '=');
    double range[] = {0, INFINITY};
    const size_t count = equals ? read_numbers(equals + 1, 2, range) : 0;
    if (count < 1 || count > 2)
        return report_misuse("'--keep' expects NAME=LEAST or NAME=LEAST,MOST, found '%s'", word);
    char *name = strndup(word, (size_t)(equals - word));
    diderot_array *values = diderot_mesh_data(job->mesh, DIDEROT_PER_POINT, name);
    free(name);
    if (!values)
        return report_misuse("'--keep %s' names no array of '--carry'", word);
    diderot_source *whole = NULL;
    diderot_mesh *part = NULL;
    const char **options = on_cpu(job->given.options);
    diderot_status status = diderot_source_from_mesh(job->mesh, values, &whole);
    if (!status)
        status = diderot_threshold(whole, range[0], range[1], options, &part, NULL);
    free((void *)options);
    if (!status && !diderot_mesh_data(job->mesh, DIDEROT_PER_POINT, "value"))
        status = diderot_mesh_set_data(part, DIDEROT_PER_POINT, "value", NULL);
    diderot_source_free(whole);
    diderot_mesh_free(job->mesh);
    job->mesh = part;
    return report_status(status);
}

static ExitStatus make_contour(Job *job)
{
    if (!operator_text(&job->given, "--level") && !operator_text(&job->given, "--field"))
        return report_misuse("'diderot contour' needs '--level NUMBER'; 'diderot info %s' shows the samples' range",
                             job->given.path);
    ExitStatus status = load_source(job, true);
    if (!status)
        status = contour_source(job, !operator_text(&job->given, "--no-normals"));
    for (size_t i = 0; !status && job_is_first() && operator_nth(&job->given, "--keep", i); i++)
        status = keep_part(job, operator_nth(&job->given, "--keep", i));
    return status;
}

ExitStatus contour_command(CommandLine *line)
{
    static const OperatorFlag flags[] = {
        {"--level", "A,B,...", "the values to contour at (default with --field: 0)"},
        SHARED_FLAGS("contour.ply"),
        {"--keep", "NAME=A[,B]", "keep only the part where a carried array is at least A, and at most B"},
        {"--tetrahedra", NULL, "split each cell into tetrahedra, or triangles"},
        {"--no-normals", NULL, "leave out the normals"},
        {"--no-refine", NULL, "do not move a field's points onto its level set"},
    };
    static const OperatorSyntax syntax = {
        "contour",
        "FILE",
        "Makes the isosurface of a volume, or the contour lines of a picture. FILE may also be a mesh.\n\n"
        "  diderot contour --level 400 -o skull.stl scan.nrrd\n"
        "  diderot contour --field '∇|∇F|•∇F' --kernel bspln5 --carry 'edge=|∇F|' --keep edge=200 scan.nrrd",
        flags,
        COUNT(flags),
        true};
    return perform(line, &syntax, make_contour);
}

/* ---- Cuts ---- */

static ExitStatus cut_by_surface(Job *job, const char *what)
{
    if (operator_text(&job->given, "--normal") || operator_text(&job->given, "--origin"))
        return report_misuse("give either '--surface', or a plane's '--normal' and '--origin'");
    diderot_array *array = NULL;
    diderot_field *field = NULL;
    ExitStatus status = operator_load(&job->given, &job->input);
    if (!status)
        status = load_file_or_field(job, what, &array, &field);
    if (!status)
        status = make_source(job, array, field);
    if (!status)
        status = report_status(carry(job->input.source, "value", job->input.array, job->input.field));
    diderot_array_free(array);
    diderot_field_free(field);
    return status ? status : contour_source(job, true);
}

static ExitStatus make_cut(Job *job)
{
    if (operator_text(&job->given, "--surface") && diderot_internal_is_mesh_file(job->given.path))
        return report_misuse("'--surface' is for images, but %s is a mesh; contour one of its arrays", job->given.path);
    if (operator_text(&job->given, "--surface"))
        return cut_by_surface(job, operator_text(&job->given, "--surface"));
    if (operator_text(&job->given, "--level"))
        return report_misuse("'--level' needs '--surface'; a plane is placed with '--origin'");
    double origin[3], normal[3];
    size_t dim = 0, origin_dim = 0;
    ExitStatus status = operator_numbers(&job->given, "--normal", 2, 3, normal, &dim);
    if (!status && !dim)
        return report_misuse("'diderot cut' needs a plane, such as '--normal 0,0,1', or '--surface'");
    if (!status)
        status = operator_numbers(&job->given, "--origin", dim, dim, origin, &origin_dim);
    if (!status)
        status = load_source(job, false);
    if (status)
        return status;
    return report_status(
        diderot_cut(job->input.source, dim, origin_dim ? origin : NULL, normal, job->given.options, &job->mesh));
}

ExitStatus cut_command(CommandLine *line)
{
    static const OperatorFlag flags[] = {
        {"--normal", "X,Y,Z", "the plane's normal, in world space"},
        {"--origin", "X,Y,Z", "a point of the plane (default: the middle of the image)"},
        {"--surface", "WHAT", "cut by a level set of this file or expression instead"},
        {"--level", "A,B,...", "the levels of that surface (default: 0)"},
        SHARED_FLAGS("cut.ply"),
    };
    static const OperatorSyntax syntax = {
        "cut",
        "FILE",
        "Cuts an image or a mesh with a plane, or an image with a surface. The array 'value' has the values there.\n\n"
        "  diderot cut --normal 0,1,1 -o slice.vtp scan.nrrd\n"
        "  diderot cut --surface anatomy.nii --level 100 activity.nii",
        flags,
        COUNT(flags),
        true};
    return perform(line, &syntax, make_cut);
}

/* ---- Thresholds ---- */

static void print_indices(FILE *out, const void *data)
{
    const int64_t *shape = diderot_array_shape(data);
    const int32_t *indices = diderot_array_data(data);
    fputs(shape[1] == 2 ? "i,j\n" : "i,j,k\n", out);
    for (int64_t at = 0; at < shape[0] * shape[1]; at++)
        fprintf(out, "%d%c", indices[at], (at + 1) % shape[1] ? ',' : '\n');
}

/* As any other array, a grid's indices would be headed x,y,z, and be taken for positions. */
static ExitStatus save_cells(const diderot_array *cells, const char *path)
{
    if (diderot_array_rank(cells) == 2 && has_extension(path, ".csv"))
        return write_table(path, print_indices, cells);
    return report_status(diderot_array_save(cells, path));
}

static ExitStatus make_threshold(Job *job)
{
    if (!operator_text(&job->given, "--low") && !operator_text(&job->given, "--high"))
        return report_misuse("'diderot threshold' needs '--low NUMBER', '--high NUMBER' or both");
    const char *cells_path = operator_text(&job->given, "--cells");
    double low = -INFINITY, high = INFINITY;
    diderot_array *cells = NULL;
    ExitStatus status = operator_numbers(&job->given, "--low", 1, 1, &low, NULL);
    if (!status)
        status = operator_numbers(&job->given, "--high", 1, 1, &high, NULL);
    if (!status)
        status = load_source(job, true);
    if (!status)
        status = report_status(diderot_threshold(job->input.source, low, high, job->given.options, &job->mesh,
                                                 cells_path ? &cells : NULL));
    if (!status && cells)
        status = save_cells(cells, cells_path);
    diderot_array_free(cells);
    return status;
}

ExitStatus threshold_command(CommandLine *line)
{
    static const OperatorFlag flags[] = {
        {"--low", "A", "the least value that passes"},
        {"--high", "B", "the greatest value that passes"},
        SHARED_FLAGS("threshold.ply"),
        {"--cells", "FILE", "also save the index of each cell that passes, as an array", .is_output = true},
    };
    static const OperatorSyntax syntax = {
        "threshold",
        "FILE",
        "Selects the cells whose corners all lie in a range, and makes the surface around them.\n\n"
        "  diderot threshold --low 400 -o bone.vtp scan.nrrd\n"
        "  diderot threshold --field '|∇F|' --low 200 --cells edges.csv scan.nrrd",
        flags,
        COUNT(flags),
        true};
    return perform(line, &syntax, make_threshold);
}
