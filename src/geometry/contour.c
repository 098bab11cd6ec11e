/* Contours and cuts. */
#include <stdlib.h>

#include "base/memory.h"
#include "geometry/device/operators.h"
#include "geometry/flying_edges.h"
#include "geometry/samples.h"
#include "geometry/stitch.h"
#include "geometry/unstructured.h"
#include "geometry/vectors.h"

enum { POINTS_TO_SHARE = 1 << 14, ROWS_TO_SHARE = 1 << 13 };

/* ---- The passes ---- */

/* One block, because small fresh ones cost a fault for each page. */
static diderot_status allocate_counts(Flight *flight)
{
    const int64_t rows = flight->grid->rows, streams = rows * flight->cases->step_count;
    flight->first_points = memory_new(streams + (2 * rows) + 2, sizeof(int64_t), "counting crossings");
    if (!flight->first_points)
        return DIDEROT_ERR_MEMORY;
    flight->first_cells = flight->first_points + streams + 1;
    flight->trims = (WordRange *)(flight->first_cells + rows + 1);
    flight->first_points[streams] = flight->first_cells[rows] = 0;
    return DIDEROT_OK;
}

static diderot_status count_and_allocate(Flight *flight, RangeWork *count, bool has_normals, double scratch_per_point)
{
    const Grid *grid = flight->grid;
    const Dataset *source = grid->source;
    const int64_t streams = grid->rows * flight->cases->step_count;
    parallel_for(grid->rows, grid->row_grain, source->threads, count, flight);
    parallel_scan(flight->first_points, streams + 1, source->threads);
    parallel_scan(flight->first_cells, grid->rows + 1, source->threads);
    const MeshPlan plan = {
        .kind = grid->dim == 3 ? DIDEROT_CELLS_TRIANGLES : DIDEROT_CELLS_LINES,
        .dim = grid->world_dim,
        .real = source->real,
        .point_count = flight->first_points[flight->own_rows * flight->cases->step_count],
        .cell_count = flight->first_cells[flight->own_rows],
        .has_normals = has_normals,
    };
    diderot_status status =
        mesh_check_plan(&plan, (double)plan.point_count * (carried_bytes(source) + scratch_per_point));
    if (!status)
        status = mesh_allocate(&plan, &flight->mesh);
    return status ? status : allocate_carried(source, true, flight->mesh);
}

/* Threads that write to the same fresh huge page wait for each other, so each takes a long stretch. */
static void emit(Flight *flight, RangeWork *work)
{
    const Grid *grid = flight->grid;
    const uint32_t threads = grid->source->threads;
    const int64_t share = flight->own_rows / (4 * (int64_t)threads);
    parallel_for(flight->own_rows, share > grid->row_grain ? share : grid->row_grain, threads, work, flight);
}

/* Points that only the cells beside a NaN would have had are dropped in the end, when all cells are known. */
static diderot_status stitch(const Dataset *source, Mesh **piece, bool *has_nan)
{
    const diderot_status status = source->dress(source->context, *piece);
    if (status)
        return status;
    int64_t with_nan = *has_nan;
    source->ranks->sum(&with_nan, 1);
    *has_nan = with_nan && ranks_is_first(source->ranks);
    return stitch_meshes(source->ranks, piece);
}

static diderot_status end_flight(diderot_status status, Flight *flight, Mesh **mesh)
{
    memory_free(flight->first_points);
    bool has_nan = flight->numbers;
    if (!status && flight->grid->source->ranks)
        status = stitch(flight->grid->source, &flight->mesh, &has_nan);
    if (!status && has_nan)
        status = drop_unused_points(&flight->mesh, flight->grid->source->threads);
    if (status)
        mesh_release(flight->mesh);
    else
        *mesh = flight->mesh;
    return status;
}

static diderot_status new_cases(const Grid *grid, bool uses_simplices, GridCases **cases)
{
    *cases = malloc(sizeof **cases);
    if (!*cases)
        return fail_out_of_memory();
    grid_cases(grid->dim, uses_simplices, grid->ranks, grid->is_mirrored, *cases);
    return DIDEROT_OK;
}

/* ---- Contours ---- */

static void leave_slab(const Grid *slab, Batch *batch)
{
    for (int i = 0; slab->first_layer && i < batch->count; i++)
        batch->at[slab->dim - 1][i] += (int32_t)slab->first_layer;
}

static void finish_on_image(const Flight *flight, Batch *batch)
{
    leave_slab(flight->grid, batch);
    KERNEL_FOR(flight->grid, measure_batch)(flight->whole, *(const double *)flight->context, batch, flight->mesh);
    KERNEL_FOR(flight->grid, place_batch)(flight->whole, batch, flight->mesh);
}

static void keep_edges(const Flight *flight, Batch *batch)
{
    leave_slab(flight->grid, batch);
    GridEdge *edges = (GridEdge *)flight->context + batch->first;
    for (int i = 0; i < batch->count; i++)
        edges[i] = (GridEdge){{batch->at[0][i], batch->at[1][i], batch->at[2][i]}, batch->steps[i]};
}

static diderot_status emit_from_field(Flight *flight, double level, bool refines)
{
    GridEdge *edges = memory_new(mesh_point_count(flight->mesh), sizeof *edges, "the crossed edges");
    if (!edges)
        return DIDEROT_ERR_MEMORY;
    flight->finish = keep_edges;
    flight->context = edges;
    emit(flight, KERNEL_FOR(flight->grid, emit_crossings));
    const diderot_status status = solve_crossings(flight->whole, level, refines, edges, flight->mesh);
    memory_free(edges);
    return status;
}

static diderot_status contour_bits(Flight flight, double level, ContourStyle style, Mesh **mesh)
{
    const bool is_field = flight.grid->source->sampler;
    diderot_status status = allocate_counts(&flight);
    if (!status)
        status = count_and_allocate(&flight, KERNEL_FOR(flight.grid, count_crossings), style.has_normals,
                                    is_field ? sizeof(GridEdge) : 0);
    if (!status && is_field) {
        status = emit_from_field(&flight, level, style.refines);
    } else if (!status) {
        flight.finish = finish_on_image;
        flight.context = &level;
        emit(&flight, KERNEL_FOR(flight.grid, emit_crossings));
    }
    return end_flight(status, &flight, mesh);
}

static diderot_status sweep(const Grid *whole, const GridCases *cases, const double *levels, size_t count,
                            ContourStyle style, Mesh **pieces)
{
    int64_t own_rows = 0;
    const Grid slab = grid_slab(whole, &own_rows), *grid = &slab;
    Band bands[LEVELS_PER_SWEEP] = {0};
    uint64_t *numbers = NULL;
    diderot_status status = memory_check((double)count * (double)(grid->rows * grid->row_words) * sizeof(uint64_t),
                                         "a bit for each sample");
    for (size_t i = 0; i < count && !status; i++) {
        bands[i] = (Band){levels[i], INFINITY, grid_new_bits(grid)};
        status = bands[i].bits ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
    }
    if (!status)
        status = grid_classify(grid, bands, count, &numbers);
    for (size_t i = 0; i < count; i++) {
        if (!status)
            status = contour_bits((Flight){grid, cases, bands[i].bits, numbers, .whole = whole, .own_rows = own_rows},
                                  levels[i], style, &pieces[i]);
        memory_free(bands[i].bits);
    }
    memory_free(numbers);
    return status;
}

static diderot_status contour_grid(const Dataset *source, const double *levels, size_t count, ContourStyle style,
                                   Mesh **pieces)
{
    Grid grid;
    GridCases *cases = NULL;
    diderot_status status = grid_make(source, &grid);
    if (!status)
        status = new_cases(&grid, style.uses_simplices, &cases);
    const size_t most = source->sampler || source->device ? LEVELS_PER_SWEEP : 1; /* here, an image is cheap to read */
    for (size_t done = 0; done < count && !status; done += most)
        status = (source->device ? device_contour : sweep)(
            &grid, cases, levels + done, count - done < most ? count - done : most, style, pieces + done);
    free(cases);
    return status;
}

diderot_status contour(const Dataset *source, const double *levels, size_t count, ContourStyle style, Mesh **mesh)
{
    Mesh **pieces = count == 1 ? mesh : (Mesh **)calloc(count, sizeof(Mesh *));
    if (!pieces)
        return fail_out_of_memory();
    diderot_status status = source->mesh ? DIDEROT_OK : contour_grid(source, levels, count, style, pieces);
    const bool has_result = ranks_is_first(source->ranks);
    for (size_t i = 0; source->mesh && has_result && i < count && !status; i++)
        status = contour_simplices(source, levels[i], style.has_normals, &pieces[i]);
    if (count == 1)
        return status;
    if (!status && has_result)
        status = join_levels(pieces, levels, count, source->threads, mesh);
    for (size_t i = 0; i < count; i++)
        mesh_release(pieces[i]);
    free((void *)pieces);
    return status;
}

/* ---- Planes through straight grids ---- */

/* A plane in one of the grid's own faces gives that face, whichever way it points and however it was rounded. */
static void catch_faces(const Grid *grid, Slicing *slicing, double rounding)
{
    double least = slicing->offset, most = slicing->offset;
    for (int axis = 0; axis < 3; axis++) {
        const double rise = slicing->slopes[axis] * (double)(grid->size[axis] - 1);
        *(rise < 0 ? &least : &most) += rise;
    }
    rounding += 1e-13 * (most - least);
    if (fabs(least) <= rounding)
        slicing->least = 2 * rounding;
    else if (fabs(most) <= rounding)
        slicing->least = -2 * rounding;
}

static diderot_status cut_grid(const Grid *grid, const Plane *plane, Mesh **mesh)
{
    Slicing slicing = {0};
    double rounding = 0;
    for (int row = 0; row < 3; row++) {
        slicing.offset += plane->normal[row] * (plane->origin[row] - grid->to_world[3][row]);
        rounding += 1e-13 * fabs(plane->normal[row] * plane->origin[row]);
    }
    for (uint32_t axis = 0; axis < grid->dim; axis++)
        slicing.slopes[axis] = -dot_product(plane->normal, grid->to_world[axis]);
    catch_faces(grid, &slicing, rounding);

    GridCases *cases = NULL;
    diderot_status status = new_cases(grid, false, &cases);
    if (!status && grid->source->device) {
        status = device_cut(grid, cases, &slicing, mesh);
        free(cases);
        return status;
    }
    Flight flight = {grid, cases, .context = &slicing, .own_rows = grid->rows};
    if (!status)
        status = allocate_counts(&flight);
    if (!status) {
        slicing.places = (int32_t *)flight.trims; /* which a plane has no use for */
        parallel_for(grid->size[2], (ROWS_TO_SHARE / grid->size[1]) + 1, grid->source->threads,
                     KERNEL_FOR(grid, divide_rows), &flight);
        status = count_and_allocate(&flight, KERNEL_FOR(grid, count_plane), false, 0);
    }
    if (!status)
        emit(&flight, KERNEL_FOR(grid, emit_plane));
    free(cases);
    return end_flight(status, &flight, mesh);
}

/* ---- Planes through points that have coordinates ---- */

typedef struct {
    const Array *coordinates;
    const Plane *plane;
    double *depths; /* in C order */
} Sounding;

static void sound(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Sounding *job = data;
    const Array *coordinates = job->coordinates;
    const uint32_t last = coordinates->rank - 1;
    for (int64_t point = begin; point < end; point++) {
        const char *at = coordinates->data + component_offset(coordinates, 0, point * coordinates->shape[last]);
        double depth = 0;
        for (int64_t row = 0; row < coordinates->shape[last]; row++, at += coordinates->strides[last])
            depth += job->plane->normal[row] * (job->plane->origin[row] - sample_at(at, coordinates->sample));
        job->depths[point] = depth;
    }
}

static diderot_status cut_by_depths(const Dataset *source, const Array *coordinates, const Plane *plane, Mesh **mesh)
{
    Array *depths = NULL;
    diderot_status status = memory_check((double)array_sample_count(coordinates) * sizeof(double) / 2, "the cut");
    if (!status)
        status = array_new(SAMPLE_F64, source->dim, coordinates->shape, &depths);
    if (status)
        return status;
    Sounding job = {coordinates, plane, (double *)depths->data};
    const int64_t count = array_sample_count(depths);
    parallel_for(count, POINTS_TO_SHARE, source->threads, sound, &job);
    int64_t in_front = 0;
    while (in_front < count && !(job.depths[in_front] < 0))
        in_front++;
    /* With nothing in front, a face that lies in the plane must count as being there. */
    const double level = in_front < count ? 0 : 0x1p-1000;
    Dataset sounded = *source;
    sounded.values = depths;
    status = contour(&sounded, &level, 1, (ContourStyle){0}, mesh);
    array_release(depths);
    return status;
}

diderot_status cut(const Dataset *source, const Plane *plane, Mesh **mesh)
{
    Plane unit = *plane;
    if (!normalize(unit.normal))
        return fail(DIDEROT_ERR_ARGUMENT, "the plane's normal must be finite, and not zero");
    if (!isfinite(dot_product(unit.origin, unit.normal)))
        return fail(DIDEROT_ERR_ARGUMENT, "the plane's origin must be finite");
    if (source->mesh || source->coordinates)
        return cut_by_depths(source, source->mesh ? source->mesh->points : source->coordinates, &unit, mesh);
    Grid grid;
    const diderot_status status = grid_make(source, &grid);
    return status ? status : cut_grid(&grid, &unit, mesh);
}
