/* OBJ and CSV. */
#include <inttypes.h>
#include <math.h>

#include "geometry/mesh_formats.h"
#include "geometry/samples.h"
#include "image/layout.h"

static void add_text(Spool *spool, const char *text) { spool_add(spool, text, strlen(text)); }

/* `digits` / 10^`decimals` */
static void add_decimal(Spool *spool, bool is_negative, uint64_t digits, int decimals)
{
    char text[48], *start = text + sizeof text;
    for (int place = 0; digits || place <= decimals; place++, digits /= 10) {
        if (place && place == decimals)
            *--start = '.';
        *--start = (char)('0' + (digits % 10));
    }
    if (is_negative)
        *--start = '-';
    spool_add(spool, start, (size_t)(text + sizeof text - start));
}

/* With the fewest decimals that read back the same. Searching for them with printf takes ten times as long. */
static void add_real(Spool *spool, double value, bool is_single)
{
    const double size = fabs(value);
    double scale = 1;
    for (int decimals = 0; decimals <= 17 && size * scale < 0x1p51; decimals++) {
        const uint64_t digits = (uint64_t)llrint(size * scale);
        const double read = (double)digits / scale;
        if ((is_single ? (float)read : read) == size) {
            add_decimal(spool, value < 0, digits, decimals);
            return;
        }
        scale *= 10;
    }
    char text[32] = "nan";
    if (!isnan(value))
        snprintf(text, sizeof text, "%.*g", is_single ? 9 : 17, value);
    add_text(spool, text);
}

static void add_sample(Spool *spool, const char *at, SampleType sample)
{
    const double value = sample_at(at, sample);
    if (sample != SAMPLE_I64 && sample != SAMPLE_U64) {
        add_real(spool, value, sample == SAMPLE_F32);
        return;
    }
    uint64_t bits = 0;
    memcpy(&bits, at, sizeof bits);
    add_decimal(spool, value < 0, value < 0 ? -bits : bits, 0);
}

static void add_row(Spool *spool, const Array *array, int64_t row, char separator)
{
    for (int64_t at = 0; at < array->strides[0]; at += sample_bytes(array->sample)) {
        if (at)
            spool_add(spool, &separator, 1);
        add_sample(spool, array->data + (row * array->strides[0]) + at, array->sample);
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
    Spool spool = {file};
    add_vectors(&spool, "v ", mesh->points);
    add_vectors(&spool, "vn ", mesh->normals);
    const int64_t corners = cell_corners(mesh->kind);
    for (int64_t cell = 0; cell < mesh_count(mesh, mesh->cells ? DIDEROT_PER_CELL : DIDEROT_PER_POINT); cell++) {
        add_text(&spool, corners == 1 ? "p" : corners == 2 ? "l" : "f");
        for (int64_t at = cell * corners; at < (cell + 1) * corners; at++) {
            const uint64_t number = 1 + (uint64_t)(mesh->cells ? ((const int32_t *)mesh->cells->data)[at] : at);
            add_text(&spool, " ");
            add_decimal(&spool, false, number, 0);
            if (mesh->normals && corners > 2) {
                add_text(&spool, "//");
                add_decimal(&spool, false, number, 0);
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
            add_decimal(spool, false, (uint64_t)component, 0);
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
