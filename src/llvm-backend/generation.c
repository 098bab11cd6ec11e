#include "llvm-backend/generation.h"

#include <llvm-c/Core.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/guard.h"
#include "base/memory.h"
#include "base/pool.h"
#include "base/size_limits.h"
#include "llvm-backend/rescue.h"
#include "llvm-backend/spirv_state.h"

enum {
    BRIEF_INSTRUCTIONS = 4096,     /* take about a tenth of a second */
    BYTES_PER_INSTRUCTION = 2048,  /* that LLVM needs at its peak */
    THREAD_HEAP_BYTES = 128 << 20, /* the addresses that malloc takes for a new thread */
    WAIT_NANOSECONDS = 20 * 1000 * 1000,
};

diderot_status llvm_failure(const char *doing, char *message)
{
    if (!message)
        return fail_out_of_memory();
    error_set("internal error while %s: %s", doing, message);
    LLVMDisposeMessage(message);
    return DIDEROT_ERR_COMPILE;
}

static void dispose(void *job)
{
    const Generation *generation = job;
    for (size_t i = 0; i < MAX_GENERATED_MODULES; i++) {
        LLVMDisposeMemoryBuffer(generation->outputs[i]);
        LLVMDisposeTargetMachine(generation->machines[i]);
    }
    LLVMContextDispose(generation->llvm);
}

void generation_free(Generation *generation)
{
    llvm_call_to_free(dispose, generation);
    *generation = (Generation){0};
}

size_t count_instructions(LLVMValueRef function)
{
    size_t count = 0;
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block; block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
            count++;
    return count;
}

typedef struct {
    Generation *generation;
    LLVMCodeGenFileType type;
    bool has_failed;
    char *complaint;
} Emission;

static void emit_modules(void *job)
{
    Emission *e = job;
    Generation *g = e->generation;
    for (size_t i = 0; i < MAX_GENERATED_MODULES && g->modules[i] && !e->has_failed; i++)
        e->has_failed = LLVMTargetMachineEmitToMemoryBuffer(g->machines[i], g->modules[i], e->type, &e->complaint,
                                                            &g->outputs[i]) ||
                        !g->outputs[i];
}

static diderot_status generate(Generation *g, LLVMCodeGenFileType type)
{
    Emission emission = {g, type};
    if (g->is_for_device)
        spirv_state_acquire();
    const diderot_status status = llvm_call(emit_modules, &emission);
    if (g->is_for_device)
        spirv_state_release(!status);
    if (status)
        *g = (Generation){0};
    if (llvm_met_huge_frame() && !status && !emission.has_failed)
        return fail(DIDEROT_ERR_COMPILE,
                    "the program is too large: its code needs over %d MiB of stack for strands, or %d MiB for globals; "
                    "fewer lanes need less",
                    MAX_FRAME_BYTES >> 20, MAX_GLOBAL_FRAME_BYTES >> 20);
    return emission.has_failed ? llvm_failure("generating code", emission.complaint) : status;
}

/* ---- On a thread of its own ---- */

typedef struct {
    Generation generation;
    LLVMCodeGenFileType type;
    diderot_status status;
    char *message;
    sem_t done;
    atomic_bool has_one_owner; /* whoever finds it set frees the errand */
} Errand;

static atomic_uint abandoned; /* threads that are still at work */

static void forget_abandoned(void) { atomic_store(&abandoned, 0); }
static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_abandoned); }

static void errand_free(Errand *errand)
{
    generation_free(&errand->generation);
    free(errand->message);
    sem_destroy(&errand->done);
    free(errand);
}

static void *run_errand(void *data)
{
    DELAY_FORKS;
    Errand *errand = data;
    errand->status = generate(&errand->generation, errand->type);
    errand->message = errand->status ? strdup(error_message()) : NULL;
    sem_post(&errand->done);
    if (atomic_exchange(&errand->has_one_owner, true)) {
        errand_free(errand);
        atomic_fetch_sub(&abandoned, 1);
    }
    return NULL;
}

static bool start_errand(Errand *errand, pthread_t *thread)
{
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, OWN_STACK_BYTES);
    sigset_t all, host;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &host);
    const bool has_started = pthread_create(thread, &attributes, run_errand, errand) == 0;
    pthread_sigmask(SIG_SETMASK, &host, NULL);
    pthread_attr_destroy(&attributes);
    return has_started;
}

static diderot_status wait_for(Errand *errand)
{
    diderot_status status = DIDEROT_OK;
    while (!status) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        const long nanoseconds = until.tv_nsec + WAIT_NANOSECONDS;
        until = (struct timespec){until.tv_sec + (nanoseconds / 1000000000), nanoseconds % 1000000000};
        if (sem_timedwait(&errand->done, &until) == 0)
            break;
        status = guard_check();
    }
    return status;
}

/* Otherwise one large program after another could fill the machine with work that nobody waits for. */
static diderot_status wait_for_a_turn(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    diderot_status status = guard_check();
    for (; !status && atomic_load(&abandoned) && atomic_load(&abandoned) >= pool_default_threads();
         status = guard_check())
        nanosleep(&(struct timespec){.tv_nsec = WAIT_NANOSECONDS}, NULL);
    return status;
}

static diderot_status generate_aside(Generation *generation, LLVMCodeGenFileType type)
{
    ALLOW_FORKS;
    diderot_status status = wait_for_a_turn();
    Errand *errand = status ? NULL : malloc(sizeof *errand);
    if (!errand)
        return status ? status : fail_out_of_memory();
    *errand = (Errand){*generation, type};
    *generation = (Generation){0};
    sem_init(&errand->done, 0, 0);
    pthread_t thread;
    if (!start_errand(errand, &thread)) {
        DELAY_FORKS;
        errand_free(errand);
        return fail(DIDEROT_ERR_MEMORY, "cannot start a thread to generate code");
    }
    status = wait_for(errand);
    if (status) {
        atomic_fetch_add(&abandoned, 1);
        if (!atomic_exchange(&errand->has_one_owner, true)) {
            pthread_detach(thread);
            return status;
        }
        atomic_fetch_sub(&abandoned, 1);
    }
    pthread_join(thread, NULL);
    DELAY_FORKS;
    *generation = errand->generation;
    errand->generation = (Generation){0};
    status = errand->status;
    if (status)
        error_set("%s", errand->message ? errand->message : "out of memory");
    errand_free(errand);
    return status;
}

diderot_status generation_run(Generation *generation, LLVMCodeGenFileType type)
{
    size_t instructions = 0;
    for (size_t i = 0; i < MAX_GENERATED_MODULES; i++)
        for (LLVMValueRef f = generation->modules[i] ? LLVMGetFirstFunction(generation->modules[i]) : NULL; f;
             f = LLVMGetNextFunction(f))
            instructions += count_instructions(f);
    const bool goes_aside = instructions > BRIEF_INSTRUCTIONS && guard_can_stop();
    const double bytes = (double)instructions * BYTES_PER_INSTRUCTION;
    diderot_status status = memory_check(bytes, "generating code");
    if (!status)
        status = llvm_check_room(bytes + (goes_aside ? OWN_STACK_BYTES + THREAD_HEAP_BYTES : 0));
    if (!status)
        status = goes_aside ? generate_aside(generation, type) : generate(generation, type);
    return status;
}
