/* What stands behind the public handles, and what the files of this folder share. */
#pragma once

#include <diderot/call.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/forks.h"
#include "base/options.h"
#include "base/stack.h"
#include "llvm-backend/backend.h"
#include "runtime/world.h"

/* Returns from the public function that uses it, if one of its arguments is NULL. */
#define REQUIRE(argument)                                                                                              \
    do {                                                                                                               \
        if (!(argument))                                                                                               \
            return fail(DIDEROT_ERR_ARGUMENT, "%s: '%s' is NULL", __func__, #argument);                                \
    } while (0)

/* Calls `work`, and turns a failed allocation in `arena` into a status. */
diderot_status with_arena(Arena *arena, diderot_status (*work)(void *job), void *job);

/* ---- Programs ---- */

typedef struct {
    diderot_variable about;
    uint32_t index; /* in `Module.inputs` or `Module.state` */
} Port;

typedef LIST(Port) Ports;

struct diderot_program {
    atomic_size_t references;
    Arena arena; /* holds the options, the source, the tree, the scalar IR and the ports */
    Options options;
    const ScalarProgram *scalar;
    Ports inputs, outputs;
    LIST(diderot_function) functions;
    diderot_program *_Atomic *callees;     /* by callable, made when the host first calls it */
    double compile_seconds, check_seconds; /* the second is the front end's part of the first */

    struct Specialization *_Atomic specializations; /* only grows, at its head, so readers need no lock */
    ProcessLock generating;
};

static inline const Module *program_module(const diderot_program *program) { return &program->scalar->module; }

/* Source to scalar IR, in the arena of `diagnostics`. NULL after any error. `listing` gets the EIN, or is NULL. */
const ScalarProgram *translate(Diagnostics *diagnostics, const Options *options, Text *listing);

/* The same, with `callee` as in LowerOptions. */
const ScalarProgram *translate_with_callee(Diagnostics *diagnostics, const Options *options, Text *listing,
                                           uint32_t callee);

diderot_variable describe_variable(Arena *arena, const Variable *variable);
/* Fills `inputs` and `outputs`, in the program's arena. */
diderot_status reflect(diderot_program *program);
void reflection_free(diderot_program *program);
diderot_status find_input(const diderot_program *program, const char *name, const Port **input);
/* A NULL name stands for the only output. */
diderot_status find_output(const diderot_program *program, const char *name, const Port **output);

static inline BackendOptions backend_options(const Options *options)
{
    return (BackendOptions){
        .cpu = options->cpu, .lanes = options->lanes, .skips = !options->keeps_empty_space, .cache = options->cache};
}

/* The machine code for these options and image formats, which lasts as long as the program. */
diderot_status specialize(diderot_program *program, const Options *options, const ImageFormat *formats,
                          const Code **code, bool *was_ready);
void specializations_free(diderot_program *program);

diderot_status diagnostics_copy(const Diagnostics *found, diderot_diagnostics **copy);
/* Makes their text the error message, and returns DIDEROT_ERR_COMPILE. */
diderot_status diagnostics_fail(const Diagnostics *found);

/* ---- Worlds ---- */

struct diderot_world {
    diderot_program *program; /* a reference */
    Arena arena;              /* holds the options */
    Options options;
    World *runtime;
    ImageFormat *formats;           /* of the last start */
    struct Externs *externs;        /* NULL until the host provides a function */
    Budget *budget;                 /* NULL without a memory limit */
    double spent_seconds;           /* by the last start and the runs since */
    bool is_busy;                   /* starting or running, so that any other call comes from a callback */
    uint64_t first_step, max_steps; /* of the run in progress */
    diderot_stats stats;
    bool has_unsaved_stats;
    struct ObservedCode *observed; /* for the trace, or NULL */
    bool holds_trace, has_warned_of_trace;

    diderot_progress_callback *on_progress;
    diderot_text_callback *on_print, *on_warning;
    void *progress_context, *print_context, *warning_context;
};

/* Around any of a world's calls that may take time or memory. */
void world_guard_begin(diderot_world *world, Guard *guard);
/* From now on the progress callback is also called while no strand returns. */
void world_guard_tell_progress(diderot_world *world, Guard *guard);
diderot_status world_guard_end(diderot_world *world, Guard *guard, diderot_status status);

/* Fails if the call comes from one of the world's callbacks. */
diderot_status require_idle(const diderot_world *world);
/* The same, and fails if the world has no strands to run or to read. */
diderot_status require_started(const diderot_world *world);

/* Fails now if the file that the `stats` option names cannot be written later. */
diderot_status stats_check_file(const diderot_world *world);
