/* The entries of a module. */
#include <string.h>

#include "ein/lowering.h"
#include "ein/walk.h"
#include "scalar/code_size.h"
#include "scalar/passes.h"

enum { MOST_STACK_BYTES = STACK_ROOM / 2 }; /* the checker's limit on depth should always come first */
enum { LEAST_CELLS = 8 };                   /* enough for a position, and for the results of any service */

Lowering *lowering_new(Shared *shared, EntryKind entry, const char *name)
{
    Arena *arena = shared->diagnostics->arena;
    Lowering *l = arena_new(arena, Lowering);
    *l = (Lowering){
        .shared = shared,
        .arena = arena,
        .module = &shared->result->module,
        .f = scalar_function_new(arena, name),
        .real = shared->options->double_real ? SCALAR_F64 : SCALAR_F32,
        .integer = shared->options->long_int ? SCALAR_I64 : SCALAR_I32,
        .entry = entry,
        .values = arena_array(arena, Value, shared->program->symbol_count + HIDDEN_VARIABLES),
    };
    if (entry == ENTRY_COUNT)
        list_push(arena, shared->result->entries, l->f);
    else
        shared->result->entries.items[entry] = l->f;
    declare_hidden(l, HAS_LEFT, scalar_bool(l->f, false));
    declare_hidden(l, STATUS, scalar_int(l->f, SCALAR_I32, STRAND_ACTIVE));
    if (shared->options->listing)
        text_printf(shared->options->listing, "%s:\n", name);
    return l;
}

void lowering_refuse(Lowering *l, Span at, const char *message)
{
    diag_error(l->shared->diagnostics, at, "%s", message);
    longjmp(*l->shared->refusal, 1);
}

static uint32_t branch_depth(const Lowering *l) { return l->f->regions.items[l->f->region].depth; }

/* A node costs more than a step that finds one, and the builder and the passes climb the branches around it. */
void lowering_spend(Lowering *l, uint64_t steps)
{
    enum { STEPS_PER_NODE = 3, BRANCHES_PER_STEP = 64 };
    steps += STEPS_PER_NODE * (uint64_t)(l->f->nodes.count - l->counted_nodes);
    l->counted_nodes = l->f->nodes.count;
    l->shared->work += steps * (1 + branch_depth(l) / BRANCHES_PER_STEP);
    if (l->shared->work > MAX_EXPANSION)
        lowering_refuse(
            l, l->at,
            arena_printf(l->arena, "the program is too large: writing it out takes over %d steps", MAX_EXPANSION));
}

void lowering_tick(Lowering *l, Span at)
{
    l->at = at;
    lowering_spend(l, 1);
    if (branch_depth(l) > MAX_BRANCH_DEPTH)
        lowering_refuse(l, at,
                        arena_printf(l->arena,
                                     "this lies under more than %d branches, counting each earlier way out as one",
                                     MAX_BRANCH_DEPTH));
    if (l->shared->stack_top - (uintptr_t)__builtin_frame_address(0) > MOST_STACK_BYTES)
        lowering_refuse(l, at, "functions and fields are nested too deeply here");
}

/* ---- Globals ---- */

static const void *constant_bytes(Lowering *l, Value value)
{
    const uint32_t size = scalar_bytes(type_scalar(l, value.type, 0));
    char *bytes = arena_alloc(l->arena, type_width(value.type), size);
    for (size_t i = 0; i < type_width(value.type); i++) {
        const Node node = scalar_node(l->f, value.scalars[i]);
        if (node.op != OP_CONSTANT)
            return NULL;
        const float real = (float)node.real;
        const int32_t integer = (int32_t)node.integer;
        const void *narrow = node.type == SCALAR_F32 ? (const void *)&real : &integer;
        memcpy(bytes + i * size, size == 8 ? &node.immediate : narrow, size);
    }
    return bytes;
}

/* Other code reads an input from memory even when it has its default, so that setting it compiles nothing. */
static Value lower_default(Lowering *l, const Symbol *symbol, Input *input, Value given)
{
    const Ref branch = scalar_if(l->f, scalar_build(l->f, OP_GLOBAL, SCALAR_BOOL, input->given_offset, NULL, 0));
    scalar_else(l->f, branch);
    const Value fallback = lower_expr(l, symbol->value);
    scalar_end_if(l->f, branch);
    if (symbol->type->kind != TYPE_DYNAMIC)
        input->default_value = constant_bytes(l, fallback);
    const Value value = merge_values(l, branch, given, fallback);
    storage_store(l, l->shared->homes[symbol->number].saved, value);
    return value;
}

static Value lower_input(Lowering *l, const Symbol *symbol)
{
    const Expr *fallback = symbol->value;
    Input input = {{symbol->name, storage_type(l, symbol->type)}, symbol->description, symbol->span};
    input.given_offset = storage_reserve_global(l, sizeof(int32_t));
    if (fallback) {
        const char *text = l->module->source.text + fallback->span.begin;
        input.default_text = arena_string(l->arena, text, fallback->span.end - fallback->span.begin);
        input.default_file = fallback->kind == EXPR_LOAD ? fallback->string : NULL;
    }
    Value value;
    if (symbol->type->kind == TYPE_IMAGE) {
        const uint32_t image = storage_image(l, symbol->type, (int32_t)l->module->inputs.count, NULL, symbol->span);
        value = lower_ein(l, (Ein){EIN_IMAGE, symbol->type, .image = image}, NULL);
    } else {
        Home *home = &l->shared->homes[symbol->number];
        home->saved = storage_place_global(l, symbol->name, symbol->type, &input.variable);
        value = storage_restore(l, symbol->type, home->saved);
        if (fallback && !input.default_file)
            value = lower_default(l, symbol, &input, value);
    }
    list_push(l->arena, l->module->inputs, input);
    return value;
}

static void lower_global(Lowering *l, const Symbol *symbol)
{
    Home *home = &l->shared->homes[symbol->number];
    lowering_tick(l, symbol->span);
    l->f->at = symbol->span;
    const Value value = symbol->kind == SYMBOL_INPUT ? lower_input(l, symbol)
                        : symbol->value              ? lower_expr(l, symbol->value)
                                                     : value_zero(l, symbol->type);
    declare(l, symbol->number, value);
    if (type_is_structure(symbol->type)) {
        home->ein = value.ein;
        storage_save_structure(l, value.ein);
    } else if (!home->saved) {
        home->saved = storage_save(l, symbol->name, value, symbol->is_assigned);
    }
    if (symbol->is_assigned && type_width(symbol->type))
        list_push(l->arena, l->module->assigned_globals,
                  (Variable){symbol->name, storage_type(l, symbol->type), (uint32_t)home->saved->immediate});
}

static uint32_t store_wide(Lowering *l, Ref value)
{
    const uint32_t offset = storage_reserve_global(l, sizeof(int64_t));
    scalar_build(l->f, OP_SET_GLOBAL, SCALAR_VOID, offset, &value, 1);
    return offset;
}

/* Saturates, so that the runtime sees a huge range as huge. */
static Ref range_length(ScalarFunction *f, Ref first, Ref last)
{
    const Ref zero = scalar_int(f, SCALAR_I64, 0), gap = scalar_binary(f, OP_SUB, last, first);
    const Ref length = scalar_binary(f, OP_ADD, gap, scalar_int(f, SCALAR_I64, 1));
    const Ref fits = scalar_binary(f, OP_LT, zero, length);
    const Ref saturated = scalar_select(f, fits, length, scalar_int(f, SCALAR_I64, INT64_MAX));
    return scalar_select(f, scalar_binary(f, OP_LE, first, last), saturated, zero);
}

/* The home of a loop's variable holds the first value of its range, or its whole sequence. */
static void lower_iterator(Lowering *l, const CreationLoop *loop)
{
    ScalarFunction *f = l->f;
    Iterator iterator = {loop->symbol->name, .first_offset = -1};
    const bool is_range = loop->source->kind == EXPR_RANGE;
    const Value source = lower_expr(l, is_range ? loop->source->operands.items[0] : loop->source);
    l->shared->homes[loop->symbol->number].saved = storage_save(l, iterator.name, source, false);
    if (is_range) {
        const Ref first = scalar_convert(f, SCALAR_I64, source.scalars[0]);
        const Ref last = scalar_convert(f, SCALAR_I64, lower_expr(l, loop->source->operands.items[1]).scalars[0]);
        iterator.first_offset = (int32_t)store_wide(l, first);
        iterator.count_offset = store_wide(l, range_length(f, first, last));
    } else {
        iterator.count_offset = store_wide(l, scalar_convert(f, SCALAR_I64, sequence_length(l, source)));
    }
    list_push(l->arena, l->module->iterators, iterator);
}

static void lower_globals(Lowering *l)
{
    const Program *program = l->shared->program;
    list_each (global, program->globals)
        lower_global(l, *global);
    l->f->at = (Span){0};
    lower_body(l, program->initialize);
    list_each (loop, program->loops)
        lower_iterator(l, loop);
    storage_flush_globals(l);
}

static void lower_global_block(Shared *shared, EntryKind entry, const char *name, const Stmt *body)
{
    if (!body)
        return;
    Lowering *l = lowering_new(shared, entry, name);
    l->at = body->span;
    lower_body(l, body);
    storage_flush_globals(l);
}

/* ---- Strands ---- */

typedef struct {
    Walker walker;
    Module *module;
    bool *is_read; /* by symbol */
} StrandSurvey;

static void survey_stmt(Walker *walker, const Stmt *stmt)
{
    ((StrandSurvey *)walker)->module->has_new |= stmt->kind == STMT_NEW;
}

static void survey_expr(Walker *walker, const Expr *expr)
{
    StrandSurvey *survey = (StrandSurvey *)walker;
    if (expr->kind == EXPR_VARIABLE)
        survey->is_read[expr->symbol->number] = true;
    survey->module->steps_together |=
        expr->kind == EXPR_SPHERE || (expr->kind == EXPR_BUILTIN && builtin_counts_strands(expr->builtin));
}

static void lay_out_strand(Lowering *l)
{
    const Program *program = l->shared->program;
    const Strand *strand = &program->strand;
    Module *module = l->module;
    bool *is_read = arena_array(l->arena, bool, program->symbol_count);
    StrandSurvey survey = {{survey_stmt, survey_expr, l->arena}, module, is_read};
    const Stmt *methods[] = {strand->start, strand->update, strand->stabilize};
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (methods[i])
            walk_block(&survey.walker, methods[i]->body);
    module->steps_together |= module->has_new || program->update;

    list_push(l->arena, module->slots, (Slot){ROW_STATUS, 4});
    list_push(l->arena, module->slots, (Slot){ROW_STEPS, 4});
    list_each (parameter, strand->parameters)
        if (is_read[(*parameter)->number])
            storage_place_state(l, *parameter);
    list_each (variable, strand->state)
        storage_place_state(l, *variable);
    if (strand->position) {
        module->position = l->shared->homes[strand->position->number].state - 1;
        module->sphere_dim = type_width(strand->position->type);
    }
}

Refs lower_new_strand(Lowering *l, const Value *arguments)
{
    const Strand *strand = &l->shared->program->strand;
    const uint32_t mark = l->trail.count;
    Refs slots = {0};
    for (uint32_t i = 0; i < strand->parameters.count; i++) {
        declare(l, strand->parameters.items[i]->number, arguments[i]);
        if (l->shared->homes[strand->parameters.items[i]->number].state)
            refs_add(l, &slots, arguments[i]);
    }
    list_each (item, strand->state) {
        const Symbol *variable = *item;
        lowering_tick(l, variable->span);
        const Value value = variable->value ? lower_expr(l, variable->value) : value_zero(l, variable->type);
        lower_store(l, variable, value, variable->span, true);
    }
    lower_body(l, strand->initialize);
    list_each (variable, strand->state)
        refs_add(l, &slots, lookup(l, *variable));
    unwind(l, mark);
    return slots;
}

static void set_state(Lowering *l, uint32_t offset, Ref value)
{
    scalar_build(l->f, OP_SET_STATE, SCALAR_VOID, offset, &value, 1);
}

static void lower_creation(Lowering *l)
{
    const Program *program = l->shared->program;
    for (uint32_t n = 0; n < program->loops.count; n++) {
        const CreationLoop *loop = &program->loops.items[n];
        const bool is_range = loop->source->kind == EXPR_RANGE;
        lowering_tick(l, loop->source->span);
        const Value source = storage_restore(l, is_range ? loop->symbol->type : loop->source->type,
                                             l->shared->homes[loop->symbol->number].saved);
        const Ref index = scalar_convert(l->f, l->integer, scalar_build(l->f, OP_CELL, SCALAR_I32, n, NULL, 0));
        declare(l, loop->symbol->number,
                is_range ? value_of(l, source.type, scalar_binary(l->f, OP_ADD, source.scalars[0], index))
                         : sequence_element(l, source, index));
    }
    const Refs slots = lower_new_strand(l, lower_exprs(l, program->arguments));
    const Slot *after_header = l->module->slots.items + l->module->slots.count - slots.count;
    for (uint32_t i = 0; i < slots.count; i++)
        set_state(l, after_header[i].offset, slots.items[i]);
}

/* Strands that cannot observe each other stay in registers from one update to the next. Returns their step count. */
static Ref lower_repeated_update(Lowering *l, const Stmt *body)
{
    ScalarFunction *f = l->f;
    const Ref loop = f->step_loop = scalar_loop(f, scalar_bool(f, true));
    const uint32_t mark = l->trail.count;
    const Bindings carried = carry_assigned(l, loop, body->body, NULL);
    const Ref steps = scalar_carry(f, loop, scalar_int(f, SCALAR_I32, 0));
    lower_body(l, body);
    scalar_set_next(f, steps, scalar_binary(f, OP_ADD, steps, scalar_int(f, SCALAR_I32, 1)));
    const Ref status = hidden_scalar(l, STATUS);
    scalar_end_loop(f, loop, scalar_binary(f, OP_EQ, status, scalar_int(f, SCALAR_I32, STRAND_ACTIVE)));
    finish_carries(l, carried, mark);
    return scalar_final(f, steps);
}

static void lower_method(Shared *shared, EntryKind entry, const char *name, const Stmt *body)
{
    if (!body)
        return;
    Lowering *l = lowering_new(shared, entry, name);
    l->at = body->span;
    Ref steps = scalar_int(l->f, SCALAR_I32, 1);
    if (entry == ENTRY_UPDATE && !l->module->steps_together)
        steps = lower_repeated_update(l, body);
    else
        lower_body(l, body);
    bool *is_assigned = arena_array(l->arena, bool, shared->program->symbol_count + HIDDEN_VARIABLES);
    list_each (binding, l->trail)
        is_assigned[binding->variable] = true;
    list_each (variable, shared->program->strand.state)
        if (is_assigned[(*variable)->number])
            storage_store_state(l, *variable, lookup(l, *variable));
    if (entry != ENTRY_STABILIZE)
        set_state(l, ROW_STATUS, hidden_scalar(l, STATUS));
    if (entry == ENTRY_UPDATE)
        set_state(l, ROW_STEPS, steps);
}

static void lower_strand(Shared *shared, Lowering *globals)
{
    const Program *program = shared->program;
    lay_out_strand(globals);
    lower_creation(lowering_new(shared, ENTRY_CREATE, "create"));
    lower_method(shared, ENTRY_START, "start", program->strand.start);
    lower_method(shared, ENTRY_UPDATE, "update", program->strand.update);
    lower_method(shared, ENTRY_STABILIZE, "stabilize", program->strand.stabilize);
    lower_global_block(shared, ENTRY_GLOBAL_START, "global_start", program->start);
    lower_global_block(shared, ENTRY_GLOBAL_UPDATE, "global_update", program->update);
    finish_passes(shared);
}

static void lower_program(Shared *shared)
{
    Lowering *globals = lowering_new(shared, ENTRY_GLOBALS, "globals");
    lower_globals(globals);
    if (shared->program->strand.name)
        lower_strand(shared, globals);
    list_callables(globals);
    if (shared->options->callee)
        lower_callee(shared, shared->options->callee - 1);
    list_each (entry, shared->result->entries)
        if (*entry)
            *entry = scalar_simplify(globals->arena, globals->module, *entry);
    Span at = globals->at;
    if (!scalar_program_fits(globals->arena, shared->result, MAX_OPERATIONS, &at))
        lowering_refuse(
            globals, at,
            arena_printf(globals->arena, "the program is too large: its code passes %d operations", MAX_OPERATIONS));
}

const ScalarProgram *ein_lower(Diagnostics *diagnostics, const Program *program, const LowerOptions *options)
{
    Arena *arena = diagnostics->arena;
    ScalarProgram *result = arena_new(arena, ScalarProgram);
    result->module = (Module){
        .source = diagnostics->source,
        .strand_name = program->strand.name,
        .real_bytes = options->double_real ? 8 : 4,
        .int_bytes = options->long_int ? 8 : 4,
        .is_grid = program->is_grid,
        .cell_count = LEAST_CELLS + program->loops.count,
    };
    for (int entry = 0; entry < ENTRY_COUNT; entry++)
        list_push(arena, result->entries, NULL);
    jmp_buf refusal;
    Shared shared = {program, options, diagnostics, result, {arena}, arena_array(arena, Home, program->symbol_count)};
    shared.stack_top = (uintptr_t)__builtin_frame_address(0);
    shared.refusal = &refusal;
    if (setjmp(refusal))
        return NULL;
    lower_program(&shared);
    return result;
}
