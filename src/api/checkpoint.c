/* Checkpoints. Resuming is a kind of start, and so is in world.c. */
#include <string.h>

#include "api/checkpoint.h"
#include "api/internal.h"
#include "base/mode.h"

static int compare_names(const char *a, const char *b)
{
    const size_t a_length = strcspn(a, "="), b_length = strcspn(b, "=");
    const int order = strncmp(a, b, a_length < b_length ? a_length : b_length);
    return order ? order : (a_length > b_length) - (a_length < b_length);
}

/* In order of name, and the last of each name, so that the order of the options does not matter. */
static void describe_constants(const Options *options, Text *out)
{
    const char *const *constants = options->constants.items;
    const uint32_t count = options->constants.count;
    for (uint32_t previous = count, next = count;; previous = next, next = count) {
        for (uint32_t n = 0; n < count; n++)
            if ((previous == count || compare_names(constants[n], constants[previous]) > 0) &&
                (next == count || compare_names(constants[n], constants[next]) <= 0))
                next = n;
        if (next == count)
            break;
        text_printf(out, "%s%s", out->length ? "; " : "", constants[next]);
    }
    text_printf(out, "%s", out->length ? "" : "not given");
}

diderot_status diderot_internal_check_checkpoints(const diderot_world *world)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_check_checkpoints, world);
    const Module *module = program_module(world->program);
    if (!module->strand_name)
        return fail(DIDEROT_ERR_STATE, "%s has no strand, so it has no run to checkpoint", module->source.name);
    if (world->options.device.is_opencl)
        return fail(DIDEROT_ERR_ARGUMENT, "checkpoints have no form for an OpenCL device; use device=cpu");
    if (world->options.trace)
        return fail(DIDEROT_ERR_ARGUMENT, "a trace holds a whole run, so checkpoints do not go with option 'trace'");
    return DIDEROT_OK;
}

diderot_status resume_world(diderot_world *world, const Code *code, const char *path)
{
    Text constants = {0};
    describe_constants(&world->options, &constants);
    const diderot_status status = constants.failed
                                      ? fail_out_of_memory()
                                      : world_resume(world->runtime, code, &(Checkpoint){path, constants.bytes});
    text_free(&constants);
    return status;
}

diderot_status diderot_world_checkpoint(diderot_world *world, const char *path)
{
    IN_OWN_MODE;
    REQUIRE(world);
    REQUIRE(path);
    ENSURE_STACK(diderot_world_checkpoint, world, path);
    diderot_status status = diderot_internal_check_checkpoints(world);
    if (!status)
        status = require_started(world);
    if (status)
        return status;
    Text constants = {0};
    describe_constants(&world->options, &constants);
    world->is_busy = true;
    Guard guard;
    world_guard_begin(world, &guard);
    status = constants.failed ? fail_out_of_memory()
                              : world_checkpoint(world->runtime, &(Checkpoint){path, constants.bytes});
    status = world_guard_end(world, &guard, status);
    world->is_busy = false;
    text_free(&constants);
    return status;
}

diderot_status diderot_internal_expect_checkpoints(diderot_world *world, uint64_t *furthest, uint64_t *printed)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_expect_checkpoints, world, furthest, printed);
    const RunPosition position = world_position(world->runtime);
    *furthest = position.furthest;
    *printed = position.printed;
    return world_expect_checkpoints(world->runtime);
}
