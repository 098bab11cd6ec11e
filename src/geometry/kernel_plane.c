/* Flying edges for a plane through a straight grid. The plane divides each row at one place, which is solved for, so
 * crossed edges and cells come in runs and need no bits. The mesh is that which the general passes would make. */
#include <stdlib.h>

#include "geometry/streams.h"

ALWAYS_INLINE int32_t lesser(int32_t a, int32_t b) { return a < b ? a : b; }
ALWAYS_INLINE int32_t greater(int32_t a, int32_t b) { return a > b ? a : b; }

ALWAYS_INLINE double row_depth(const Slicing *slicing, double y, double z)
{
    return (slicing->slopes[1] * y) + ((slicing->slopes[2] * z) + slicing->offset);
}

/* Rounding is monotonic, so the places move one way along y and along z, and no cell has two sheets. */
void KERNEL(divide_rows)(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Flight *flight = data;
    const Slicing slicing = *(const Slicing *)flight->context;
    const int32_t height = (int32_t)flight->grid->size[1];
    const double size = (double)flight->grid->size[0], slope = slicing.slopes[0];
    for (int64_t z = begin; z < end; z++) {
        int32_t *places = slicing.places + (z * height);
        for (int32_t y = 0; y < height; y++) {
            const double rise = slicing.least - row_depth(&slicing, y, (double)z), x = rise / slope;
            const double place = slope > 0   ? __builtin_ceil(x)
                                 : slope < 0 ? __builtin_floor(x) + 1
                                 : rise <= 0 ? size
                                             : 0;
            places[y] = (int32_t)(place > 0 ? place < size ? place : size : 0);
        }
    }
}

/* The places of a row and of those one step along y, z and both. Past the grid, a row stands in for its neighbour. */
typedef struct {
    int32_t at[4];
    int32_t first_cell, end_cell; /* the crossed ones */
} Places;

ALWAYS_INLINE Places places_at(const int32_t *own, int64_t along_y, int64_t along_z, int32_t size)
{
    const int32_t a = own[0], b = own[along_y], c = own[along_z], d = own[along_y + along_z];
    return (Places){{a, b, c, d},
                    greater(lesser(lesser(a, b), lesser(c, d)) - 1, 0),
                    lesser(greater(greater(a, b), greater(c, d)), size - 1)};
}

ALWAYS_INLINE int32_t is_inside(int32_t place, int32_t size) { return (place > 0) & (place < size); }

/* The crossed edges between two rows, once for each cell along the row that has them. */
ALWAYS_INLINE int64_t edge_uses(int32_t a, int32_t b, int32_t size)
{
    return (int64_t)abs(lesser(a, size - 1) - lesser(b, size - 1)) + abs(greater(a, 1) - greater(b, 1));
}

/* A loop of n points has n - 2 triangles. */
ALWAYS_INLINE int64_t count_triangles(Places places, int32_t size)
{
    const int32_t *at = places.at;
    return is_inside(at[0], size) + is_inside(at[1], size) + is_inside(at[2], size) + is_inside(at[3], size) +
           edge_uses(at[0], at[1], size) + edge_uses(at[2], at[3], size) + edge_uses(at[0], at[2], size) +
           edge_uses(at[1], at[3], size) - (2 * (int64_t)(places.end_cell - places.first_cell));
}

typedef struct {
    int64_t row, y, z;
} Row;

ALWAYS_INLINE void next_row(Row *row, int64_t height)
{
    row->row++;
    if (++row->y == height) {
        row->y = 0;
        row->z++;
    }
}

/* Rows with the same neighbours, so that the loop becomes vectors. */
ALWAYS_INLINE void count_alike(const Flight *flight, int64_t dim, int64_t begin, int64_t end, bool has_y, bool has_z)
{
    const int32_t *restrict all = ((const Slicing *)flight->context)->places, size = (int32_t)flight->grid->size[0];
    const int64_t along_z = has_z ? flight->grid->size[1] : 0;
    int64_t *restrict points = flight->first_points, *restrict cells = flight->first_cells;
    for (int64_t row = begin; row < end; row++) {
        const Places places = places_at(all + row, has_y, along_z, size);
        points[dim * row] = is_inside(places.at[0], size);
        points[(dim * row) + 1] = abs(places.at[0] - places.at[1]);
        if (dim == 3)
            points[(dim * row) + 2] = abs(places.at[0] - places.at[2]);
        const int64_t count = dim == 3 ? count_triangles(places, size) : places.end_cell - places.first_cell;
        cells[row] = has_y && (has_z || dim == 2) ? count : 0;
    }
}

void KERNEL(count_plane)(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Flight *flight = data;
    const Grid *grid = flight->grid;
    while (begin < end) {
        const int64_t z = begin / grid->size[1], last = ((z + 1) * grid->size[1]) - 1;
        const int64_t stop = begin == last ? last + 1 : last < end ? last : end;
        if (begin < last && z + 1 < grid->size[2])
            count_alike(flight, 3, begin, stop, true, true);
        else
            count_alike(flight, grid->dim, begin, stop, begin < last, z + 1 < grid->size[2]);
        begin = stop;
    }
}

/* ---- Emitting ---- */

static void finish_batch(const Flight *flight, Batch *batch, int count)
{
    const Slicing slicing = *(const Slicing *)flight->context;
    batch->count = count;
    for (int i = 0; i < count; i++) {
        const double depth =
            (slicing.slopes[0] * batch->at[0][i]) + row_depth(&slicing, batch->at[1][i], batch->at[2][i]);
        const int64_t step = batch->steps[i];
        const double share = -depth / (step == STEP_X   ? slicing.slopes[0]
                                       : step == STEP_Y ? slicing.slopes[1]
                                                        : slicing.slopes[2]);
        batch->t[i] = share > 0 ? share < 1 ? share : 1 : 0;
    }
    KERNEL(place_batch)(flight->grid, batch, flight->mesh);
    batch->first += count;
}

typedef int32_t Group __attribute__((vector_size(16), aligned(4), may_alias));
enum { GROUP = 4 };

/* Whole groups are stored, so that short runs take no branch that depends on their length. Returns the new count. */
ALWAYS_INLINE int list_run(const Flight *flight, Batch *batch, int count, int32_t x, int32_t length, const Row *row,
                           int32_t step)
{
    do {
        if ((unsigned)count > BATCH - GROUP) {
            finish_batch(flight, batch, count);
            count = 0;
        }
        *(Group *)&batch->at[0][count] = (Group){0, 1, 2, 3} + x;
        *(Group *)&batch->at[1][count] = (Group){0} + (int32_t)row->y;
        *(Group *)&batch->at[2][count] = (Group){0} + (int32_t)row->z;
        *(Group *)&batch->steps[count] = (Group){0} + step;
        count += lesser(length, GROUP);
        x += GROUP;
        length -= GROUP;
    } while (length > 0);
    return count;
}

static void emit_row_of_cells(const Flight *flight, int64_t row, Places places, unsigned flip, int32_t *out)
{
    const uint32_t dim = flight->grid->dim;
    int32_t next[MOST_STREAMS] = {0};
    start_streams(flight, row, next);
    for (int32_t x = places.first_cell; x < places.end_cell; x++) {
        unsigned corners = 0;
        for (int i = 0; i < 4; i++)
            corners |= (unsigned)((x < places.at[i]) | (x + 1 < places.at[i]) << 1) << 2 * i;
        corners = (corners ^ flip) & (dim == 3 ? 0xFF : 0xF);
        out = emit_case(&flight->cases->cases[corners], dim * flight->cases->cell_counts[corners], next, out);
    }
}

#if defined(__AVX2__)
ALWAYS_INLINE void emit_row_of_cubes(const Flight *flight, int64_t row, Places places, unsigned flip, int32_t *out)
{
    const GridCases *cases = flight->cases;
    const int32_t *at = places.at;
    const __m256i limits = _mm256_setr_epi32(at[0], at[0], at[1], at[1], at[2], at[2], at[3], at[3]);
    __m256i next = start_cube_streams(flight, row);
    __m256i xs = _mm256_add_epi32(_mm256_set1_epi32(places.first_cell), _mm256_setr_epi32(0, 1, 0, 1, 0, 1, 0, 1));
    for (int32_t x = places.first_cell; x < places.end_cell; x++, xs = _mm256_add_epi32(xs, _mm256_set1_epi32(1)))
        out = emit_cube(cases, (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(limits, xs))) ^ flip,
                        &next, out);
}
#endif

void KERNEL(emit_plane)(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Flight copy = *(const Flight *)data, *flight = &copy;
    const Grid *grid = flight->grid;
    const Slicing *slicing = flight->context;
    const int32_t size = (int32_t)grid->size[0];
    const int64_t height = grid->size[1], depth = grid->size[2], dim = grid->dim;
    const unsigned flip = slicing->slopes[0] > 0 ? 0xFF : 0;
    Batch batch;
    batch.first = flight->first_points[begin * dim];
    int count = 0;
    for (Row r = {begin, begin % height, begin / height}; r.row < end; next_row(&r, height)) {
        const bool has_z = r.z + 1 < depth;
        const Places places = places_at(slicing->places + r.row, r.y + 1 < height, has_z ? height : 0, size);
        if (places.end_cell <= places.first_cell)
            continue;
        const int32_t *at = places.at;
        if (grid->values.array) /* the next layer's samples are far away in memory, and will soon be needed */
            __builtin_prefetch(grid_sample(&grid->values, places.first_cell, r.y, r.z + has_z));
        count = list_run(data, &batch, count, at[0] - 1, is_inside(at[0], size), &r, STEP_X);
        count = list_run(data, &batch, count, lesser(at[0], at[1]), abs(at[0] - at[1]), &r, STEP_Y);
        count = list_run(data, &batch, count, lesser(at[0], at[2]), abs(at[0] - at[2]), &r, STEP_Z);
        if (flight->first_cells[r.row] == flight->first_cells[r.row + 1])
            continue;
        int32_t *out = (int32_t *)flight->mesh->cells->data + (dim * flight->first_cells[r.row]);
#if defined(__AVX2__)
        if (dim == 3 && may_overrun(flight, r.row, end)) {
            emit_row_of_cubes(flight, r.row, places, flip, out);
            continue;
        }
#endif
        emit_row_of_cells(data, r.row, places, flip, out);
    }
    finish_batch(data, &batch, count);
}
