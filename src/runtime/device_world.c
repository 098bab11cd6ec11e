/* A world's part on its device: setting it up, and bringing outputs back. */
#include <inttypes.h>

#include "runtime/device_state.h"

void device_world_free(DeviceWorld *d)
{
    if (!d)
        return;
    const uint32_t images = d->world->module->images.count;
    for (uint32_t n = 0; d->buffers && n < BUFFER_IMAGES + images; n++)
        device_release(d->queue, &d->buffers[n]);
    for (uint32_t n = 0; d->images && n < images; n++)
        array_release(d->images[n].array);
    device_release(d->queue, &d->items[0]);
    device_release(d->queue, &d->items[1]);
    device_release(d->queue, &d->partials);
    device_queue_free(d->queue);
    free(d->buffers);
    free(d->images);
    free(d);
}

static diderot_status attach(World *world)
{
    const uint32_t images = world->module->images.count;
    Device *device = world->code->device->device;
    DeviceWorld *d = calloc(1, sizeof *d);
    if (!d)
        return fail_out_of_memory();
    *d = (DeviceWorld){.world = world,
                       .info = device_info(device),
                       .buffers = calloc(BUFFER_IMAGES + images, sizeof(DeviceBuffer)),
                       .images = calloc(images + 1, sizeof(Upload))};
    const diderot_status status = d->buffers && d->images ? device_queue_new(device, &d->queue) : fail_out_of_memory();
    if (status == DIDEROT_OK)
        world->device = d;
    else
        device_world_free(d);
    return status;
}

/* How far below its first sample an image reaches, along the axes that run backwards. */
static size_t bytes_before(const ImageView *view, const ValueType *type)
{
    int64_t lowest = 0;
    for (uint32_t axis = 0; axis < type->dim; axis++)
        lowest += MIN(view->strides[axis], 0) * (view->sizes[axis] - 1);
    for (uint32_t axis = 0; axis < type->shape.rank; axis++)
        lowest += MIN(view->component_strides[axis], 0) * (type->shape.sizes[axis] - 1);
    return (size_t)-lowest;
}

/* An image stays on the device until the host replaces or changes it. */
static diderot_status send_image(DeviceWorld *d, uint32_t index)
{
    const Module *module = d->world->module;
    const ImageSlot *slot = &module->images.items[index];
    const ImageState *image = &d->world->images[index];
    ImageView view = image->current.view;
    const size_t before = bytes_before(&view, &slot->type), size = before + (size_t)view.end;
    Upload *upload = &d->images[index];
    if (upload->array != image->current.array || upload->version != image->version) {
        DeviceBuffer *buffer = &d->buffers[BUFFER_IMAGES + index];
        Text what = {0};
        text_printf(&what, "the image '%s'",
                    slot->input < 0 ? slot->file : module->inputs.items[slot->input].variable.name);
        array_release(upload->array);
        *upload = (Upload){0};
        if (buffer->size != size)
            device_release(d->queue, buffer);
        diderot_status status = device_reserve(d->queue, buffer, size, 0, text_string(&what));
        text_free(&what);
        status = status ? status : device_write(d->queue, *buffer, 0, view.data - before, size);
        if (status != DIDEROT_OK)
            return status;
        *upload = (Upload){array_retain(image->current.array), image->version};
    }
    memcpy((void *)&view.data, &before, sizeof before);
    return device_write(d->queue, d->buffers[BUFFER_GLOBALS], views_offset(module) + index * sizeof view, &view,
                        sizeof view);
}

diderot_status device_world_start(World *world)
{
    const Module *module = world->module;
    if (world->tiling.strands > MOST_DEVICE_STRANDS)
        return fail(DIDEROT_ERR_MEMORY, "%s: %" PRIu64 " strands are too many for a device, where the most is %d",
                    module->source.name, world->tiling.strands, MOST_DEVICE_STRANDS);
    diderot_status status = world->device ? DIDEROT_OK : attach(world);
    if (status != DIDEROT_OK)
        return status;
    DeviceWorld *d = world->device;
    d->code = world->code->device;
    d->run = (DeviceRun){.counters = {.failed_id = INT32_MAX, .clamped_site = INT32_MAX}};
    world->active = world->created = world->tiling.strands;
    world->uses_store = has_kernel(d, KERNEL_CREATE);

    const size_t bytes = views_offset(module) + module->images.count * sizeof(ImageView);
    status = device_reserve(d->queue, &d->buffers[BUFFER_GLOBALS], bytes, 0, "the globals");
    status = status ? status : device_reserve(d->queue, &d->buffers[BUFFER_COUNTERS], sizeof(Counters), 0, "counters");
    for (uint32_t n = 0; n < module->images.count && status == DIDEROT_OK; n++)
        status = send_image(d, n);
    status = status ? status : start_pool(d);
    if (status != DIDEROT_OK)
        return status;
    return world->uses_store ? create_on_device(d) : start_independent_on_device(d);
}

diderot_status device_world_run(World *world)
{
    return (world->module->steps_together ? run_together_on_device : run_independent_on_device)(world->device);
}

/* ---- Outputs ---- */

/* Where the host has copied a variable's words and the strands' statuses. */
typedef struct {
    int32_t *rows;
    int32_t *values, *statuses; /* instead: columns */
    size_t count;
} Download;

static diderot_status download_variable(DeviceWorld *d, uint32_t index, Download *from)
{
    const Module *module = d->world->module;
    if (d->world->uses_store) {
        from->count = (size_t)d->run.rows;
        return download(d, d->buffers[BUFFER_ROWS], 0, bytes_of_rows(module, from->count), (void **)&from->rows);
    }
    from->count = d->world->tiling.strands;
    const size_t word = from->count * WORD_BYTES;
    const DeviceBuffer columns = d->buffers[BUFFER_RESULTS];
    const diderot_status status =
        download(d, columns, column_start(module, index) * word,
                 variable_words(&module->state.items[index].variable) * word, (void **)&from->values);
    if (status != DIDEROT_OK)
        return status;
    return download(d, columns, column_start(module, module->state.count) * word, word, (void **)&from->statuses);
}

static int32_t status_of(const Module *module, const Download *from, size_t strand)
{
    return from->rows ? row_word(module, from->rows, strand, WORD_STATUS) : from->statuses[strand];
}

static bool is_selected(const Module *module, const Download *from, size_t strand, StrandSet set)
{
    return status_is_in(status_of(module, from, strand), set);
}

static void download_free(Download *from)
{
    free(from->rows);
    free(from->values);
    free(from->statuses);
}

/* Rows and columns are both in order of id. */
static diderot_status fill_column(const World *world, const Download *from, const Variable *variable, StrandSet set,
                                  Column *column)
{
    const Module *module = world->module;
    const uint32_t words = variable_words(variable), first = variable->offset / WORD_BYTES;
    uint64_t count = 0;
    for (size_t strand = 0; strand < from->count; strand++)
        count += is_selected(module, from, strand, set);
    int32_t *row = malloc(module->row_bytes);
    const diderot_status status = row ? column_new(world, variable, count, column) : fail_out_of_memory();
    for (uint64_t strand = 0, place = 0; status == DIDEROT_OK && strand < from->count; strand++) {
        if (!is_selected(module, from, strand, set))
            continue;
        for (uint32_t n = 0; n < words; n++)
            row[first + n] =
                from->rows ? row_word(module, from->rows, strand, first + n) : from->values[strand * words + n];
        column_write(column, (char *)row, 1, 1, &place);
        place++;
    }
    free(row);
    return status;
}

/* Most outputs lie on the device just as the host wants them. */
static bool is_ready_made(const World *world, const ValueType *type, StrandSet set)
{
    return !world->uses_store && !type->dynamic && type->kind != VALUE_BOOL &&
           world->stable + (set == SET_ALL ? world->active : 0) == world->tiling.strands;
}

diderot_status device_world_output(World *world, uint32_t index, StrandSet set, Array **array)
{
    DeviceWorld *d = world->device;
    const Variable *variable = &world->module->state.items[index].variable;
    const size_t strands = world->tiling.strands;
    if (world->module->is_grid)
        set = SET_ALL;
    Column column = {0};
    Download from = {0};
    void *pool = NULL;
    diderot_status status = DIDEROT_OK;
    if (is_ready_made(world, &variable->type, set)) {
        status = column_new(world, variable, strands, &column);
        if (status == DIDEROT_OK)
            status = device_read(d->queue, d->buffers[BUFFER_RESULTS],
                                 column_start(world->module, index) * strands * WORD_BYTES, column.array->data,
                                 strands * column.value_bytes);
    } else {
        status = download_variable(d, index, &from);
        status = status ? status : fill_column(world, &from, variable, set, &column);
    }
    if (status == DIDEROT_OK && variable->type.dynamic)
        status = download(d, d->buffers[BUFFER_POOL], 0, (size_t)d->run.counters.pool_top * POOL_UNIT, &pool);
    status = status ? status : column_array(world, &column, pool, array);
    column_free(&column);
    download_free(&from);
    free(pool);
    return status;
}

diderot_status device_world_is_active(const World *world, uint64_t place, bool *is_active)
{
    const Module *module = world->module;
    uint32_t output = 0;
    while (output + 1 < module->state.count && !module->state.items[output].is_output)
        output++;
    Download from = {0};
    const diderot_status status = download_variable(world->device, output, &from);
    for (size_t strand = 0; status == DIDEROT_OK && strand < from.count; strand++)
        if (is_selected(module, &from, strand, SET_ALL) && place-- == 0)
            *is_active = status_of(module, &from, strand) == STRAND_ACTIVE;
    download_free(&from);
    return status;
}
