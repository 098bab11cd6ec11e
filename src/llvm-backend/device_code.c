#include "llvm-backend/device_code.h"

#include <llvm-c/Analysis.h>
#include <pthread.h>
#include <string.h>

#include "base/error.h"
#include "base/forks.h"
#include "llvm-backend/device_emitter.h"
#include "llvm-backend/generation.h"
#include "llvm-backend/rescue.h"

typedef struct {
    const char *name, *triple, *cpu, *features;
    LLVMCodeGenOptLevel level;
} Format;

/* The oldest versions that have all we need, so that the most drivers take them. */
static const Format formats[] = {
    [DEVICE_CODE_SPIRV] = {"SPIR-V", "spirv64v1.2-unknown-unknown", "", "", LLVMCodeGenLevelNone},
    [DEVICE_CODE_PTX] = {"PTX", "nvptx64-nvidia-nvcl", "sm_50", "", LLVMCodeGenLevelDefault},
};

/* Everything here is freed in one place, so the arena may jump out from between calls into LLVM. */
typedef struct {
    ScalarKernel kernel;
    const DeviceTarget *target;
    Arena arena;
    jmp_buf out_of_memory;
    LLVMContextRef llvm;
    LLVMBuilderRef builder;
    LLVMModuleRef module;
    LLVMTargetMachineRef machine;
    diderot_status status;
} Build;

static void register_targets(void *unused)
{
    (void)unused;
#ifdef HAS_SPIRV
    LLVMInitializeSPIRVTargetInfo();
    LLVMInitializeSPIRVTarget();
    LLVMInitializeSPIRVTargetMC();
    LLVMInitializeSPIRVAsmPrinter();
#endif
#ifdef HAS_NVPTX
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
#endif
}

/* If this fails, so does every later call of LLVM. */
static void start_targets(void) { llvm_call(register_targets, NULL); }

/* ---- LLVM gives up on an operation that its target cannot lower, so only known ones may reach it. ---- */

static bool is_known_call(Value call)
{
    static const char *const prefixes[] = {"llvm.fma.",  "llvm.fabs.",  "llvm.sqrt.", "llvm.floor.",
                                           "llvm.ceil.", "llvm.trunc.", "llvm.rint.", "llvm.copysign.",
                                           "llvm.abs.",  "llvm.nvvm.",  "_Z"};
    size_t length = 0;
    const char *name = LLVMGetValueName2(LLVMGetCalledValue(call), &length);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static bool is_known(Value instruction)
{
    static const LLVMOpcode known[] = {
        LLVMRet,
        LLVMBr,
        LLVMPHI,
        LLVMSelect,
        LLVMFreeze,
        LLVMICmp,
        LLVMFCmp,
        LLVMAdd,
        LLVMSub,
        LLVMMul,
        LLVMSDiv,
        LLVMShl,
        LLVMLShr,
        LLVMAShr,
        LLVMAnd,
        LLVMOr,
        LLVMXor,
        LLVMFNeg,
        LLVMFAdd,
        LLVMFSub,
        LLVMFMul,
        LLVMFDiv,
        LLVMTrunc,
        LLVMZExt,
        LLVMSExt,
        LLVMFPToSI,
        LLVMSIToFP,
        LLVMUIToFP,
        LLVMFPTrunc,
        LLVMFPExt,
        LLVMBitCast,
        LLVMAlloca,
        LLVMLoad,
        LLVMStore,
        LLVMGetElementPtr,
        LLVMAtomicRMW,
        LLVMExtractValue,
        LLVMAtomicCmpXchg,
        LLVMExtractElement,
        LLVMInsertElement,
        LLVMShuffleVector,
    };
    const LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    LLVMTypeRef type = LLVMTypeOf(instruction);
    if (LLVMGetTypeKind(type) == LLVMVectorTypeKind &&
        (LLVMGetVectorSize(type) > 4 || LLVMGetTypeKind(LLVMGetElementType(type)) == LLVMPointerTypeKind))
        return false;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (opcode == known[i])
            return true;
    return opcode == LLVMCall && is_known_call(instruction);
}

static bool holds_doubles(Value value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    return LLVMGetTypeKind(element_count(value) > 1 ? LLVMGetElementType(type) : type) == LLVMDoubleTypeKind;
}

static diderot_status check_module(const Build *b)
{
    char *message = NULL;
    if (LLVMVerifyModule(b->module, LLVMReturnStatusAction, &message))
        return llvm_failure("building device code", message);
    LLVMDisposeMessage(message);
    Value kernel = LLVMGetNamedFunction(b->module, KERNEL_SYMBOL);
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(kernel); block; block = LLVMGetNextBasicBlock(block)) {
        for (Value at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at)) {
            if (!is_known(at))
                return llvm_failure("checking device code", LLVMPrintValueToString(at));
            const bool uses_doubles =
                holds_doubles(at) || (LLVMIsAStoreInst(at) && holds_doubles(LLVMGetOperand(at, 0)));
            if (uses_doubles && !b->target->has_doubles)
                return fail(DIDEROT_ERR_COMPILE,
                            "the device has no doubles, which the option 'double' and images of doubles need");
        }
    }
    return DIDEROT_OK;
}

/* The emitter would take anything else for an access to the host's Context. */
static diderot_status check_kernel(const ScalarFunction *f)
{
    list_each (node, f->nodes)
        if (node->op > OP_RESULT && (node->op < OP_WORK_ITEM || node->op > OP_ROW_SUMS))
            return fail(DIDEROT_ERR_COMPILE, "internal error: the kernel '%s' has an operation of the host", f->name);
    return DIDEROT_OK;
}

static diderot_status build_module(Build *b)
{
    b->arena.out_of_memory = &b->out_of_memory;
    if (setjmp(b->out_of_memory))
        return fail_out_of_memory();
    const diderot_status status = check_kernel(b->kernel.f);
    if (status)
        return status;
    b->module = LLVMModuleCreateWithNameInContext(b->kernel.f->name, b->llvm);
    LLVMSetTarget(b->module, formats[b->target->code].triple);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(b->machine);
    LLVMSetModuleDataLayout(b->module, layout);
    LLVMDisposeTargetData(layout);
    Emitter e = {&b->arena, &(Target){.has_fma = true}, .llvm = b->llvm, .module = b->module, .builder = b->builder};
    emit_kernel(&e, scalar_expand_math(&b->arena, b->kernel.f), b->target, b->kernel.signature);
    return check_module(b);
}

static void build_in_llvm(void *job)
{
    Build *b = job;
    const Format *format = &formats[b->target->code];
    LLVMTargetRef architecture = NULL;
    if (LLVMGetTargetFromTriple(format->triple, &architecture, NULL)) {
        b->status = fail(DIDEROT_ERR_COMPILE, "this build cannot generate %s; build it with LLVM 22", format->name);
        return;
    }
    b->llvm = llvm_context_new();
    b->builder = LLVMCreateBuilderInContext(b->llvm);
    b->machine = LLVMCreateTargetMachine(architecture, format->triple, format->cpu, format->features, format->level,
                                         LLVMRelocDefault, LLVMCodeModelDefault);
    b->status = build_module(b);
    LLVMDisposeBuilder(b->builder);
}

static diderot_status generate(ScalarKernel kernel, const DeviceTarget *target, LLVMCodeGenFileType type, Text *out)
{
    DELAY_FORKS;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    diderot_status status = target_find(NULL, &(Target){0}); /* which sets LLVM's options */
    status = status ? status : llvm_check_room((double)kernel.f->nodes.count * IR_BYTES_PER_NODE);
    if (status)
        return status;
    pthread_once(&once, start_targets);
    Build b = {kernel, target};
    status = llvm_call(build_in_llvm, &b);
    Generation made = status ? (Generation){0} : (Generation){b.llvm, {b.module}, {b.machine}, .is_for_device = true};
    status = status ? status : b.status;
    status = status ? status : generation_run(&made, type);
    if (!status)
        text_append(out, LLVMGetBufferStart(made.outputs[0]), LLVMGetBufferSize(made.outputs[0]));
    generation_free(&made);
    arena_free(&b.arena);
    return !status && out->failed ? fail_out_of_memory() : status;
}

diderot_status device_code_generate(ScalarKernel kernel, const DeviceTarget *target, Text *out)
{
    return generate(kernel, target, target->code == DEVICE_CODE_SPIRV ? LLVMObjectFile : LLVMAssemblyFile, out);
}

diderot_status device_code_list(ScalarKernel kernel, const DeviceTarget *target, Text *out)
{
    return generate(kernel, target, LLVMAssemblyFile, out);
}
