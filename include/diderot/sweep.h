/** Runs one program on many sets of inputs, and keeps the results in a folder. The rules of diderot.h hold here too.
 *
 *  Make a sweep, give it values, open a folder and run it. Each call that gives values multiplies the cases so far by
 *  its own, and the last one varies fastest. Use a sweep from one thread at a time, except where a call says more. */
#ifndef DIDEROT_SWEEP_H
#define DIDEROT_SWEEP_H

#include <diderot/diderot.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct diderot_sweep diderot_sweep;

/** Starts with one case, in which every input has its default. `options` is as for diderot_world_new(), and its
 *  `threads` are those of the whole sweep. */
DIDEROT_API diderot_status diderot_sweep_new(diderot_program *program, const char *const *options,
                                             diderot_sweep **sweep);
DIDEROT_API void diderot_sweep_free(diderot_sweep *sweep);

/* ---- Cases ---- */

/** Gives an input one value or several, as typed on a command line. For a string or a file, each of the `count` words
 *  is a value. Other words hold scalars between spaces or commas, of which a value takes as many as it needs. A number
 *  may be a range: `FROM:TO`, `FROM:TO:STEP` or `FROM:TO/COUNT`, both ends included. */
DIDEROT_API diderot_status diderot_sweep_vary(diderot_sweep *sweep, const char *input, size_t count,
                                              const char *const *words);

/** Gives a table with a case in each row. A column is named for an input, or is "label". `cells` holds row after row,
 *  as diderot_world_set_text() takes values; NULL stands for the input's default. */
DIDEROT_API diderot_status diderot_sweep_add_table(diderot_sweep *sweep, size_t columns, const char *const *names,
                                                   size_t rows, const char *const *cells);
/** Reads such a table from a CSV file, whose first row has the names. */
DIDEROT_API diderot_status diderot_sweep_read_table(diderot_sweep *sweep, const char *path);

/** Makes `array` stand for the file `name`, which is then not read. The array is retained, and must not change. */
DIDEROT_API diderot_status diderot_sweep_name_array(diderot_sweep *sweep, const char *name, diderot_array *array);

/* ---- Running ---- */

/** Fixes the cases, and takes a folder for them, making it if need be. What an earlier run of the same sweep finished
 *  there is kept, and what failed is tried again. Returns DIDEROT_ERR_FILE if the folder holds anything else or is in
 *  use by another process.
 *
 *  `settings` is NULL or a NULL-terminated list of:
 *  - "format=EXTENSION": of the outputs' files; nrrd by default, and for outputs that this format cannot hold;
 *  - "steps=N": stop each case after N steps;
 *  - "sheet=OUTPUT" or "sheet=off": what the contact sheet shows; by default the first output that is a picture;
 *  - "base=FOLDER": where the names of input files start from, in place of the current folder;
 *  - "assist": another process has the same sweep open there, and this one only calls diderot_sweep_run_case(). */
DIDEROT_API diderot_status diderot_sweep_open(diderot_sweep *sweep, const char *folder, const char *const *settings);

/** `finished` counts the cases that have succeeded, in this run or an earlier one, and those that have `failed`. */
typedef void diderot_sweep_callback(void *context, size_t finished, size_t failed);

/** Runs the pending cases, small ones side by side, and then calls diderot_sweep_finish(), even if it was cancelled. A
 *  case that fails is recorded, and is no failure of this call. Unless it is NULL, `progress` is called on the calling
 *  thread at the start, at the end and several times a second. It may not use the sweep, except to cancel it. */
DIDEROT_API diderot_status diderot_sweep_run(diderot_sweep *sweep, diderot_sweep_callback *progress, void *context);

/** Runs and records one case, for a host with a scheduler of its own, on one thread unless `threads` was given. Stores
 *  whether it succeeded in `*succeeded` unless that is NULL. Any number of threads may run different cases at once. */
DIDEROT_API diderot_status diderot_sweep_run_case(diderot_sweep *sweep, size_t number, bool *succeeded);

/** Takes in what other processes have recorded, writes the index and the contact sheet, and lets go of the
 *  folder. The results can then be read, but nothing more can be run. */
DIDEROT_API diderot_status diderot_sweep_finish(diderot_sweep *sweep);

/** Makes runs in progress and all later ones return DIDEROT_CANCELLED soon. It may come from any thread, from a
 *  callback or from a signal handler. */
DIDEROT_API void diderot_sweep_cancel(diderot_sweep *sweep);

/* ---- Results ---- */

typedef enum diderot_case_status {
    DIDEROT_CASE_PENDING = 0,
    DIDEROT_CASE_OK = 1,
    DIDEROT_CASE_FAILED = 2,
} diderot_case_status;

/** Only the library makes these, and later versions may add fields at the end. */
typedef struct diderot_case {
    diderot_case_status status;
    size_t turn; /**< Its place in an order that keeps the cases of each input file together. */
    double run_seconds;
    const char *error, *warning; /**< "" if there is none. */
    const char *files;           /**< Their names in the folder, between spaces. */
} diderot_case;

DIDEROT_API size_t diderot_sweep_case_count(const diderot_sweep *sweep);
/** Cases are numbered from 0. NULL if there is no such case or the sweep is not open. Valid until the case is run or
 *  the sweep is finished. */
DIDEROT_API const diderot_case *diderot_sweep_case(const diderot_sweep *sweep, size_t number);
/** The text that a case gives an input or "label", or NULL if it gives none. */
DIDEROT_API const char *diderot_sweep_value(const diderot_sweep *sweep, size_t number, const char *name);
/** The name in the folder of a page of the contact sheet, counted from 0. NULL past the last. */
DIDEROT_API const char *diderot_sweep_sheet(const diderot_sweep *sweep, size_t page);

#ifdef __cplusplus
}
#endif

#endif
