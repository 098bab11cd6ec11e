/* LLVM's code generation, which nothing can interrupt. Under a guard, a large module is generated on a thread of its
 * own, which is left to finish alone when the guard says stop. */
#pragma once

#include <llvm-c/TargetMachine.h>

#include "base/error.h"

enum {
    MAX_GENERATED_MODULES = 2,
    IR_BYTES_PER_NODE = 1024, /* of LLVM's memory, for a node of the scalar IR */
};

/* Starts zeroed. It holds all that LLVM needs, so that it can outlive the program. */
typedef struct {
    LLVMContextRef llvm;
    LLVMModuleRef modules[MAX_GENERATED_MODULES]; /* NULL for none */
    LLVMTargetMachineRef machines[MAX_GENERATED_MODULES];
    LLVMMemoryBufferRef outputs[MAX_GENERATED_MODULES];
    bool is_for_device;
} Generation;

/* Fills `outputs`. After any failure, all that can be done is to free it. */
diderot_status generation_run(Generation *generation, LLVMCodeGenFileType type);
void generation_free(Generation *generation);

size_t count_instructions(LLVMValueRef function);

/* Takes over the message. */
diderot_status llvm_failure(const char *doing, char *message);
