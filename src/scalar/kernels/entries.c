/* Copying an entry into a kernel. */
#include "scalar/kernels/strand.h"
#include "scalar/probe.h"

Ref view_field(Strand *s, ScalarType type, uint32_t image, size_t offset)
{
    const size_t at = views_offset(s->module) + image * sizeof(ImageView) + offset;
    return read_as(s->f, type, BUFFER_GLOBALS, i32(s->f, (int64_t)at));
}

static Ref read_global(Strand *s, ScalarType type, Ref offset, uint64_t start)
{
    offset = plus(s->f, offset, (int64_t)start);
    if (start % scalar_bytes(type))
        return read_words(s->f, type, BUFFER_GLOBALS, offset, WORD_BYTES);
    return read_as(s->f, type, BUFFER_GLOBALS, offset);
}

static Ref get_state(Strand *s, ScalarType type, uint64_t offset)
{
    Ref words[2] = {0};
    for (uint32_t n = 0; n < words_of(type); n++)
        words[n] = kernel_get(s->f, s->words[offset / WORD_BYTES + n]);
    return from_words(s->f, type, words);
}

static void put_state(Strand *s, uint64_t offset, Ref value)
{
    for (uint32_t n = 0; offset != ROW_STEPS && n < words_of(scalar_type(s->f, value)); n++)
        kernel_put(s->f, s->words[offset / WORD_BYTES + n], word_of(s->f, value, n));
}

static Ref load_element(Strand *s, ScalarType type, Ref offset)
{
    Ref words[2] = {0};
    for (uint32_t n = 0; n < words_of(type); n++)
        words[n] = load_as(s->f, SCALAR_I32, BUFFER_POOL, plus(s->f, offset, n * WORD_BYTES));
    return from_words(s->f, type, words);
}

static void store_term(Strand *s, uint64_t reduction, Ref value)
{
    ScalarFunction *f = s->f;
    const ScalarType type = scalar_type(f, value);
    const Ref term = type == SCALAR_F32   ? shift_up(f, wide(f, word_of(f, value, 0)), 32)
                     : type == SCALAR_F64 ? scalar_bitcast(f, SCALAR_I64, value)
                                          : wide(f, value);
    const Ref column = item_at(f, int_value(f, VALUE_STRANDS), 8 * (int64_t)reduction);
    store(f, BUFFER_RESULTS, add(f, column, item_at(f, s->row, 8)), term);
}

static SequenceRefs sequence_at(const Ref *args) { return (SequenceRefs){args[0], args[1], args[2]}; }

static void copy_service(Strand *s, Ref old, const Node *node, const Ref *args)
{
    const ServiceKind kind = service_kind(node->immediate);
    const uint32_t site = service_site(node->immediate);
    SequenceRefs results = {0};
    switch (kind) {
    case SERVICE_PRINT: log_call(s, kind, site, args, node->count); return;
    case SERVICE_FAIL: log_failure(s, kind, site, args, node->count); return;
    case SERVICE_NEW: give_birth(s, args, node->count); return;
    case SERVICE_APPEND_32:
    case SERVICE_APPEND_64: results = add_element(s, sequence_at(args), false, args + 3, node->count - 3); break;
    case SERVICE_PREPEND_32:
    case SERVICE_PREPEND_64: results = add_element(s, sequence_at(args), true, args + 3, node->count - 3); break;
    case SERVICE_CONCATENATE: results = concatenate_sequences(s, sequence_at(args), sequence_at(args + 3), site); break;
    case SERVICE_SPHERE: results = find_neighbours(s, args); break;
    case SERVICE_COUNT:
        results.offset = kernel_value(s->f, SCALAR_I64, VALUE_ACTIVE);
        results.length = kernel_value(s->f, SCALAR_I64, VALUE_STABLE);
        break;
    default: s->refused = node;
    }
    const Ref cells[] = {results.offset, results.length, results.tag};
    list_each (part, s->rewriter.schedule.parts[old]) {
        const Node *result = &s->rewriter.schedule.f->nodes.items[*part];
        s->rewriter.copies[*part] = s->refused ? scalar_number(s->f, result->type, 0) : cells[result->immediate];
    }
}

static Ref copy_node(Rewriter *r, Ref old, const Node *node)
{
    Strand *s = (Strand *)r;
    ScalarFunction *f = s->f;
    const Ref *args = rewritten_operands(r, node);
    const int64_t start = (int64_t)node->immediate;
    switch (node->op) {
    case OP_GLOBAL: return read_global(s, node->type, i32(f, 0), node->immediate);
    case OP_GLOBAL_AT: return read_global(s, node->type, args[0], node->immediate);
    case OP_STATE: return get_state(s, node->type, node->immediate);
    case OP_CELL: return s->indices[node->immediate];
    case OP_ELEMENT: return load_element(s, node->type, plus(f, args[0], start));
    case OP_NEIGHBOUR:
        return read_words(f, node->type, BUFFER_NEIGHBOURS,
                          plus(f, item_at(f, args[0], s->module->shared_bytes), start), WORD_BYTES);
    case OP_IMAGE_SIZE:
    case OP_IMAGE_STRIDE:
    case OP_IMAGE_TRANSFORM: return view_field(s, node->type, view_image(node->immediate), view_offset(node));
    case OP_CONVOLVE: return copy_convolve(s, node);
    case OP_SET_STATE: put_state(s, node->immediate, args[0]); break;
    case OP_SET_CELL: store_term(s, node->immediate, args[0]); break;
    case OP_SERVICE:
    case OP_QUERY: copy_service(s, old, node, args); break;
    default: return 0;
    }
    return REWRITE_DROPPED;
}

/* The loop that repeats an update also ends with the launch's steps, and at a failure. */
static void limit_steps(Strand *s, Ref loop)
{
    ScalarFunction *f = s->f;
    const Node node = scalar_node(f, loop);
    f->region = (uint32_t)node.immediate;
    const Ref step = kernel_get(f, s->step), has_steps = below(f, step, int_value(f, VALUE_STEPS));
    const Ref again = both(f, node.args[1], both(f, has_steps, is_sound(s)));
    kernel_put(f, s->step, plus(f, step, 1));
    scalar_end_loop(f, loop, again);
    kernel_put(f, s->step, plus(f, kernel_get(f, s->step), -1));
}

static Ref end_turn(Rewriter *r, Ref old_loop, Ref again)
{
    Strand *s = (Strand *)r;
    const uint32_t fuel = schedule_fuel_of_turn(&r->schedule, old_loop);
    if (!fuel)
        return again;
    burn_fuel(s, i32(s->f, fuel));
    return both(s->f, again, is_sound(s));
}

void copy_entry(Strand *s, uint32_t entry)
{
    ScalarFunction *f = s->f;
    const Specialization target = {.module = s->module,
                                   .formats = s->options->formats,
                                   .lanes = 1,
                                   .register_lanes = 1,
                                   .has_fma = true,
                                   .is_for_device = true};
    const uint32_t region = f->region;
    for (uint32_t image = 0; image < s->module->images.count; image++) /* here, and not in a loop */
        view_field(s, SCALAR_I64, image, offsetof(ImageView, data));
    s->entry = entry;
    s->rewriter = (Rewriter){copy_node, end_turn};
    scalar_rewrite_into(&s->rewriter, scalar_specialize(f->arena, &target, s->program->entries.items[entry]), f);
    if (f->step_loop)
        limit_steps(s, f->step_loop);
    f->step_loop = 0;
    f->region = region;
}
