/* What the ranks agree on between passes over their strands. */
#include "base/ranks.h"
#include "runtime/state.h"

void division_free(Division *division)
{
    buffer_free(&division->all_stats);
    buffer_free(&division->outlines);
    buffer_free(&division->cuts);
    halo_free(&division->halo);
    *division = (Division){0};
}

bool has_failed_alone(const World *world)
{
    return world->failure.id != ID_NONE && world->failure.status != DIDEROT_ERR_RUN;
}

static void heed_cancellation(World *world, bool is_cancelled)
{
    world->division.is_cancelled = is_cancelled;
    if (is_cancelled)
        world_cancel(world);
}

static diderot_status agree_on_failure(World *world)
{
    Failure *failures = calloc(world->ranks->count, sizeof(Failure));
    if (!failures)
        return fail_out_of_memory();
    world->ranks->all_gather(&world->failure, sizeof(Failure), failures);
    for (uint32_t rank = 0; rank < world->ranks->count; rank++)
        if (failures[rank].id < world->failure.id)
            world->failure = failures[rank];
    atomic_store(&world->failed_id, world->failure.id);
    free(failures);
    return DIDEROT_OK;
}

static void add_to_text(void *text, const char *bytes, size_t size) { text_append(text, bytes, size); }

static diderot_status merge_prints(World *world)
{
    Prints own = {0};
    const bool is_taken = prints_take(world, ID_NONE, &own);
    const size_t count = own.records.size / sizeof(HeldPrint);
    Piece *pieces = is_taken ? calloc(count + 1, sizeof(Piece)) : NULL;
    const HeldPrint *records = own.records.items;
    for (size_t n = 0; pieces && n < count; n++)
        pieces[n] = (Piece){records[n].step, records[n].id, records[n].length};
    Text all = {0};
    diderot_status status =
        pieces ? ranks_merge(world->ranks, pieces, count, own.text.bytes, add_to_text, &all) : fail_out_of_memory();
    if (status == DIDEROT_OK && all.failed)
        status = fail_out_of_memory();
    if (status == DIDEROT_OK)
        prints_hand_over(world, &all);
    text_free(&all);
    free(pieces);
    prints_free(&own);
    return status;
}

diderot_status division_take_census(World *world, bool *is_complete)
{
    enum { STABLE, DEAD, FAILED, PRINTED, CANCELLED, INCOMPLETE, COUNTS };
    for (uint32_t n = 0; n < world->options.threads; n++)
        prints_publish(world, &world->workers[n].prints);
    if (has_failed_alone(world))
        return failure_status(world);
    const Tally own = world->division.tally;
    int64_t counts[COUNTS] = {
        [STABLE] = (int64_t)own.stable,          [DEAD] = (int64_t)own.dead,
        [FAILED] = world->failure.id != ID_NONE, [PRINTED] = world->prints.records.size > 0,
        [CANCELLED] = is_cancelled(world),       [INCOMPLETE] = !*is_complete,
    };
    world->ranks->sum(counts, COUNTS);
    world->stable += (uint64_t)counts[STABLE] - own.stable;
    world->active -= (uint64_t)(counts[STABLE] + counts[DEAD]) - (own.stable + own.dead);
    world->division.tally = (Tally){0};
    *is_complete = !counts[INCOMPLETE];
    heed_cancellation(world, counts[CANCELLED]);
    const diderot_status status = counts[FAILED] ? agree_on_failure(world) : DIDEROT_OK;
    const bool delivers = counts[PRINTED] && (*is_complete || !world->pauses);
    return status == DIDEROT_OK && delivers ? merge_prints(world) : status;
}

void division_swap_news(World *world)
{
    pthread_mutex_lock(&world->lock);
    RankNews news = {has_failed_alone(world) ? ID_NONE : world->failure.id, is_cancelled(world)};
    world->ranks->swap_news(&news);
    if (news.failed_id < failed_id(world))
        atomic_store(&world->failed_id, news.failed_id);
    pthread_mutex_unlock(&world->lock);
    if (news.is_cancelled)
        world_cancel(world);
}

diderot_status division_end_call(World *world, double run_seconds)
{
    Division *division = &world->division;
    const Ranks *ranks = world->ranks;
    division->all_stats.size = 0;
    if (!buffer_extend(&division->all_stats, ranks->count * sizeof(RankStats)))
        return fail_out_of_memory();
    division->stats.working_seconds = run_seconds - (ranks->traffic().seconds - division->traffic_at_start.seconds);
    uint64_t least[2] = {UINT32_MAX, !is_cancelled(world)};
    for (uint32_t n = 0; n <= world->options.threads; n++)
        least[0] = MIN(least[0], world->workers[n].clamped_site);
    ranks->least(least, 2);
    global_worker(world)->clamped_site = (uint32_t)least[0];
    heed_cancellation(world, !least[1]);

    const RankTraffic now = ranks->traffic(), then = division->traffic_at_start;
    division->stats.traffic =
        (RankTraffic){now.calls - then.calls, now.sent_bytes - then.sent_bytes, now.seconds - then.seconds};
    division->stats.strands = world->uses_store ? store_count_members(world, SET_ALL) : world->tiling.own_strands;
    ranks->all_gather(&division->stats, sizeof(RankStats), division->all_stats.items);
    return DIDEROT_OK;
}
