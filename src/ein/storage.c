/* Where values live between entries: the globals, a strand's row, and the module's tables. */
#include <string.h>

#include "ein/lowering.h"

static uint32_t align_up(uint32_t offset, uint32_t alignment)
{
    return (offset + alignment - 1) / alignment * alignment;
}

static uint32_t scalar_offset(const Lowering *l, const Type *type, uint32_t index)
{
    if (type->kind == TYPE_SEQUENCE) {
        const uint32_t each = type_width(type->element);
        return index / each * scalar_offset(l, type->element, each) + scalar_offset(l, type->element, index % each);
    }
    if (type->kind == TYPE_DYNAMIC)
        return index ? 4 + 4 * index : 0;
    return index * scalar_bytes(type_scalar(l, type, 0));
}

static uint32_t value_bytes(const Lowering *l, const Type *type)
{
    return type_width(type) ? scalar_offset(l, type, type_width(type)) : 0;
}

ValueType storage_type(Lowering *l, const Type *type)
{
    ValueType result = {.text = type_name(l->arena, type, l->shared->program->dialect)};
    result.dynamic = type->kind == TYPE_DYNAMIC;
    type = result.dynamic ? type->element : type;
    result.width = type->kind == TYPE_IMAGE ? shape_size(&type->shape) : type_width(type);
    result.scalar_bytes = scalar_bytes(type->kind == TYPE_IMAGE ? l->real : type_scalar(l, type, 0));
    for (; type->kind == TYPE_SEQUENCE; type = type->element)
        result.lengths.sizes[result.lengths.rank++] = type->length;
    static const ValueKind kinds[TYPE_STRAND + 1] = {
        [TYPE_BOOL] = VALUE_BOOL,   [TYPE_INT] = VALUE_INT,     [TYPE_STRING] = VALUE_STRING,
        [TYPE_TENSOR] = VALUE_REAL, [TYPE_IMAGE] = VALUE_IMAGE,
    };
    result.kind = kinds[type->kind];
    result.shape = type->shape;
    result.dim = type->dim;
    return result;
}

/* ---- Globals ---- */

uint32_t storage_reserve_global(Lowering *l, uint32_t bytes)
{
    const uint32_t offset = l->module->globals_bytes;
    l->module->globals_bytes += align_up(bytes, 8);
    return offset;
}

static void list_sequences(Lowering *l, const char *name, const Type *type, uint32_t offset)
{
    if (type->kind == TYPE_DYNAMIC) {
        lowering_spend(l, 16); /* for naming the type */
        list_push(l->arena, l->module->global_sequences, (Variable){name, storage_type(l, type), offset});
    }
    for (uint32_t i = 0; type->kind == TYPE_SEQUENCE && type_holds(type, TYPE_DYNAMIC) && i < type->length; i++)
        list_sequences(l, name, type->element, offset + i * value_bytes(l, type->element));
}

Saved *storage_place_global(Lowering *l, const char *name, const Type *type, Variable *variable)
{
    lowering_spend(l, type_width(type));
    const uint32_t offset = storage_reserve_global(l, value_bytes(l, type));
    Saved *saved = arena_array(l->arena, Saved, type_width(type));
    for (uint32_t i = 0; i < type_width(type); i++)
        saved[i] = (Saved){type_scalar(l, type, i), false, offset + scalar_offset(l, type, i)};
    list_sequences(l, name, type, offset);
    if (variable)
        *variable = (Variable){name, storage_type(l, type), offset};
    return saved;
}

void storage_store(Lowering *l, const Saved *saved, Value value)
{
    lowering_spend(l, type_width(value.type));
    for (uint32_t i = 0; i < type_width(value.type); i++)
        if (!saved[i].is_constant)
            scalar_build(l->f, OP_SET_GLOBAL, SCALAR_VOID, saved[i].immediate, &value.scalars[i], 1);
}

const Saved *storage_save(Lowering *l, const char *name, Value value, bool may_change)
{
    Saved *saved = storage_place_global(l, name, value.type, NULL);
    /* Sequences stay in memory, where a subscript can find their elements. */
    const bool is_sequence = value.type->kind == TYPE_SEQUENCE || value.type->kind == TYPE_DYNAMIC;
    for (uint32_t i = 0; !may_change && !is_sequence && i < type_width(value.type); i++) {
        const Node node = scalar_node(l->f, value.scalars[i]);
        if (node.op == OP_CONSTANT)
            saved[i] = (Saved){node.type, true, node.immediate};
    }
    storage_store(l, saved, value);
    return saved;
}

static Ref restore_scalar(Lowering *l, Saved saved)
{
    return scalar_build(l->f, saved.is_constant ? OP_CONSTANT : OP_GLOBAL, saved.type, saved.immediate, NULL, 0);
}

Value storage_restore(Lowering *l, const Type *type, const Saved *saved)
{
    Ref *scalars = scalars_new(l, type_width(type));
    for (uint32_t i = 0; i < type_width(type); i++)
        scalars[i] = restore_scalar(l, saved[i]);
    return (Value){type, scalars, .saved = l->entry == ENTRY_GLOBALS ? NULL : saved};
}

void storage_save_structure(Lowering *l, Ein *node)
{
    if (node->is_saved)
        return;
    node->is_saved = true;
    lowering_tick(l, l->at);
    if (node->scalars) {
        node->saved = storage_save(l, "a field's operand", (Value){node->type, node->scalars}, false);
        return;
    }
    for (uint32_t i = 0; i < node->count; i++)
        storage_save_structure(l, node->operands[i]);
}

Ref storage_scalar_of(Lowering *l, const Ein *node, uint32_t index)
{
    if (node->owner == l->f)
        return node->scalars[index];
    return node->saved ? restore_scalar(l, node->saved[index]) : pass_capture(l, node->scalars[index]);
}

void storage_flush_globals(Lowering *l)
{
    lowering_spend(l, l->shared->program->globals.count / 16);
    list_each (item, l->shared->program->globals) {
        const Symbol *global = *item;
        if (global->is_assigned && l->values[global->number].type)
            storage_store(l, l->shared->homes[global->number].saved, l->values[global->number]);
    }
}

/* ---- State ---- */

void storage_place_state(Lowering *l, const Symbol *symbol)
{
    Module *module = l->module;
    if (module->slots.count - ROW_HEADER_BYTES / 4 + type_width(symbol->type) > MAX_STATE_SCALARS)
        lowering_refuse(l, symbol->span,
                        arena_printf(l->arena, "a strand's state holds at most %d scalars", MAX_STATE_SCALARS));
    const Slot last = module->slots.items[module->slots.count - 1];
    const uint32_t offset = align_up(last.offset + last.size, scalar_bytes(type_scalar(l, symbol->type, 0)));
    for (uint32_t i = 0; i < type_width(symbol->type); i++)
        list_push(l->arena, module->slots,
                  (Slot){offset + scalar_offset(l, symbol->type, i), scalar_bytes(type_scalar(l, symbol->type, i))});
    module->row_bytes = align_up(offset + value_bytes(l, symbol->type), 8);
    const Variable variable = {symbol->name, storage_type(l, symbol->type), offset};
    list_push(l->arena, module->state, (StateVariable){variable, symbol->is_output, .shared_offset = -1});
    l->shared->homes[symbol->number].state = module->state.count;
}

static StateVariable *state_of(const Lowering *l, const Symbol *symbol)
{
    return &l->module->state.items[l->shared->homes[symbol->number].state - 1];
}

/* `row` is the operand of the load, if it has one. */
static Value load_scalars(Lowering *l, Op op, const Type *type, uint32_t offset, Ref row)
{
    Ref *scalars = scalars_new(l, type_width(type));
    for (uint32_t i = 0; i < type_width(type); i++)
        scalars[i] =
            scalar_build(l->f, op, type_scalar(l, type, i), offset + scalar_offset(l, type, i), &row, row != 0);
    return (Value){type, scalars};
}

Value storage_load_state(Lowering *l, const Symbol *symbol)
{
    return load_scalars(l, OP_STATE, symbol->type, state_of(l, symbol)->variable.offset, 0);
}

void storage_store_state(Lowering *l, const Symbol *symbol, Value value)
{
    StateVariable *state = state_of(l, symbol);
    state->is_assigned |= l->entry != ENTRY_CREATE;
    for (uint32_t i = 0; i < type_width(value.type); i++)
        scalar_build(l->f, OP_SET_STATE, SCALAR_VOID, state->variable.offset + scalar_offset(l, value.type, i),
                     &value.scalars[i], 1);
}

Value storage_load_neighbour(Lowering *l, const Symbol *symbol, Ref row)
{
    StateVariable *state = state_of(l, symbol);
    if (state->shared_offset < 0) {
        state->shared_offset = (int32_t)l->module->shared_bytes;
        l->module->shared_bytes += value_bytes(l, symbol->type);
    }
    return load_scalars(l, OP_NEIGHBOUR, symbol->type, (uint32_t)state->shared_offset, row);
}

/* ---- Tables ---- */

uint32_t storage_image(Lowering *l, const Type *type, int32_t input, const char *file, Span at)
{
    const ImageSlot slot = {storage_type(l, type), input, file, at};
    lowering_spend(l, 16 + (file ? l->module->images.count * (1 + strlen(file) / 16) / 16 : 0));
    for (uint32_t i = 0; file && i < l->module->images.count; i++) {
        const ImageSlot *old = &l->module->images.items[i];
        if (old->file && strcmp(old->file, file) == 0 && strcmp(old->type.text, slot.type.text) == 0)
            return i;
    }
    list_push(l->arena, l->module->images, slot);
    return l->module->images.count - 1;
}

Value storage_load_file(Lowering *l, const Expr *load)
{
    Module *module = l->module;
    if (!map_get(&l->shared->loads, (uintptr_t)load)) {
        SequenceFile file = {.file = load->string, .span = load->span};
        storage_place_global(l, load->string, load->type, &file.variable);
        list_push(l->arena, module->sequence_files, file);
        map_put(l->arena, &l->shared->loads, (uintptr_t)load, module->sequence_files.count);
    }
    const SequenceFile *file = &module->sequence_files.items[map_get(&l->shared->loads, (uintptr_t)load) - 1];
    return load_scalars(l, OP_GLOBAL, load->type, file->variable.offset, 0);
}

Ref storage_string(Lowering *l, const char *text)
{
    lowering_spend(l, strlen(text) / 32);
    uint64_t key = hash_bytes(0, text, strlen(text));
    uint32_t number = 0;
    while ((number = map_get(&l->shared->strings, key)) && strcmp(l->module->strings.items[number - 1], text) != 0)
        key++;
    if (!number) {
        list_push(l->arena, l->module->strings, text);
        number = l->module->strings.count;
        map_put(l->arena, &l->shared->strings, key, number);
    }
    return scalar_int(l->f, SCALAR_I32, number - 1);
}

uint32_t lowering_probe_site(Lowering *l, ProbeSite site)
{
    const uint64_t key = (uint64_t)site.span.begin << 32 | site.image << 8 | (site.kernel - kernels) << 4 | site.border;
    if (!map_get(&l->shared->probe_sites, key)) {
        list_push(l->arena, l->module->probes, site);
        map_put(l->arena, &l->shared->probe_sites, key, l->module->probes.count);
    }
    return map_get(&l->shared->probe_sites, key) - 1;
}
