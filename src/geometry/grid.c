#include "geometry/grid.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/instructions.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "geometry/samples.h"
#include "geometry/vectors.h"
#include "image/affine.h"

enum { SAMPLES_TO_SHARE = 1 << 16, SLAB_SAMPLES = 1 << 20 };

/* ---- Axes ---- */

static diderot_status choose_axes(Grid *grid, uint32_t count, const int64_t *shape, const int64_t *strides)
{
    if (count < 2 || count > 3)
        return fail(DIDEROT_ERR_INPUT, "expected 2 or 3 spatial axes, found %u", count);
    grid->axes[2] = grid->ranks[2] = 2;
    grid->size[2] = 1;
    for (uint32_t axis = 0; axis < count; axis++) {
        if (shape[axis] < 1 || shape[axis] > INT32_MAX - 64)
            return fail(DIDEROT_ERR_INPUT, "axis %u has %" PRId64 " samples, which is too %s", axis, shape[axis],
                        shape[axis] < 1 ? "few" : "many");
        if (shape[axis] == 1)
            continue;
        uint32_t place = grid->dim;
        for (; strides && place && strides[axis] && imaxabs(strides[axis]) < imaxabs(strides[grid->axes[place - 1]]);
             place--) {
            grid->axes[place] = grid->axes[place - 1];
            grid->ranks[place] = grid->ranks[place - 1];
        }
        grid->axes[place] = axis;
        grid->ranks[place] = grid->dim++;
    }
    if (grid->dim < 2)
        return fail(DIDEROT_ERR_INPUT, "the grid has no cells: at least two axes must be longer than one sample");
    if (grid->dim == 2)
        grid->axes[2] = 3 - grid->axes[0] - grid->axes[1];
    for (uint32_t axis = 0; axis < grid->dim; axis++)
        grid->size[axis] = shape[grid->axes[axis]];
    return DIDEROT_OK;
}

GridArray grid_array(const Grid *grid, const Array *array)
{
    GridArray view = {array};
    for (uint32_t axis = 0; axis < grid->dim; axis++) {
        view.strides[axis] = array->strides[grid->axes[axis]];
        for (int corner = 0; corner <= MOST_STEPS; corner++)
            view.steps[corner] += corner >> axis & 1 ? view.strides[axis] : 0;
    }
    return view;
}

static bool is_permuted_oddly(const Grid *grid)
{
    const uint32_t *ranks = grid->ranks;
    return (ranks[0] > ranks[1]) ^ (ranks[0] > ranks[2]) ^ (ranks[1] > ranks[2]);
}

bool grid_is_left_handed(const Grid *grid) { return grid->is_mirrored != is_permuted_oddly(grid); }

/* ---- World space ---- */

/* Returns the determinant. A flat grid gets a third step that stands on the other two. */
static double invert_steps(const Grid *grid, double steps[][3], double to_normal[3][3])
{
    if (grid->dim == 2 && grid->world_dim == 2) {
        steps[2][2] = 1;
    } else if (grid->dim == 2) {
        cross_product(steps[grid->ranks[0]], steps[grid->ranks[1]], steps[2]);
        normalize(steps[2]);
    }
    for (int axis = 0; axis < 3; axis++)
        cross_product(steps[(axis + 1) % 3], steps[(axis + 2) % 3], to_normal[axis]);
    const double determinant = dot_product(steps[0], to_normal[0]);
    for (int axis = 0; axis < 3; axis++)
        for (int row = 0; row < 3; row++)
            to_normal[axis][row] *= determinant < 0 ? 1 : -1; /* normals point downhill */
    return determinant;
}

static void coordinates_at(const Grid *grid, const int64_t at[3], double position[3])
{
    const Array *array = grid->coordinates.array;
    const char *first = grid_sample(&grid->coordinates, at[0], at[1], at[2]);
    for (uint32_t row = 0; row < 3; row++)
        position[row] =
            row < grid->world_dim ? sample_at(first + (row * array->strides[array->rank - 1]), array->sample) : 0;
}

static double invert_coordinates(const Grid *grid, const int64_t at[3], double to_normal[3][3])
{
    double steps[3][3] = {0};
    for (uint32_t axis = 0; axis < grid->dim; axis++) {
        int64_t before[] = {at[0], at[1], at[2]}, after[] = {at[0], at[1], at[2]};
        before[axis] -= at[axis] > 0;
        after[axis] += at[axis] + 1 < grid->size[axis];
        double from[3], to[3];
        coordinates_at(grid, before, from);
        coordinates_at(grid, after, to);
        for (int row = 0; row < 3; row++)
            steps[axis][row] = (to[row] - from[row]) / (double)(after[axis] - before[axis]);
    }
    return invert_steps(grid, steps, to_normal);
}

void grid_normal_map(const Grid *grid, const int64_t at[3], double to_normal[3][3])
{
    invert_coordinates(grid, at, to_normal);
}

/* Curvilinear grids are often degenerate at a pole or an axis, so many places vote. */
static double vote_on_handedness(const Grid *grid)
{
    enum { SIDE = 5 };
    double votes = 0, unused[3][3];
    for (int place = 0; place < SIDE * SIDE * SIDE; place++) {
        const int64_t at[] = {place % SIDE * grid->size[0] / SIDE, place / SIDE % SIDE * grid->size[1] / SIDE,
                              place / SIDE / SIDE * grid->size[2] / SIDE};
        const double determinant = invert_coordinates(grid, at, unused);
        votes += (determinant > 0) - (determinant < 0);
    }
    return votes;
}

static diderot_status place_in_world(Grid *grid, const Affine *given)
{
    const Array *coordinates = grid->source->coordinates;
    if (coordinates) {
        grid->coordinates = grid_array(grid, coordinates);
        grid->world_dim = (uint32_t)coordinates->shape[coordinates->rank - 1];
        grid->is_mirrored = (vote_on_handedness(grid) < 0) != is_permuted_oddly(grid);
        return DIDEROT_OK;
    }
    grid->world_dim = grid->source->dim;
    const Affine affine = given->dim ? *given : affine_identity(grid->world_dim);
    for (uint32_t row = 0; row < grid->world_dim; row++) {
        for (uint32_t axis = 0; axis < grid->dim; axis++)
            grid->to_world[axis][row] = affine.rows[row][grid->axes[axis]];
        grid->to_world[3][row] = affine.rows[row][MAX_DIM];
    }
    const double determinant = invert_steps(grid, grid->to_world, grid->to_normal);
    grid->is_mirrored = (determinant < 0) != is_permuted_oddly(grid);
    return fabs(determinant) > 0 ? DIDEROT_OK
                                 : fail(DIDEROT_ERR_INPUT, "the affine is singular, so cells have no size");
}

diderot_status grid_make(const Dataset *source, Grid *grid)
{
    const Sampler *sampler = source->sampler;
    *grid = (Grid){source};
    const diderot_status status = sampler
                                      ? choose_axes(grid, source->dim, sampler->shape, NULL)
                                      : choose_axes(grid, source->dim, source->values->shape, source->values->strides);
    if (status)
        return status;
    grid->rows = grid->size[1] * grid->size[2];
    grid->row_words = (grid->size[0] + 63) / 64;
    grid->row_grain = (SAMPLES_TO_SHARE / (64 * grid->row_words)) + 1;
    grid->has_avx2 = !source->is_portable && cpu_has_avx2();
    if (!sampler)
        grid->values = grid_array(grid, source->values);
    return place_in_world(grid, sampler ? &sampler->affine : &source->values->affine);
}

/* A field is sampled by layers of its last axis, which is not ours if it has length one. */
static bool has_layers(const Grid *grid)
{
    const Sampler *sampler = grid->source->sampler;
    return !sampler || sampler->shape[sampler->dim - 1] > 1;
}

Grid grid_slab(const Grid *whole, int64_t *own_rows)
{
    const int64_t length = whole->size[whole->dim - 1], layer_rows = whole->rows / length;
    Share own = ranks_share(whole->source->ranks, length);
    if (!has_layers(whole))
        own = (Share){0, ranks_is_first(whole->source->ranks) ? length : 0};
    *own_rows = (own.end - own.first) * layer_rows;
    Grid slab = *whole;
    if (*own_rows) {
        slab.first_layer = own.first;
        slab.size[slab.dim - 1] = (own.end + 2 < length ? own.end + 2 : length) - own.first;
    }
    slab.rows = *own_rows ? slab.size[1] * slab.size[2] : 0;
    return slab;
}

/* ---- Bits ---- */

uint64_t *grid_new_bits(const Grid *grid)
{
    const int64_t words = grid->rows * grid->row_words;
    uint64_t *bits = memory_new(words + 1, sizeof *bits, "a bit for each sample");
    if (bits)
        bits[words] = 0;
    return bits;
}

typedef struct {
    const Grid *grid;
    GridArray values;
    Band band;
    atomic_bool has_nan;
} Classifying;

static void classify_some(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    Classifying *job = data;
    if (KERNEL_FOR(job->grid, classify_rows)(job->grid, &job->values, &job->band, begin, end))
        atomic_store_explicit(&job->has_nan, true, memory_order_relaxed);
}

/* `values` starts at row `first`. */
static diderot_status classify_slab(const Grid *grid, GridArray values, int64_t first, int64_t rows, const Band *bands,
                                    size_t count, uint64_t **numbers)
{
    Classifying job = {grid, values};
    const int64_t skipped = first * grid->row_words;
    for (size_t i = 0; i < count; i++) {
        job.band = (Band){bands[i].low, bands[i].high, bands[i].bits + skipped};
        parallel_for(rows, grid->row_grain, grid->source->threads, classify_some, &job);
    }
    if (numbers && !*numbers && job.has_nan) {
        *numbers = grid_new_bits(grid);
        if (!*numbers)
            return DIDEROT_ERR_MEMORY;
        memset(*numbers, 0xFF, (size_t)skipped * sizeof **numbers);
    }
    if (numbers && *numbers) {
        job.band = (Band){-INFINITY, INFINITY, *numbers + skipped};
        parallel_for(rows, grid->row_grain, grid->source->threads, classify_some, &job);
    }
    return DIDEROT_OK;
}

static diderot_status classify_field(const Grid *grid, const Band *bands, size_t count, uint64_t **numbers)
{
    const Sampler *sampler = grid->source->sampler;
    const int64_t layers = has_layers(grid) ? grid->size[grid->dim - 1] : 1, layer_rows = grid->rows / layers;
    const int64_t wanted = (SLAB_SAMPLES / (layer_rows * grid->size[0])) + 1, depth = wanted < layers ? wanted : layers;
    const int64_t bytes = sample_bytes(sampler->sample), row_bytes = bytes * grid->size[0];
    const Array slab = {.sample = sampler->sample,
                        .data = memory_new(depth * layer_rows, (size_t)row_bytes, "a slab of the field")};
    const GridArray values = {&slab, {bytes, row_bytes, row_bytes * grid->size[1]}};
    diderot_status status = slab.data ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
    for (int64_t first = 0; first < layers && !status; first += depth) {
        const int64_t taken = layers - first < depth ? layers - first : depth;
        status = sampler->fill(sampler, grid->first_layer + first, taken, slab.data);
        if (!status)
            status = classify_slab(grid, values, first * layer_rows, taken * layer_rows, bands, count, numbers);
    }
    memory_free(slab.data);
    return status;
}

diderot_status grid_classify(const Grid *grid, const Band *bands, size_t count, uint64_t **numbers)
{
    if (numbers)
        *numbers = NULL;
    if (grid->source->sampler)
        return grid->rows ? classify_field(grid, bands, count, numbers) : DIDEROT_OK;
    GridArray values = grid->values;
    values.array = &(Array){.sample = values.array->sample,
                            .data = values.array->data + (grid->first_layer * values.strides[grid->dim - 1])};
    return classify_slab(grid, values, 0, grid->rows, bands, count, numbers);
}

/* ---- Carried arrays ---- */

diderot_status allocate_carried(const Dataset *source, bool as_reals, Mesh *mesh)
{
    diderot_status status = DIDEROT_OK;
    for (size_t i = 0; i < source->carried_count && !status; i++) {
        const Array *values = source->carried[i].values;
        Array *made = NULL;
        status = mesh_allocate_data(mesh, DIDEROT_PER_POINT, source->carried[i].name,
                                    as_reals ? source->real : values->sample, values->rank - source->dim,
                                    values->shape + source->dim, &made);
    }
    return status;
}

double carried_bytes(const Dataset *source)
{
    double scalars = 0;
    for (size_t i = 0; i < source->carried_count; i++)
        scalars += (double)array_count_from(source->carried[i].values, source->dim);
    return scalars * sample_bytes(source->real);
}

int64_t component_offset(const Array *array, uint32_t dim, int64_t component)
{
    int64_t offset = 0;
    for (uint32_t axis = array->rank; axis-- > dim; component /= array->shape[axis])
        offset += component % array->shape[axis] * array->strides[axis];
    return offset;
}
