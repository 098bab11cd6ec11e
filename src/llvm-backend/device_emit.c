/* The operations that only kernels have. Everything else in a kernel is the host's code at one lane. */
#include <llvm/Config/llvm-config.h>
#include <string.h>

#include "llvm-backend/device_emitter.h"
#include "scalar/probe.h"

static bool is_ptx(const Emitter *e) { return e->device->target->code == DEVICE_CODE_PTX; }

static LLVMAttributeRef attribute(const Emitter *e, const char *name)
{
    return LLVMCreateEnumAttribute(e->llvm, LLVMGetEnumAttributeKindForName(name, strlen(name)), 0);
}

/* `argument` may be NULL. */
static Value call_builtin(Emitter *e, const char *name, LLVMTypeRef result, Value argument)
{
    LLVMTypeRef type = LLVMFunctionType(result, &e->i32, argument != NULL, false);
    const unsigned convention = is_ptx(e) ? LLVMCCallConv : LLVMSPIRFUNCCallConv;
    Value function = LLVMGetNamedFunction(e->module, name);
    if (!function) {
        function = LLVMAddFunction(e->module, name, type);
        LLVMSetFunctionCallConv(function, convention);
        if (LLVMGetTypeKind(result) == LLVMVoidTypeKind)
            LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute(e, "convergent"));
    }
    Value call = LLVMBuildCall2(e->builder, type, function, &argument, argument != NULL, "");
    LLVMSetInstructionCallConv(call, convention);
    return call;
}

static Value work_item(Emitter *e, bool is_in_group)
{
    if (!is_ptx(e)) {
        const char *name = is_in_group ? "_Z12get_local_idj" : "_Z13get_global_idj";
        return LLVMBuildTrunc(e->builder, call_builtin(e, name, e->i64, int32(e, 0)), e->i32, "");
    }
    Value lane = call_builtin(e, "llvm.nvvm.read.ptx.sreg.tid.x", e->i32, NULL);
    if (is_in_group)
        return lane;
    Value group = call_builtin(e, "llvm.nvvm.read.ptx.sreg.ctaid.x", e->i32, NULL);
    return LLVMBuildAdd(e->builder, LLVMBuildMul(e->builder, group, int32(e, e->device->target->group_size), ""), lane,
                        "");
}

static void barrier(Emitter *e)
{
    enum { LOCAL_MEMORY_FENCE = 1 };
    LLVMTypeRef nothing = element_type(e, SCALAR_VOID);
    if (!is_ptx(e))
        call_builtin(e, "_Z7barrierj", nothing, int32(e, LOCAL_MEMORY_FENCE));
    else if (LLVM_VERSION_MAJOR >= 21)
        call_builtin(e, "llvm.nvvm.barrier.cta.sync.aligned.all", nothing, int32(e, 0));
    else
        call_builtin(e, "llvm.nvvm.barrier0", nothing, NULL);
}

/* PoCL gives each group its own copy only of variables that are named after the kernel. */
static Value share(Emitter *e, Value value)
{
    const char *name = is_ptx(e) ? KERNEL_SYMBOL "_shared" : KERNEL_SYMBOL ".shared";
    Value shared = LLVMGetNamedGlobal(e->module, name);
    if (!shared) {
        shared = LLVMAddGlobalInAddressSpace(e->module, e->i32, name, LOCAL_MEMORY);
        LLVMSetLinkage(shared, LLVMInternalLinkage);
        LLVMSetInitializer(shared, LLVMGetUndef(e->i32));
        LLVMSetAlignment(shared, 4);
    }
    LLVMBasicBlockRef first = new_block(e, "first"), all = new_block(e, "all");
    LLVMBuildCondBr(e->builder, LLVMBuildIsNull(e->builder, work_item(e, true), ""), first, all);
    enter_block(e, first);
    LLVMBuildStore(e->builder, value, shared);
    LLVMBuildBr(e->builder, all);
    enter_block(e, all);
    barrier(e);
    Value result = LLVMBuildLoad2(e->builder, e->i32, shared, "");
    barrier(e);
    return result;
}

static Value uniform_value(Emitter *e, const Node *node)
{
    Value bits = LLVMGetParam(e->function, e->device->signature.buffer_count + (uint32_t)node->immediate);
    if (scalar_bytes(node->type) == 4)
        bits = LLVMBuildTrunc(e->builder, bits, e->i32, "");
    if (node->type == SCALAR_BOOL)
        return LLVMBuildIsNotNull(e->builder, bits, "");
    return LLVMBuildBitCast(e->builder, bits, element_type(e, node->type), "");
}

/* ---- Memory ---- */

Value buffer_at(Emitter *e, uint32_t buffer, Value offset)
{
    return offset_by(e, LLVMGetParam(e->function, buffer), LLVMBuildSExtOrBitCast(e->builder, offset, e->i64, ""));
}

LLVMTypeRef type_of_sample(const Emitter *e, SampleType sample)
{
    if (sample >= SAMPLE_F32)
        return element_type(e, sample == SAMPLE_F32 ? SCALAR_F32 : SCALAR_F64);
    return LLVMIntTypeInContext(e->llvm, 8 * sample_bytes(sample));
}

static bool is_signed_sample(SampleType sample) { return sample % 2 == 0; }

Value read_samples(Emitter *e, Value pointer, SampleType sample, uint32_t count)
{
    Value load = load_fixed(e, vector_of(type_of_sample(e, sample), count), pointer, 0);
    LLVMSetAlignment(load, sample_bytes(sample));
    return load;
}

Value convert_samples(Emitter *e, Value samples, SampleType sample, ScalarType type)
{
    LLVMBuilderRef builder = e->builder;
    LLVMTypeRef to = vector_of(element_type(e, type), element_count(samples));
    if (sample >= SAMPLE_F32)
        return scalar_is_real(type) ? LLVMBuildFPCast(builder, samples, to, "")
                                    : LLVMBuildFreeze(builder, LLVMBuildFPToSI(builder, samples, to, ""), "");
    if (type == SCALAR_BOOL)
        return LLVMBuildIsNotNull(builder, samples, "");
    if (scalar_is_real(type))
        return (is_signed_sample(sample) ? LLVMBuildSIToFP : LLVMBuildUIToFP)(builder, samples, to, "");
    return LLVMBuildIntCast2(builder, samples, to, is_signed_sample(sample), "");
}

static Value to_sample(Emitter *e, Value value, ScalarType type, SampleType sample)
{
    LLVMBuilderRef builder = e->builder;
    LLVMTypeRef to = type_of_sample(e, sample);
    if (scalar_is_real(type) && sample < SAMPLE_F32)
        value = LLVMBuildFreeze(builder, LLVMBuildFPToSI(builder, value, e->i64, ""), "");
    if (sample < SAMPLE_F32)
        return LLVMBuildIntCast2(builder, value, to, type != SCALAR_BOOL, "");
    if (type == SCALAR_BOOL)
        value = LLVMBuildZExt(builder, value, e->i32, "");
    return (scalar_is_real(type) ? LLVMBuildFPCast : LLVMBuildSIToFP)(builder, value, to, "");
}

static Value atomic(Emitter *e, const Node *node, Value pointer)
{
    static const LLVMAtomicRMWBinOp operations[] = {
        [ATOMIC_ADD] = LLVMAtomicRMWBinOpAdd,
        [ATOMIC_MIN] = LLVMAtomicRMWBinOpMin,
        [ATOMIC_MAX] = LLVMAtomicRMWBinOpMax,
        [ATOMIC_OR] = LLVMAtomicRMWBinOpOr,
    };
    const LLVMAtomicOrdering relaxed = LLVMAtomicOrderingMonotonic;
    const AtomicKind kind = access_kind(node->immediate);
    Value value = operand(e, node, 1);
    Value result =
        kind == ATOMIC_REPLACE
            ? LLVMBuildAtomicCmpXchg(e->builder, pointer, operand(e, node, 2), value, relaxed, relaxed, false)
            : LLVMBuildAtomicRMW(e->builder, operations[kind], pointer, value, relaxed, false);
#if LLVM_VERSION_MAJOR >= 20
    LLVMSetAtomicSyncScopeID(result, e->device->scope);
#endif
    return kind == ATOMIC_REPLACE ? LLVMBuildExtractValue(e->builder, result, 0, "") : result;
}

static Value emit_memory_access(Emitter *e, const Node *node)
{
    Value pointer = buffer_at(e, access_buffer(node->immediate), operand(e, node, 0));
    if (node->op == OP_ATOMIC)
        return atomic(e, node, pointer);
    const SampleType sample = access_kind(node->immediate);
    if (node->op == OP_READ)
        return convert_samples(e, read_samples(e, pointer, sample, 1), sample, node->type);
    Value access =
        node->op == OP_LOAD
            ? LLVMBuildLoad2(e->builder, type_of_sample(e, sample), pointer, "")
            : LLVMBuildStore(e->builder, to_sample(e, operand(e, node, 1), e->nodes[node->args[1]].type, sample),
                             pointer);
    LLVMSetAlignment(access, sample_bytes(sample));
    return node->op == OP_LOAD ? convert_samples(e, access, sample, node->type) : NULL;
}

/* The passes that follow put locals in registers. */
static Value local_of(Emitter *e, const Node *node, ScalarType type)
{
    DeviceEmitter *device = e->device;
    if (!map_get(&device->numbers, node->immediate)) {
        LLVMBasicBlockRef here = current_block(e);
        LLVMPositionBuilderBefore(e->builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(e->function)));
        Value space = LLVMBuildAlloca(e->builder, element_type(e, type), "");
        LLVMPositionBuilderAtEnd(e->builder, here);
        list_push(e->arena, device->locals, space);
        map_put(e->arena, &device->numbers, node->immediate, device->locals.count);
    }
    return device->locals.items[map_get(&device->numbers, node->immediate) - 1];
}

Value emit_device_operation(Emitter *e, Ref ref)
{
    const Node *node = &e->nodes[ref];
    switch (node->op) {
    case OP_WORK_ITEM: return work_item(e, node->immediate);
    case OP_KERNEL_VALUE: return uniform_value(e, node);
    case OP_SHARE: return share(e, operand(e, node, 0));
    case OP_GET: return LLVMBuildLoad2(e->builder, element_type(e, node->type), local_of(e, node, node->type), "");
    case OP_PUT:
        LLVMBuildStore(e->builder, operand(e, node, 0), local_of(e, node, e->nodes[node->args[0]].type));
        return NULL;
    case OP_WEIGHTS: emit_weights(e, ref); return NULL;
    case OP_ROW_SUMS: emit_row_sums(e, ref); return NULL;
    default: return node->op <= OP_BITCAST ? emit_device_arithmetic(e, ref) : emit_memory_access(e, node);
    }
}

/* Intel's CPU driver otherwise takes the vectors of rows apart, to put work-items side by side, at a third the speed.
 */
static void hint_at_vectors(Emitter *e)
{
    static const char kind[] = "vec_type_hint";
    bool has_rows = false;
    list_each (convolution, e->schedule.f->convolutions)
        has_rows |= convolution->dim > 1;
    LLVMMetadataRef hint[] = {LLVMValueAsMetadata(LLVMGetUndef(vector_of(e->real, 4))),
                              LLVMValueAsMetadata(int32(e, 0))};
    if (has_rows && !is_ptx(e))
        LLVMGlobalSetMetadata(e->function, LLVMGetMDKindIDInContext(e->llvm, kind, sizeof kind - 1),
                              LLVMMDNodeInContext2(e->llvm, hint, COUNT_OF(hint)));
}

void emit_kernel(Emitter *e, const ScalarFunction *f, const DeviceTarget *target, KernelSignature signature)
{
    e->device = arena_new(e->arena, DeviceEmitter);
    *e->device = (DeviceEmitter){target, signature};
#if LLVM_VERSION_MAJOR >= 20 /* LLVM remembers the number from its first context, so all must give out the same. */
    e->device->scope = LLVMGetSyncScopeID(e->llvm, "device", strlen("device"));
#endif
    emit_prepare(e, f, 1, false);
    e->device->bundles = arena_array(e->arena, struct Bundle *, f->nodes.count);
    if (!is_ptx(e))
        bundle_axes(e);
    const uint32_t count = signature.buffer_count + signature.value_count;
    LLVMTypeRef *parameters = arena_array(e->arena, LLVMTypeRef, count);
    for (uint32_t i = 0; i < count; i++)
        parameters[i] = i < signature.buffer_count ? LLVMPointerTypeInContext(e->llvm, GLOBAL_MEMORY) : e->i64;
    e->function = LLVMAddFunction(e->module, KERNEL_SYMBOL,
                                  LLVMFunctionType(element_type(e, SCALAR_VOID), parameters, count, false));
    LLVMSetFunctionCallConv(e->function, is_ptx(e) ? LLVMPTXKernelCallConv : LLVMSPIRKERNELCallConv);
    LLVMAddAttributeAtIndex(e->function, LLVMAttributeFunctionIndex, attribute(e, "nounwind"));
    for (uint32_t i = 0; i < signature.buffer_count; i++)
        LLVMAddAttributeAtIndex(e->function, i + 1, attribute(e, "noalias"));
    hint_at_vectors(e);
    emit_body(e);
}
