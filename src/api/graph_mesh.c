/* An extremum graph as points and lines. */
#include <math.h>

#include "api/handles.h"
#include "api/operators.h"
#include "base/mode.h"
#include "geometry/mesh.h"
#include "geometry/samples.h"
#include "topology/graph.h"

typedef enum { KIND_EXTREMUM, KIND_SADDLE, KIND_BETWEEN } PointKind;

typedef struct {
    Graph *graph;
    Array *arcs, *paths; /* the second is NULL for straight arcs */

    Mesh *mesh;
    Array *kinds, *indices, *values, *persistence, *arc_numbers; /* the mesh's */
    int64_t point_count, line_count;                             /* so far */
} Drawing;

static int64_t add_point(Drawing *drawing, PointKind kind, const int64_t *indices, double value)
{
    const Grid *grid = &drawing->graph->tables.grid;
    const int64_t point = drawing->point_count++;
    const uint32_t dim = mesh_dim(drawing->mesh);
    double position[GRID_MAX_DIM] = {0};
    grid_position(grid, indices, position);
    for (uint32_t axis = 0; axis < dim; axis++)
        set_real(drawing->mesh->points, (point * dim) + axis, position[axis]);
    for (uint32_t axis = 0; axis < grid->dim; axis++)
        ((int32_t *)drawing->indices->data)[(point * grid->dim) + axis] = (int32_t)indices[axis];
    drawing->kinds->data[point] = (char)kind;
    set_real(drawing->values, point, value);
    set_real(drawing->persistence, point, 0);
    return point;
}

static void add_nodes(Drawing *drawing, PointKind kind, ColumnName points, ColumnName values_name)
{
    const Tables *tables = &drawing->graph->tables;
    const Column *values = &tables->columns[values_name];
    for (int64_t n = 0; n < values->count; n++) {
        int64_t indices[GRID_MAX_DIM];
        grid_indices(&tables->grid, graph_numbers(drawing->graph, points)[n], indices);
        add_point(drawing, kind, indices, sample_at(values->items + (n * values->item_bytes), tables->grid.sample));
    }
}

static void add_line(Drawing *drawing, int64_t arc, int64_t from, int64_t to)
{
    int32_t *corners = (int32_t *)drawing->mesh->cells->data + (2 * drawing->line_count);
    corners[0] = (int32_t)from;
    corners[1] = (int32_t)to;
    ((int32_t *)drawing->arc_numbers->data)[drawing->line_count++] = (int32_t)arc;
}

static void add_arcs(Drawing *drawing)
{
    const diderot_graph_info *info = &drawing->graph->info;
    const Array *paths = drawing->paths;
    for (int64_t arc = 0; arc < info->arcs; arc++) {
        const int64_t *ends = (const int64_t *)drawing->arcs->data + (2 * arc);
        int64_t from = info->extrema + ends[0];
        for (int64_t n = paths ? paths->ragged.offsets[arc] + 1 : 0; paths && n + 1 < paths->ragged.offsets[arc + 1];
             n++) {
            const int64_t to = add_point(drawing, KIND_BETWEEN, (const int64_t *)paths->data + (n * info->dim), NAN);
            add_line(drawing, arc, from, to);
            from = to;
        }
        add_line(drawing, arc, from, ends[1]);
    }
}

/* A saddle has that of the most persistent extremum that ends there. */
static diderot_status add_persistence(const Drawing *drawing, uint32_t threads)
{
    const diderot_graph_info *info = &drawing->graph->info;
    Array *persistence = NULL, *pairs = NULL;
    diderot_status status = graph_array(drawing->graph, DIDEROT_GRAPH_PERSISTENCE, threads, &persistence);
    if (!status)
        status = graph_array(drawing->graph, DIDEROT_GRAPH_PAIRS, threads, &pairs);
    for (int64_t n = 0; !status && n < info->extrema; n++)
        set_real(drawing->persistence, n, fmin(real_at(persistence, n), info->range));
    for (int64_t n = 0; !status && n < pairs->shape[0]; n++) {
        const int64_t *pair = (const int64_t *)pairs->data + (2 * n);
        set_real(drawing->persistence, info->extrema + pair[1], real_at(persistence, pair[0]));
    }
    array_release(persistence);
    array_release(pairs);
    return status;
}

static diderot_status allocate(Drawing *drawing, SampleType real)
{
    const diderot_graph_info *info = &drawing->graph->info;
    const Grid *grid = &drawing->graph->tables.grid;
    for (uint32_t axis = 0; axis < grid->dim; axis++)
        if (grid->shape[axis] > INT32_MAX)
            return fail(DIDEROT_ERR_INPUT, "axis %u is too long for the indices of a mesh", axis);
    const int64_t between = drawing->paths ? drawing->paths->shape[0] - (2 * info->arcs) : 0;
    const MeshPlan plan = {.kind = DIDEROT_CELLS_LINES,
                           .dim = grid->dim < 3 ? 2 : 3,
                           .real = real,
                           .point_count = info->extrema + info->saddles + between,
                           .cell_count = info->arcs + between};
    const double data_bytes = ((17.0 + (4 * grid->dim)) * (double)plan.point_count) + (4 * (double)plan.cell_count);
    diderot_status status = mesh_check_plan(&plan, data_bytes);
    if (!status)
        status = mesh_allocate(&plan, &drawing->mesh);
    if (status)
        return status;
    Mesh *mesh = drawing->mesh;
    mesh->points->space = grid->space;
    const SampleType exact = sample_bytes(grid->sample) < 4 || grid->sample == SAMPLE_F32 ? real : SAMPLE_F64;
    const int64_t dim = grid->dim;
    status = mesh_allocate_data(mesh, DIDEROT_PER_POINT, "value", exact, 0, NULL, &drawing->values);
    if (!status)
        status = mesh_allocate_data(mesh, DIDEROT_PER_POINT, "persistence", exact, 0, NULL, &drawing->persistence);
    if (!status)
        status = mesh_allocate_data(mesh, DIDEROT_PER_POINT, "kind", SAMPLE_U8, 0, NULL, &drawing->kinds);
    if (!status)
        status = mesh_allocate_data(mesh, DIDEROT_PER_POINT, "index", SAMPLE_I32, 1, &dim, &drawing->indices);
    if (status)
        return status;
    return mesh_allocate_data(mesh, DIDEROT_PER_CELL, "arc", SAMPLE_I32, 0, NULL, &drawing->arc_numbers);
}

diderot_status diderot_graph_mesh(diderot_graph *graph, bool follows_paths, const char *const *options,
                                  diderot_mesh **mesh)
{
    IN_OWN_MODE;
    REQUIRE(mesh);
    *mesh = NULL;
    REQUIRE(graph);
    ENSURE_STACK(diderot_graph_mesh, graph, follows_paths, options, mesh);
    OperatorOptions chosen;
    Drawing drawing = {.graph = graph};
    Guard guard;
    operator_guard_begin(NULL, options, &guard);
    diderot_status status = operator_options(options, &chosen);
    if (!status && follows_paths)
        status = graph_paths(graph, chosen.threads, &drawing.paths);
    if (!status)
        status = graph_array(graph, DIDEROT_GRAPH_ARCS, chosen.threads, &drawing.arcs);
    if (!status)
        status = allocate(&drawing, chosen.real);
    if (!status) {
        add_nodes(&drawing, KIND_EXTREMUM, EXTREMUM_POINTS, EXTREMUM_VALUES);
        add_nodes(&drawing, KIND_SADDLE, SADDLE_POINTS, SADDLE_VALUES);
        add_arcs(&drawing);
        status = add_persistence(&drawing, chosen.threads);
    }
    array_release(drawing.arcs);
    array_release(drawing.paths);
    if (status)
        mesh_release(drawing.mesh);
    else
        *mesh = drawing.mesh;
    return guard_end(&guard, status);
}
