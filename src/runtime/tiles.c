#include "runtime/tiles.h"

#include <inttypes.h>

#include "base/error.h"
#include "runtime/pack.h"

enum { MAX_BLOCK_SHIFT = 5 };
static const uint64_t max_strands = (uint64_t)1 << 46;

diderot_status tiling_init(Tiling *tiling, const Module *module, const char *globals, uint32_t lanes)
{
    const uint32_t rank = module->iterators.count;
    *tiling = (Tiling){.rank = rank, .lanes = lanes, .sizes = calloc(rank + 1, sizeof(int64_t))};
    if (!tiling->sizes)
        return fail_out_of_memory();
    double strands = 1;
    for (uint32_t n = 0; n < rank; n++) {
        const Iterator *iterator = &module->iterators.items[n];
        const int64_t size = load_int(globals + iterator->count_offset, 8);
        if (size > INT32_MAX)
            return fail(DIDEROT_ERR_RUN, "%s: the iterator '%s' has %" PRId64 " values, but the most is %d",
                        module->source.name, iterator->name, size, INT32_MAX);
        tiling->sizes[n] = MAX(size, 0);
        strands = size > 0 ? strands * (double)size : 0;
    }
    if (strands > (double)max_strands)
        return fail(DIDEROT_ERR_MEMORY, "%s: out of memory for %.3g strands", module->source.name, strands);
    tiling->strands = (uint64_t)strands;
    tiling->count = divide_up(tiling->strands, lanes);
    return DIDEROT_OK;
}

void tiling_use_rectangles(Tiling *tiling, const WorldOptions *options)
{
    const bool is_chosen = options->tile_width && options->tile_height;
    uint32_t width = is_chosen ? options->tile_width : MAX_LANES, height = is_chosen ? options->tile_height : MAX_LANES;
    while ((uint64_t)width * height > tiling->lanes) {
        if (height >= width)
            height /= 2;
        else
            width /= 2;
    }
    if (tiling->rank < 2 || !tiling->strands)
        return;
    const uint64_t columns = (uint64_t)tiling->sizes[tiling->rank - 1],
                   rows = (uint64_t)tiling->sizes[tiling->rank - 2];
    /* In a narrow grid too many lanes would hang over the edge. */
    if (!is_chosen && (columns < 4 * width || rows < 4 * height))
        return;
    tiling->width = width;
    tiling->height = height;
    for (uint32_t lane = 0; lane < width * height; lane++) {
        tiling->x[lane] = (int32_t)(lane % width);
        tiling->y[lane] = (int32_t)(lane / width);
    }
    const uint64_t across = divide_up(columns, width), down = divide_up(rows, height);
    while (options->morton && tiling->block_shift < MAX_BLOCK_SHIFT && MIN(across, down) >> tiling->block_shift > 1)
        tiling->block_shift++;
    tiling->blocks_across = divide_up(across, 1U << tiling->block_shift);
    tiling->blocks_down = divide_up(down, 1U << tiling->block_shift);
    const uint64_t planes = tiling->strands / (columns * rows);
    tiling->count = planes * tiling->blocks_across * tiling->blocks_down << 2 * tiling->block_shift;
}

void tiling_free(Tiling *tiling)
{
    free(tiling->sizes);
    *tiling = (Tiling){0};
}

static int32_t *positions_of(const Context *context, uint32_t iterator)
{
    return (int32_t *)cell_at(context, iterator, 4, 0);
}

static uint32_t locate_run(const Tiling *tiling, uint64_t tile, const Context *context, uint64_t *ids)
{
    const uint32_t lanes = tiling->lanes;
    uint64_t rest = tile * lanes;
    uint32_t carries[MAX_LANES];
    for (uint32_t lane = 0; lane < lanes; lane++) {
        ids[lane] = rest + lane;
        carries[lane] = lane;
    }
    for (uint32_t n = tiling->rank; n-- > 0;) {
        const uint32_t size = (uint32_t)tiling->sizes[n], first = (uint32_t)(rest % size);
        int32_t *positions = positions_of(context, n);
        rest /= size;
        for (uint32_t lane = 0; lane < lanes; lane++) {
            uint32_t position = first + carries[lane];
            for (carries[lane] = 0; position >= size; position -= size)
                carries[lane]++;
            positions[lane] = (int32_t)position;
        }
    }
    return low_bits(MIN(tiling->strands - tile * lanes, lanes));
}

/* Bits 0, 2, 4, ... */
static uint64_t even_bits(uint64_t code, uint32_t count)
{
    uint64_t bits = 0;
    for (uint32_t n = 0; n < count; n++)
        bits |= (code >> 2 * n & 1) << n;
    return bits;
}

static uint32_t locate_rectangle(const Tiling *tiling, uint64_t tile, const Context *context, uint64_t *ids)
{
    const uint32_t shift = tiling->block_shift, rank = tiling->rank, lanes = tiling->lanes;
    const uint64_t block = tile >> 2 * shift, band = block / tiling->blocks_across;
    const uint64_t left = (block % tiling->blocks_across << shift | even_bits(tile, shift)) * tiling->width;
    const uint64_t top = (band % tiling->blocks_down << shift | even_bits(tile >> 1, shift)) * tiling->height;
    const uint64_t columns = (uint64_t)tiling->sizes[rank - 1], rows = (uint64_t)tiling->sizes[rank - 2];
    uint64_t plane = band / tiling->blocks_down;
    int32_t *xs = positions_of(context, rank - 1), *ys = positions_of(context, rank - 2);
    uint32_t mask = 0;
    for (uint32_t lane = 0; lane < lanes; lane++) {
        const uint64_t x = left + (uint64_t)tiling->x[lane], y = top + (uint64_t)tiling->y[lane];
        mask |= (uint32_t)(x < columns && y < rows) << lane;
        xs[lane] = (int32_t)MIN(x, columns - 1);
        ys[lane] = (int32_t)MIN(y, rows - 1);
        ids[lane] = (plane * rows + y) * columns + x;
    }
    for (uint32_t n = rank - 2; n-- > 0;) {
        const int32_t position = (int32_t)(plane % (uint64_t)tiling->sizes[n]);
        plane /= (uint64_t)tiling->sizes[n];
        for (uint32_t lane = 0; lane < lanes; lane++)
            positions_of(context, n)[lane] = position;
    }
    return mask & low_bits((uint64_t)tiling->width * tiling->height);
}

uint32_t tiling_locate(const Tiling *tiling, uint64_t tile, const Context *context, uint64_t *ids)
{
    return tiling->width ? locate_rectangle(tiling, tile, context, ids) : locate_run(tiling, tile, context, ids);
}
