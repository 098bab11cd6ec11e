/* Outlines, types, builtins, files and strands, for the REPL. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "api/repl_outline.h"
#include "base/mode.h"
#include "frontend/frontend.h"
#include "image/layout.h"
#include "image/space.h"
#include "runtime/inspect.h"

/* ---- Outlines ---- */

typedef struct {
    diderot_internal_outline outline;
    Arena arena;
    Source source;
    int dialect;
} OwnedOutline;

static diderot_status make_outline(void *job)
{
    OwnedOutline *owned = job;
    if (owned->source.length > MAX_SOURCE_BYTES)
        return fail(DIDEROT_ERR_ARGUMENT, "the text is too long; the limit is %d MiB", MAX_SOURCE_BYTES >> 20);
    Diagnostics found = {&owned->arena, owned->source};
    outline_make(&found, owned->dialect, &owned->outline);
    return found.error_count ? diagnostics_copy(&found, &owned->outline.errors) : DIDEROT_OK;
}

diderot_status diderot_internal_outline_new(const char *text, int dialect, diderot_internal_outline **outline)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_outline_new, text, dialect, outline);
    OwnedOutline *owned = malloc(sizeof *owned);
    *outline = NULL;
    if (!owned)
        return fail_out_of_memory();
    *owned = (OwnedOutline){.source = {"", text, (uint32_t)strnlen(text, MAX_SOURCE_BYTES + 1)}, .dialect = dialect};
    const diderot_status status = with_arena(&owned->arena, make_outline, owned);
    if (status)
        diderot_internal_outline_free(&owned->outline);
    else
        *outline = &owned->outline;
    return status;
}

void diderot_internal_outline_free(diderot_internal_outline *outline)
{
    if (!outline)
        return;
    diderot_diagnostics_free(outline->errors);
    arena_free(&((OwnedOutline *)outline)->arena);
    free(outline);
}

/* ---- Types and builtins ---- */

typedef struct {
    Diagnostics found;
    const char *const *options;
    diderot_internal_type *type;
    diderot_diagnostics **diagnostics;
} Check;

static void describe_type(Arena *arena, const Type *type, int dialect, diderot_internal_type *out)
{
    *out = (diderot_internal_type){
        .is_image = type->kind == TYPE_IMAGE,
        .is_field = type->kind == TYPE_FIELD,
        .is_kernel = type->kind == TYPE_KERNEL,
        .is_string = type->kind == TYPE_STRING,
        .dim = type->dim,
        .rank = type->shape.rank,
        .width = shape_size(&type->shape),
        .continuity = type->continuity < CONTINUITY_INFINITE / 2 ? type->continuity : -1,
    };
    snprintf(out->text, sizeof out->text, "%s", type_name(arena, type, dialect));
}

static diderot_status check(void *job)
{
    Check *c = job;
    Options options = {0};
    diderot_status status = options_apply(c->found.arena, &options, FOR_PROGRAM, c->options);
    if (status)
        return status;
    const FrontendOptions checking = {
        .double_real = options.double_real,
        .long_int = options.long_int,
        .constants = options.constants.items,
        .constant_count = options.constants.count,
    };
    const Program *tree = frontend_check(&c->found, &checking);
    const Block *update = tree ? &tree->strand.update->body : NULL;
    if (update && update->count && update->items[0]->kind == STMT_DECLARE)
        describe_type(c->found.arena, update->items[0]->symbol->type, tree->dialect, c->type);
    status = diagnostics_copy(&c->found, c->diagnostics);
    return status || tree ? status : diagnostics_fail(&c->found);
}

diderot_status diderot_internal_check(const char *source, const char *const *options, diderot_internal_type *type,
                                      diderot_diagnostics **diagnostics)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_check, source, options, type, diagnostics);
    Arena arena = {0};
    const Source text = {"<source>", source, (uint32_t)strnlen(source, MAX_SOURCE_BYTES + 1)};
    *diagnostics = NULL;
    *type = (diderot_internal_type){0};
    Guard guard = {options_limits((Limits){0}, options)};
    guard_begin(&guard);
    const diderot_status status = with_arena(&arena, check, &(Check){{&arena, text}, options, type, diagnostics});
    arena_free(&arena);
    return guard_end(&guard, status);
}

bool diderot_internal_builtin_at(size_t index, diderot_internal_builtin *builtin)
{
    if (index >= builtin_count)
        return false;
    const Builtin *row = &builtins[index];
    *builtin = (diderot_internal_builtin){row->name, row->signature, row->definition[0] == '@' ? NULL : row->definition,
                                          row->help, row->flags & BUILTIN_LIFTED};
    return true;
}

const char *diderot_internal_kernel_at(size_t index, int *continuity, int *support)
{
    if (index >= (size_t)kernel_count)
        return NULL;
    *continuity = kernels[index].continuity;
    *support = kernels[index].support;
    return kernels[index].name;
}

/* ---- Files ---- */

diderot_status diderot_internal_load_files(diderot_world *world, diderot_internal_file_source *source, void *context)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_load_files, world, source, context);
    Guard guard;
    world_guard_begin(world, &guard);
    world_supply_files(world->runtime, source, context);
    const ImageFormat *formats = NULL;
    return world_guard_end(world, &guard, world_load(world->runtime, &formats));
}

diderot_internal_image_facts diderot_internal_image_of(const diderot_array *array)
{
    const uint32_t outer = array->rank - (array->tensor_rank > 0 ? (uint32_t)array->tensor_rank : 0);
    return (diderot_internal_image_facts){array->affine.dim ? array->affine.dim : outer, sample_name(array->sample),
                                          array->space,
                                          array->component_kind && strstr(array->component_kind, "matrix")};
}

void diderot_internal_range(const diderot_array *array, double *least, double *greatest)
{
    enum { CHUNK = 1024 };
    Layout layout = layout_of(array);
    if (array->role == ARRAY_IMAGE && array->name) /* a file has its first axis fastest */
        layout_reverse(&layout, (uint32_t)diderot_internal_image_of(array).dim);
    double low = INFINITY;
    double high = -INFINITY;
    for (int64_t first = 0, count = layout_count(&layout); first < count; first += CHUNK) {
        double chunk[CHUNK];
        const int64_t length = count - first < CHUNK ? count - first : CHUNK;
        layout_copy(&layout, first, length, SAMPLE_F64, chunk);
        for (int64_t n = 0; n < length; n++) {
            if (chunk[n] < low && isfinite(chunk[n]))
                low = chunk[n];
            if (chunk[n] > high && isfinite(chunk[n]))
                high = chunk[n];
        }
    }
    *least = low;
    *greatest = high;
}

void diderot_internal_copy_reals(const diderot_array *array, double *reals) { array_copy_as(array, SAMPLE_F64, reals); }

/* ---- Strands ---- */

diderot_status diderot_internal_prepare_if_small(diderot_world *world)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_prepare_if_small, world);
    enum { MOST_NODES = 2000, NODES_OF_A_PROBE = 300 };
    uint64_t nodes = (uint64_t)program_module(world->program)->probes.count * NODES_OF_A_PROBE;
    list_each (entry, world->program->scalar->entries)
        nodes += *entry ? (*entry)->nodes.count : 0;
    if (nodes > MOST_NODES)
        return DIDEROT_OK;
    const ImageFormat *formats = NULL;
    const Code *code = NULL;
    const diderot_status status = world_load(world->runtime, &formats);
    return status ? status : specialize(world->program, &world->options, formats, &code, &(bool){false});
}

/* Only the runtime reads this flag from here on, so the machine code is the same. */
void diderot_internal_keep_state(diderot_program *program)
{
    list_each (state, program_module(program)->state)
        state->is_output = true;
}

const char *diderot_internal_iterator(const diderot_world *world, size_t axis, int64_t *first, int64_t *count)
{
    world_iterator_range(world->runtime, (uint32_t)axis, first, count);
    return program_module(world->program)->iterators.items[axis].name;
}

typedef struct {
    const World *world;
    const ValueType *type;
    const char *next; /* scalar */
    Text text;
} Writer;

static void write_scalar(Writer *w)
{
    const uint32_t bytes = sample_bytes(value_sample(w->type));
    union {
        uint8_t truth;
        int32_t i32;
        int64_t i64;
        float f32;
        double f64;
    } value;
    memcpy(&value, w->next, bytes);
    w->next += bytes;
    switch (w->type->kind) {
    case VALUE_BOOL: text_printf(&w->text, "%s", value.truth ? "true" : "false"); break;
    case VALUE_INT: text_printf(&w->text, "%" PRId64, bytes == 8 ? value.i64 : value.i32); break;
    case VALUE_REAL: text_printf(&w->text, "%.17g", bytes == 8 ? value.f64 : value.f32); break;
    default: text_printf(&w->text, "%s", world_string(w->world, value.i32));
    }
}

static void write_value(Writer *w, uint32_t axis)
{
    const uint32_t outer = w->type->lengths.rank;
    if (axis == outer + w->type->shape.rank) {
        write_scalar(w);
        return;
    }
    const uint32_t size = axis < outer ? w->type->lengths.sizes[axis] : w->type->shape.sizes[axis - outer];
    text_printf(&w->text, axis < outer ? "{" : "[");
    for (uint32_t i = 0; i < size; i++) {
        text_append(&w->text, ",", i > 0);
        write_value(w, axis + 1);
    }
    text_printf(&w->text, axis < outer ? "}" : "]");
}

static void write_state(Writer *w, const Array *array, uint64_t place)
{
    const int64_t *offsets = array->ragged.offsets;
    const int64_t first = offsets ? offsets[place] : (int64_t)place;
    const int64_t count = offsets ? offsets[place + 1] - first : 1;
    w->next = array->data + first * w->type->width * sample_bytes(array->sample);
    text_append(&w->text, "{", offsets != NULL);
    for (int64_t i = 0; i < count; i++) {
        text_append(&w->text, ",", i > 0);
        write_value(w, 0);
    }
    text_append(&w->text, "}", offsets != NULL);
}

diderot_status diderot_internal_visit_strand(diderot_world *world, uint64_t place,
                                             diderot_internal_state_visitor *visit, void *context, bool *is_active)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_visit_strand, world, place, visit, context, is_active);
    const Module *module = program_module(world->program);
    diderot_status status = require_started(world);
    for (uint32_t i = 0; i < module->state.count && !status; i++) {
        const Variable *variable = &module->state.items[i].variable;
        Array *array = NULL;
        status = world_output(world->runtime, i, SET_ALL, &array);
        Writer writer = {world->runtime, &variable->type};
        if (!status)
            write_state(&writer, array, place);
        if (writer.text.failed)
            status = fail_out_of_memory();
        if (!status)
            visit(context, variable->name, variable->type.text, text_string(&writer.text));
        text_free(&writer.text);
        array_release(array);
    }
    return status ? status : world_strand_is_active(world->runtime, place, is_active);
}
