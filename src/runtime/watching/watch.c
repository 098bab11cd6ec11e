#include "runtime/watching/watch.h"

#include "image/affine.h"

static void serve_nothing(Context *context, uint32_t site, uint32_t mask) { (void)context, (void)site, (void)mask; }

static const ValueType *answer_type(Context *context, uint32_t site)
{
    return &worker_of(context)->world->module->callables.items[site].result.type;
}

/* An answer that finds no memory is lost, and the shadow then computes with what its cells hold. */
static void serve_and_keep_answers(Context *context, uint32_t site, uint32_t mask)
{
    const ValueType *type = answer_type(context, site);
    serve_extern(context, site, mask);
    each_bit (lane, mask)
        for (uint32_t cell = 0; cell < type->width; cell++)
            buffer_append(&watch_of(context)->answers[lane], cell_at(context, cell, type->scalar_bytes, lane),
                          type->scalar_bytes);
}

static void serve_kept_answers(Context *context, uint32_t site, uint32_t mask)
{
    const ValueType *type = answer_type(context, site);
    Watch *watch = watch_of(context);
    each_bit (lane, mask) {
        const Buffer *answers = &watch->answers[lane];
        size_t *used = &watch->answers_used[lane];
        for (uint32_t cell = 0; cell < type->width && *used + type->scalar_bytes <= answers->size; cell++) {
            copy_scalar(cell_at(context, cell, type->scalar_bytes, lane), (char *)answers->items + *used,
                        type->scalar_bytes);
            *used += type->scalar_bytes;
        }
    }
}

diderot_status watch_prepare(Watch *watch, World *world, const Code *observed, Service *report)
{
    const Module *module = world->module;
    const size_t cell_bytes = ((size_t)module->cell_count + module->iterators.count + REPORT_CELLS) * CELL_BYTES;
    watch->observed = observed;
    watch->pack = allocate_aligned(world->pack_bytes + cell_bytes);
    watch->shadow = allocate_aligned(sizeof(Worker));
    if (watch->shadow)
        *watch->shadow = (Worker){.context = world->workers[0].context, .world = world, .watch = watch};
    if (!watch->pack || !watch->shadow)
        return fail_out_of_memory();
    Context *context = &watch->shadow->context;
    context->cells = memset(watch->pack + world->pack_bytes, 0, cell_bytes);
    context->services[SERVICE_PRINT] = context->services[SERVICE_NEW] = serve_nothing;
    context->services[SERVICE_EXTERN] = serve_kept_answers;
    context->services[SERVICE_OBSERVE] = report;
    return DIDEROT_OK;
}

void watch_free(Watch *watch)
{
    for (uint32_t lane = 0; lane < MAX_LANES; lane++) {
        buffer_free(&watch->answers[lane]);
        if (watch->shadow)
            buffer_free(&watch->shadow->found[lane]);
    }
    free(watch->shadow);
    free(watch->pack);
}

/* With the real call's credits, the shadow skips what that did. */
static void take_context(Context *own, const Context *real)
{
    Context taken = *real;
    memcpy((void *)taken.services, (const void *)own->services, sizeof taken.services);
    taken.cells = own->cells;
    taken.max_steps = taken.min_live = 1;
    *own = taken;
}

void watch_enter(Worker *worker, uint32_t entry, char *pack, uint32_t mask, const uint64_t *ids)
{
    const World *world = worker->world;
    Watch *watch = worker->watch;
    Worker *shadow = watch->shadow;
    take_context(&shadow->context, &worker->context);
    shadow->ids = ids;
    shadow->first_row = worker->first_row;
    shadow->failed = 0;
    memcpy(watch->pack, pack, world->pack_bytes);
    if (entry == ENTRY_CREATE)
        memcpy(shadow->context.cells, worker->context.cells, (size_t)world->module->iterators.count * CELL_BYTES);
    for (uint32_t lane = 0; world->host_functions && lane < MAX_LANES; lane++)
        watch->answers[lane].size = watch->answers_used[lane] = 0;
    worker->context.services[SERVICE_EXTERN] = serve_and_keep_answers;
    worker_enter(worker, entry, pack, mask, ids);
    worker->context.services[SERVICE_EXTERN] = serve_extern;
}

void watch_repeat(Worker *worker, uint32_t entry, uint32_t mask)
{
    Watch *watch = worker->watch;
    Worker *shadow = watch->shadow;
    shadow->context.pool = worker->context.pool;
    shadow->cursor = worker->cursor;
    watch->observed->entries[entry](&shadow->context, watch->pack, mask);
    heap_drop_brief(&shadow->cursor);
    worker->cursor = shadow->cursor;
}

uint32_t lanes_changed(const Variable *variable, uint32_t lanes, char *before, char *after, uint32_t mask)
{
    uint32_t changed = 0;
    for (uint32_t n = 0; n < slot_count(variable) && changed != mask; n++) {
        const Slot slot = slot_of(variable, n);
        each_bit (lane, mask & ~changed)
            if (load_int(lane_at(before, lanes, slot, lane), slot.size) !=
                load_int(lane_at(after, lanes, slot, lane), slot.size))
                changed |= 1U << lane;
    }
    return changed;
}

Span assignment_span(const Module *module, uint32_t entry, uint32_t variable, Span near)
{
    Span only = {0};
    uint32_t count = 0;
    list_each (assignment, module->assignments) {
        if (assignment->entry != entry || assignment->variable != variable)
            continue;
        if (near.end && near.begin >= assignment->span.begin && near.begin < assignment->span.end)
            return assignment->span;
        only = assignment->span;
        count++;
    }
    return count == 1 ? only : near;
}

const char *image_slot_name(const Module *module, uint32_t image)
{
    const ImageSlot *slot = &module->images.items[image];
    return slot->input < 0 ? slot->file : module->inputs.items[slot->input].variable.name;
}

Affine image_to_world(const Image *image, uint32_t dim)
{
    Affine to_index = {dim}, to_world = affine_identity(dim);
    memcpy(to_index.rows, image->to_index, sizeof to_index.rows);
    affine_invert(&to_index, &to_world); /* it is itself an inverse */
    return to_world;
}
