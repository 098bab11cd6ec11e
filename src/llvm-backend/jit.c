#include "llvm-backend/jit.h"

#include <fcntl.h>
#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/LLJITUtils.h>
#include <llvm-c/Object.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/forks.h"

/* A JIT of its own costs little, and shares no lock or lifetime with any other program. */
typedef struct {
    Code code;
    LLVMOrcLLJITRef jit;
    Entry *entries[];
} LoadedCode;

static LLVMMemoryBufferRef buffer_of(ObjectCode object)
{
    return LLVMCreateMemoryBufferWithMemoryRangeCopy(object.bytes, object.size, "diderot");
}

static LLVMErrorRef link_objects(LoadedCode *loaded, const ScalarProgram *program, const CodeImage *image)
{
    LLVMErrorRef error = LLVMOrcCreateLLJIT(&loaded->jit, NULL);
    if (!error) /* for gdb; the code runs without it */
        LLVMConsumeError(LLVMOrcLLJITEnableDebugSupport(loaded->jit));
    for (Unit unit = 0; !error && unit < UNIT_COUNT; unit++)
        error = LLVMOrcLLJITAddObjectFile(loaded->jit, LLVMOrcLLJITGetMainJITDylib(loaded->jit),
                                          buffer_of(image->objects[unit]));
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
    LLVMBinaryRef binary = LLVMCreateBinary(buffer, NULL, &message);
    LLVMSymbolIteratorRef symbol = binary ? LLVMObjectFileCopySymbolIterator(binary) : NULL;
    for (; symbol && !LLVMObjectFileIsSymbolIteratorAtEnd(binary, symbol); LLVMMoveToNextSymbol(symbol)) {
        const char *name = LLVMGetSymbolName(symbol);
        LLVMOrcExecutorAddress address = 0;
        if (strncmp(name, SYMBOL_PREFIX, strlen(SYMBOL_PREFIX)) == 0)
            LLVMConsumeError(LLVMOrcLLJITLookup(loaded->jit, &address, name));
        if (address)
            dprintf(map, "%llx %llx %s\n", (unsigned long long)address, (unsigned long long)LLVMGetSymbolSize(symbol),
                    name);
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

diderot_status jit_load(const ScalarProgram *program, const CodeImage *image, Code **code)
{
    LoadedCode *loaded = calloc(1, sizeof *loaded + program->entries.count * sizeof(Entry *));
    if (!loaded)
        return fail_out_of_memory();
    loaded->code = (Code){image->lanes, loaded->entries, image->grids};
    LLVMErrorRef error = link_objects(loaded, program, image);
    if (!error) {
        tell_perf(loaded, image);
        *code = &loaded->code;
        return DIDEROT_OK;
    }
    char *message = LLVMGetErrorMessage(error);
    error_set("cannot load the generated code: %s", message);
    LLVMDisposeErrorMessage(message);
    backend_free(&loaded->code);
    return DIDEROT_ERR_COMPILE;
}

void backend_free(Code *code)
{
    DELAY_FORKS;
    LoadedCode *loaded = (LoadedCode *)code;
    if (loaded && loaded->jit)
        LLVMConsumeError(LLVMOrcDisposeLLJIT(loaded->jit));
    free(loaded);
}
