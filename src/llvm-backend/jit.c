#include "llvm-backend/jit.h"

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <stdlib.h>

#include "base/error.h"

/* A JIT of its own costs little, and shares no lock or lifetime with any other program. */
typedef struct {
    Code code;
    LLVMOrcLLJITRef jit;
    Entry *entries[];
} LoadedCode;

static LLVMErrorRef link_objects(LoadedCode *loaded, const ScalarProgram *program, const ObjectCode *objects,
                                 size_t count)
{
    LLVMErrorRef error = LLVMOrcCreateLLJIT(&loaded->jit, NULL);
    for (size_t i = 0; !error && i < count; i++)
        error = LLVMOrcLLJITAddObjectFile(
            loaded->jit, LLVMOrcLLJITGetMainJITDylib(loaded->jit),
            LLVMCreateMemoryBufferWithMemoryRangeCopy(objects[i].bytes, objects[i].size, "diderot"));
    for (uint32_t i = 0; !error && i < program->entries.count; i++) {
        LLVMOrcExecutorAddress address = 0;
        if (program->entries.items[i])
            error = LLVMOrcLLJITLookup(loaded->jit, &address, program->entries.items[i]->name);
        loaded->entries[i] = (Entry *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
    }
    return error;
}

diderot_status jit_load(const ScalarProgram *program, const Code *model, const ObjectCode *objects, size_t count,
                        Code **code)
{
    LoadedCode *loaded = calloc(1, sizeof *loaded + program->entries.count * sizeof(Entry *));
    if (!loaded)
        return fail_out_of_memory();
    loaded->code = *model;
    loaded->code.entries = loaded->entries;
    LLVMErrorRef error = link_objects(loaded, program, objects, count);
    if (!error) {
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
    LoadedCode *loaded = (LoadedCode *)code;
    if (loaded && loaded->jit)
        LLVMConsumeError(LLVMOrcDisposeLLJIT(loaded->jit));
    free(loaded);
}
