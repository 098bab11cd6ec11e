/* A kernel built by hand gives on a device what the same steps give here. */
#include "scalar/kernels/kernel.h"
#include "../unit/check.h"
#include "device/device.h"
#include "llvm-backend/device_code.h"

enum { COUNT = 1000, THRESHOLD = 20 };
enum { SAMPLES, RESULTS, TALLY, BUFFERS };
enum { ITEMS, SCALE, VALUES };

/* results[i] = exp(scale · samples[i]) + (0 + 1 + ... + i % 8 - 1), and the tally counts samples above a threshold. */
static ScalarKernel build(Arena *arena)
{
    ScalarFunction *f = scalar_function_new(arena, "example");
    const Ref i = kernel_item(f), zero = scalar_int(f, SCALAR_I32, 0);
    kernel_when (f, scalar_binary(f, OP_LT, i, kernel_value(f, SCALAR_I32, ITEMS))) {
        const Ref at = scalar_binary(f, OP_MUL, i, scalar_int(f, SCALAR_I32, sizeof(int16_t)));
        const Ref sample = kernel_read(f, SCALAR_F32, SAMPLES, SAMPLE_I16, at);
        const Ref scaled = scalar_binary(f, OP_MUL, sample, kernel_value(f, SCALAR_F32, SCALE));
        const Local sum = kernel_local(f, scalar_unary(f, OP_EXP, scaled));
        kernel_for (f, n, zero, scalar_binary(f, OP_REM, i, scalar_int(f, SCALAR_I32, 8)))
            kernel_put(f, sum, scalar_binary(f, OP_ADD, kernel_get(f, sum), scalar_convert(f, SCALAR_F32, n)));
        kernel_store(f, RESULTS, SAMPLE_F32, scalar_binary(f, OP_ADD, at, at), kernel_get(f, sum));
        kernel_when (f, scalar_binary(f, OP_LT, scalar_number(f, SCALAR_F32, THRESHOLD), sample))
            kernel_atomic(f, ATOMIC_ADD, TALLY, zero, scalar_int(f, SCALAR_I32, 1));
    }
    return (ScalarKernel){f, {BUFFERS, VALUES}};
}

static void check_on_device(Device *device, ScalarKernel built)
{
    Text module = {0};
    DeviceKernel *kernel = NULL;
    DeviceQueue *queue = NULL;
    CHECK(device_code_generate(built, &device_info(device)->target, &module) == DIDEROT_OK);
    CHECK(device_kernel_new(device, (KernelImage){module.bytes, module.length}, built.signature, &kernel) ==
          DIDEROT_OK);
    CHECK(device_queue_new(device, &queue) == DIDEROT_OK);

    int16_t samples[COUNT];
    float results[COUNT];
    int32_t tally = -1, above = 0;
    for (int i = 0; i < COUNT; i++)
        above += (samples[i] = (int16_t)(i * 37 % 201 - 100)) > THRESHOLD;
    DeviceBuffer buffers[BUFFERS] = {0};
    const size_t sizes[BUFFERS] = {sizeof samples, sizeof results, sizeof tally};
    for (int n = 0; n < BUFFERS; n++)
        CHECK(device_reserve(queue, &buffers[n], sizes[n], 0, "the test") == DIDEROT_OK);
    CHECK(device_write(queue, buffers[SAMPLES], 0, samples, sizeof samples) == DIDEROT_OK);
    CHECK(device_clear(queue, buffers[TALLY], sizeof tally) == DIDEROT_OK);
    CHECK(device_launch(queue, kernel, COUNT, buffers, (KernelValue[]){{COUNT}, {.f32 = 0.03125F}}) == DIDEROT_OK);

    CHECK(device_reserve(queue, &buffers[RESULTS], SIZE_MAX / 2, 0, "the test") == DIDEROT_ERR_MEMORY);
    CHECK(device_reserve(queue, &buffers[RESULTS], 10 * sizeof results, sizeof results, "the test") == DIDEROT_OK);
    CHECK(device_read(queue, buffers[RESULTS], 0, results, sizeof results) == DIDEROT_OK);
    CHECK(device_read(queue, buffers[TALLY], 0, &tally, sizeof tally) == DIDEROT_OK);
    CHECK(tally == above);
    for (int i = 0; i < COUNT; i++)
        CHECK_NEAR(results[i], exp(samples[i] / 32.0) + (i % 8) * (i % 8 - 1) / 2.0, 2e-5);

    for (int n = 0; n < BUFFERS; n++)
        device_release(queue, &buffers[n]);
    device_queue_free(queue);
    device_kernel_free(kernel);
    text_free(&module);
}

int main(void)
{
    jmp_buf out_of_memory;
    Arena arena = {.out_of_memory = &out_of_memory};
    if (setjmp(out_of_memory))
        return 1;
    Device *device = NULL;
    CHECK(device_open(ANY_DEVICE, &device) == DIDEROT_OK);
    check_on_device(device, build(&arena));
    arena_free(&arena);
    return 0;
}
