/* The schedule of independent strands.
 *
 * A team runs by itself until it has thinned out, so that strands which began together do the same work together.
 * Each thread holds its stragglers back until they fill a team. */
#include <time.h>

#include "runtime/team.h"
#include "runtime/watching/recorder.h"

enum {
    STEPS_PER_CALL = 256, /* bounds the wait for a cancellation */
    CLAIMS_PER_THREAD = 8,
    MAX_CLAIM = 4096, /* large, so that threads work on different parts of an image */
    MAX_PRINTING_CLAIM = 64,
    CALLS_PER_LOOK = 16, /* at the clock */
    TILES_PER_BATCH = 2048,
    STEPS_PER_WAVE = 128,
};

typedef struct Round Round;

/* One thread's part in a round. */
typedef struct {
    alignas(CACHE_LINE) _Atomic uint64_t frontier; /* its strands below this id have published all that they print */
    Round *round;
    Worker *worker;
    uint64_t next, end; /* the items that it has claimed */
    Team *held;         /* stragglers */
    Team *resting;      /* strands to park that do not yet fill a team */
    Team *spares;
    Buffer parked;
    uint64_t longest, calls;
    bool is_interrupted;
} Runner;

/* The items of work are the parked teams, and then the tiles that are left. */
struct Round {
    alignas(CACHE_LINE) _Atomic uint64_t next;
    alignas(CACHE_LINE) World *world;
    const Parked *parked;
    uint64_t parked_count, count;
    uint64_t last_step;
    uint32_t threads, lanes;
    uint32_t enough; /* a team with fewer live lanes is thin */
    bool prints;     /* come out during the round, in order of id */
    bool is_wave;
    Runner *runners;
    long last_tick;
};

static uint64_t tile_of(const Round *round, uint64_t item)
{
    return round->world->independent.next_tile + (item - round->parked_count);
}

/* For programs that print: no strand of this item or a later one has a lower id. */
static uint64_t first_id_from(const Round *round, uint64_t item)
{
    if (item >= round->count)
        return ID_NONE;
    /* After a checkpoint, tiles that are left may come before strands that are parked. */
    const uint64_t in_tiles = tile_of(round, MAX(item, round->parked_count)) * round->lanes;
    return item < round->parked_count ? MIN(round->parked[item].first_id, in_tiles) : in_tiles;
}

static uint64_t lowest_id(const Team *team)
{
    uint64_t lowest = ID_NONE;
    each_bit (lane, team->mask)
        lowest = MIN(lowest, team->ids[lane]);
    return lowest;
}

/* ---- Keeping the host informed ---- */

static void deliver_prints(Round *round)
{
    /* In this order, since a runner lowers its frontier before it claims. */
    uint64_t frontier = first_id_from(round, atomic_load(&round->next));
    for (uint32_t n = 0; n < round->threads; n++) {
        const uint64_t own = atomic_load(&round->runners[n].frontier);
        frontier = MIN(frontier, own);
    }
    prints_deliver(round->world, frontier);
}

/* Only on the calling thread. Acts about 60 times a second. */
static void inform_host(void *data)
{
    Round *round = data;
    if (!round->last_step || (!round->prints && !round->world->callbacks.progress && !round->world->ranks))
        return;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    const long tick = now.tv_sec * 64 + (now.tv_nsec >> 24);
    if (tick == round->last_tick)
        return;
    round->last_tick = tick;
    if (round->world->ranks)
        division_swap_news(round->world);
    if (round->prints)
        deliver_prints(round);
    const Runner *runner = &round->runners[0];
    const double left = (double)(round->is_wave ? round->world->tiling.count - round->world->independent.next_tile
                                                : round->count - MIN(runner->next - (runner->next > 0), round->count));
    report_progress(round->world, 1 - left / (double)MAX(round->world->tiling.count, round->count), runner->longest);
}

static void publish(Runner *runner, const Team *team)
{
    Round *round = runner->round;
    if (round->prints) {
        prints_publish(round->world, &runner->worker->prints);
        const uint64_t running = lowest_id(team), waiting = first_id_from(round, runner->next);
        if (!runner->is_interrupted)
            atomic_store_explicit(&runner->frontier, MIN(running, waiting), memory_order_release);
    }
    if (runner == round->runners && (round->prints || runner->calls++ % CALLS_PER_LOOK == 0))
        inform_host(round);
}

static bool is_interrupted(Runner *runner)
{
    World *world = runner->round->world;
    runner->is_interrupted |= (runner->round->last_step && is_cancelled(world)) ||
                              atomic_load_explicit(&world->heap.is_crowded, memory_order_relaxed);
    return runner->is_interrupted;
}

/* ---- Moving strands between teams ---- */

static Team *take_spare(Runner *runner)
{
    Team *team = runner->spares ? runner->spares : team_new(runner->round->world);
    if (team)
        runner->spares = team->next_spare;
    else
        report_out_of_memory(runner->round->world);
    return team;
}

static void give_up(Runner *runner, Team *team)
{
    team->mask = 0;
    team->next_spare = runner->spares;
    runner->spares = team;
}

/* Moves as many of these lanes as fit, and returns the rest. */
static uint32_t move_lanes(const Round *round, Team *to, Team *from, uint32_t mask)
{
    each_bit (vacant, ~to->mask & low_bits(round->lanes)) {
        if (!mask)
            break;
        const uint32_t lane = (uint32_t)__builtin_ctz(mask);
        copy_lane(round->world->module, round->lanes, to->pack, vacant, from->pack, lane);
        to->ids[vacant] = from->ids[lane];
        to->ages[vacant] = from->ages[lane];
        to->mask |= 1U << vacant;
        from->mask &= ~(1U << lane);
        mask &= mask - 1;
    }
    return mask;
}

static void park(Runner *runner, Team *team)
{
    const Round *round = runner->round;
    if (team->stage != TEAM_UNBORN)
        team_write(round->world, team, team->mask, STRAND_ACTIVE);
    const Parked parked = {team, round->prints ? lowest_id(team) : 0};
    if (!buffer_append(&runner->parked, &parked, sizeof parked)) {
        report_out_of_memory(round->world);
        give_up(runner, team);
    }
}

static void park_lanes(Runner *runner, Team *team, uint32_t mask)
{
    while (mask) {
        if (!runner->resting)
            runner->resting = take_spare(runner);
        if (!runner->resting) {
            team->mask &= ~mask;
            return;
        }
        runner->resting->stage = TEAM_STARTED;
        mask = move_lanes(runner->round, runner->resting, team, mask);
        if (runner->resting->mask == low_bits(runner->round->lanes)) {
            park(runner, runner->resting);
            runner->resting = NULL;
        }
    }
}

/* ---- Running ---- */

/* Strands after one that has failed no longer matter. */
static inline void drop_doomed(Runner *runner, Team *team)
{
    Worker *worker = runner->worker;
    if (worker->failed)
        worker_report(worker, MAX(team->ages[worker->failure_lane], 1));
    const uint64_t failed = failed_id(worker->world);
    if (failed != ID_NONE)
        each_bit (lane, team->mask)
            team->mask &= ~((uint32_t)(team->ids[lane] >= failed) << lane);
}

static void retire_stopped(Runner *runner, Team *team)
{
    uint32_t stable = 0, dead = 0;
    worker_settle(runner->worker, team->pack, team->mask, &stable, &dead);
    if (stable)
        team_write(runner->round->world, team, stable, STRAND_STABLE);
    if (dead)
        team_write(runner->round->world, team, dead, STRAND_DEAD);
    team->mask &= ~(stable | dead);
    drop_doomed(runner, team);
}

static void locate(Worker *worker, Team *team)
{
    const uint64_t *resumed = worker->world->independent.resumed;
    team->mask = tiling_locate(&worker->world->tiling, team->tile, &worker->context, team->ids);
    if (resumed)
        each_bit (lane, team->mask)
            team->mask &= ~((uint32_t)((resumed[team->ids[lane] / 64] & id_bit(team->ids[lane])) != 0) << lane);
}

/* Creates and starts the team, as far as this round allows. Returns whether it is ready for updates. */
static bool prepare(Runner *runner, Team *team)
{
    Worker *worker = runner->worker;
    World *world = worker->world;
    if (team->stage == TEAM_UNBORN)
        locate(worker, team);
    drop_doomed(runner, team);
    if (team->stage == TEAM_UNBORN && team->mask && !is_interrupted(runner)) {
        memset(team->ages, 0, runner->round->lanes * sizeof(uint64_t));
        worker_call(worker, ENTRY_CREATE, team->pack, team->mask, team->ids);
        team->stage = TEAM_CREATED;
        drop_doomed(runner, team);
    }
    if (team->stage == TEAM_CREATED && team->mask && runner->round->last_step) {
        team->stage = TEAM_STARTED;
        if (has_entry(world, ENTRY_START)) {
            worker_call(worker, ENTRY_START, team->pack, team->mask, team->ids);
            retire_stopped(runner, team);
        }
    }
    return team->stage == TEAM_STARTED;
}

/* Finds the lanes that must not go on, and how many steps the others may take. */
static uint32_t lanes_due(Runner *runner, const Team *team, int32_t *steps)
{
    const uint64_t last_step = runner->round->last_step;
    uint32_t due = 0;
    *steps = STEPS_PER_CALL;
    if (is_interrupted(runner))
        return team->mask;
    if (last_step != UINT64_MAX) {
        each_bit (lane, team->mask) {
            if (team->ages[lane] >= last_step)
                due |= 1U << lane;
            else
                *steps = (int32_t)MIN((uint64_t)*steps, last_step - team->ages[lane]);
        }
    }
    return due;
}

static void update(Runner *runner, Team *team)
{
    worker_call(runner->worker, ENTRY_UPDATE, team->pack, team->mask, team->ids);
    const int32_t *steps = (const int32_t *)(team->pack + (size_t)ROW_STEPS * runner->round->lanes);
    uint64_t longest = runner->longest;
    each_bit (lane, team->mask) {
        team->ages[lane] += (uint64_t)steps[lane];
        longest = MAX(longest, team->ages[lane]);
    }
    runner->longest = longest;
    const uint32_t updated = team->mask;
    retire_stopped(runner, team);
    if (runner->worker->prints.records.size && runner->round->world->options.prints_by_step)
        prints_date(&runner->worker->prints, updated, team->ids, team->ages);
    publish(runner, team);
}

/* Updates the team until fewer than `enough` of its strands can go on. Returns false if it is no longer ours. */
static bool advance(Runner *runner, Team *team, uint32_t enough)
{
    Context *context = &runner->worker->context;
    /* Rays keep their neighbours until a call ends: they mostly stop at about the same time. */
    context->min_live = runner->round->world->module->is_grid ? 1 : (int32_t)enough;
    for (bool is_first = true; team->mask; is_first = false) {
        const uint32_t due = lanes_due(runner, team, &context->max_steps);
        if (due == team->mask && 2 * count_bits(due) > runner->round->lanes) {
            park(runner, team);
            return false;
        }
        park_lanes(runner, team, due);
        if (!team->mask || (!is_first && count_bits(team->mask) < enough))
            break;
        update(runner, team);
    }
    if (!team->mask)
        give_up(runner, team);
    return team->mask != 0;
}

/* Adds a thin team to the stragglers. Returns a full team if they make one. */
static Team *hold(Runner *runner, Team *team)
{
    if (!runner->held) {
        runner->held = team;
        return NULL;
    }
    Team *larger = team, *smaller = runner->held;
    if (count_bits(smaller->mask) > count_bits(larger->mask))
        SWAP(larger, smaller);
    const bool is_emptied = !move_lanes(runner->round, larger, smaller, smaller->mask);
    const bool is_full = larger->mask == low_bits(runner->round->lanes);
    if (is_emptied)
        give_up(runner, smaller);
    runner->held = !is_emptied ? smaller : is_full ? NULL : larger;
    return is_full ? larger : NULL;
}

static void run_team(Runner *runner, Team *team)
{
    if (prepare(runner, team)) {
        while (team && advance(runner, team, runner->round->enough))
            team = hold(runner, team);
    } else if (team->mask) {
        park(runner, team);
    } else {
        give_up(runner, team);
    }
}

/* Claims shrink towards the end, so that the threads finish together. */
static bool claim(Runner *runner)
{
    Round *round = runner->round;
    if (is_interrupted(runner) || is_halted(round->world))
        return false;
    const uint64_t share = (round->count - runner->end) / ((uint64_t)round->threads * CLAIMS_PER_THREAD);
    const uint64_t size = MIN(share + 1, round->prints ? MAX_PRINTING_CLAIM : MAX_CLAIM),
                   first = atomic_fetch_add(&round->next, size);
    runner->next = MIN(first, round->count);
    runner->end = MIN(first + size, round->count);
    return runner->next < runner->end;
}

static Team *team_of(Runner *runner, uint64_t item)
{
    const Round *round = runner->round;
    if (item < round->parked_count)
        return round->parked[item].team;
    Team *team = take_spare(runner);
    if (team) {
        team->stage = TEAM_UNBORN;
        team->tile = tile_of(round, item);
    }
    return team;
}

static void free_spares(Team **spares)
{
    while (*spares) {
        Team *team = *spares;
        *spares = team->next_spare;
        team_free(team);
    }
}

static void work(void *data, uint32_t seat)
{
    Runner *runner = &((Round *)data)->runners[seat];
    atomic_store(&runner->frontier, 0);
    while (runner->next < runner->end || claim(runner)) {
        Team *team = team_of(runner, runner->next++);
        if (team)
            run_team(runner, team);
    }
    if (runner->held)
        advance(runner, runner->held, 1);
    if (runner->resting)
        park(runner, runner->resting);
    free_spares(&runner->spares);
    prints_publish(runner->worker->world, &runner->worker->prints);
    if (!runner->is_interrupted)
        atomic_store(&runner->frontier, ID_NONE);
}

static int compare_parked(const void *first, const void *second)
{
    const Parked *a = first, *b = second;
    return a->first_id < b->first_id ? -1 : a->first_id > b->first_id;
}

/* Makes what was not claimed, and what was parked, the work of the next round. */
static void carry_over(Round *round)
{
    Independent *strands = &round->world->independent;
    const uint64_t claimed = MIN(atomic_load(&round->next), round->count);
    const uint64_t taken = MIN(claimed, round->parked_count);
    strands->parked.size -= taken * sizeof(Parked);
    if (taken)
        memmove(strands->parked.items, round->parked + taken, strands->parked.size);
    strands->next_tile += claimed - taken;
    for (Runner *runner = round->runners; runner < round->runners + round->threads; runner++) {
        if (!buffer_append(&strands->parked, runner->parked.items, runner->parked.size)) {
            report_out_of_memory(round->world);
            for (size_t n = 0; n < runner->parked.size / sizeof(Parked); n++)
                team_free(((Parked *)runner->parked.items)[n].team);
        }
        buffer_free(&runner->parked);
        strands->longest = MAX(strands->longest, runner->longest);
    }
    if (round->prints && strands->parked.size)
        qsort(strands->parked.items, strands->parked.size / sizeof(Parked), sizeof(Parked), compare_parked);
}

/* With the parked teams and at most that many new tiles. */
static bool run_tiles(World *world, uint64_t last_step, uint64_t tiles)
{
    const Module *module = world->module;
    const Independent *strands = &world->independent;
    Round round = {.world = world,
                   .parked = strands->parked.items,
                   .parked_count = strands->parked.size / sizeof(Parked),
                   .last_step = last_step,
                   .is_wave = tiles != UINT64_MAX,
                   .lanes = world->code->lanes,
                   .prints = independent_prints(world) && !world->options.prints_by_step};
    round.count = round.parked_count + MIN(world->tiling.count - strands->next_tile, tiles);
    round.threads = (uint32_t)MIN(world->options.threads, MAX(round.count, 1));
    /* A straggler that prints would hold up the prints of all strands after it. */
    round.enough = round.prints ? 1 : module->is_grid ? round.lanes / 4 + 1 : round.lanes - round.lanes / 8;
    round.runners = allocate_aligned(round.threads * sizeof(Runner));
    if (!round.runners) {
        report_out_of_memory(world);
        return true;
    }
    for (uint32_t n = 0; n < round.threads; n++) {
        round.runners[n] = (Runner){.frontier = ID_NONE, .round = &round, .worker = &world->workers[n]};
        worker_refresh(&world->workers[n]);
    }
    run_on_workers(world, &(PoolJob){work, inform_host, &round}, round.threads);
    bool is_complete = true;
    for (uint32_t n = 0; n < round.threads; n++)
        is_complete &= !round.runners[n].is_interrupted;
    if (round.prints && last_step && !is_complete)
        deliver_prints(&round);
    carry_over(&round);
    free(round.runners);
    workers_count(world);
    return is_complete;
}

static uint64_t youngest_parked(const Independent *strands)
{
    const Parked *parked = strands->parked.items;
    uint64_t youngest = strands->parked.size ? UINT64_MAX : 0;
    for (size_t n = 0; n < strands->parked.size / sizeof(Parked); n++)
        each_bit (lane, parked[n].team->mask)
            youngest = MIN(youngest, parked[n].team->stage == TEAM_UNBORN ? 0 : parked[n].team->ages[lane]);
    return youngest;
}

/* The kernel may map megabytes around each sample, so one ray across the slices of a mapped volume can bring in most of
 * it. A batch of neighbours that advance together, a wave of steps at a time, needs only a slab. */
static bool run_waves(World *world)
{
    const Independent *strands = &world->independent;
    bool goes_on = true;
    while (goes_on && (strands->parked.size || strands->next_tile < world->tiling.count) && !is_halted(world))
        goes_on =
            run_tiles(world, youngest_parked(strands) + STEPS_PER_WAVE, strands->parked.size ? 0 : TILES_PER_BATCH);
    return goes_on;
}

bool run_round(World *world, uint64_t last_step)
{
    if (world->paging.allowance && last_step == UINT64_MAX && !independent_prints(world))
        return run_waves(world);
    return run_tiles(world, last_step, UINT64_MAX);
}
