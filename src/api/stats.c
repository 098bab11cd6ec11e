/* What a world has done: counts, times, and the file that the `stats` option names. */
#include <inttypes.h>

#include "api/handles.h"
#include "api/internal.h"
#include "base/mode.h"
#include "image/writer.h"

uint64_t diderot_world_active_count(const diderot_world *world)
{
    return world ? world_stats(world->runtime).active : 0;
}

uint64_t diderot_world_stable_count(const diderot_world *world)
{
    return world ? world_stats(world->runtime).stable : 0;
}

const diderot_stats *diderot_world_stats(diderot_world *world)
{
    if (!world)
        return NULL;
    const WorldStats now = world_stats(world->runtime);
    world->stats.load_seconds = now.load_seconds;
    world->stats.run_seconds = now.run_seconds;
    world->stats.steps = now.steps;
    world->stats.strands = now.created;
    world->stats.threads = now.threads;
    return &world->stats;
}

static void append_ranks(const World *world, Text *out)
{
    uint32_t count = 0;
    const RankStats *ranks = world_rank_stats(world, &count);
    for (const RankStats *rank = ranks; count && rank < ranks + count; rank++) {
        text_printf(out, "%s\n    {\"strands\": %" PRIu64, rank == ranks ? "  \"ranks\": [" : ",", rank->strands);
        text_printf(out, ", \"halo_strands\": %" PRIu64, rank->halo_strands);
        text_printf(out, ", \"moved_strands\": %" PRIu64, rank->moved_strands);
        text_printf(out, ", \"repeated_packs\": %" PRIu64, rank->repeated_packs);
        text_printf(out, ", \"divisions\": %" PRIu64, rank->divisions);
        text_printf(out, ", \"calls\": %" PRIu64, rank->traffic.calls);
        text_printf(out, ", \"sent_bytes\": %" PRIu64, rank->traffic.sent_bytes);
        text_printf(out, ", \"working_seconds\": %.9f", rank->working_seconds);
        text_printf(out, ", \"waiting_seconds\": %.9f}", rank->traffic.seconds);
    }
    if (count)
        text_printf(out, "\n  ],\n");
}

static void append_json(diderot_world *world, Text *out)
{
    const diderot_stats *stats = diderot_world_stats(world);
    text_printf(out, "{\n  \"compile_seconds\": %.9f,\n", stats->compile_seconds);
    text_printf(out, "  \"load_seconds\": %.9f,\n", stats->load_seconds);
    text_printf(out, "  \"run_seconds\": %.9f,\n", stats->run_seconds);
    text_printf(out, "  \"steps\": %" PRIu64 ",\n", stats->steps);
    text_printf(out, "  \"strands\": %" PRIu64 ",\n", stats->strands);
    text_printf(out, "  \"threads\": %" PRIu64 ",\n", stats->threads);
    text_printf(out, "  \"lanes\": %" PRIu64 ",\n", stats->lanes);
    text_printf(out, "  \"device\": \"%s\",\n", stats->device);
    append_ranks(world->runtime, out);
    text_printf(out, "  \"cache_hit\": %s\n}\n", stats->cache_hit ? "true" : "false");
}

static diderot_status name_file(const diderot_world *world, diderot_status status)
{
    return status ? fail(status, "%s: %s", world->options.stats, error_message()) : DIDEROT_OK;
}

diderot_status stats_check_file(const diderot_world *world)
{
    return world->options.stats ? name_file(world, writer_check(world->options.stats)) : DIDEROT_OK;
}

diderot_status diderot_internal_save_stats(diderot_world *world)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_save_stats, world);
    if (!world->options.stats || !world->has_unsaved_stats)
        return DIDEROT_OK;
    world->has_unsaved_stats = false;
    Text json = {0};
    append_json(world, &json);
    const diderot_status status = json.failed ? name_file(world, fail_out_of_memory())
                                              : writer_save_bytes(world->options.stats, json.bytes, json.length);
    text_free(&json);
    return status;
}
