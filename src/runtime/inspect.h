/* What an interactive host asks of a world. */
#pragma once

#include "runtime/world.h"

/* Returns a borrowed array, or NULL. */
typedef diderot_array *FileSource(void *context, const char *path, bool is_image);
/* Asks `source` for each file that world_load would read. */
void world_supply_files(World *world, FileSource *source, void *context);

/* What the world holds of the file that one of `Module.images` names. Borrowed; NULL until it is read or supplied. */
diderot_array *world_image_file(const World *world, uint32_t image);

/* After a start. An iterator over a sequence counts from 0. */
void world_iterator_range(const World *world, uint32_t axis, int64_t *first, int64_t *count);
/* After world_output: whether the strand at that place in an output of SET_ALL is still running. */
diderot_status world_strand_is_active(const World *world, uint64_t place, bool *is_active);
