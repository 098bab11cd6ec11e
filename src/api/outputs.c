/* Fetching a world's outputs. */
#include "api/handles.h"
#include "api/internal.h"
#include "base/mode.h"
#include "image/file.h"

static const ValueType *output_type(const diderot_program *program, const Port *output)
{
    return &program_module(program)->state.items[output->index].variable.type;
}

static diderot_status find_ready_output(const diderot_world *world, const char *name, const Port **output)
{
    const diderot_status status = find_output(world->program, name, output);
    return status ? status : require_started(world);
}

static diderot_status gather(diderot_world *world, const char *name, StrandSet set, diderot_array **array)
{
    const Port *output = NULL;
    const diderot_status status = find_ready_output(world, name, &output);
    if (status)
        return status;
    Guard guard;
    world_guard_begin(world, &guard);
    return world_guard_end(world, &guard, world_output(world->runtime, output->index, set, array));
}

diderot_status diderot_world_output(diderot_world *world, const char *name, diderot_array **array)
{
    IN_OWN_MODE;
    REQUIRE(array);
    *array = NULL;
    REQUIRE(world);
    ENSURE_STACK(diderot_world_output, world, name, array);
    return gather(world, name, SET_ALL, array);
}

diderot_status diderot_internal_final_output(diderot_world *world, const char *name, diderot_array **array)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_final_output, world, name, array);
    return gather(world, name, SET_STABLE, array);
}

diderot_status diderot_world_output_into(diderot_world *world, const char *name, void *buffer, size_t capacity,
                                         size_t *size)
{
    IN_OWN_MODE;
    if (size)
        *size = 0;
    REQUIRE(world);
    ENSURE_STACK(diderot_world_output_into, world, name, buffer, capacity, size);
    const Port *output = NULL;
    const diderot_status status = find_ready_output(world, name, &output);
    if (status)
        return status;
    const ValueType *type = output_type(world->program, output);
    if (type->dynamic)
        return fail(DIDEROT_ERR_ARGUMENT, "output '%s' is a dynamic sequence, so fetch it as an array",
                    output->about.name);

    const WorldStats counts = world_stats(world->runtime);
    const size_t needed = (counts.active + counts.stable) * type->width * sample_bytes(value_sample(type));
    if (size)
        *size = needed;
    if (!buffer)
        return DIDEROT_OK;
    if (capacity < needed)
        return fail(DIDEROT_ERR_ARGUMENT, "output '%s' needs %zu bytes, but the buffer has %zu", output->about.name,
                    needed, capacity);
    Guard guard;
    world_guard_begin(world, &guard);
    return world_guard_end(world, &guard, world_output_into(world->runtime, output->index, SET_ALL, buffer, needed));
}

diderot_status diderot_internal_check_save(const diderot_program *program, const char *name, const char *path)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_check_save, program, name, path);
    const Port *output = NULL;
    const diderot_status status = find_output(program, name, &output);
    const uint32_t grid_rank = (uint32_t)diderot_program_grid_rank(program);
    return status ? status : array_check_save(path, output_type(program, output), grid_rank ? grid_rank : 1);
}
