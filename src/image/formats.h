/* The file formats. A new one is a file of its own and rows in the tables of load.c and save.c. All of this runs in the
 * C locale, and its messages leave it to the caller to name the file. */
#pragma once

#include "image/contents.h"
#include "image/reader.h"
#include "image/writer.h"

/* Starts at the beginning of the file. The caller releases `*array` even after a failure. */
typedef diderot_status Load(Reader *reader, Array **array);
Load nrrd_load, png_load, pnm_load, table_load;

/* Opens its files in `writer`, and leaves it to the caller to commit them. */
typedef diderot_status Save(const Contents *contents, const char *path, Writer *writer);
Save nrrd_save, nrrd_save_detached, png_save, pnm_save, table_save;

/* Prints the fewest digits that read back as the same float or double. */
void print_real(FILE *file, SampleType sample, double value);
