/* The CPU that code is made for. */
#pragma once

#include <llvm-c/TargetMachine.h>

#include "llvm-backend/backend.h"

typedef struct {
    const char *triple;
    const char *cpu, *features; /* the instructions that may be used */
    const char *tuning;
    uint32_t vector_bytes;
    bool has_fma, has_mask_registers;
    bool runs_here;
} Target;

/* `cpu` may be NULL, for the host. The strings last as long as the process. */
diderot_status target_find(const char *cpu, Target *target);
LLVMTargetMachineRef target_machine(const Target *target, LLVMCodeGenOptLevel level);
