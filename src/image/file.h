/* Loading and saving arrays. All of it may be called from any thread, and messages name the file. */
#pragma once

#include "image/array.h"

/* The content tells the format. The path `-` is standard input, a folder or a pattern is a stack of files, and
 * FILE:NAME picks one of the arrays of a VTK file. */
diderot_status array_load(const char *path, Array **array);
/* The same, but raw samples in the host's byte order are mapped into memory and not read. */
diderot_status array_map(const char *path, Array **array);

/* The extension picks the format, NRRD if it names none; the path `-` is NRRD on standard output. A file is replaced
 * only once the new one is complete.
 *
 * Dynamic sequences are lines in .csv and .vtp. Otherwise they go to two files, with `-len` and `-data` put before the
 * extension (`.nrrd` is added if the path has none that names a format). If they are all empty the second is not
 * written, and the caller may want to warn. */
diderot_status array_save(const Array *array, const char *path);
/* The same, with `suffix` also put before the extension: `out-0004.nrrd`, `out-len-0004.nrrd`. */
diderot_status array_save_with_suffix(const Array *array, const char *path, const char *suffix);

/* Fails now if array_save is sure to fail after the run: the folder is missing or read-only, or the format cannot hold
 * an output of `type` whose strands have `strand_rank` axes. */
diderot_status array_check_save(const char *path, const ValueType *type, uint32_t strand_rank);
/* Fails unless `extension`, with no dot, names a format that can hold such an output. */
diderot_status array_check_extension(const char *extension, const ValueType *type, uint32_t strand_rank);
