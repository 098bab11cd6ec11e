/* Runs a kernel of render.cl: host mip|vr-lite render.cl DEVICE_NUMBER [inputs]. It prints the wall time of what the
 * engine counts too: sending the volume, the kernel, and fetching the picture. */
#define CL_TARGET_OPENCL_VERSION 220
#include <CL/cl.h>

#include "../teem/common.h"

enum { MOST = 64, GROUP_WIDTH = 8, GROUP_HEIGHT = 4 };

typedef struct {
    cl_float4 eye, ahead, right, down, to_light, to_index[3];
    cl_int4 size;
    float pixel, near, far, step;
    float lo, hi, unit, background;
    int width, height;
} Scene;

static cl_float4 to_float4(Vec v) { return (cl_float4){{(float)v.x, (float)v.y, (float)v.z}}; }
static void succeed(cl_int code) { require(code == CL_SUCCESS, "an OpenCL call failed"); }

static double wall_seconds(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Numbered as `diderot devices` does. */
static cl_device_id find_device(unsigned long number)
{
    cl_platform_id platforms[MOST];
    cl_device_id devices[MOST];
    cl_uint platform_count = 0, count = 0;
    succeed(clGetPlatformIDs(MOST, platforms, &platform_count));
    for (cl_uint i = 0, more = 0; i < platform_count && count < MOST; i++, count += more)
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MOST - count, devices + count, &more) != CL_SUCCESS)
            more = 0;
    require(number < count, "there is no such device");
    return devices[number];
}

static Scene make_scene(char **argv, const Nrrd *volume, bool is_mip)
{
    const Camera mip = {{116, -500, 124}, {116, 128, 124}, {0, 0, 1}, 20, 360, 400, 180, 0.5};
    const Camera vr_lite = {{290, 330, 800}, {-4, -110, 755}, {0, 0, 1}, 18, 400, 320, 125, 0.5};
    const Camera c = camera_input(argv, is_mip ? mip : vr_lite);
    const Field f = field_new(volume, gageKindScl, KERNELS(nrrdKernelTent), ITEMS(gageSclValue));
    const double *matrix = f.context->shape->ItoWSubInv;
    const unsigned *size = f.context->shape->size;
    return (Scene){to_float4(index_point(&f, c.eye)),
                   to_float4(c.ahead),
                   to_float4(c.right),
                   to_float4(c.down),
                   to_float4(c.to_light),
                   {to_float4(vec(matrix)), to_float4(vec(matrix + 3)), to_float4(vec(matrix + 6))},
                   {{size[0], size[1], size[2]}},
                   c.pixel,
                   c.near,
                   c.far,
                   c.step,
                   real_input(argv, "-lo", 350),
                   real_input(argv, "-hi", 750),
                   real_input(argv, "-unit", 1),
                   real_input(argv, "-background", 0),
                   c.width,
                   c.height};
}

static cl_kernel build(cl_context context, cl_device_id device, const char *path, const char *name, int sample)
{
    static const char *const types[nrrdTypeLast] = {
        [nrrdTypeUChar] = "uchar", [nrrdTypeShort] = "short", [nrrdTypeUShort] = "ushort", [nrrdTypeFloat] = "float"};
    static char source[1 << 16], log[1 << 16];
    FILE *file = fopen(path, "r");
    require(file && fread(source, 1, sizeof source - 1, file) && !fclose(file), "cannot read the kernels");
    require(types[sample], "the kernels do not take this type of sample");
    char options[64];
    snprintf(options, sizeof options, "-cl-fast-relaxed-math -DSample=%s", types[sample]);
    cl_program program = clCreateProgramWithSource(context, 1, (const char *[]){source}, NULL, NULL);
    const cl_int code = clBuildProgram(program, 1, &device, options, NULL, NULL);
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log - 1, log, NULL);
    require(code == CL_SUCCESS, log);
    return clCreateKernel(program, name, NULL);
}

static void launch(cl_command_queue queue, cl_kernel kernel, cl_mem volume, cl_mem image, const Scene *scene,
                   Scene size)
{
    const size_t group[] = {GROUP_WIDTH, GROUP_HEIGHT};
    const size_t items[] = {(size.width + group[0] - 1) / group[0] * group[0],
                            (size.height + group[1] - 1) / group[1] * group[1]};
    succeed(clSetKernelArg(kernel, 0, sizeof(cl_mem), (const void *)&volume));
    succeed(clSetKernelArg(kernel, 1, sizeof(cl_mem), (const void *)&image));
    succeed(clSetKernelArg(kernel, 2, sizeof *scene, scene));
    succeed(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, items, group, 0, NULL, NULL));
    succeed(clFinish(queue));
}

int main(int argc, char **argv)
{
    require(argc > 3, "usage: host mip|vr-lite render.cl DEVICE_NUMBER -vol FILE");
    const bool is_mip = strcmp(argv[1], "mip") == 0;
    const Nrrd *volume = image_input(argv, "-vol");
    const Scene scene = make_scene(argv, volume, is_mip);
    cl_device_id device = find_device(strtoul(argv[3], NULL, 10));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_kernel kernel = build(context, device, argv[2], is_mip ? "mip" : "vr_lite", volume->type);
    launch(queue, kernel, NULL, NULL, &(Scene){0}, scene); /* a driver may compile at the first launch */

    const double start = wall_seconds();
    const size_t volume_bytes = nrrdElementNumber(volume) * nrrdElementSize(volume);
    const size_t image_bytes = (size_t)scene.width * scene.height * (is_mip ? 1 : 4) * sizeof(float);
    float *pixels = allocate(image_bytes, 1);
    cl_mem samples = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, volume_bytes, volume->data, NULL);
    cl_mem image = clCreateBuffer(context, CL_MEM_WRITE_ONLY, image_bytes, NULL, NULL);
    require(samples && image, "out of memory on the device");
    launch(queue, kernel, samples, image, &scene, scene);
    succeed(clEnqueueReadBuffer(queue, image, CL_TRUE, 0, image_bytes, pixels, 0, NULL, NULL));
    printf("%.6f\n", wall_seconds() - start);
    if (is_mip)
        save("brightest.nrrd", pixels, nrrdTypeFloat, SIZES(scene.width, scene.height));
    else
        save("rgba.nrrd", pixels, nrrdTypeFloat, SIZES(4, scene.width, scene.height));
    free(pixels);
}
