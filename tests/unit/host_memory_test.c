/* Probes read only their image, however it lies in the host's memory, and skipping follows changes to it. */
#include <diderot/diderot.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

#define OK(call) CHECK_TEXT((call) == DIDEROT_OK ? "" : diderot_error_message(), "")

enum { SIZE = 8, POSITIONS = 2 * SIZE + 1 };

/* Each strand probes one position, so most vectors are wholly inside and take the direct path. */
static const char lattice[] = "#version 1.0\n"
                              "input image(3)[] v;\n"
                              "strand S(int k, int j, int i) {\n"
                              "  vec3 p = 0.4999*[i, j, k] - [0.001, 0.001, 0.001];\n"
                              "  output vec3 x = [(tent ⊛ v)(p), (ctmr ⊛ v)(p), (c4hexic ⊛ v)(p)];\n"
                              "  update { stabilize; }\n"
                              "}\n"
                              "initially [ S(k, j, i) | k in 0..16, j in 0..16, i in 0..16 ];\n";

static const float *run(diderot_world *world, diderot_array **output)
{
    OK(diderot_world_start(world));
    OK(diderot_world_run(world, 0, NULL));
    OK(diderot_world_output(world, NULL, output));
    return diderot_array_data(*output);
}

static void store(char *to, diderot_sample_type type, int value)
{
    if (type == DIDEROT_UINT8)
        *to = (char)value;
    else if (type == DIDEROT_INT16)
        memcpy(to, &(int16_t){(int16_t)value}, sizeof(int16_t));
    else
        memcpy(to, &(float){(float)value}, sizeof(float));
}

/* The image is the ramp i + 2j + 3k, which every kernel reproduces inside. Its highest byte is the last before an
 * unreadable page, or its lowest the first after one. */
static void probe_against_a_guard(diderot_program *program, diderot_sample_type type, const int64_t strides[3],
                                  int64_t sample_bytes, bool at_end)
{
    int64_t lowest = 0, span = sample_bytes;
    for (int axis = 0; axis < 3; axis++) {
        lowest += strides[axis] < 0 ? strides[axis] * (SIZE - 1) : 0;
        span += llabs(strides[axis]) * (SIZE - 1);
    }
    const int64_t page = sysconf(_SC_PAGESIZE), usable = (span + page - 1) / page * page;
    char *memory =
        mmap(NULL, (size_t)(usable + 2 * page), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(memory != MAP_FAILED && mprotect(memory + page, (size_t)usable, PROT_READ | PROT_WRITE) == 0);
    char *data = memory + page + (at_end ? usable - span : 0) - lowest;
    for (int n = 0; n < SIZE * SIZE * SIZE; n++) {
        const int i = n % SIZE, j = n / SIZE % SIZE, k = n / SIZE / SIZE;
        store(data + i * strides[0] + j * strides[1] + k * strides[2], type, i + 2 * j + 3 * k);
    }

    diderot_array *image = NULL, *output = NULL;
    diderot_world *world = NULL;
    OK(diderot_array_wrap(data, type, 3, (const int64_t[]){SIZE, SIZE, SIZE}, strides, NULL, NULL, &image));
    OK(diderot_world_new(program, (const char *const[]){"tile=1x1", NULL}, &world));
    OK(diderot_world_set_array(world, "v", image));
    const float *values = run(world, &output);
    for (int n = 0; n < POSITIONS * POSITIONS * POSITIONS; n++) {
        const int index[3] = {n % POSITIONS, n / POSITIONS % POSITIONS, n / POSITIONS / POSITIONS};
        double ramp = 0, margin = SIZE;
        for (int axis = 0; axis < 3; axis++) {
            const double x = 0.4999 * index[axis] - 0.001;
            ramp += (axis + 1) * x;
            margin = fmin(margin, fmin(x, SIZE - 1 - x));
        }
        for (int support = 1; support <= 3 && margin > support - 1; support++)
            CHECK_NEAR(values[3 * n + support - 1], ramp, 1e-3);
    }
    diderot_array_free(output);
    diderot_array_free(image);
    diderot_world_free(world);
    munmap(memory, (size_t)(usable + 2 * page));
}

static void test_layouts(void)
{
    static const struct {
        diderot_sample_type type;
        int64_t bytes;
    } samples[] = {{DIDEROT_UINT8, 1}, {DIDEROT_INT16, 2}, {DIDEROT_FLOAT32, 4}};
    static const int64_t layouts[][3] = {
        {1, 8, 64}, {64, 8, 1}, {1, -8, 64}, {1, 8, -64}, {-1, 8, 64}, {3, 24, 192}, {1, 8, INT64_C(700) << 20},
    };
    diderot_program *program = NULL;
    OK(diderot_compile(lattice, "lattice", NULL, &program));
    for (size_t s = 0; s < sizeof samples / sizeof *samples; s++)
        for (size_t l = 0; l < sizeof layouts / sizeof *layouts; l++) {
            const int64_t bytes = samples[s].bytes;
            const int64_t strides[3] = {layouts[l][0] * bytes, layouts[l][1] * bytes, layouts[l][2] * bytes};
            probe_against_a_guard(program, samples[s].type, strides, bytes, true);
            probe_against_a_guard(program, samples[s].type, strides, bytes, false);
        }
    diderot_program_free(program);
}

/* Flipped, its first row is the last in memory, and is shorter than a load. */
static void test_idle_lanes(void)
{
    static const char source[] = "#version 1.0\n"
                                 "input image(2)[] v;\n"
                                 "strand S(int i) { output real x = (tent ⊛ v)([0.5, 7.5 + i]) if i == 1 else 0;\n"
                                 "                  update { stabilize; } }\n"
                                 "initially [ S(i) | i in 0..7 ];\n";
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED && mprotect(memory + page, page, PROT_NONE) == 0);
    memset(memory, 9, page);
    diderot_program *program = NULL;
    diderot_world *world = NULL;
    diderot_array *image = NULL, *output = NULL;
    OK(diderot_compile(source, "narrow", NULL, &program));
    OK(diderot_world_new(program, NULL, &world));
    OK(diderot_array_wrap(memory + page - 2, DIDEROT_UINT8, 2, (const int64_t[]){2, 16}, (const int64_t[]){1, -2}, NULL,
                          NULL, &image));
    OK(diderot_world_set_array(world, "v", image));
    CHECK(run(world, &output)[1] == 9);
    diderot_array_free(output);
    diderot_array_free(image);
    diderot_world_free(world);
    diderot_program_free(program);
    munmap(memory, 2 * page);
}

static void test_skipping_sees_changes(void)
{
    static const char source[] = "#version 1.0\n"
                                 "input image(3)[] v;\n"
                                 "field#0(3)[] F = tent ⊛ v;\n"
                                 "strand S(int i) {\n"
                                 "  output real peak = 0;\n"
                                 "  real t = 0.25;\n"
                                 "  update {\n"
                                 "    if (inside([t, i, 9], F)) peak = max(peak, F([t, i, 9]));\n"
                                 "    t += 0.25;\n"
                                 "    if (t > 16) stabilize;\n"
                                 "  }\n"
                                 "}\n"
                                 "initially [ S(i) | i in 0..15 ];\n";
    static uint8_t samples[16][16][16];
    diderot_program *program = NULL;
    diderot_world *world = NULL;
    diderot_array *image = NULL, *output = NULL;
    OK(diderot_compile(source, "peak", NULL, &program));
    OK(diderot_world_new(program, NULL, &world));
    OK(diderot_array_wrap(samples, DIDEROT_UINT8, 3, (const int64_t[]){16, 16, 16}, NULL, NULL, NULL, &image));
    OK(diderot_world_set_array(world, "v", image));
    for (int value = 0; value <= 200; value += 100) {
        samples[6][5][9] = (uint8_t)value;
        diderot_array_changed(image);
        CHECK(run(world, &output)[5] == (float)value);
        diderot_array_free(output);
    }
    diderot_array_free(image);
    diderot_world_free(world);
    diderot_program_free(program);
}

int main(void)
{
    test_layouts();
    test_idle_lanes();
    test_skipping_sees_changes();
    return 0;
}
