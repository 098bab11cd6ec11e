/* Marching tetrahedra and triangles on unstructured cells. Every corner of every new cell names the edge that it lies
 * on, and sorting those names brings together the corners that share a point. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "geometry/grid.h"
#include "geometry/samples.h"
#include "geometry/unstructured.h"
#include "geometry/vectors.h"

enum { GRAIN = 1 << 14, IS_NAN = 1 << 4 };

typedef struct {
    const Dataset *source;
    const Array *values;
    double level;
    uint32_t dim; /* of the source's cells, and so the corners of a new one */
    const Case *cases;
    bool has_normals;

    uint8_t *sides; /* of each point of the source */
    int64_t cell_count;
    int64_t *origins; /* the source's cell for each new one */
    uint64_t *edges;  /* for each corner: the lesser end, and then the greater */
    int64_t *corners; /* which corner each of those is, once they are sorted */
    Mesh *mesh;
} March;

static double value_of(const March *march, int64_t point)
{
    return sample_at(march->values->data + (point * march->values->strides[0]), march->values->sample);
}

static void find_sides(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const March *march = data;
    for (int64_t point = begin; point < end; point++) {
        const double value = value_of(march, point);
        march->sides[point] = isnan(value) ? IS_NAN : value >= march->level;
    }
}

/* ---- Cells ---- */

static const int32_t *corners_of(const March *march, int64_t cell)
{
    return (const int32_t *)march->source->mesh->cells->data + (cell * (march->dim + 1));
}

static inline const Case *case_of(const March *march, int64_t cell)
{
    const int32_t *corners = corners_of(march, cell);
    unsigned above = 0;
    for (uint32_t corner = 0; corner <= march->dim; corner++)
        above |= (unsigned)march->sides[corners[corner]] << corner;
    return &march->cases[above < IS_NAN ? above : 0];
}

static int64_t count_cells(void *data, int64_t begin, int64_t end)
{
    const March *march = data;
    int64_t corners = 0;
    for (int64_t cell = begin; cell < end; cell++)
        corners += case_of(march, cell)->point_count;
    return corners / march->dim;
}

static diderot_status allocate_cells(void *data, int64_t total)
{
    March *march = data;
    march->cell_count = total;
    /* Sorting needs the edges and corners twice. */
    if (memory_check((double)total * sizeof(int64_t) * (1 + (4.0 * march->dim)), "the contour"))
        return DIDEROT_ERR_MEMORY;
    march->origins = memory_new(total, (1 + (2 * (size_t)march->dim)) * sizeof(int64_t), "the contour");
    if (!march->origins)
        return DIDEROT_ERR_MEMORY;
    march->corners = march->origins + total;
    march->edges = (uint64_t *)march->corners + (total * march->dim);
    return DIDEROT_OK;
}

static void emit_cells(void *data, int64_t begin, int64_t end, int64_t first)
{
    const March *march = data;
    int64_t corner = first * march->dim;
    for (int64_t cell = begin; cell < end; cell++) {
        const Case *found = case_of(march, cell);
        const int32_t *points = corners_of(march, cell);
        const bool is_reversed = found->point_count && simplex_volume(march->source->mesh, points) < 0;
        for (uint32_t i = 0; i < found->point_count; i++, corner++) {
            const uint8_t *ends = found->ends[is_reversed ? found->point_count - 1 - i : i];
            const uint64_t a = (uint64_t)points[ends[0]], b = (uint64_t)points[ends[1]];
            march->edges[corner] = a < b ? a << 32 | b : b << 32 | a;
            march->corners[corner] = corner;
        }
        for (; first * march->dim < corner; first++)
            march->origins[first] = cell;
    }
}

/* ---- Points ---- */

static bool starts_run(const March *march, int64_t i) { return i == 0 || march->edges[i] != march->edges[i - 1]; }

static int64_t count_points(void *data, int64_t begin, int64_t end)
{
    int64_t count = 0;
    for (int64_t i = begin; i < end; i++)
        count += starts_run(data, i);
    return count;
}

static diderot_status allocate_points(void *data, int64_t total)
{
    March *march = data;
    const Dataset *source = march->source;
    const MeshPlan plan = {march->dim == 3 ? DIDEROT_CELLS_TRIANGLES : DIDEROT_CELLS_LINES,
                           mesh_dim(source->mesh),
                           source->real,
                           total,
                           march->cell_count,
                           march->has_normals};
    diderot_status status = mesh_check_plan(&plan, (double)total * carried_bytes(source));
    if (!status)
        status = mesh_allocate(&plan, &march->mesh);
    return status ? status : allocate_carried(source, true, march->mesh);
}

static void interpolate(const Array *from, const int64_t ends[2], double t, const Array *to, int64_t point)
{
    const int64_t width = array_count_from(to, 1);
    for (int64_t component = 0; component < width; component++) {
        const char *first =
            from->data + (from->rank == 2 ? component * from->strides[1] : component_offset(from, 1, component));
        set_real(to, (point * width) + component,
                 blend(sample_at(first + (ends[0] * from->strides[0]), from->sample),
                       sample_at(first + (ends[1] * from->strides[0]), from->sample), t));
    }
}

/* From the first corner of a tetrahedron or a triangle to the others. A triangle's third side is a unit normal. */
static void simplex_sides(const Mesh *mesh, const int32_t *points, double sides[3][3])
{
    const int64_t dim = mesh_dim(mesh);
    memset(sides, 0, 3 * sizeof *sides);
    for (uint32_t side = 0; side + 1 < cell_corners(mesh->kind); side++)
        for (int row = 0; row < dim; row++)
            sides[side][row] =
                real_at(mesh->points, (points[side + 1] * dim) + row) - real_at(mesh->points, (points[0] * dim) + row);
    if (dim == 2)
        sides[2][2] = 1;
    else if (mesh->kind == DIDEROT_CELLS_TRIANGLES)
        cross_product(sides[0], sides[1], sides[2]);
    if (mesh->kind == DIDEROT_CELLS_TRIANGLES)
        normalize(sides[2]);
}

/* Adds the cell's gradient times its size, negated. Unlike a new cell's own normal, that is never degenerate. */
static void add_downhill(const March *march, int64_t cell, double sum[3])
{
    const int32_t *points = corners_of(march, cell);
    double sides[3][3], dual[3];
    simplex_sides(march->source->mesh, points, sides);
    cross_product(sides[1], sides[2], dual);
    const double sign = dot_product(sides[0], dual) < 0 ? 1 : -1;
    for (uint32_t side = 0; side < march->dim; side++) {
        cross_product(sides[(side + 1) % 3], sides[(side + 2) % 3], dual);
        const double rise = value_of(march, points[side + 1]) - value_of(march, points[0]);
        for (int row = 0; row < 3; row++)
            sum[row] += sign * rise * dual[row];
    }
}

static void store_normal(const March *march, int64_t begin, int64_t end, int64_t point)
{
    double normal[3] = {0};
    for (int64_t i = begin, last = -1; i < end; i++) {
        const int64_t cell = march->origins[march->corners[i] / march->dim];
        if (cell != last)
            add_downhill(march, cell, normal);
        last = cell;
    }
    const double *unit = normalize(normal) ? normal : (double[]){1, 0, 0};
    for (int64_t row = 0, dim = mesh_dim(march->mesh); row < dim; row++)
        set_real(march->mesh->normals, (point * dim) + row, unit[row]);
}

static void emit_points(void *data, int64_t begin, int64_t end, int64_t point)
{
    const March *march = data;
    const Dataset *source = march->source;
    for (int64_t i = begin; i < end; i++) {
        if (!starts_run(march, i))
            continue;
        const int64_t ends[] = {(int64_t)(march->edges[i] >> 32), (int64_t)(march->edges[i] & UINT32_MAX)};
        const double t = crossing_share(value_of(march, ends[0]), value_of(march, ends[1]), march->level);
        interpolate(source->mesh->points, ends, t, march->mesh->points, point);
        for (size_t n = 0; n < source->carried_count; n++)
            interpolate(source->carried[n].values, ends, t, march->mesh->data[DIDEROT_PER_POINT].items[n].values,
                        point);
        int64_t stop = i;
        for (; stop < march->cell_count * march->dim && march->edges[stop] == march->edges[i]; stop++)
            ((int32_t *)march->mesh->cells->data)[march->corners[stop]] = (int32_t)point;
        if (march->has_normals)
            store_normal(march, i, stop, point);
        point++;
    }
}

diderot_status contour_simplices(const Dataset *source, double level, bool has_normals, Mesh **mesh)
{
    const Mesh *cells = source->mesh;
    if (cells->kind != DIDEROT_CELLS_TETRAHEDRA && cells->kind != DIDEROT_CELLS_TRIANGLES)
        return fail(DIDEROT_ERR_INPUT, "only a mesh of tetrahedra or triangles can be contoured or cut");
    const uint32_t dim = cell_corners(cells->kind) - 1, threads = source->threads;
    March march = {source, source->values, level, dim, simplex_cases(dim), has_normals};
    march.sides = memory_new(mesh_point_count(cells), 1, "the contour");
    if (!march.sides)
        return DIDEROT_ERR_MEMORY;
    parallel_for(mesh_point_count(cells), GRAIN, threads, find_sides, &march);
    diderot_status status = parallel_expand(mesh_cell_count(cells), GRAIN, threads,
                                            &(Expansion){count_cells, allocate_cells, emit_cells, &march});
    if (!status)
        status = parallel_sort(march.edges, march.corners, sizeof *march.corners, march.cell_count * dim, threads);
    if (!status)
        status = parallel_expand(march.cell_count * dim, GRAIN, threads,
                                 &(Expansion){count_points, allocate_points, emit_points, &march});
    if (!status)
        status = carry_cell_data(source, march.origins, march.mesh);
    memory_free(march.sides);
    memory_free(march.origins);
    if (status)
        mesh_release(march.mesh);
    else
        *mesh = march.mesh;
    return status;
}

double simplex_volume(const Mesh *mesh, const int32_t *points)
{
    double sides[3][3], base[3];
    simplex_sides(mesh, points, sides);
    cross_product(sides[0], sides[1], base);
    return dot_product(base, sides[2]);
}
