/* Gives each value a twin that says where it came from. A NaN hands its origin on to the NaNs that it causes, so one
 * that is dropped on the way leaves no mark. */
#include <math.h>

#include "scalar/observe.h"
#include "scalar/schedule.h"

typedef struct {
    ScalarFunction *f;
    Observation *observation;
    Ref *origins; /* by node */
} Tracker;

static const char *cause_of(const ScalarFunction *f, Node node)
{
    switch (node.op == OP_RESULT ? scalar_node(f, node.args[0]).op : node.op) {
    case OP_DIV: return "0 is divided by 0, or infinity by infinity";
    case OP_ADD:
    case OP_SUB: return "infinities of opposite signs are added";
    case OP_MUL: return "0 is multiplied by infinity";
    case OP_MULADD: return "0 is multiplied by infinity, or infinities of opposite signs are added";
    case OP_SQRT: return "a negative number has no square root";
    case OP_LOG:
    case OP_LOG2:
    case OP_LOG10: return "a negative number has no logarithm";
    case OP_POW: return "a negative number has no fractional power";
    case OP_ASIN:
    case OP_ACOS: return "the argument lies outside [-1, 1]";
    case OP_SIN:
    case OP_COS:
    case OP_TAN: return "the angle is infinite";
    case OP_FMOD: return "there is no remainder of infinity, or of a division by 0";
    case OP_EIGEN: return "the matrix is not finite";
    case OP_PROBE: return "the position, or a sample of the image there, is not finite";
    case OP_GLOBAL:
    case OP_GLOBAL_AT: return "a global or an input already holds it";
    case OP_ELEMENT: return "an element of the sequence already holds it";
    case OP_NEIGHBOUR: return "another strand's state already holds it";
    case OP_QUERY: return "the host's function returns it";
    default: return "this operation has no result";
    }
}

static Ref origin_of(const Tracker *t, Ref value)
{
    return t->origins[value] ? t->origins[value] : scalar_int(t->f, SCALAR_I32, 0);
}

static Ref new_maker(const Tracker *t, Span span, const char *cause)
{
    list_push(t->observation->arena, t->observation->makers, (Maker){span, cause});
    return scalar_int(t->f, SCALAR_I32, t->observation->makers.count - 1);
}

/* The origin of `value` if that is NaN, and `otherwise` if not. */
static Ref blame_if_nan(const Tracker *t, Ref value, Ref otherwise)
{
    if (!scalar_is_real(scalar_type(t->f, value)))
        return otherwise;
    return scalar_select(t->f, scalar_binary(t->f, OP_EQ, value, value), otherwise, origin_of(t, value));
}

static Ref origin_of_operation(const Tracker *t, Ref ref, Node node)
{
    const Ref own = new_maker(t, node.at, cause_of(t->f, node));
    if (!scalar_is_real(node.type))
        return own;
    const Node operation = node.op == OP_RESULT ? scalar_node(t->f, node.args[0]) : node;
    Ref blamed = own;
    for (uint32_t i = operation.count; i-- > 0;) {
        const Node operand = scalar_node(t->f, operation.args[i]);
        if (operand.op != OP_CONSTANT)
            blamed = blame_if_nan(t, operation.args[i], blamed);
        else if (scalar_is_real(operand.type) && isnan(operand.real))
            blamed = new_maker(t, node.at, "one of the operands is a constant NaN");
    }
    return scalar_select(t->f, scalar_binary(t->f, OP_EQ, ref, ref), own, blamed);
}

static Ref make_origin(const Tracker *t, Ref ref, Node node)
{
    ScalarFunction *f = t->f;
    switch (node.op) {
    case OP_STATE: return scalar_int(f, SCALAR_I32, -1 - (int64_t)node.immediate);
    case OP_SELECT: return scalar_select(f, node.args[0], origin_of(t, node.args[1]), origin_of(t, node.args[2]));
    case OP_MERGE: return scalar_merge(f, node.args[0], origin_of(t, node.args[1]), origin_of(t, node.args[2]));
    case OP_CARRY: return scalar_carry(f, node.args[0], origin_of(t, node.args[1]));
    case OP_FINAL: return scalar_final(f, t->origins[node.args[0]]);
    default: return origin_of_operation(t, ref, node);
    }
}

/* The check of an output is a chain of tests `x == x`. */
static Ref blame_tested(const Tracker *t, Ref test)
{
    Ref blamed = scalar_int(t->f, SCALAR_I32, 0);
    Refs open = {0};
    list_push(t->f->arena, open, test);
    while (open.count) {
        const Node node = scalar_node(t->f, open.items[--open.count]);
        if (node.op == OP_EQ && node.args[0] == node.args[1])
            blamed = blame_if_nan(t, node.args[0], blamed);
        for (uint32_t i = 0; (node.op == OP_AND || node.op == OP_OR || node.op == OP_NOT) && i < node.count; i++)
            list_push(t->f->arena, open, node.args[i]);
    }
    return blamed;
}

static bool fails_for_nan(const Module *module, Node node)
{
    return node.op == OP_SERVICE && service_kind(node.immediate) == SERVICE_FAIL &&
           module->failures.items[service_site(node.immediate)].kind == FAILURE_NAN_OUTPUT;
}

void scalar_report_origins(const Module *module, ScalarFunction *f, Observation *observation)
{
    const uint32_t count = f->nodes.count, *uses = scalar_schedule(f->arena, f).uses;
    const Tracker t = {f, observation, arena_array(f->arena, Ref, count)};
    if (!observation->makers.count)
        new_maker(&t, (Span){0}, NULL);
    for (Ref ref = 1; ref < count; ref++) {
        const Node node = scalar_node(f, ref);
        f->region = node.region;
        if (uses[ref] && node.type != SCALAR_VOID && node.op != OP_CONSTANT)
            t.origins[ref] = make_origin(&t, ref, node);
    }
    for (Ref ref = 1; ref < count; ref++) {
        const Node node = scalar_node(f, ref), owner = scalar_node(f, f->regions.items[node.region].owner);
        f->region = node.region;
        if (!uses[ref])
            continue;
        if (node.op == OP_CARRY)
            scalar_set_next(f, t.origins[ref], origin_of(&t, node.args[2]));
        else if (node.op == OP_SET_STATE && node.immediate >= ROW_HEADER_BYTES)
            scalar_report(f, REPORT_ORIGIN, (uint32_t)node.immediate, (Ref[]){origin_of(&t, node.args[0])}, 1);
        else if (fails_for_nan(module, node) && owner.op == OP_IF)
            scalar_report(f, REPORT_NAN_OUTPUT, 0, (Ref[]){blame_tested(&t, owner.args[0])}, 1);
    }
    f->region = 0;
}
