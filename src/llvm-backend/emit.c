/* Entries and their control flow: masks for branches, and a real jump over a branch that no lane takes. */
#include <stddef.h>
#include <string.h>

#include "llvm-backend/emitter.h"
#include "llvm-backend/jit.h"

static void emit_region(Emitter *e, uint32_t region);

Value operand(Emitter *e, const Node *node, uint32_t i)
{
    const Ref ref = node->args[i];
    const Node *source = &e->nodes[ref];
    if (source->op == OP_CONSTANT && !e->values[ref]) {
        LLVMTypeRef type = element_type(e, source->type);
        Value zero = LLVMConstNull(vector_of(type, e->lanes));
        e->values[ref] = scalar_is_real(source->type)  ? splat(e, LLVMConstReal(type, source->real), e->lanes)
                         : source->type == SCALAR_BOOL ? ints_like(e, zero, -source->integer)
                                                       : ints_like(e, zero, source->integer);
    }
    return e->values[ref];
}

/* Runs one side of an `if`, and blends its values into the merges, which hold those for the other lanes. */
static void emit_side(Emitter *e, Ref branch, uint32_t side, Value taken)
{
    const uint32_t region = (uint32_t)e->nodes[branch].immediate + side;
    const bool jumps = !schedule_is_cheap(&e->schedule, region);
    Value outer = e->mask;
    e->mask = LLVMBuildAnd(e->builder, outer, taken, "");
    LLVMBasicBlockRef before = current_block(e), after = NULL;
    if (jumps) {
        LLVMBasicBlockRef body = new_block(e, side ? "else" : "then");
        after = new_block(e, "merge");
        LLVMBuildCondBr(e->builder, any_lane(e, e->mask), body, after);
        enter_block(e, body);
    }
    emit_region(e, region);
    const Refs merges = e->schedule.parts[branch];
    Value *blended = arena_array(e->arena, Value, merges.count);
    for (uint32_t i = 0; i < merges.count; i++) {
        Value own = operand(e, &e->nodes[merges.items[i]], 1 + side), other = e->values[merges.items[i]];
        blended[i] = !other || other == own ? own : blend(e, taken, own, other);
    }
    LLVMBasicBlockRef end = current_block(e);
    if (jumps) {
        LLVMBuildBr(e->builder, after);
        enter_block(e, after);
    }
    for (uint32_t i = 0; i < merges.count; i++) {
        Value *merge = &e->values[merges.items[i]], other = *merge;
        *merge = blended[i];
        if (jumps && other != blended[i]) {
            *merge = phi_from(e, blended[i], end);
            phi_add(*merge, other ? other : LLVMConstNull(LLVMTypeOf(blended[i])), before);
        }
    }
    e->mask = outer;
}

/* Each merge starts as a value from outside the `if`, when it has one, so that a skipped side costs no blend. */
static void emit_branch(Emitter *e, Ref branch)
{
    const Node *node = &e->nodes[branch];
    list_each (merge, e->schedule.parts[branch]) {
        const Node *m = &e->nodes[*merge];
        if (e->nodes[m->args[2]].op == OP_CONSTANT || e->schedule.region[m->args[2]] != node->immediate + 1)
            e->values[*merge] = operand(e, m, 2);
        else if (e->nodes[m->args[1]].op == OP_CONSTANT || e->schedule.region[m->args[1]] != node->immediate)
            e->values[*merge] = operand(e, m, 1);
    }
    Value condition = operand(e, node, 0);
    emit_side(e, branch, 0, condition);
    if (e->schedule.order[node->immediate + 1].count)
        emit_side(e, branch, 1, LLVMBuildNot(e->builder, condition, ""));
}

/* A counter: lanes that have left the loop go on counting with the others. */
static bool is_uniform_carry(const Emitter *e, Ref carry)
{
    const Node *next = &e->nodes[e->nodes[carry].args[2]];
    return e->is_uniform[e->nodes[carry].args[1]] && next->op == OP_ADD && next->args[0] == carry &&
           e->nodes[next->args[1]].op == OP_CONSTANT;
}

/* Carries are never blended. Only a final keeps the value that a lane had when it left. */
static void emit_loop(Emitter *e, Ref loop)
{
    const Node *node = &e->nodes[loop];
    const Refs parts = e->schedule.parts[loop];
    Value outer = e->mask, entering = LLVMBuildAnd(e->builder, outer, operand(e, node, 0), "");
    LLVMBasicBlockRef before = current_block(e), body = new_block(e, "loop"), after = new_block(e, "done");
    LLVMBuildCondBr(e->builder, any_lane(e, entering), body, after);
    enter_block(e, body);
    Value running = e->mask = phi_from(e, entering, before);
    list_each (part, parts) {
        const Ref carry = e->nodes[*part].op == OP_CARRY ? *part : e->nodes[*part].args[0];
        e->values[*part] = phi_from(e, operand(e, &e->nodes[carry], 1), before);
        e->is_uniform[*part] = carry == *part && is_uniform_carry(e, carry);
    }
    emit_region(e, (uint32_t)node->immediate);

    Value *nexts = arena_array(e->arena, Value, parts.count);
    LLVMBasicBlockRef end = current_block(e);
    for (uint32_t i = 0; i < parts.count; i++) {
        const Node *part = &e->nodes[parts.items[i]];
        nexts[i] = part->op == OP_CARRY
                       ? operand(e, part, 2)
                       : blend(e, running, operand(e, &e->nodes[part->args[0]], 2), e->values[parts.items[i]]);
        phi_add(e->values[parts.items[i]], nexts[i], end);
    }
    Value again = LLVMBuildAnd(e->builder, running, operand(e, node, 1), "");
    phi_add(running, again, end);
    LLVMBuildCondBr(e->builder, any_lane(e, again), body, after);

    enter_block(e, after);
    for (uint32_t i = 0; i < parts.count; i++) {
        const Node *part = &e->nodes[parts.items[i]];
        if (part->op == OP_FINAL) {
            e->values[parts.items[i]] = phi_from(e, nexts[i], end);
            phi_add(e->values[parts.items[i]], operand(e, &e->nodes[part->args[0]], 1), before);
        }
    }
    e->mask = outer;
}

static Value context_int(Emitter *e, size_t offset) { return load_at(e, e->i32, e->context, (int64_t)offset); }

/* Whether the runtime wants control back. */
static Value must_pause(Emitter *e, Value steps_left)
{
    Value spent = LLVMBuildICmp(e->builder, LLVMIntSLE, steps_left, int32(e, 0), "");
    Value asked = LLVMBuildICmp(e->builder, LLVMIntNE, context_int(e, offsetof(Context, yield)), int32(e, 0), "");
    return LLVMBuildOr(e->builder, spent, asked, "");
}

/* Strands stop seldom, so the finals wait in memory and are blended only in a step that changes the mask. */
static void emit_step_loop(Emitter *e, Ref loop)
{
    LLVMBuilderRef builder = e->builder;
    const Node *node = &e->nodes[loop];
    const Refs parts = e->schedule.parts[loop];
    Value outer = e->mask, budget = context_int(e, offsetof(Context, max_steps));
    list_each (part, parts) {
        if (e->nodes[*part].op == OP_FINAL) {
            e->values[*part] = stack_space(e, lanes_of(e, e->nodes[*part].type), 1);
            LLVMBuildStore(builder, LLVMConstNull(lanes_of(e, e->nodes[*part].type)), e->values[*part]);
        }
    }
    LLVMBasicBlockRef before = current_block(e), body = new_block(e, "step"), change = new_block(e, "change"),
                      after = new_block(e, "pause");
    LLVMBuildBr(builder, body);
    enter_block(e, body);
    Value running = e->mask = phi_from(e, outer, before), steps_left = phi_from(e, budget, before);
    list_each (part, parts)
        if (e->nodes[*part].op == OP_CARRY)
            e->values[*part] = phi_from(e, operand(e, &e->nodes[*part], 1), before);
    emit_region(e, (uint32_t)node->immediate);

    Value fewer = LLVMBuildSub(builder, steps_left, int32(e, 1), ""), pauses = must_pause(e, fewer);
    Value stopping = LLVMBuildAnd(builder, running, LLVMBuildNot(builder, operand(e, node, 1), ""), "");
    LLVMBasicBlockRef ends[] = {current_block(e), change};
    branch_rarely(e, LLVMBuildOr(builder, any_lane(e, stopping), pauses, ""), change, body);

    enter_block(e, change);
    list_each (part, parts) {
        if (e->nodes[*part].op == OP_FINAL) {
            Value next = operand(e, &e->nodes[e->nodes[*part].args[0]], 2);
            Value old = LLVMBuildLoad2(builder, LLVMTypeOf(next), e->values[*part], "");
            LLVMBuildStore(builder, blend(e, running, next, old), e->values[*part]);
        }
    }
    Value masks[] = {running, LLVMBuildXor(builder, running, stopping, "")};
    Value live = intrinsic(e, "llvm.ctpop", (Value[]){truth_to_word(e, masks[1])}, 1);
    Value too_few = LLVMBuildICmp(builder, LLVMIntSLT, live, context_int(e, offsetof(Context, min_live)), "");
    LLVMBuildCondBr(builder, LLVMBuildOr(builder, too_few, must_pause(e, fewer), ""), after, body);
    for (int i = 0; i < 2; i++) {
        phi_add(running, masks[i], ends[i]);
        phi_add(steps_left, fewer, ends[i]);
        list_each (part, parts)
            if (e->nodes[*part].op == OP_CARRY)
                phi_add(e->values[*part], operand(e, &e->nodes[*part], 2), ends[i]);
    }

    enter_block(e, after);
    list_each (part, parts)
        if (e->nodes[*part].op == OP_FINAL)
            e->values[*part] = LLVMBuildLoad2(builder, lanes_of(e, e->nodes[*part].type), e->values[*part], "");
    e->mask = outer;
}

static bool is_uniform(const Emitter *e, const Node *node)
{
    bool uniform = node->op != OP_STATE && node->op != OP_CELL && node->type != SCALAR_VOID;
    for (uint32_t i = 0; i < node->count; i++)
        uniform &= e->is_uniform[node->args[i]];
    return uniform;
}

static void emit_region(Emitter *e, uint32_t region)
{
    list_each (item, e->schedule.order[region]) {
        const Ref ref = *item;
        const Node *node = &e->nodes[ref];
        e->is_uniform[ref] = is_uniform(e, node);
        switch (node->op) {
        case OP_IF: emit_branch(e, ref); break;
        case OP_LOOP: (ref == e->schedule.f->step_loop ? emit_step_loop : emit_loop)(e, ref); break;
        case OP_CONVOLVE: emit_convolve(e, ref); break;
        case OP_BOUNDS: emit_bounds(e, ref); break;
        case OP_RESULT: break;
        default: e->values[ref] = node->op <= OP_BITCAST ? emit_arithmetic(e, node) : emit_access(e, ref);
        }
    }
}

static void add_attribute(Emitter *e, const char *name, const char *value)
{
    const unsigned length = (unsigned)strlen(name);
    LLVMAttributeRef attribute =
        value ? LLVMCreateStringAttribute(e->llvm, name, length, value, (unsigned)strlen(value))
              : LLVMCreateEnumAttribute(e->llvm, LLVMGetEnumAttributeKindForName(name, length), 0);
    LLVMAddAttributeAtIndex(e->function, LLVMAttributeFunctionIndex, attribute);
}

void emit_entry(Emitter *e, const ScalarFunction *f)
{
    e->schedule = scalar_schedule(e->arena, f);
    e->nodes = f->nodes.items;
    e->lanes = e->specialization->lanes;
    e->values = arena_array(e->arena, Value, f->nodes.count);
    e->is_uniform = arena_array(e->arena, bool, f->nodes.count);
    for (Ref ref = 0; ref < f->nodes.count; ref++)
        e->is_uniform[ref] = e->nodes[ref].op == OP_CONSTANT;

    const bool is_double = e->specialization->module->real_bytes == 8;
    e->i1 = LLVMInt1TypeInContext(e->llvm);
    e->i8 = LLVMInt8TypeInContext(e->llvm);
    e->i32 = LLVMInt32TypeInContext(e->llvm);
    e->i64 = LLVMInt64TypeInContext(e->llvm);
    e->pointer = LLVMPointerTypeInContext(e->llvm, 0);
    e->real = element_type(e, is_double ? SCALAR_F64 : SCALAR_F32);
    e->truth = e->lanes == 1 || e->target->has_mask_registers ? e->i1 : is_double ? e->i64 : e->i32;

    LLVMTypeRef parameters[] = {e->pointer, e->pointer, e->i32};
    LLVMTypeRef type = LLVMFunctionType(element_type(e, SCALAR_VOID), parameters, COUNT_OF(parameters), false);
    e->function = LLVMAddFunction(e->module, arena_printf(e->arena, SYMBOL_PREFIX "%s", f->name), type);
    add_attribute(e, "nounwind", NULL);
    add_attribute(e, "tune-cpu", e->target->tuning);
    add_attribute(e, "prefer-vector-width", "512");
    add_attribute(e, "min-legal-vector-width", "512");
    e->context = LLVMGetParam(e->function, 0);
    e->pack = LLVMGetParam(e->function, 1);

    /* The first block is for stack space alone. */
    LLVMBasicBlockRef entry = new_block(e, "entry"), start = new_block(e, "start");
    LLVMPositionBuilderAtEnd(e->builder, entry);
    LLVMBuildBr(e->builder, start);
    enter_block(e, start);
    e->mask = e->lanes == 1 ? LLVMConstAllOnes(e->i1) : truth_from_word(e, LLVMGetParam(e->function, 2));
    emit_region(e, 0);
    LLVMBuildRetVoid(e->builder);
}
