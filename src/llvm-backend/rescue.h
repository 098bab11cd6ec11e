/* LLVM ends the process when it runs out of memory or meets what it cannot do. These make that an error. */
#pragma once

#include <diderot/diderot.h>
#include <llvm-c/Core.h>

/* Fails with DIDEROT_ERR_MEMORY unless the process has addresses for that much, and for a margin that covers LLVM's
 * small jobs. This is the way out that loses nothing, so ask before each piece of work. */
diderot_status llvm_check_room(double bytes);

/* Calls `work`, and fails if LLVM gives up in it. LLVM cannot unwind, so this is a jump: `work` may hold no lock, and
 * what it was making with LLVM can then be neither used nor freed.
 *
 * Memory may run out under one of LLVM's global locks, so from then on this fails without calling `work`. */
diderot_status llvm_call(void (*work)(void *job), void *job);
/* The same for work that frees, and so must leave the thread's message alone if it can. */
void llvm_call_to_free(void (*work)(void *job), void *job);

/* A context whose errors go the same way, and that prints nothing. */
LLVMContextRef llvm_context_new(void);

/* Generated code would overrun its stack with a larger frame. After generating code, the second tells whether one of
 * the thread's functions has passed its limit since it was last asked. */
void llvm_limit_frame(LLVMValueRef function, unsigned bytes);
bool llvm_met_huge_frame(void);
