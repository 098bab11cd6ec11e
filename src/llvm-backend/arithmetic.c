/* Operations on values alone. None may trap or leave poison, whatever a masked-off lane holds. */
#include "llvm-backend/emitter.h"

static Value real_to_int(Emitter *e, Value value, LLVMTypeRef type)
{
    return LLVMBuildFreeze(e->builder, LLVMBuildFPToSI(e->builder, value, type, ""), "");
}

static Value int_quotient(Emitter *e, const Node *node, Value a, Value b)
{
    LLVMBuilderRef builder = e->builder;
    Value one = ints_like(e, b, 1), shifted = LLVMBuildAdd(builder, b, one, "");
    Value is_awkward = LLVMBuildICmp(builder, LLVMIntULE, shifted, one, ""); /* 0 or -1 */
    Value divisor = LLVMBuildSelect(builder, is_awkward, one, b, ""), quotient = NULL;
    if (node->type == SCALAR_I32 && e->lanes > 1 && !LLVMIsConstant(b)) {
        /* Exact, and vectors have no integer division. */
        LLVMTypeRef wide = lanes_of(e, SCALAR_F64);
        Value dividend = LLVMBuildSIToFP(builder, a, wide, "");
        Value ratio = LLVMBuildFDiv(builder, dividend, LLVMBuildSIToFP(builder, divisor, wide, ""), "");
        quotient = real_to_int(e, ratio, LLVMTypeOf(a));
    } else {
        quotient = LLVMBuildSDiv(builder, a, divisor, "");
    }
    return LLVMBuildSelect(builder, is_awkward, LLVMBuildNeg(builder, a, ""), quotient, "");
}

static Value compare(Emitter *e, Op op, ScalarType type, Value a, Value b)
{
    if (scalar_is_real(type))
        return LLVMBuildFCmp(e->builder, op == OP_LT ? LLVMRealOLT : op == OP_LE ? LLVMRealOLE : LLVMRealOEQ, a, b, "");
    return LLVMBuildICmp(e->builder, op == OP_LT ? LLVMIntSLT : op == OP_LE ? LLVMIntSLE : LLVMIntEQ, a, b, "");
}

static Value convert(Emitter *e, ScalarType from, ScalarType to, Value value)
{
    LLVMTypeRef type = lanes_of(e, to);
    if (from == SCALAR_BOOL)
        value = LLVMBuildZExt(e->builder, truth_to_bits(e, value), lanes_of(e, SCALAR_I32), "");
    if (scalar_is_real(from))
        return scalar_is_real(to) ? LLVMBuildFPCast(e->builder, value, type, "") : real_to_int(e, value, type);
    return scalar_is_real(to) ? LLVMBuildSIToFP(e->builder, value, type, "")
                              : LLVMBuildIntCast2(e->builder, value, type, true, "");
}

Value emit_arithmetic(Emitter *e, const Node *node)
{
    static const unsigned char on_ints[OP_COUNT] = {[OP_ADD] = LLVMAdd, [OP_SUB] = LLVMSub,  [OP_MUL] = LLVMMul,
                                                    [OP_AND] = LLVMAnd, [OP_OR] = LLVMOr,    [OP_XOR] = LLVMXor,
                                                    [OP_SHL] = LLVMShl, [OP_SHR] = LLVMLShr, [OP_SAR] = LLVMAShr};
    static const unsigned char on_reals[OP_COUNT] = {
        [OP_ADD] = LLVMFAdd, [OP_SUB] = LLVMFSub, [OP_MUL] = LLVMFMul, [OP_DIV] = LLVMFDiv};
    static const char *const intrinsics[OP_COUNT] = {
        [OP_ABS] = "llvm.fabs",    [OP_SQRT] = "llvm.sqrt", [OP_FLOOR] = "llvm.floor",      [OP_CEIL] = "llvm.ceil",
        [OP_TRUNC] = "llvm.trunc", [OP_RINT] = "llvm.rint", [OP_COPYSIGN] = "llvm.copysign"};
    LLVMBuilderRef builder = e->builder;
    const ScalarType type = e->nodes[node->args[0]].type;
    const bool is_real = scalar_is_real(type);
    Value x[3] = {0};
    for (uint32_t i = 0; i < node->count; i++)
        x[i] = operand(e, node, i);
    if ((node->op == OP_SHL || node->op == OP_SHR || node->op == OP_SAR) && !LLVMIsConstant(x[1]))
        x[1] = LLVMBuildAnd(builder, x[1], ints_like(e, x[1], 8 * scalar_bytes(type) - 1), "");
    if ((is_real ? on_reals : on_ints)[node->op])
        return LLVMBuildBinOp(builder, (LLVMOpcode)(is_real ? on_reals : on_ints)[node->op], x[0], x[1], "");
    if (is_real && intrinsics[node->op])
        return intrinsic(e, intrinsics[node->op], x, node->count);
    switch (node->op) {
    case OP_DIV: return int_quotient(e, node, x[0], x[1]);
    case OP_REM:
        return LLVMBuildSub(builder, x[0], LLVMBuildMul(builder, int_quotient(e, node, x[0], x[1]), x[1], ""), "");
    case OP_MULADD: return muladd(e, x[0], x[1], x[2]);
    case OP_NEG: return is_real ? LLVMBuildFNeg(builder, x[0], "") : LLVMBuildNeg(builder, x[0], "");
    case OP_ABS: return intrinsic(e, "llvm.abs", (Value[]){x[0], LLVMConstNull(e->i1)}, 2);
    case OP_NOT: return LLVMBuildNot(builder, x[0], "");
    case OP_MIN: return LLVMBuildSelect(builder, compare(e, OP_LT, type, x[1], x[0]), x[1], x[0], "");
    case OP_MAX: return LLVMBuildSelect(builder, compare(e, OP_LT, type, x[0], x[1]), x[1], x[0], "");
    case OP_SELECT: return blend(e, x[0], x[1], x[2]);
    case OP_CONVERT: return convert(e, type, node->type, x[0]);
    case OP_BITCAST: return LLVMBuildBitCast(builder, x[0], lanes_of(e, node->type), "");
    default: return truth_from_bits(e, compare(e, node->op, type, x[0], x[1]));
    }
}
