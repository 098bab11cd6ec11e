/* The strand kernels: how work-items come by their strands, and what each kind of kernel does with one. */
#include "base/error.h"
#include "scalar/kernels/strand.h"

static bool has_entry(const Strand *s, uint32_t entry) { return s->program->entries.items[entry] != NULL; }
static Ref status_is(Strand *s, StrandStatus status)
{
    return is(s->f, kernel_get(s->f, s->words[WORD_STATUS]), status);
}

static Ref word_at(Strand *s, Ref row, uint32_t word)
{
    return row_word_at(s->f, row, i32(s->f, row_words(s->module)), i32(s->f, word));
}

static void read_row(Strand *s, Ref row)
{
    for (uint32_t word = 0; word < row_words(s->module); word++)
        kernel_put(s->f, s->words[word], read_as(s->f, SCALAR_I32, BUFFER_ROWS, word_at(s, row, word)));
}

static void write_row(Strand *s, Ref row)
{
    for (uint32_t word = 0; word < row_words(s->module); word++)
        store(s->f, BUFFER_NEXT_ROWS, word_at(s, row, word), kernel_get(s->f, s->words[word]));
}

static void create(Strand *s)
{
    ScalarFunction *f = s->f;
    const uint32_t rank = s->module->iterators.count;
    s->indices = arena_array(f->arena, Ref, rank);
    Ref outer = s->id;
    for (uint32_t n = rank; n-- > 0;) {
        const Ref size = read_as(f, SCALAR_I32, BUFFER_GLOBALS, i32(f, s->module->iterators.items[n].count_offset));
        const Ref next = quotient(f, outer, size);
        s->indices[n] = n ? sub(f, outer, mul(f, next, size)) : outer;
        outer = next;
    }
    kernel_put(f, s->words[WORD_ID], s->id);
    copy_entry(s, ENTRY_CREATE);
}

static void run_stabilize(Strand *s)
{
    if (has_entry(s, ENTRY_STABILIZE))
        copy_entry(s, ENTRY_STABILIZE);
}

/* For a strand that was active: counts it if it has stopped, and runs its stabilize method. */
static void settle(Strand *s)
{
    ScalarFunction *f = s->f;
    kernel_put(f, s->dead, add(f, kernel_get(f, s->dead), narrow(f, status_is(s, STRAND_DEAD))));
    kernel_when (f, both(f, status_is(s, STRAND_STABLE), is_sound(s))) {
        kernel_put(f, s->stable, plus(f, kernel_get(f, s->stable), 1));
        run_stabilize(s);
    }
}

/* ---- Independent strands ---- */

/* A group takes a tile of the last two iterators. Returns INT32_MAX for a place beyond their ends. */
static Ref id_in_tiles(Strand *s, Ref item)
{
    ScalarFunction *f = s->f;
    const Ref shift = int_value(f, VALUE_TILE_SHIFT), group = i32(f, s->options->group_size);
    const Ref columns = int_value(f, VALUE_TILED_COLUMNS), rows = int_value(f, VALUE_TILED_ROWS);
    const Ref width = scalar_binary(f, OP_SHL, i32(f, 1), shift), height = scalar_binary(f, OP_SHR, group, shift);
    const Ref across = quotient(f, plus(f, add(f, columns, width), -1), width);
    const Ref down = quotient(f, plus(f, add(f, rows, height), -1), height);
    const Ref tile = shift_down(f, item, __builtin_ctz(s->options->group_size));
    const Ref lane = masked(f, item, s->options->group_size - 1);
    const Ref band = quotient(f, tile, across), plane = quotient(f, band, down);
    const Ref x = add(f, mul(f, sub(f, tile, mul(f, band, across)), width), both(f, lane, plus(f, width, -1)));
    const Ref y = add(f, mul(f, sub(f, band, mul(f, plane, down)), height), scalar_binary(f, OP_SHR, lane, shift));
    const Ref id = add(f, mul(f, add(f, mul(f, plane, rows), y), columns), x);
    return scalar_select(f, both(f, below(f, x, columns), below(f, y, rows)), id, i32(f, INT32_MAX));
}

static Ref column_at(Strand *s, uint32_t index, uint32_t words)
{
    ScalarFunction *f = s->f;
    const Ref start = item_at(f, int_value(f, VALUE_STRANDS), (int64_t)column_start(s->module, index) * WORD_BYTES);
    return add(f, start, item_at(f, s->id, (int64_t)words * WORD_BYTES));
}

/* The dead let go of their sequences. */
static void write_columns(Strand *s)
{
    ScalarFunction *f = s->f;
    const Module *module = s->module;
    for (uint32_t n = 0; n < module->state.count; n++) {
        const Variable *variable = &module->state.items[n].variable;
        for (uint32_t word = 0; module->state.items[n].is_output && word < variable_words(variable); word++) {
            Ref value = kernel_get(f, s->words[variable->offset / WORD_BYTES + word]);
            if (variable->type.dynamic)
                value = scalar_select(f, status_is(s, STRAND_DEAD), i32(f, 0), value);
            store(f, BUFFER_RESULTS, plus(f, column_at(s, n, variable_words(variable)), word * WORD_BYTES), value);
        }
    }
    store(f, BUFFER_RESULTS, column_at(s, module->state.count, 1), kernel_get(f, s->words[WORD_STATUS]));
}

/* Prints of creation and of start methods must come before those of any update. */
static bool creates_on_demand(const ScalarProgram *program)
{
    const bool *prints_in = program->module.prints_in, has_start = program->entries.items[ENTRY_START] != NULL;
    return !program->module.steps_together && !program->entries.items[ENTRY_GLOBAL_START] && !prints_in[ENTRY_CREATE] &&
           !(has_start && (prints_in[ENTRY_START] || prints_in[ENTRY_STABILIZE]));
}

/* A strand that is still active at the end goes to the next free row, so the rows stay dense. */
static void take_steps(Strand *s, Ref is_fresh)
{
    ScalarFunction *f = s->f;
    if (has_entry(s, ENTRY_START) && creates_on_demand(s->program))
        kernel_when (f, is_fresh)
            copy_entry(s, ENTRY_START);
    kernel_when (f, both(f, status_is(s, STRAND_ACTIVE), is_sound(s)))
        copy_entry(s, ENTRY_UPDATE);
    settle(s);
    kernel_put(f, s->longest, greater(f, kernel_get(f, s->longest), kernel_get(f, s->step)));
    kernel_when (f, both(f, status_is(s, STRAND_ACTIVE), is_sound(s))) {
        write_row(s, kernel_atomic(f, ATOMIC_ADD, BUFFER_COUNTERS, COUNTER(f, survivors), i32(f, 1)));
        if (s->module->prints.count)
            kernel_atomic(f, ATOMIC_MIN, BUFFER_COUNTERS, COUNTER(f, first_survivor), s->id);
    }
}

static void run_independently(Strand *s, Ref item)
{
    ScalarFunction *f = s->f;
    const bool is_lazy = creates_on_demand(s->program);
    const Ref is_fresh = is_lazy ? kernel_value(f, SCALAR_BOOL, VALUE_IS_FRESH) : scalar_bool(f, false);
    kernel_when (f, is_fresh)
        kernel_put(f, s->words[WORD_ID], id_in_tiles(s, item));
    kernel_when (f, negation(f, is_fresh))
        read_row(s, item);
    s->id = kernel_get(f, s->words[WORD_ID]);
    kernel_when (f, below(f, s->id, int_value(f, VALUE_ID_LIMIT))) {
        if (is_lazy)
            kernel_when (f, is_fresh)
                create(s);
        const Ref can_step = both(f, is_positive(f, int_value(f, VALUE_STEPS)), is_sound(s));
        kernel_when (f, both(f, can_step, status_is(s, STRAND_ACTIVE)))
            take_steps(s, is_fresh);
        write_columns(s);
    }
}

/* ---- Passes over the rows ---- */

/* Copies what neighbours read to the published row, or else what methods assign of it back. */
static void exchange_shared(Strand *s, bool publishes)
{
    ScalarFunction *f = s->f;
    list_each (state, s->module->state) {
        const bool is_wanted = state->shared_offset >= 0 && (publishes || state->is_assigned);
        for (uint32_t word = 0; is_wanted && word < variable_words(&state->variable); word++) {
            const Local own = s->words[state->variable.offset / WORD_BYTES + word];
            const Ref at =
                plus(f, item_at(f, s->place, s->module->shared_bytes), state->shared_offset + word * WORD_BYTES);
            if (publishes)
                store(f, BUFFER_NEIGHBOURS, at, kernel_get(f, own));
            else
                kernel_put(f, own, read_as(f, SCALAR_I32, BUFFER_NEIGHBOURS, at));
        }
    }
}

static void publish(Strand *s)
{
    ScalarFunction *f = s->f;
    const uint32_t first = s->module->state.items[s->module->position].variable.offset / WORD_BYTES;
    Ref position[3], is_found = negation(f, status_is(s, STRAND_DEAD));
    for (uint32_t axis = 0; axis < 3; axis++) {
        position[axis] = scalar_number(f, s->real, 0);
        if (axis < s->module->sphere_dim)
            position[axis] = read_words(f, s->real, BUFFER_ROWS, word_at(s, s->row, first + axis * words_of(s->real)),
                                        BLOCK_ROWS * WORD_BYTES);
        is_found = both(f, is_found, is_finite(f, position[axis]));
    }
    const int64_t size = scalar_bytes(s->real);
    for (uint32_t axis = 0; axis < 3; axis++)
        store(f, BUFFER_POINTS, plus(f, item_at(f, s->place, 3 * size), axis * size),
              scalar_select(f, is_found, position[axis], scalar_number(f, s->real, __builtin_nan(""))));
    exchange_shared(s, true);
}

static void stop(Strand *s)
{
    ScalarFunction *f = s->f;
    kernel_put(f, s->words[WORD_STATUS], int_value(f, VALUE_STOP_STATUS));
    kernel_when (f, status_is(s, STRAND_STABLE)) {
        kernel_when (f, below(f, s->place, int_value(f, VALUE_PUBLISHED)))
            exchange_shared(s, false);
        run_stabilize(s);
    }
}

/* Items go through the published rows in their order in space, so that a warp's queries walk alike. */
static Ref row_of(Strand *s, Ref item)
{
    ScalarFunction *f = s->f;
    if (!s->module->sphere_dim)
        return item;
    const Ref branch = scalar_if(f, below(f, item, int_value(f, VALUE_PUBLISHED)));
    const Ref at = plus(f, item_at(f, item, sizeof(SortItem)), offsetof(SortItem, row));
    const Ref row = read_as(f, SCALAR_I32, BUFFER_ORDER, at);
    scalar_end_if(f, branch);
    return scalar_merge(f, branch, row, item);
}

static void visit_row(Strand *s, uint32_t kind, Ref item)
{
    ScalarFunction *f = s->f;
    s->place = s->id = s->row = item;
    if (kind == KERNEL_CREATE) {
        create(s);
        write_row(s, item);
        return;
    }
    s->row = row_of(s, item);
    read_row(s, s->row);
    s->id = kernel_get(f, s->words[WORD_ID]);
    if (kind == KERNEL_PUBLISH) {
        publish(s);
    } else if (kind >= KERNEL_COUNT) {
        const ReducePass *pass = &s->module->passes.items[kind - KERNEL_COUNT];
        kernel_when (f, is_in_set(f, kernel_get(f, s->words[WORD_STATUS]), i32(f, pass->set)))
            copy_entry(s, pass->entry);
    } else {
        const Ref is_due =
            kind == KERNEL_START ? at_most(f, int_value(f, VALUE_ID_LIMIT), s->id) : scalar_bool(f, true);
        kernel_when (f, both(f, status_is(s, STRAND_ACTIVE), is_due)) {
            if (kind == KERNEL_STOP_ALL) {
                stop(s);
            } else {
                copy_entry(s, kind == KERNEL_START ? ENTRY_START : ENTRY_UPDATE);
                settle(s);
            }
        }
        write_row(s, s->row);
    }
}

/* ---- Whole kernels ---- */

static void take_item(Strand *s, uint32_t kind, Ref item)
{
    ScalarFunction *f = s->f;
    kernel_when (f, below(f, item, int_value(f, VALUE_END_ITEM))) {
        s->stable = kernel_local(f, i32(f, 0));
        s->dead = kernel_local(f, i32(f, 0));
        s->longest = kernel_local(f, i32(f, 0));
        s->clamped_site = kernel_local(f, i32(f, INT32_MAX));
        s->step = kernel_local(f, i32(f, 1));
        s->has_failed = kernel_local(f, scalar_bool(f, false));
        s->fuel = kernel_local(f, i32(f, TANK));
        s->tanks = kernel_local(f, i32(f, 0));
        s->words = arena_array(f->arena, Local, row_words(s->module));
        for (uint32_t word = 0; word < row_words(s->module); word++)
            s->words[word] = kernel_local(f, i32(f, 0));
        if (kind == KERNEL_RUN)
            run_independently(s, item);
        else
            visit_row(s, kind, item);

        const Ref stable = kernel_get(f, s->stable), dead = kernel_get(f, s->dead);
        const Ref longest = kernel_get(f, s->longest), site = kernel_get(f, s->clamped_site);
        kernel_when (f, is_positive(f, stable))
            kernel_atomic(f, ATOMIC_ADD, BUFFER_COUNTERS, COUNTER(f, stable), stable);
        kernel_when (f, is_positive(f, dead))
            kernel_atomic(f, ATOMIC_ADD, BUFFER_COUNTERS, COUNTER(f, dead), dead);
        kernel_when (f, below(f, i32(f, 1), longest))
            kernel_atomic(f, ATOMIC_MAX, BUFFER_COUNTERS, COUNTER(f, longest), longest);
        kernel_when (f, below(f, site, i32(f, INT32_MAX)))
            kernel_atomic(f, ATOMIC_MIN, BUFFER_COUNTERS, COUNTER(f, clamped_site), site);
    }
}

/* No group ever waits for another, so any number of them may be resident. */
static void draw_from_queue(Strand *s, uint32_t kind)
{
    ScalarFunction *f = s->f;
    const Ref end = int_value(f, VALUE_END_ITEM), lane = kernel_item_in_group(f);
    const Ref loop = scalar_loop(f, is_positive(f, end));
    const Ref draws = scalar_if(f, is(f, lane, 0));
    const Ref drawn =
        kernel_atomic(f, ATOMIC_ADD, BUFFER_COUNTERS, COUNTER(f, next_item), i32(f, s->options->group_size));
    scalar_end_if(f, draws);
    const Ref first = kernel_share(f, scalar_merge(f, draws, drawn, i32(f, 0)));
    take_item(s, kind, add(f, first, lane));
    scalar_end_loop(f, loop, below(f, first, end));
}

static const char *const kernel_names[KERNEL_COUNT] = {"run",  "create", "start",  "update", "stop_all", "publish",
                                                       "keys", "merge",  "gather", "fit",    "fold",     "collect"};

static ScalarKernel build_strand_kernel(Arena *arena, Strand *s, uint32_t kind)
{
    const char *name = kind < KERNEL_COUNT ? kernel_names[kind] : arena_printf(arena, "pass_%u", kind - KERNEL_COUNT);
    ScalarFunction *f = s->f = scalar_function_new(arena, name);
    f->has_fma = true;
    if (s->options->uses_queue && (kind == KERNEL_RUN || kind == KERNEL_UPDATE))
        draw_from_queue(s, kind);
    else
        take_item(s, kind, add(f, int_value(f, VALUE_FIRST_ITEM), kernel_item(f)));
    return (ScalarKernel){f, {BUFFER_IMAGES + s->module->images.count, STRAND_VALUES}};
}

/* Whether the global start or update block calls one of these services. */
static bool global_code_calls(const ScalarProgram *program, ServiceKind first, ServiceKind last)
{
    for (EntryKind entry = ENTRY_GLOBAL_START; entry <= ENTRY_GLOBAL_UPDATE; entry++)
        if (program->entries.items[entry])
            list_each (node, program->entries.items[entry]->nodes)
                if ((node->op == OP_SERVICE || node->op == OP_QUERY) && service_kind(node->immediate) >= first &&
                    service_kind(node->immediate) <= last)
                    return true;
    return false;
}

static bool is_needed(const ScalarProgram *program, uint32_t kind)
{
    const Module *module = &program->module;
    const bool sorts = module->has_new || module->sphere_dim || (module->steps_together && module->has_die);
    bool keeps_sequences = false;
    list_each (state, module->state)
        keeps_sequences |= state->variable.type.dynamic;
    switch (kind) {
    case KERNEL_RUN: return !module->steps_together;
    case KERNEL_CREATE: return !creates_on_demand(program);
    case KERNEL_START: return !creates_on_demand(program) && program->entries.items[ENTRY_START];
    case KERNEL_UPDATE: return module->steps_together;
    case KERNEL_STOP_ALL: return global_code_calls(program, SERVICE_STABILIZE_ALL, SERVICE_KILL_ALL);
    case KERNEL_PUBLISH:
    case KERNEL_FIT: return module->sphere_dim;
    case KERNEL_KEYS:
    case KERNEL_MERGE:
    case KERNEL_GATHER: return sorts;
    case KERNEL_FOLD: return module->passes.count;
    case KERNEL_COLLECT: return keeps_sequences;
    default: return true;
    }
}

static diderot_status refuse(const Module *module, uint64_t call)
{
    if (service_kind(call) != SERVICE_EXTERN)
        return fail(DIDEROT_ERR_COMPILE, "%s: strands need the host, so they cannot run on a device",
                    module->source.name);
    const Callable *function = &module->callables.items[service_site(call)];
    const Place place = source_place(&module->source, function->span.begin);
    return fail(DIDEROT_ERR_COMPILE, "%s:%u:%u: error: strands on a device cannot call the extern function '%s'",
                module->source.name, place.line, place.column, function->name);
}

diderot_status program_kernels(Arena *arena, const ScalarProgram *program, const KernelOptions *options,
                               ProgramKernels *built)
{
    const Module *module = &program->module;
    Strand s = {.program = program,
                .module = module,
                .options = options,
                .real = module->real_bytes == 8 ? SCALAR_F64 : SCALAR_F32};
    *built = (ProgramKernels){.host_grows_heap = global_code_calls(program, SERVICE_APPEND_32, SERVICE_CONCATENATE)};
    for (uint32_t kind = 0; kind < KERNEL_COUNT + module->passes.count; kind++) {
        ScalarKernel kernel = {0};
        if (is_needed(program, kind) && kind >= KERNEL_KEYS && kind < KERNEL_COUNT)
            kernel = build_tool(scalar_function_new(arena, kernel_names[kind]), kind, s.real);
        else if (is_needed(program, kind))
            kernel = build_strand_kernel(arena, &s, kind);
        list_push(arena, built->kernels, kernel);
    }
    return s.refused ? refuse(module, s.refused->immediate) : DIDEROT_OK;
}
