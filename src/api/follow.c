/* Replaying one strand. */
#include <stdlib.h>
#include <string.h>

#include "api/calls.h"
#include "api/watching.h"
#include "base/mode.h"
#include "runtime/calls.h"
#include "runtime/watching/replay.h"

static diderot_status compile_and_replay(diderot_world *world, Replay replay)
{
    Options on_cpu = world->options;
    on_cpu.device = (struct DeviceChoice){0};
    const ImageFormat *formats = NULL;
    ObservedCode observed = {0};
    Guard guard;
    world_guard_begin(world, &guard);
    diderot_status status = world_load(world->runtime, &formats);
    if (!status)
        status = specialize(world->program, world->options.device.is_opencl ? &on_cpu : &world->options, formats,
                            &replay.code, &(bool){false});
    if (!status)
        status = observed_compile(world, formats, OBSERVE_VALUES, &observed);
    replay.observed = observed.code;
    replay.observation = &observed.observation;
    if (!status)
        status = world_replay(world->runtime, &replay);
    observed_free(&observed);
    return world_guard_end(world, &guard, status);
}

/* The host has not asked for its functions to be called again. If the inputs have changed since the start, the replay
 * ends in some other way and explains nothing. */
void explain_nan(diderot_world *world)
{
    char *original = world_failed_for_nan(world->runtime) && !world->externs ? strdup(error_message()) : NULL;
    if (!original)
        return;
    if (compile_and_replay(world, (Replay){0}) != DIDEROT_ERR_RUN ||
        strncmp(error_message(), original, strlen(original)) != 0)
        error_set("%s", original);
    free(original);
}

diderot_status diderot_world_follow(diderot_world *world, const char *strand, uint64_t max_steps,
                                    diderot_follow_callback *callback, void *context)
{
    IN_OWN_MODE;
    REQUIRE(world);
    REQUIRE(strand);
    REQUIRE(callback);
    ENSURE_STACK(diderot_world_follow, world, strand, max_steps, callback, context);
    if (!program_module(world->program)->strand_name)
        return fail(DIDEROT_ERR_STATE, "%s has no strand to follow", program_module(world->program)->source.name);
    diderot_status status = require_idle(world);
    if (!status)
        status = externs_check(world);
    if (status)
        return status;
    HostFunction *functions = NULL;
    status = externs_as_set(world, &functions);
    world->is_busy = true;
    if (!status)
        status = compile_and_replay(world, (Replay){strand, max_steps, .host_functions = functions, callback, context});
    world->is_busy = false;
    free(functions);
    return status;
}
