/* Loads a mesh or a table of points, checks what the header promises of a mesh, and saves it. */
#include <diderot/points.h>

#include "api/internal.h"
#include "reading.h"

static int64_t rows_of(const diderot_array *array) { return array ? diderot_array_shape(array)[0] : 0; }

static void check_mesh(const diderot_mesh *mesh)
{
    const diderot_array *cells = diderot_mesh_cells(mesh), *normals = diderot_mesh_normals(mesh);
    const int64_t counts[] = {[DIDEROT_PER_POINT] = rows_of(diderot_mesh_points(mesh)),
                              [DIDEROT_PER_CELL] = rows_of(cells)};
    const int32_t *corners = diderot_array_data(cells);
    for (int64_t n = 0; cells && n < rows_of(cells) * diderot_array_shape(cells)[1]; n++)
        PROMISE(corners[n] >= 0 && corners[n] < counts[DIDEROT_PER_POINT]);
    PROMISE(!normals || rows_of(normals) == counts[DIDEROT_PER_POINT]);
    for (diderot_mesh_part part = DIDEROT_PER_POINT; part <= DIDEROT_PER_CELL; part++)
        for (size_t n = 0; n < diderot_mesh_data_count(mesh, part); n++)
            PROMISE(rows_of(diderot_mesh_data(mesh, part, diderot_mesh_data_name(mesh, part, n))) == counts[part]);
}

static bool read_mesh(const char *path, size_t choice)
{
    static const char *const copies[] = {"o.vtp", "o.ply", "o.obj", "o.stl", "o.csv"};
    diderot_mesh *mesh = NULL;
    if (!was_accepted(diderot_mesh_load(path, &mesh)))
        return false;
    check_mesh(mesh);
    (void)diderot_mesh_save(mesh, private_path(copies[choice % 5]).text);
    diderot_mesh_free(mesh);
    return true;
}

static bool read_table(const char *path, size_t choice)
{
    diderot_array *points = NULL;
    const bool has_points = was_accepted(diderot_points_load(path, &points, NULL));
    diderot_array_free(points);
    return read_mesh(path, choice) && has_points;
}

const FuzzedReader fuzzed_readers[] = {
    {"ply", read_mesh, {"a.ply"}, "ply"}, {"obj", read_mesh, {"a.obj"}},  {"stl", read_mesh, {"a.stl"}},
    {"vtk", read_mesh, {"a.vtp"}, "<"},   {"csv", read_table, {"a.csv"}}, {0},
};
