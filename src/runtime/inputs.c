/* Inputs, and the files that a program names. */
#include "image/file.h"
#include "image/space.h"
#include "runtime/state.h"

/* ---- Strings ---- */

static uint32_t string_count(const World *world)
{
    return world->module->strings.count + (uint32_t)(world->strings.size / sizeof(char *));
}

const char *world_string(const World *world, int32_t number)
{
    const uint32_t index = (uint32_t)number, own = world->module->strings.count;
    if (index >= string_count(world))
        return "";
    return index < own ? world->module->strings.items[index] : ((char **)world->strings.items)[index - own];
}

diderot_status world_string_number(World *world, const char *text, int32_t *number)
{
    for (*number = 0; (uint32_t)*number < string_count(world); ++*number)
        if (strcmp(world_string(world, *number), text) == 0)
            return DIDEROT_OK;
    char *copy = strdup(text);
    if (copy && buffer_append(&world->strings, (const void *)&copy, sizeof copy))
        return DIDEROT_OK;
    free(copy);
    return fail_out_of_memory();
}

/* ---- Setting ---- */

diderot_status inputs_new(World *world)
{
    const Module *module = world->module;
    world->inputs = calloc(module->inputs.count + 1, sizeof(InputState));
    world->values = calloc(module->globals_bytes + 1, 1);
    world->globals = allocate_aligned(module->globals_bytes);
    world->sequence_files = (Array **)calloc(module->sequence_files.count + 1, sizeof(Array *));
    world->images = calloc(module->images.count + 1, sizeof(ImageState));
    world->formats = calloc(module->images.count + 1, sizeof(ImageFormat));
    world->views = calloc(module->images.count + 1, sizeof(ImageView));
    const bool has_all = world->inputs && world->values && world->globals && world->sequence_files && world->images &&
                         world->formats && world->views;
    return has_all ? DIDEROT_OK : fail_out_of_memory();
}

void inputs_free(World *world)
{
    const Module *module = world->module;
    for (uint32_t n = 0; world->inputs && n < module->inputs.count; n++)
        array_release(world->inputs[n].array);
    for (uint32_t n = 0; world->sequence_files && n < module->sequence_files.count; n++)
        array_release(world->sequence_files[n]);
    for (uint32_t n = 0; world->images && n < module->images.count; n++) {
        array_release(world->images[n].file);
        array_release(world->images[n].viewed);
        array_release(world->images[n].next.array);
        array_release(world->images[n].current.array);
    }
    for (size_t n = 0; n < world->strings.size / sizeof(char *); n++)
        free(((char **)world->strings.items)[n]);
    buffer_free(&world->strings);
    free(world->inputs);
    free(world->values);
    free(world->globals);
    free((void *)world->sequence_files);
    free(world->images);
    free(world->formats);
    free(world->views);
}

static size_t value_bytes(const ValueType *type) { return (size_t)type->width * type->scalar_bytes; }
static bool takes_array(const ValueType *type) { return type->dynamic || type->kind == VALUE_IMAGE; }

void world_set_value(World *world, uint32_t input, const void *value)
{
    const Variable *variable = &world->module->inputs.items[input].variable;
    memmove(world->values + variable->offset, value, value_bytes(&variable->type));
    world->inputs[input].is_set = world->has_new_inputs = true;
}

static diderot_status check_array(const World *world, Array *array, const ValueType *type)
{
    if (type->dynamic)
        return array_count_elements(array, type, &(int32_t){0});
    return array_check_image(array, type, world->module->real_bytes);
}

static diderot_status load_checked(World *world, const char *path, const ValueType *type, Array **array)
{
    Array *loaded = NULL;
    const double began = clock_seconds();
    diderot_status status = (world->options.maps_files ? array_map : array_load)(path, &loaded);
    world->load_seconds += clock_seconds() - began;
    if (status != DIDEROT_OK)
        return status;
    status = check_array(world, loaded, type);
    if (status == DIDEROT_OK)
        *array = loaded;
    else
        array_release(loaded);
    return status;
}

/* For a file that the program's text names. The refusal does not depend on whether there is one. */
static diderot_status load_named(World *world, const char *path, const ValueType *type, Array **array)
{
    return guard_forbids_files() ? fail_forbidden_file(path) : load_checked(world, path, type, array);
}

static diderot_status blame_input(const Input *input, diderot_status status)
{
    return fail(status, "input '%s': %s", input->variable.name, error_message());
}

static diderot_status blame_source(const World *world, Span span, diderot_status status)
{
    const Source *source = &world->module->source;
    const Place place = source_place(source, span.begin);
    return fail(status, "%s:%u:%u: error: %s", source->name, place.line, place.column, error_message());
}

/* Takes over the reference. */
static void replace_array(World *world, uint32_t input, Array *array)
{
    array_release(world->inputs[input].array);
    world->inputs[input] = (InputState){true, array};
    world->has_new_inputs = true;
}

diderot_status world_set_array(World *world, uint32_t input, Array *array)
{
    const Input *declared = &world->module->inputs.items[input];
    const diderot_status status = check_array(world, array, &declared->variable.type);
    if (status != DIDEROT_OK)
        return blame_input(declared, status);
    replace_array(world, input, array_retain(array));
    return DIDEROT_OK;
}

diderot_status world_set_file(World *world, uint32_t input, const char *path)
{
    const Input *declared = &world->module->inputs.items[input];
    Array *array = NULL;
    const diderot_status status = load_checked(world, path, &declared->variable.type, &array);
    if (status != DIDEROT_OK)
        return blame_input(declared, status);
    replace_array(world, input, array);
    return DIDEROT_OK;
}

static diderot_status provide(const World *world, Array *array, const ValueType *type, Span span, Array **place)
{
    const diderot_status status = check_array(world, array, type);
    if (status != DIDEROT_OK)
        return blame_source(world, span, status);
    *place = array_retain(array);
    return DIDEROT_OK;
}

diderot_status world_provide_file(World *world, const char *path, Array *array)
{
    const Module *module = world->module;
    diderot_status status = DIDEROT_OK;
    for (uint32_t n = 0; n < module->images.count && status == DIDEROT_OK; n++) {
        const ImageSlot *slot = &module->images.items[n];
        if (slot->input < 0 && !world->images[n].file && strcmp(slot->file, path) == 0)
            status = provide(world, array, &slot->type, slot->span, &world->images[n].file);
    }
    for (uint32_t n = 0; n < module->sequence_files.count && status == DIDEROT_OK; n++) {
        const SequenceFile *file = &module->sequence_files.items[n];
        if (!world->sequence_files[n] && strcmp(file->file, path) == 0)
            status = provide(world, array, &file->variable.type, file->span, &world->sequence_files[n]);
    }
    return status;
}

Array *world_input_array(const World *world, uint32_t input) { return world->inputs[input].array; }

const void *world_input_value(const World *world, uint32_t input)
{
    const Input *declared = &world->module->inputs.items[input];
    if (takes_array(&declared->variable.type))
        return NULL;
    if (world->inputs[input].is_set)
        return world->values + declared->variable.offset;
    if (declared->default_value)
        return declared->default_value;
    return world->is_started ? world->globals + declared->variable.offset : NULL;
}

/* ---- Loading ---- */

static diderot_status check_required(const World *world)
{
    Text names = {0};
    uint32_t count = 0;
    for (uint32_t n = 0; n < world->module->inputs.count; n++) {
        const Input *input = &world->module->inputs.items[n];
        if (!world->inputs[n].is_set && !input->default_text && !input->default_file)
            text_printf(&names, "%s'%s' (%s)", count++ ? ", " : "", input->variable.name, input->variable.type.text);
    }
    if (count)
        error_set(count > 1 ? "the inputs %s have no default and are not set"
                            : "the input %s has no default and is not set",
                  text_string(&names));
    text_free(&names);
    return count ? DIDEROT_ERR_INPUT : DIDEROT_OK;
}

static bool will_change(const World *world, uint32_t index)
{
    const ImageSlot *slot = &world->module->images.items[index];
    return slot->input >= 0 && world->inputs[slot->input].array != world->images[index].viewed;
}

static const char *image_name(const World *world, uint32_t index)
{
    const ImageSlot *slot = &world->module->images.items[index];
    const char *file = world->images[index].viewed->name;
    return file ? file : world->module->inputs.items[slot->input].variable.name;
}

/* About an image that the world has not seen before. */
static void warn_about_space(World *world, uint32_t index)
{
    const Array *array = world->images[index].next.array;
    const Span span = world->module->images.items[index].span;
    const AnatomicalSpace space = array_space(array);
    if (array->warning)
        warn(world, span, "%s: %s", image_name(world, index), array->warning);
    if (array->has_frame)
        warn(world, span, "%s: its measurement frame is ignored%s", image_name(world, index),
             space ? "; space=RAS or space=LPS applies it" : "");
    if (world->options.space && !space && array->name && array->affine.dim >= 3)
        warn(world, span, "%s names no anatomical space, so it is not turned into %s", array->name,
             space_abbreviation(world->options.space));
    for (uint32_t other = 0; space && other < world->module->images.count; other++) {
        const ImageState *rival = &world->images[other];
        const bool is_settled = rival->next.array && (other < index || !will_change(world, other));
        if (is_settled && array_space(rival->next.array) && array_space(rival->next.array) != space) {
            warn(world, span, "%s is in %s space, but %s is in %s; space=RAS or space=LPS turns both into one",
                 image_name(world, index), space_abbreviation(space), image_name(world, other),
                 space_abbreviation(array_space(rival->next.array)));
            return;
        }
    }
}

static diderot_status load_image(World *world, uint32_t index)
{
    const ImageSlot *slot = &world->module->images.items[index];
    ImageState *image = &world->images[index];
    diderot_status status = DIDEROT_OK;
    if (slot->input < 0 && !image->file)
        status = load_named(world, slot->file, &slot->type, &image->file);
    if (status != DIDEROT_OK)
        return blame_source(world, slot->span, status);
    Array *array = slot->input < 0 ? image->file : world->inputs[slot->input].array;
    const uint64_t version = atomic_load(&array->version);
    if (array == image->viewed && version == image->version)
        return DIDEROT_OK;

    const double began = clock_seconds();
    Image next;
    Array *turned = NULL;
    status = array_in_space(array, world->options.space, &turned);
    if (status == DIDEROT_OK)
        status = array_as_image(turned, &slot->type, world->module->real_bytes, &next);
    array_release(turned);
    world->view_seconds += clock_seconds() - began;
    if (status != DIDEROT_OK)
        return slot->input < 0 ? status : blame_input(&world->module->inputs.items[slot->input], status);
    const bool is_new = array != image->viewed;
    array_release(image->next.array);
    array_release(image->viewed);
    image->next = next;
    image->viewed = array_retain(array);
    image->version = version;
    world->formats[index] = next.format;
    image->has_changed = true;
    if (is_new)
        warn_about_space(world, index);
    return DIDEROT_OK;
}

diderot_status world_load(World *world, const ImageFormat **formats)
{
    const Module *module = world->module;
    *formats = world->formats;
    pool_prepare(world->options.threads);
    diderot_status status = check_required(world);
    for (uint32_t n = 0; n < module->inputs.count && status == DIDEROT_OK; n++) {
        const Input *input = &module->inputs.items[n];
        if (input->default_file && !world->inputs[n].array)
            status = load_named(world, input->default_file, &input->variable.type, &world->inputs[n].array);
        if (status != DIDEROT_OK)
            return blame_source(world, input->span, blame_input(input, status));
    }
    for (uint32_t n = 0; n < module->sequence_files.count && status == DIDEROT_OK; n++) {
        const SequenceFile *file = &module->sequence_files.items[n];
        if (!world->sequence_files[n])
            status = load_named(world, file->file, &file->variable.type, &world->sequence_files[n]);
        if (status != DIDEROT_OK)
            return blame_source(world, file->span, status);
    }
    for (uint32_t n = 0; n < module->images.count && status == DIDEROT_OK; n++)
        status = load_image(world, n);
    return status;
}

/* ---- Starting ---- */

void inputs_bind_images(World *world)
{
    for (uint32_t n = 0; n < world->module->images.count; n++) {
        ImageState *image = &world->images[n];
        array_release(image->current.array);
        image->current = image->next;
        array_retain(image->current.array);
        world->views[n] = image->current.view;
        if (image->has_changed)
            grids_forget(world, n);
        image->has_checksum &= !image->has_changed;
        image->has_changed = false;
    }
}

static diderot_status store_sequence(World *world, const Variable *variable, const Array *array)
{
    int32_t count = 0;
    const diderot_status status = array_count_elements(array, &variable->type, &count);
    if (status != DIDEROT_OK || !count)
        return status;
    Sequence sequence = {0};
    char *elements = heap_extend(&world->heap, &global_worker(world)->cursor, &sequence, SIDE_BACK, count,
                                 (uint32_t)value_bytes(&variable->type));
    if (!elements)
        return fail_out_of_memory();
    array_copy_elements(array, &variable->type, elements);
    memcpy(world->globals + variable->offset, &sequence, sizeof sequence);
    return DIDEROT_OK;
}

diderot_status inputs_store(World *world)
{
    const Module *module = world->module;
    memcpy(world->globals, world->values, module->globals_bytes);
    world->has_new_inputs = false;
    diderot_status status = DIDEROT_OK;
    for (uint32_t n = 0; n < module->inputs.count && status == DIDEROT_OK; n++) {
        const Input *input = &module->inputs.items[n];
        const InputState *state = &world->inputs[n];
        if (input->variable.type.kind == VALUE_IMAGE)
            continue;
        const int32_t is_given = state->is_set || state->array;
        memcpy(world->globals + input->given_offset, &is_given, sizeof is_given);
        if (state->array)
            status = store_sequence(world, &input->variable, state->array);
    }
    for (uint32_t n = 0; n < module->sequence_files.count && status == DIDEROT_OK; n++)
        status = store_sequence(world, &module->sequence_files.items[n].variable, world->sequence_files[n]);
    return status;
}
