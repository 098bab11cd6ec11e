#include "llvm-backend/jit.h"

#include <errno.h>
#include <fcntl.h>
#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/LLJITUtils.h>
#include <llvm-c/Object.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/forks.h"
#include "base/write_signals.h"
#include "llvm-backend/debugger.h"
#include "llvm-backend/rescue.h"

enum { LINKING_BYTES_PER_BYTE = 8 };

static pthread_mutex_t linking = PTHREAD_MUTEX_INITIALIZER; /* for the debugger's list */

/* A JIT of its own costs little, and shares no lifetime with any other program. */
typedef struct {
    Code code;
    LLVMOrcLLJITRef jit;
    DebuggerEntries debugger_entries;
    bool lacks_memory;
    Entry *entries[];
} LoadedCode;

/* NULL if memory runs out. */
static LLVMMemoryBufferRef buffer_of(ObjectCode object)
{
    return LLVMCreateMemoryBufferWithMemoryRangeCopy(object.bytes, object.size, "diderot");
}

/* ORC would print these. The lookup fails too, but does not say why. */
static void on_link_error(void *data, LLVMErrorRef error)
{
    LoadedCode *loaded = data;
    char *message = LLVMGetErrorMessage(error);
    loaded->lacks_memory |= strstr(message, strerror(ENOMEM)) != NULL;
    LLVMDisposeErrorMessage(message);
}

static LLVMErrorRef link_objects(LoadedCode *loaded, const ScalarProgram *program, const CodeImage *image)
{
    LLVMErrorRef error = LLVMOrcCreateLLJIT(&loaded->jit, NULL);
    if (error)
        return error;
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(loaded->jit), on_link_error, loaded);
    LLVMConsumeError(LLVMOrcLLJITEnableDebugSupport(loaded->jit)); /* for gdb; the code runs without it */
    for (Unit unit = 0; !error && unit < UNIT_COUNT; unit++) {
        LLVMMemoryBufferRef object = buffer_of(image->objects[unit]);
        error = object ? LLVMOrcLLJITAddObjectFile(loaded->jit, LLVMOrcLLJITGetMainJITDylib(loaded->jit), object)
                       : LLVMCreateStringError(strerror(ENOMEM));
    }
    for (uint32_t i = 0; !error && i < program->entries.count; i++) {
        if (!program->entries.items[i])
            continue;
        char symbol[64];
        (void)snprintf(symbol, sizeof symbol, SYMBOL_PREFIX "%s", program->entries.items[i]->name);
        LLVMOrcExecutorAddress address = 0;
        error = LLVMOrcLLJITLookup(loaded->jit, &address, symbol);
        loaded->entries[i] = (Entry *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
    }
    return error;
}

static void list_symbols(const LoadedCode *loaded, ObjectCode object, int map)
{
    LLVMMemoryBufferRef buffer = buffer_of(object);
    char *message = NULL;
    LLVMBinaryRef binary = buffer ? LLVMCreateBinary(buffer, NULL, &message) : NULL;
    LLVMSymbolIteratorRef symbol = binary ? LLVMObjectFileCopySymbolIterator(binary) : NULL;
    for (; symbol && !LLVMObjectFileIsSymbolIteratorAtEnd(binary, symbol); LLVMMoveToNextSymbol(symbol)) {
        const char *name = LLVMGetSymbolName(symbol);
        LLVMOrcExecutorAddress address = 0;
        if (strncmp(name, SYMBOL_PREFIX, strlen(SYMBOL_PREFIX)) == 0)
            LLVMConsumeError(LLVMOrcLLJITLookup(loaded->jit, &address, name));
        if (!address)
            continue;
        const unsigned long long size = LLVMGetSymbolSize(symbol);
        const sigset_t held = write_signals_hold();
        dprintf(map, "%llx %llx %s\n", (unsigned long long)address, size, name);
        write_signals_drop(&held);
    }
    LLVMDisposeSymbolIterator(symbol);
    LLVMDisposeBinary(binary);
    LLVMDisposeMessage(message);
    LLVMDisposeMemoryBuffer(buffer);
}

/* perf reads names from a file that outlives the process, so it is written only on request, or under perf itself,
 * which sets PERF_BUILDID_DIR for the command that it starts. */
static void tell_perf(const LoadedCode *loaded, const CodeImage *image)
{
    if (!secure_getenv("PERF_BUILDID_DIR") && !secure_getenv("DIDEROT_PERF_MAP"))
        return;
    char path[64];
    (void)snprintf(path, sizeof path, "/tmp/perf-%ld.map", (long)getpid());
    const int map = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR);
    if (map < 0)
        return;
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        list_symbols(loaded, image->objects[unit], map);
    close(map);
}

typedef struct {
    LoadedCode *loaded;
    const ScalarProgram *program;
    const CodeImage *image;
    diderot_status status;
} Loading;

static void load(void *job)
{
    Loading *loading = job;
    LLVMErrorRef error = link_objects(loading->loaded, loading->program, loading->image);
    if (!error) {
        tell_perf(loading->loaded, loading->image);
        return;
    }
    char *message = LLVMGetErrorMessage(error);
    if (loading->loaded->lacks_memory || strstr(message, strerror(ENOMEM)))
        loading->status = fail(DIDEROT_ERR_MEMORY, "out of memory for the generated code");
    else
        loading->status = fail(DIDEROT_ERR_COMPILE, "cannot load the generated code: %s", message);
    LLVMDisposeErrorMessage(message);
}

diderot_status jit_load(const ScalarProgram *program, const CodeImage *image, Code **code)
{
    const size_t object_bytes = image->objects[UNIT_GLOBAL].size + image->objects[UNIT_STRAND].size;
    diderot_status status = llvm_check_room((double)object_bytes * LINKING_BYTES_PER_BYTE);
    if (status)
        return status;
    LoadedCode *loaded = calloc(1, sizeof *loaded + program->entries.count * sizeof(Entry *));
    if (!loaded)
        return fail_out_of_memory();
    loaded->code = (Code){image->lanes, loaded->entries, image->grids};
    Loading loading = {loaded, program, image};
    pthread_mutex_lock(&linking);
    const struct DebuggerEntry *latest = debugger_latest();
    status = llvm_call(load, &loading);
    loaded->debugger_entries = debugger_added_since(latest);
    pthread_mutex_unlock(&linking);
    if (status)
        loaded->jit = NULL;
    status = status ? status : loading.status;
    if (status)
        backend_free(&loaded->code);
    else
        *code = &loaded->code;
    return status;
}

static void unload(void *jit) { LLVMConsumeError(LLVMOrcDisposeLLJIT(jit)); }

void backend_free(Code *code)
{
    DELAY_FORKS;
    LoadedCode *loaded = (LoadedCode *)code;
    if (!loaded)
        return;
    pthread_mutex_lock(&linking);
    debugger_remove(loaded->debugger_entries);
    pthread_mutex_unlock(&linking);
    if (loaded->jit)
        llvm_call_to_free(unload, loaded->jit);
    free(loaded);
}
