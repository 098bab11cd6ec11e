#include "runtime/watching/replay.h"

#include <inttypes.h>

#include "base/ranks.h"
#include "runtime/calls.h"
#include "runtime/team.h"
#include "runtime/watching/choice.h"
#include "runtime/watching/follower.h"

bool world_failed_for_nan(const World *world)
{
    const Failure *failure = &world->failure;
    bool is_nan = false;
    list_each (site, world->module->failures)
        is_nan |= site->kind == FAILURE_NAN_OUTPUT && site->span.begin == failure->span.begin &&
                  site->span.end == failure->span.end;
    return is_nan && ranks_is_first(world->ranks) && failure->id < ID_GLOBAL && failure->status == DIDEROT_ERR_RUN;
}

static Array *share(Array *array) { return array ? array_retain(array) : NULL; }

/* Its arrays are the world's, and strings keep their numbers. */
static diderot_status make_twin(const World *world, World **made)
{
    const Module *module = world->module;
    diderot_status status = world_new(module, &world->options, made);
    World *twin = *made;
    if (status != DIDEROT_OK)
        return status;
    memcpy(twin->values, world->values, module->globals_bytes);
    for (uint32_t n = 0; n < module->inputs.count; n++)
        twin->inputs[n] = (InputState){world->inputs[n].is_set, share(world->inputs[n].array)};
    for (uint32_t n = 0; n < module->sequence_files.count; n++)
        twin->sequence_files[n] = share(world->sequence_files[n]);
    for (uint32_t n = 0; n < module->images.count; n++)
        twin->images[n].file = share(world->images[n].file);
    for (size_t n = 0; n < world->strings.size / sizeof(char *) && status == DIDEROT_OK; n++)
        status = world_string_number(twin, ((char **)world->strings.items)[n], &(int32_t){0});
    return status == DIDEROT_OK ? world_load(twin, &(const ImageFormat *){NULL}) : status;
}

static diderot_status see_strands(Observer *observer)
{
    Follower *follower = (Follower *)observer;
    StrandChoice choice = {.lowest = follower->id};
    const char *strand = follower->replay->strand;
    const diderot_status status = strand ? choice_read(follower->world, strand, false, &choice) : DIDEROT_OK;
    follower->id = choice.lowest;
    return status == DIDEROT_OK ? follower_attach(follower) : fail(status, "cannot follow: %s", error_message());
}

/* ---- Strands that cannot observe each other run alone ---- */

static void keep_alone_in_store(World *twin, uint64_t id)
{
    const uint32_t lanes = twin->code->lanes;
    for (size_t pack = 0; pack < store_pack_count(twin); pack++)
        twin->store.rows.members[pack].active &= pack == id / lanes ? 1U << id % lanes : 0;
    twin->active = twin->store.rows.members[id / lanes].active != 0;
}

static diderot_status create_alone(World *twin, uint64_t id)
{
    const uint32_t lanes = twin->code->lanes;
    tiling_free(&twin->tiling);
    const diderot_status status = tiling_init(&twin->tiling, twin->module, twin->globals, lanes);
    Team *team = status == DIDEROT_OK ? team_new(twin) : NULL;
    if (!team || !buffer_append(&twin->independent.parked, &(Parked){team, id}, sizeof(Parked))) {
        free(team);
        return fail_out_of_memory();
    }
    twin->independent.next_tile = twin->tiling.count;
    twin->active = 1;
    Worker *worker = &twin->workers[0];
    worker_refresh(worker);
    team->stage = TEAM_CREATED;
    team->mask = tiling_locate(&twin->tiling, id / lanes, &worker->context, team->ids) & 1U << id % lanes;
    worker_call(worker, ENTRY_CREATE, team->pack, team->mask, team->ids);
    if (worker->failed)
        worker_report(worker, 0);
    return failure_status(twin);
}

/* ---- Running ---- */

/* A global block stops strands without calling them. */
static StrandStatus status_in_store(const World *twin, uint64_t id)
{
    for (size_t pack = 0; pack < store_pack_count(twin); pack++)
        each_bit (lane, store_members(&twin->store, pack, SET_STABLE))
            if (twin->store.rows.ids[(pack * twin->code->lanes) + lane] == id)
                return STRAND_STABLE;
    return STRAND_DEAD;
}

static diderot_status tell_of_end(Follower *follower)
{
    static const char *const names[] = {"active", "stable", "dead"}, *const texts[] = {"is still active", "stabilizes",
                                                                                       "dies"};
    const World *twin = follower->world;
    if (!follower->has_begun)
        return fail(DIDEROT_ERR_ARGUMENT,
                    "cannot follow: strand %" PRIu64 " never ran; by step %" PRIu64 " there had been %" PRIu64
                    " strands",
                    follower->id, twin->steps, twin->created);
    if (follower->status == STRAND_ACTIVE && !twin->active)
        follower->status = status_in_store(twin, follower->id);
    queue_words(follower, DIDEROT_FOLLOW_END, (Span){0}, names[follower->status], texts[follower->status]);
    return DIDEROT_OK;
}

static diderot_status take_steps(Follower *follower, World *world, uint64_t max_steps)
{
    World *twin = follower->world;
    diderot_status status = world_start(twin, follower->replay->code);
    if (status == DIDEROT_OK && !twin->module->steps_together && twin->uses_store)
        keep_alone_in_store(twin, follower->id);
    else if (status == DIDEROT_OK && !twin->module->steps_together)
        status = create_alone(twin, follower->id);
    while (status == DIDEROT_OK && twin->active && follower->status == STRAND_ACTIVE && follower->step < max_steps) {
        deliver_events(follower);
        if (atomic_exchange(&world->is_cancelled, false))
            return fail(DIDEROT_CANCELLED, "the replay was cancelled");
        follower->step++;
        status = follower->is_out_of_memory ? fail_out_of_memory() : world_run(twin, 1, NULL);
    }
    return status == DIDEROT_OK ? tell_of_end(follower) : status;
}

static void append_nan_note(const Follower *follower, Text *message)
{
    Text note = {0};
    text_printf(&note, "the NaN ");
    follower_explain(follower, follower->failure, &note);
    const Span span = follower->replay->observation->makers.items[follower->failure.maker].span;
    text_printf(message, "\n");
    diag_format(&follower->world->module->source, &(Diagnostic){SEVERITY_NOTE, span, text_string(&note)}, message);
    if (!message->failed)
        message->bytes[--message->length] = 0;
    text_free(&note);
}

diderot_status world_replay(World *world, const Replay *replay)
{
    Follower follower = {{see_strands}, .replay = replay, .id = world->failure.id};
    const uint64_t max_steps = !replay->strand     ? MAX(world->failure.step, 1)
                               : replay->max_steps ? replay->max_steps
                                                   : UINT64_MAX;
    diderot_status status = make_twin(world, &follower.world);
    if (status == DIDEROT_OK) {
        follower.world->observer = &follower.observer;
        world_set_host_functions(follower.world, replay->host_functions);
        status = take_steps(&follower, world, max_steps);
    }
    Text message = {0}; /* the callback may replace the thread's */
    text_printf(&message, "%s", status == DIDEROT_OK ? "" : error_message());
    if (status == DIDEROT_ERR_RUN && follower.world->failure.id == follower.id &&
        world_failed_for_nan(follower.world) && follower.failure.maker)
        append_nan_note(&follower, &message);
    deliver_events(&follower);
    if (status != DIDEROT_OK)
        error_set("%s", text_string(&message));
    else if (follower.is_out_of_memory)
        status = fail_out_of_memory();
    text_free(&message);
    follower_free(&follower);
    world_free(follower.world);
    return status;
}
