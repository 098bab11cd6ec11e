/* Bringing an output together on rank 0. */
#include "base/ranks.h"
#include "runtime/state.h"

enum { MOST_STRANDS_IN_A_PIECE = 64 };

/* Each share of a grid goes straight to its place in rank 0's own column. */
static diderot_status collect_in_place(World *world, const Column *column, Array **array)
{
    const Ranks *ranks = world->ranks;
    const Tiling *tiling = &world->tiling;
    const uint32_t first = MAX(ranks->rank, 1), end = ranks->rank ? ranks->rank + 1 : ranks->count;
    Parcel *parcels = calloc((size_t)(end - first) * tiling->share_count, sizeof(Parcel));
    if (!parcels)
        return fail_out_of_memory();
    size_t count = 0;
    for (uint32_t rank = first; rank < end; rank++) {
        for (uint32_t n = 0; n < tiling->share_count; n++) {
            const TileShare share = tiling_share(tiling, rank, n);
            parcels[count++] = (Parcel){ranks->rank ? 0 : rank, column_value(column, share.first_id),
                                        (share.end_id - share.first_id) * column->value_bytes};
        }
    }
    ranks->transfer(parcels, ranks->rank ? count : 0, parcels, ranks->rank ? 0 : count);
    free(parcels);
    return ranks->rank ? DIDEROT_OK : column_array(world, column, NULL, array);
}

/* ---- This rank's part, in order of id ---- */

typedef struct {
    Buffer ids; /* uint64_t */
    Column column;
} Part;

static diderot_status part_of_store(World *world, const Variable *variable, StrandSet set, Part *part)
{
    Buffer rows = {0};
    diderot_status status = store_list_by_id(world, set, &rows);
    const size_t count = rows.size / sizeof(uint32_t);
    if (status == DIDEROT_OK)
        status = column_of_rows(world, variable, &rows, &part->column);
    uint64_t *ids = status == DIDEROT_OK ? buffer_extend(&part->ids, count * sizeof(uint64_t)) : NULL;
    for (size_t n = 0; ids && n < count; n++)
        ids[n] = world->store.rows.ids[((const uint32_t *)rows.items)[n]];
    buffer_free(&rows);
    return status != DIDEROT_OK || ids ? status : fail_out_of_memory();
}

static diderot_status part_of_column(World *world, const Column *all, StrandSet set, Part *part)
{
    const Tiling *tiling = &world->tiling;
    for (const TileShare *share = tiling->shares; share < tiling->shares + tiling->share_count; share++)
        for (uint64_t id = share->first_id; id < share->end_id; id++)
            if (independent_is_in(&world->independent, id, set) && !buffer_append(&part->ids, &id, sizeof id))
                return fail_out_of_memory();
    const size_t count = part->ids.size / sizeof(uint64_t);
    const diderot_status status = column_new(world, all->variable, count, &part->column);
    for (size_t n = 0; status == DIDEROT_OK && n < count; n++)
        memcpy(column_value(&part->column, n), column_value(all, ((uint64_t *)part->ids.items)[n]), all->value_bytes);
    return status;
}

/* ---- Merging the parts ---- */

static void store_piece(void *place, const char *bytes, size_t size)
{
    char **next = place;
    memcpy(*next, bytes, size);
    *next += size;
}

/* Strand n has the items from `offsets[n]` to the next strand's, or one item if there are no offsets. */
static diderot_status merge_items(World *world, const Buffer *id_list, const int64_t *offsets, size_t item_bytes,
                                  const void *items, char *merged)
{
    const uint64_t *ids = id_list->items;
    const size_t count = id_list->size / sizeof(uint64_t);
    Buffer pieces = {0};
    diderot_status status = DIDEROT_OK;
    for (size_t begin = 0, end = 0; begin < count && status == DIDEROT_OK; begin = end) {
        while (end < MIN(count, begin + MOST_STRANDS_IN_A_PIECE) && ids[end] - ids[begin] == end - begin)
            end++;
        const size_t length = offsets ? (size_t)(offsets[end] - offsets[begin]) : end - begin;
        if (length && !buffer_append(&pieces, &(Piece){ids[begin], 0, length * item_bytes}, sizeof(Piece)))
            status = fail_out_of_memory();
    }
    if (status == DIDEROT_OK)
        status =
            ranks_merge(world->ranks, pieces.items, pieces.size / sizeof(Piece), items, store_piece, (void *)&merged);
    buffer_free(&pieces);
    return status;
}

/* Leaves `own->ragged.offsets` as lengths. */
static diderot_status merge_sequences(World *world, const Part *part, Array *own, Array *all)
{
    int64_t *offsets = own->ragged.offsets, *all_offsets = all ? all->ragged.offsets : NULL;
    const size_t element_bytes = (size_t)part->column.variable->type.width * sample_bytes(own->sample);
    diderot_status status = merge_items(world, &part->ids, offsets, element_bytes, own->data, all ? all->data : NULL);
    for (size_t n = 0; n < part->column.count; n++)
        offsets[n] = offsets[n + 1] - offsets[n];
    if (status == DIDEROT_OK)
        status = merge_items(world, &part->ids, NULL, sizeof(int64_t), offsets, all ? (char *)(all_offsets + 1) : NULL);
    for (int64_t n = 0; status == DIDEROT_OK && all && n < all->ragged.count; n++)
        all_offsets[n + 1] += all_offsets[n];
    return status;
}

static diderot_status merge_parts(World *world, const Part *part, Array **array)
{
    const Column *column = &part->column;
    Array *own = NULL;
    diderot_status status = column_array(world, column, world->heap.base, &own);
    if (status != DIDEROT_OK)
        return status;
    int64_t totals[2] = {(int64_t)column->count, column->sequences ? own->ragged.offsets[column->count] : 0};
    world->ranks->sum(totals, 2);
    if (world->ranks->rank == 0)
        status = output_array_new(world, column->variable, (size_t)totals[0], totals[1], array);
    if (status == DIDEROT_OK && column->sequences)
        status = merge_sequences(world, part, own, *array);
    else if (status == DIDEROT_OK)
        status = merge_items(world, &part->ids, NULL, column->value_bytes, own->data, *array ? (*array)->data : NULL);
    array_release(own);
    return status;
}

diderot_status division_collect(World *world, const Variable *variable, StrandSet set, Array **array)
{
    const Column *column = world->uses_store ? NULL : independent_column(&world->independent, variable);
    if (column && column->array && world->module->is_grid)
        return collect_in_place(world, column, array);
    Part part = {0};
    diderot_status status =
        column ? part_of_column(world, column, set, &part) : part_of_store(world, variable, set, &part);
    if (status == DIDEROT_OK)
        status = merge_parts(world, &part, array);
    if (status != DIDEROT_OK) {
        array_release(*array);
        *array = NULL;
    }
    buffer_free(&part.ids);
    column_free(&part.column);
    return status;
}
