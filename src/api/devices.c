#include "api/devices.h"

#include <stdlib.h>
#include <string.h>

#include "api/internal.h"
#include "llvm-backend/device_code.h"
#include "scalar/kernels/program.h"

/* The device that the options name, ready for use, or NULL for the CPU. */
static diderot_status open_device(const Options *options, Device **device)
{
    *device = NULL;
    return options->device.is_opencl ? device_open(options->device.number, device) : DIDEROT_OK;
}

/* A driver's compiler can be neither interrupted nor left to itself, so one that is likely to overrun is not begun. */
static diderot_status check_time_to_build(const Text *module)
{
    const double seconds_per_byte = 1e-5;
    return (double)module->length * seconds_per_byte > guard_seconds_left() ? guard_stop(DIDEROT_ERR_TIME)
                                                                            : guard_check();
}

diderot_status compile_kernel(Device *device, const Options *options, ScalarKernel kernel, DeviceKernel **compiled,
                              bool *was_cached)
{
    const DeviceInfo *info = device_info(device);
    Text module = {0}, driver = {0}, binary = {0};
    text_printf(&driver, "%s\n%s\n%s", info->platform, info->driver, info->name);
    diderot_status status = driver.failed ? fail_out_of_memory() : device_code_generate(kernel, &info->target, &module);
    const bool is_cached =
        !status && device_cache_read(options->cache, driver.bytes, &module, &binary) &&
        !device_kernel_new(device, (KernelImage){binary.bytes, binary.length, true}, kernel.signature, compiled);
    if (!status && !is_cached) {
        text_free(&binary);
        status = check_time_to_build(&module);
        if (!status)
            status = device_kernel_new(device, (KernelImage){module.bytes, module.length}, kernel.signature, compiled);
        if (!status && device_cache_is_on(options->cache) && device_kernel_binary(*compiled, &binary))
            device_cache_write(options->cache, driver.bytes, &module, &binary);
    }
    if (was_cached)
        *was_cached = is_cached;
    text_free(&module);
    text_free(&driver);
    text_free(&binary);
    return status;
}

static KernelOptions kernel_options(const Options *options, const ImageFormat *formats, const DeviceTarget *target)
{
    return (KernelOptions){formats, target->group_size, !options->has_no_queue, options->check};
}

typedef struct {
    const ScalarProgram *program;
    const ImageFormat *formats;
    const Options *options;
    const char *meaning;
    Device *device;
    Arena scratch;
    Code *code;
    DeviceCode *kernels;
    bool was_cached;
} DeviceBuild;

static diderot_status compile_global_code(DeviceBuild *b)
{
    ScalarProgram globals = *b->program;
    globals.entries.items = arena_array(&b->scratch, ScalarFunction *, globals.entries.count);
    for (EntryKind entry = 0; entry <= ENTRY_GLOBAL_UPDATE; entry++)
        globals.entries.items[entry] = b->program->entries.items[entry];
    const BackendOptions backend = {.cpu = b->options->cpu,
                                    .lanes = 1,
                                    .cache = b->options->cache,
                                    .program_options = arena_printf(&b->scratch, "%s globals", b->meaning)};
    return backend_compile(&globals, b->formats, &backend, &b->code, &b->was_cached);
}

static diderot_status build_for_device(void *job)
{
    DeviceBuild *b = job;
    const KernelOptions options = kernel_options(b->options, b->formats, &device_info(b->device)->target);
    ProgramKernels built;
    diderot_status status = program_kernels(&b->scratch, b->program, &options, &built);
    status = status ? status : compile_global_code(b);
    if (status)
        return status;
    b->kernels = calloc(1, sizeof(DeviceCode) + built.kernels.count * sizeof(DeviceKernel *));
    if (!b->kernels)
        return fail_out_of_memory();
    *b->kernels = (DeviceCode){b->device, options.uses_queue, built.host_grows_heap, built.kernels.count};
    for (uint32_t n = 0; n < built.kernels.count && !status; n++) {
        bool was_cached = true;
        if (built.kernels.items[n].f)
            status =
                compile_kernel(b->device, b->options, built.kernels.items[n], &b->kernels->kernels[n], &was_cached);
        b->was_cached &= was_cached;
    }
    return status;
}

diderot_status compile_for_device(const ScalarProgram *program, const ImageFormat *formats, const Options *options,
                                  const char *meaning, Code **code, bool *was_cached)
{
    DeviceBuild b = {program, formats, options, meaning};
    diderot_status status = open_device(options, &b.device);
    status = status ? status : with_arena(&b.scratch, build_for_device, &b);
    arena_free(&b.scratch);
    if (status) {
        device_code_free(b.kernels);
        backend_free(b.code);
        return status;
    }
    b.code->device = b.kernels;
    *code = b.code;
    *was_cached = b.was_cached;
    return DIDEROT_OK;
}

void device_code_free(DeviceCode *code)
{
    for (uint32_t n = 0; code && n < code->count; n++)
        device_kernel_free(code->kernels[n]);
    free(code);
}

diderot_status list_kernels(Arena *scratch, const ScalarProgram *program, const ImageFormat *formats,
                            const Options *options, DeviceCodeKind kind, Text *out)
{
    if (!program->module.strand_name)
        return fail(DIDEROT_ERR_ARGUMENT, "%s has no strand, so it has no code for a device",
                    program->module.source.name);
    const DeviceTarget target = {kind, .has_doubles = true, .group_size = 32};
    const KernelOptions chosen = kernel_options(options, formats, &target);
    ProgramKernels built;
    diderot_status status = program_kernels(scratch, program, &chosen, &built);
    for (uint32_t n = 0; !status && n < built.kernels.count; n++) {
        const ScalarKernel kernel = built.kernels.items[n];
        if (!kernel.f)
            continue;
        text_printf(out, "%s module %s\n", kind == DEVICE_CODE_PTX ? "//" : ";", kernel.f->name);
        status = device_code_list(kernel, &target, out);
    }
    return status;
}

static void describe_device(const DeviceInfo *info, Text *out)
{
    static const char *const codes[] = {"none that this engine generates, so it cannot be used", "SPIR-V", "PTX"};
    const double gibibyte = 1 << 30;
    text_printf(out, "%-10s %s\n", info->label, info->name);
    text_printf(out, "  kind     %s, %u compute units\n", info->kind, info->compute_units);
    text_printf(out, "  driver   %s %s\n", info->platform, info->driver);
    text_printf(out, "  code     %s\n", codes[info->target.code]);
    text_printf(out, "  doubles  %s\n", info->target.has_doubles ? "yes" : "no");
    text_printf(out, "  division %s\n", info->rounds_division ? "correctly rounded" : "may differ in the last bits");
    text_printf(out, "  memory   %.1f GiB, and %.1f GiB in one buffer\n", (double)info->memory_bytes / gibibyte,
                (double)info->largest_buffer / gibibyte);
}

char *diderot_internal_list_devices(void)
{
    Text out = {0};
    text_printf(&out, "cpu        this machine's own processors (the default)\n");
    for (uint32_t n = 0; n < device_count(); n++)
        describe_device(device_info(device_at(n)), &out);
    if (!device_count())
        text_printf(&out, "There is no OpenCL device: %s.\n", device_absence());
    if (out.failed)
        text_free(&out);
    return out.bytes;
}
