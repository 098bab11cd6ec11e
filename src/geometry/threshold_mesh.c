/* The cells of a mesh whose corners all lie in a range. Of tetrahedra, the surface is the faces that only one of them
 * has, which sorting finds. Other cells are their own surface. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "geometry/grid.h"
#include "geometry/samples.h"
#include "geometry/unstructured.h"

enum { GRAIN = 1 << 14 };

typedef struct {
    const Dataset *source;
    double low, high;
    uint32_t corner_count;
    Array *passed; /* the cells' numbers */

    uint64_t *keys;
    int64_t *faces; /* 4 · cell + the corner opposite */
    int64_t face_count;
    bool is_by_last; /* what the keys hold: each face's greatest point, or the other two */

    int64_t count;    /* of the surface's cells */
    int64_t *origins; /* for each of them */
    int32_t *corners;
} Picking;

static const int32_t *corners_of(const Picking *job, int64_t cell)
{
    return (const int32_t *)job->source->mesh->cells->data + (cell * job->corner_count);
}

/* ---- Cells ---- */

static bool passes(const Picking *job, int64_t cell)
{
    const Array *values = job->source->values;
    for (uint32_t corner = 0; corner < job->corner_count; corner++) {
        const double value =
            sample_at(values->data + (corners_of(job, cell)[corner] * values->strides[0]), values->sample);
        if (!(value >= job->low && value <= job->high))
            return false;
    }
    return true;
}

static int64_t count_passing(void *data, int64_t begin, int64_t end)
{
    int64_t count = 0;
    for (int64_t cell = begin; cell < end; cell++)
        count += passes(data, cell);
    return count;
}

static diderot_status allocate_passing(void *data, int64_t total)
{
    Picking *job = data;
    const diderot_status status = memory_check((double)total * sizeof(int64_t), "the list of cells");
    return status ? status : array_new(SAMPLE_I64, 1, &total, &job->passed);
}

static void emit_passing(void *data, int64_t begin, int64_t end, int64_t first)
{
    const Picking *job = data;
    for (int64_t cell = begin; cell < end; cell++)
        if (passes(job, cell))
            ((int64_t *)job->passed->data)[first++] = cell;
}

/* ---- The faces of tetrahedra ---- */

/* It faces outwards if the tetrahedron's corners are in positive order. */
static void face_points(const Picking *job, int64_t face, int32_t points[3])
{
    const int32_t *corners = corners_of(job, face / 4);
    for (int i = 0; i < 3; i++)
        points[i] = corners[(face % 4) ^ (i + 1)];
}

static uint64_t key_of(const Picking *job, int64_t face, bool is_by_last)
{
    int32_t points[3];
    face_points(job, face, points);
    const uint64_t a = (uint64_t)points[0], b = (uint64_t)points[1], c = (uint64_t)points[2];
    const uint64_t lesser = a < b ? a : b, greater = a < b ? b : a;
    const uint64_t least = c < lesser ? c : lesser, most = c > greater ? c : greater;
    return is_by_last ? most : least << 32 | (a + b + c - least - most);
}

static void make_keys(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Picking *job = data;
    for (int64_t i = begin; i < end; i++) {
        if (job->is_by_last)
            job->faces[i] = (4 * ((const int64_t *)job->passed->data)[i / 4]) + (i % 4);
        job->keys[i] = key_of(job, job->faces[i], job->is_by_last);
    }
}

static bool equals_next(const Picking *job, int64_t i)
{
    return i >= 0 && i + 1 < job->face_count && job->keys[i] == job->keys[i + 1] &&
           key_of(job, job->faces[i], true) == key_of(job, job->faces[i + 1], true);
}

static bool is_alone(const Picking *job, int64_t i) { return !equals_next(job, i - 1) && !equals_next(job, i); }

static int64_t count_faces(void *data, int64_t begin, int64_t end)
{
    int64_t count = 0;
    for (int64_t i = begin; i < end; i++)
        count += is_alone(data, i);
    return count;
}

static diderot_status allocate_surface(void *data, int64_t total)
{
    Picking *job = data;
    job->count = total;
    job->origins = memory_new(total, sizeof *job->origins + (4 * sizeof *job->corners), "the surface");
    if (!job->origins)
        return DIDEROT_ERR_MEMORY;
    job->corners = (int32_t *)(job->origins + total);
    return DIDEROT_OK;
}

static void emit_faces(void *data, int64_t begin, int64_t end, int64_t first)
{
    const Picking *job = data;
    for (int64_t i = begin; i < end; i++) {
        if (!is_alone(job, i))
            continue;
        int32_t points[3];
        face_points(job, job->faces[i], points);
        const bool is_reversed = simplex_volume(job->source->mesh, corners_of(job, job->faces[i] / 4)) < 0;
        for (int corner = 0; corner < 3; corner++)
            job->corners[(3 * first) + corner] = points[is_reversed ? 2 - corner : corner];
        job->origins[first++] = job->faces[i] / 4;
    }
}

static diderot_status find_faces(Picking *job)
{
    const uint32_t threads = job->source->threads;
    job->face_count = 4 * job->passed->shape[0];
    job->keys = memory_new(job->face_count, sizeof *job->keys + sizeof *job->faces, "the faces");
    if (!job->keys)
        return DIDEROT_ERR_MEMORY;
    job->faces = (int64_t *)job->keys + job->face_count;
    diderot_status status = DIDEROT_OK;
    for (int pass = 0; pass < 2 && !status; pass++) {
        job->is_by_last = pass == 0;
        parallel_for(job->face_count, GRAIN, threads, make_keys, job);
        status = parallel_sort(job->keys, job->faces, sizeof *job->faces, job->face_count, threads);
    }
    if (!status)
        status = parallel_expand(job->face_count, GRAIN, threads,
                                 &(Expansion){count_faces, allocate_surface, emit_faces, job});
    memory_free(job->keys);
    return status;
}

/* ---- The surface ---- */

static diderot_status copy_cells(Picking *job)
{
    const diderot_status status = allocate_surface(job, job->passed->shape[0]);
    for (int64_t i = 0; i < job->count && !status; i++) {
        job->origins[i] = ((const int64_t *)job->passed->data)[i];
        memcpy(job->corners + (i * job->corner_count), corners_of(job, job->origins[i]),
               job->corner_count * sizeof *job->corners);
    }
    return status;
}

static diderot_status make_surface(Picking *job, Mesh **surface)
{
    const Dataset *source = job->source;
    const Mesh *whole = source->mesh;
    const bool is_solid = whole->kind == DIDEROT_CELLS_TETRAHEDRA;
    diderot_status status = is_solid ? find_faces(job) : copy_cells(job);
    if (status)
        return status;
    MeshPlan plan = {is_solid ? DIDEROT_CELLS_TRIANGLES : whole->kind, mesh_dim(whole), whole->points->sample,
                     .cell_count = job->count, .has_normals = !is_solid && whole->normals};
    const int64_t corner_count = job->count * cell_corners(plan.kind);
    int64_t *kept = NULL;
    status =
        renumber_points(job->corners, corner_count, mesh_point_count(whole), source->threads, &kept, &plan.point_count);
    if (!status)
        status = mesh_allocate(&plan, surface);
    if (!status)
        status = allocate_carried(source, false, *surface);
    if (!status) {
        memcpy((*surface)->cells->data, job->corners, (size_t)corner_count * sizeof *job->corners);
        gather_rows(whole->points, kept, (*surface)->points, source->threads);
        if (plan.has_normals)
            gather_rows(whole->normals, kept, (*surface)->normals, source->threads);
        for (size_t i = 0; i < source->carried_count; i++)
            gather_rows(source->carried[i].values, kept, (*surface)->data[DIDEROT_PER_POINT].items[i].values,
                        source->threads);
        status = carry_cell_data(source, job->origins, *surface);
    }
    memory_free(kept);
    return status;
}

diderot_status threshold_mesh(const Dataset *source, double low, double high, Mesh **surface, Array **cells)
{
    if (!source->mesh->cells)
        return fail(DIDEROT_ERR_INPUT, "the mesh has no cells");
    Picking job = {source, low, high, cell_corners(source->mesh->kind)};
    diderot_status status = parallel_expand(mesh_cell_count(source->mesh), GRAIN, source->threads,
                                            &(Expansion){count_passing, allocate_passing, emit_passing, &job});
    if (!status && surface)
        status = make_surface(&job, surface);
    memory_free(job.origins);
    if (cells)
        *cells = job.passed;
    else
        array_release(job.passed);
    return status;
}
