/* Joining the code generator to the devices. */
#pragma once

#include "api/handles.h"
#include "base/device_module.h"
#include "device/device.h"
#include "scalar/kernels/kernel.h"

/* Generates the kernel's code and has the driver build it, unless the result is in the code cache that the options
 * name. `was_cached` may be NULL. Free it with device_kernel_free. */
diderot_status compile_kernel(Device *device, const Options *options, ScalarKernel kernel, DeviceKernel **compiled,
                              bool *was_cached);

/* As backend_compile, for the device that the options name: global code for the host, and kernels for the rest. */
diderot_status compile_for_device(const ScalarProgram *program, const ImageFormat *formats, const Options *options,
                                  const char *meaning, Code **code, bool *was_cached);
void device_code_free(DeviceCode *code);

/* Appends the SPIR-V assembly or the PTX of each of a program's kernels, after a comment that names it. */
diderot_status list_kernels(Arena *scratch, const ScalarProgram *program, const ImageFormat *formats,
                            const Options *options, DeviceCodeKind kind, Text *out);
