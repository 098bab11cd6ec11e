#include "runtime/inspect.h"

#include "runtime/device_world.h"
#include "runtime/team.h"

typedef struct {
    const World *world;
    FileSource *source;
    void *context;
} Supplier;

/* An unsuitable array is left for world_load to read again, whose message names the place in the program. */
static void supply(const Supplier *supplier, const char *path, const ValueType *type, Array **home)
{
    Array *array =
        path && !*home && !guard_forbids_files() ? supplier->source(supplier->context, path, !type->dynamic) : NULL;
    Image image = {0};
    if (!array || (type->dynamic ? array_count_elements(array, type, &(int32_t){0})
                                 : array_as_image(array, type, supplier->world->module->real_bytes, &image)))
        return;
    array_release(image.array);
    *home = array_retain(array);
}

void world_supply_files(World *world, FileSource *source, void *context)
{
    const Module *module = world->module;
    const Supplier supplier = {world, source, context};
    for (uint32_t n = 0; n < module->inputs.count; n++) {
        const Input *input = &module->inputs.items[n];
        supply(&supplier, input->default_file, &input->variable.type, &world->inputs[n].array);
    }
    for (uint32_t n = 0; n < module->images.count; n++) {
        const ImageSlot *slot = &module->images.items[n];
        supply(&supplier, slot->input < 0 ? slot->file : NULL, &slot->type, &world->images[n].file);
    }
    for (uint32_t n = 0; n < module->sequence_files.count; n++) {
        const SequenceFile *file = &module->sequence_files.items[n];
        supply(&supplier, file->file, &file->variable.type, &world->sequence_files[n]);
    }
}

diderot_array *world_image_file(const World *world, uint32_t image) { return world->images[image].file; }

void world_iterator_range(const World *world, uint32_t axis, int64_t *first, int64_t *count)
{
    const Iterator *iterator = &world->module->iterators.items[axis];
    *first = iterator->first_offset < 0 ? 0 : load_int(world->globals + iterator->first_offset, 8);
    *count = world->tiling.sizes[axis];
}

static diderot_status is_active_in_store(const World *world, uint64_t place, bool *is_active)
{
    Buffer rows = {0};
    const diderot_status status = store_list_by_id(world, SET_ALL, &rows);
    if (status == DIDEROT_OK) {
        const uint32_t row = ((const uint32_t *)rows.items)[place];
        *is_active = store_members(&world->store, row / world->code->lanes, SET_ACTIVE) >> row % world->code->lanes & 1;
    }
    buffer_free(&rows);
    return status;
}

diderot_status world_strand_is_active(const World *world, uint64_t place, bool *is_active)
{
    const Independent *strands = &world->independent;
    *is_active = false;
    if (world->device)
        return device_world_is_active(world, place, is_active);
    if (world->uses_store)
        return is_active_in_store(world, place, is_active);
    for (uint64_t id = 0; strands->statuses && id < world->tiling.strands; id++) {
        if (strands->statuses[id] != STRAND_DEAD && place-- == 0) {
            *is_active = strands->statuses[id] == STRAND_ACTIVE;
            return DIDEROT_OK;
        }
    }
    const Parked *parked = strands->parked.items;
    for (size_t n = 0; n < strands->parked.size / sizeof(Parked); n++)
        each_bit (lane, parked[n].team->mask)
            *is_active |= parked[n].team->ids[lane] == place;
    return DIDEROT_OK;
}
