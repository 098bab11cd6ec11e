/* The cells of a grid whose corners all lie in a range, and the faces between them and the rest. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "geometry/device/operators.h"
#include "geometry/grid.h"
#include "geometry/unstructured.h"

typedef struct {
    const Grid *grid;
    uint64_t *bits;   /* the samples in range, and later those that are points of the surface */
    uint64_t *passed; /* each cell, at its first corner */
    /* Each has an entry for every row, and one more. */
    int64_t *first_points, *first_faces, *first_cells;
    Mesh *surface;
    Array *cells;
} Selection;

/* A word of cells, none of which pass outside the grid. A flat grid has the same cells above and below. */
static inline uint64_t cells_at(const Selection *job, int64_t word, int64_t y, int64_t z)
{
    const Grid *grid = job->grid;
    z = grid->dim == 2 ? 0 : z;
    return word < 0 || y < 0 || z < 0 ? 0 : job->passed[(((z * grid->size[1]) + y) * grid->row_words) + word];
}

/* The cell before each, along x. */
static inline uint64_t cells_before(const Selection *job, int64_t word, int64_t y, int64_t z)
{
    return cells_at(job, word, y, z) << 1 | cells_at(job, word - 1, y, z) >> 63;
}

/* Each face belongs to the sample at its first corner, and lies between that sample's cell and the one before. */
static inline uint64_t faces_across(const Selection *job, uint32_t axis, int64_t word, int64_t y, int64_t z)
{
    return cells_at(job, word, y, z) ^
           (axis == 0 ? cells_before(job, word, y, z) : cells_at(job, word, y - (axis == 1), z - (axis == 2)));
}

static void find_cells(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Selection *job = data;
    const Grid *grid = job->grid;
    const int64_t words = grid->row_words, along_z = grid->dim == 3 ? words * grid->size[1] : 0;
    for (int64_t row = begin; row < end; row++) {
        const bool has_cells = (row + 1) % grid->size[1] != 0 && (grid->dim == 2 || row + grid->size[1] < grid->rows);
        int64_t count = 0;
        for (int64_t word = 0; word < words; word++) {
            uint64_t cells = has_cells ? first_bits(grid->size[0] - 1, word) : 0;
            for (int corner = 0; corner < 4 && cells; corner++) {
                const uint64_t *bits = job->bits + ((row + (corner & 1)) * words) + ((corner >> 1) * along_z) + word;
                cells &= *bits & next_bits(bits);
            }
            job->passed[(row * words) + word] = cells;
            count += cells ? __builtin_popcountll(cells) : 0;
        }
        job->first_cells[row] = count;
    }
}

/* A sample is on the surface if some of the cells around it pass, but not all. */
static void find_surface(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Selection *job = data;
    const Grid *grid = job->grid;
    for (int64_t row = begin; row < end; row++) {
        const int64_t y = row % grid->size[1], z = row / grid->size[1];
        int64_t points = 0, faces = 0;
        for (int64_t word = 0; word < grid->row_words; word++) {
            uint64_t *bits = &job->bits[(row * grid->row_words) + word], any = 0, all = ~(uint64_t)0;
            for (int corner = 0; corner < 4 && *bits; corner++) {
                const uint64_t own = cells_at(job, word, y - (corner & 1), z - (corner >> 1));
                const uint64_t before = cells_before(job, word, y - (corner & 1), z - (corner >> 1));
                any |= own | before;
                all &= own & before;
            }
            *bits = any & ~all;
            points += *bits ? __builtin_popcountll(*bits) : 0;
            for (uint32_t axis = 0; axis < grid->dim && *bits; axis++)
                faces += __builtin_popcountll(faces_across(job, axis, word, y, z));
        }
        job->first_points[row] = points;
        job->first_faces[row] = faces;
    }
}

/* ---- Emitting ---- */

static void emit_cells(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Selection *job = data;
    const Grid *grid = job->grid;
    const uint32_t width = grid->source->dim;
    int32_t *out = (int32_t *)job->cells->data + (job->first_cells[begin] * width);
    for (int64_t row = begin; row < end; row++) {
        const int32_t y = (int32_t)(row % grid->size[1]), z = (int32_t)(row / grid->size[1]);
        for (int64_t word = 0; word < grid->row_words; word++) {
            for (uint64_t cells = job->passed[(row * grid->row_words) + word]; cells; cells &= cells - 1) {
                out[grid->axes[0]] = (int32_t)(64 * word) + __builtin_ctzll(cells);
                out[grid->axes[1]] = y;
                if (width == 3)
                    out[grid->axes[2]] = z;
                out += width;
            }
        }
    }
}

static void emit_points(const Selection *job, int64_t begin, int64_t end)
{
    const Grid *grid = job->grid;
    Batch batch = {.first = job->first_points[begin]};
    for (int64_t row = begin; row < end; row++) {
        const int32_t y = (int32_t)(row % grid->size[1]), z = (int32_t)(row / grid->size[1]);
        for (int64_t word = 0; word < grid->row_words; word++) {
            for (uint64_t points = job->bits[(row * grid->row_words) + word]; points; points &= points - 1) {
                batch.at[0][batch.count] = (int32_t)(64 * word) + __builtin_ctzll(points);
                batch.at[1][batch.count] = y;
                batch.at[2][batch.count] = z;
                batch.count++;
                if (batch.count == BATCH || batch.first + batch.count == job->first_points[end]) {
                    KERNEL_FOR(grid, place_batch)(grid, &batch, job->surface);
                    batch.first += batch.count;
                    batch.count = 0;
                }
            }
        }
    }
}

/* `numbers` has the point at each corner of a cell, where there is one. */
static int32_t *emit_face(uint32_t dim, uint32_t axis, bool faces_forward, const int32_t numbers[8], int32_t *out)
{
    const int u = 1 << (axis + 1) % dim, v = 1 << (axis + 2) % dim;
    if (dim == 2) {
        const bool is_reversed = faces_forward == (axis == 1);
        *out++ = numbers[is_reversed ? u : 0];
        *out++ = numbers[is_reversed ? 0 : u];
        return out;
    }
    *out++ = numbers[0];
    *out++ = numbers[faces_forward ? u : v];
    *out++ = numbers[u | v];
    *out++ = numbers[faces_forward ? v : u];
    return out;
}

static void emit_faces(const Selection *job, int64_t row)
{
    const Grid *grid = job->grid;
    const int64_t y = row % grid->size[1], z = row / grid->size[1];
    const bool is_left_handed = grid_is_left_handed(grid);
    int32_t *out = (int32_t *)job->surface->cells->data + (job->first_faces[row] * cell_corners(job->surface->kind));
    int64_t rows[4], next[4];
    for (int i = 0; i < 4; i++) {
        rows[i] = row + (y + 1 < grid->size[1] ? i & 1 : 0) + (z + 1 < grid->size[2] ? (i >> 1) * grid->size[1] : 0);
        next[i] = job->first_points[rows[i]];
    }
    for (int64_t word = 0; word < grid->row_words; word++) {
        uint64_t faces[3] = {0}, points[4];
        for (uint32_t axis = 0; axis < grid->dim; axis++)
            faces[axis] = faces_across(job, axis, word, y, z);
        for (int i = 0; i < 4; i++)
            points[i] = job->bits[(rows[i] * grid->row_words) + word];
        for (uint64_t owners = faces[0] | faces[1] | faces[2]; owners; owners &= owners - 1) {
            const uint64_t bit = owners & -owners;
            int32_t numbers[8];
            for (int i = 0; i < 4; i++) {
                numbers[2 * i] = (int32_t)(next[i] + __builtin_popcountll(points[i] & (bit - 1)));
                numbers[(2 * i) + 1] = numbers[2 * i] + ((points[i] & bit) != 0);
            }
            const bool own_fails = !(cells_at(job, word, y, z) & bit);
            for (uint32_t axis = 0; axis < grid->dim; axis++)
                if (faces[axis] & bit)
                    out = emit_face(grid->dim, axis, own_fails != is_left_handed, numbers, out);
        }
        for (int i = 0; i < 4; i++)
            next[i] += points[i] ? __builtin_popcountll(points[i]) : 0;
    }
}

static void emit_surface(void *data, int64_t begin, int64_t end, uint32_t seat)
{
    (void)seat;
    const Selection *job = data;
    emit_points(job, begin, end);
    for (int64_t row = begin; row < end; row++)
        if (job->first_faces[row + 1] > job->first_faces[row])
            emit_faces(job, row);
}

/* ---- The passes ---- */

static void run_on_rows(Selection *job, RangeWork *work)
{
    parallel_for(job->grid->rows, job->grid->row_grain, job->grid->source->threads, work, job);
}

static int64_t scan_rows(const Grid *grid, int64_t *counts)
{
    counts[grid->rows] = 0;
    return parallel_scan(counts, grid->rows + 1, grid->source->threads);
}

static diderot_status select_cells(Selection *job, bool wants_surface, bool wants_cells)
{
    const Grid *grid = job->grid;
    const Dataset *source = grid->source;
    run_on_rows(job, find_cells);
    const int64_t shape[] = {wants_cells ? scan_rows(grid, job->first_cells) : 0, source->dim};
    MeshPlan plan = {grid->dim == 3 ? DIDEROT_CELLS_QUADS : DIDEROT_CELLS_LINES, grid->world_dim, source->real};
    if (wants_surface) {
        run_on_rows(job, find_surface);
        plan.point_count = scan_rows(grid, job->first_points);
        plan.cell_count = scan_rows(grid, job->first_faces);
    }
    diderot_status status = mesh_check_plan(&plan, ((double)plan.point_count * carried_bytes(source)) +
                                                       ((double)shape[0] * source->dim * sizeof(int32_t)));
    if (!status && wants_cells)
        status = array_new(SAMPLE_I32, 2, shape, &job->cells);
    if (!status && wants_cells)
        run_on_rows(job, emit_cells);
    if (!status && wants_surface)
        status = mesh_allocate(&plan, &job->surface);
    if (!status && wants_surface)
        status = allocate_carried(source, false, job->surface);
    if (!status && wants_surface)
        run_on_rows(job, emit_surface);
    return status;
}

static diderot_status threshold_grid(const Dataset *source, double low, double high, Mesh **surface, Array **cells)
{
    Grid grid;
    diderot_status status = grid_make(source, &grid);
    if (status)
        return status;
    if (source->device)
        return device_threshold(&grid, low, high, surface, cells);
    Selection job = {.grid = &grid, .bits = grid_new_bits(&grid)};
    status = job.bits ? grid_classify(&grid, &(Band){low, high, job.bits}, 1, NULL) : DIDEROT_ERR_MEMORY;
    job.passed = status ? NULL : grid_new_bits(&grid);
    job.first_points = job.passed ? memory_new(grid.rows + 1, 3 * sizeof(int64_t), "counting faces") : NULL;
    if (job.first_points) {
        job.first_faces = job.first_points + grid.rows + 1;
        job.first_cells = job.first_faces + grid.rows + 1;
        status = select_cells(&job, surface, cells);
    } else if (!status) {
        status = DIDEROT_ERR_MEMORY;
    }
    memory_free(job.bits);
    memory_free(job.passed);
    memory_free(job.first_points);
    if (surface)
        *surface = job.surface;
    if (cells)
        *cells = job.cells;
    return status;
}

diderot_status threshold(const Dataset *source, double low, double high, Mesh **surface, Array **cells)
{
    const diderot_status status = (source->mesh ? threshold_mesh : threshold_grid)(source, low, high, surface, cells);
    if (status && surface) {
        mesh_release(*surface);
        *surface = NULL;
    }
    if (status && cells) {
        array_release(*cells);
        *cells = NULL;
    }
    if (!status && cells) {
        (*cells)->role = ARRAY_COLLECTION;
        (*cells)->tensor_rank = (int32_t)(*cells)->rank - 1;
    }
    return status;
}
