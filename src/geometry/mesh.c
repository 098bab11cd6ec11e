#include "geometry/mesh.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "geometry/samples.h"

static bool is_packed(const Array *array)
{
    int64_t stride = sample_bytes(array->sample);
    bool packed = (uintptr_t)array->data % (uintptr_t)stride == 0;
    for (uint32_t axis = array->rank; axis-- > 0; stride *= array->shape[axis])
        packed &= array->strides[axis] == stride;
    return packed;
}

diderot_status array_packed_as(Array *array, SampleType sample, Array **packed)
{
    if (array->sample == sample && is_packed(array)) {
        *packed = array_retain(array);
        return DIDEROT_OK;
    }
    const diderot_status status = array_new(sample, array->rank, array->shape, packed);
    if (!status && array_sample_count(array))
        array_copy_as(array, sample, (*packed)->data);
    return status;
}

/* ---- For operators ---- */

diderot_status mesh_check_plan(const MeshPlan *plan, double more_bytes)
{
    if (plan->point_count > INT32_MAX)
        return fail(DIDEROT_ERR_MEMORY, "the mesh would have %" PRId64 " points, and the most is %d", plan->point_count,
                    INT32_MAX);
    const double point_bytes = (plan->has_normals ? 2.0 : 1.0) * plan->dim * sample_bytes(plan->real);
    const double cell_bytes = (double)(cell_corners(plan->kind) * sizeof(int32_t));
    return memory_check(
        (point_bytes * (double)plan->point_count) + (cell_bytes * (double)plan->cell_count) + more_bytes, "the mesh");
}

static diderot_status new_rows(SampleType sample, int64_t count, uint32_t rank, const int64_t *shape, Array **array)
{
    if (rank >= ARRAY_MAX_AXES)
        return fail(DIDEROT_ERR_ARGUMENT, "a value on a mesh has fewer than %d axes", ARRAY_MAX_AXES);
    int64_t sizes[ARRAY_MAX_AXES] = {count};
    size_t row_bytes = sample_bytes(sample);
    for (uint32_t axis = 0; axis < rank; axis++) {
        sizes[axis + 1] = shape[axis];
        row_bytes *= (size_t)shape[axis];
    }
    void *data = memory_new(count, row_bytes, "the mesh");
    const diderot_status status =
        data ? array_wrap(sample, rank + 1, sizes, NULL, data, free, data, array) : DIDEROT_ERR_MEMORY;
    if (status) {
        free(data);
        return status;
    }
    (*array)->role = ARRAY_COLLECTION;
    (*array)->tensor_rank = (int32_t)rank;
    return DIDEROT_OK;
}

static Mesh *new_empty(diderot_cell_kind kind)
{
    Mesh *mesh = malloc(sizeof *mesh);
    if (mesh)
        *mesh = (Mesh){.references = 1, .kind = kind};
    return mesh;
}

static diderot_status keep_if_made(diderot_status status, Mesh *made, Mesh **mesh)
{
    if (status)
        mesh_release(made);
    else
        *mesh = made;
    return status;
}

diderot_status mesh_allocate(const MeshPlan *plan, Mesh **mesh)
{
    diderot_status status = mesh_check_plan(plan, 0);
    if (status)
        return status;
    Mesh *made = new_empty(plan->kind);
    if (!made)
        return fail_out_of_memory();
    const int64_t dim = plan->dim, corners = cell_corners(plan->kind);
    status = new_rows(plan->real, plan->point_count, 1, &dim, &made->points);
    if (!status && plan->has_normals)
        status = new_rows(plan->real, plan->point_count, 1, &dim, &made->normals);
    if (!status && plan->kind != DIDEROT_CELLS_NONE)
        status = new_rows(SAMPLE_I32, plan->cell_count, 1, &corners, &made->cells);
    return keep_if_made(status, made, mesh);
}

diderot_status mesh_allocate_data(Mesh *mesh, diderot_mesh_part part, const char *name, SampleType sample,
                                  uint32_t rank, const int64_t *shape, Array **values)
{
    Array *made = NULL;
    diderot_status status = new_rows(sample, mesh_count(mesh, part), rank, shape, &made);
    if (!status)
        status = mesh_set_data(mesh, part, name, made);
    array_release(made);
    *values = status ? NULL : mesh_data(mesh, part, name);
    return status;
}

/* ---- From a host's arrays ---- */

static diderot_status check_cells(const Array *cells, uint32_t corners, int64_t point_count)
{
    if (cells->rank != 2 || cells->shape[1] != corners)
        return fail(DIDEROT_ERR_ARGUMENT, "cells of this kind must have the shape (n, %u)", corners);
    if (cells->sample >= SAMPLE_F32)
        return fail(DIDEROT_ERR_ARGUMENT, "cells must hold integers, not %s", sample_name(cells->sample));
    for (int64_t cell = 0; cell < cells->shape[0]; cell++) {
        for (uint32_t corner = 0; corner < corners; corner++) {
            const char *at = cells->data + (cell * cells->strides[0]) + (corner * cells->strides[1]);
            const double point = sample_at(at, cells->sample);
            if (point < 0 || point >= (double)point_count)
                return fail(DIDEROT_ERR_ARGUMENT, "cell %" PRId64 " names point %.0f, but there are %" PRId64 " points",
                            cell, point, point_count);
        }
    }
    return DIDEROT_OK;
}

static diderot_status check_parts(const Array *points, diderot_cell_kind kind, const Array *cells)
{
    if (points->rank != 2 || points->shape[1] < 2 || points->shape[1] > 3)
        return fail(DIDEROT_ERR_ARGUMENT, "a mesh's points must have the shape (n, 2) or (n, 3)");
    if (points->shape[0] > INT32_MAX)
        return fail(DIDEROT_ERR_ARGUMENT, "a mesh has at most %d points, found %" PRId64, INT32_MAX, points->shape[0]);
    if ((unsigned)kind > DIDEROT_CELLS_TETRAHEDRA)
        return fail(DIDEROT_ERR_ARGUMENT, "%d is not a kind of cell", (int)kind);
    if (kind == DIDEROT_CELLS_NONE)
        return cells ? fail(DIDEROT_ERR_ARGUMENT, "bare points have no cells") : DIDEROT_OK;
    if (kind == DIDEROT_CELLS_TETRAHEDRA && points->shape[1] != 3)
        return fail(DIDEROT_ERR_ARGUMENT, "the points of tetrahedra must have the shape (n, 3)");
    return cells ? check_cells(cells, cell_corners(kind), points->shape[0])
                 : fail(DIDEROT_ERR_ARGUMENT, "the mesh's cells are missing");
}

diderot_status mesh_new(Array *points, diderot_cell_kind kind, Array *cells, Mesh **mesh)
{
    diderot_status status = check_parts(points, kind, cells);
    if (status)
        return status;
    Mesh *made = new_empty(kind);
    if (!made)
        return fail_out_of_memory();
    status = array_packed_as(points, points->sample == SAMPLE_F32 ? SAMPLE_F32 : SAMPLE_F64, &made->points);
    if (!status && cells)
        status = array_packed_as(cells, SAMPLE_I32, &made->cells);
    return keep_if_made(status, made, mesh);
}

diderot_status mesh_set_normals(Mesh *mesh, Array *normals)
{
    if (normals &&
        (normals->rank != 2 || normals->shape[0] != mesh_point_count(mesh) || normals->shape[1] != mesh_dim(mesh)))
        return fail(DIDEROT_ERR_ARGUMENT, "the normals must have the shape of the points, (%" PRId64 ", %u)",
                    mesh_point_count(mesh), mesh_dim(mesh));
    Array *packed = NULL;
    const diderot_status status = normals ? array_packed_as(normals, mesh->points->sample, &packed) : DIDEROT_OK;
    if (!status) {
        array_release(mesh->normals);
        mesh->normals = packed;
    }
    return status;
}

static MeshData *find_data(const Mesh *mesh, diderot_mesh_part part, const char *name)
{
    for (size_t i = 0; i < mesh->data[part].count; i++)
        if (strcmp(mesh->data[part].items[i].name, name) == 0)
            return &mesh->data[part].items[i];
    return NULL;
}

Array *mesh_data(const Mesh *mesh, diderot_mesh_part part, const char *name)
{
    const MeshData *data = find_data(mesh, part, name);
    return data ? data->values : NULL;
}

static void remove_data(Mesh *mesh, diderot_mesh_part part, MeshData *data)
{
    free(data->name);
    array_release(data->values);
    const MeshData *end = mesh->data[part].items + --mesh->data[part].count;
    memmove(data, data + 1, (size_t)(end - data) * sizeof *data);
}

static MeshData *append_data(Mesh *mesh, diderot_mesh_part part, const char *name)
{
    MeshData *items = realloc(mesh->data[part].items, (mesh->data[part].count + 1) * sizeof *items);
    if (!items)
        return NULL;
    mesh->data[part].items = items;
    items[mesh->data[part].count] = (MeshData){strdup(name)};
    return items[mesh->data[part].count].name ? &items[mesh->data[part].count++] : NULL;
}

diderot_status mesh_set_data(Mesh *mesh, diderot_mesh_part part, const char *name, Array *values)
{
    MeshData *data = find_data(mesh, part, name);
    if (!values) {
        if (data)
            remove_data(mesh, part, data);
        return DIDEROT_OK;
    }
    if (!*name)
        return fail(DIDEROT_ERR_ARGUMENT, "an array on a mesh needs a name");
    if (!values->rank || values->shape[0] != mesh_count(mesh, part) || !array_count_from(values, 1))
        return fail(DIDEROT_ERR_ARGUMENT, "'%s' must have a value for each of the mesh's %" PRId64 " %s", name,
                    mesh_count(mesh, part), part == DIDEROT_PER_POINT ? "points" : "cells");
    Array *packed = NULL;
    const diderot_status status = array_packed_as(values, values->sample, &packed);
    if (status)
        return status;
    if (!data)
        data = append_data(mesh, part, name);
    if (!data) {
        array_release(packed);
        return fail_out_of_memory();
    }
    array_release(data->values);
    data->values = packed;
    return DIDEROT_OK;
}

void mesh_release(Mesh *mesh)
{
    if (!mesh || atomic_fetch_sub_explicit(&mesh->references, 1, memory_order_acq_rel) > 1)
        return;
    for (diderot_mesh_part part = DIDEROT_PER_POINT; part <= DIDEROT_PER_CELL; part++) {
        while (mesh->data[part].count)
            remove_data(mesh, part, &mesh->data[part].items[mesh->data[part].count - 1]);
        free(mesh->data[part].items);
    }
    array_release(mesh->points);
    array_release(mesh->normals);
    array_release(mesh->cells);
    free(mesh);
}
