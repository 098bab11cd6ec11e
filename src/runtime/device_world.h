/* Strands on a device. Global code stays on the host, and the rest of the world is as ever. */
#pragma once

#include "runtime/world.h"

typedef struct DeviceWorld DeviceWorld;

/* Call when the globals and the tiling are ready. */
diderot_status device_world_start(World *world);
diderot_status device_world_run(World *world);
/* Fills the columns of the strands that have not run yet. */
diderot_status device_world_create_all(World *world);
diderot_status device_world_output(World *world, uint32_t index, StrandSet set, diderot_array **array);
/* As world_strand_is_active. */
diderot_status device_world_is_active(const World *world, uint64_t place, bool *is_active);
void device_world_free(DeviceWorld *device);
