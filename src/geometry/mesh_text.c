/* OBJ and CSV. */
#include "base/samples.h"
#include "geometry/mesh_formats.h"

static void add_text(Spool *spool, const char *text) { spool_add(spool, text, strlen(text)); }

static void add_whole(Spool *spool, int64_t value)
{
    char text[SAMPLE_TEXT_BYTES];
    spool_add(spool, text, whole_text(text, value));
}

static void add_row(Spool *spool, const Array *array, int64_t row, char separator)
{
    for (int64_t at = 0; at < array->strides[0]; at += sample_bytes(array->sample)) {
        if (at)
            spool_add(spool, &separator, 1);
        char text[SAMPLE_TEXT_BYTES];
        spool_add(spool, text, sample_text(text, array->sample, array->data + (row * array->strides[0]) + at));
    }
}

/* ---- OBJ ---- */

static void add_vectors(Spool *spool, const char *keyword, const Array *vectors)
{
    for (int64_t row = 0; vectors && row < vectors->shape[0]; row++) {
        add_text(spool, keyword);
        add_row(spool, vectors, row, ' ');
        add_text(spool, vectors->shape[1] == 2 ? " 0\n" : "\n");
    }
}

diderot_status mesh_write_obj(const Mesh *mesh, FILE *file)
{
    if (mesh_space_code(mesh))
        writer_printf(file, "# SPACE=%s\n", mesh_space_code(mesh));
    if (!mesh_point_count(mesh)) /* A file of no bytes looks damaged. */
        writer_printf(file, "# no points\n");
    Spool spool = {file};
    add_vectors(&spool, "v ", mesh->points);
    add_vectors(&spool, "vn ", mesh->normals);
    const int64_t corners = cell_corners(mesh->kind);
    for (int64_t cell = 0; cell < mesh_count(mesh, mesh->cells ? DIDEROT_PER_CELL : DIDEROT_PER_POINT); cell++) {
        add_text(&spool, corners == 1 ? "p" : corners == 2 ? "l" : "f");
        for (int64_t at = cell * corners; at < (cell + 1) * corners; at++) {
            const int64_t number = 1 + (mesh->cells ? ((const int32_t *)mesh->cells->data)[at] : at);
            add_text(&spool, " ");
            add_whole(&spool, number);
            if (mesh->normals && corners > 2) {
                add_text(&spool, "//");
                add_whole(&spool, number);
            }
        }
        add_text(&spool, "\n");
    }
    spool_drain(&spool);
    return DIDEROT_OK;
}

/* ---- CSV ---- */

static void add_headings(Spool *spool, const MeshData *data)
{
    const char *quote = strpbrk(data->name, ",\"\r\n") ? "\"" : "";
    const int64_t width = array_count_from(data->values, 1);
    for (int64_t component = 0; component < width; component++) {
        add_text(spool, ",");
        add_text(spool, quote);
        if (strchr("=+-@\t\r", *data->name)) /* or a spreadsheet would take it for a formula */
            add_text(spool, "'");
        for (const char *at = data->name; *at; at++)
            spool_add(spool, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
        if (width > 1) {
            add_text(spool, "_");
            add_whole(spool, component);
        }
        add_text(spool, quote);
    }
}

diderot_status mesh_write_csv(const Mesh *mesh, FILE *file)
{
    const MeshData *data = mesh->data[DIDEROT_PER_POINT].items;
    const size_t count = mesh->data[DIDEROT_PER_POINT].count;
    Spool spool = {file};
    add_text(&spool, mesh_dim(mesh) == 2 ? "x,y" : "x,y,z");
    if (mesh->normals)
        add_text(&spool, mesh_dim(mesh) == 2 ? ",nx,ny" : ",nx,ny,nz");
    for (size_t i = 0; i < count; i++)
        add_headings(&spool, &data[i]);
    add_text(&spool, "\n");
    for (int64_t point = 0; point < mesh_point_count(mesh); point++) {
        add_row(&spool, mesh->points, point, ',');
        if (mesh->normals) {
            add_text(&spool, ",");
            add_row(&spool, mesh->normals, point, ',');
        }
        for (size_t i = 0; i < count; i++) {
            add_text(&spool, ",");
            add_row(&spool, data[i].values, point, ',');
        }
        add_text(&spool, "\n");
    }
    spool_drain(&spool);
    return DIDEROT_OK;
}
