/* Meshes made of other meshes. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "geometry/grid.h"
#include "geometry/samples.h"
#include "geometry/unstructured.h"

enum { GRAIN = 1 << 15 };

/* ---- Gathering ---- */

typedef struct {
    const Array *from, *to;
    const int64_t *rows;
} Gathering;

static void gather_some(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Gathering *job = data;
    const int64_t bytes = sample_bytes(job->to->sample);
    for (int64_t component = 0; component < array_count_from(job->to, 1); component++) {
        const char *from = job->from->data + component_offset(job->from, 1, component);
        char *to = job->to->data + (component * bytes);
        for (int64_t i = begin; i < end; i++)
            memcpy(to + (i * job->to->strides[0]), from + (job->rows[i] * job->from->strides[0]), (size_t)bytes);
    }
}

void gather_rows(const Array *from, const int64_t *rows, const Array *to, uint32_t threads)
{
    parallel_for(to->shape[0], GRAIN, threads, gather_some, &(Gathering){from, to, rows});
}

static diderot_status allocate_like(const MeshData *like, diderot_mesh_part part, Mesh *mesh, Array **values)
{
    return mesh_allocate_data(mesh, part, like->name, like->values->sample, like->values->rank - 1,
                              like->values->shape + 1, values);
}

static diderot_status gather_data(const Mesh *from, diderot_mesh_part part, const int64_t *rows, Mesh *to,
                                  uint32_t threads)
{
    diderot_status status = DIDEROT_OK;
    for (size_t i = 0; i < from->data[part].count && !status; i++) {
        Array *values = NULL;
        status = allocate_like(&from->data[part].items[i], part, to, &values);
        if (!status)
            gather_rows(from->data[part].items[i].values, rows, values, threads);
    }
    return status;
}

diderot_status carry_cell_data(const Dataset *source, const int64_t *origins, Mesh *mesh)
{
    return gather_data(source->mesh, DIDEROT_PER_CELL, origins, mesh, source->threads);
}

/* ---- Dropping points ---- */

typedef struct {
    int32_t *corners;
    _Atomic int32_t *numbers; /* first whether each point is used, and then its new number */
    int64_t *kept, kept_count;
} Renumbering;

static void mark_used(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Renumbering *job = data;
    for (int64_t i = begin; i < end; i++)
        atomic_store_explicit(&job->numbers[job->corners[i]], 1, memory_order_relaxed);
}

static int64_t count_used(void *data, int64_t begin, int64_t end)
{
    const Renumbering *job = data;
    int64_t count = 0;
    for (int64_t point = begin; point < end; point++)
        count += job->numbers[point];
    return count;
}

static diderot_status allocate_kept(void *data, int64_t total)
{
    Renumbering *job = data;
    job->kept_count = total;
    job->kept = memory_new(total, sizeof *job->kept, "numbering points");
    return job->kept ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
}

static void number_used(void *data, int64_t begin, int64_t end, int64_t first)
{
    const Renumbering *job = data;
    for (int64_t point = begin; point < end; point++) {
        if (job->numbers[point]) {
            atomic_store_explicit(&job->numbers[point], (int32_t)first, memory_order_relaxed);
            job->kept[first++] = point;
        }
    }
}

static void rename_corners(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Renumbering *job = data;
    for (int64_t i = begin; i < end; i++)
        job->corners[i] = job->numbers[job->corners[i]];
}

diderot_status renumber_points(int32_t *corners, int64_t corner_count, int64_t point_count, uint32_t threads,
                               int64_t **kept, int64_t *kept_count)
{
    Renumbering job = {corners, memory_new(point_count, sizeof *job.numbers, "numbering points")};
    if (!job.numbers)
        return DIDEROT_ERR_MEMORY;
    memset((void *)job.numbers, 0, (size_t)point_count * sizeof *job.numbers);
    parallel_for(corner_count, GRAIN, threads, mark_used, &job);
    const diderot_status status =
        parallel_expand(point_count, GRAIN, threads, &(Expansion){count_used, allocate_kept, number_used, &job});
    if (!status)
        parallel_for(corner_count, GRAIN, threads, rename_corners, &job);
    memory_free((void *)job.numbers);
    *kept = job.kept;
    *kept_count = job.kept_count;
    return status;
}

static MeshPlan plan_like(const Mesh *mesh)
{
    return (MeshPlan){mesh->kind, mesh_dim(mesh), mesh->points->sample, .has_normals = mesh->normals};
}

diderot_status drop_unused_points(Mesh **mesh, uint32_t threads)
{
    Mesh *whole = *mesh, *made = NULL;
    MeshPlan plan = plan_like(whole);
    int64_t *kept = NULL;
    diderot_status status = renumber_points((int32_t *)whole->cells->data, array_sample_count(whole->cells),
                                            mesh_point_count(whole), threads, &kept, &plan.point_count);
    if (!status)
        status = mesh_allocate(&plan, &made);
    if (!status) {
        array_release(made->cells);
        made->cells = array_retain(whole->cells);
        gather_rows(whole->points, kept, made->points, threads);
        if (made->normals)
            gather_rows(whole->normals, kept, made->normals, threads);
        status = gather_data(whole, DIDEROT_PER_POINT, kept, made, threads);
    }
    memory_free(kept);
    mesh_release(status ? made : whole);
    *mesh = status ? whole : made;
    return status;
}

/* ---- Joining ---- */

typedef struct {
    Mesh *const *pieces;
    const double *levels;
    const Mesh *mesh;
    const Array *labels;
    int64_t (*firsts)[2]; /* of each piece, by diderot_mesh_part */
} Joining;

static void copy_rows(const Array *from, const Array *to, int64_t first)
{
    if (from)
        memcpy(to->data + (first * to->strides[0]), from->data, (size_t)(from->shape[0] * from->strides[0]));
}

static void copy_piece(void *data, int64_t index, int64_t end, uint32_t seat)
{
    (void)end;
    (void)seat;
    const Joining *job = data;
    const Mesh *piece = job->pieces[index], *mesh = job->mesh;
    const int64_t *firsts = job->firsts[index], first_point = firsts[DIDEROT_PER_POINT];
    copy_rows(piece->points, mesh->points, first_point);
    copy_rows(piece->normals, mesh->normals, first_point);
    for (diderot_mesh_part part = DIDEROT_PER_POINT; part <= DIDEROT_PER_CELL; part++)
        for (const MeshData *from = piece->data[part].items;
             from && from < piece->data[part].items + piece->data[part].count; from++)
            copy_rows(from->values, mesh_data(mesh, part, from->name), firsts[part]);
    for (int64_t point = 0; point < mesh_point_count(piece); point++)
        set_real(job->labels, first_point + point, job->levels[index]);
    const int32_t *from = (const int32_t *)piece->cells->data;
    int32_t *to = (int32_t *)mesh->cells->data + (firsts[DIDEROT_PER_CELL] * cell_corners(mesh->kind));
    for (int64_t i = 0, count = array_sample_count(piece->cells); i < count; i++)
        to[i] = from[i] + (int32_t)first_point;
}

diderot_status join_levels(Mesh *const *pieces, const double *levels, size_t count, uint32_t threads, Mesh **mesh)
{
    int64_t (*firsts)[2] = calloc(count, sizeof *firsts);
    if (!firsts)
        return fail_out_of_memory();
    MeshPlan plan = plan_like(pieces[0]);
    for (size_t i = 0; i < count; i++) {
        firsts[i][DIDEROT_PER_POINT] = plan.point_count;
        firsts[i][DIDEROT_PER_CELL] = plan.cell_count;
        plan.point_count += mesh_point_count(pieces[i]);
        plan.cell_count += mesh_cell_count(pieces[i]);
    }
    Mesh *made = NULL;
    Array *labels = NULL, *unused = NULL;
    diderot_status status = mesh_allocate(&plan, &made);
    if (!status)
        status = mesh_allocate_data(made, DIDEROT_PER_POINT, LEVEL_NAME, plan.real, 0, NULL, &labels);
    for (diderot_mesh_part part = DIDEROT_PER_POINT; part <= DIDEROT_PER_CELL; part++)
        for (size_t i = 0; i < pieces[0]->data[part].count && !status; i++)
            status = allocate_like(&pieces[0]->data[part].items[i], part, made, &unused);
    if (status) {
        mesh_release(made);
    } else {
        labels = mesh_data(made, DIDEROT_PER_POINT, LEVEL_NAME);
        parallel_for((int64_t)count, 1, threads, copy_piece, &(Joining){pieces, levels, made, labels, firsts});
        *mesh = made;
    }
    free(firsts);
    return status;
}
