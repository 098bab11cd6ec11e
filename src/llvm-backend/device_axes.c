/* A probe's position, cell and fraction take the same arithmetic along each axis, so they are emitted as short vectors.
 * That saves a CPU's driver instructions and registers. A GPU's driver takes the vectors apart again. */
#include <string.h>

#include "llvm-backend/device_emitter.h"
#include "scalar/kernels/row_sums.h"

/* Nodes of one region with the same operation. */
typedef struct Bundle {
    Ref refs[MAX_DIM];
    uint32_t count;
    Value vector;
} Bundle;

static bool are_alike(const Emitter *e, Ref a, Ref b)
{
    const Node *one = &e->nodes[a], *other = &e->nodes[b];
    return e->schedule.uses[b] && one->op == other->op && one->type == other->type &&
           e->schedule.region[a] == e->schedule.region[b] &&
           e->nodes[one->args[0]].type == e->nodes[other->args[0]].type;
}

static bool add_bundle(Emitter *e, const Bundle *bundle)
{
    for (uint32_t axis = 0; axis < bundle->count; axis++) {
        const Ref ref = bundle->refs[axis];
        if (e->device->bundles[ref] || !are_alike(e, bundle->refs[0], ref))
            return false;
        for (uint32_t before = 0; before < axis; before++)
            if (bundle->refs[before] == ref)
                return false;
    }
    Bundle *kept = arena_copy(e->arena, bundle, 1, sizeof *bundle);
    for (uint32_t axis = 0; axis < bundle->count; axis++)
        e->device->bundles[bundle->refs[axis]] = kept;
    return true;
}

static Bundle operands_of(const Emitter *e, const Bundle *bundle, uint32_t i)
{
    Bundle operands = {.count = bundle->count};
    for (uint32_t axis = 0; axis < bundle->count; axis++)
        operands.refs[axis] = e->nodes[bundle->refs[axis]].args[i];
    return operands;
}

/* The bundle that has just these nodes, or NULL. */
static Bundle *known_bundle(const Emitter *e, const Bundle *wanted)
{
    Bundle *found = e->device->bundles[wanted->refs[0]];
    return found && memcmp(found->refs, wanted->refs, sizeof found->refs) == 0 ? found : NULL;
}

static void bundle_sources(Emitter *e, const Bundle *bundle, int depth)
{
    const Node *node = &e->nodes[bundle->refs[0]];
    const bool is_linear = node->op == OP_ADD || node->op == OP_SUB || node->op == OP_MUL || node->op == OP_MULADD;
    if (!depth || !is_linear || !add_bundle(e, bundle))
        return;
    for (uint32_t i = 0; i < node->count; i++) {
        const Bundle operands = operands_of(e, bundle, i);
        bundle_sources(e, &operands, depth - 1);
    }
}

/* Bundles a node that uses the first of a bundle with those that use the others likewise. */
static void bundle_use(Emitter *e, Ref ref)
{
    const Ref end = e->schedule.f->nodes.count;
    const Node *node = &e->nodes[ref];
    const bool is_real_test = node->op == OP_LT && scalar_is_real(e->nodes[node->args[0]].type);
    if (node->op != OP_CONVERT && !is_real_test && (node->op != OP_SUB || !scalar_is_real(node->type)))
        return;
    const uint32_t i = node->op == OP_SUB;
    const Bundle *used = e->device->bundles[node->args[i]];
    if (!used || used->refs[0] != node->args[i] || e->nodes[node->args[i]].type == SCALAR_BOOL)
        return;
    Bundle uses = {{ref}, 1};
    for (; uses.count < used->count; uses.count++) {
        Ref other = used->refs[uses.count];
        while (other < end && !(are_alike(e, ref, other) && e->nodes[other].args[i] == used->refs[uses.count]))
            other++;
        if (other >= end)
            return;
        uses.refs[uses.count] = other;
    }
    add_bundle(e, &uses);
}

void bundle_axes(Emitter *e)
{
    enum { DEPTH = 5 }; /* a point on a ray, and then an affine map */
    const ScalarFunction *f = e->schedule.f;
    for (Ref probe = 0; probe < f->nodes.count; probe++) {
        const Node *node = &e->nodes[probe];
        if (node->op != OP_ROW_SUMS || !e->schedule.uses[probe])
            continue;
        Bundle position = {.count = f->convolutions.items[row_sums_convolution(node->immediate)].dim};
        memcpy(position.refs, node->args + CONVOLVE_POSITION, position.count * sizeof(Ref));
        if (position.count < 2 || e->device->bundles[position.refs[0]])
            continue;
        bundle_sources(e, &position, DEPTH);
        for (Ref ref = position.refs[0]; ref < probe; ref++)
            bundle_use(e, ref);
    }
}

static uint32_t width_of(const Bundle *bundle) { return bundle->count == 2 ? 2 : 4; }

/* NULL if one of them has yet to be emitted. */
static Value packed_operands(Emitter *e, const Bundle *bundle, uint32_t i)
{
    Value scalars[4] = {0};
    for (uint32_t lane = 0; lane < width_of(bundle); lane++) {
        scalars[lane] = operand(e, &e->nodes[bundle->refs[MIN(lane, bundle->count - 1)]], i);
        if (!scalars[lane])
            return NULL;
    }
    Value vector = splat(e, scalars[0], width_of(bundle));
    for (uint32_t lane = 1; lane < width_of(bundle); lane++)
        if (scalars[lane] != scalars[0])
            vector = insert(e, vector, scalars[lane], lane);
    return vector;
}

/* Only in the bundle's own region, where it comes before every use. NULL if an operand has yet to be emitted. */
static Value emit_bundle(Emitter *e, Bundle *bundle)
{
    if (bundle->vector)
        return bundle->vector;
    Node node = e->nodes[bundle->refs[0]], arguments[3] = {0};
    Value values[3] = {0};
    for (uint32_t i = 0; i < node.count; i++) {
        const Bundle operands = operands_of(e, bundle, i);
        Bundle *known = known_bundle(e, &operands);
        if (known && e->schedule.region[known->refs[0]] == e->schedule.region[bundle->refs[0]])
            emit_bundle(e, known);
        values[i] = known && known->vector ? known->vector : packed_operands(e, bundle, i);
        if (!values[i])
            return NULL;
        arguments[i] = (Node){.op = OP_RESULT, .type = e->nodes[node.args[i]].type};
    }
    node.args = (Ref[]){0, 1, 2};
    Emitter wide = *e;
    wide.lanes = width_of(bundle);
    wide.nodes = arguments;
    wide.values = values;
    return bundle->vector = emit_arithmetic(&wide, &node);
}

/* How many of a bundle's nodes a tree of `op` joins, from the last down; 0 if it joins anything else. */
static uint32_t joined(const Emitter *e, Op op, Ref tree, const Bundle *bundle)
{
    if (tree == bundle->refs[0])
        return 1;
    const Node *node = &e->nodes[tree];
    for (uint32_t axis = 1; node->op == op && axis < bundle->count; axis++)
        for (uint32_t i = 0; i < 2; i++)
            if (node->args[i] == bundle->refs[axis] && joined(e, op, node->args[!i], bundle) == axis)
                return axis + 1;
    return 0;
}

/* The bundle whose nodes a tree of `op` joins, if it has been emitted. */
static const Bundle *bundle_under(const Emitter *e, Op op, Ref tree)
{
    for (uint32_t i = 0; e->nodes[tree].op == op && i < 2; i++) {
        const Bundle *bundle = e->device->bundles[e->nodes[tree].args[i]];
        if (bundle && bundle->vector && joined(e, op, tree, bundle) == bundle->count)
            return bundle;
    }
    return NULL;
}

/* If these are the two halves of probe_index_inside, the whole test, as two comparisons of vectors. Otherwise NULL. */
static Value emit_inside(Emitter *e, Ref upper, Ref lower)
{
    const Bundle *below = bundle_under(e, OP_AND, upper);
    if (!below || e->nodes[below->refs[0]].op != OP_LT || e->nodes[lower].op != OP_LT)
        return NULL;
    const Bundle tested = operands_of(e, below, 0), *position = bundle_under(e, OP_MIN, e->nodes[lower].args[1]);
    if (!position || position != known_bundle(e, &tested))
        return NULL;
    const uint32_t width = width_of(position);
    Value least = splat(e, operand(e, &e->nodes[lower], 0), width);
    Value above = LLVMBuildFCmp(e->builder, LLVMRealOLT, least, position->vector, "");
    Value inside = LLVMBuildAnd(e->builder, above, below->vector, "");
    Value bytes = LLVMBuildSExt(e->builder, inside, vector_of(e->i8, width), "");
    Value word = LLVMBuildBitCast(e->builder, bytes, LLVMIntTypeInContext(e->llvm, 8 * width), "");
    return LLVMBuildICmp(e->builder, LLVMIntEQ, word, LLVMConstAllOnes(LLVMTypeOf(word)), "");
}

/* The vector of four that has this value in that place, or NULL. */
static Value vector_with(Value value, uint32_t place)
{
    if (!LLVMIsAExtractElementInst(value) || LLVMConstIntGetZExtValue(LLVMGetOperand(value, 1)) != place)
        return NULL;
    return element_count(LLVMGetOperand(value, 0)) == 4 ? LLVMGetOperand(value, 0) : NULL;
}

/* A cubic probe ends by weighting a row, which is the dot product of two vectors. NULL for any other sum. */
static Value emit_dot(Emitter *e, const Node *node)
{
    Value factors[2] = {0};
    for (uint32_t place = 4; place-- > 0; node = place ? &e->nodes[node->args[2]] : node) {
        if (node->op != (place ? OP_MULADD : OP_MUL))
            return NULL;
        Value one = vector_with(operand(e, node, 0), place), other = vector_with(operand(e, node, 1), place);
        const bool are_same = (one == factors[0] && other == factors[1]) || (one == factors[1] && other == factors[0]);
        if (!one || !other || (factors[0] && !are_same))
            return NULL;
        factors[0] = one, factors[1] = other;
    }
    Value terms = LLVMBuildFMul(e->builder, factors[0], factors[1], "");
    terms = LLVMBuildFAdd(e->builder, terms, shuffle(e, terms, NULL, (const uint32_t[]){2, 3, 2, 3}, 4), "");
    Value first = extract(e, terms, 0);
    return LLVMBuildFAdd(e->builder, first, extract(e, terms, 1), "");
}

Value emit_device_arithmetic(Emitter *e, Ref ref)
{
    const Node *node = &e->nodes[ref];
    Value dot = e->device->target->code == DEVICE_CODE_SPIRV ? emit_dot(e, node) : NULL;
    if (dot)
        return dot;
    for (uint32_t i = 0; node->op == OP_AND && i < 2; i++) {
        Value inside = emit_inside(e, node->args[i], node->args[!i]);
        if (inside)
            return inside;
    }
    Bundle *bundle = e->device->bundles[ref];
    if (!bundle || !emit_bundle(e, bundle))
        return emit_arithmetic(e, node);
    Value own = NULL;
    for (uint32_t axis = 0; axis < bundle->count; axis++)
        if (bundle->refs[axis] == ref)
            own = extract(e, bundle->vector, axis);
    return own;
}
