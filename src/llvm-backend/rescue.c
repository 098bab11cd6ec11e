#include "llvm-backend/rescue.h"

#include <llvm-c/ErrorHandling.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* LLVM's C interface lacks these. They are global, but our copies of LLVM and of the C++ library are private. */
void llvm_on_bad_alloc(void (*handler)(void *, const char *, bool),
                       void *data) __asm__("_ZN4llvm31install_bad_alloc_error_handlerEPFvPvPKcbES0_");
void llvm_take_failures_of_new(void) __asm__("_ZN4llvm33install_out_of_memory_new_handlerEv");

enum { MARGIN_BYTES = 4 << 20 };

static _Thread_local jmp_buf *way_out;
static _Thread_local bool has_met_huge_frame;
static atomic_bool has_run_out;

diderot_status llvm_check_room(double bytes)
{
    bytes += MARGIN_BYTES;
    if (memory_has_addresses((size_t)bytes))
        return DIDEROT_OK;
    return fail(DIDEROT_ERR_MEMORY, "making machine code needs %.0f MB of memory, which is not free",
                ceil(bytes / 1e6));
}

static diderot_status fail_for_good(void)
{
    return fail(DIDEROT_ERR_MEMORY, "LLVM ran out of memory, so this process can make no more machine code");
}

static _Noreturn void jump_out(diderot_status status)
{
    if (!way_out) /* as LLVM would have; every use of it is under llvm_call */
        abort();
    longjmp(*way_out, (int)status);
}

static void on_bad_alloc(void *data, const char *reason, bool is_a_bug)
{
    (void)data, (void)reason, (void)is_a_bug;
    has_run_out = true;
    jump_out(fail_for_good());
}

static void on_fatal_error(const char *reason)
{
    jump_out(fail(DIDEROT_ERR_COMPILE, "internal error in LLVM: %s", reason));
}

static void on_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *data)
{
    (void)data;
    if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError)
        on_fatal_error(LLVMGetDiagInfoDescription(diagnostic));
    if (LLVMGetDiagInfoSeverity(diagnostic) != LLVMDSWarning)
        return;
    char *text = LLVMGetDiagInfoDescription(diagnostic);
    has_met_huge_frame |= text && strstr(text, "stack frame size");
    LLVMDisposeMessage(text);
}

static void install_handlers(void)
{
    LLVMInstallFatalErrorHandler(on_fatal_error);
    llvm_on_bad_alloc(on_bad_alloc, NULL);
    llvm_take_failures_of_new();
}

diderot_status llvm_call(void (*work)(void *job), void *job)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
    if (has_run_out)
        return fail_for_good();
    jmp_buf here, *const outer = way_out;
    diderot_status status = DIDEROT_OK;
    switch (setjmp(here)) {
    case 0:
        way_out = &here;
        work(job);
        break;
    case DIDEROT_ERR_MEMORY: status = DIDEROT_ERR_MEMORY; break;
    default: status = DIDEROT_ERR_COMPILE;
    }
    way_out = outer;
    return status;
}

void llvm_call_to_free(void (*work)(void *job), void *job)
{
    if (!has_run_out)
        llvm_call(work, job);
}

LLVMContextRef llvm_context_new(void)
{
    LLVMContextRef context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(context, on_diagnostic, NULL);
    return context;
}

void llvm_limit_frame(LLVMValueRef function, unsigned bytes)
{
    static const char name[] = "warn-stack-size";
    char value[16];
    const int length = snprintf(value, sizeof value, "%u", bytes);
    LLVMContextRef llvm = LLVMGetTypeContext(LLVMTypeOf(function));
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            LLVMCreateStringAttribute(llvm, name, sizeof name - 1, value, (unsigned)length));
}

bool llvm_met_huge_frame(void)
{
    const bool has_met = has_met_huge_frame;
    has_met_huge_frame = false;
    return has_met;
}
