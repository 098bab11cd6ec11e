#include <string.h>

#include "llvm-backend/emitter.h"

LLVMTypeRef element_type(const Emitter *e, ScalarType type)
{
    switch (type) {
    case SCALAR_BOOL: return e->truth;
    case SCALAR_I32: return e->i32;
    case SCALAR_I64: return e->i64;
    case SCALAR_F32: return LLVMFloatTypeInContext(e->llvm);
    case SCALAR_F64: return LLVMDoubleTypeInContext(e->llvm);
    default: return LLVMVoidTypeInContext(e->llvm);
    }
}

LLVMTypeRef vector_of(LLVMTypeRef element, uint32_t count)
{
    return count == 1 ? element : LLVMVectorType(element, count);
}
LLVMTypeRef lanes_of(const Emitter *e, ScalarType type) { return vector_of(element_type(e, type), e->lanes); }

uint32_t element_count(Value vector)
{
    LLVMTypeRef type = LLVMTypeOf(vector);
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetVectorSize(type) : 1;
}

Value int32(const Emitter *e, int64_t value) { return LLVMConstInt(e->i32, (uint32_t)value, false); }
Value int64(const Emitter *e, int64_t value) { return LLVMConstInt(e->i64, (uint64_t)value, false); }

Value extract(Emitter *e, Value vector, uint32_t index)
{
    return element_count(vector) == 1 ? vector : LLVMBuildExtractElement(e->builder, vector, int32(e, index), "");
}

Value insert(Emitter *e, Value vector, Value scalar, uint32_t index)
{
    return element_count(vector) == 1 ? scalar
                                      : LLVMBuildInsertElement(e->builder, vector, scalar, int32(e, index), "");
}

Value shuffle(Emitter *e, Value a, Value b, const uint32_t *indices, uint32_t count)
{
    Value picks[MOST_SHUFFLED];
    for (uint32_t i = 0; i < count; i++)
        picks[i] = int32(e, indices[i]);
    return LLVMBuildShuffleVector(e->builder, a, b ? b : LLVMGetPoison(LLVMTypeOf(a)), LLVMConstVector(picks, count),
                                  "");
}

Value splat(Emitter *e, Value scalar, uint32_t count)
{
    if (count == 1)
        return scalar;
    Value first = insert(e, LLVMGetPoison(vector_of(LLVMTypeOf(scalar), count)), scalar, 0);
    return shuffle(e, first, NULL, (const uint32_t[MAX_LANES]){0}, count);
}

Value ints_like(Emitter *e, Value like, int64_t value)
{
    LLVMTypeRef type = element_count(like) == 1 ? LLVMTypeOf(like) : LLVMGetElementType(LLVMTypeOf(like));
    const uint64_t bits = (uint64_t)value & UINT64_MAX >> (64 - LLVMGetIntTypeWidth(type));
    return splat(e, LLVMConstInt(type, bits, false), element_count(like));
}

Value intrinsic(Emitter *e, const char *name, Value *args, uint32_t count)
{
    LLVMTypeRef type = LLVMTypeOf(args[0]);
    Value function = LLVMGetIntrinsicDeclaration(e->module, LLVMLookupIntrinsicID(name, strlen(name)), &type, 1);
    return LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(function), function, args, count, "");
}

Value muladd(Emitter *e, Value a, Value b, Value c)
{
    if (e->target->has_fma)
        return intrinsic(e, "llvm.fma", (Value[]){a, b, c}, 3);
    return LLVMBuildFAdd(e->builder, LLVMBuildFMul(e->builder, a, b, ""), c, "");
}

/* ---- Masks ---- */

Value truth_from_bits(Emitter *e, Value bits)
{
    return LLVMBuildSExtOrBitCast(e->builder, bits, lanes_of(e, SCALAR_BOOL), "");
}

Value truth_to_bits(Emitter *e, Value truth)
{
    return e->truth == e->i1 ? truth : LLVMBuildICmp(e->builder, LLVMIntSLT, truth, ints_like(e, truth, 0), "");
}

Value truth_to_word(Emitter *e, Value truth)
{
    Value bits = LLVMBuildBitCast(e->builder, truth_to_bits(e, truth), LLVMIntTypeInContext(e->llvm, e->lanes), "");
    return LLVMBuildZExt(e->builder, bits, e->i32, "");
}

Value truth_from_word(Emitter *e, Value word)
{
    Value bits = LLVMBuildTrunc(e->builder, word, LLVMIntTypeInContext(e->llvm, e->lanes), "");
    return truth_from_bits(e, LLVMBuildBitCast(e->builder, bits, vector_of(e->i1, e->lanes), ""));
}

Value any_lane(Emitter *e, Value truth)
{
    return e->lanes == 1 ? truth : LLVMBuildICmp(e->builder, LLVMIntNE, truth_to_word(e, truth), int32(e, 0), "");
}

Value blend(Emitter *e, Value truth, Value a, Value b)
{
    return LLVMBuildSelect(e->builder, truth_to_bits(e, truth), a, b, "");
}

Value keep_where(Emitter *e, Value truth, Value ints)
{
    if (LLVMTypeOf(truth) == LLVMTypeOf(ints))
        return LLVMBuildAnd(e->builder, truth, ints, "");
    return blend(e, truth, ints, LLVMConstNull(LLVMTypeOf(ints)));
}

/* ---- Memory ---- */

Value offset_by(Emitter *e, Value pointer, Value bytes)
{
    return LLVMIsNull(bytes) ? pointer : LLVMBuildGEP2(e->builder, e->i8, pointer, &bytes, 1, "");
}

Value load_at(Emitter *e, LLVMTypeRef type, Value pointer, int64_t offset)
{
    Value load = LLVMBuildLoad2(e->builder, type, offset_by(e, pointer, int64(e, offset)), "");
    LLVMSetAlignment(load, 1);
    return load;
}

static void tag(Emitter *e, Value instruction, const char *kind, LLVMMetadataRef *items, size_t count)
{
    LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(e->llvm, kind, (unsigned)strlen(kind)),
                    LLVMMetadataAsValue(e->llvm, LLVMMDNodeInContext2(e->llvm, items, count)));
}

Value load_fixed(Emitter *e, LLVMTypeRef type, Value pointer, int64_t offset)
{
    Value load = load_at(e, type, pointer, offset);
    tag(e, load, "invariant.load", NULL, 0);
    return load;
}

void store_at(Emitter *e, Value value, Value pointer, int64_t offset)
{
    LLVMSetAlignment(LLVMBuildStore(e->builder, value, offset_by(e, pointer, int64(e, offset))), 1);
}

/* Volatile, or LLVM would make it a masked store, which takes dozens of cycles on AMD's CPUs. */
void store_blended(Emitter *e, Value truth, Value value, Value pointer, int64_t offset)
{
    Value old = load_at(e, LLVMTypeOf(value), pointer, offset);
    LLVMSetVolatile(old, e->truth != e->i1);
    store_at(e, blend(e, truth, value, old), pointer, offset);
}

Value stack_space(Emitter *e, LLVMTypeRef type, uint32_t count)
{
    LLVMBasicBlockRef here = current_block(e), entry = LLVMGetEntryBasicBlock(e->function);
    LLVMPositionBuilderBefore(e->builder, LLVMGetFirstInstruction(entry));
    Value space = LLVMBuildAlloca(e->builder, LLVMArrayType2(type, count), "");
    LLVMPositionBuilderAtEnd(e->builder, here);
    return space;
}

/* ---- Blocks ---- */

LLVMBasicBlockRef new_block(Emitter *e, const char *name)
{
    return LLVMAppendBasicBlockInContext(e->llvm, e->function, name);
}
LLVMBasicBlockRef current_block(const Emitter *e) { return LLVMGetInsertBlock(e->builder); }

void enter_block(Emitter *e, LLVMBasicBlockRef block)
{
    if (block != LLVMGetLastBasicBlock(e->function))
        LLVMMoveBasicBlockAfter(block, LLVMGetLastBasicBlock(e->function));
    LLVMPositionBuilderAtEnd(e->builder, block);
}

void branch_rarely(Emitter *e, Value condition, LLVMBasicBlockRef rare, LLVMBasicBlockRef usual)
{
    static const char name[] = "branch_weights";
    LLVMMetadataRef weights[] = {LLVMMDStringInContext2(e->llvm, name, strlen(name)), LLVMValueAsMetadata(int32(e, 1)),
                                 LLVMValueAsMetadata(int32(e, 1000))};
    tag(e, LLVMBuildCondBr(e->builder, condition, rare, usual), "prof", weights, COUNT_OF(weights));
}

Value phi_from(Emitter *e, Value value, LLVMBasicBlockRef from)
{
    Value phi = LLVMBuildPhi(e->builder, LLVMTypeOf(value), "");
    phi_add(phi, value, from);
    return phi;
}

void phi_add(Value phi, Value value, LLVMBasicBlockRef from) { LLVMAddIncoming(phi, &value, &from, 1); }
