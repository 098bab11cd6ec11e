/* OpenCL devices: finding them, their memory, and launching kernels. docs/devices.md shows how the parts fit.
 *
 * The ICD loader is opened at the first call, so the library works without one. Devices and kernels may be shared
 * between threads; a queue and its buffers belong to one thread at a time. */
#pragma once

#include <diderot/diderot.h>

#include "base/device_target.h"

typedef struct {
    char label[24]; /* as the option `device` names it */
    char name[128], platform[128], driver[128];
    const char *kind; /* "GPU", "CPU" or "accelerator" */
    DeviceTarget target;
    bool rounds_division; /* float division and square roots are correctly rounded */
    uint32_t compute_units;
    uint64_t memory_bytes, largest_buffer;
} DeviceInfo;

typedef struct Device Device;

/* Devices last as long as the process. */
uint32_t device_count(void);
Device *device_at(uint32_t number);
const DeviceInfo *device_info(const Device *device);
/* Why there is no device at all. */
const char *device_absence(void);

enum { ANY_DEVICE = -1 };
/* Readies a device that can run our code. ANY_DEVICE is the first such GPU, or else the first of any kind. */
diderot_status device_open(int32_t number, Device **device);

/* ---- Kernels ---- */

typedef struct DeviceKernel DeviceKernel;

typedef struct {
    const char *bytes;
    size_t size;
    bool is_binary; /* from device_kernel_binary; otherwise it is the SPIR-V or PTX that the device takes */
} KernelImage;

/* Launches the kernel once with no buffers and all values 0, so that the driver finishes compiling it. */
diderot_status device_kernel_new(Device *device, KernelImage image, KernelSignature signature, DeviceKernel **kernel);
/* Appends the driver's own form of the kernel. Returns false if there is none. */
bool device_kernel_binary(const DeviceKernel *kernel, Text *out);
void device_kernel_free(DeviceKernel *kernel);

/* ---- Queues and buffers. Commands run in order. ---- */

typedef struct DeviceQueue DeviceQueue;

/* Starts zeroed, which is an empty buffer. */
typedef struct {
    void *handle;
    size_t size;
} DeviceBuffer;

diderot_status device_queue_new(Device *device, DeviceQueue **queue);
/* Free its buffers first. */
void device_queue_free(DeviceQueue *queue);

/* Makes the buffer at least `size` bytes long, and keeps its first `kept`. A failure leaves it as it was, and its
 * message names `what` the buffer is for. */
diderot_status device_reserve(DeviceQueue *queue, DeviceBuffer *buffer, size_t size, size_t kept, const char *what);
void device_release(DeviceQueue *queue, DeviceBuffer *buffer);

/* These two return when the host's memory is no longer in use. */
diderot_status device_write(DeviceQueue *queue, DeviceBuffer buffer, size_t offset, const void *bytes, size_t size);
diderot_status device_read(DeviceQueue *queue, DeviceBuffer buffer, size_t offset, void *bytes, size_t size);
/* Sets the first `size` bytes, a multiple of 4, to 0. */
diderot_status device_clear(DeviceQueue *queue, DeviceBuffer buffer, size_t size);

/* Queues `items` work-items, rounded up to whole groups. A buffer that the kernel writes must appear only once. */
diderot_status device_launch(DeviceQueue *queue, DeviceKernel *kernel, size_t items, const DeviceBuffer *buffers,
                             const KernelValue *values);
