#include "runtime/watching/follower.h"

#include <inttypes.h>
#include <math.h>

typedef struct FollowingWatch {
    Watch watch;
    Follower *follower;
} FollowingWatch;

static Origin resolve(const Follower *follower, int32_t origin)
{
    return origin < 0 ? follower->origins[(-1 - origin) / 4] : (Origin){origin, follower->step};
}

static void serve_report(Context *context, uint32_t site, uint32_t mask)
{
    Follower *follower = ((FollowingWatch *)watch_of(context))->follower;
    const uint32_t kind = site & low_bits(REPORT_BITS), number = site >> REPORT_BITS;
    each_bit (lane, mask) {
        if (kind == REPORT_PROBE || kind == REPORT_SLOPED_PROBE) {
            queue_probe(follower, context, number, kind == REPORT_SLOPED_PROBE, lane);
            continue;
        }
        const Origin origin = resolve(follower, (int32_t)load_int(cell_at(context, 0, 4, lane), 4));
        if (kind == REPORT_ORIGIN)
            follower->next_origins[number / 4] = origin;
        else if (!follower->has_failed_for_nan)
            follower->failure = origin;
        follower->has_failed_for_nan |= kind == REPORT_NAN_OUTPUT;
    }
}

static const Maker *maker_of(const Follower *follower, Origin origin)
{
    return &follower->replay->observation->makers.items[origin.maker];
}

void follower_explain(const Follower *follower, Origin origin, Text *out)
{
    if (origin.step)
        text_printf(out, "was made here at step %" PRIu64, origin.step);
    else
        text_printf(out, "was made here while the strand was created");
    text_printf(out, ": %s", maker_of(follower, origin)->cause);
}

static void tell_of_nan(Follower *follower, uint32_t index, char *pack, uint32_t lane)
{
    const Variable *variable = &follower->world->module->state.items[index].variable;
    for (uint32_t n = 0; variable->type.kind == VALUE_REAL && !variable->type.dynamic && n < variable->type.width;
         n++) {
        const Slot slot = slot_of(variable, n);
        const Origin origin = follower->origins[slot.offset / 4];
        if (!isnan(load_real(lane_at(pack, follower->world->code->lanes, slot, lane), slot.size)) || !origin.maker)
            continue;
        if (origin.maker == follower->told[index].maker && origin.step == follower->told[index].step)
            return;
        follower->told[index] = origin;
        Text text = {0};
        text_printf(&text, "the NaN in %s ", variable->name);
        follower_explain(follower, origin, &text);
        follower->is_out_of_memory |= text.failed;
        queue_words(follower, DIDEROT_FOLLOW_NAN, maker_of(follower, origin)->span, variable->name, text_string(&text));
        text_free(&text);
        return;
    }
}

/* Where the first of its scalars that this step computed was. */
static Span computed_at(const Follower *follower, const Variable *variable)
{
    for (uint32_t n = 0; n < slot_count(variable); n++) {
        const Origin origin = follower->origins[slot_of(variable, n).offset / 4];
        if (origin.maker && origin.step == follower->step)
            return maker_of(follower, origin)->span;
    }
    return (Span){0};
}

static void tell_of_state(Follower *follower, uint32_t entry, char *pack, uint32_t lane)
{
    const Module *module = follower->world->module;
    for (uint32_t n = 0; n < module->state.count; n++) {
        const Variable *variable = &module->state.items[n].variable;
        if (entry != ENTRY_CREATE &&
            !lanes_changed(variable, follower->world->code->lanes, follower->before, pack, 1U << lane))
            continue;
        queue_state(follower, variable, assignment_span(module, entry, n, computed_at(follower, variable)), pack, lane);
        tell_of_nan(follower, n, pack, lane);
    }
}

/* A strand that `new` made is first seen with the state that its parent gave it. */
static void begin(Follower *follower, uint32_t entry, char *pack, uint32_t lane)
{
    Text name = {0};
    name_strand(follower->world, follower->id, &name);
    follower->is_out_of_memory |= name.failed;
    follower->has_begun = true;
    const uint64_t step = follower->step;
    follower->step -= entry == ENTRY_START || entry == ENTRY_UPDATE;
    const char *text = text_string(&name);
    queue_words(follower, DIDEROT_FOLLOW_BEGIN, (Span){0}, name.failed ? text : text + strlen("strand "), text);
    if (entry != ENTRY_CREATE)
        tell_of_state(follower, ENTRY_CREATE, pack, lane);
    follower->step = step;
    text_free(&name);
}

static void follow_call(Worker *worker, uint32_t entry, char *pack, uint32_t mask, const uint64_t *ids)
{
    Follower *follower = ((FollowingWatch *)worker->watch)->follower;
    const World *world = worker->world;
    uint32_t own = 0;
    each_bit (lane, entry < ENTRY_COUNT ? mask : 0)
        own |= (uint32_t)(ids[lane] == follower->id) << lane;
    if (!own) {
        worker_enter(worker, entry, pack, mask, ids);
        return;
    }
    const uint32_t lane = (uint32_t)__builtin_ctz(own);
    if (!follower->has_begun)
        begin(follower, entry, pack, lane);
    memcpy(follower->before, pack, world->pack_bytes);
    watch_enter(worker, entry, pack, mask, ids);
    watch_repeat(worker, entry, own);
    memcpy(follower->origins, follower->next_origins, world->module->row_bytes / 4 * sizeof(Origin));
    tell_of_state(follower, entry, pack, lane);
    if (entry != ENTRY_CREATE)
        follower->status = entry == ENTRY_STABILIZE ? STRAND_STABLE : (StrandStatus)((const int32_t *)pack)[lane];
}

diderot_status follower_attach(Follower *follower)
{
    World *world = follower->world;
    const size_t slots = (world->module->row_bytes / 4) + 1;
    follower->watches = calloc(world->options.threads, sizeof(FollowingWatch));
    follower->before = allocate_aligned(world->pack_bytes);
    follower->origins = calloc((2 * slots) + world->module->state.count, sizeof(Origin));
    if (!follower->watches || !follower->before || !follower->origins)
        return fail_out_of_memory();
    follower->next_origins = follower->origins + slots;
    follower->told = follower->next_origins + slots;
    diderot_status status = DIDEROT_OK;
    for (uint32_t n = 0; n < world->options.threads && status == DIDEROT_OK; n++) {
        follower->watches[n] = (FollowingWatch){{follow_call}, follower};
        world->workers[n].watch = &follower->watches[n].watch;
        status = watch_prepare(world->workers[n].watch, world, follower->replay->observed, serve_report);
    }
    return status;
}

void follower_free(Follower *follower)
{
    for (uint32_t n = 0; follower->watches && n < follower->world->options.threads; n++)
        watch_free(&follower->watches[n].watch);
    free(follower->watches);
    free(follower->before);
    free(follower->origins);
    buffer_free(&follower->events);
}
