/* Everything that generated code reaches through its Context and its pack, images' samples aside.
 * Globals, views and credits are uniform, so they come here with one lane. */
#include <stddef.h>

#include "llvm-backend/emitter.h"
#include "scalar/probe.h"

static Value context_pointer(Emitter *e, size_t offset)
{
    return load_fixed(e, e->pointer, e->context, (int64_t)offset);
}

/* In memory, a bool is an int32_t. */
static LLVMTypeRef stored_type(const Emitter *e, ScalarType type)
{
    return type == SCALAR_BOOL ? e->i32 : element_type(e, type);
}

static Value from_stored(Emitter *e, ScalarType type, Value value)
{
    if (type != SCALAR_BOOL)
        return value;
    return truth_from_bits(e, LLVMBuildICmp(e->builder, LLVMIntNE, value, ints_like(e, value, 0), ""));
}

static Value stored_operand(Emitter *e, const Node *node, uint32_t i)
{
    Value value = operand(e, node, i);
    if (e->nodes[node->args[i]].type != SCALAR_BOOL)
        return value;
    return LLVMBuildZExt(e->builder, truth_to_bits(e, value), lanes_of(e, SCALAR_I32), "");
}

static Value load_lanes(Emitter *e, ScalarType type, Value pointer, uint64_t offset)
{
    return from_stored(e, type, load_at(e, vector_of(stored_type(e, type), e->lanes), pointer, (int64_t)offset));
}

/* Lanes that do not run take the address of one that does. A region with such a load is skipped when there is none. */
static Value load_indexed(Emitter *e, const Node *node, Value base, uint32_t stride)
{
    LLVMBuilderRef builder = e->builder;
    Value indices = operand(e, node, 0);
    const uint32_t count = e->lanes;
    if (count > 1) {
        Value live = intrinsic(e, "llvm.cttz", (Value[]){truth_to_word(e, e->mask), LLVMConstInt(e->i1, 1, false)}, 2);
        Value safe = node->op == OP_ELEMENT ? splat(e, LLVMBuildExtractElement(builder, indices, live, ""), count)
                                            : ints_like(e, indices, 0);
        indices = blend(e, e->mask, indices, safe);
    }
    LLVMTypeRef type = stored_type(e, node->type);
    Value result = LLVMGetPoison(vector_of(type, count));
    for (uint32_t lane = 0; lane < count; lane++) {
        Value index = LLVMBuildSExtOrBitCast(builder, extract(e, indices, lane), e->i64, "");
        Value address = offset_by(e, base, LLVMBuildMul(builder, index, int64(e, stride), ""));
        result = insert(e, result, load_at(e, type, address, (int64_t)node->immediate), lane);
    }
    return from_stored(e, node->type, result);
}

static void store_state(Emitter *e, const Node *node)
{
    store_blended(e, e->mask, stored_operand(e, node, 0), e->pack, (int64_t)node->immediate * e->lanes);
}

static Value cells(Emitter *e) { return context_pointer(e, offsetof(Context, cells)); }

void store_cell(Emitter *e, uint32_t cell, Value value) { store_at(e, value, cells(e), (int64_t)cell * CELL_BYTES); }

void call_service(Emitter *e, ServiceKind kind, uint32_t site)
{
    LLVMTypeRef parameters[] = {e->pointer, e->i32, e->i32};
    LLVMTypeRef type = LLVMFunctionType(element_type(e, SCALAR_VOID), parameters, COUNT_OF(parameters), false);
    Value service = context_pointer(e, offsetof(Context, services) + kind * sizeof(Service *));
    Value arguments[] = {e->context, int32(e, site), truth_to_word(e, e->mask)};
    LLVMBuildCall2(e->builder, type, service, arguments, COUNT_OF(arguments), "");
}

static void emit_service(Emitter *e, Ref ref, const Node *node)
{
    for (uint32_t i = 0; i < node->count; i++)
        store_cell(e, i, stored_operand(e, node, i));
    call_service(e, service_kind(node->immediate), service_site(node->immediate));
    list_each (result, e->schedule.parts[ref])
        e->values[*result] = load_lanes(e, e->nodes[*result].type, cells(e), e->nodes[*result].immediate * CELL_BYTES);
}

Value image_view(Emitter *e, uint32_t image)
{
    return offset_by(e, context_pointer(e, offsetof(Context, images)), int64(e, (int64_t)(image * sizeof(ImageView))));
}

static size_t credit_offset(const Node *node) { return offsetof(Context, credits) + node->immediate * sizeof(int32_t); }

Value emit_access(Emitter *e, Ref ref)
{
    const Node *node = &e->nodes[ref];
    switch (node->op) {
    case OP_GLOBAL: return load_lanes(e, node->type, context_pointer(e, offsetof(Context, globals)), node->immediate);
    case OP_STATE: return load_lanes(e, node->type, e->pack, node->immediate * e->lanes);
    case OP_CELL: return load_lanes(e, node->type, cells(e), node->immediate * CELL_BYTES);
    case OP_GLOBAL_AT: return load_indexed(e, node, context_pointer(e, offsetof(Context, globals)), 1);
    case OP_ELEMENT: return load_indexed(e, node, load_at(e, e->pointer, e->context, offsetof(Context, pool)), 1);
    case OP_NEIGHBOUR:
        return load_indexed(e, node, context_pointer(e, offsetof(Context, neighbours)),
                            e->specialization->module->shared_bytes);
    case OP_IMAGE_SIZE:
    case OP_IMAGE_STRIDE:
    case OP_IMAGE_TRANSFORM:
        return load_lanes(e, node->type, image_view(e, view_image(node->immediate)), view_offset(node));
    case OP_SET_GLOBAL: {
        Value value = stored_operand(e, node, 0);
        store_at(e, value, context_pointer(e, offsetof(Context, globals)), (int64_t)node->immediate);
        break;
    }
    case OP_BLOCK_SHIFT:
        return load_lanes(e, node->type, e->context,
                          offsetof(Context, block_shifts) + node->immediate * sizeof(int32_t));
    case OP_CREDIT: return load_lanes(e, node->type, e->context, credit_offset(node));
    case OP_SET_CREDIT: store_at(e, operand(e, node, 0), e->context, (int64_t)credit_offset(node)); break;
    case OP_SET_STATE: store_state(e, node); break;
    case OP_SET_CELL: store_cell(e, (uint32_t)node->immediate, stored_operand(e, node, 0)); break;
    default: emit_service(e, ref, node);
    }
    return NULL;
}
