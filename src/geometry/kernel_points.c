/* A batch of points on a grid's edges: where they are, their normals, and what is carried onto them. Loads of samples
 * are kept apart from arithmetic, which then runs as vectors. */
#include "geometry/grid.h"
#include "geometry/samples.h"
#include "geometry/vectors.h"

typedef double Vectors[3][BATCH];

static void store_vectors(const Array *array, const Batch *batch, Vectors vectors)
{
    const int64_t dim = array->shape[1], count = batch->count;
    if (dim == 3 && array->sample == SAMPLE_F32) {
        float *restrict out = (float *)array->data + (3 * batch->first);
        for (int64_t i = 0; i < count; i++)
            for (int row = 0; row < 3; row++)
                out[(3 * i) + row] = (float)vectors[row][i];
        return;
    }
    for (int64_t i = 0; i < count; i++)
        for (int row = 0; row < dim; row++)
            set_real(array, ((batch->first + i) * dim) + row, vectors[row][i]);
}

ALWAYS_INLINE const char *first_sample(const GridArray *view, const Batch *batch, int i)
{
    return grid_sample(view, batch->at[0][i], batch->at[1][i], batch->at[2][i]);
}

static void find_ends(const Batch *batch, int i, int64_t ends[2][3])
{
    for (int axis = 0; axis < 3; axis++) {
        ends[0][axis] = batch->at[axis][i];
        ends[1][axis] = batch->at[axis][i] + (batch->steps[i] >> axis & 1);
    }
}

/* ---- Crossings and normals ---- */

/* At both ends of each edge: the sample, and twice its gradient in index space. */
typedef struct {
    double values[2][BATCH];
    Vectors slopes[2];
} Ends;

/* Differences are one-sided on the grid's faces, and beside samples that are not finite. */
static void slopes_with_care(const Grid *grid, const Batch *batch, int i, Ends *ends)
{
    const SampleType sample = grid->values.array->sample;
    int64_t at[2][3];
    find_ends(batch, i, at);
    for (int end = 0; end < 2; end++) {
        const char *middle = grid_sample(&grid->values, at[end][0], at[end][1], at[end][2]);
        const double own = ends->values[end][i];
        for (int axis = 0; axis < 3; axis++) {
            const int64_t stride = grid->values.strides[axis];
            const double before = at[end][axis] > 0 ? sample_at(middle - stride, sample) : NAN;
            const double after = at[end][axis] + 1 < grid->size[axis] ? sample_at(middle + stride, sample) : NAN;
            if (isfinite(before))
                ends->slopes[end][axis][i] = isfinite(after) ? after - before : 2 * (own - before);
            else
                ends->slopes[end][axis][i] = isfinite(after) ? 2 * (after - own) : 0;
        }
    }
}

/* Small integers are subtracted before they are converted, which halves the conversions. */
ALWAYS_INLINE double difference(const char *middle, int64_t stride, SampleType sample)
{
    if (sample <= SAMPLE_U16)
        return (int32_t)sample_at(middle + stride, sample) - (int32_t)sample_at(middle - stride, sample);
    return sample_at(middle + stride, sample) - sample_at(middle - stride, sample);
}

ALWAYS_INLINE void load_ends_as(SampleType sample, const Grid *grid, const Batch *batch, bool with_slopes, Ends *ends)
{
    const GridArray view = grid->values;
    int32_t on_face[BATCH] = {0};
    for (uint32_t axis = 0; axis < grid->dim && with_slopes; axis++) {
        const int32_t last = (int32_t)grid->size[axis] - 1;
        for (int i = 0; i < batch->count; i++)
            on_face[i] |= (batch->at[axis][i] == 0) | (batch->at[axis][i] + (batch->steps[i] >> axis & 1) == last);
    }
    for (int i = 0; i < batch->count; i++) {
        const char *from = first_sample(&view, batch, i), *to = from + view.steps[batch->steps[i]];
        ends->values[0][i] = sample_at(from, sample);
        ends->values[1][i] = sample_at(to, sample);
        if (on_face[i]) {
            slopes_with_care(grid, batch, i, ends);
        } else if (with_slopes) {
            for (int axis = 0; axis < 3; axis++) {
                ends->slopes[0][axis][i] = difference(from, view.strides[axis], sample);
                ends->slopes[1][axis][i] = difference(to, view.strides[axis], sample);
            }
        }
    }
}

static void normal_with_care(const Grid *grid, const Batch *batch, int i, Ends *ends, Vectors normals)
{
    slopes_with_care(grid, batch, i, ends);
    int64_t at[2][3];
    find_ends(batch, i, at);
    const double weights[] = {1 - batch->t[i], batch->t[i]}, rise = ends->values[1][i] > ends->values[0][i] ? 1 : -1;
    double downhill[3] = {0}, along_edge[3] = {0};
    for (int end = 0; end < 2; end++) {
        double to_normal[3][3];
        memcpy(to_normal, grid->to_normal, sizeof to_normal);
        if (grid->coordinates.array)
            grid_normal_map(grid, at[end], to_normal);
        for (int axis = 0; axis < 3; axis++) {
            for (int row = 0; row < 3; row++) {
                downhill[row] += weights[end] * ends->slopes[end][axis][i] * to_normal[axis][row];
                along_edge[row] += rise * (batch->steps[i] >> axis & 1) * to_normal[axis][row];
            }
        }
    }
    const double *normal = normalize(downhill) ? downhill : normalize(along_edge) ? along_edge : (double[]){1, 0, 0};
    for (int row = 0; row < 3; row++)
        normals[row][i] = normal[row];
}

static void store_normals(const Grid *grid, const Batch *batch, Ends *ends, const Mesh *mesh)
{
    double map[3][3];
    memcpy(map, grid->to_normal, sizeof map); /* zero on a curvilinear grid, where every normal needs care */
    Vectors normals;
    int64_t is_odd[BATCH], any_is_odd = 0;
    for (int i = 0; i < batch->count; i++) {
        double slope[3], normal[3];
        for (int axis = 0; axis < 3; axis++)
            slope[axis] =
                ends->slopes[0][axis][i] + (batch->t[i] * (ends->slopes[1][axis][i] - ends->slopes[0][axis][i]));
        for (int row = 0; row < 3; row++)
            normal[row] = (slope[0] * map[0][row]) + (slope[1] * map[1][row]) + (slope[2] * map[2][row]);
        const double square = dot_product(normal, normal), scale = 1 / sqrt(square);
        for (int row = 0; row < 3; row++)
            normals[row][i] = normal[row] * scale;
        is_odd[i] = !((square > 1e-290) & (square < 1e290));
        any_is_odd |= is_odd[i];
    }
    for (int i = 0; any_is_odd && i < batch->count; i++)
        if (is_odd[i])
            normal_with_care(grid, batch, i, ends, normals);
    store_vectors(mesh->normals, batch, normals);
}

void KERNEL(measure_batch)(const Grid *grid, double level, Batch *batch, const Mesh *mesh)
{
    Ends ends;
    switch (grid->values.array->sample) {
#define LOAD_ENDS(name, type)                                                                                          \
    case name: load_ends_as(name, grid, batch, mesh->normals, &ends); break;
        EACH_SAMPLE_TYPE(LOAD_ENDS)
    default: return;
    }
    int64_t any_is_odd = 0;
    for (int i = 0; i < batch->count; i++) {
        batch->t[i] = (level - ends.values[0][i]) / (ends.values[1][i] - ends.values[0][i]);
        any_is_odd |= !((batch->t[i] > 0) & (batch->t[i] <= 1));
    }
    for (int i = 0; any_is_odd && i < batch->count; i++)
        batch->t[i] = crossing_share(ends.values[0][i], ends.values[1][i], level);
    if (mesh->normals)
        store_normals(grid, batch, &ends, mesh);
}

/* ---- Positions and carried values ---- */

/* Nothing else is in the loop of loads, so that many of their cache misses overlap. */
ALWAYS_INLINE void load_values_as(SampleType sample, const GridArray *view, int64_t offset, const Batch *batch,
                                  double ends[2][BATCH])
{
    const char *places[2][BATCH];
    for (int i = 0; i < batch->count; i++) {
        places[0][i] = first_sample(view, batch, i) + offset;
        places[1][i] = places[0][i] + view->steps[batch->steps[i]];
    }
    for (int end = 0; end < 2; end++)
        for (int i = 0; i < batch->count; i++)
            ends[end][i] = sample_at(places[end][i], sample);
}

static void interpolate(const GridArray *view, int64_t offset, const Batch *batch, double *out)
{
    double ends[2][BATCH];
    switch (view->array->sample) {
#define LOAD_VALUES(name, type)                                                                                        \
    case name: load_values_as(name, view, offset, batch, ends); break;
        EACH_SAMPLE_TYPE(LOAD_VALUES)
    default: memset(ends, 0, sizeof ends);
    }
    for (int i = 0; i < batch->count; i++)
        out[i] = blend(ends[0][i], ends[1][i], batch->t[i]);
}

static void carry(const Grid *grid, const Batch *batch, const Array *from, const Array *to)
{
    const GridArray view = grid_array(grid, from);
    const int64_t width = array_count_from(to, 1), bytes = sample_bytes(to->sample);
    for (int64_t component = 0; component < width; component++) {
        const int64_t offset = component_offset(from, grid->source->dim, component);
        const int64_t first = (batch->first * width) + component;
        if (to->sample < SAMPLE_F32) { /* only points that are samples keep their type */
            for (int i = 0; i < batch->count; i++)
                memcpy(to->data + ((first + (i * width)) * bytes), first_sample(&view, batch, i) + offset,
                       (size_t)bytes);
            continue;
        }
        double values[BATCH];
        interpolate(&view, offset, batch, values);
        for (int i = 0; i < batch->count; i++)
            set_real(to, first + (i * width), values[i]);
    }
}

static void transform(const Grid *grid, const Batch *batch, Vectors positions)
{
    double map[4][3];
    memcpy(map, grid->to_world, sizeof map);
    for (int i = 0; i < batch->count; i++) {
        double index[3];
        for (int axis = 0; axis < 3; axis++)
            index[axis] = batch->at[axis][i] + ((batch->steps[i] >> axis & 1) * batch->t[i]);
        for (int row = 0; row < 3; row++)
            positions[row][i] =
                (index[0] * map[0][row]) + (index[1] * map[1][row]) + (index[2] * map[2][row]) + map[3][row];
    }
}

void KERNEL(place_batch)(const Grid *grid, const Batch *batch, const Mesh *mesh)
{
    const Dataset *source = grid->source;
    if (source->coordinates) {
        carry(grid, batch, source->coordinates, mesh->points);
    } else {
        Vectors positions;
        transform(grid, batch, positions);
        store_vectors(mesh->points, batch, positions);
    }
    for (size_t i = 0; i < source->carried_count; i++)
        carry(grid, batch, source->carried[i].values, mesh->data[DIDEROT_PER_POINT].items[i].values);
}
