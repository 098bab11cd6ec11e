#include "geometry/points/glyphs.h"

#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "base/parallel.h"

enum { GRAIN = 256 };

typedef struct {
    double at[3][3];
} Matrix;

typedef struct {
    GlyphRequest request;
    Array *values;  /* packed doubles */
    uint32_t order; /* of a value: 0, 1 or 2 */
    int64_t width;
    Template shape;
    Mesh *mesh;
    Array *ids, *magnitudes, *transforms;
} Glyphs;

/* ---- The map of one glyph ---- */

/* 0 for a value that gets no glyph. */
static double magnitude_of(const Glyphs *job, int64_t id)
{
    double norm = 0;
    for (int64_t i = 0; i < job->width; i++)
        norm = hypot(norm, real_at(job->values, (id * job->width) + i));
    return isfinite(norm) ? norm : 0;
}

/* A rotation of the z axis onto a unit vector. Starting from the nearer pole leaves no direction singular. */
static Matrix rotation_onto(const double *v)
{
    const double sign = v[2] < 0 ? -1 : 1, k = 1 / (1 + fabs(v[2])), xy = -k * v[0] * v[1];
    return (Matrix){{{1 - (k * v[0] * v[0]), sign * xy, v[0]},
                     {xy, sign * (1 - (k * v[1] * v[1])), v[1]},
                     {-sign * v[0], -v[1], v[2]}}};
}

/* It carries normals as `m` carries points, and is defined when `m` is flat. */
static Matrix cofactors(const Matrix *m)
{
    Matrix c;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            c.at[i][j] = (m->at[(i + 1) % 3][(j + 1) % 3] * m->at[(i + 2) % 3][(j + 2) % 3]) -
                         (m->at[(i + 1) % 3][(j + 2) % 3] * m->at[(i + 2) % 3][(j + 1) % 3]);
    return c;
}

static double dot(const double *a, const double *b) { return (a[0] * b[0]) + (a[1] * b[1]) + (a[2] * b[2]); }

/* A symmetric tensor takes the ball to its own ellipsoid, and so does its negative, which mirrors if the tensor does
 * not. So no eigenvector is needed. A 2-D one gets a little thickness, to be lit by. */
static Matrix ellipsoid_of(const double *tensor, uint32_t dim)
{
    Matrix m = {.at[2][2] = 0.1};
    for (uint32_t i = 0; i < dim; i++)
        for (uint32_t j = 0; j < dim; j++)
            m.at[i][j] = (tensor[(i * dim) + j] + tensor[(j * dim) + i]) / 2;
    const double sign = dot(m.at[0], cofactors(&m).at[0]) < 0 ? -1 : 1;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            m.at[i][j] *= sign;
    return m;
}

/* For the value over its magnitude. */
static Matrix unit_map(const Glyphs *job, int64_t id, double magnitude)
{
    if (!job->order || magnitude == 0)
        return (Matrix){{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    double unit[9] = {0};
    for (int64_t i = 0; i < job->width; i++)
        unit[i] = real_at(job->values, (id * job->width) + i) / magnitude;
    return job->order == 1 ? rotation_onto(unit) : ellipsoid_of(unit, job->request.points->dim);
}

/* ---- Scale ---- */

/* The side of the cube that each point would have if they filled their box evenly. Axes thinner than that are flat. */
static double spacing_of(const Points *points)
{
    double spacing = 0;
    for (uint32_t round = 0; round < points->dim; round++) {
        double logs = -log((double)points->count), axes = 0;
        for (uint32_t axis = 0; axis < points->dim; axis++) {
            const double extent = points->high[axis] - points->low[axis];
            logs += extent > spacing ? log(extent) : 0;
            axes += extent > spacing;
        }
        spacing = axes > 0 ? exp(logs / axes) : spacing;
    }
    return spacing > 0 ? spacing : 1;
}

static double fitting_scale(const Glyphs *job)
{
    double largest = 0;
    for (int64_t id = 0; id < job->request.points->count; id++)
        largest = greater(largest, magnitude_of(job, id));
    return largest > 0 ? spacing_of(job->request.points) / (job->order == 1 ? largest : 2 * largest) : 1;
}

/* Release `job->values` whatever this returns. */
static diderot_status prepare(const GlyphRequest *request, Glyphs *job)
{
    const Array *values = request->values;
    const int64_t count = request->points->count, dim = request->points->dim;
    *job = (Glyphs){*request, .order = values->rank - 1, .width = array_count_from(values, 1)};
    bool suits = values->rank >= 1 && values->rank <= 3 && values->shape[0] == count;
    for (uint32_t axis = 1; axis < values->rank; axis++)
        suits &= values->shape[axis] == dim;
    if (!suits)
        return fail(DIDEROT_ERR_ARGUMENT,
                    "glyphs at %1$" PRId64 " points in %2$d-D need values of shape (%1$" PRId64 "), (%1$" PRId64
                    ", %2$d) or (%1$" PRId64 ", %2$d, %2$d)",
                    count, (int)dim);
    if (!(request->scale >= 0 && isfinite(request->scale)))
        return fail(DIDEROT_ERR_ARGUMENT, "the scale of glyphs must be a positive number");
    const diderot_status status = array_packed_as(request->values, SAMPLE_F64, &job->values);
    if (!status && request->scale == 0)
        job->request.scale = fitting_scale(job);
    return status;
}

/* ---- Results ---- */

static void emit_glyph(const Glyphs *job, int64_t id)
{
    const Template *shape = &job->shape;
    const double magnitude = magnitude_of(job, id);
    const Matrix map = unit_map(job, id, magnitude), turn = cofactors(&map);
    double centre[3] = {0};
    load_point(job->request.points, id, job->request.points->dim, centre);
    const int64_t first = id * shape->point_count;
    for (int32_t i = 0; i < shape->point_count; i++) {
        const double *own = shape->normals[i];
        const double normal[3] = {dot(turn.at[0], own), dot(turn.at[1], own), dot(turn.at[2], own)};
        const double length = sqrt(dot(normal, normal));
        for (int axis = 0; axis < 3; axis++) {
            set_real(job->mesh->points, (3 * (first + i)) + axis,
                     centre[axis] + (job->request.scale * magnitude * dot(map.at[axis], shape->points[i])));
            set_real(job->mesh->normals, (3 * (first + i)) + axis, length > 0 ? normal[axis] / length : own[axis]);
        }
        set_real(job->magnitudes, first + i, magnitude);
        ((int32_t *)job->ids->data)[first + i] = (int32_t)id;
    }
    int32_t *corners = (int32_t *)job->mesh->cells->data + (3 * id * shape->triangle_count);
    for (int32_t i = 0; i < shape->triangle_count; i++)
        for (int corner = 0; corner < 3; corner++)
            *corners++ = (int32_t)first + shape->triangles[i][corner];
}

static void emit_transform(const Glyphs *job, int64_t id)
{
    const double magnitude = magnitude_of(job, id);
    const Matrix map = unit_map(job, id, magnitude);
    double centre[4] = {[3] = 1};
    load_point(job->request.points, id, job->request.points->dim, centre);
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            set_real(job->transforms, (16 * id) + (4 * i) + j,
                     j == 3   ? centre[i]
                     : i == 3 ? 0
                              : job->request.scale * magnitude * map.at[i][j]);
}

static void emit_range(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Glyphs *job = data;
    for (int64_t id = begin; id < end; id++)
        (job->mesh ? emit_glyph : emit_transform)(job, id);
}

static diderot_status allocate_mesh(Glyphs *job)
{
    (job->order == 1 ? make_arrow : make_ball)(&job->shape);
    const int64_t count = job->request.points->count;
    const MeshPlan plan = {DIDEROT_CELLS_TRIANGLES,           3,   job->request.real, count * job->shape.point_count,
                           count * job->shape.triangle_count, true};
    diderot_status status = mesh_check_plan(&plan, (double)plan.point_count * (4 + sample_bytes(plan.real)));
    if (!status)
        status = mesh_allocate(&plan, &job->mesh);
    if (!status)
        status = mesh_allocate_data(job->mesh, DIDEROT_PER_POINT, "magnitude", plan.real, 0, NULL, &job->magnitudes);
    if (!status)
        status = mesh_allocate_data(job->mesh, DIDEROT_PER_POINT, "glyph", SAMPLE_I32, 0, NULL, &job->ids);
    return status;
}

diderot_status glyph_mesh(const GlyphRequest *request, Mesh **mesh)
{
    Glyphs job;
    diderot_status status = prepare(request, &job);
    if (!status)
        status = allocate_mesh(&job);
    if (!status)
        parallel_for(request->points->count, GRAIN, request->threads, emit_range, &job);
    *mesh = job.mesh;
    array_release(job.values);
    return status;
}

diderot_status glyph_transforms(const GlyphRequest *request, Array **transforms)
{
    Glyphs job;
    diderot_status status = prepare(request, &job);
    if (!status)
        status = memory_check((double)request->points->count * 16 * sample_bytes(request->real), "the transforms");
    if (!status)
        status = array_new(request->real, 3, (int64_t[]){request->points->count, 4, 4}, &job.transforms);
    if (!status)
        parallel_for(request->points->count, GRAIN, request->threads, emit_range, &job);
    *transforms = job.transforms;
    array_release(job.values);
    return status;
}
