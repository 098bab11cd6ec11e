/* The library as a host sees it, through the public header alone. */
#include <diderot/diderot.h>
#include <pthread.h>
#include <unistd.h>

#include "check.h"

#define OK(call) check_status(__LINE__, call, DIDEROT_OK, "")
#define FAILS(call, status, part) check_status(__LINE__, call, status, part)
#define OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SIZES(...) ((const int64_t[]){__VA_ARGS__})

static void check_status(int line, diderot_status found, diderot_status expected, const char *part)
{
    if (found != expected) {
        fprintf(stderr, "expected status %d, found %d: %s\n", expected, found, diderot_error_message());
        check_fail(__FILE__, line, "status");
    }
    check_text(__FILE__, line, "the message", diderot_error_message(), part, false);
}

static diderot_program *compile(const char *source, const char *const *options)
{
    diderot_program *program = NULL;
    OK(diderot_compile(source, "test", options, &program));
    return program;
}

/* The world is left with the only reference to its program. */
static diderot_world *world_of(const char *source, const char *const *options)
{
    diderot_program *program = compile(source, options);
    diderot_world *world = NULL;
    OK(diderot_world_new(program, NULL, &world));
    diderot_program_free(program);
    return world;
}

static void start_and_run(diderot_world *world)
{
    OK(diderot_world_start(world));
    OK(diderot_world_run(world, 0, NULL));
}

static diderot_status set_numbers(diderot_world *world, const char *input, const double *values, size_t rank,
                                  const int64_t *shape)
{
    diderot_array *array = NULL;
    OK(diderot_array_wrap(values, DIDEROT_FLOAT64, rank, shape, NULL, NULL, NULL, &array));
    const diderot_status status = diderot_world_set_array(world, input, array);
    diderot_array_free(array);
    return status;
}

typedef struct {
    char text[512];
} Log;

static void append(void *context, const char *text, size_t length)
{
    Log *log = context;
    const size_t used = strlen(log->text);
    CHECK(used + length < sizeof log->text);
    memcpy(log->text + used, text, length);
    log->text[used + length] = 0;
}

static void count_call(void *counter) { ++*(int *)counter; }

/* ---- Images in the host's memory ---- */

enum { NX = 5, NY = 4 };

/* The tent kernel reproduces a linear function, so on samples 10 i + j the answer is exact. */
static const char sampler[] = "#version 1.0\n"
                              "input image(2)[] img;\n"
                              "input real gain = 1;\n"
                              "field#0(2)[] F = tent ⊛ img;\n"
                              "strand S(int i, int j) {\n"
                              "  output real out = 0;\n"
                              "  update { out = gain * F([i + 0.5, j + 0.25]); stabilize; }\n"
                              "}\n"
                              "initially [ S(i, j) | i in 0..2, j in 0..1 ];\n";

static void fill_ramp(float *first, int64_t i_step, int64_t j_step)
{
    for (int i = 0; i < NX; i++)
        for (int j = 0; j < NY; j++)
            first[(i * i_step) + (j * j_step)] = (float)((10 * i) + j);
}

static void check_samples(diderot_world *world, double gain, double offset)
{
    float out[3][2];
    start_and_run(world);
    OK(diderot_world_output_into(world, "out", out, sizeof out, NULL));
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 2; j++)
            CHECK_NEAR(out[i][j], gain * ((10 * (i + 0.5)) + j + 0.25 + offset), 1e-4);
}

static void test_memory_orders(diderot_program *program)
{
    const struct {
        int64_t first, i_step, j_step;
    } layouts[] = {{0, NY, 1}, {0, 1, NX}, {(NX - 1) * 2 * NY, -2 * NY, 2}}; /* C, Fortran, a mirrored view */
    for (size_t n = 0; n < 3; n++) {
        float samples[2 * NX * NY] = {0};
        float *first = samples + layouts[n].first;
        fill_ramp(first, layouts[n].i_step, layouts[n].j_step);
        const int64_t *strides = SIZES(4 * layouts[n].i_step, 4 * layouts[n].j_step);
        diderot_array *image = NULL;
        diderot_world *world = NULL;
        OK(diderot_array_wrap(first, DIDEROT_FLOAT32, 2, SIZES(NX, NY), n ? strides : NULL, NULL, NULL, &image));
        CHECK(diderot_array_data(image) == first);
        CHECK(memcmp(diderot_array_strides(image), strides, 2 * sizeof *strides) == 0);
        OK(diderot_world_new(program, NULL, &world));
        OK(diderot_world_set_array(world, "img", image));
        check_samples(world, 1, 0);
        diderot_world_free(world);
        diderot_array_free(image);
    }
}

static void test_changes_compile_nothing(diderot_program *program)
{
    float samples[NX * NY];
    fill_ramp(samples, NY, 1);
    int releases = 0;
    diderot_array *image = NULL;
    diderot_world *world = NULL;
    OK(diderot_array_wrap(samples, DIDEROT_FLOAT32, 2, SIZES(NX, NY), NULL, count_call, &releases, &image));
    OK(diderot_world_new(program, NULL, &world));
    OK(diderot_world_set_array(world, "img", image));
    CHECK(diderot_program_specialization_count(program) == 0);
    check_samples(world, 1, 0);
    CHECK(!diderot_world_stats(world)->cache_hit);

    OK(diderot_world_set_text(world, "gain", "-2.5"));
    check_samples(world, -2.5, 0);
    for (int i = 0; i < NX * NY; i++)
        samples[i] += 100;
    diderot_array_changed(image);
    check_samples(world, -2.5, 100);

    const double shifted[9] = {1, 0, -1, 0, 1, 0, 0, 0, 1}; /* sample i now lies at x = i - 1 */
    double affine[9] = {0};
    CHECK(diderot_array_affine(image, affine) == 0);
    OK(diderot_array_set_affine(image, 2, shifted));
    CHECK(diderot_array_affine(image, affine) == 2);
    for (int i = 0; i < 9; i++)
        CHECK(affine[i] == shifted[i]);
    check_samples(world, -2.5, 110);

    const diderot_stats *stats = diderot_world_stats(world);
    CHECK(diderot_program_specialization_count(program) == 1 && stats->cache_hit);
    CHECK(stats->steps == 1 && stats->strands == 6 && stats->run_seconds > 0 && stats->compile_seconds > 0);
    diderot_array_free(image);
    CHECK(releases == 0);
    diderot_world_free(world);
    CHECK(releases == 1);
}

typedef struct {
    diderot_program *program;
    diderot_array *image;
    double gain;
} Task;

static void *sample_on_thread(void *argument)
{
    const Task *task = argument;
    diderot_world *world = NULL;
    CHECK_TEXT(diderot_error_message(), "");
    OK(diderot_world_new(task->program, OPTIONS("lanes=1", "threads=2"), &world));
    OK(diderot_world_set_array(world, "img", task->image));
    OK(set_numbers(world, "gain", &task->gain, 0, NULL));
    check_samples(world, task->gain, 0);
    CHECK(diderot_world_stats(world)->lanes == 1);
    diderot_world_free(world);
    return NULL;
}

static void test_threads_share_a_program(diderot_program *program)
{
    enum { THREADS = 4 };
    float samples[NX * NY];
    fill_ramp(samples, NY, 1);
    diderot_array *image = NULL;
    OK(diderot_array_wrap(samples, DIDEROT_FLOAT32, 2, SIZES(NX, NY), NULL, NULL, NULL, &image));
    FAILS(diderot_world_start(NULL), DIDEROT_ERR_ARGUMENT, "NULL"); /* which the threads must not see */
    const uint64_t before = diderot_program_specialization_count(program);
    pthread_t threads[THREADS];
    Task tasks[THREADS];
    for (int i = 0; i < THREADS; i++) {
        tasks[i] = (Task){program, image, i + 2};
        CHECK(pthread_create(&threads[i], NULL, sample_on_thread, &tasks[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    CHECK(diderot_program_specialization_count(program) == before + 1);
    diderot_array_free(image);
}

static void test_world_survives_errors(diderot_program *program)
{
    float samples[NX * NY];
    fill_ramp(samples, NY, 1);
    diderot_world *world = NULL;
    diderot_array *image = NULL;
    diderot_array *out = NULL;
    FAILS(diderot_world_new(program, OPTIONS("double"), &world), DIDEROT_ERR_ARGUMENT, "when compiling");
    OK(diderot_world_new(program, NULL, &world));
    FAILS(diderot_world_run(world, 0, NULL), DIDEROT_ERR_STATE, "not started");
    FAILS(diderot_world_output(world, "out", &out), DIDEROT_ERR_STATE, "not started");
    FAILS(diderot_world_start(world), DIDEROT_ERR_INPUT, "img");
    CHECK(diderot_world_active_count(world) == 0 && diderot_world_stable_count(world) == 0);

    OK(diderot_array_wrap(samples, DIDEROT_FLOAT32, 2, SIZES(NX, NY), NULL, NULL, NULL, &image));
    OK(diderot_world_set_array(world, "img", image));
    OK(diderot_world_set_text(world, "gain", "3"));
    FAILS(diderot_world_set_text(world, "gian", "2"), DIDEROT_ERR_INPUT, "did you mean 'gain'?");
    FAILS(diderot_world_set_text(world, "opacity", "2"), DIDEROT_ERR_INPUT, "its inputs are img, gain");
    FAILS(diderot_world_set_text(world, "gain", "2x"), DIDEROT_ERR_INPUT, "expected a number, found '2x'");
    FAILS(diderot_world_set_text(world, "img", "absent.nrrd"), DIDEROT_ERR_FILE, "absent.nrrd");
    FAILS(set_numbers(world, "img", (double[]){1, 2}, 1, SIZES(2)), DIDEROT_ERR_INPUT, "img");
    check_samples(world, 3, 0);

    size_t size = 0;
    float small[5] = {7};
    FAILS(diderot_world_output(world, "uot", &out), DIDEROT_ERR_ARGUMENT, "did you mean 'out'?");
    FAILS(diderot_world_output_into(world, NULL, small, sizeof small, &size), DIDEROT_ERR_ARGUMENT, "needs 24 bytes");
    CHECK(!out && size == 24 && small[0] == 7);
    check_samples(world, 3, 0);
    diderot_world_free(world);
    diderot_array_free(image);
}

static void test_files(diderot_program *program)
{
    char folder[] = "api-test-XXXXXX";
    CHECK(mkdtemp(folder) && chdir(folder) == 0);
    float samples[NX * NY];
    fill_ramp(samples, NY, 1);
    diderot_array *image = NULL;
    OK(diderot_array_wrap(samples, DIDEROT_FLOAT32, 2, SIZES(NX, NY), NULL, NULL, NULL, &image));
    OK(diderot_array_set_affine(image, 2, (double[]){1, 0, -1, 0, 1, 0, 0, 0, 1}));
    FAILS(diderot_array_save(image, "absent/ramp.nrrd"), DIDEROT_ERR_FILE, "absent");
    OK(diderot_array_save(image, "ramp.nrrd"));
    diderot_array_free(image);
    OK(diderot_array_load("ramp.nrrd", &image));
    CHECK(diderot_array_shape(image)[0] == NX && diderot_array_affine(image, NULL) == 2);
    diderot_array_free(image);

    diderot_world *world = NULL;
    OK(diderot_world_new(program, OPTIONS("stats=stats.json"), &world));
    OK(diderot_world_set_text(world, "img", "ramp.nrrd"));
    check_samples(world, 1, 10);
    CHECK(diderot_world_stats(world)->load_seconds > 0);
    diderot_world_free(world);
    char stats[512] = {0};
    FILE *file = fopen("stats.json", "r");
    CHECK(file && fread(stats, 1, sizeof stats - 1, file) > 0 && fclose(file) == 0);
    CHECK_CONTAINS(stats, "\"strands\": 6,");
    CHECK(remove("stats.json") == 0 && remove("ramp.nrrd") == 0 && chdir("..") == 0 && remove(folder) == 0);
}

/* ---- Values ---- */

static const char echo[] = "#version 1.0\n"
                           "input bool flag (\"a switch\") = true;\n"
                           "input int count = -3;\n"
                           "input real ratio = 0.5;\n"
                           "input tensor[2,3] m = [[1, 2, 3], [4, 5, 6]];\n"
                           "input string label = \"none\";\n"
                           "input vec2{} points;\n"
                           "strand S(int i) {\n"
                           "  output bool{2} pair = {flag, !flag};\n"
                           "  output vec2{} first = {};\n"
                           "  update {\n"
                           "    if (i == 0) print(flag, \" \", count, \" \", ratio, \" \", m, \" \", label);\n"
                           "    foreach (vec2 p in points) if (length(first) < i) first = first @ p;\n"
                           "    stabilize;\n"
                           "  }\n"
                           "}\n"
                           "initially { S(i) | i in 0..2 };\n";

static void test_reflection(const diderot_program *program)
{
    CHECK(diderot_program_input_count(program) == 6 && !diderot_program_input(program, 6));
    CHECK(diderot_program_output_count(program) == 2 && !diderot_program_output(program, 2));
    CHECK(diderot_program_grid_rank(program) == 0);
    const diderot_variable *flag = diderot_program_input(program, 0);
    CHECK_TEXT(flag->name, "flag");
    CHECK_TEXT(flag->description, "a switch");
    CHECK(flag->kind == DIDEROT_KIND_BOOL && *(const uint8_t *)diderot_array_data(flag->default_value) == 1);
    const diderot_variable *m = diderot_program_input(program, 3);
    CHECK_TEXT(m->type, "tensor[2,3]");
    CHECK_TEXT(m->default_text, "[[1, 2, 3], [4, 5, 6]]");
    CHECK(!m->description && m->rank == 2 && m->shape[0] == 2 && m->shape[1] == 3);
    CHECK(diderot_array_rank(m->default_value) == 2 && ((const float *)diderot_array_data(m->default_value))[4] == 5);
    const diderot_variable *points = diderot_program_input(program, 5);
    CHECK(points->is_dynamic && points->kind == DIDEROT_KIND_REAL && points->shape[0] == 2 && !points->default_text);
    CHECK_TEXT(diderot_program_output(program, 1)->name, "first");
}

static void check_echo(diderot_world *world, const char *expected)
{
    Log log = {0};
    diderot_world_on_print(world, append, &log);
    start_and_run(world);
    diderot_world_on_print(world, NULL, NULL);
    CHECK_TEXT(log.text, expected);
}

static void test_text_values(diderot_world *world)
{
    check_echo(world, "true -3 0.5 [[1,2,3],[4,5,6]] none");
    OK(diderot_world_set_text(world, "flag", "No"));
    OK(diderot_world_set_text(world, "count", " -2147483648 "));
    OK(diderot_world_set_text(world, "ratio", "-inf"));
    OK(diderot_world_set_text(world, "m", "[6, 5, 4] 3 2 25e-2"));
    OK(diderot_world_set_text(world, "label", " 100%s, \"so\""));
    static const char *const wrong[][3] = {
        {"flag", "maybe", "expected true or false, found 'maybe'"},
        {"count", "1.5", "expected an integer, found '1.5'"},
        {"count", "2147483648", "fits in 32 bits"},
        {"count", "99999999999999999999", "fits in 32 bits"},
        {"count", "", "expected 1 value, found 0"},
        {"ratio", "1,5", "expected a number, found '1,5'"},
        {"ratio", "1e39", "fits in 32 bits"},
        {"ratio", "1e999", "fits in 32 bits"},
        {"m", "1 2 3", "input 'm' (tensor[2,3]): expected 6 values, found 3"},
        {"m", "9 9 9 9 9 x", "found 'x'"},
        {"points", "", "the name of a file"},
    };
    for (size_t i = 0; i < sizeof wrong / sizeof wrong[0]; i++)
        FAILS(diderot_world_set_text(world, wrong[i][0], wrong[i][1]), DIDEROT_ERR_INPUT, wrong[i][2]);
    check_echo(world, "false -2147483648 -inf [[6,5,4],[3,2,0.25]]  100%s, \"so\"");
}

static void test_array_values(diderot_world *world)
{
    const double numbers[] = {7, 8, 9, 10, 11, 12};
    OK(diderot_world_set_text(world, "label", ""));
    OK(set_numbers(world, "flag", numbers, 0, NULL));
    OK(set_numbers(world, "count", numbers, 0, NULL));
    OK(set_numbers(world, "ratio", numbers + 1, 1, SIZES(1)));
    OK(set_numbers(world, "m", numbers, 2, SIZES(2, 3)));
    FAILS(set_numbers(world, "m", numbers, 2, SIZES(3, 2)), DIDEROT_ERR_INPUT,
          "(2, 3), found an array of shape (3, 2)");
    FAILS(set_numbers(world, "count", (double[]){2.5}, 0, NULL), DIDEROT_ERR_INPUT, "found 2.5");
    FAILS(set_numbers(world, "count", (double[]){NAN}, 0, NULL), DIDEROT_ERR_INPUT, "an integer");
    FAILS(set_numbers(world, "label", numbers, 0, NULL), DIDEROT_ERR_INPUT, "expected text");
    check_echo(world, "true 7 8 [[7,8,9],[10,11,12]] ");
}

static void test_values(void)
{
    static const double points[] = {1, 2, 3, 4, 5, 6};
    diderot_program *program = compile(echo, NULL);
    diderot_world *world = NULL;
    test_reflection(program);
    OK(diderot_world_new(program, NULL, &world));
    OK(set_numbers(world, "points", points, 2, SIZES(3, 2)));
    test_text_values(world);
    test_array_values(world);

    diderot_array *pairs = NULL;
    diderot_array *firsts = NULL;
    FAILS(diderot_world_output(world, NULL, &pairs), DIDEROT_ERR_ARGUMENT, "its outputs are pair, first");
    FAILS(diderot_world_output_into(world, "first", NULL, 0, NULL), DIDEROT_ERR_ARGUMENT, "dynamic sequence");
    OK(diderot_world_output(world, "pair", &pairs));
    OK(diderot_world_output(world, "first", &firsts));
    diderot_program_free(program);
    diderot_world_free(world); /* Outputs outlive both. */

    CHECK(diderot_array_sample_type(pairs) == DIDEROT_UINT8 && !diderot_array_offsets(pairs, NULL, NULL));
    CHECK(memcmp(diderot_array_data(pairs), (uint8_t[]){1, 0, 1, 0, 1, 0}, 6) == 0);
    size_t rank = 0;
    const int64_t *shape = NULL;
    const int64_t *offsets = diderot_array_offsets(firsts, &rank, &shape);
    CHECK(rank == 1 && shape[0] == 3 && memcmp(offsets, SIZES(0, 0, 1, 3), 4 * sizeof *offsets) == 0);
    CHECK(diderot_array_shape(firsts)[0] == 3 && diderot_array_shape(firsts)[1] == 2);
    for (int i = 0; i < 6; i++)
        CHECK(((const float *)diderot_array_data(firsts))[i] == ((float[]){1, 2, 1, 2, 3, 4})[i]);
    diderot_array_free(pairs);
    diderot_array_free(firsts);
}

/* ---- Running ---- */

/* Strand i stabilizes in step `steps + i`, or never if `steps` is negative. */
static const char counter[] = "#version 1.0\n"
                              "input int steps = 1;\n"
                              "input int divisor = 1;\n"
                              "strand S(int i) {\n"
                              "  output int n = 0;\n"
                              "  update { n += 1 / divisor; if (steps > 0 && n == steps + i) stabilize; }\n"
                              "}\n"
                              "initially [ S(i) | i in 0..3 ];\n";

static void check_counts(diderot_world *world, const int64_t *expected)
{
    int64_t counts[4];
    OK(diderot_world_output_into(world, "n", counts, sizeof counts, NULL));
    CHECK(memcmp(counts, expected, sizeof counts) == 0);
}

static void test_steps(diderot_world *world)
{
    uint64_t steps = 0;
    OK(diderot_world_start(world));
    OK(diderot_world_run(world, 2, &steps));
    CHECK(steps == 2 && diderot_world_active_count(world) == 2 && diderot_world_stable_count(world) == 2);
    check_counts(world, SIZES(1, 2, 2, 2));
    OK(diderot_world_run(world, 0, &steps));
    CHECK(steps == 2 && diderot_world_stats(world)->steps == 4);
    check_counts(world, SIZES(1, 2, 3, 4));
    OK(diderot_world_run(world, 0, &steps));
    CHECK(steps == 0);

    OK(diderot_world_set_text(world, "divisor", "0"));
    OK(diderot_world_start(world));
    FAILS(diderot_world_run(world, 0, NULL), DIDEROT_ERR_RUN, "test:6:");
    FAILS(diderot_world_run(world, 0, NULL), DIDEROT_ERR_STATE, "start it");
    OK(diderot_world_set_text(world, "divisor", "1"));
}

typedef struct {
    diderot_world *world;
    int calls;
} Canceller;

static void *cancel(void *world)
{
    diderot_world_cancel(world);
    return NULL;
}

static void cancel_from_a_thread(void *context, const diderot_progress *progress)
{
    Canceller *canceller = context;
    canceller->calls++;
    CHECK(progress->fraction >= 0 && progress->fraction <= 1);
    FAILS(diderot_world_start(canceller->world), DIDEROT_ERR_STATE, "callback");
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, cancel, canceller->world) == 0);
    pthread_join(thread, NULL);
}

static void test_cancelling(diderot_world *world)
{
    Canceller canceller = {.world = world};
    OK(diderot_world_set_text(world, "steps", "-1"));
    OK(diderot_world_start(world));
    diderot_world_on_progress(world, cancel_from_a_thread, &canceller);
    FAILS(diderot_world_run(world, 0, NULL), DIDEROT_CANCELLED, "cancel");
    CHECK(canceller.calls > 0 && diderot_world_active_count(world) == 4);
    diderot_world_on_progress(world, NULL, NULL);

    OK(diderot_world_set_text(world, "steps", "5"));
    OK(diderot_world_start(world));
    diderot_world_cancel(world);
    FAILS(diderot_world_run(world, 0, NULL), DIDEROT_CANCELLED, "cancel");
    OK(diderot_world_run(world, 0, NULL));
    check_counts(world, SIZES(5, 6, 7, 8));
}

static void test_warnings(void)
{
    Log log = {0};
    diderot_world *world = world_of(sampler, NULL);
    static const double too_small[] = {1, 2, 3, 4};
    OK(set_numbers(world, "img", too_small, 2, SIZES(2, 2)));
    diderot_world_on_warning(world, append, &log);
    start_and_run(world);
    CHECK_CONTAINS(log.text, "test:7:");
    diderot_world_free(world);
}

/* ---- Compiling, and bad arguments ---- */

static void test_diagnostics(void)
{
    static const char wrong[] = "#version 1.0\n"
                                "strand S(int i) { output real α = beta; update { stabilize; } }\n"
                                "initially [ S(i) | i in 0..1 ];\n";
    diderot_program *program = NULL;
    diderot_diagnostics *diagnostics = NULL;
    FAILS(diderot_compile_with_diagnostics(wrong, "wrong", NULL, &program, &diagnostics), DIDEROT_ERR_COMPILE,
          "wrong:2:35: error: ");
    const diderot_diagnostic *first = diderot_diagnostics_get(diagnostics, 0);
    CHECK(!program && first && first->severity == DIDEROT_SEVERITY_ERROR && first->line == 2 && first->column == 35);
    CHECK(first->end == first->begin + 4 && strncmp(wrong + first->begin, "beta", 4) == 0);
    CHECK_CONTAINS(first->message, "beta");
    CHECK_CONTAINS(first->text, "^~~~\n");
    CHECK(!diderot_diagnostics_get(diagnostics, diderot_diagnostics_count(diagnostics)));
    diderot_diagnostics_free(diagnostics);

    const char *without_version = strchr(counter, '\n');
    OK(diderot_compile_with_diagnostics(without_version, NULL, NULL, &program, &diagnostics));
    diderot_program_free(program);
    first = diderot_diagnostics_get(diagnostics, 0);
    CHECK(first && first->severity == DIDEROT_SEVERITY_WARNING);
    CHECK_CONTAINS(first->text, "<source>:");
    diderot_diagnostics_free(diagnostics);

    FAILS(diderot_compile_with_diagnostics(counter, NULL, OPTIONS("treads=2"), &program, &diagnostics),
          DIDEROT_ERR_ARGUMENT, "did you mean 'threads'?");
    CHECK(!program && !diagnostics);
}

static void test_bad_arguments(diderot_world *world)
{
    const float sample = 0;
    diderot_program *program = NULL;
    diderot_world *other = NULL;
    diderot_array *array = NULL;
    const diderot_status results[] = {
        diderot_compile(NULL, NULL, NULL, &program),
        diderot_compile(counter, NULL, NULL, NULL),
        diderot_world_new(NULL, NULL, &other),
        diderot_world_set_text(NULL, "steps", "1"),
        diderot_world_set_text(world, NULL, "1"),
        diderot_world_set_text(world, "steps", NULL),
        diderot_world_set_array(world, "steps", NULL),
        diderot_world_run(NULL, 0, NULL),
        diderot_world_output(NULL, "n", &array),
        diderot_world_output(world, "n", NULL),
        diderot_world_output_into(NULL, "n", NULL, 0, NULL),
        diderot_array_load(NULL, &array),
        diderot_array_save(NULL, "never.nrrd"),
        diderot_array_set_affine(NULL, 1, NULL),
        diderot_array_wrap(NULL, DIDEROT_FLOAT32, 1, SIZES(1), NULL, NULL, NULL, &array),
        diderot_array_wrap(&sample, DIDEROT_FLOAT32, 1, NULL, NULL, NULL, NULL, &array),
        diderot_array_wrap(&sample, DIDEROT_FLOAT32, 1, SIZES(-1), NULL, NULL, NULL, &array),
        diderot_array_wrap(&sample, DIDEROT_FLOAT32, 99, SIZES(1), NULL, NULL, NULL, &array),
    };
    for (size_t i = 0; i < sizeof results / sizeof results[0]; i++)
        CHECK_NEAR(results[i], DIDEROT_ERR_ARGUMENT, 0);
    CHECK(!program && !other && !array);

    OK(diderot_array_wrap(&sample, DIDEROT_FLOAT32, 1, SIZES(1), NULL, NULL, NULL, &array));
    FAILS(diderot_array_set_affine(array, 2, (double[9]){0}), DIDEROT_ERR_ARGUMENT, "found 2");
    FAILS(diderot_array_set_affine(array, 1, (double[]){1, 0, 5, 1}), DIDEROT_ERR_ARGUMENT, "last row");
    FAILS(diderot_array_set_affine(array, 1, (double[]){NAN, 0, 0, 1}), DIDEROT_ERR_ARGUMENT, "(0, 0)");
    diderot_array_free(array);

    CHECK(!diderot_array_data(NULL) && !diderot_array_shape(NULL) && !diderot_array_retain(NULL));
    CHECK(!diderot_program_input(NULL, 0) && !diderot_world_stats(NULL) && !diderot_world_active_count(NULL));
    diderot_world_cancel(NULL);
    diderot_world_free(NULL);
    diderot_program_free(NULL);
    diderot_array_free(NULL);
    diderot_diagnostics_free(NULL);
}

int main(void)
{
    diderot_program *program = compile(sampler, NULL);
    test_changes_compile_nothing(program);
    test_memory_orders(program);
    test_threads_share_a_program(program);
    test_world_survives_errors(program);
    test_files(program);
    diderot_program_free(program);

    diderot_world *world = world_of(counter, OPTIONS("long-int"));
    test_bad_arguments(world);
    test_steps(world);
    test_cancelling(world);
    diderot_world_free(world);

    test_values();
    test_warnings();
    test_diagnostics();
    return 0;
}
