/* Arranging rows on a device. One stable sort serves to drop the dead, to number the newborn, and to put strands in
 * order along a Z curve, where runs of them become the leaves of a heap of boxes. */
#include "runtime/device_state.h"

enum { STEPS_PER_SORT = 8 }; /* in between, only the boxes follow the strands */
static const char *const what = "the search for neighbours";

static diderot_status reserve_items(DeviceWorld *d, DeviceBuffer *buffer, size_t count, size_t size)
{
    if (count * size <= buffer->size)
        return DIDEROT_OK;
    device_release(d->queue, buffer);
    const size_t ample = MAX(count * size, MIN((count + count / 2) * size, d->info->largest_buffer));
    return device_reserve(d->queue, buffer, ample, 0, what);
}

diderot_status sort_rows(DeviceWorld *d, StrandBuffer buffer, int32_t count, KeyKind kind)
{
    const Module *module = d->world->module;
    const KernelValue keys[TOOL_VALUES] = {
        [TOOL_ITEMS] = {count},
        [KEYS_KIND] = {kind},
        [KEYS_ROW_WORDS] = {row_words(module)},
        [KEYS_POSITION_WORD] = {module->sphere_dim ? module->state.items[module->position].variable.offset / WORD_BYTES
                                                   : 0},
        [KEYS_DIM] = {module->sphere_dim},
    };
    const DeviceBuffer none = {0};
    diderot_status status = reserve_items(d, &d->items[0], (size_t)count, sizeof(SortItem));
    status = status ? status : reserve_items(d, &d->items[1], (size_t)count, sizeof(SortItem));
    status = status ? status : launch_tool(d, KERNEL_KEYS, d->buffers[buffer], d->items[0], none, keys);
    for (int64_t run = 1; run < count && status == DIDEROT_OK; run *= 2) {
        const KernelValue merge[TOOL_VALUES] = {[TOOL_ITEMS] = {count}, [MERGE_RUN] = {run}};
        status = launch_tool(d, KERNEL_MERGE, d->items[0], d->items[1], none, merge);
        SWAP(d->items[0], d->items[1]);
    }
    return status;
}

diderot_status gather_sorted(DeviceWorld *d, StrandBuffer from, StrandBuffer to, int32_t count, int32_t first_row,
                             int32_t first_id)
{
    const KernelValue values[TOOL_VALUES] = {
        [TOOL_ITEMS] = {count},
        [GATHER_ROW_WORDS] = {row_words(d->world->module)},
        [GATHER_FIRST_ROW] = {first_row},
        [GATHER_FIRST_ID] = {first_id},
    };
    return launch_tool(d, KERNEL_GATHER, d->buffers[from], d->buffers[to], d->items[0], values);
}

static diderot_status drop_dead(DeviceWorld *d, int32_t living)
{
    diderot_status status = reserve_rows(d, BUFFER_NEXT_ROWS, (size_t)living, 0);
    status = status ? status : sort_rows(d, BUFFER_ROWS, d->run.rows, KEY_NONE);
    status = status ? status : gather_sorted(d, BUFFER_ROWS, BUFFER_NEXT_ROWS, living, 0, -1);
    SWAP(d->buffers[BUFFER_ROWS], d->buffers[BUFFER_NEXT_ROWS]);
    d->run.rows = living;
    d->run.sorted_rows = 0;
    return status;
}

static diderot_status order_rows(DeviceWorld *d)
{
    DeviceRun *run = &d->run;
    if (run->sorted_rows == run->rows && ++run->sorting_age < STEPS_PER_SORT)
        return DIDEROT_OK;
    const diderot_status status = sort_rows(d, BUFFER_ROWS, run->rows, KEY_POSITION);
    SWAP(d->items[0], d->buffers[BUFFER_ORDER]);
    run->sorted_rows = run->rows;
    run->sorting_age = 0;
    return status;
}

static diderot_status publish(DeviceWorld *d)
{
    const Module *module = d->world->module;
    const size_t rows = (size_t)d->run.rows;
    size_t leaves = 1;
    while (leaves * LEAF_POINTS < rows)
        leaves *= 2;
    *device_value(d, VALUE_PUBLISHED) = (int64_t)rows;
    *device_value(d, VALUE_LEAVES) = (int64_t)leaves;
    diderot_status status = reserve_items(d, &d->buffers[BUFFER_NEIGHBOURS], rows, module->shared_bytes);
    status = status ? status : reserve_items(d, &d->buffers[BUFFER_POINTS], rows, 3 * (size_t)module->real_bytes);
    status = status ? status : reserve_items(d, &d->buffers[BUFFER_BOXES], 2 * leaves, 6 * (size_t)module->real_bytes);
    status = status ? status : launch_all(d, KERNEL_PUBLISH, 0, d->run.rows);
    for (size_t nodes = leaves; nodes && status == DIDEROT_OK; nodes /= 2) {
        const KernelValue values[TOOL_VALUES] = {
            [TOOL_ITEMS] = {(int64_t)nodes}, [FIT_LEAVES] = {(int64_t)leaves}, [FIT_POINTS] = {(int64_t)rows}};
        status =
            launch_tool(d, KERNEL_FIT, d->buffers[BUFFER_POINTS], d->buffers[BUFFER_BOXES], (DeviceBuffer){0}, values);
    }
    return status;
}

diderot_status arrange_on_device(DeviceWorld *d)
{
    const int32_t living = (int32_t)(d->world->active + d->world->stable);
    const bool is_sparse = d->run.rows - living > d->run.rows / 8 && has_kernel(d, KERNEL_GATHER);
    diderot_status status = is_sparse ? drop_dead(d, living) : DIDEROT_OK;
    if (!d->world->module->sphere_dim)
        return status;
    status = status ? status : order_rows(d);
    return status ? status : publish(d);
}
