#include "runtime/tiles.h"

#include <inttypes.h>

#include "base/error.h"
#include "runtime/pack.h"

enum { MAX_BLOCK_SHIFT = 5 };

/* ---- Shares ---- */

static uint32_t count_ranks(const Tiling *tiling) { return tiling->ranks ? tiling->ranks->count : 1; }

static uint64_t first_id_of_band(const Tiling *tiling, uint64_t band)
{
    if (!tiling->width)
        return MIN(band * tiling->lanes, tiling->strands);
    const uint64_t columns = (uint64_t)tiling->sizes[tiling->rank - 1],
                   rows = (uint64_t)tiling->sizes[tiling->rank - 2];
    const uint64_t top = (band % tiling->blocks_down << tiling->block_shift) * tiling->height;
    return (band / tiling->blocks_down * rows + top) * columns;
}

static uint64_t first_band_of_part(const Tiling *tiling, uint64_t part)
{
    const uint64_t parts = (uint64_t)tiling->share_count * count_ranks(tiling);
    return part * (tiling->bands / parts) + MIN(part, tiling->bands % parts);
}

/* Parts are dealt back and forth, which evens out a cost that rises or falls along the ids. Its own inverse. */
static uint32_t place_in_turn(const Tiling *tiling, uint64_t turn, uint32_t rank)
{
    return turn % 2 ? count_ranks(tiling) - 1 - rank : rank;
}

TileShare tiling_share(const Tiling *tiling, uint32_t rank, uint32_t number)
{
    const uint64_t part = (uint64_t)number * count_ranks(tiling) + place_in_turn(tiling, number, rank);
    const uint64_t first = first_band_of_part(tiling, part), end = first_band_of_part(tiling, part + 1);
    return (TileShare){first * tiling->tiles_per_band, (end - first) * tiling->tiles_per_band,
                       first_id_of_band(tiling, first), first_id_of_band(tiling, end)};
}

uint32_t tiling_owner(const Tiling *tiling, uint64_t id)
{
    const uint32_t ranks = count_ranks(tiling);
    uint64_t part = 0;
    for (uint64_t end = (uint64_t)tiling->share_count * ranks; end - part > 1;) {
        const uint64_t middle = part + (end - part) / 2;
        *(id < first_id_of_band(tiling, first_band_of_part(tiling, middle)) ? &end : &part) = middle;
    }
    return place_in_turn(tiling, part / ranks, (uint32_t)(part % ranks));
}

/* More shares would balance better, and fewer keep a rank to less of each image. */
void tiling_deal(Tiling *tiling, const Ranks *ranks)
{
    tiling->ranks = ranks;
    tiling->share_count = ranks ? (uint32_t)MIN(MAX(tiling->bands / ranks->count, 1), MAX_SHARES) : 1;
    tiling->count = tiling->own_strands = 0;
    for (uint32_t n = 0; n < tiling->share_count; n++) {
        const TileShare share = tiling->shares[n] = tiling_share(tiling, ranks ? ranks->rank : 0, n);
        tiling->count += share.tile_count;
        tiling->own_strands += share.end_id - share.first_id;
    }
}

/* ---- Shapes ---- */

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
        if (size > MAX_ITERATOR_VALUES)
            return fail(DIDEROT_ERR_RUN, "%s: the iterator '%s' has %" PRId64 " values, but the most is %d",
                        module->source.name, iterator->name, size, MAX_ITERATOR_VALUES);
        tiling->sizes[n] = MAX(size, 0);
        strands = size > 0 ? strands * (double)size : 0;
    }
    if (strands > (double)MAX_STRANDS)
        return fail(DIDEROT_ERR_MEMORY, "%s: out of memory for %.3g strands; the most is %" PRIu64, module->source.name,
                    strands, MAX_STRANDS);
    tiling->strands = (uint64_t)strands;
    tiling->bands = divide_up(tiling->strands, lanes);
    tiling->tiles_per_band = 1;
    tiling_deal(tiling, NULL);
    for (uint32_t lane = 0; lane < lanes; lane++)
        tiling->ids[lane] = tiling->x[lane] = lane;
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
    const uint64_t planes = tiling->strands / (columns * rows);
    const uint64_t across = divide_up(columns, width), down = divide_up(rows, height);
    const uint64_t least_bands = tiling->ranks ? (uint64_t)MAX_SHARES * tiling->ranks->count : 0;
    if (planes * down < least_bands)
        return;
    tiling->width = width;
    tiling->height = height;
    for (uint32_t lane = 0; lane < tiling->lanes; lane++) {
        tiling->x[lane] = lane % width;
        tiling->y[lane] = lane / width % height;
        tiling->ids[lane] = tiling->y[lane] * columns + tiling->x[lane];
    }
    while (options->morton && tiling->block_shift < MAX_BLOCK_SHIFT && MIN(across, down) >> tiling->block_shift > 1 &&
           planes * down >> tiling->block_shift >= 2 * least_bands)
        tiling->block_shift++;
    tiling->blocks_across = divide_up(across, 1U << tiling->block_shift);
    tiling->blocks_down = divide_up(down, 1U << tiling->block_shift);
    tiling->bands = planes * tiling->blocks_down;
    tiling->tiles_per_band = tiling->blocks_across << 2 * tiling->block_shift;
    tiling_deal(tiling, tiling->ranks);
}

void tiling_free(Tiling *tiling)
{
    free(tiling->sizes);
    *tiling = (Tiling){0};
}

/* ---- Locating ---- */

static uint32_t *positions_of(const Context *context, uint32_t iterator)
{
    return (uint32_t *)cell_at(context, iterator, 4, 0);
}

static const uint32_t no_offsets[MAX_LANES];

static void set_positions(const Tiling *tiling, uint32_t *positions, uint64_t first, const uint32_t *offsets)
{
    for (uint32_t lane = 0, lanes = tiling->lanes; lane < lanes; lane += 4)
        *(FourInts *)(positions + lane) = *(const FourInts *)(offsets + lane) + (uint32_t)first;
}

static void set_ids(const Tiling *tiling, uint64_t *ids, uint64_t first)
{
    const uint32_t lanes = tiling->lanes;
    ids[0] = first;
    for (uint32_t lane = 0; lane + 1 < lanes; lane += 2)
        *(TwoIds *)(ids + lane) = *(const TwoIds *)(tiling->ids + lane) + first;
}

/* Gives all lanes the same positions in the first `count` iterators, which `index` runs over. */
static void set_outer_positions(const Tiling *tiling, const Context *context, uint32_t count, uint64_t index)
{
    for (uint32_t n = count; n-- > 0; index /= (uint64_t)tiling->sizes[n])
        set_positions(tiling, positions_of(context, n), index % (uint64_t)tiling->sizes[n], no_offsets);
}

static void carry_positions(const Tiling *tiling, const Context *context, uint32_t lane)
{
    for (uint32_t n = tiling->rank, carry = 0; n-- > 0;) {
        const uint32_t position = positions_of(context, n)[lane] + carry, size = (uint32_t)tiling->sizes[n];
        positions_of(context, n)[lane] = position % size;
        carry = position / size;
    }
}

static uint32_t locate_run(const Tiling *tiling, uint64_t tile, const Context *context, uint64_t *ids)
{
    const uint64_t first = tile * tiling->lanes;
    set_ids(tiling, ids, first);
    if (tiling->rank) {
        const uint64_t columns = (uint64_t)tiling->sizes[tiling->rank - 1], left = first % columns;
        set_positions(tiling, positions_of(context, tiling->rank - 1), left, tiling->x);
        set_outer_positions(tiling, context, tiling->rank - 1, first / columns);
        for (uint64_t lane = columns - left; lane < tiling->lanes; lane++)
            carry_positions(tiling, context, (uint32_t)lane);
    }
    return low_bits(MIN(tiling->strands - first, tiling->lanes));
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
    const uint64_t plane = band / tiling->blocks_down;
    uint32_t *xs = positions_of(context, rank - 1), *ys = positions_of(context, rank - 2);
    set_ids(tiling, ids, (plane * rows + top) * columns + left);
    set_positions(tiling, xs, left, tiling->x);
    set_positions(tiling, ys, top, tiling->y);
    set_outer_positions(tiling, context, rank - 2, plane);
    uint32_t mask = low_bits((uint64_t)tiling->width * tiling->height);
    if (left + tiling->width <= columns && top + tiling->height <= rows)
        return mask;
    for (uint32_t lane = 0; lane < lanes; lane++) {
        if (xs[lane] >= columns || ys[lane] >= rows) {
            mask &= ~(1U << lane);
            xs[lane] = ys[lane] = 0;
        }
    }
    return mask;
}

uint32_t tiling_locate(const Tiling *tiling, uint64_t tile, const Context *context, uint64_t *ids)
{
    const TileShare *share = tiling->shares;
    for (; tile >= share->tile_count; share++)
        tile -= share->tile_count;
    tile += share->first_tile;
    return tiling->width ? locate_rectangle(tiling, tile, context, ids) : locate_run(tiling, tile, context, ids);
}
