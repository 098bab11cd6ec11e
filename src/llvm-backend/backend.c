/* A program's entries, from the scalar IR to object code or a listing. */
#include "llvm-backend/backend.h"

#include <llvm-c/Analysis.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/forks.h"
#include "llvm-backend/cache.h"
#include "llvm-backend/emitter.h"
#include "llvm-backend/generation.h"
#include "llvm-backend/rescue.h"
#include "scalar/observe.h"

/* Everything here is freed in one place, so the arena may jump out from between calls into LLVM. */
typedef struct {
    const ScalarProgram *program;
    Target target;
    Specialization specialization;
    GridSites grids;
    Observation *observation;
    double ir_seconds;
    Arena arena;
    jmp_buf out_of_memory;
    LLVMBuilderRef builder;
    Generation made; /* by Unit */
    diderot_status status;
} Build;

static diderot_status build_start(Build *b, const ScalarProgram *program, const ImageFormat *formats,
                                  const BackendOptions *options)
{
    *b = (Build){program, .observation = options->observation};
    const diderot_status status = target_find(options->cpu, &b->target);
    if (status)
        return status;
    const uint32_t widest = b->target.vector_bytes / program->module.real_bytes;
    const uint32_t native = widest < 4 ? 4 : widest, lanes = options->lanes ? options->lanes : native;
    b->specialization = (Specialization){&program->module,
                                         formats,
                                         lanes,
                                         lanes < native ? lanes : native,
                                         b->target.has_fma,
                                         options->skips ? &b->grids : NULL};
    return DIDEROT_OK;
}

static void build_free(Build *b)
{
    LLVMDisposeBuilder(b->builder);
    generation_free(&b->made);
    arena_free(&b->arena);
}

/* LLVM's optimizing passes take time with the square of a function's instructions, and more so of its constants. */
static bool is_too_long_to_optimize(const ScalarFunction *f, LLVMValueRef function)
{
    enum { MOST_INSTRUCTIONS = 24000, WEIGHT_OF_CONSTANT = 6 };
    size_t weight = count_instructions(function);
    list_each (node, f->nodes)
        weight += node->op == OP_CONSTANT ? WEIGHT_OF_CONSTANT : 0;
    return weight > MOST_INSTRUCTIONS;
}

static diderot_status build_unit(Build *b, Unit unit)
{
    b->made.machines[unit] =
        target_machine(&b->target, unit == UNIT_GLOBAL ? LLVMCodeGenLevelNone : LLVMCodeGenLevelDefault);
    if (!b->made.machines[unit])
        return fail(DIDEROT_ERR_COMPILE, "this build cannot generate code for %s", b->target.triple);
    LLVMModuleRef module = b->made.modules[unit] =
        LLVMModuleCreateWithNameInContext(unit == UNIT_GLOBAL ? "globals" : "strands", b->made.llvm);
    LLVMSetTarget(module, b->target.triple);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(b->made.machines[unit]);
    LLVMSetModuleDataLayout(module, layout);
    LLVMDisposeTargetData(layout);

    bool is_long = false;
    Specialization specialization = b->specialization;
    if (unit == UNIT_GLOBAL)
        specialization.lanes = specialization.register_lanes = 1;
    for (uint32_t i = 0; i < b->program->entries.count; i++) {
        const ScalarFunction *entry = b->program->entries.items[i];
        if (!entry || (i <= ENTRY_GLOBAL_UPDATE) != (unit == UNIT_GLOBAL))
            continue;
        specialization.grids = i == ENTRY_UPDATE ? b->specialization.grids : NULL;
        Emitter emitter = {&b->arena,        &b->target,           &specialization, .llvm = b->made.llvm,
                           .module = module, .builder = b->builder};
        const ScalarFunction *special = b->observation
                                            ? scalar_observe(&b->arena, &specialization, entry, b->observation)
                                            : scalar_specialize(&b->arena, &specialization, entry);
        const diderot_status status = llvm_check_room((double)special->nodes.count * IR_BYTES_PER_NODE);
        if (status)
            return status;
        emit_entry(&emitter, special);
        llvm_limit_frame(emitter.function, unit == UNIT_GLOBAL ? MAX_GLOBAL_FRAME_BYTES : MAX_FRAME_BYTES);
        is_long |= is_too_long_to_optimize(special, emitter.function);
    }
    if (unit == UNIT_STRAND && is_long) {
        LLVMDisposeTargetMachine(b->made.machines[unit]);
        b->made.machines[unit] = target_machine(&b->target, LLVMCodeGenLevelNone);
    }
    /* Code generation would end the process on wrong IR. */
    char *message = NULL;
    if (LLVMVerifyModule(module, LLVMReturnStatusAction, &message))
        return llvm_failure("building code", message);
    LLVMDisposeMessage(message);
    return DIDEROT_OK;
}

static diderot_status build_units(Build *b)
{
    b->arena.out_of_memory = &b->out_of_memory;
    if (setjmp(b->out_of_memory))
        return fail_out_of_memory();
    if (b->observation)
        b->observation->arena->out_of_memory = &b->out_of_memory;
    if (b->observation && b->observation->kind == OBSERVE_ACCESSES)
        scalar_find_dependencies(b->program, b->observation);
    b->made.llvm = llvm_context_new();
    b->builder = LLVMCreateBuilderInContext(b->made.llvm);
    const diderot_status status = build_unit(b, UNIT_GLOBAL);
    return status ? status : build_unit(b, UNIT_STRAND);
}

static void build_in_llvm(void *job)
{
    Build *b = job;
    b->status = build_units(b);
}

static diderot_status build_modules(Build *b)
{
    diderot_status status = llvm_check_room(0);
    status = status ? status : llvm_call(build_in_llvm, b);
    if (!status)
        return b->status;
    b->builder = NULL;
    b->made = (Generation){0};
    return status;
}

/* No LLVM pass runs first: the scalar IR is folded, numbered and placed already. */
static diderot_status generate(Build *b, LLVMCodeGenFileType type)
{
    LLVMDisposeBuilder(b->builder); /* its context may go to another thread */
    b->builder = NULL;
    return generation_run(&b->made, type);
}

static diderot_status compile(Build *b, CodeImage *image)
{
    const double began = clock_seconds();
    diderot_status status = build_modules(b);
    b->ir_seconds = clock_seconds() - began;
    status = status ? status : generate(b, LLVMObjectFile);
    *image = (CodeImage){b->specialization.lanes, b->grids};
    for (Unit unit = 0; !status && unit < UNIT_COUNT; unit++)
        image->objects[unit] =
            (ObjectCode){LLVMGetBufferStart(b->made.outputs[unit]), LLVMGetBufferSize(b->made.outputs[unit])};
    return status;
}

diderot_status backend_compile(const ScalarProgram *program, const ImageFormat *formats, const BackendOptions *options,
                               Code **code, bool *was_cached)
{
    DELAY_FORKS;
    Build b;
    diderot_status status = build_start(&b, program, formats, options);
    if (status)
        return status;
    if (!b.target.runs_here)
        return fail(DIDEROT_ERR_ARGUMENT, "this machine cannot run code for the CPU %s", b.target.tuning);
    CacheEntry entry;
    CodeImage image;
    cache_find(&entry, program, formats, &b.target, options);
    *was_cached = cache_read(&entry, &image) && jit_load(program, &image, code) == DIDEROT_OK;
    if (!*was_cached) {
        const double began = clock_seconds();
        status = compile(&b, &image);
        status = status ? status : jit_load(program, &image, code);
        if (!status) {
            (*code)->ir_seconds = b.ir_seconds;
            (*code)->machine_seconds = clock_seconds() - began - b.ir_seconds;
            cache_write(&entry, &image);
        }
    }
    cache_entry_free(&entry);
    build_free(&b);
    return status;
}

typedef struct {
    LLVMModuleRef module;
    char *text;
} Printing;

static void print_module(void *job)
{
    Printing *printing = job;
    printing->text = LLVMPrintModuleToString(printing->module);
}

diderot_status backend_list(const ScalarProgram *program, const ImageFormat *formats, const BackendOptions *options,
                            ListingKind kind, Text *out)
{
    DELAY_FORKS;
    Build b;
    diderot_status status = build_start(&b, program, formats, options);
    status = status ? status : build_modules(&b);
    if (!status && kind == LISTING_ASSEMBLY)
        status = generate(&b, LLVMAssemblyFile);
    for (Unit unit = 0; !status && unit < UNIT_COUNT; unit++) {
        if (kind == LISTING_ASSEMBLY) {
            text_append(out, LLVMGetBufferStart(b.made.outputs[unit]), LLVMGetBufferSize(b.made.outputs[unit]));
            continue;
        }
        Printing printing = {b.made.modules[unit]};
        status = llvm_call(print_module, &printing);
        if (printing.text)
            text_append(out, printing.text, strlen(printing.text));
        else if (!status)
            status = fail_out_of_memory();
        LLVMDisposeMessage(printing.text);
    }
    build_free(&b);
    return status;
}
