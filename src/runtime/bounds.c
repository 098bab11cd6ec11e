#include "runtime/bounds.h"

#include <float.h>
#include <math.h>
#include <sys/mman.h>

#include "runtime/state.h"

enum { BLOCK_EDGE = 1 << BLOCK_SHIFT, MAX_EXTENT = BLOCK_EDGE + MAX_TAPS - 1, WINDOW = 8 };

/* ---- Grids ---- */

static void grid_free(BoundsGrid *grid)
{
    if (grid->words)
        munmap(grid->words, grid->bytes);
    grid->words = NULL;
}

void grids_forget(World *world, uint32_t image)
{
    for (BoundsGrid *grid = world->grids; grid < world->grids + MAX_GRIDS; grid++)
        if (grid->words && world->module->probes.items[grid->site.probe].image == image)
            grid_free(grid);
}

void grids_free(World *world)
{
    for (uint32_t n = 0; n < MAX_GRIDS; n++)
        grid_free(&world->grids[n]);
}

/* Rounding comes from the probe's own sums, and from taking differences of samples as floats here. */
static Widening widening_of(const Kernel *kernel, Partial partial, uint32_t dim)
{
    double gain = 1, norm = 1, relative = 0, growth = 1;
    for (uint32_t axis = 0; axis < dim; axis++) {
        KernelBounds along;
        kernel_bounds(kernel, partial.orders[axis], &along);
        gain *= along.gain;
        norm *= along.norm;
        relative += along.rounding / along.norm;
        growth *= (1 + partial.orders[axis]) << partial.orders[axis];
    }
    return (Widening){gain, FLT_EPSILON * (norm * relative + 2 * gain * growth)};
}

static diderot_status grid_make(const World *world, const GridSite *site, BoundsGrid *grid)
{
    const ProbeSite *probe = &world->module->probes.items[site->probe];
    const Image *image = &world->images[probe->image].current;
    const uint32_t dim = world->module->images.items[probe->image].type.dim;
    *grid = (BoundsGrid){*site};
    size_t blocks = 1;
    for (uint32_t level = 0; level < dim; level++) {
        grid->blocks[level] = ((uint32_t)image->view.sizes[image->format.axes[level]] >> BLOCK_SHIFT) + 1;
        blocks *= grid->blocks[level];
    }
    for (uint32_t n = 0; n < site->count; n++)
        grid->widenings[n] = widening_of(probe->kernel, site->partials[n], dim);
    /* Mapped, so that only the pages of blocks in use cost time and memory. */
    grid->bytes = (blocks + 1) * site->count * 2 * sizeof(float);
    void *words = grid->bytes / 8 > INT32_MAX ? MAP_FAILED
                                              : mmap(NULL, grid->bytes, PROT_READ | PROT_WRITE,
                                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (words == MAP_FAILED)
        return fail(DIDEROT_ERR_MEMORY, "out of memory for empty-space skipping; the option skip=off needs none");
    grid->words = words;
    return DIDEROT_OK;
}

diderot_status grids_prepare(World *world)
{
    const GridSites *sites = &world->code->grids;
    diderot_status status = DIDEROT_OK;
    for (uint32_t n = 0; n < sites->count && status == DIDEROT_OK; n++) {
        BoundsGrid *grid = &world->grids[n];
        if (grid->words && memcmp(&grid->site, &sites->sites[n], sizeof grid->site) == 0)
            continue;
        grid_free(grid);
        status = grid_make(world, &sites->sites[n], grid);
    }
    return status;
}

/* ---- Blocks ---- */

typedef float Row __attribute__((vector_size(WINDOW * sizeof(float))));
typedef int32_t RowMask __attribute__((vector_size(WINDOW * sizeof(float))));

/* One component of up to WINDOW samples from each row of a block. The rest of a Row means nothing. */
typedef struct {
    int extents[3];
    Row rows[MAX_EXTENT][MAX_EXTENT];
} Window;

typedef struct {
    float low, high;
    bool is_finite;
} Range;

typedef struct {
    const Image *image;
    uint32_t components;
    const char *corner;
    int extents[3];
    int64_t strides[3];
} Block;

#define INLINE static inline __attribute__((always_inline))

#define READ_ROWS(T)                                                                                                   \
    for (int z = 0; z < extents[2]; z++)                                                                               \
        for (int y = 0; y < extents[1]; y++) {                                                                         \
            const char *from = corner + z * strides[2] + y * strides[1];                                               \
            T row __attribute__((vector_size(WINDOW * sizeof(T))));                                                    \
            if (!is_dense || from + sizeof row > end)                                                                  \
                from = gather_row(from, strides[0], extents[0], sizeof(T), gathered);                                  \
            memcpy(&row, from, sizeof row);                                                                            \
            window->rows[z][y] =                                                                                       \
                sizeof(T) < 4 ? __builtin_convertvector(WIDENED(row), Row) : __builtin_convertvector(row, Row);        \
        }                                                                                                              \
    break

/* Written out, because GCC converts small integers to floats one by one. */
#define WIDENED(row)                                                                                                   \
    ((RowMask){(int)(row)[0], (int)(row)[1], (int)(row)[2], (int)(row)[3], (int)(row)[4], (int)(row)[5],               \
               (int)(row)[6], (int)(row)[7]})

static const char *gather_row(const char *from, int64_t stride, int count, size_t size, char *to)
{
    for (int x = 0; x < count; x++)
        memcpy(to + x * size, from + x * stride, size);
    return to;
}

INLINE void read_window(const Block *block, uint32_t component, int first, Window *window)
{
    const SampleType type = block->image->format.sample;
    const char *corner = block->corner + first * block->strides[0] + (size_t)component * sample_bytes(type);
    const char *end = block->image->view.data + block->image->view.end;
    const int extents[3] = {MIN(block->extents[0], WINDOW), block->extents[1], block->extents[2]};
    const int64_t strides[3] = {block->strides[0], block->strides[1], block->strides[2]};
    const bool is_dense = block->components == 1;
    char gathered[WINDOW * sizeof(double)] = {0};
    memcpy(window->extents, extents, sizeof extents);
    switch (type) {
    case SAMPLE_I8: READ_ROWS(int8_t);
    case SAMPLE_U8: READ_ROWS(uint8_t);
    case SAMPLE_I16: READ_ROWS(int16_t);
    case SAMPLE_U16: READ_ROWS(uint16_t);
    case SAMPLE_I32: READ_ROWS(int32_t);
    case SAMPLE_U32: READ_ROWS(uint32_t);
    case SAMPLE_I64: READ_ROWS(int64_t);
    case SAMPLE_U64: READ_ROWS(uint64_t);
    case SAMPLE_F32: READ_ROWS(float);
    case SAMPLE_F64: READ_ROWS(double);
    }
}

/* `to` may be `from`. */
INLINE void take_differences(const Window *from, int level, Window *to)
{
    for (int i = 0; i < 3; i++)
        to->extents[i] = from->extents[i] - (i == level);
    for (int z = 0; z < to->extents[2]; z++)
        for (int y = 0; y < to->extents[1]; y++) {
            const Row row = from->rows[z][y];
            const Row next = level ? from->rows[z + (level == 2)][y + (level == 1)]
                                   : __builtin_shufflevector(row, row, 1, 2, 3, 4, 5, 6, 7, 7);
            to->rows[z][y] = next - row;
        }
}

INLINE void widen_range(const Window *window, Range *range)
{
    Row low = (Row){0} + INFINITY, high = -low;
    RowMask not_finite = {0};
    for (int z = 0; z < window->extents[2]; z++)
        for (int y = 0; y < window->extents[1]; y++) {
            const Row row = window->rows[z][y];
            for (int x = 0; x < WINDOW; x++) {
                low[x] = MIN(low[x], row[x]);
                high[x] = MAX(high[x], row[x]);
            }
            not_finite |= row * 0 != 0;
        }
    for (int x = 0; x < window->extents[0]; x++)
        *range = (Range){MIN(range->low, low[x]), MAX(range->high, high[x]), range->is_finite && !not_finite[x]};
}

/* The range of the samples, and of the differences for each partial of this component. Two overlapping windows cover
 * a block that is wider than one. */
FOR_EACH_CPU static void find_ranges(const Block *block, const GridSite *site, uint32_t component, Range *samples,
                                     Range *ranges)
{
    for (int first = 0; first == 0 || first + WINDOW <= block->extents[0]; first++) {
        Window window, differences;
        read_window(block, component, first, &window);
        widen_range(&window, samples);
        for (uint32_t n = 0; n < site->count; n++) {
            if (site->partials[n].component != component)
                continue;
            const Window *current = &window;
            for (int level = 0; level < 3 && block->strides[level]; level++)
                for (int order = site->partials[n].orders[block->image->format.axes[level]]; order > 0; order--) {
                    take_differences(current, level, &differences);
                    current = &differences;
                }
            if (current == &window)
                ranges[n] = *samples;
            else
                widen_range(current, &ranges[n]);
        }
    }
}

/* Other threads may read meanwhile: each word is either blank or right. */
static void store_bound(uint32_t *word, float bound)
{
    uint32_t bits = 0;
    memcpy(&bits, &bound, sizeof bits);
    __atomic_store_n(word, ~bits, __ATOMIC_RELAXED);
}

static void store_bounds(uint32_t *words, Range samples, Range differences, Widening widening)
{
    const double largest = MAX(-(double)samples.low, (double)samples.high);
    const double middle = ((double)differences.low + differences.high) / 2;
    const double reach = ((double)differences.high - differences.low) / 2 * widening.gain +
                         largest * widening.rounding + (largest > 0 ? FLT_MIN : 0);
    const bool is_safe = samples.is_finite && differences.is_finite && largest < 0x1p100; /* from overflow too */
    store_bound(words, is_safe ? (float)(middle - reach) : NAN);
    store_bound(words + 1, is_safe ? (float)(middle + reach) : NAN);
}

/* The samples under the block's positions that are inside the image. Generated code asks for no block without any. */
static Block locate_block(const World *world, const BoundsGrid *grid, uint32_t number)
{
    const ProbeSite *probe = &world->module->probes.items[grid->site.probe];
    const ValueType *type = &world->module->images.items[probe->image].type;
    const Image *image = &world->images[probe->image].current;
    Block block = {image, type->width, image->view.data, {1, 1, 1}};
    number--;
    for (uint32_t level = 0; level < type->dim; number /= grid->blocks[level++]) {
        const uint32_t axis = image->format.axes[level];
        const int64_t cell = (int64_t)(number % grid->blocks[level]) * BLOCK_EDGE, support = probe->kernel->support;
        const int64_t first = MAX(cell - (support - 1), 0),
                      end = MIN(cell + BLOCK_EDGE + support, image->view.sizes[axis]);
        block.extents[level] = (int)(end - first);
        block.strides[level] = image->view.strides[axis];
        block.corner += first * block.strides[level];
    }
    return block;
}

static void bound_block(const World *world, const BoundsGrid *grid, uint32_t number, uint32_t *words)
{
    const GridSite *site = &grid->site;
    const Block block = locate_block(world, grid, number);
    const Range empty = {INFINITY, -INFINITY, true};
    Range ranges[MAX_BOUNDED];
    for (uint32_t n = 0; n < site->count; n++)
        ranges[n] = empty;
    for (uint32_t n = 0; n < site->count; n++) {
        const uint32_t component = site->partials[n].component;
        if (ranges[n].low != INFINITY)
            continue;
        Range samples = empty;
        find_ranges(&block, site, component, &samples, ranges);
        for (size_t other = n; other < site->count; other++)
            if (site->partials[other].component == component)
                store_bounds(words + 2 * other, samples, ranges[other], grid->widenings[other]);
    }
}

void serve_bound_block(Context *context, uint32_t site, uint32_t mask)
{
    const World *world = worker_of(context)->world;
    const BoundsGrid *grid = &world->grids[site];
    each_bit (lane, mask) {
        const uint32_t number = (uint32_t)load_int(cell_at(context, 0, 4, lane), 4);
        uint32_t *words = grid->words + (size_t)number * 2 * grid->site.count;
        if (!__atomic_load_n(words + 1, __ATOMIC_RELAXED))
            bound_block(world, grid, number, words);
    }
}
