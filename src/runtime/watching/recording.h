/* The inside of a recorder, which its files share. */
#pragma once

#include "runtime/team.h"
#include "runtime/watching/choice.h"
#include "runtime/watching/recorder.h"
#include "runtime/watching/watch.h"
#include "trace/writer.h"

enum { LIFETIME_BINS = 1024 };

/* How many independent strands stopped when. Bin 0 is step 1 and is not kept up; the others are `1 << shift` steps
 * wide. */
typedef struct {
    uint32_t shift;
    uint64_t bins[LIFETIME_BINS][2]; /* the stable, and the dead */
} Lifetimes;

/* Sampled calls count `period` times. */
typedef struct {
    uint64_t executions, live_lanes;
} RegionCounts;

/* One worker's part. */
typedef struct {
    alignas(CACHE_LINE) Watch watch;
    struct Recorder *recorder;
    TraceStream stream;
    TraceBlock block;                 /* in progress */
    FourInts steps;                   /* its updates, in parts */
    uint64_t left_at;                 /* when it left the last job; 0 if it never came */
    uint64_t updates, vector_updates; /* of its finished blocks */
    Lifetimes lifetimes;

    /* For sampling. */
    uint64_t random;
    uint32_t period;                 /* one call in so many counts for the lines */
    uint64_t sampled, weighted;      /* vector updates: as they are, and times their period */
    uint64_t slow_down_at, accessed; /* the `sampled` at which the period doubles; updates with accesses */
    RegionCounts *regions;
    char *before; /* a pack */
    /* Of the step that is being repeated. */
    uint32_t weight, chosen;
    uint32_t *probed; /* by site: the lanes of its last probe */
    bool is_first_step;
} Scribe;

typedef struct {
    TraceStepMap shape;
    uint32_t column_shift;
    double per_row;  /* the inverse of the row stride */
    uint32_t *cells; /* 0 until a strand has stopped after step 1 */
} StepMap;

typedef struct Recorder {
    Observer observer;
    World *world;
    Recording recording;
    TraceFile *file;
    TraceStream host;
    uint64_t origin; /* of time */
    bool has_grid;
    uint32_t scribe_count;
    Scribe *scribes;
    uint64_t step, updates; /* when the last superstep ended */
    StepMap map;
    StrandChoice choice;
    _Atomic int64_t budget; /* of updates with accesses */
} Recorder;

uint64_t recorder_clock(const Recorder *recorder);
/* A record that ends with texts. Their list ends with NULL. */
void put_with_texts(TraceStream *stream, TraceKind kind, const void *record, size_t record_bytes,
                    const char *const *texts);

diderot_status sampler_prepare(Recorder *recorder);
/* worker_enter, and then the repeat if the call is sampled. */
void sampler_enter(Worker *worker, uint32_t entry, char *pack, uint32_t mask, const uint64_t *ids);
void sampler_summarize(Recorder *recorder);

/* GRID is apart, since tiles are chosen last. */
void describe_grid(Recorder *recorder);
void describe_functions(Recorder *recorder);

diderot_status step_map_prepare(Recorder *recorder);
/* For the lanes that an update has just stopped, before their ages are brought up to date. */
void note_stops(Scribe *scribe, const Team *team, uint32_t stopped);
void summarize_strands(Recorder *recorder);

static inline void step_map_set(const StepMap *map, uint64_t id, uint64_t steps)
{
    const uint64_t place = id - map->shape.first;
    if (place & (map->shape.column_stride - 1) || place >= map->shape.height * map->shape.row_stride)
        return;
    const uint64_t y = (uint64_t)(int64_t)(((double)(int64_t)place + 0.5) * map->per_row);
    const uint64_t x = (place - (y * map->shape.row_stride)) >> map->column_shift;
    if (x < map->shape.width)
        map->cells[(y * map->shape.width) + x] = (uint32_t)MIN(steps, UINT32_MAX);
}
