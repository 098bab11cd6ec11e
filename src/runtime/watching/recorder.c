/* A recording's life, and its timeline. */
#include <errno.h>

#include "runtime/watching/recording.h"

enum { BLOCK_VECTOR_UPDATES = 4096 }; /* enough to hide the cost of a record */

static uint64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return ((uint64_t)now.tv_sec * 1000000000) + (uint64_t)now.tv_nsec;
}

uint64_t recorder_clock(const Recorder *recorder) { return nanoseconds() - recorder->origin; }
uint64_t recorder_now(const World *world) { return world->recorder ? recorder_clock(world->recorder) : 0; }

void put_with_texts(TraceStream *stream, TraceKind kind, const void *record, size_t record_bytes,
                    const char *const *texts)
{
    Text tail = {0};
    for (; *texts; texts++)
        text_append(&tail, *texts, strlen(*texts) + 1);
    if (tail.failed)
        trace_file_give_up(stream->file, ENOMEM);
    else
        trace_put(stream, kind, record, record_bytes, tail.bytes, tail.length);
    text_free(&tail);
}

/* ---- Blocks ---- */

static void end_block(Scribe *scribe)
{
    TraceBlock *block = &scribe->block;
    block->end = scribe->left_at = recorder_clock(scribe->recorder);
    for (int n = 0; n < 4; n++)
        block->updates += scribe->steps[n];
    if (scribe->recorder->world->module->steps_together)
        block->strands = block->updates;
    scribe->updates += block->updates;
    scribe->vector_updates += block->vector_updates;
    trace_put(&scribe->stream, TRACE_BLOCK, block, sizeof *block, NULL, 0);
    *block = (TraceBlock){.begin = block->end};
    scribe->steps = (FourInts){0};
}

/* Adds up the steps of an update, and returns the lanes that it stopped. It takes four lanes at a time and does not
 * branch, since strands that are quick would feel it. */
static inline uint32_t count_lanes(Scribe *scribe, const char *pack, uint32_t lanes, uint32_t mask)
{
    const uint32_t *statuses = (const uint32_t *)(pack + ((size_t)ROW_STATUS * lanes));
    const uint32_t *steps = (const uint32_t *)(pack + ((size_t)ROW_STEPS * lanes));
    FourInts sums = scribe->steps, stopped = {0}, bits = {1, 2, 4, 8};
    for (uint32_t lane = 0; lane < lanes; lane += 4, bits <<= 4) {
        sums += *(const FourInts *)(steps + lane) & (FourInts)((bits & mask) == bits);
        stopped |= ~(FourInts)(*(const FourInts *)(statuses + lane) == STRAND_ACTIVE) & bits;
    }
    scribe->steps = sums;
    return (stopped[0] | stopped[1] | stopped[2] | stopped[3]) & mask;
}

static inline void count_vector(Scribe *scribe, uint64_t strand, uint32_t updates)
{
    TraceBlock *block = &scribe->block;
    if (!block->vector_updates)
        block->first_strand = strand;
    block->vector_updates += updates;
    if (block->vector_updates >= BLOCK_VECTOR_UPDATES)
        end_block(scribe);
}

static inline void enter(Worker *worker, uint32_t entry, char *pack, uint32_t mask, const uint64_t *ids)
{
    if (worker->watch->observed && entry < ENTRY_COUNT)
        sampler_enter(worker, entry, pack, mask, ids);
    else
        worker_enter(worker, entry, pack, mask, ids);
}

static void call_together(Worker *worker, uint32_t entry, char *pack, uint32_t mask, const uint64_t *ids)
{
    Scribe *scribe = (Scribe *)worker->watch;
    const World *world = worker->world;
    enter(worker, entry, pack, mask, ids);
    if (entry != ENTRY_UPDATE && entry != ENTRY_START)
        return;
    const FourInts before = scribe->steps;
    each_bit (lane, count_lanes(scribe, pack, world->code->lanes, mask))
        step_map_set(&scribe->recorder->map, ids[lane], world->steps + 1);
    if (entry == ENTRY_UPDATE)
        count_vector(scribe, ids[__builtin_ctz(mask)], 1);
    else
        scribe->steps = before;
}

/* A lane that is still active has been through every step of the call. */
static inline uint32_t steps_of_call(const char *pack, uint32_t lanes, uint32_t mask, uint32_t stopped)
{
    const uint32_t *steps = (const uint32_t *)(pack + ((size_t)ROW_STEPS * lanes));
    if (mask != stopped)
        return steps[__builtin_ctz(mask & ~stopped)];
    uint32_t most = 0;
    each_bit (lane, mask)
        most = MAX(most, steps[lane]);
    return most;
}

/* Strands that stop in their first step need no note, since they are what remains of the totals. */
static void call_independent(Worker *worker, uint32_t entry, char *pack, uint32_t mask, const uint64_t *ids)
{
    Scribe *scribe = (Scribe *)worker->watch;
    enter(worker, entry, pack, mask, ids);
    if (entry != ENTRY_UPDATE)
        return;
    const World *world = worker->world;
    const Team *team = team_of_pack(pack);
    const uint32_t lanes = world->code->lanes, first = (uint32_t)__builtin_ctz(mask);
    const uint32_t stopped = count_lanes(scribe, pack, lanes, mask), steps = steps_of_call(pack, lanes, mask, stopped);
    /* A team's strands are all new to this round, or none is. */
    if (team->ages[first] == world->steps)
        scribe->block.strands += count_bits(mask);
    count_vector(scribe, ids[first], steps);
    if (steps > 1 || team->ages[first])
        note_stops(scribe, team, stopped);
}

typedef struct {
    const PoolJob *job;
    Recorder *recorder;
} TimedJob;

static void work_in_blocks(void *data, uint32_t seat)
{
    const TimedJob *timed = data;
    Scribe *scribe = &timed->recorder->scribes[seat];
    scribe->block.begin = recorder_clock(timed->recorder);
    timed->job->work(timed->job->data, seat);
    end_block(scribe);
}

static void wait_as_asked(void *data)
{
    const PoolJob *job = ((const TimedJob *)data)->job;
    job->waiting(job->data);
}

void run_on_workers(World *world, const PoolJob *job, uint32_t seats)
{
    Recorder *recorder = world->recorder;
    if (!recorder || !recorder->scribes) {
        pool_run(job, seats);
        return;
    }
    for (uint32_t seat = 0; seat < seats; seat++)
        recorder->scribes[seat].left_at = 0;
    pool_run(&(PoolJob){work_in_blocks, job->waiting ? wait_as_asked : NULL, &(TimedJob){job, recorder}}, seats);
    uint64_t last = 0;
    for (uint32_t seat = 0; seat < seats; seat++)
        last = MAX(last, recorder->scribes[seat].left_at);
    for (uint32_t seat = 0; seat < seats; seat++) {
        const TraceWait wait = {.begin = recorder->scribes[seat].left_at, .end = last, .worker = seat};
        if (wait.begin && wait.begin < last)
            trace_put(&recorder->host, TRACE_WAIT, &wait, sizeof wait, NULL, 0);
    }
}

/* ---- Phases ---- */

static void count_superstep(Recorder *recorder, TracePhase *phase)
{
    const World *world = recorder->world;
    uint64_t updates = 0;
    for (uint32_t n = 0; n < recorder->scribe_count; n++)
        updates += recorder->scribes[n].updates;
    /* After a failure, independent strands have not reached the step that the round was to end at. */
    const bool is_in_rounds = !world->uses_store && !world->code->device;
    const uint64_t reached = is_in_rounds ? MIN(world->steps, world->independent.longest) : world->steps;
    phase->first_step = recorder->step + 1;
    phase->last_step = MAX(reached, phase->first_step);
    phase->work = updates - recorder->updates;
    phase->span = MIN(phase->last_step - recorder->step, phase->work);
    recorder->step = world->steps;
    recorder->updates = updates;
}

void recorder_phase(World *world, TracePhaseKind kind, uint64_t began)
{
    Recorder *recorder = world->recorder;
    if (!recorder)
        return;
    TracePhase phase = {.begin = began, .end = recorder_clock(recorder), .phase = kind};
    const bool has_stepped = kind == TRACE_PHASE_SUPERSTEP && world->steps > recorder->step;
    if (kind == TRACE_PHASE_SUPERSTEP)
        count_superstep(recorder, &phase);
    if (kind == TRACE_PHASE_START && recorder->scribes)
        describe_grid(recorder);
    trace_put(&recorder->host, TRACE_PHASE, &phase, sizeof phase, NULL, 0);
    if (kind == TRACE_PHASE_START || (has_stepped && (world->module->steps_together || world->code->device))) {
        const TraceStrands strands = {{0},           phase.end,     world->steps,
                                      world->active, world->stable, world->created - world->active - world->stable};
        trace_put(&recorder->host, TRACE_STRANDS, &strands, sizeof strands, NULL, 0);
    }
    if (kind == TRACE_PHASE_START)
        trace_stream_flush(&recorder->host);
}

/* ---- Beginning and finishing ---- */

static diderot_status see_strands(Observer *observer)
{
    Recorder *recorder = (Recorder *)observer;
    World *world = recorder->world;
    recorder->scribes = allocate_aligned(world->options.threads * sizeof(Scribe));
    if (!recorder->scribes)
        return fail_out_of_memory();
    recorder->scribe_count = world->options.threads;
    for (uint32_t n = 0; n < recorder->scribe_count; n++)
        recorder->scribes[n] =
            (Scribe){{world->module->steps_together ? call_together : call_independent}, recorder, {recorder->file, n}};
    if (world->module->steps_together || !independent_is_lazy(world))
        describe_grid(recorder);
    describe_functions(recorder);
    trace_stream_flush(&recorder->host);
    diderot_status status = step_map_prepare(recorder);
    if (status == DIDEROT_OK && recorder->recording.observed)
        status = sampler_prepare(recorder);
    for (uint32_t n = 0; status == DIDEROT_OK && !world->code->device && n < recorder->scribe_count; n++)
        world->workers[n].watch = &recorder->scribes[n].watch;
    return status;
}

diderot_status recorder_begin(World *world, const Code *code, const Recording *recording)
{
    Recorder *recorder = calloc(1, sizeof(Recorder));
    const diderot_status status = recorder ? trace_file_open(recording->path, &recorder->file) : fail_out_of_memory();
    if (status != DIDEROT_OK) {
        free(recorder);
        return status;
    }
    recorder->observer.see_strands = see_strands;
    recorder->world = world;
    recorder->recording = *recording;
    recorder->host = (TraceStream){recorder->file, TRACE_HOST};
    world->recorder = recorder;
    world->observer = &recorder->observer;

    const Module *module = world->module;
    const TraceProgram program = {{0},
                                  world->options.threads,
                                  code->lanes,
                                  recording->detail,
                                  (module->is_grid ? TRACE_IS_GRID : 0U) |
                                      (module->steps_together ? TRACE_STEPS_TOGETHER : 0U) |
                                      (code->device ? TRACE_ON_DEVICE : 0U)};
    put_with_texts(&recorder->host, TRACE_PROGRAM, &program, sizeof program,
                   (const char *[]){module->source.name, module->source.text, recording->options, NULL});
    TracePass pass = {0};
    for (const TimedPass *timed = recording->passes; timed < recording->passes + recording->pass_count; timed++) {
        pass = (TracePass){.begin = pass.end, .end = pass.end + (uint64_t)(timed->seconds * 1e9)};
        put_with_texts(&recorder->host, TRACE_PASS, &pass, sizeof pass, (const char *[]){timed->name, NULL});
    }
    recorder->origin = nanoseconds() - pass.end;
    return DIDEROT_OK;
}

diderot_status recorder_flush(World *world)
{
    Recorder *recorder = world->recorder;
    if (!recorder)
        return DIDEROT_OK;
    for (uint32_t n = 0; n < recorder->scribe_count; n++)
        trace_stream_flush(&recorder->scribes[n].stream);
    trace_stream_flush(&recorder->host);
    return trace_file_status(recorder->file);
}

diderot_status recorder_finish(World *world, const char *error)
{
    Recorder *recorder = world->recorder;
    if (!recorder)
        return DIDEROT_OK;
    char *ending = strdup(error); /* it may be the thread's message, which a failure here replaces */
    if (recorder->scribe_count) {
        summarize_strands(recorder);
        sampler_summarize(recorder);
    }
    for (uint32_t n = 0; n < recorder->scribe_count; n++) {
        Scribe *scribe = &recorder->scribes[n];
        world->workers[n].watch = NULL;
        trace_stream_close(&scribe->stream);
        watch_free(&scribe->watch);
        free(scribe->regions);
        free(scribe->before);
        free(scribe->probed);
    }
    const TraceEnd end = {.time = recorder_clock(recorder)};
    put_with_texts(&recorder->host, TRACE_END, &end, sizeof end, (const char *[]){ending ? ending : "", NULL});
    trace_stream_close(&recorder->host);
    const diderot_status status = trace_file_close(recorder->file);
    free(ending);
    free(recorder->map.cells);
    free(recorder->scribes);
    free(recorder);
    world->recorder = NULL;
    world->observer = NULL;
    return status;
}
