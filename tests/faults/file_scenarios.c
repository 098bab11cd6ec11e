/* Reading and writing files. The argument of each is a file's name; those to read lie in the folder above. */
#include <diderot/trace.h>

#include "scenario.h"

static void read_image(const char *path)
{
    diderot_array *array = NULL;
    TRY(diderot_array_load(path, &array));
    note_array(array);
    TRY(diderot_array_load_with_options(path, WORDS("mmap", "space=LPS"), &array));
    note_array(array);
}

static void read_damaged(const char *path)
{
    diderot_array *array = NULL;
    EXPECT(DIDEROT_ERR_FILE, diderot_array_load(path, &array));
}

/* The second time replaces the first. */
static void write_image(const char *path)
{
    static const double affine[] = {2, 0, 0, 1, 0, 3, 0, 1, 0, 0, 4, 1, 0, 0, 0, 1};
    const bool is_flat = strstr(".png .ppm .csv .vtp .txt", strrchr(path, '.'));
    diderot_array *array = strstr(path, ".p") ? NOISE(6, 5, 3) : is_flat ? NOISE(6, 3) : NOISE(6, 5, 4, 3);
    if (!is_flat) {
        TRY(diderot_array_set_affine(array, 3, affine));
        TRY(diderot_array_set_space(array, "LPS"));
    }
    for (int n = 0; n < 2; n++) {
        TRY(diderot_array_save(array, path));
        note_file(path);
    }
    diderot_array_free(array);
}

static void read_mesh(const char *path)
{
    diderot_mesh *mesh = NULL;
    TRY(diderot_mesh_load(path, &mesh));
    note_mesh(mesh);
}

/* And reads it back. */
static void write_mesh(const char *path)
{
    static const int64_t corners[][3] = {{0, 1, 2}, {2, 1, 3}, {3, 4, 0}};
    diderot_array *points = NOISE(5, 3), *values = NOISE(3), *cells = NULL;
    TRY(diderot_array_wrap(corners, DIDEROT_INT64, 2, (int64_t[]){3, 3}, NULL, NULL, NULL, &cells));
    diderot_mesh *mesh = NULL;
    TRY(diderot_mesh_new(points, DIDEROT_CELLS_TRIANGLES, cells, &mesh));
    TRY(diderot_mesh_set_normals(mesh, points));
    TRY(diderot_mesh_set_data(mesh, DIDEROT_PER_POINT, "flow", points));
    TRY(diderot_mesh_set_data(mesh, DIDEROT_PER_CELL, "weight", values));
    TRY(diderot_mesh_save(mesh, path));
    note_file(path);
    note_mesh(mesh);
    diderot_array_free(points);
    diderot_array_free(values);
    diderot_array_free(cells);
    read_mesh(path);
}

static void note_report(void *context, const char *text, size_t length)
{
    (void)context;
    note(text, length);
}

static void read_trace(const char *path)
{
    diderot_trace *trace = NULL;
    TRY(diderot_trace_load(path, NULL, &trace));
    TRY(diderot_trace_report(trace, NULL, DIDEROT_TRACE_SUMMARY, note_report, NULL));
    if (!strstr(path, "halide"))
        TRY(diderot_trace_report(trace, NULL, DIDEROT_TRACE_PERFETTO, note_report, NULL));
    TRY(diderot_trace_save(trace, trace, DIDEROT_TRACE_HTML, "page.html"));
    note_file("page.html");
    diderot_trace_free(trace);
}

const Scenario file_scenarios[] = {
    {"read_image", read_image},
    {"read_damaged", read_damaged},
    {"write_image", write_image},
    {"read_mesh", read_mesh},
    {"write_mesh", write_mesh},
    {"read_trace", read_trace},
    {0},
};
