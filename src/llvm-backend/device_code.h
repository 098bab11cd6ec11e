/* From a kernel in the scalar IR to SPIR-V or PTX. Any thread may call these at any time. */
#pragma once

#include <diderot/diderot.h>

#include "scalar/kernels/kernel.h"

/* Appends a module that holds the kernel, as KERNEL_SYMBOL. Fails, and names it, if the kernel needs something that the
 * target lacks, or if this build has no generator for the target. */
diderot_status device_code_generate(ScalarKernel kernel, const DeviceTarget *target, Text *out);
/* The same as text, which for SPIR-V is its assembly. */
diderot_status device_code_list(ScalarKernel kernel, const DeviceTarget *target, Text *out);

/* The code cache, for what a driver has made of such a module. `folder` is as in BackendOptions. */
bool device_cache_read(const char *folder, const char *driver, const Text *module, Text *binary);
void device_cache_write(const char *folder, const char *driver, const Text *module, const Text *binary);
bool device_cache_is_on(const char *folder);
