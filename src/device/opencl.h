/* The ICD loader, and what the files of this folder share. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 220
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>

#include "base/error.h"
#include "device/device.h"

#define OPENCL_FUNCTIONS(X)                                                                                            \
    X(GetPlatformIDs)                                                                                                  \
    X(GetPlatformInfo)                                                                                                 \
    X(GetDeviceIDs)                                                                                                    \
    X(GetDeviceInfo)                                                                                                   \
    X(CreateContext)                                                                                                   \
    X(CreateCommandQueue)                                                                                              \
    X(ReleaseCommandQueue)                                                                                             \
    X(CreateBuffer)                                                                                                    \
    X(ReleaseMemObject)                                                                                                \
    X(CreateProgramWithIL)                                                                                             \
    X(CreateProgramWithBinary)                                                                                         \
    X(BuildProgram)                                                                                                    \
    X(GetProgramInfo)                                                                                                  \
    X(GetProgramBuildInfo)                                                                                             \
    X(ReleaseProgram)                                                                                                  \
    X(CreateKernel)                                                                                                    \
    X(SetKernelArg)                                                                                                    \
    X(ReleaseKernel)                                                                                                   \
    X(EnqueueReadBuffer)                                                                                               \
    X(EnqueueWriteBuffer)                                                                                              \
    X(EnqueueCopyBuffer)                                                                                               \
    X(EnqueueFillBuffer)                                                                                               \
    X(EnqueueNDRangeKernel)                                                                                            \
    X(Finish)

#define OPENCL_POINTER(name) __typeof__(cl##name) *name;
extern struct OpenCl {
    OPENCL_FUNCTIONS(OPENCL_POINTER)
} cl;
#undef OPENCL_POINTER

/* Fills `cl`. Returns NULL, or why it cannot. */
const char *opencl_load(void);
/* A driver's threads do not survive `fork`, so a child must leave its parent's objects alone. */
bool opencl_is_inherited(void);
diderot_status opencl_check_process(void);

/* Drivers install signal handlers when they start and when they compile. Between these two calls signals wait, threads
 * that the driver starts inherit that, and afterwards the host has its own handlers back. */
void opencl_enter(void);
void opencl_leave(void);

/* DIDEROT_OK for CL_SUCCESS. Otherwise the message says that the device cannot do `action`. */
diderot_status opencl_status(const Device *device, cl_int code, const char *action);

struct Device {
    DeviceInfo info;
    cl_device_id id;
    cl_context context; /* NULL until it is opened */
};

struct DeviceQueue {
    Device *device;
    cl_command_queue handle;
    uint64_t reserved_bytes;
    Charge charge; /* for those */
};

struct DeviceKernel {
    Device *device;
    cl_program program;
    cl_kernel handle;
    KernelSignature signature;
    pthread_mutex_t lock; /* its arguments are shared until a launch is queued */
};
