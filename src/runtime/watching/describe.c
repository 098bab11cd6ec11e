/* The records that say what a run's strands, functions and sites are. */
#include <errno.h>

#include "image/affine.h"
#include "runtime/inspect.h"
#include "runtime/watching/recording.h"

_Static_assert((int)TRACE_BORDER_ZERO == (int)BORDER_ZERO && (int)TRACE_MAX_DIM == (int)MAX_DIM, "copied as they are");

void describe_grid(Recorder *recorder)
{
    const Tiling *tiling = &recorder->world->tiling;
    const TraceGrid grid = {{0}, tiling->strands, tiling->rank, tiling->width, tiling->height, tiling->block_shift > 0};
    /* After the sizes comes each iterator's first value, by which a report names strands as `--follow` does. */
    int64_t ranges[2 * ARRAY_MAX_AXES];
    const size_t named = tiling->rank <= ARRAY_MAX_AXES ? tiling->rank : 0;
    for (uint32_t axis = 0; axis < named; axis++)
        world_iterator_range(recorder->world, axis, &ranges[named + axis], &ranges[axis]);
    if (!recorder->has_grid)
        trace_put(&recorder->host, TRACE_GRID, &grid, sizeof grid, named ? ranges : tiling->sizes,
                  (tiling->rank + named) * sizeof(int64_t));
    recorder->has_grid = true;
}

static void describe_image(Recorder *recorder, uint32_t index)
{
    const World *world = recorder->world;
    const ValueType *type = &world->module->images.items[index].type;
    const Image *image = &world->images[index].current;
    const Affine to_world = image_to_world(image, type->dim);
    TraceFunction function = {
        {0}, TRACE_IMAGE, type->dim, type->width * sample_bytes(image->format.sample), type->width};
    for (uint32_t axis = 0; axis < type->dim; axis++) {
        function.sizes[axis] = (uint64_t)image->view.sizes[axis];
        function.strides[axis] = image->view.strides[axis];
        function.spacing[axis] = affine_axis_length(&to_world, axis);
    }
    put_with_texts(&recorder->host, TRACE_FUNCTION, &function, sizeof function,
                   (const char *[]){image_slot_name(world->module, index), type->text, NULL});
}

/* Iterators beyond the last axis fold into it. */
static void describe_state(Recorder *recorder, const StateVariable *state)
{
    const World *world = recorder->world;
    const Tiling *tiling = &world->tiling;
    const ValueType *type = &state->variable.type;
    TraceFunction function = {{0},
                              state->is_output ? TRACE_OUTPUT : TRACE_STATE,
                              world->module->is_grid ? MAX(MIN(tiling->rank, TRACE_MAX_DIM), 1) : 1,
                              type->dynamic ? sizeof(Sequence) : MAX(type->width, 1) * type->scalar_bytes,
                              type->dynamic ? 1 : type->width};
    uint64_t inner = 1;
    for (uint32_t axis = 0; axis < function.dim; inner *= function.sizes[axis++]) {
        function.sizes[axis] = axis + 1 < function.dim ? (uint64_t)tiling->sizes[tiling->rank - 1 - axis]
                                                       : tiling->strands / MAX(inner, 1);
        function.strides[axis] = (int64_t)(inner * function.cell_bytes);
        function.spacing[axis] = 1;
    }
    put_with_texts(&recorder->host, TRACE_FUNCTION, &function, sizeof function,
                   (const char *[]){state->variable.name, type->text, NULL});
}

static void describe_store(Recorder *recorder, const Dependencies *store)
{
    const Module *module = recorder->world->module;
    TraceStoreSite site = {.function = module->images.count + store->variable,
                           .method = store->entry - ENTRY_CREATE,
                           .probe_count = store->probes.count,
                           .state_count = store->variables.count};
    list_each (assignment, module->assignments)
        if (assignment->entry == store->entry && assignment->variable == store->variable && !site.line)
            site.line = source_place(&module->source, assignment->span.begin).line;
    Buffer parents = {0};
    bool has_room = buffer_append(&parents, store->probes.items, store->probes.count * sizeof(uint32_t));
    list_each (variable, store->variables)
        has_room &= buffer_append(&parents, &(uint32_t){module->images.count + *variable}, sizeof(uint32_t));
    if (has_room)
        trace_put(&recorder->host, TRACE_STORE_SITE, &site, sizeof site, parents.items, parents.size);
    else
        trace_file_give_up(recorder->file, ENOMEM);
    buffer_free(&parents);
}

void describe_functions(Recorder *recorder)
{
    const Module *module = recorder->world->module;
    for (uint32_t n = 0; n < module->images.count; n++)
        describe_image(recorder, n);
    list_each (state, module->state)
        describe_state(recorder, state);
    list_each (probe, module->probes) {
        const Place place = source_place(&module->source, probe->span.begin);
        const TraceProbeSite site = {
            {0}, probe->image, place.line, place.column, (uint32_t)probe->kernel->support, probe->border};
        put_with_texts(&recorder->host, TRACE_PROBE_SITE, &site, sizeof site,
                       (const char *[]){probe->kernel->name, NULL});
    }
    if (recorder->recording.observation)
        list_each (store, recorder->recording.observation->stores)
            describe_store(recorder, store);
}
