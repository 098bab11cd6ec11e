/** libdiderot-jit: compiles and runs Diderot programs at run time.
 *
 *  Compile source text into a program, make a world from it, set the world's inputs, start it, run it and fetch its
 *  outputs as arrays.
 *
 *  Failure. A call that can fail returns a diderot_status, and leaves a message in diderot_error_message(). It stores
 *  NULL in place of a handle that it could not make, and every handle that it was given stays usable. NULL where a
 *  handle or a string is needed gives DIDEROT_ERR_ARGUMENT; calls with no status then return 0 or NULL, or do nothing.
 *  The library never exits or aborts.
 *
 *  Ownership. Free each program, world, array and list of diagnostics that a call stores for you, in any order: each
 *  keeps alive what it needs. Strings that you pass are copied. Strings and other `const` pointers that you get back
 *  belong to the handle that you asked, and last as long as it does. Text is UTF-8.
 *
 *  Threads. Any number of threads may share a program, an array or a list of diagnostics. Use a world from one thread
 *  at a time; separate worlds are independent. */
#ifndef DIDEROT_DIDEROT_H
#define DIDEROT_DIDEROT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define DIDEROT_API __attribute__((visibility("default")))
#else
#define DIDEROT_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/** The result of a fallible call. After a failure, diderot_error_message() names the cause. */
typedef enum diderot_status {
    DIDEROT_OK = 0,
    DIDEROT_ERR_ARGUMENT = 1, /**< A bad argument or option. */
    DIDEROT_ERR_COMPILE = 2,  /**< The program is wrong. */
    DIDEROT_ERR_INPUT = 3,    /**< An input is unknown, unset or unsuitable. */
    DIDEROT_ERR_FILE = 4,     /**< A file cannot be read or written, or is damaged. */
    DIDEROT_ERR_STATE = 5,    /**< The call does not suit the world's state. */
    DIDEROT_ERR_RUN = 6,      /**< The program failed while running. */
    DIDEROT_ERR_MEMORY = 7,   /**< Memory ran out, or the option `memory-limit` allows no more. */
    DIDEROT_CANCELLED = 8,    /**< diderot_world_cancel() or diderot_cancel_when() stopped the call. */
    DIDEROT_ERR_TIME = 9,     /**< The option `time-limit` stopped the call. */
} diderot_status;

/** The message of the calling thread's last failure, with no final newline; "" before the first. It is valid until the
 *  thread's next fallible call. */
DIDEROT_API const char *diderot_error_message(void);

/** The library's version, as "MAJOR.MINOR.PATCH". */
DIDEROT_API const char *diderot_version(void);

/* ---- Options and guards ---- */

/** Fails if diderot_compile() would refuse one of `options`. */
DIDEROT_API diderot_status diderot_check_options(const char *const *options);

/** Makes this thread's later calls also obey the `time-limit`, `memory-limit` and `files` among `options`, even loads
 *  that take no options. Each call replaces the one before, so NULL ends that. After a failure nothing has changed. */
DIDEROT_API diderot_status diderot_impose_guards(const char *const *options);

typedef bool diderot_cancel_test(void *context);

/** Makes this thread's long calls ask `test`, on this thread and about 20 times a second, whether to give up. If so
 * they are broken off at once, as by `time-limit`, and return DIDEROT_CANCELLED. This is how to cancel what has no
 * world: a compilation, a load, a probe or an operator. NULL ends that. */
DIDEROT_API void diderot_cancel_when(diderot_cancel_test *test, void *context);

/* ---- Arrays ---- */

/** Samples in memory, with a shape, byte strides and an affine. Arrays are reference counted.
 *
 *  Element (i, j, k) of an image is its sample at index (i, j, k), whatever the order in memory. The axes of a tensor
 *  come last. */
typedef struct diderot_array diderot_array;

typedef enum diderot_sample_type {
    DIDEROT_INT8 = 0,
    DIDEROT_UINT8 = 1,
    DIDEROT_INT16 = 2,
    DIDEROT_UINT16 = 3,
    DIDEROT_INT32 = 4,
    DIDEROT_UINT32 = 5,
    DIDEROT_INT64 = 6,
    DIDEROT_UINT64 = 7,
    DIDEROT_FLOAT32 = 8,
    DIDEROT_FLOAT64 = 9,
} diderot_sample_type;

/** Makes an array over your own memory, without a copy. The library only reads it.
 *
 *  `data` points at element (0, ..., 0). `shape` has `rank` sizes. `strides` has `rank` distances in bytes, of any
 *  sign, or is NULL for C order (the last axis fastest). The memory must last until the array's last reference is gone,
 *  which a world may hold; `release`, unless it is NULL, is then called with `context`, on the thread that dropped the
 *  reference. After a failure it is not called. */
DIDEROT_API diderot_status diderot_array_wrap(const void *data, diderot_sample_type type, size_t rank,
                                              const int64_t *shape, const int64_t *strides,
                                              void (*release)(void *context), void *context, diderot_array **array);

/** Reads an image or a table from a file, or from standard input if `path` is "-". */
DIDEROT_API diderot_status diderot_array_load(const char *path, diderot_array **array);

/** diderot_array_load(), with `options` as for diderot_compile(). Two of them matter here. `space=RAS` or `space=LPS`
 *  turns an image that names an anatomical space into that one. `mmap` maps raw samples into memory in place of reading
 *  them; if the file is then cut short while the array lasts, the process dies. */
DIDEROT_API diderot_status diderot_array_load_with_options(const char *path, const char *const *options,
                                                           diderot_array **array);

/** Writes a file in the format that the extension of `path` names, or NRRD to standard output if `path` is "-". An
 *  existing file is replaced only when the new one is complete. */
DIDEROT_API diderot_status diderot_array_save(const diderot_array *array, const char *path);

/** Places an image with `dim` spatial axes in world space. `affine` is a row-major matrix with `dim + 1` rows and
 *  columns that maps (i, j, ..., 1) to (x, y, ..., 1); it is copied. Without one, world space is index space. Worlds
 *  see the change when they next start. No other thread may be using the array. */
DIDEROT_API diderot_status diderot_array_set_affine(diderot_array *array, size_t dim, const double *affine);

/** Returns the `dim` of the array's affine, or 0 if it has none. Unless `affine` is NULL, also stores the matrix there,
 *  as diderot_array_set_affine() takes it. */
DIDEROT_API size_t diderot_array_affine(const diderot_array *array, double *affine);

/** Says which anatomical space the array's affine maps into: "RAS", "LPS", "LAS", or NULL for none. Nothing moves, but
 *  the `space` option can then turn the image, and files record it. Samples of a signed or real type that are 3-vectors
 *  or 3×3 matrices turn with it. Set the affine first. No other thread may be using the array. */
DIDEROT_API diderot_status diderot_array_set_space(diderot_array *array, const char *space);

/** "RAS", "LPS" or "LAS", or NULL if the array names no anatomical space. */
DIDEROT_API const char *diderot_array_space(const diderot_array *array);

/** Makes an image of `output`, a grid's output, that overlays `image`: it shares the samples of `output`, with the last
 *  iterator as axis 0, and has the affine and the space of `image`. Returns DIDEROT_ERR_INPUT if the sizes differ. */
DIDEROT_API diderot_status diderot_array_like(diderot_array *output, const diderot_array *image, diderot_array **array);

/** Element (0, ..., 0). */
DIDEROT_API const void *diderot_array_data(const diderot_array *array);
DIDEROT_API diderot_sample_type diderot_array_sample_type(const diderot_array *array);
/** The number of axes. */
DIDEROT_API size_t diderot_array_rank(const diderot_array *array);
/** The size of each axis. */
DIDEROT_API const int64_t *diderot_array_shape(const diderot_array *array);
/** The bytes from one element to the next along each axis. */
DIDEROT_API const int64_t *diderot_array_strides(const diderot_array *array);

/** An output whose type is a dynamic sequence has every strand's elements joined along axis 0. Those of strand `n`,
 *  counted in C order, are from `offsets[n]` up to `offsets[n + 1]`. Returns the offsets, or NULL for any other array.
 *  Stores the number of the strands' axes in `*rank` and their sizes in `*shape`; either may be NULL. */
DIDEROT_API const int64_t *diderot_array_offsets(const diderot_array *array, size_t *rank, const int64_t **shape);

/** Call this after you edit wrapped memory, so that whatever was derived from it is dropped. Worlds that hold the array
 *  must then be started again. Do not edit it while one of them is starting or running. */
DIDEROT_API void diderot_array_changed(diderot_array *array);

/** Adds a reference, for diderot_array_free() to drop, and returns `array`. */
DIDEROT_API diderot_array *diderot_array_retain(diderot_array *array);
DIDEROT_API void diderot_array_free(diderot_array *array);

/* ---- Diagnostics ---- */

/** The errors, warnings and notes of one compilation. */
typedef struct diderot_diagnostics diderot_diagnostics;

typedef enum diderot_severity {
    DIDEROT_SEVERITY_ERROR = 0,
    DIDEROT_SEVERITY_WARNING = 1,
    DIDEROT_SEVERITY_NOTE = 2, /**< Adds to the error or warning before it. */
} diderot_severity;

/** Only the library makes these, and later versions may add fields at the end. */
typedef struct diderot_diagnostic {
    diderot_severity severity;
    size_t begin, end;   /**< The span, as byte offsets into the source. */
    size_t line, column; /**< Of `begin`. Both count from 1, and a column counts characters. */
    const char *message;
    const char *text; /**< `NAME:LINE:COLUMN: error: message`, the source line and a caret, each ending in a newline. */
} diderot_diagnostic;

DIDEROT_API size_t diderot_diagnostics_count(const diderot_diagnostics *diagnostics);
/** NULL if `index` is not below the count. */
DIDEROT_API const diderot_diagnostic *diderot_diagnostics_get(const diderot_diagnostics *diagnostics, size_t index);
DIDEROT_API void diderot_diagnostics_free(diderot_diagnostics *diagnostics);

/* ---- Programs ---- */

/** A checked program. It never changes, and it keeps the machine code that its worlds need. */
typedef struct diderot_program diderot_program;

/** Checks and translates `source`, opening no file. `name` stands for it in messages, and may be NULL.
 *
 *  `options` is NULL or a NULL-terminated list such as `{"double", "threads=4", NULL}`; `diderot --help` lists them.
 *  They are also the defaults of the program's worlds. Returns DIDEROT_ERR_COMPILE if the program is wrong; the message
 *  is then the text of all its diagnostics. */
DIDEROT_API diderot_status diderot_compile(const char *source, const char *name, const char *const *options,
                                           diderot_program **program);

/** diderot_compile(), which also stores the diagnostics for you to free, whether it returns DIDEROT_OK (there may be
 *  warnings) or DIDEROT_ERR_COMPILE. After any other failure it stores NULL. `diagnostics` may be NULL. */
DIDEROT_API diderot_status diderot_compile_with_diagnostics(const char *source, const char *name,
                                                            const char *const *options, diderot_program **program,
                                                            diderot_diagnostics **diagnostics);

DIDEROT_API void diderot_program_free(diderot_program *program);

/** What a variable is made of. */
typedef enum diderot_kind {
    DIDEROT_KIND_BOOL = 0,
    DIDEROT_KIND_INT = 1,
    DIDEROT_KIND_REAL = 2, /**< A real or a tensor. */
    DIDEROT_KIND_STRING = 3,
    DIDEROT_KIND_IMAGE = 4,
} diderot_kind;

/** An input or an output. Only the library makes these, and later versions may add fields at the end. */
typedef struct diderot_variable {
    const char *name;
    const char *type;         /**< As the program's dialect writes it. */
    const char *description;  /**< NULL if there is none. */
    const char *default_text; /**< The source of an input's default; NULL for a required input and for an output. */
    const char *default_file; /**< The file that the default loads, or NULL. */
    /** A default made of bools, ints or reals, with this variable's shape; NULL if it is only known at the start. */
    const diderot_array *default_value;
    diderot_kind kind;
    bool is_dynamic; /**< A dynamic sequence, of which `kind`, `rank` and `shape` describe one element. */
    size_t dim;      /**< The number of an image's spatial axes; otherwise 0. */
    size_t rank;
    const int64_t *shape; /**< The lengths of fixed sequences, then the shape of the tensor or of an image's samples. */
} diderot_variable;

/** Inputs and outputs are numbered from 0 in source order. An index that is not below the count gives NULL. */
DIDEROT_API size_t diderot_program_input_count(const diderot_program *program);
DIDEROT_API const diderot_variable *diderot_program_input(const diderot_program *program, size_t index);
DIDEROT_API size_t diderot_program_output_count(const diderot_program *program);
DIDEROT_API const diderot_variable *diderot_program_output(const diderot_program *program, size_t index);

/** The number of axes of the program's grid of strands, or 0 if it makes a collection. */
DIDEROT_API size_t diderot_program_grid_rank(const diderot_program *program);

/** How many versions of machine code the program holds, generated or read from the cache. A world adds one when it
 *  starts with a new combination of `lanes`, `cpu`, `skip` and the sample types and layouts of its images, and never
 *  for an input's value. */
DIDEROT_API uint64_t diderot_program_specialization_count(const diderot_program *program);

/* ---- Worlds ---- */

/** One running instance of a program: its inputs, strands and outputs. */
typedef struct diderot_world diderot_world;

/** `options` is as for diderot_compile(), and overrides the options given there. Those that shape the program
 *  (`double`, `long-int`, `const` and `check`) are an error here. `memory-limit`, `time-limit` and `files` can only be
 *  tightened. */
DIDEROT_API diderot_status diderot_world_new(diderot_program *program, const char *const *options,
                                             diderot_world **world);

/** Also writes the file that the `stats` option names, if the world has started. */
DIDEROT_API void diderot_world_free(diderot_world *world);

/** Sets an input from text, as typed on a command line: `true`, `-3`, `1e-3`, the scalars of a tensor or a fixed
 *  sequence between spaces or commas, a string as it is, or the name of a file, which is read now, for an image or a
 *  dynamic sequence. The host's locale has no effect. The value is used from the next start on. After a failure the
 *  input keeps its value. */
DIDEROT_API diderot_status diderot_world_set_text(diderot_world *world, const char *input, const char *text);

/** Sets an input from an array of any sample type, from the next start on. An image is not copied: the world retains
 *  the array, whose axes are the spatial ones and then those of a sample. Other inputs take the array's values: a bool,
 *  number, tensor or fixed sequence has the input's shape or is flat, and a dynamic sequence has one more axis in
 *  front. After a failure the input keeps its value. */
DIDEROT_API diderot_status diderot_world_set_array(diderot_world *world, const char *input, diderot_array *value);

/** Loads the files that the program names, computes its globals and creates its strands, dropping any earlier ones.
 *  Call it again after changing inputs. Returns DIDEROT_ERR_INPUT if a required input is unset. */
DIDEROT_API diderot_status diderot_world_start(diderot_world *world);

/** Runs up to `max_steps` supersteps, or to the end when it is 0, and stores the number taken in `*steps` unless that
 *  is NULL. Another call goes on from there, also after DIDEROT_CANCELLED. Returns DIDEROT_ERR_STATE if the world has
 *  not started. After DIDEROT_ERR_RUN, DIDEROT_ERR_MEMORY or DIDEROT_ERR_TIME, start it again. */
DIDEROT_API diderot_status diderot_world_run(diderot_world *world, uint64_t max_steps, uint64_t *steps);

/** Writes the state of a started world to a file, between calls of diderot_world_run(), also after DIDEROT_CANCELLED.
 * If that broke off a step of strands that step together, this finishes the step first. An existing file is replaced
 * only when the new one is complete. Returns DIDEROT_ERR_STATE if an input has been set since the start, and
 *  DIDEROT_ERR_ARGUMENT with the option `trace` or on a device. */
DIDEROT_API diderot_status diderot_world_checkpoint(diderot_world *world, const char *path);

/** In place of diderot_world_start(): goes on from a file that diderot_world_checkpoint() wrote, in this release or an
 *  earlier one. Set the same inputs first; options that do not change results may differ. Returns DIDEROT_ERR_INPUT,
 *  and says what differs, for a file of another program or other inputs, and DIDEROT_ERR_FILE for one that is missing
 * or damaged. After either, the world has not started. */
DIDEROT_API diderot_status diderot_world_resume(diderot_world *world, const char *path);

/** Makes a new array, in C order, of an output's values in all strands that have not died; while some are active it is
 *  a snapshot. `name` may be NULL if the program has one output.
 *
 *  The first axes are a grid's iterators in source order, or one for a collection's strands in order of creation. Then
 *  comes the variable's shape. A bool is a DIDEROT_UINT8. For dynamic sequences see diderot_array_offsets(). */
DIDEROT_API diderot_status diderot_world_output(diderot_world *world, const char *name, diderot_array **array);

/** Writes the samples that diderot_world_output() would give to `buffer`, which has room for `capacity` bytes, and
 *  stores their size in bytes in `*size` unless that is NULL. If `buffer` is NULL it only stores the size. Returns
 *  DIDEROT_ERR_ARGUMENT, and writes no sample, if they do not fit or the output is a dynamic sequence. */
DIDEROT_API diderot_status diderot_world_output_into(diderot_world *world, const char *name, void *buffer,
                                                     size_t capacity, size_t *size);

/** The numbers of strands that are still running, and that have stabilized. Both are 0 before a start. */
DIDEROT_API uint64_t diderot_world_active_count(const diderot_world *world);
DIDEROT_API uint64_t diderot_world_stable_count(const diderot_world *world);

/** Makes the run in progress, or else the next one, return DIDEROT_CANCELLED soon. Unlike the world's other calls, it
 *  may come from any thread, from a callback or from a signal handler.
 *
 *  A run stops between updates, and can then go on. Whatever is still at work half a second after the request is broken
 *  off, be it an update, a start or the reading of a file. After an update or a start, the world must start again. */
DIDEROT_API void diderot_world_cancel(diderot_world *world);

/** What a world has done since it last started. Only the library makes these, and later versions may add fields at the
 *  end. */
typedef struct diderot_stats {
    double compile_seconds; /**< Of diderot_compile(), and of the machine code that this start needed. */
    double load_seconds;    /**< Reading files, since the world was made. */
    double run_seconds;     /**< Globals, the creation of strands, all steps, and gathering outputs. */
    uint64_t steps;
    uint64_t strands; /**< All that were created. */
    uint64_t threads;
    uint64_t lanes;
    bool cache_hit;     /**< This start found its machine code ready. */
    const char *device; /**< Where its strands ran: "cpu" or "opencl:N". */
} diderot_stats;

/** Valid until the world's next call. */
DIDEROT_API const diderot_stats *diderot_world_stats(diderot_world *world);

/* ---- Callbacks ----
 *
 * A world calls back during a start or a run, on the thread that called it. A callback may not use its world, except to
 * cancel it. What it is given is valid until it returns. */

/** Only the library makes these, and later versions may add fields at the end. */
typedef struct diderot_progress {
    double fraction; /**< An estimate of how much of this call to diderot_world_run() is done, from 0 to 1. */
    uint64_t steps;  /**< Since the start. */
} diderot_progress;

typedef void diderot_progress_callback(void *context, const diderot_progress *progress);
/** `text` has `length` bytes, and need not end in a NUL. */
typedef void diderot_text_callback(void *context, const char *text, size_t length);

/** Reports several times a second during a long run. NULL, the default, reports nothing. */
DIDEROT_API void diderot_world_on_progress(diderot_world *world, diderot_progress_callback *callback, void *context);
/** Receives what the program prints. With NULL, the default, that goes to standard output. */
DIDEROT_API void diderot_world_on_print(diderot_world *world, diderot_text_callback *callback, void *context);
/** Receives each warning, such as one about a probe outside its image, with no final newline. With NULL, the default,
 *  warnings are dropped. */
DIDEROT_API void diderot_world_on_warning(diderot_world *world, diderot_text_callback *callback, void *context);

#ifdef __cplusplus
}
#endif

#endif
