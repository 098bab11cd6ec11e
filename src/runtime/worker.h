/* What one thread needs to run a world's code, and the ways to run it on many. */
#pragma once

#include <stdalign.h>

#include "base/pool.h"
#include "runtime/buffer.h"
#include "runtime/heap.h"
#include "runtime/pack.h"
#include "runtime/prints.h"
#include "runtime/world.h"

/* Strands are numbered in order of creation. These two come after them all. */
#define ID_GLOBAL (UINT64_MAX - 1)
#define ID_NONE UINT64_MAX

typedef struct {
    uint64_t id; /* ID_NONE when nothing has failed */
    uint64_t step;
    uint32_t entry;
    diderot_status status;
    Span span;
    char message[256];
} Failure;

/* Strands that have stopped. */
typedef struct {
    uint64_t stable, dead;
} Tally;

typedef struct Worker {
    alignas(CACHE_LINE) Context context; /* first, so that services can get from it to the worker */
    World *world;
    struct Watch *watch; /* NULL unless its calls are being recorded or followed */

    /* Of the entry that is running. */
    uint32_t entry;
    const uint64_t *ids; /* by lane */
    size_t first_row;    /* lane 0's place in the store, for a pack that is there */
    uint32_t failed;     /* lanes, until worker_report */
    uint32_t failure_lane;
    Failure failure;
    bool must_repeat; /* the pack, since a query has reached out of the halo; its failures do not count */

    uint32_t clamped_site; /* the first probe that has left its image, or UINT32_MAX */
    Tally tally;           /* until workers_count */
    Charge charge;         /* for the cells */
    HeapCursor cursor;
    Prints prints;
    Buffer births;
    Buffer found[MAX_LANES]; /* by a sphere query */
} Worker;

static inline Worker *worker_of(Context *context) { return (Worker *)context; }

/* Fuel is counted in rough instructions, so a worker polls a few thousand times a second. */
enum { FULL_FUEL = 1 << 20, FUEL_PER_CALL = FULL_FUEL / 64 };

/* Asks the guard, and refills the fuel. If nothing more is worth running, it returns false: all lanes have failed, and
 * the worker is halted for good. */
bool worker_poll(Worker *worker);

static inline bool worker_burn(Worker *worker, size_t fuel)
{
    worker->context.fuel -= (int32_t)MIN(fuel, FULL_FUEL + 1);
    return worker->context.fuel >= 0 || worker_poll(worker);
}

diderot_status workers_new(World *world);
void workers_free(World *world);
/* Moves the workers' tallies to the world's counts. */
void workers_count(World *world);

/* Call before running code, whenever the heap or the neighbours may have changed. */
void worker_refresh(Worker *worker);
void worker_call(Worker *worker, uint32_t entry, char *pack, uint32_t mask, const uint64_t *ids);
/* The same, unwatched. */
void worker_enter(Worker *worker, uint32_t entry, char *pack, uint32_t mask, const uint64_t *ids);
/* After a start or update method: finds the lanes that it stopped, runs the stabilize method and tallies them. */
void worker_settle(Worker *worker, char *pack, uint32_t mask, uint32_t *stable, uint32_t *dead);
/* Runs a global entry, if the program has it. */
diderot_status run_global(World *world, EntryKind entry);

/* A lane's first failure counts. */
void worker_fail(Worker *worker, uint32_t lane, Span span, const char *format, ...) PRINTF_LIKE(4, 5);
void worker_out_of_memory(Worker *worker, uint32_t lane);
/* Call if `worker->failed`, before going on to another pack. The world keeps the failure with the lowest id. */
void worker_report(Worker *worker, uint64_t step);
/* Stops the run at once, for a cause outside any strand. */
void report_halt(World *world, diderot_status status);
static inline void report_out_of_memory(World *world) { report_halt(world, DIDEROT_ERR_MEMORY); }
/* DIDEROT_OK, or the reported failure with its message set. */
diderot_status failure_status(World *world);

/* Calls `task` on ranges that cover [0, count), on many threads. A range is worth a thread from `least` items on. */
typedef void RangeTask(Worker *worker, size_t begin, size_t end, void *data);
void workers_for(World *world, size_t count, size_t least, RangeTask *task, void *data);
/* The same for [begin, count), but gives up if it is cancelled and slow. Returns how far it got. */
size_t workers_for_until_cancelled(World *world, size_t begin, size_t count, RangeTask *task, void *data);

Service serve_print, serve_footprint, serve_append_32, serve_append_64, serve_prepend_32, serve_prepend_64,
    serve_concatenate, serve_new, serve_count, serve_reduce, serve_stabilize_all, serve_kill_all, serve_extern;
