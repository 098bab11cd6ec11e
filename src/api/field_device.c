/* Fields on a device, which runs only strands: one for each point, in pieces that bound the memory. */
#include "api/fields.h"
#include "frontend/types.h"
#include "image/layout.h"

enum { PIECE_POINTS = 1 << 22 };

const char *field_strand_source(Arena *arena, const diderot_field *field)
{
    return arena_printf(arena,
                        "%sinput %s[] points;\n"
                        "strand Probe(int n) { output %s value = f%u(points[n]); update { stabilize; } }\n"
                        "create_array { Probe(n) | n in 0..length(points) - 1 }\n",
                        field->source, type_name(arena, position_type(arena, field->type.dim), 2),
                        type_name(arena, tensor_type(arena, &field->type.shape), 2), field->number);
}

static const ValueType *value_type(const diderot_world *world)
{
    const diderot_program *program = world->program;
    return &program_module(program)->state.items[program->outputs.items[0].index].variable.type;
}

/* Stores the coordinates of `count` points, from `first` on. */
typedef void PointSource(const void *source, int64_t first, int64_t count, double *coordinates);

static diderot_status probe_piece(diderot_world *world, Array *points, char *values, size_t bytes)
{
    diderot_status status = diderot_world_set_array(world, "points", points);
    if (!status)
        status = diderot_world_start(world);
    if (!status)
        status = diderot_world_run(world, 0, NULL);
    return status ? status : diderot_world_output_into(world, NULL, values, bytes, NULL);
}

/* Fills `*result` in the order of its memory, or else releases it. */
static diderot_status probe_all(diderot_world *world, uint32_t dim, PointSource *fill, const void *source,
                                Array **result)
{
    const ValueType *type = value_type(world);
    const int64_t count = array_sample_count(*result) / type->width, bytes = (int64_t)type->width * type->scalar_bytes;
    diderot_status status = DIDEROT_OK;
    for (int64_t first = 0; first < count && !status; first += PIECE_POINTS) {
        const int64_t shape[] = {count - first < PIECE_POINTS ? count - first : PIECE_POINTS, dim};
        Array *points = NULL;
        status = array_new(SAMPLE_F64, 2, shape, &points);
        if (!status) {
            fill(source, first, shape[0], (double *)points->data);
            status = probe_piece(world, points, (*result)->data + (first * bytes), (size_t)(shape[0] * bytes));
        }
        array_release(points);
    }
    if (status) {
        array_release(*result);
        *result = NULL;
    }
    return status;
}

typedef struct {
    Layout layout;
    uint32_t dim;
} Listed;

static void copy_points(const void *source, int64_t first, int64_t count, double *coordinates)
{
    const Listed *listed = source;
    layout_copy(&listed->layout, first * listed->dim, count * listed->dim, SAMPLE_F64, coordinates);
}

diderot_status device_probe(diderot_world *world, uint32_t dim, const Array *positions, Array **values)
{
    const uint32_t rank = positions->rank - (dim > 1);
    const diderot_status status = array_new_output(value_type(world), rank == 1 ? ARRAY_COLLECTION : ARRAY_GRID, rank,
                                                   positions->shape, 0, values);
    return status ? status : probe_all(world, dim, copy_points, &(Listed){layout_of(positions), dim}, values);
}

typedef struct {
    const int64_t *shape;
    const Affine *affine;
    int64_t first_layer;
} Lattice;

static void make_points(const void *source, int64_t first, int64_t count, double *coordinates)
{
    const Lattice *grid = source;
    const uint32_t dim = grid->affine->dim;
    for (int64_t n = first; n < first + count; n++, coordinates += dim) {
        for (uint32_t row = 0; row < dim; row++)
            coordinates[row] = grid->affine->rows[row][MAX_DIM];
        for (int64_t axis = 0, rest = n; axis < dim; rest /= grid->shape[axis++]) {
            const int64_t index = axis == dim - 1 ? grid->first_layer + rest : rest % grid->shape[axis];
            for (uint32_t row = 0; row < dim; row++)
                coordinates[row] += grid->affine->rows[row][axis] * (double)index;
        }
    }
}

diderot_status device_resample(diderot_world *world, const int64_t *shape, const Affine *affine, int64_t first_layer,
                               Array **image)
{
    const diderot_status status = resampled_image_new(value_type(world), shape, affine, image);
    return status ? status : probe_all(world, affine->dim, make_points, &(Lattice){shape, affine, first_layer}, image);
}
