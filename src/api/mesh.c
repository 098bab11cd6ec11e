/* The public face of meshes. */
#include <diderot/points.h>

#include "api/handles.h"
#include "api/internal.h"
#include "base/mode.h"
#include "geometry/load/points.h"
#include "geometry/mesh.h"

static bool is_part(diderot_mesh_part part) { return part == DIDEROT_PER_POINT || part == DIDEROT_PER_CELL; }

diderot_status diderot_mesh_new(diderot_array *points, diderot_cell_kind kind, diderot_array *cells,
                                diderot_mesh **mesh)
{
    IN_OWN_MODE;
    REQUIRE(mesh);
    *mesh = NULL;
    REQUIRE(points);
    ENSURE_STACK(diderot_mesh_new, points, kind, cells, mesh);
    return mesh_new(points, kind, cells, mesh);
}

diderot_array *diderot_mesh_points(const diderot_mesh *mesh) { return mesh ? mesh->points : NULL; }

diderot_cell_kind diderot_mesh_cell_kind(const diderot_mesh *mesh) { return mesh ? mesh->kind : DIDEROT_CELLS_NONE; }

diderot_array *diderot_mesh_cells(const diderot_mesh *mesh) { return mesh ? mesh->cells : NULL; }

diderot_array *diderot_mesh_normals(const diderot_mesh *mesh) { return mesh ? mesh->normals : NULL; }

diderot_status diderot_mesh_set_normals(diderot_mesh *mesh, diderot_array *normals)
{
    IN_OWN_MODE;
    REQUIRE(mesh);
    ENSURE_STACK(diderot_mesh_set_normals, mesh, normals);
    return mesh_set_normals(mesh, normals);
}

diderot_status diderot_mesh_set_data(diderot_mesh *mesh, diderot_mesh_part part, const char *name,
                                     diderot_array *values)
{
    IN_OWN_MODE;
    REQUIRE(mesh);
    REQUIRE(name);
    ENSURE_STACK(diderot_mesh_set_data, mesh, part, name, values);
    if (!is_part(part))
        return fail(DIDEROT_ERR_ARGUMENT, "%d is not a part of a mesh", (int)part);
    return mesh_set_data(mesh, part, name, values);
}

diderot_array *diderot_mesh_data(const diderot_mesh *mesh, diderot_mesh_part part, const char *name)
{
    return mesh && name && is_part(part) ? mesh_data(mesh, part, name) : NULL;
}

size_t diderot_mesh_data_count(const diderot_mesh *mesh, diderot_mesh_part part)
{
    return mesh && is_part(part) ? mesh->data[part].count : 0;
}

const char *diderot_mesh_data_name(const diderot_mesh *mesh, diderot_mesh_part part, size_t index)
{
    return index < diderot_mesh_data_count(mesh, part) ? mesh->data[part].items[index].name : NULL;
}

diderot_status diderot_mesh_load(const char *path, diderot_mesh **mesh)
{
    IN_OWN_MODE;
    REQUIRE(mesh);
    *mesh = NULL;
    REQUIRE(path);
    ENSURE_STACK(diderot_mesh_load, path, mesh);
    Guard guard = {0};
    guard_begin(&guard);
    return guard_end(&guard, mesh_load(path, mesh));
}

bool diderot_internal_is_mesh_file(const char *path) { return is_cells_file(path); }

diderot_status diderot_points_load(const char *path, diderot_array **points, int64_t *left_out)
{
    IN_OWN_MODE;
    REQUIRE(points);
    *points = NULL;
    REQUIRE(path);
    ENSURE_STACK(diderot_points_load, path, points, left_out);
    int64_t unwanted = 0;
    Guard guard = {0};
    guard_begin(&guard);
    return guard_end(&guard, points_load(path, points, left_out ? left_out : &unwanted));
}

diderot_status diderot_mesh_save(const diderot_mesh *mesh, const char *path)
{
    IN_OWN_MODE;
    REQUIRE(mesh);
    REQUIRE(path);
    ENSURE_STACK(diderot_mesh_save, mesh, path);
    return mesh_save(mesh, path);
}

diderot_status diderot_internal_check_mesh_save(diderot_cell_kind kind, const char *path)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_check_mesh_save, kind, path);
    return mesh_check_save(kind, path);
}

diderot_mesh *diderot_mesh_retain(diderot_mesh *mesh)
{
    if (mesh)
        atomic_fetch_add_explicit(&mesh->references, 1, memory_order_relaxed);
    return mesh;
}

void diderot_mesh_free(diderot_mesh *mesh) { mesh_release(mesh); }
