/* The inside of a world, which the files of the runtime share. */
#pragma once

#include "base/clock.h"
#include "image/view.h"
#include "runtime/bounds.h"
#include "runtime/independent.h"
#include "runtime/neighbours.h"
#include "runtime/paging.h"
#include "runtime/ranks/division.h"
#include "runtime/store.h"
#include "runtime/tiles.h"
#include "runtime/worker.h"

typedef struct {
    bool is_set;
    Array *array; /* of an image or a dynamic sequence: the one that was set, or the loaded default */
} InputState;

typedef struct {
    Array *file;   /* what the slot's file holds, if it is not an input */
    Array *viewed; /* what `next` was made from, at `version` */
    uint64_t version;
    Image next;        /* for the next start */
    bool has_changed;  /* since the last start */
    Image current;     /* what strands read */
    bool has_checksum; /* of its samples */
    uint32_t checksum;
} ImageState;

/* A recorder or a follower of strands (watching/). */
typedef struct Observer {
    diderot_status (*see_strands)(struct Observer *observer); /* in a start, before any is created */
} Observer;

struct World {
    const Module *module;
    WorldOptions options;
    WorldCallbacks callbacks;
    const Ranks *ranks;    /* NULL unless it is divided between them */
    uint64_t options_hash; /* of the options that make the program what it is, for ranks to compare */
    atomic_bool is_cancelled;

    /* What outlasts a start. */
    InputState *inputs;
    char *values;        /* of the inputs that are set, laid out as the globals */
    bool has_new_inputs; /* since the last start */
    Array **sequence_files;
    ImageState *images;
    ImageFormat *formats;
    BoundsGrid grids[MAX_GRIDS];
    Buffer strings; /* char *: those after the module's */
    double load_seconds, view_seconds;

    Observer *observer;        /* NULL for none */
    struct Recorder *recorder; /* likewise */

    /* What a start makes. */
    const Code *code;
    const struct HostFunction *host_functions;
    size_t pack_bytes;
    bool is_started;
    char *globals;
    ImageView *views;
    Heap heap;
    Worker *workers; /* one for each thread, and then the one for global code */
    Tiling tiling;
    Paging paging;
    Division division;

    /* The strands are in the store, or else they run independently. */
    bool uses_store;
    Store store;
    Neighbours neighbours;
    Independent independent;
    struct DeviceWorld *device; /* instead of those, if the code is for a device. It outlasts a start. */

    uint64_t active, stable, created, steps;
    uint64_t last_step; /* where this run stops */
    uint64_t first_step;
    double run_seconds, next_progress;
    diderot_progress progress; /* as last reported in this call */
    bool has_warned;
    bool pauses;      /* when it is cancelled; see world_expect_checkpoints */
    uint64_t printed; /* bytes */

    pthread_mutex_t lock; /* for the next two */
    Prints prints;
    Failure failure;
    _Atomic uint64_t failed_id; /* `failure.id`, for reading without the lock */
};

static inline Worker *global_worker(World *world) { return &world->workers[world->options.threads]; }
static inline bool has_entry(const World *world, EntryKind entry) { return world->code->entries[entry] != NULL; }
static inline uint64_t failed_id(World *world) { return atomic_load_explicit(&world->failed_id, memory_order_relaxed); }
/* No strand matters any more: the first has failed, or memory or time has run out. */
static inline bool is_halted(World *world) { return failed_id(world) == 0; }
static inline bool is_cancelled(World *world)
{
    return atomic_load_explicit(&world->is_cancelled, memory_order_relaxed);
}

/* Between steps and rounds, where all ranks must decide alike. */
static inline bool must_pause(World *world)
{
    return world->ranks ? world->division.is_cancelled : is_cancelled(world);
}

static inline char *store_pack(const World *world, size_t pack)
{
    return world->store.rows.packs + pack * world->pack_bytes;
}

diderot_status inputs_new(World *world);
void inputs_free(World *world);
/* Takes up what world_load prepared. */
void inputs_bind_images(World *world);
/* Zeroes the globals and stores the inputs and the files' sequences. */
diderot_status inputs_store(World *world);

/* Stepping together. With the strands in the store, the first two also begin some independent programs. */
diderot_status together_create(World *world);
diderot_status together_start_newcomers(World *world);
diderot_status together_run(World *world);
/* Readies this process's strands for a step. */
diderot_status together_arrange(World *world);
/* If a cancellation broke one off. */
diderot_status together_finish_step(World *world);
double together_fraction_done(const World *world);
/* Call when a service of the global worker has run strand code. */
void finish_global_pass(Worker *global);

/* Reclaims dead sequences if it is time to. No code may be running. */
void collect_if_crowded(World *world);
/* Traces the sequences in the state of some lanes. */
void trace_pack(const World *world, Collection *collection, char *pack, uint32_t mask);

/* Appends `strand NAME (i = 3, j = 4)`. */
void name_strand(const World *world, uint64_t id, Text *text);
void warn(World *world, Span span, const char *format, ...) PRINTF_LIKE(3, 4);
/* Warns, once after each start, if a probe has been clamped. */
void warn_of_clamping(World *world);
/* Tells the host, unless it has heard lately. */
void report_progress(World *world, double fraction, uint64_t steps);
diderot_status gather_output(World *world, uint32_t index, StrandSet set, Array **array);
