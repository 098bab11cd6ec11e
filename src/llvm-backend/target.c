#include "llvm-backend/target.h"

#include <llvm-c/Support.h>
#include <pthread.h>
#include <string.h>

#include "base/error.h"
#include "base/forks.h"
#include "llvm-backend/rescue.h"

/* A named CPU is tuned for by name, but gets only the instructions of its level, so that one check tells whether the
 * host can run its code. LLVM ends the process on some names that it does not know, hence the list. */
typedef struct {
    const char *level, *needs;
    uint32_t vector_bytes;
    bool has_fma;
    const char *cpus[16];
} Level;

#if defined(__x86_64__)
static const Level levels[] = {
    {"x86-64", "sse2", 16, false, {"x86-64", "core2", "penryn"}},
    {"x86-64-v2",
     "sse4.2 ssse3 popcnt",
     16,
     false,
     {"x86-64-v2", "nehalem", "westmere", "sandybridge", "ivybridge", "silvermont", "goldmont", "tremont", "btver2"}},
    {"x86-64-v3",
     "avx2 fma bmi bmi2 lzcnt movbe f16c",
     32,
     true,
     {"x86-64-v3", "haswell", "broadwell", "skylake", "alderlake", "raptorlake", "meteorlake", "sierraforest", "znver1",
      "znver2", "znver3"}},
    {"x86-64-v4",
     "avx512f avx512vl avx512bw avx512dq avx512cd",
     64,
     true,
     {"x86-64-v4", "skylake-avx512", "cascadelake", "icelake-client", "icelake-server", "tigerlake", "rocketlake",
      "sapphirerapids", "emeraldrapids", "graniterapids", "znver4", "znver5"}},
};
#else
static const Level levels[] = {
    {"generic",
     "",
     16,
     true,
     {"generic", "cortex-a53", "cortex-a72", "cortex-a76", "neoverse-n1", "neoverse-n2", "neoverse-v1", "neoverse-v2",
      "apple-m1", "apple-m2", "apple-m3"}},
};
#endif

static Target host;

static bool host_has(const char *features)
{
    for (size_t length; (length = strcspn(features, " ")); features += length + (features[length] == ' ')) {
        const char *at = host.features;
        while ((at = strchr(at, '+')) && (strncmp(at + 1, features, length) != 0 || strcspn(at + 1, ",") != length))
            at++;
        if (!at)
            return false;
    }
    return true;
}

static void take_level(Target *target, const Level *level)
{
    target->vector_bytes = level->vector_bytes;
    target->has_fma = level->has_fma;
    target->has_mask_registers = level->vector_bytes == 64;
}

static void set_up(void *unused)
{
    (void)unused;
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    /* Options are global to a copy of LLVM, and ours is private. The emitter's order needs fewer registers than the
     * machine scheduler's, and it writes its own addressing. */
    const char *const options[] = {"diderot", "-enable-misched=false", "-disable-lsr"};
    LLVMParseCommandLineOptions(COUNT_OF(options), options, NULL);
}

/* Its strings are NULL if memory ran out. */
static void describe_host(void *unused)
{
    (void)unused;
    host.triple = host.triple ? host.triple : LLVMGetDefaultTargetTriple();
    host.cpu = host.tuning = host.cpu ? host.cpu : LLVMGetHostCPUName();
    host.features = host.features ? host.features : LLVMGetHostCPUFeatures();
    host.runs_here = host.triple && host.cpu && host.features;
    for (size_t i = 0; host.runs_here && i < COUNT_OF(levels) && host_has(levels[i].needs); i++)
        take_level(&host, &levels[i]);
}

/* Not by pthread_once, so that a call that finds no room leaves it to the next. */
static diderot_status start_llvm(void)
{
    static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
    static bool is_set_up;
    pthread_mutex_lock(&starting);
    diderot_status status = host.runs_here ? DIDEROT_OK : llvm_check_room(0);
    if (!status && !is_set_up)
        status = llvm_call(set_up, NULL);
    is_set_up |= !status;
    if (!status && !host.runs_here)
        status = llvm_call(describe_host, NULL);
    if (!status && !host.runs_here)
        status = fail_out_of_memory();
    pthread_mutex_unlock(&starting);
    return status;
}

diderot_status target_find(const char *cpu, Target *target)
{
    DELAY_FORKS;
    const diderot_status status = start_llvm();
    if (status)
        return status;
    *target = host;
    if (!cpu || strcmp(cpu, "native") == 0)
        return DIDEROT_OK;
    Text known = {0};
    for (const Level *level = levels; level < levels + COUNT_OF(levels); level++) {
        for (const char *const *name = level->cpus; *name; name++) {
            text_printf(&known, "%s%s", known.length ? ", " : "", *name);
            if (strcmp(*name, cpu) != 0)
                continue;
            *target = (Target){host.triple, level->level, "", *name, .runs_here = host_has(level->needs)};
            take_level(target, level);
            text_free(&known);
            return DIDEROT_OK;
        }
    }
    if (strcmp(cpu, host.cpu) != 0)
        error_set("unknown CPU '%s'; expected one of native, %s", cpu, text_string(&known));
    text_free(&known);
    return strcmp(cpu, host.cpu) == 0 ? DIDEROT_OK : DIDEROT_ERR_ARGUMENT;
}

LLVMTargetMachineRef target_machine(const Target *target, LLVMCodeGenOptLevel level)
{
    LLVMTargetRef architecture = NULL;
    if (LLVMGetTargetFromTriple(target->triple, &architecture, NULL))
        return NULL;
    return LLVMCreateTargetMachine(architecture, target->triple, target->cpu, target->features, level, LLVMRelocPIC,
                                   LLVMCodeModelSmall);
}
