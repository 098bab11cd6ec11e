/* Starting a world from a checkpoint. */
#pragma once

#include "api/handles.h"
#include "runtime/checkpoint/checkpoint.h"

/* In place of world_start. */
diderot_status resume_world(diderot_world *world, const Code *code, const char *path);
