/* PLY and STL. */
#include <inttypes.h>
#include <math.h>

#include "geometry/mesh_formats.h"
#include "geometry/samples.h"
#include "image/layout.h"

_Static_assert(!HOST_IS_BIG_ENDIAN, "both formats are written as they lie in memory");

/* ---- PLY ---- */

/* It has no 64-bit integers. */
static bool is_widened(SampleType sample) { return sample == SAMPLE_I64 || sample == SAMPLE_U64; }

static void declare_type(FILE *file, SampleType sample)
{
    static const char *const names[] = {"char", "uchar",  "short",  "ushort", "int",
                                        "uint", "double", "double", "float",  "double"};
    writer_printf(file, "property %s ", names[sample]);
}

static void declare_vector(FILE *file, const Array *vectors, const char *prefix)
{
    for (int axis = 0; vectors && axis < 3; axis++) {
        declare_type(file, vectors->sample);
        writer_printf(file, "%s%c\n", prefix, 'x' + axis);
    }
}

static bool is_reserved(const char *name)
{
    static const char *const names[] = {"x", "y", "z", "nx", "ny", "nz", "vertex_indices", "vertex1", "vertex2"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

/* A name is one word of ASCII. */
static void declare_data(FILE *file, const Mesh *mesh, diderot_mesh_part part)
{
    for (size_t i = 0; i < mesh->data[part].count; i++) {
        const MeshData *data = &mesh->data[part].items[i];
        const int64_t width = array_count_from(data->values, 1);
        for (int64_t component = 0; component < width; component++) {
            declare_type(file, data->values->sample);
            for (const unsigned char *at = (const unsigned char *)data->name; *at; at++)
                writer_printf(file, *at == ' ' ? "_" : *at > ' ' && *at < 0x7F ? "%c" : "%%%02X", *at);
            if (width > 1 || is_reserved(data->name))
                writer_printf(file, "_%" PRId64, component);
            writer_printf(file, "\n");
        }
    }
}

static void add_row(Spool *spool, const Array *array, int64_t row)
{
    const size_t bytes = (size_t)array->strides[0];
    const char *start = array->data + (row * array->strides[0]);
    if (!is_widened(array->sample))
        spool_add(spool, start, bytes);
    for (size_t at = 0; is_widened(array->sample) && at < bytes; at += sizeof(int64_t))
        spool_add(spool, &(double){sample_at(start + at, array->sample)}, sizeof(double));
}

static void add_vector(Spool *spool, const Array *vectors, int64_t row)
{
    if (vectors)
        add_row(spool, vectors, row);
    if (vectors && vectors->shape[1] == 2)
        spool_add(spool, &(double){0}, sample_bytes(vectors->sample));
}

static void add_data(Spool *spool, const Mesh *mesh, diderot_mesh_part part, int64_t row)
{
    for (size_t i = 0; i < mesh->data[part].count; i++)
        add_row(spool, mesh->data[part].items[i].values, row);
}

diderot_status mesh_write_ply(const Mesh *mesh, FILE *file)
{
    const bool has_lines = mesh->kind == DIDEROT_CELLS_LINES;
    writer_printf(file, "ply\nformat binary_little_endian 1.0\n");
    if (mesh_space_code(mesh))
        writer_printf(file, "comment SPACE=%s\n", mesh_space_code(mesh));
    writer_printf(file, "element vertex %" PRId64 "\n", mesh_point_count(mesh));
    declare_vector(file, mesh->points, "");
    declare_vector(file, mesh->normals, "n");
    declare_data(file, mesh, DIDEROT_PER_POINT);
    writer_printf(file, "element face %" PRId64 "\nproperty list uchar int vertex_indices\n",
                  has_lines ? 0 : mesh_cell_count(mesh));
    if (has_lines)
        writer_printf(file, "element edge %" PRId64 "\nproperty int vertex1\nproperty int vertex2\n",
                      mesh_cell_count(mesh));
    declare_data(file, mesh, DIDEROT_PER_CELL);
    writer_printf(file, "end_header\n");

    Spool spool = {file};
    for (int64_t point = 0; point < mesh_point_count(mesh); point++) {
        add_vector(&spool, mesh->points, point);
        add_vector(&spool, mesh->normals, point);
        add_data(&spool, mesh, DIDEROT_PER_POINT, point);
    }
    for (int64_t cell = 0; cell < mesh_cell_count(mesh); cell++) {
        if (!has_lines)
            spool_add(&spool, &(uint8_t){cell_corners(mesh->kind)}, 1);
        add_row(&spool, mesh->cells, cell);
        add_data(&spool, mesh, DIDEROT_PER_CELL, cell);
    }
    spool_drain(&spool);
    return DIDEROT_OK;
}

/* ---- STL ---- */

static void add_facet(Spool *spool, const Mesh *mesh, const int32_t corners[3])
{
    float facet[4][3] = {0}; /* the normal, then the corners */
    const int64_t dim = mesh_dim(mesh);
    for (int corner = 0; corner < 3; corner++)
        for (int axis = 0; axis < dim; axis++)
            facet[corner + 1][axis] = (float)real_at(mesh->points, (corners[corner] * dim) + axis);
    double normal[3], square = 0;
    for (int axis = 0; axis < 3; axis++) {
        const int u = (axis + 1) % 3, v = (axis + 2) % 3;
        normal[axis] = (((double)facet[2][u] - facet[1][u]) * (facet[3][v] - facet[1][v])) -
                       (((double)facet[2][v] - facet[1][v]) * (facet[3][u] - facet[1][u]));
        square += normal[axis] * normal[axis];
    }
    for (int axis = 0; axis < 3 && square > 0; axis++)
        facet[0][axis] = (float)(normal[axis] / sqrt(square));
    spool_add(spool, facet, sizeof facet);
    spool_add(spool, &(uint16_t){0}, sizeof(uint16_t));
}

diderot_status mesh_write_stl(const Mesh *mesh, FILE *file)
{
    const int64_t corners = cell_corners(mesh->kind), facets = mesh_cell_count(mesh) * (corners - 2);
    if (facets > UINT32_MAX)
        return fail(DIDEROT_ERR_FILE, "an STL file cannot hold %" PRId64 " triangles", facets);
    char header[80] = "Diderot";
    if (mesh_space_code(mesh))
        snprintf(header, sizeof header, "Diderot SPACE=%s", mesh_space_code(mesh));
    Spool spool = {file};
    spool_add(&spool, header, sizeof header);
    spool_add(&spool, &(uint32_t){facets}, sizeof(uint32_t));
    for (int64_t cell = 0; cell < mesh_cell_count(mesh); cell++) {
        const int32_t *points = (const int32_t *)mesh->cells->data + (cell * corners);
        for (int64_t last = 2; last < corners; last++)
            add_facet(&spool, mesh, (int32_t[]){points[0], points[last - 1], points[last]});
    }
    spool_drain(&spool);
    return DIDEROT_OK;
}
