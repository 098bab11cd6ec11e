/* LLVM's SPIR-V target keeps what it knows of a module in one static object, and never clears its table of labels. Two
 * threads would share it, and a function at the address of an earlier one gets that one's labels, which makes the
 * module invalid. So generate SPIR-V only between these two calls. */
#pragma once

#include <stdbool.h>

void spirv_state_acquire(void);
/* It is not sound if LLVM gave up meanwhile. */
void spirv_state_release(bool is_sound);
