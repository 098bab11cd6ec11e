/* Numbered files as one image with one more axis: slices as a volume, or volumes as a series in time. */
#pragma once

#include "image/array.h"

/* Whether `path` is a folder, or else names no file but has a wildcard or a `%d`. */
bool is_series(const char *path);
/* `load` reads one file, and names it in its messages. Those of this function leave it to the caller to name `path`. */
diderot_status series_load(const char *path, diderot_status (*load)(const char *path, Array **array), Array **array);
