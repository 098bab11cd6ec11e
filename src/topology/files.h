/* The files of a graph. Messages name the file. */
#pragma once

#include <stdio.h>

#include "topology/graph.h"

/* Whether the path names a format that holds the tables themselves: .extrema, or CSV. */
bool tables_can_save(const char *path);
/* Goes through the columns in pieces, so they may be on disk. */
diderot_status tables_save(Tables *tables, const char *path);

/* Whether the file starts as an .extrema file does. */
bool graph_is_in_file(const char *path);
/* On failure it may leave a graph to release. */
diderot_status graph_load(const char *path, Graph **graph);

/* In the C locale. Failures to write wait for writer_flush. */
/* `context` is the tables. */
diderot_status tables_write_csv(FILE *file, void *context);
