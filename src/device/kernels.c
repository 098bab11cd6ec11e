/* Building kernels and launching them. */
#include <stdlib.h>

#include "device/opencl.h"

static diderot_status fail_to_build(const DeviceKernel *kernel, cl_int code)
{
    const diderot_status status = opencl_status(kernel->device, code, "compile the program");
    size_t size = 0;
    cl.GetProgramBuildInfo(kernel->program, kernel->device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        cl.GetProgramBuildInfo(kernel->program, kernel->device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    if (log && *log)
        error_set("%s\n%.2000s", error_message(), log);
    free(log);
    return status;
}

static diderot_status build(DeviceKernel *kernel, KernelImage image)
{
    const Device *device = kernel->device;
    cl_int code = CL_SUCCESS;
    if (image.is_binary || device->info.target.code == DEVICE_CODE_PTX)
        kernel->program = cl.CreateProgramWithBinary(device->context, 1, &device->id, &image.size,
                                                     (const unsigned char **)&image.bytes, NULL, &code);
    else
        kernel->program = cl.CreateProgramWithIL(device->context, image.bytes, image.size, &code);
    if (code != CL_SUCCESS)
        return opencl_status(device, code, "load the program");
    const char *options = device->info.rounds_division ? "-cl-fp32-correctly-rounded-divide-sqrt" : "";
    code = cl.BuildProgram(kernel->program, 1, &device->id, options, NULL, NULL);
    if (code != CL_SUCCESS)
        return fail_to_build(kernel, code);
    kernel->handle = cl.CreateKernel(kernel->program, KERNEL_SYMBOL, &code);
    return opencl_status(device, code, "load the program");
}

/* `buffers` and `values` may be NULL, for zeros. */
static cl_int enqueue(cl_command_queue queue, DeviceKernel *kernel, size_t items, const DeviceBuffer *buffers,
                      const KernelValue *values)
{
    const KernelSignature signature = kernel->signature;
    const size_t group = kernel->device->info.target.group_size, total = (items + group - 1) / group * group;
    cl_int code = CL_SUCCESS;
    pthread_mutex_lock(&kernel->lock);
    for (cl_uint i = 0; i < signature.buffer_count && code == CL_SUCCESS; i++)
        code = cl.SetKernelArg(kernel->handle, i, sizeof(cl_mem), &(cl_mem){buffers ? buffers[i].handle : NULL});
    for (cl_uint i = 0; i < signature.value_count && code == CL_SUCCESS; i++)
        code = cl.SetKernelArg(kernel->handle, signature.buffer_count + i, sizeof(KernelValue),
                               values ? &values[i] : &(KernelValue){0});
    if (code == CL_SUCCESS)
        code = cl.EnqueueNDRangeKernel(queue, kernel->handle, 1, NULL, &total, &group, 0, NULL, NULL);
    pthread_mutex_unlock(&kernel->lock);
    return code;
}

/* PoCL compiles at the first launch, and once more for a wide one. */
static diderot_status warm_up(DeviceKernel *kernel)
{
    enum { WIDE_LAUNCH = 1 << 16 };
    cl_int code = CL_SUCCESS;
    cl_command_queue queue = cl.CreateCommandQueue(kernel->device->context, kernel->device->id, 0, &code);
    if (code != CL_SUCCESS)
        return opencl_status(kernel->device, code, "make a queue");
    code = enqueue(queue, kernel, WIDE_LAUNCH, NULL, NULL);
    if (code == CL_SUCCESS)
        code = cl.Finish(queue);
    cl.ReleaseCommandQueue(queue);
    return opencl_status(kernel->device, code, "launch a kernel");
}

diderot_status device_kernel_new(Device *device, KernelImage image, KernelSignature signature, DeviceKernel **kernel)
{
    *kernel = NULL;
    diderot_status status = opencl_check_process();
    if (status)
        return status;
    DeviceKernel *made = malloc(sizeof *made);
    if (!made)
        return fail_out_of_memory();
    *made = (DeviceKernel){.device = device, .signature = signature, .lock = PTHREAD_MUTEX_INITIALIZER};
    opencl_enter();
    status = build(made, image);
    status = status ? status : warm_up(made);
    opencl_leave();
    if (status)
        device_kernel_free(made);
    else
        *kernel = made;
    return status;
}

bool device_kernel_binary(const DeviceKernel *kernel, Text *out)
{
    size_t size = 0;
    opencl_enter();
    cl.GetProgramInfo(kernel->program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    char *bytes = size ? malloc(size) : NULL;
    const bool has_binary =
        bytes && cl.GetProgramInfo(kernel->program, CL_PROGRAM_BINARIES, sizeof bytes, (void *)&bytes, NULL) == 0;
    opencl_leave();
    if (has_binary)
        text_append(out, bytes, size);
    free(bytes);
    return has_binary && !out->failed;
}

void device_kernel_free(DeviceKernel *kernel)
{
    if (kernel && kernel->handle && !opencl_is_inherited())
        cl.ReleaseKernel(kernel->handle);
    if (kernel && kernel->program && !opencl_is_inherited())
        cl.ReleaseProgram(kernel->program);
    free(kernel);
}

diderot_status device_launch(DeviceQueue *queue, DeviceKernel *kernel, size_t items, const DeviceBuffer *buffers,
                             const KernelValue *values)
{
    const diderot_status status = opencl_check_process();
    if (status || !items)
        return status;
    return opencl_status(queue->device, enqueue(queue->handle, kernel, items, buffers, values), "launch a kernel");
}
