/* Files of meshes and points, as the input of a command. */
#pragma once

#include "cli/operator.h"

/* The points in the file `path`; `*points` stays NULL if that is. */
ExitStatus load_points(const OperatorLine *given, const char *path, diderot_array **points);

/* The source of the mesh in the line's file, with the array that --values names. If it `needs_values`, a mesh with
 * just one array of numbers needs no flag. */
ExitStatus load_mesh_source(const OperatorLine *given, bool needs_values, diderot_source **source);

/* Such as "triangles"; NULL for bare points. */
const char *cells_word(const diderot_mesh *mesh);
int64_t count_cells(const diderot_mesh *mesh);

/* The lines of `diderot info`. */
ExitStatus show_mesh(const char *path, bool is_first);
