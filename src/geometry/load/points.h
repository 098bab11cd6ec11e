/* Files that operators take as points. */
#pragma once

#include "image/array.h"

/* By its extension: a mesh's file, but no table. */
bool is_cells_file(const char *path);

/* A mesh's points; or a table's columns x, y and perhaps z, if it names them; or else the whole array. `*left_out`
 * counts the columns of numbers that are no coordinates. */
diderot_status points_load(const char *path, Array **points, int64_t *left_out);
