/* Replaying one strand in a twin of a world. */
#pragma once

#include <diderot/follow.h>

#include "base/observation.h"
#include "runtime/world.h"

typedef struct {
    const char *strand; /* as a user names it; NULL for the one that made the world fail */
    uint64_t max_steps; /* 0 for no limit */
    const Code *code;   /* for the CPU */
    const Code *observed;
    const Observation *observation; /* of OBSERVE_VALUES */
    const struct HostFunction *host_functions;
    diderot_follow_callback *callback; /* may be NULL */
    void *context;
} Replay;

/* Call world_load just before; the code must suit its formats. If the strand fails for a NaN in an output, the error's
 * message ends with a note on where that was made. world_cancel on `world` stops it. */
diderot_status world_replay(World *world, const Replay *replay);

/* Whether the world's last failure was a strand's NaN in an output. Only rank 0 is to explain it. */
bool world_failed_for_nan(const World *world);
