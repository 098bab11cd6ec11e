#include "topology/source.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "image/encodings.h"

enum { TILE = 64, GRAIN = 1 << 16 };

diderot_status source_of_array(const Array *array, bool of_minima, GridSource *source)
{
    if (array->not_an_image)
        return fail(DIDEROT_ERR_INPUT, "%s", array->not_an_image);
    if (array->ragged.offsets)
        return fail(DIDEROT_ERR_INPUT, "an extremum graph needs an image, but found dynamic sequences");
    /* Axes beyond those of an affine, such as time, are axes of the grid unless they are known to hold components. */
    const bool is_table = array->tensor_axis_is_guess && array->rank == 2 && !array->affine.dim;
    const uint32_t dim = array->rank - (array->tensor_rank > 0 && !is_table ? (uint32_t)array->tensor_rank : 0);
    if (array_count_from(array, dim) != 1)
        return fail(DIDEROT_ERR_INPUT,
                    "an extremum graph needs scalars, but each sample has %" PRId64
                    " components; give a field such as |F|",
                    array_count_from(array, dim));
    if (dim < 1 || dim > GRID_MAX_DIM)
        return fail(DIDEROT_ERR_INPUT, "an extremum graph needs 1 to %d axes, but found %u", GRID_MAX_DIM, dim);
    *source = (GridSource){.grid = {.dim = dim, .sample = array->sample, .of_minima = of_minima}, .array = array};
    if (array->affine.dim <= dim)
        source->grid.affine = array->affine;
    memcpy(source->grid.shape, array->shape, dim * sizeof(int64_t));
    return grid_check(&source->grid);
}

diderot_status source_of_sampler(const Sampler *sampler, bool of_minima, GridSource *source)
{
    *source = (GridSource){
        .grid = {.dim = sampler->dim, .affine = sampler->affine, .sample = sampler->sample, .of_minima = of_minima},
        .sampler = sampler};
    memcpy(source->grid.shape, sampler->shape, sampler->dim * sizeof(int64_t));
    return grid_check(&source->grid);
}

/* ---- Arrays ---- */

/* A box of samples to copy. It goes in tiles that span axis 0 and the axis `across`, so that reads and writes both use
 * whole cache lines whatever the array's order. */
typedef struct {
    uint32_t dim, across, bytes;
    int64_t shape[GRID_MAX_DIM], from_strides[GRID_MAX_DIM], to_strides[GRID_MAX_DIM];
    int64_t tile[GRID_MAX_DIM];
    const char *from;
    char *to;
} Box;

typedef uint8_t Bytes __attribute__((vector_size(16)));
typedef uint16_t Shorts __attribute__((vector_size(16)));
typedef uint32_t Words __attribute__((vector_size(16)));
typedef uint64_t Longs __attribute__((vector_size(16)));

__attribute__((always_inline)) static inline void interleave(Bytes a, Bytes b, const int bytes, Bytes *out)
{
    if (bytes == 1) {
        out[0] = __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        out[1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    } else if (bytes == 2) {
        out[0] = (Bytes)__builtin_shufflevector((Shorts)a, (Shorts)b, 0, 8, 1, 9, 2, 10, 3, 11);
        out[1] = (Bytes)__builtin_shufflevector((Shorts)a, (Shorts)b, 4, 12, 5, 13, 6, 14, 7, 15);
    } else if (bytes == 4) {
        out[0] = (Bytes)__builtin_shufflevector((Words)a, (Words)b, 0, 4, 1, 5);
        out[1] = (Bytes)__builtin_shufflevector((Words)a, (Words)b, 2, 6, 3, 7);
    } else {
        out[0] = (Bytes)__builtin_shufflevector((Longs)a, (Longs)b, 0, 2);
        out[1] = (Bytes)__builtin_shufflevector((Longs)a, (Longs)b, 1, 3);
    }
}

/* A square whose rows are one vector each. */
__attribute__((always_inline)) static inline void transpose_square(const char *from, int64_t from_stride, char *to,
                                                                   int64_t to_stride, const int bytes)
{
    const int side = (int)sizeof(Bytes) / bytes;
    Bytes rows[sizeof(Bytes)], mixed[sizeof(Bytes)];
    for (int row = 0; row < side; row++)
        memcpy(&rows[row], from + (row * from_stride), sizeof(Bytes));
    for (int round = 1; round < side; round *= 2) {
        for (int row = 0; row < side / 2; row++)
            interleave(rows[row], rows[row + (side / 2)], bytes, &mixed[2 * row]);
        for (int row = 0; row < side; row++)
            rows[row] = mixed[row];
    }
    for (int row = 0; row < side; row++)
        memcpy(to + (row * to_stride), &rows[row], sizeof(Bytes));
}

__attribute__((always_inline)) static inline void transpose(const Box *box, const char *from, char *to, int64_t width,
                                                            int64_t height, const int bytes)
{
    char tile[TILE][(TILE + 8) * sizeof(int64_t)];
    const int64_t along = box->from_strides[0], across = box->from_strides[box->across];
    const int64_t side = (int64_t)sizeof(Bytes) / bytes;
    const int64_t squared_width = across == bytes ? width / side * side : 0, squared_height = height / side * side;
    for (int64_t x = 0; x < squared_width; x += side)
        for (int64_t y = 0; y < squared_height; y += side)
            transpose_square(from + (x * along) + (y * bytes), along, &tile[y][x * bytes], sizeof tile[0], bytes);
    for (int64_t x = squared_height < height ? 0 : squared_width; x < width; x++)
        for (int64_t y = x < squared_width ? squared_height : 0; y < height; y++)
            memcpy(&tile[y][x * bytes], from + (x * along) + (y * across), (size_t)bytes);
    for (int64_t y = 0; y < height; y++)
        memcpy(to + (y * box->to_strides[box->across]), tile[y], (size_t)(width * bytes));
}

static int64_t tiles_along(const Box *box, uint32_t axis) { return ((box->shape[axis] - 1) / box->tile[axis]) + 1; }

static void copy_tiles(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Box *box = data;
    for (int64_t number = begin; number < end; number++) {
        const char *from = box->from;
        char *to = box->to;
        int64_t sizes[GRID_MAX_DIM] = {0}, rest = number;
        for (uint32_t turn = 0; turn < box->dim; turn++) {
            const uint32_t axis = box->from_strides[0] == box->bytes ? turn : box->dim - 1 - turn;
            const int64_t index = rest % tiles_along(box, axis) * box->tile[axis];
            rest /= tiles_along(box, axis);
            from += index * box->from_strides[axis];
            to += index * box->to_strides[axis];
            sizes[axis] = box->shape[axis] - index < box->tile[axis] ? box->shape[axis] - index : box->tile[axis];
        }
        const int64_t width = sizes[0], height = sizes[box->across];
        if (box->from_strides[0] == box->bytes) {
            for (int64_t y = 0; y < height; y++)
                memcpy(to + (y * box->to_strides[box->across]), from + (y * box->from_strides[box->across]),
                       (size_t)width * box->bytes);
            continue;
        }
        switch (box->bytes) {
        case 1: transpose(box, from, to, width, height, 1); break;
        case 2: transpose(box, from, to, width, height, 2); break;
        case 4: transpose(box, from, to, width, height, 4); break;
        default: transpose(box, from, to, width, height, 8);
        }
    }
}

static void copy_box(Box *box, uint32_t threads)
{
    box->across = 1;
    for (uint32_t axis = 1; axis < box->dim; axis++) {
        box->tile[axis] = 1;
        if (llabs(box->from_strides[axis]) < llabs(box->from_strides[box->across]))
            box->across = axis;
    }
    box->tile[0] = box->from_strides[0] == box->bytes ? GRAIN / TILE : TILE;
    box->tile[box->across] = TILE;
    int64_t tiles = 1;
    for (uint32_t axis = 0; axis < box->dim; axis++)
        tiles *= tiles_along(box, axis);
    parallel_for(tiles, GRAIN / (box->tile[0] * TILE), threads, copy_tiles, box);
}

static void read_array(const GridSource *source, const Link *link, int64_t first, int64_t count, int64_t window,
                       uint32_t threads, char *out)
{
    const Array *array = source->array;
    Box box = {.dim = link->dim, .bytes = sample_bytes(array->sample)};
    uint32_t slowest = 0;
    int64_t stride = box.bytes;
    for (uint32_t axis = 0; axis < link->dim; stride *= link->shape[axis++]) {
        box.shape[axis] = axis + 1 < link->dim ? link->shape[axis] : count;
        box.from_strides[axis] = link->shape[axis] > 1 ? array->strides[link->grid_axis[axis]] : 0;
        box.to_strides[axis] = stride;
        if (llabs(box.from_strides[axis]) > llabs(box.from_strides[slowest]))
            slowest = axis;
    }
    const int64_t length = box.shape[slowest], step_bytes = box.from_strides[slowest];
    const bool drops_pages = step_bytes && source->released && array_is_mapped(source->released);
    const int64_t step = !drops_pages ? length : window > llabs(step_bytes) ? window / llabs(step_bytes) : 1;
    for (int64_t index = 0; index < length; index += step) {
        box.shape[slowest] = length - index < step ? length - index : step;
        box.from = array->data + (first * box.from_strides[link->dim - 1]) + (index * step_bytes);
        box.to = out + (index * box.to_strides[slowest]);
        copy_box(&box, threads);
        if (drops_pages)
            array_drop_pages(source->released);
    }
}

diderot_status source_read(const GridSource *source, const Link *link, int64_t first, int64_t count, int64_t window,
                           uint32_t threads, void *out)
{
    if (source->array) {
        read_array(source, link, first, count, window, threads, out);
        return DIDEROT_OK;
    }
    /* A sampler's layers are the link's, unless an axis of length one made it drop or add the last. */
    const Sampler *sampler = source->sampler;
    const int64_t layer = grid_point_count(&source->grid) / sampler->shape[sampler->dim - 1];
    const diderot_status status = sampler->fill(sampler, first * link->layer / layer, count * link->layer / layer, out);
    if (source->released)
        array_drop_pages(source->released);
    return status;
}

bool source_has_layers(const GridSource *source)
{
    return source->array || source->grid.shape[source->grid.dim - 1] > 1;
}
