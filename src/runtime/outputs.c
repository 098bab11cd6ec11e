#include "runtime/outputs.h"

#include "runtime/state.h"

enum { LEAST_ROWS = 4096 };

static size_t output_bytes(const ValueType *type)
{
    return (size_t)type->width * (type->kind == VALUE_BOOL ? 1 : type->scalar_bytes);
}

diderot_status output_array_new(const World *world, const Variable *variable, size_t count, int64_t elements,
                                Array **array)
{
    const ValueType *type = &variable->type;
    if (world->module->is_grid && count == world->tiling.strands)
        return array_new_output(type, ARRAY_GRID, world->tiling.rank, world->tiling.sizes, elements, array);
    return array_new_output(type, ARRAY_COLLECTION, 1, &(int64_t){(int64_t)count}, elements, array);
}

diderot_status column_new(const World *world, const Variable *variable, size_t count, Column *column)
{
    const ValueType *type = &variable->type;
    *column = (Column){variable, count, type->dynamic ? sizeof(Sequence) : output_bytes(type)};
    diderot_status status = DIDEROT_OK;
    if (type->dynamic) {
        if (count < SIZE_MAX / sizeof(Sequence) && charge_set(&column->charge, count * sizeof(Sequence)))
            column->sequences = calloc(count + 1, sizeof(Sequence));
        status = column->sequences ? DIDEROT_OK : DIDEROT_ERR_MEMORY;
    } else {
        status = output_array_new(world, variable, count, 0, &column->array);
    }
    if (status == DIDEROT_ERR_MEMORY)
        error_set("%s: out of memory for the output '%s' of %zu strands", world->module->source.name, variable->name,
                  count);
    return status;
}

void column_free(Column *column)
{
    array_release(column->array);
    free(column->sequences);
    charge_drop(&column->charge);
    *column = (Column){0};
}

diderot_status column_unshare(const World *world, Column *column)
{
    if (!column->array || atomic_load(&column->array->references) == 1)
        return DIDEROT_OK;
    Column copy;
    const diderot_status status = column_new(world, column->variable, column->count, &copy);
    if (status == DIDEROT_OK) {
        memcpy(column_value(&copy, 0), column_value(column, 0), column->count * column->value_bytes);
        SWAP(copy, *column);
    }
    column_free(&copy);
    return status;
}

/* Bools narrow to one byte. */
static inline void write_lanes(char *to, size_t stride, const char *from, uint32_t size, uint32_t to_size,
                               uint32_t mask, const uint64_t *places)
{
    each_bit (lane, mask) {
        if (to_size == 1)
            to[places[lane] * stride] = (char)load_int(from + (size_t)lane * size, size);
        else
            copy_scalar(to + places[lane] * stride, from + (size_t)lane * size, size);
    }
}

void column_write(const Column *column, char *pack, uint32_t lanes, uint32_t mask, const uint64_t *places)
{
    const Variable *variable = column->variable;
    const bool narrows = variable->type.kind == VALUE_BOOL && !variable->type.dynamic;
    char *values = column_value(column, 0);
    for (uint32_t n = 0; n < slot_count(variable); n++) {
        const Slot slot = slot_of(variable, n);
        const char *from = lane_at(pack, lanes, slot, 0);
        if (narrows)
            write_lanes(values + n, column->value_bytes, from, 4, 1, mask, places);
        else if (slot.size == 4)
            write_lanes(values + (slot.offset - variable->offset), column->value_bytes, from, 4, 4, mask, places);
        else
            write_lanes(values + (slot.offset - variable->offset), column->value_bytes, from, 8, 8, mask, places);
    }
}

static diderot_status join_sequences(const World *world, const Column *column, const char *pool, Array **array)
{
    int64_t total = 0;
    for (size_t n = 0; n < column->count; n++)
        total += column->sequences[n].length;
    const diderot_status status = output_array_new(world, column->variable, column->count, total, array);
    if (status != DIDEROT_OK)
        return status;
    const ValueType *type = &column->variable->type;
    int64_t *offsets = (*array)->ragged.offsets;
    for (size_t n = 0; n < column->count; n++) {
        const Sequence sequence = column->sequences[n];
        offsets[n + 1] = offsets[n] + sequence.length;
        if (!sequence.length)
            continue;
        const char *from = pool + sequence.offset;
        char *to = (*array)->data + (size_t)offsets[n] * output_bytes(type);
        const size_t bytes = (size_t)sequence.length * output_bytes(type);
        if (type->kind != VALUE_BOOL)
            memcpy(to, from, bytes);
        for (size_t k = 0; type->kind == VALUE_BOOL && k < bytes; k++)
            to[k] = (char)load_int(from + 4 * k, 4);
    }
    return DIDEROT_OK;
}

diderot_status column_array(const World *world, const Column *column, const char *pool, Array **array)
{
    if (column->sequences)
        return join_sequences(world, column, pool, array);
    *array = array_retain(column->array);
    return DIDEROT_OK;
}

typedef struct {
    const Column *column;
    const uint32_t *rows;
} Gathering;

static void gather_rows(Worker *worker, size_t begin, size_t end, void *data)
{
    const World *world = worker->world;
    const Gathering *gathering = data;
    const uint32_t lanes = world->code->lanes, shift = (uint32_t)__builtin_ctz(lanes);
    for (size_t n = begin; n < end;) {
        const uint32_t pack = gathering->rows[n] >> shift;
        uint64_t places[MAX_LANES];
        uint32_t mask = 0;
        for (; n < end && gathering->rows[n] >> shift == pack; n++) {
            const uint32_t lane = gathering->rows[n] & (lanes - 1);
            places[lane] = n;
            mask |= 1U << lane;
        }
        column_write(gathering->column, store_pack(world, pack), lanes, mask, places);
    }
}

diderot_status column_of_rows(World *world, const Variable *variable, const Buffer *rows, Column *column)
{
    const diderot_status status = column_new(world, variable, rows->size / sizeof(uint32_t), column);
    if (status == DIDEROT_OK)
        workers_for(world, column->count, LEAST_ROWS, gather_rows, &(Gathering){column, rows->items});
    return status;
}

static diderot_status select_from_store(World *world, const Variable *variable, StrandSet set, Column *column)
{
    Buffer rows = {0};
    diderot_status status = store_list_by_id(world, set, &rows);
    if (status == DIDEROT_OK)
        status = column_of_rows(world, variable, &rows, column);
    buffer_free(&rows);
    return status;
}

static diderot_status select_by_status(const World *world, const Column *all, StrandSet set, size_t count,
                                       Column *column)
{
    const diderot_status status = column_new(world, all->variable, count, column);
    if (status != DIDEROT_OK)
        return status;
    for (size_t id = 0, place = 0; id < all->count; id++)
        if (independent_is_in(&world->independent, id, set))
            memcpy(column_value(column, place++), column_value(all, id), all->value_bytes);
    return DIDEROT_OK;
}

diderot_status gather_output(World *world, uint32_t index, StrandSet set, Array **array)
{
    const Variable *variable = &world->module->state.items[index].variable;
    if (world->module->is_grid)
        set = SET_ALL;
    if (world->ranks)
        return division_collect(world, variable, set, array);
    Column selected = {0};
    diderot_status status = DIDEROT_OK;
    if (world->uses_store) {
        status = select_from_store(world, variable, set, &selected);
    } else {
        const Column *all = independent_column(&world->independent, variable);
        const size_t count = world->stable + (set == SET_ALL ? world->active : 0);
        if (count == all->count)
            return column_array(world, all, world->heap.base, array);
        status = select_by_status(world, all, set, count, &selected);
    }
    if (status == DIDEROT_OK)
        status = column_array(world, &selected, world->heap.base, array);
    column_free(&selected);
    return status;
}

const int64_t *world_grid_sizes(const World *world) { return world->tiling.sizes; }
