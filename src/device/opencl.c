#include "device/opencl.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct OpenCl cl;
static pid_t loading_process;

const char *opencl_load(void)
{
    void *loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!loader) {
        static char reason[512];
        snprintf(reason, sizeof reason, "the OpenCL loader is missing or broken (%s)", dlerror());
        return reason;
    }
    bool is_whole = true;
#define OPENCL_LOOKUP(name) is_whole &= (cl.name = (__typeof__(cl.name))dlsym(loader, "cl" #name)) != NULL;
    OPENCL_FUNCTIONS(OPENCL_LOOKUP)
#undef OPENCL_LOOKUP
    loading_process = getpid();
    return is_whole ? NULL : "the OpenCL loader, libOpenCL.so.1, is older than OpenCL 2.1";
}

bool opencl_is_inherited(void) { return loading_process && loading_process != getpid(); }

diderot_status opencl_check_process(void)
{
    if (opencl_is_inherited())
        return fail(DIDEROT_ERR_STATE, "OpenCL cannot be used in a process that was forked after its first use");
    return DIDEROT_OK;
}

diderot_status opencl_status(const Device *device, cl_int code, const char *action)
{
    if (code == CL_SUCCESS)
        return DIDEROT_OK;
    const bool lacks_memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY;
    return fail(lacks_memory ? DIDEROT_ERR_MEMORY : DIDEROT_ERR_RUN, "the device '%s' cannot %s: %s (OpenCL error %d)",
                device->info.name, action,
                lacks_memory                  ? "out of memory"
                : code == CL_OUT_OF_RESOURCES ? "out of resources"
                                              : "its driver refuses",
                code);
}
