/* A layer for the ICD loader that makes a device worse than it is, as these variables say:
 *   FAULT_ALLOCATION=N   every allocation from the Nth on fails
 *   FAULT_NO_DOUBLES=1   it has no doubles
 *   FAULT_LARGEST=N      its largest buffer has N bytes
 *   FAULT_GARBLE=N       each fetch of at least N bytes brings rubbish
 *   FAULT_REPORT=N       (no fault) each transfer of at least N bytes is reported on stderr */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

static cl_icd_dispatch driver, layer;

static size_t setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtoul(text, NULL, 10) : 0;
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *code)
{
    static size_t count;
    if (!setting("FAULT_ALLOCATION") || ++count < setting("FAULT_ALLOCATION"))
        return driver.clCreateBuffer(context, flags, size, host, code);
    *code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return NULL;
}

static cl_int describe(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *used)
{
    const cl_int code = driver.clGetDeviceInfo(device, name, size, value, used);
    if (value && name == CL_DEVICE_DOUBLE_FP_CONFIG && setting("FAULT_NO_DOUBLES"))
        memset(value, 0, size);
    if (value && name == CL_DEVICE_MAX_MEM_ALLOC_SIZE && setting("FAULT_LARGEST"))
        *(cl_ulong *)value = setting("FAULT_LARGEST");
    return code;
}

static void report(const char *what, size_t size)
{
    if (setting("FAULT_REPORT") && size >= setting("FAULT_REPORT"))
        fprintf(stderr, "%s %zu\n", what, size);
}

static cl_int send(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size, const void *host,
                   cl_uint count, const cl_event *after, cl_event *event)
{
    report("sent", size);
    return driver.clEnqueueWriteBuffer(queue, buffer, blocks, offset, size, host, count, after, event);
}

static cl_int fetch(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size, void *host,
                    cl_uint count, const cl_event *after, cl_event *event)
{
    report("fetched", size);
    const cl_int code = driver.clEnqueueReadBuffer(queue, buffer, blocks, offset, size, host, count, after, event);
    if (setting("FAULT_GARBLE") && size >= setting("FAULT_GARBLE"))
        memset(host, 0x58, size);
    return code;
}

EXPORTED cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                               size_t *param_value_size_ret)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof version))
        return CL_INVALID_VALUE;
    if (param_value)
        memcpy(param_value, &version, sizeof version);
    if (param_value_size_ret)
        *param_value_size_ret = sizeof version;
    return CL_SUCCESS;
}

EXPORTED cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch, cl_uint *num_entries_ret,
                            const cl_icd_dispatch **layer_dispatch_ret)
{
    const size_t known = sizeof driver / sizeof(void *), count = num_entries < known ? num_entries : known;
    memcpy(&driver, target_dispatch, count * sizeof(void *));
    layer = driver;
    layer.clCreateBuffer = create_buffer;
    layer.clGetDeviceInfo = describe;
    layer.clEnqueueWriteBuffer = send;
    layer.clEnqueueReadBuffer = fetch;
    *num_entries_ret = (cl_uint)count;
    *layer_dispatch_ret = &layer;
    return CL_SUCCESS;
}
