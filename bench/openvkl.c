/* probes.diderot on Open VKL, through the interface that -width names: 1, 4, 8 or 16 lanes, or 0 for streams.
 * Its constants are the inputs -filter and -gradient, each 0 or 1: Open VKL's cubic filter is Catmull-Rom.
 * Lines are taken in tiles, as a renderer would take them. */
#include "teem/common.h"

#include <openvkl/openvkl.h>

#include <openvkl/device/openvkl.h>

enum { MOST_LANES = 64 };
#define INLINE static inline __attribute__((always_inline))

typedef struct {
    VKLSampler sampler;
    Vec across, down, stride;
    int side, steps;
    bool gradient;
} Job;

static VKLSampler sampler_new(const Nrrd *image, bool cubic)
{
    vklInit();
    VKLDevice device = vklNewDevice("cpu");
    require(device, "Open VKL has no CPU device");
    vklDeviceSetInt(device, "numThreads", 1);
    vklCommitDevice(device);
    VKLVolume volume = vklNewVolume(device, "structuredRegular");
    vklSetVec3i(volume, "dimensions", image->axis[0].size, image->axis[1].size, image->axis[2].size);
    vklSetData(volume, "data",
               vklNewData(device, nrrdElementNumber(image), VKL_FLOAT, image->data, VKL_DATA_SHARED_BUFFER, 0));
    vklCommit(volume);
    VKLSampler sampler = vklNewSampler(volume);
    vklSetInt(sampler, "filter", cubic ? VKL_FILTER_CUBIC : VKL_FILTER_LINEAR);
    vklSetInt(sampler, "gradientFilter", cubic ? VKL_FILTER_CUBIC : VKL_FILTER_LINEAR);
    vklCommit(sampler);
    require(vklDeviceGetLastErrorCode(device) == VKL_NO_ERROR, vklDeviceGetLastErrorMsg(device));
    return sampler;
}

/* Packets keep each coordinate of all lanes together, and streams keep each point together. */
INLINE int slot(int lanes, int lane, int axis) { return lanes == MOST_LANES ? 3 * lane + axis : axis * lanes + lane; }

INLINE void sample_values(const VKLSampler *sampler, int lanes, const int *valid, const void *points, float *values)
{
    switch (lanes) {
    case 1: *values = vklComputeSample(sampler, points, 0, 0); break;
    case 4: vklComputeSample4(valid, sampler, points, values, 0, NULL); break;
    case 8: vklComputeSample8(valid, sampler, points, values, 0, NULL); break;
    case 16: vklComputeSample16(valid, sampler, points, values, 0, NULL); break;
    default: vklComputeSampleN(sampler, lanes, points, values, 0, NULL);
    }
}

INLINE void sample_gradients(const VKLSampler *sampler, int lanes, const int *valid, const void *points, void *out)
{
    switch (lanes) {
    case 1: *(vkl_vec3f *)out = vklComputeGradient(sampler, points, 0, 0); break;
    case 4: vklComputeGradient4(valid, sampler, points, out, 0, NULL); break;
    case 8: vklComputeGradient8(valid, sampler, points, out, 0, NULL); break;
    case 16: vklComputeGradient16(valid, sampler, points, out, 0, NULL); break;
    default: vklComputeGradientN(sampler, lanes, points, out, 0, NULL);
    }
}

INLINE void run_tile(const Job *job, int lanes, int columns, int row, int col, float *image)
{
    _Alignas(64) float points[3 * MOST_LANES] = {0}, strides[3 * MOST_LANES] = {0};
    _Alignas(64) float out[3 * MOST_LANES] = {0}, total[MOST_LANES] = {0};
    _Alignas(64) int valid[MOST_LANES];
    for (int lane = 0; lane < lanes; lane++) {
        const int u = col + lane % columns, v = row + lane / columns;
        const Vec offset = along(scale(u, job->across), v, job->down);
        const double start[3] = {offset.x, offset.y, offset.z};
        const double stride[3] = {job->stride.x, job->stride.y, job->stride.z};
        for (int axis = 0; axis < 3; axis++) {
            points[slot(lanes, lane, axis)] = fmod(start[axis], 248) + 4.03125;
            strides[slot(lanes, lane, axis)] = stride[axis];
        }
        valid[lane] = -1;
    }
    for (int n = 0; n < job->steps; n++) {
        if (job->gradient) {
            sample_gradients(&job->sampler, lanes, valid, points, out);
            for (int i = 0; i < lanes; i++)
                total[i] += out[slot(lanes, i, 0)] + 2 * out[slot(lanes, i, 1)] + 3 * out[slot(lanes, i, 2)];
        } else {
            sample_values(&job->sampler, lanes, valid, points, out);
            for (int i = 0; i < lanes; i++)
                total[i] += out[i];
        }
        for (int i = 0; i < 3 * lanes; i++) {
            const float x = points[i] + strides[i];
            points[i] = x >= 252 ? x - 248 : x;
        }
    }
    for (int lane = 0; lane < lanes; lane++)
        image[(row + lane / columns) * job->side + col + lane % columns] = total[lane];
}

INLINE void run(const Job *job, int lanes, int columns, float *image)
{
    for (int row = 0; row < job->side; row += lanes / columns)
        for (int col = 0; col < job->side; col += columns)
            run_tile(job, lanes, columns, row, col, image);
}

int main(int argc, char **argv)
{
    (void)argc;
    const Nrrd *vol = image_input(argv, "-vol");
    require(vol->type == nrrdTypeFloat && vol->dim == 3, "the volume must hold floats");
    const Vec none = {0, 0, 0};
    const Job job = {
        .sampler = sampler_new(vol, real_input(argv, "-filter", 0)),
        .across = vec_input(argv, "-across", none),
        .down = vec_input(argv, "-down", none),
        .stride = vec_input(argv, "-stride", none),
        .side = real_input(argv, "-side", 0),
        .steps = real_input(argv, "-steps", 0),
        .gradient = real_input(argv, "-gradient", 0),
    };
    require(job.side > 0 && job.side % 8 == 0, "-side must be a multiple of 8");
    float *image = allocate(job.side * job.side, sizeof *image);

    const double start = seconds();
    switch ((int)real_input(argv, "-width", 0)) {
    case 1: run(&job, 1, 1, image); break;
    case 4: run(&job, 4, 2, image); break;
    case 8: run(&job, 8, 4, image); break;
    case 16: run(&job, 16, 4, image); break;
    default: run(&job, MOST_LANES, 8, image);
    }
    report(start);
    save("total.nrrd", image, nrrdTypeFloat, SIZES(job.side, job.side));
    free(image);
}
