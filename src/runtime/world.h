/* A world: one running instance of a module.
 *
 * Its life is: set inputs, world_load, world_start, world_run as often as wanted, world_output. It may go back to
 * setting inputs at any time; strands keep seeing the old values until the next start. One thread uses a world at a
 * time, except for world_cancel. A failed call leaves its message in error_message(). */
#pragma once

#include <diderot/diderot.h>

#include "base/module.h"
#include "base/options.h"
#include "base/rank_table.h"

typedef struct World World;
typedef struct diderot_array diderot_array;

typedef struct {
    uint32_t threads;                 /* 0: as many as the process has CPUs */
    uint32_t tile_width, tile_height; /* the strands of a grid that share a pack; 0 for the default */
    bool morton;                      /* tiles run along a Z curve, not in rows */
    bool check;                       /* a probe outside its image is an error */
    bool prints_by_step;              /* independent strands' prints are ordered as if they stepped together */
    bool maps_files;
    AnatomicalSpace space; /* that images are turned into */
} WorldOptions;

/* Each may be NULL. They are called on the thread that called the world, and may call only world_cancel on it. */
typedef struct {
    void (*print)(void *user, const char *text, size_t length); /* whole print statements, one or more */
    void *print_user;
    void (*warning)(void *user, const char *message); /* formatted, with no final newline */
    void *warning_user;
    /* Up to 20 times a second while running. `fraction` is the share of strands that are done with this run. */
    void (*progress)(void *user, double fraction, uint64_t steps);
    void *progress_user;
} WorldCallbacks;

typedef struct {
    uint64_t active, stable;
    uint64_t created; /* the dead and the newborn included */
    uint64_t steps;
    uint32_t threads;
    double load_seconds; /* reading files, since the world was made */
    double run_seconds;  /* starting, running and gathering outputs, since the last start began */
} WorldStats;

/* What one rank has done since the start. */
typedef struct {
    uint64_t strands;        /* that it holds, or was dealt if they are independent */
    uint64_t halo_strands;   /* copies that it has received */
    uint64_t moved_strands;  /* that it has given to other ranks */
    uint64_t repeated_packs; /* that ran again, since a query reached out of the halo */
    uint64_t divisions;      /* of the strands between the ranks */
    double working_seconds;  /* of `run_seconds`, outside the collective calls */
    RankTraffic traffic;
} RankStats;

/* The module must outlive the world. */
diderot_status world_new(const Module *module, const WorldOptions *options, World **world);
void world_free(World *world);
void world_set_callbacks(World *world, const WorldCallbacks *callbacks);
/* Changes `WorldOptions.threads`, to at least 1. Fails once the world has strands. */
diderot_status world_set_threads(World *world, uint32_t threads);
/* Call before starting. */
void world_order_prints_by_step(World *world);
/* Call before starting, on each rank. Starting, running and fetching outputs are then collective, and only rank 0 gets
 * outputs and the strands' prints. Not for devices, or for a world that is watched. */
void world_divide(World *world, const Ranks *ranks, uint64_t options_hash);
/* Of each rank, as of the last start or run that succeeded. `*count` is 0 if there is none, or the world is whole. */
const RankStats *world_rank_stats(const World *world, uint32_t *count);

/* ---- Inputs, by their index in `Module.inputs`. A call that fails leaves the input as it was. ---- */

/* For a type of fixed size: `width` scalars, laid out as in the globals. */
void world_set_value(World *world, uint32_t input, const void *value);
/* The number of a string, to use in such a value. The text is copied. */
diderot_status world_string_number(World *world, const char *text, int32_t *number);
/* Valid as long as the world is. */
const char *world_string(const World *world, int32_t number);
/* For an image or a dynamic sequence. Checks the shape and retains the array. A sequence's array is indexed by element
 * and then by component, and is converted by value. */
diderot_status world_set_array(World *world, uint32_t input, diderot_array *array);
/* Reads the file at once, which counts as loading, and does the same. */
diderot_status world_set_file(World *world, uint32_t input, const char *path);
/* Takes `array` for the file that the program's text names as `path`, unless that has been read. */
diderot_status world_provide_file(World *world, const char *path, diderot_array *array);

/* The value that was set, or else the default. NULL when there is none, or only a start can compute it and none has. */
const void *world_input_value(const World *world, uint32_t input);
/* Borrowed. NULL until one is set, or world_load has read the default. */
diderot_array *world_input_array(const World *world, uint32_t input);

/* ---- Running ---- */

/* Fails if a required input is unset. Reads the files that no earlier call has read: defaults that are not overridden,
 * and those that the program names. `*formats` has one entry for each of `Module.images`, and is valid until the next
 * call of this function. */
diderot_status world_load(World *world, const ImageFormat **formats);
/* Drops the strands, computes the globals, creates new strands and runs the global start block. Call world_load just
 * before. `code` must suit its formats, and last until the next start or the world's end. */
diderot_status world_start(World *world, const Code *code);
/* Runs up to `max_steps` steps, or to the end if that is 0, and stores the number taken. After DIDEROT_CANCELLED the
 * world can go on, to the same results, unless the guard broke it off. After any other failure it must be started
 * again. */
diderot_status world_run(World *world, uint64_t max_steps, uint64_t *steps);
/* Makes the world_run in progress, or else the next one, return DIDEROT_CANCELLED soon. Safe on any thread and in a
 * signal handler. */
void world_cancel(World *world);
/* The flag that this sets. A guard should watch it, unless cancelling only pauses the world. */
atomic_bool *world_cancellation(World *world);
bool world_pauses(const World *world);
/* Tells the host again how far the run or the call has come, for when no strand returns for long. */
void world_repeat_progress(World *world);
/* Whether the last start succeeded, and no run has failed since. */
bool world_is_started(const World *world);
WorldStats world_stats(const World *world);

/* ---- Outputs, by their index in `Module.state` ---- */

/* Of the iterators of a grid that has started, in source order. */
const int64_t *world_grid_sizes(const World *world);

/* A new reference to an array whose contents never change. It holds all strands of a grid, with the iterators' axes
 * in source order; or the strands of a collection that are in `set`, SET_ALL or SET_STABLE, in order of id. */
diderot_status world_output(World *world, uint32_t variable, StrandSet set, diderot_array **array);
/* Copies the same samples, in C order, to `size` bytes of the host's. Not for dynamic sequences. */
diderot_status world_output_into(World *world, uint32_t variable, StrandSet set, void *memory, size_t size);
