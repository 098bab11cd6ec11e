/* Dividing work between the ranks of a job. */
#include "api/handles.h"
#include "api/internal.h"
#include "base/pool.h"

void diderot_internal_share_cpus(uint32_t processes) { pool_share_cpus(processes); }

void diderot_internal_divide(diderot_world *world, const Ranks *ranks) { world_divide(world->runtime, ranks); }
