/* The file formats. A new one is a file of its own and rows in the tables of load.c and save.c. All of this runs in the
 * C locale, and its messages leave it to the caller to name the file. */
#pragma once

#include "image/contents.h"
#include "image/reader.h"
#include "image/writer.h"

/* Starts at the beginning of the file. The caller releases `*array` even after a failure. */
typedef diderot_status Load(Reader *reader, Array **array);
Load metaimage_load, nifti_load, npy_load, nrrd_load, png_load, pnm_load, table_load, tiff_load, vti_load,
    vtk_legacy_load;

/* Also adds to `names` those that a heading gives the columns of numbers, each with its NUL. */
diderot_status table_load_with_names(Reader *reader, Array **array, Text *names);

/* For formats that start with no fixed text. `head` has the file's first bytes, and then zeros. */
bool metaimage_is_next(const char *head);
bool nifti_is_next(const char *head);
/* Whether `path` is an .img file with a header beside it. Free `header_path` in any case. */
bool nifti_find_header(const char *path, Text *header_path);

/* Opens its files in `writer`, and leaves it to the caller to commit them. */
typedef diderot_status Save(const Contents *contents, const char *path, Writer *writer);
Save csv_save, nifti_save, nifti_save_compressed, npy_save, nrrd_save, nrrd_save_detached, png_save, pnm_save,
    table_save, vti_save, vtp_save;

/* Prints the fewest digits that read back as the same float or double. */
void print_real(FILE *file, SampleType sample, double value);
