/* Queues, and the buffers that they move data in and out of. */
#include <inttypes.h>
#include <stdlib.h>

#include "device/opencl.h"

diderot_status device_queue_new(Device *device, DeviceQueue **queue)
{
    *queue = NULL;
    const diderot_status status = opencl_check_process();
    if (status)
        return status;
    DeviceQueue *made = malloc(sizeof *made);
    if (!made)
        return fail_out_of_memory();
    cl_int code = CL_SUCCESS;
    opencl_enter();
    *made = (DeviceQueue){device, cl.CreateCommandQueue(device->context, device->id, 0, &code)};
    opencl_leave();
    if (code == CL_SUCCESS)
        *queue = made;
    else
        free(made);
    return opencl_status(device, code, "make a queue");
}

void device_queue_free(DeviceQueue *queue)
{
    if (queue && !opencl_is_inherited()) {
        cl.Finish(queue->handle);
        cl.ReleaseCommandQueue(queue->handle);
    }
    if (queue)
        charge_drop(&queue->charge);
    free(queue);
}

void device_release(DeviceQueue *queue, DeviceBuffer *buffer)
{
    if (!buffer->handle)
        return;
    if (!opencl_is_inherited())
        cl.ReleaseMemObject(buffer->handle);
    queue->reserved_bytes -= buffer->size;
    charge_set(&queue->charge, queue->reserved_bytes);
    *buffer = (DeviceBuffer){0};
}

/* Drivers may put off allocating until a buffer's first use, so this uses it, while the error can still name it. */
static cl_int allocate(DeviceQueue *queue, DeviceBuffer *fresh, DeviceBuffer old, size_t kept)
{
    cl_int code = CL_SUCCESS;
    fresh->handle = cl.CreateBuffer(queue->device->context, CL_MEM_READ_WRITE, fresh->size, NULL, &code);
    if (code != CL_SUCCESS)
        return code;
    queue->reserved_bytes += fresh->size;
    if (kept)
        code = cl.EnqueueCopyBuffer(queue->handle, old.handle, fresh->handle, 0, 0, kept, 0, NULL, NULL);
    else
        code = cl.EnqueueWriteBuffer(queue->handle, fresh->handle, CL_TRUE, 0, 1, "", 0, NULL, NULL);
    return code == CL_SUCCESS ? cl.Finish(queue->handle) : code;
}

diderot_status device_reserve(DeviceQueue *queue, DeviceBuffer *buffer, size_t size, size_t kept, const char *what)
{
    const DeviceInfo *info = &queue->device->info;
    const diderot_status status = opencl_check_process();
    if (status || size <= buffer->size)
        return status;
    if (size > info->largest_buffer && budget_has_room((double)size))
        return fail(DIDEROT_ERR_MEMORY,
                    "the device '%s' cannot hold %s: %zu bytes, but its largest buffer has %" PRIu64, info->name, what,
                    size, info->largest_buffer);
    if (!charge_set(&queue->charge, queue->reserved_bytes + size))
        return fail(DIDEROT_ERR_MEMORY, "out of memory for %s on the device: %zu bytes", what, size);
    DeviceBuffer fresh = {.size = size};
    const bool fits = queue->reserved_bytes + size <= info->memory_bytes;
    const cl_int code = fits ? allocate(queue, &fresh, *buffer, kept) : CL_MEM_OBJECT_ALLOCATION_FAILURE;
    device_release(queue, code == CL_SUCCESS ? buffer : &fresh);
    if (code != CL_SUCCESS)
        return fail(DIDEROT_ERR_MEMORY, "the device '%s' is out of memory for %s: %zu bytes (OpenCL error %d)",
                    info->name, what, size, code);
    *buffer = fresh;
    return DIDEROT_OK;
}

diderot_status device_write(DeviceQueue *queue, DeviceBuffer buffer, size_t offset, const void *bytes, size_t size)
{
    const diderot_status status = opencl_check_process();
    if (status || !size)
        return status;
    const cl_int code =
        cl.EnqueueWriteBuffer(queue->handle, buffer.handle, CL_TRUE, offset, size, bytes, 0, NULL, NULL);
    return opencl_status(queue->device, code, "receive data");
}

diderot_status device_read(DeviceQueue *queue, DeviceBuffer buffer, size_t offset, void *bytes, size_t size)
{
    const diderot_status status = opencl_check_process();
    if (status || !size)
        return status;
    const cl_int code = cl.EnqueueReadBuffer(queue->handle, buffer.handle, CL_TRUE, offset, size, bytes, 0, NULL, NULL);
    return opencl_status(queue->device, code, "return its results");
}

diderot_status device_clear(DeviceQueue *queue, DeviceBuffer buffer, size_t size)
{
    static const int32_t zero = 0;
    const diderot_status status = opencl_check_process();
    if (status || !size)
        return status;
    const cl_int code = cl.EnqueueFillBuffer(queue->handle, buffer.handle, &zero, sizeof zero, 0, size, 0, NULL, NULL);
    return opencl_status(queue->device, code, "clear a buffer");
}
