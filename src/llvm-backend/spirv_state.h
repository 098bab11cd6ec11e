/* LLVM's SPIR-V target keeps what it knows of a module in one static object, and never clears its table of labels. Two
 * threads would share it, and a function at the address of an earlier one gets that one's labels, which makes the
 * module invalid. So generate SPIR-V only between these two calls. */
#pragma once

void spirv_state_acquire(void);
void spirv_state_release(void);
