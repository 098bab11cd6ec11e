/* What the files of the emitter share. Every scalar becomes a vector with one lane for each strand; with one lane it
 * stays a scalar. */
#pragma once

#include <llvm-c/Core.h>

#include "llvm-backend/target.h"
#include "scalar/passes.h"
#include "scalar/schedule.h"

typedef LLVMValueRef Value;

enum { MAX_PARTS = MAX_LANES / 4 };

typedef struct {
    Arena *arena;
    const Target *target;
    const Specialization *specialization;
    Schedule schedule;
    const Node *nodes;
    uint32_t lanes;

    LLVMContextRef llvm;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMTypeRef i1, i8, i32, i64, pointer, real;
    /* A bool is all ones or all zeros, as wide as a real: without mask registers, LLVM would pack and unpack a vector
     * of bits at each block boundary. With them, or with one lane, it is a bit. */
    LLVMTypeRef truth;

    Value function, context, pack;
    Value mask;                    /* the lanes that run the current region */
    Value *values;                 /* by node */
    Value *uniforms;               /* by node: a value that is the same in every lane, as a scalar; otherwise NULL */
    Value *part_values[MAX_PARTS]; /* like `values`, for each register of a vector that takes several */
    struct DeviceEmitter *device;  /* NULL for the host */
} Emitter;

/* ---- emit.c ---- */

/* Adds an Entry named after `f`, which is specialized already. */
void emit_entry(Emitter *e, const ScalarFunction *f);
/* Its two halves, between which `function` is made. */
void emit_prepare(Emitter *e, const ScalarFunction *f, uint32_t lanes, bool is_double);
void emit_body(Emitter *e);
Value operand(Emitter *e, const Node *node, uint32_t i);

/* ---- vectors.c: LLVM's builder, for any number of lanes ---- */

LLVMTypeRef element_type(const Emitter *e, ScalarType type);
LLVMTypeRef vector_of(LLVMTypeRef element, uint32_t count);
LLVMTypeRef lanes_of(const Emitter *e, ScalarType type);
uint32_t element_count(Value vector);
Value int32(const Emitter *e, int64_t value);
Value int64(const Emitter *e, int64_t value);
Value splat(Emitter *e, Value scalar, uint32_t count);
/* An int constant in each element of a value like `like`. */
Value ints_like(Emitter *e, Value like, int64_t value);
Value extract(Emitter *e, Value vector, uint32_t index);
Value insert(Emitter *e, Value vector, Value scalar, uint32_t index);
enum { MOST_SHUFFLED = 4 * MAX_LANES };
/* Indices from the length of `a` on pick from `b`, which may be NULL. */
Value shuffle(Emitter *e, Value a, Value b, const uint32_t *indices, uint32_t count);
/* Calls an LLVM intrinsic whose name depends on the type of its first argument. */
Value intrinsic(Emitter *e, const char *name, Value *args, uint32_t count);
Value muladd(Emitter *e, Value a, Value b, Value c);

Value truth_from_bits(Emitter *e, Value bits);
Value truth_to_bits(Emitter *e, Value truth);
/* Bit `l` of an i32 for each true lane `l`, and back. */
Value truth_to_word(Emitter *e, Value truth);
Value truth_from_word(Emitter *e, Value word);
Value any_lane(Emitter *e, Value truth);
Value blend(Emitter *e, Value truth, Value a, Value b);
/* Ints where `truth` holds, and 0 elsewhere. */
Value keep_where(Emitter *e, Value truth, Value ints);

Value offset_by(Emitter *e, Value pointer, Value bytes);
Value load_at(Emitter *e, LLVMTypeRef type, Value pointer, int64_t offset);
/* For memory that does not change while the entry runs. */
Value load_fixed(Emitter *e, LLVMTypeRef type, Value pointer, int64_t offset);
void store_at(Emitter *e, Value value, Value pointer, int64_t offset);
void store_blended(Emitter *e, Value truth, Value value, Value pointer, int64_t offset);
Value stack_space(Emitter *e, LLVMTypeRef type, uint32_t count);

LLVMBasicBlockRef new_block(Emitter *e, const char *name);
LLVMBasicBlockRef current_block(const Emitter *e);
/* Continues in `block`, which moves to the end of the function. */
void enter_block(Emitter *e, LLVMBasicBlockRef block);
void branch_rarely(Emitter *e, Value condition, LLVMBasicBlockRef rare, LLVMBasicBlockRef usual);
Value phi_from(Emitter *e, Value value, LLVMBasicBlockRef from);
void phi_add(Value phi, Value value, LLVMBasicBlockRef from);

/* ---- arithmetic.c, memory.c, convolve.c, grids.c ---- */

Value emit_arithmetic(Emitter *e, const Node *node);

/* Loads, stores and services. */
Value emit_access(Emitter *e, Ref ref);
void store_cell(Emitter *e, uint32_t cell, Value value);
void call_service(Emitter *e, ServiceKind kind, uint32_t site);
Value image_view(Emitter *e, uint32_t image);

/* Those from OP_WORK_ITEM on (device_emit.c). */
Value emit_device_operation(Emitter *e, Ref ref);

/* These give the values of all their results. */
void emit_convolve(Emitter *e, Ref ref);
void emit_bounds(Emitter *e, Ref ref);
Value emit_verdict(Emitter *e, const Node *node);
