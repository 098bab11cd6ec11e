/* What the commands need beyond the public header. It is not installed, and promises nothing to anyone else. */
#pragma once

#include <diderot/diderot.h>

#include "api/ranks.h"
#include "api/repl.h"
#include <diderot/mesh.h>
#include <diderot/source.h>

/* Seconds since some fixed moment. */
DIDEROT_API double diderot_internal_seconds(void);

/* ---- Options and names ---- */

/* Lines that describe the options, to free with free(). NULL when memory runs out. */
DIDEROT_API char *diderot_internal_options_help(void);
/* The one of `names` that `wanted` was probably meant to be, or NULL. */
DIDEROT_API const char *diderot_internal_near_miss(const char *wanted, const char *const *names, size_t count);

/* ---- Inputs and outputs ---- */

/* diderot_world_set_text, for a value that comes as one word or as one word for each scalar. */
DIDEROT_API diderot_status diderot_internal_set_words(diderot_world *world, const char *input, const char *const *words,
                                                      size_t count);
/* diderot_world_output, without the active strands of a collection. */
DIDEROT_API diderot_status diderot_internal_final_output(diderot_world *world, const char *name, diderot_array **array);
/* Fails if saving that output to `path` is sure to fail. */
DIDEROT_API diderot_status diderot_internal_check_save(const diderot_program *program, const char *name,
                                                       const char *path);
/* The same for a mesh with cells of that kind. */
DIDEROT_API diderot_status diderot_internal_check_mesh_save(diderot_cell_kind kind, const char *path);
/* By its extension; a table is none. */
DIDEROT_API bool diderot_internal_is_mesh_file(const char *path);
/* diderot_array_save, with `suffix` put before the extension. */
DIDEROT_API diderot_status diderot_internal_save(const diderot_array *array, const char *path, const char *suffix);
/* After a start: fails if diderot_array_like will for the world's outputs. */
DIDEROT_API diderot_status diderot_internal_check_like(const diderot_world *world, const diderot_array *image);
/* Replaces the file only when the new one is complete. */
DIDEROT_API diderot_status diderot_internal_write_file(const char *path, const void *bytes, size_t size);
/* Fails now if that is sure to. */
DIDEROT_API diderot_status diderot_internal_check_writable(const char *path);
DIDEROT_API bool diderot_internal_is_mapped(const diderot_array *array);
/* Lines that describe an array, to free with free(). */
DIDEROT_API diderot_status diderot_internal_summarize(const diderot_array *array, char **summary);
/* Writes the file that the `stats` option names now, and not when the world is freed. */
DIDEROT_API diderot_status diderot_internal_save_stats(diderot_world *world);
/* Before a start: keeps the trace open after the last step, and keeps quiet if it cannot be written. */
DIDEROT_API void diderot_internal_hold_trace(diderot_world *world);
/* Completes the trace now, if there is one, and tells whether all of it was written. */
DIDEROT_API diderot_status diderot_internal_finish_trace(diderot_world *world);

/* Before the world starts: orders the prints of independent strands by step first, like those of any others. */
DIDEROT_API void diderot_internal_print_by_step(diderot_world *world);

/* Counts time between two runs against their limit. */
DIDEROT_API void diderot_internal_spend(diderot_world *world, double seconds);

/* ---- Checkpoints ---- */

/* Fails if the world's program or options rule them out. */
DIDEROT_API diderot_status diderot_internal_check_checkpoints(const diderot_world *world);
/* After a start: makes cancelling a pause that changes nothing, not even the order of prints. Stores the most steps
 * that any strand has taken, and the bytes that the run has printed. */
DIDEROT_API diderot_status diderot_internal_expect_checkpoints(diderot_world *world, uint64_t *furthest,
                                                               uint64_t *printed);

/* ---- Operators ---- */

/* Makes the source's contours and extremum graphs collective, unless `ranks` is NULL. Only rank 0 then gets a mesh or a
 * graph, or writes a file. */
DIDEROT_API diderot_status diderot_internal_divide_source(diderot_source *source, const Ranks *ranks);

/* ---- Extremum graphs ---- */

/* These two fail now if diderot_graph_save or diderot_graph_simplify is sure to fail later. */
DIDEROT_API diderot_status diderot_internal_check_graph_save(const char *path);
DIDEROT_API diderot_status diderot_internal_check_thresholds(const char *const *settings);
/* Whether diderot_stream_extremum_graph writes that format. */
DIDEROT_API bool diderot_internal_can_stream_graph(const char *path);
/* Whether the file starts as an .extrema file does. */
DIDEROT_API bool diderot_internal_is_graph_file(const char *path);
/* Only the first stage of diderot_extremum_graph: stores how many parts each point's higher neighbours fall into, with
 * axis 0 fastest. */
DIDEROT_API diderot_status diderot_internal_classify(diderot_array *image, const char *const *settings,
                                                     const char *const *options, uint8_t *parts);

/* ---- Pictures ---- */

/* Fails now if the settings of a layer or of a picture are sure to fail later. */
DIDEROT_API diderot_status diderot_internal_check_render(const char *const *style, const char *const *shot);

/* ---- For diderotc ---- */

/* The size of the program's `real` or `int`. */
DIDEROT_API size_t diderot_internal_scalar_bytes(const diderot_program *program, diderot_kind kind);
/* Fails if an image that the program names, other than an input's default, is missing or unsuitable. */
DIDEROT_API diderot_status diderot_internal_check_images(const diderot_program *program);

/* ---- Listings ---- */

/* What `diderot devices` shows, to free with free(). NULL when memory runs out. */
DIDEROT_API char *diderot_internal_list_devices(void);

typedef enum {
    DIDEROT_STAGE_EIN,
    DIDEROT_STAGE_SCALAR,
    DIDEROT_STAGE_LLVM,
    DIDEROT_STAGE_ASM,
    DIDEROT_STAGE_SPIRV,
    DIDEROT_STAGE_PTX
} diderot_internal_stage;

/* The world's program at one stage of the compiler, to free with free(). Machine code is for the images that are set or
 * whose files exist, and for float samples in file order otherwise. */
DIDEROT_API diderot_status diderot_internal_list(diderot_world *world, diderot_internal_stage stage, char **listing);
