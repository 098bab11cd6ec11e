/* Entries and their control flow: masks for branches, and a real jump over a branch that no lane takes. */
#include <stddef.h>
#include <string.h>

#include "llvm-backend/emitter.h"
#include "llvm-backend/jit.h"

static void emit_region(Emitter *e, uint32_t region);

static Value constant(Emitter *e, const Node *node)
{
    LLVMTypeRef type = element_type(e, node->type);
    if (scalar_is_real(node->type))
        return splat(e, LLVMConstReal(type, node->real), e->lanes);
    return ints_like(e, LLVMConstNull(vector_of(type, e->lanes)),
                     node->type == SCALAR_BOOL ? -node->integer : node->integer);
}

Value operand(Emitter *e, const Node *node, uint32_t i)
{
    const Ref ref = node->args[i];
    return e->nodes[ref].op == OP_CONSTANT ? constant(e, &e->nodes[ref]) : e->values[ref];
}

static bool is_uniform(const Emitter *e, Ref ref) { return e->uniforms[ref] || e->nodes[ref].op == OP_CONSTANT; }

/* An emitter of scalar code, for uniform values. */
static Emitter one_lane(const Emitter *e)
{
    Emitter scalar = *e;
    scalar.lanes = 1;
    scalar.truth = e->i1;
    scalar.mask = LLVMConstAllOnes(e->i1);
    scalar.values = e->uniforms;
    return scalar;
}

/* Runs one side of an `if`, and blends its values into the merges, which hold those for the other lanes. */
static void emit_side(Emitter *e, Ref branch, uint32_t side)
{
    Value condition = operand(e, &e->nodes[branch], 0), shared = e->uniforms[e->nodes[branch].args[0]];
    Value taken = side ? LLVMBuildNot(e->builder, condition, "") : condition;
    const uint32_t region = (uint32_t)e->nodes[branch].immediate + side;
    const bool jumps = !schedule_is_cheap(&e->schedule, region);
    Value outer = e->mask;
    const bool is_all_or_none = jumps && shared;
    e->mask = is_all_or_none ? outer : LLVMBuildAnd(e->builder, outer, taken, "");
    LLVMBasicBlockRef before = current_block(e), after = NULL;
    if (jumps) {
        LLVMBasicBlockRef body = new_block(e, side ? "else" : "then");
        after = new_block(e, "merge");
        Value enters = !shared ? any_lane(e, e->mask) : side ? LLVMBuildNot(e->builder, shared, "") : shared;
        if (e->schedule.f->regions.items[region].is_rare)
            branch_rarely(e, enters, body, after);
        else
            LLVMBuildCondBr(e->builder, enters, body, after);
        enter_block(e, body);
    }
    emit_region(e, region);
    const Refs merges = e->schedule.parts[branch];
    Value *blended = arena_array(e->arena, Value, merges.count);
    for (uint32_t i = 0; i < merges.count; i++) {
        Value own = operand(e, &e->nodes[merges.items[i]], 1 + side), other = e->values[merges.items[i]];
        blended[i] = !other || other == own || is_all_or_none ? own : blend(e, taken, own, other);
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
    emit_side(e, branch, 0);
    if (e->schedule.order[node->immediate + 1].count)
        emit_side(e, branch, 1);
}

/* A counter: lanes that have left the loop go on counting with the others. */
static bool is_uniform_carry(const Emitter *e, Ref carry)
{
    const Node *next = &e->nodes[e->nodes[carry].args[2]];
    return is_uniform(e, e->nodes[carry].args[1]) && next->op == OP_ADD && next->args[0] == carry &&
           e->nodes[next->args[1]].op == OP_CONSTANT;
}

static Value context_int(Emitter *e, size_t offset) { return load_at(e, e->i32, e->context, (int64_t)offset); }

/* Lets the runtime have a look now and then, and returns from the entry if it says so. */
static void burn_fuel(Emitter *e, uint32_t fuel)
{
    LLVMBuilderRef builder = e->builder;
    Value left = LLVMBuildSub(builder, context_int(e, offsetof(Context, fuel)), int32(e, fuel), "");
    store_at(e, left, e->context, offsetof(Context, fuel));
    LLVMBasicBlockRef poll = new_block(e, "poll"), halt = new_block(e, "halt"), onward = new_block(e, "onward");
    branch_rarely(e, LLVMBuildICmp(builder, LLVMIntSLT, left, int32(e, 0), ""), poll, onward);
    enter_block(e, poll);
    call_service(e, SERVICE_POLL, 0);
    branch_rarely(e, LLVMBuildIsNotNull(builder, context_int(e, offsetof(Context, is_halted)), ""), halt, onward);
    enter_block(e, halt);
    LLVMBuildRetVoid(builder);
    enter_block(e, onward);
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
    }
    list_each (part, parts)
        if (e->nodes[*part].op == OP_CARRY && is_uniform_carry(e, *part))
            e->uniforms[*part] = extract(e, e->values[*part], 0);
    const uint32_t fuel = e->device ? 0 : schedule_fuel_of_turn(&e->schedule, loop);
    if (fuel)
        burn_fuel(e, fuel);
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
    Emitter scalar = one_lane(e);
    Emitter **widths = arena_array(e->arena, Emitter *, parts.count); /* counters stay scalars */
    for (uint32_t i = 0; i < parts.count; i++) {
        const Ref carry = parts.items[i];
        if (e->nodes[carry].op != OP_CARRY)
            continue;
        widths[i] = is_uniform_carry(e, carry) ? &scalar : e;
        widths[i]->values[carry] = phi_from(e, operand(widths[i], &e->nodes[carry], 1), before);
    }
    for (uint32_t i = 0; i < parts.count; i++)
        if (widths[i] == &scalar)
            e->values[parts.items[i]] = splat(e, e->uniforms[parts.items[i]], e->lanes);
    emit_region(e, (uint32_t)node->immediate);

    Value fewer = LLVMBuildSub(builder, steps_left, int32(e, 1), ""), pauses = must_pause(e, fewer);
    Value stopping = LLVMBuildAnd(builder, running, LLVMBuildNot(builder, operand(e, node, 1), ""), "");
    LLVMBasicBlockRef ends[] = {current_block(e), change};
    branch_rarely(e, LLVMBuildOr(builder, any_lane(e, stopping), pauses, ""), change, body);

    enter_block(e, change);
    list_each (part, parts) {
        if (e->nodes[*part].op == OP_FINAL) {
            Value next = operand(e, &e->nodes[e->nodes[*part].args[0]], 2);
            store_blended(e, running, next, e->values[*part], 0);
        }
    }
    Value masks[] = {running, LLVMBuildXor(builder, running, stopping, "")};
    Value live = intrinsic(e, "llvm.ctpop", (Value[]){truth_to_word(e, masks[1])}, 1);
    Value too_few = LLVMBuildICmp(builder, LLVMIntSLT, live, context_int(e, offsetof(Context, min_live)), "");
    LLVMBuildCondBr(builder, LLVMBuildOr(builder, too_few, must_pause(e, fewer), ""), after, body);
    for (int i = 0; i < 2; i++) {
        phi_add(running, masks[i], ends[i]);
        phi_add(steps_left, fewer, ends[i]);
        for (uint32_t n = 0; n < parts.count; n++)
            if (widths[n])
                phi_add(widths[n]->values[parts.items[n]], operand(widths[n], &e->nodes[parts.items[n]], 2), ends[i]);
    }

    enter_block(e, after);
    list_each (part, parts)
        if (e->nodes[*part].op == OP_FINAL)
            e->values[*part] = LLVMBuildLoad2(builder, lanes_of(e, e->nodes[*part].type), e->values[*part], "");
    e->mask = outer;
}

static bool has_uniform_operands(const Emitter *e, const Node *node)
{
    bool uniform =
        node->op != OP_STATE && node->op != OP_CELL && (node->type != SCALAR_VOID || node->op == OP_SET_CREDIT);
    for (uint32_t i = 0; i < node->count; i++)
        uniform &= is_uniform(e, node->args[i]);
    return uniform;
}

static Value emit_operation(Emitter *e, Ref ref)
{
    if (e->device)
        return emit_device_operation(e, ref);
    return e->nodes[ref].op <= OP_BITCAST ? emit_arithmetic(e, &e->nodes[ref]) : emit_access(e, ref);
}

/* A value that is the same in every lane is computed once. LLVM drops its broadcast if no vector needs it. */
static void emit_plain(Emitter *e, Ref ref)
{
    const Node *node = &e->nodes[ref];
    if (e->device || !has_uniform_operands(e, node)) {
        e->values[ref] = emit_operation(e, ref);
        return;
    }
    Emitter scalar = one_lane(e);
    Value value = e->uniforms[ref] = emit_operation(&scalar, ref);
    if (node->type == SCALAR_BOOL)
        value = LLVMBuildSExtOrBitCast(e->builder, value, e->truth, "");
    e->values[ref] = value ? splat(e, value, e->lanes) : NULL;
}

static void emit_region(Emitter *e, uint32_t region)
{
    list_each (item, e->schedule.order[region]) {
        const Ref ref = *item;
        const Node *node = &e->nodes[ref];
        switch (node->op) {
        case OP_IF: emit_branch(e, ref); break;
        case OP_LOOP: (ref == e->schedule.f->step_loop ? emit_step_loop : emit_loop)(e, ref); break;
        case OP_CONVOLVE: emit_convolve(e, ref); break;
        case OP_BOUNDS: emit_bounds(e, ref); break;
        case OP_VERDICT: e->values[ref] = emit_verdict(e, node); break;
        case OP_RESULT: break;
        default: emit_plain(e, ref);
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

void emit_prepare(Emitter *e, const ScalarFunction *f, uint32_t lanes, bool is_double)
{
    e->schedule = scalar_schedule(e->arena, f);
    e->nodes = f->nodes.items;
    e->lanes = lanes;
    e->values = arena_array(e->arena, Value, f->nodes.count);
    e->uniforms = arena_array(e->arena, Value, f->nodes.count);

    e->i1 = LLVMInt1TypeInContext(e->llvm);
    e->i8 = LLVMInt8TypeInContext(e->llvm);
    e->i32 = LLVMInt32TypeInContext(e->llvm);
    e->i64 = LLVMInt64TypeInContext(e->llvm);
    e->pointer = LLVMPointerTypeInContext(e->llvm, 0);
    e->real = element_type(e, is_double ? SCALAR_F64 : SCALAR_F32);
    e->truth = e->lanes == 1 || e->target->has_mask_registers ? e->i1 : is_double ? e->i64 : e->i32;
}

void emit_body(Emitter *e)
{
    /* The first block is for stack space alone. */
    LLVMBasicBlockRef entry = new_block(e, "entry"), start = new_block(e, "start");
    LLVMPositionBuilderAtEnd(e->builder, entry);
    LLVMBuildBr(e->builder, start);
    enter_block(e, start);
    e->mask = e->lanes == 1 ? LLVMConstAllOnes(e->i1) : truth_from_word(e, LLVMGetParam(e->function, 2));
    emit_region(e, 0);
    LLVMBuildRetVoid(e->builder);
}

void emit_entry(Emitter *e, const ScalarFunction *f)
{
    emit_prepare(e, f, e->specialization->lanes, e->specialization->module->real_bytes == 8);
    LLVMTypeRef parameters[] = {e->pointer, e->pointer, e->i32};
    LLVMTypeRef type = LLVMFunctionType(element_type(e, SCALAR_VOID), parameters, COUNT_OF(parameters), false);
    e->function = LLVMAddFunction(e->module, arena_printf(e->arena, SYMBOL_PREFIX "%s", f->name), type);
    add_attribute(e, "nounwind", NULL);
    add_attribute(e, "tune-cpu", e->target->tuning);
    add_attribute(e, "prefer-vector-width", "512");
    add_attribute(e, "min-legal-vector-width", "512");
    e->context = LLVMGetParam(e->function, 0);
    e->pack = LLVMGetParam(e->function, 1);
    emit_body(e);
}
