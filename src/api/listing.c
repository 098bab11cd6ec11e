/* A program as text, at each stage of the compiler. */
#include <unistd.h>

#include "api/devices.h"
#include "api/internal.h"
#include "base/mode.h"
#include "image/file.h"
#include "image/view.h"
#include "runtime/inspect.h"

typedef struct {
    const diderot_world *world;
    diderot_internal_stage stage;
    Arena scratch;
    Text text;
} Listing;

static ImageFormat floats_in_file_order(uint32_t dim)
{
    ImageFormat format = {.sample = SAMPLE_F32, .has_rows = true};
    for (uint32_t axis = 0; axis < dim; axis++)
        format.axes[axis] = (uint8_t)axis;
    return format;
}

/* Leaves `*array` NULL if the image is not set and has no file that exists. */
static diderot_status find_image(const diderot_world *world, const ImageSlot *slot, Array **array)
{
    const char *file = slot->file;
    if (slot->input >= 0) {
        *array = diderot_array_retain(world_input_array(world->runtime, (uint32_t)slot->input));
        file = program_module(world->program)->inputs.items[slot->input].default_file;
    } else {
        const ImageSlot *first = program_module(world->program)->images.items;
        *array = diderot_array_retain(world_image_file(world->runtime, (uint32_t)(slot - first)));
    }
    return !*array && file && !guard_forbids_files() && access(file, F_OK) == 0 ? array_load(file, array) : DIDEROT_OK;
}

static diderot_status guess_format(const diderot_world *world, const ImageSlot *slot, ImageFormat *format)
{
    Array *array = NULL;
    Image image = {.format = floats_in_file_order(slot->type.dim)};
    diderot_status status = find_image(world, slot, &array);
    if (!status && array)
        status = array_as_image(array, &slot->type, program_module(world->program)->real_bytes, &image);
    *format = image.format;
    if (!status)
        array_release(image.array);
    array_release(array);
    return status;
}

static diderot_status list_machine_code(Listing *listing)
{
    const diderot_world *world = listing->world;
    const Module *module = program_module(world->program);
    ImageFormat *formats = arena_array(&listing->scratch, ImageFormat, module->images.count);
    diderot_status status = DIDEROT_OK;
    for (uint32_t i = 0; i < module->images.count && !status; i++)
        status = guess_format(world, &module->images.items[i], &formats[i]);
    if (status)
        return status;
    if (listing->stage >= DIDEROT_STAGE_SPIRV)
        return list_kernels(&listing->scratch, world->program->scalar, formats, &world->options,
                            listing->stage == DIDEROT_STAGE_PTX ? DEVICE_CODE_PTX : DEVICE_CODE_SPIRV, &listing->text);
    const BackendOptions options = backend_options(&world->options);
    const ListingKind kind = listing->stage == DIDEROT_STAGE_LLVM ? LISTING_LLVM : LISTING_ASSEMBLY;
    return backend_list(world->program->scalar, formats, &options, kind, &listing->text);
}

/* A program does not keep its EIN, so this translates it again. */
static diderot_status list_ein(Listing *listing)
{
    const diderot_program *program = listing->world->program;
    Diagnostics found = {.arena = &listing->scratch, .source = program_module(program)->source};
    return translate(&found, &program->options, &listing->text) ? DIDEROT_OK : diagnostics_fail(&found);
}

static diderot_status list(void *job)
{
    Listing *listing = job;
    switch (listing->stage) {
    case DIDEROT_STAGE_EIN: return list_ein(listing);
    case DIDEROT_STAGE_LLVM:
    case DIDEROT_STAGE_ASM:
    case DIDEROT_STAGE_SPIRV:
    case DIDEROT_STAGE_PTX: return list_machine_code(listing);
    case DIDEROT_STAGE_SCALAR: scalar_print_program(&listing->scratch, listing->world->program->scalar, &listing->text);
    }
    return DIDEROT_OK;
}

diderot_status diderot_internal_list(diderot_world *world, diderot_internal_stage stage, char **listing)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_list, world, stage, listing);
    Listing made = {.world = world, .stage = stage};
    Guard guard;
    world_guard_begin(world, &guard);
    diderot_status status = with_arena(&made.scratch, list, &made);
    arena_free(&made.scratch);
    if (!status && made.text.failed)
        status = fail_out_of_memory();
    status = world_guard_end(world, &guard, status);
    if (status)
        text_free(&made.text);
    *listing = made.text.bytes;
    return status;
}
