#include "geometry/device/operators.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "geometry/device/offload.h"
#include "geometry/unstructured.h"

diderot_status check_device_source(const Dataset *source)
{
    if (!source->mesh && !source->coordinates)
        return DIDEROT_OK;
    return fail(DIDEROT_ERR_ARGUMENT, "%s cannot be contoured, cut or thresholded on an OpenCL device; use device=cpu",
                source->mesh ? "an unstructured mesh" : "a curvilinear grid");
}

static void allocate(Offload *job, const MeshPlan *plan, double more_bytes, bool carries_reals, Mesh **mesh)
{
    const Dataset *source = job->grid->source;
    if (!job->status)
        job->status = mesh_check_plan(plan, ((double)plan->point_count * carried_bytes(source)) + more_bytes);
    if (!job->status)
        job->status = mesh_allocate(plan, mesh);
    if (!job->status)
        job->status = allocate_carried(source, carries_reals, *mesh);
}

/* ---- Contours and cuts ---- */

/* A contour has a level and a style, and a cut a plane. */
typedef struct {
    const GridCases *cases;
    double level;
    ContourStyle style;
    const Slicing *slicing;
} Crossing;

static void set_plane(Offload *job, const Slicing *slicing)
{
    offload_set_reals(job, PLANE_SLOPES, slicing->slopes, 3);
    offload_set_reals(job, PLANE_OFFSET, &slicing->offset, 1);
    offload_set_reals(job, PLANE_LEAST, &slicing->least, 1);
}

static void measure(Offload *job, const Stretch *stretch, double level, const Mesh *mesh)
{
    const Dataset *source = job->grid->source;
    offload_show(job, source->values, 0, stretch->first_layer - 1, stretch->end_layer + 2);
    if (mesh->normals)
        offload_reserve(job, RESULT, stretch->point_count * mesh->normals->strides[0], "a slab's normals");
    for (uint32_t axis = 0; axis < 3; axis++)
        offload_set_reals(job, TO_NORMAL + (3 * axis), job->grid->to_normal[axis], 3);
    offload_set_reals(job, LEVEL, &level, 1);
    job->values[WANTS_NORMALS].i64 = mesh->normals != NULL;
    const KernelForm form = {.sample = source->values->sample, .result = source->real, .real = job->real};
    offload_launch(job, measure_kernel, form, 0, stretch->point_count);
    if (mesh->normals)
        offload_fetch_rows(job, RESULT, mesh->normals, stretch->first_point, stretch->point_count);
}

static KernelForm form_of(const Offload *job, const Crossing *crossing)
{
    return (KernelForm){job->grid->dim, .uses_simplices = crossing->style.uses_simplices};
}

/* With `edges`, the points are left to the caller, who gets their edges. */
static void emit_crossings(Offload *job, const Crossing *crossing, GridEdge *edges, const Mesh *mesh)
{
    const Numbering numbering = {crossing->cases->step_count, FIRST_CELLS, job->grid->dim * (int64_t)sizeof(int32_t)};
    for (Stretch stretch = {0}; offload_next_stretch(job, numbering, &stretch);) {
        offload_launch_on_words(job, emit_crossings_kernel, form_of(job, crossing), &stretch);
        offload_fetch_rows(job, RESULT, mesh->cells, stretch.first_cell, stretch.cell_count);
        if (edges) {
            if (!job->status)
                job->status = device_read(job->queue, job->buffers[SITES], 0, edges + stretch.first_point,
                                          stretch.point_count * sizeof *edges);
            continue;
        }
        if (crossing->slicing) {
            set_plane(job, crossing->slicing);
            offload_launch(job, plane_shares_kernel, (KernelForm){0}, 0, stretch.point_count);
        } else {
            measure(job, &stretch, crossing->level, mesh);
        }
        offload_place(job, &stretch, true, mesh);
    }
}

/* The search's probes run on the device, as the field's samples did. */
static void emit_from_field(Offload *job, const Crossing *crossing, const Mesh *mesh)
{
    GridEdge *edges = memory_new(mesh_point_count(mesh), sizeof *edges, "the crossed edges");
    job->status = edges ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
    emit_crossings(job, crossing, edges, mesh);
    if (!job->status)
        job->status = solve_crossings(job->grid, crossing->level, crossing->style.refines, edges, mesh);
    memory_free(edges);
}

static void send_cases(Offload *job, const GridCases *cases)
{
    offload_reserve(job, CASES, sizeof *cases, "the table of cases");
    if (!job->status)
        job->status = device_write(job->queue, job->buffers[CASES], 0, cases, sizeof *cases);
    offload_reserve_counts(job, FIRST_POINTS, job->words * cases->step_count);
    offload_reserve_counts(job, FIRST_CELLS, job->words);
}

static void mesh_bits(Offload *job, const Crossing *crossing, Mesh **mesh)
{
    const Grid *grid = job->grid;
    const bool searches = grid->source->sampler && !crossing->slicing;
    offload_launch(job, count_crossings_kernel, form_of(job, crossing), 0, job->words);
    MeshPlan plan = {grid->dim == 3 ? DIDEROT_CELLS_TRIANGLES : DIDEROT_CELLS_LINES, grid->world_dim,
                     grid->source->real, .has_normals = crossing->style.has_normals};
    plan.point_count = offload_scan(job, FIRST_POINTS, job->words * crossing->cases->step_count);
    plan.cell_count = offload_scan(job, FIRST_CELLS, job->words);
    allocate(job, &plan, searches ? (double)plan.point_count * sizeof(GridEdge) : 0, true, mesh);
    if (!job->status && searches)
        emit_from_field(job, crossing, *mesh);
    else if (!job->status)
        emit_crossings(job, crossing, NULL, *mesh);
    if (!job->status && job->values[HAS_GAPS].i64)
        job->status = drop_unused_points(mesh, grid->source->threads);
    if (job->status) {
        mesh_release(*mesh);
        *mesh = NULL;
    }
}

diderot_status device_contour(const Grid *grid, const GridCases *cases, const double *levels, size_t count,
                              ContourStyle style, Mesh **pieces)
{
    DeviceBand bands[LEVELS_PER_SWEEP] = {0};
    for (size_t i = 0; i < count; i++)
        bands[i] = (DeviceBand){levels[i], INFINITY};
    Offload job;
    offload_open(&job, grid);
    send_cases(&job, cases);
    offload_classify(&job, bands, count, true);
    for (size_t i = 0; i < count; i++) {
        job.buffers[BITS] = bands[i].bits;
        mesh_bits(&job, &(Crossing){cases, levels[i], style}, &pieces[i]);
        device_release(job.queue, &job.buffers[BITS]);
    }
    return offload_close(&job);
}

diderot_status device_cut(const Grid *grid, const GridCases *cases, const Slicing *slicing, Mesh **mesh)
{
    const DeviceInfo *info = device_info(grid->source->device);
    if (!info->target.has_doubles)
        return fail(DIDEROT_ERR_RUN, "the device '%s' has no doubles, which a cut needs to tell a plane's sides apart",
                    info->name);
    Offload job;
    offload_open(&job, grid);
    send_cases(&job, cases);
    offload_reserve_bits(&job, &job.buffers[BITS]);
    set_plane(&job, slicing);
    offload_launch(&job, plane_bits_kernel, (KernelForm){0}, 0, job.words);
    mesh_bits(&job, &(Crossing){cases, .slicing = slicing}, mesh);
    return offload_close(&job);
}

/* ---- Thresholds ---- */

static void list_cells(Offload *job, const Array *cells)
{
    const Grid *grid = job->grid;
    const uint32_t width = grid->source->dim;
    const Numbering numbering = {0, FIRST_SELECTED, width * (int64_t)sizeof(int32_t)};
    for (Stretch stretch = {0}; offload_next_stretch(job, numbering, &stretch);) {
        for (uint32_t axis = 0; axis < width; axis++)
            job->values[IMAGE_AXES + axis].i64 = grid->axes[axis];
        offload_launch_on_words(job, list_cells_kernel, (KernelForm){width}, &stretch);
        offload_fetch_rows(job, RESULT, cells, stretch.first_cell, stretch.cell_count);
    }
}

static void emit_surface(Offload *job, const Mesh *surface)
{
    const Numbering numbering = {1, FIRST_CELLS, cell_corners(surface->kind) * (int64_t)sizeof(int32_t)};
    for (Stretch stretch = {0}; offload_next_stretch(job, numbering, &stretch);) {
        job->values[IS_LEFT_HANDED].i64 = grid_is_left_handed(job->grid);
        offload_launch_on_words(job, emit_surface_kernel, (KernelForm){job->grid->dim}, &stretch);
        offload_fetch_rows(job, RESULT, surface->cells, stretch.first_cell, stretch.cell_count);
        if (!job->status)
            job->status = device_clear(job->queue, job->buffers[SHARES], stretch.point_count * scalar_bytes(job->real));
        offload_place(job, &stretch, false, surface);
    }
}

diderot_status device_threshold(const Grid *grid, double low, double high, Mesh **surface, Array **cells)
{
    const Dataset *source = grid->source;
    const KernelForm form = {grid->dim};
    Offload job;
    offload_open(&job, grid);
    DeviceBand band = {low, high};
    offload_classify(&job, &band, 1, false);
    job.buffers[BITS] = band.bits;
    offload_reserve_bits(&job, &job.buffers[PASSED]);
    offload_reserve_counts(&job, FIRST_SELECTED, job.words);
    offload_launch(&job, find_cells_kernel, form, 0, job.words);
    const int64_t shape[] = {cells ? offload_scan(&job, FIRST_SELECTED, job.words) : 0, source->dim};
    const double list_bytes = (double)shape[0] * source->dim * sizeof(int32_t);
    if (surface) {
        offload_reserve_counts(&job, FIRST_POINTS, job.words);
        offload_reserve_counts(&job, FIRST_CELLS, job.words);
        offload_launch(&job, find_surface_kernel, form, 0, job.words);
        MeshPlan plan = {grid->dim == 3 ? DIDEROT_CELLS_QUADS : DIDEROT_CELLS_LINES, grid->world_dim, source->real};
        plan.point_count = offload_scan(&job, FIRST_POINTS, job.words);
        plan.cell_count = offload_scan(&job, FIRST_CELLS, job.words);
        allocate(&job, &plan, list_bytes, false, surface);
    }
    if (surface && !job.status)
        emit_surface(&job, *surface);
    if (cells && !job.status)
        job.status = memory_check(list_bytes, "the list of cells");
    if (cells && !job.status)
        job.status = array_new(SAMPLE_I32, 2, shape, cells);
    if (cells && !job.status)
        list_cells(&job, *cells);
    return offload_close(&job);
}
