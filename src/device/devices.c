/* Finding the devices, and what each supports. */
#include <stdio.h>
#include <string.h>

#include "device/opencl.h"

enum { MOST_PLATFORMS = 16, MOST_DEVICES = 64, NVIDIA_VENDOR = 0x10DE, AMD_VENDOR = 0x1002 };

static Device devices[MOST_DEVICES];
static uint32_t count;
static const char *absence;

/* A field that the driver does not know stays 0. */
#define ASK(id, name, field) cl.GetDeviceInfo(id, name, sizeof(field), &(field), NULL)

static void ask_text(cl_device_id id, cl_device_info name, char *text, size_t size)
{
    char whole[1024] = "";
    cl.GetDeviceInfo(id, name, sizeof whole - 1, whole, NULL);
    const char *start = whole + strspn(whole, " ");
    size_t length = strnlen(start, size - 1);
    while (length && start[length - 1] == ' ')
        length--;
    memcpy(text, start, length);
    text[length] = 0;
}

/* Our code has 64-bit addresses, and shares its data with the host byte for byte. */
static DeviceCodeKind code_for(cl_device_id id, cl_uint vendor, const char *platform)
{
    cl_uint address_bits = 0;
    cl_bool is_little_endian = false, is_available = false;
    char languages[1024];
    ASK(id, CL_DEVICE_ADDRESS_BITS, address_bits);
    ASK(id, CL_DEVICE_ENDIAN_LITTLE, is_little_endian);
    ASK(id, CL_DEVICE_AVAILABLE, is_available);
    ask_text(id, CL_DEVICE_IL_VERSION, languages, sizeof languages);
    if (address_bits != 64 || !is_little_endian || !is_available)
        return DEVICE_CODE_NONE;
    if (strstr(languages, "SPIR-V"))
        return DEVICE_CODE_SPIRV;
    return vendor == NVIDIA_VENDOR && strstr(platform, "NVIDIA") ? DEVICE_CODE_PTX : DEVICE_CODE_NONE;
}

static void describe(cl_platform_id platform, cl_device_id id, DeviceInfo *info)
{
    cl_device_type type = 0;
    cl_device_fp_config floats = 0, doubles = 0;
    cl_uint vendor = 0;
    cl.GetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof info->platform - 1, info->platform, NULL);
    ask_text(id, CL_DEVICE_NAME, info->name, sizeof info->name);
    ask_text(id, CL_DRIVER_VERSION, info->driver, sizeof info->driver);
    ASK(id, CL_DEVICE_TYPE, type);
    ASK(id, CL_DEVICE_VENDOR_ID, vendor);
    ASK(id, CL_DEVICE_SINGLE_FP_CONFIG, floats);
    ASK(id, CL_DEVICE_DOUBLE_FP_CONFIG, doubles);
    ASK(id, CL_DEVICE_MAX_COMPUTE_UNITS, info->compute_units);
    ASK(id, CL_DEVICE_GLOBAL_MEM_SIZE, info->memory_bytes);
    ASK(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, info->largest_buffer);
    info->kind = type & CL_DEVICE_TYPE_GPU ? "GPU" : type & CL_DEVICE_TYPE_CPU ? "CPU" : "accelerator";
    info->rounds_division = floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    const bool has_wide_warps = type & CL_DEVICE_TYPE_GPU && vendor == AMD_VENDOR;
    info->target = (DeviceTarget){code_for(id, vendor, info->platform), doubles != 0, has_wide_warps ? 64 : 32};
}

static void add_devices(cl_platform_id platform)
{
    cl_device_id ids[MOST_DEVICES];
    cl_uint found = 0;
    if (cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, ids, &found) != CL_SUCCESS)
        return;
    for (cl_uint i = 0; i < found && count < MOST_DEVICES; i++, count++) {
        devices[count] = (Device){.id = ids[i]};
        snprintf(devices[count].info.label, sizeof devices[count].info.label, "opencl:%u", count);
        describe(platform, ids[i], &devices[count].info);
    }
}

static void find_devices(void)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint found = 0;
    opencl_enter();
    absence = opencl_load();
    if (!absence && cl.GetPlatformIDs(MOST_PLATFORMS, platforms, &found) == CL_SUCCESS)
        for (cl_uint i = 0; i < found && i < MOST_PLATFORMS; i++)
            add_devices(platforms[i]);
    opencl_leave();
    if (!absence && !count)
        absence = found ? "the installed OpenCL drivers find no device" : "no OpenCL driver is installed";
}

uint32_t device_count(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_devices);
    return count;
}

Device *device_at(uint32_t number) { return number < device_count() ? &devices[number] : NULL; }
const DeviceInfo *device_info(const Device *device) { return &device->info; }
const char *device_absence(void) { return device_count() ? NULL : absence; }

static int merit(const DeviceInfo *info)
{
    return info->target.code == DEVICE_CODE_NONE ? 0 : 1 + (strcmp(info->kind, "GPU") == 0);
}

static Device *best_device(void)
{
    Device *best = devices;
    for (Device *device = devices; device < devices + count; device++)
        best = merit(&device->info) > merit(&best->info) ? device : best;
    return best;
}

diderot_status device_open(int32_t number, Device **device)
{
    if (!device_count())
        return fail(DIDEROT_ERR_RUN, "there is no OpenCL device: %s", absence);
    Device *chosen = number == ANY_DEVICE ? best_device() : device_at((uint32_t)number);
    if (!chosen)
        return fail(DIDEROT_ERR_ARGUMENT, "there is no device opencl:%d; the last that 'diderot devices' lists is %u",
                    number, count - 1);
    if (chosen->info.target.code == DEVICE_CODE_NONE)
        return fail(DIDEROT_ERR_RUN, "the device '%s' takes neither 64-bit SPIR-V nor PTX from its driver, %s %s",
                    chosen->info.name, chosen->info.platform, chosen->info.driver);
    const diderot_status status = opencl_check_process();
    if (status)
        return status;
    cl_int code = CL_SUCCESS;
    opencl_enter();
    if (!chosen->context)
        chosen->context = cl.CreateContext(NULL, 1, &chosen->id, NULL, NULL, &code);
    opencl_leave();
    *device = chosen;
    return opencl_status(chosen, code, "start");
}
