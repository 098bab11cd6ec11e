#include "cli/mesh_input.h"

#include <diderot/points.h>
#include <diderot/statistics.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "api/internal.h"

static int64_t count_rows(const diderot_array *array) { return array ? diderot_array_shape(array)[0] : 0; }

static int64_t count_components(const diderot_array *array)
{
    int64_t count = 1;
    for (size_t axis = 1; axis < diderot_array_rank(array); axis++)
        count *= diderot_array_shape(array)[axis];
    return count;
}

int64_t count_cells(const diderot_mesh *mesh) { return count_rows(diderot_mesh_cells(mesh)); }

const char *cells_word(const diderot_mesh *mesh)
{
    static const char *const words[] = {NULL, "lines", "triangles", "quads", "tetrahedra"};
    return words[diderot_mesh_cell_kind(mesh)];
}

static ExitStatus refuse_space(const OperatorLine *given, const char *path)
{
    for (const char *const *option = given->options; *option; option++)
        if (strncmp(*option, "space=", strlen("space=")) == 0)
            return report_misuse("'--space' turns images, but %s is a mesh", path);
    return EXIT_OK;
}

ExitStatus load_points(const OperatorLine *given, const char *path, diderot_array **points)
{
    if (!path)
        return EXIT_OK;
    int64_t left_out = 0;
    ExitStatus status = diderot_internal_is_mesh_file(path) ? refuse_space(given, path) : EXIT_OK;
    if (!status)
        status = report_status(diderot_points_load(path, points, &left_out));
    if (!status && left_out)
        report_news("%s: the points are the columns %s", path,
                    count_components(*points) == 2 ? "x and y" : "x, y and z");
    return status;
}

static ExitStatus choose_values(const OperatorLine *given, const diderot_mesh *mesh, diderot_array **values)
{
    const char *wanted = operator_text(given, "--values");
    size_t matches = 0;
    for (size_t i = 0; i < diderot_mesh_data_count(mesh, DIDEROT_PER_POINT); i++) {
        const char *name = diderot_mesh_data_name(mesh, DIDEROT_PER_POINT, i);
        diderot_array *array = diderot_mesh_data(mesh, DIDEROT_PER_POINT, name);
        if (count_components(array) == 1 && (!wanted || strcmp(name, wanted) == 0)) {
            *values = array;
            matches++;
        }
    }
    if (matches == 1)
        return EXIT_OK;
    if (wanted)
        return report_misuse("%s has no array '%s' with a number for each point; 'diderot info %s' lists its arrays",
                             given->path, wanted, given->path);
    if (!matches)
        return report_error("%s has no array with a number for each point", given->path);
    return report_misuse("choose one of the mesh's arrays with '--values NAME'; 'diderot info %s' lists them",
                         given->path);
}

ExitStatus load_mesh_source(const OperatorLine *given, bool needs_values, diderot_source **source)
{
    static const char *const for_images[] = {"--field",  "--kernel", "--prefilter",  "--sigma",
                                             "--border", "--like",   "--coordinates"};
    for (size_t i = 0; i < sizeof for_images / sizeof *for_images; i++)
        if (operator_text(given, for_images[i]))
            return report_misuse("'%s' is for images, but %s is a mesh", for_images[i], given->path);
    diderot_mesh *mesh = NULL;
    diderot_array *values = NULL;
    ExitStatus status = refuse_space(given, given->path);
    if (!status)
        status = report_status(diderot_mesh_load(given->path, &mesh));
    if (!status && (needs_values || operator_text(given, "--values")))
        status = choose_values(given, mesh, &values);
    if (!status)
        status = report_status(diderot_source_from_mesh(mesh, values, source));
    diderot_mesh_free(mesh);
    return status;
}

static void show_box(const diderot_array *points)
{
    const int64_t dim = count_components(points);
    const void *data = diderot_array_data(points);
    const bool is_single = diderot_array_sample_type(points) == DIDEROT_FLOAT32;
    for (int64_t axis = 0; axis < dim && count_rows(points); axis++) {
        double low = NAN, high = NAN;
        for (int64_t at = axis; at < count_rows(points) * dim; at += dim) {
            const double value = is_single ? ((const float *)data)[at] : ((const double *)data)[at];
            low = fmin(low, value);
            high = fmax(high, value);
        }
        printf("%c:          %g to %g\n", "xyz"[axis], low, high);
    }
}

static diderot_status show_array(const diderot_mesh *mesh, diderot_mesh_part part, const char *name)
{
    diderot_array *array = diderot_mesh_data(mesh, part, name);
    diderot_source *source = NULL;
    diderot_summary summary = {0};
    diderot_status status = count_rows(array) ? diderot_source_from_image(array, &source) : DIDEROT_OK;
    if (source)
        status = diderot_statistics(source, NULL, &summary);
    diderot_source_free(source);
    printf("%s  %s", part == DIDEROT_PER_POINT ? "on points:" : "on cells: ", name);
    if (count_components(array) > 1)
        printf(", %" PRId64 " components", count_components(array));
    if (summary.count)
        printf(", %g to %g", summary.min, summary.max);
    putchar('\n');
    return status;
}

ExitStatus show_mesh(const char *path, bool is_first)
{
    diderot_mesh *mesh = NULL;
    diderot_status status = diderot_mesh_load(path, &mesh);
    if (status)
        return report_status(status);
    printf("%sfile:       %s\npoints:     %" PRId64 "%s\n", is_first ? "" : "\n", path,
           count_rows(diderot_mesh_points(mesh)), diderot_mesh_normals(mesh) ? ", with normals" : "");
    if (cells_word(mesh))
        printf("cells:      %" PRId64 " %s\n", count_cells(mesh), cells_word(mesh));
    show_box(diderot_mesh_points(mesh));
    for (diderot_mesh_part part = DIDEROT_PER_POINT; part <= DIDEROT_PER_CELL; part++)
        for (size_t i = 0; !status && i < diderot_mesh_data_count(mesh, part); i++)
            status = show_array(mesh, part, diderot_mesh_data_name(mesh, part, i));
    diderot_mesh_free(mesh);
    return report_status(status);
}
