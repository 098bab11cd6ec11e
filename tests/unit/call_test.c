/* Calls between a host and a program, in both directions. */
#include <diderot/call.h>
#include <stdatomic.h>

#include "check.h"

#define OK(call) CHECK_TEXT((call) ? diderot_error_message() : "", "")
#define FAILS(call, status, part) (CHECK((call) == (status)), CHECK_CONTAINS(diderot_error_message(), part))
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define ARRAY(data, type, ...)                                                                                         \
    wrap(data, DIDEROT_##type, (sizeof((int64_t[]){0, __VA_ARGS__}) / sizeof(int64_t)) - 1,                            \
         &(int64_t[]){0, __VA_ARGS__}[1])
#define PROVIDE(world, function, signature, context)                                                                   \
    diderot_world_set_function(world, #function, signature, (diderot_c_function *)(function), context)

enum { CALLS = 5000 };

static diderot_array *wrap(const void *data, diderot_sample_type type, size_t rank, const int64_t *shape)
{
    diderot_array *array = NULL;
    OK(diderot_array_wrap(data, type, rank, shape, NULL, NULL, NULL, &array));
    return array;
}

static diderot_world *new_world(const char *source, const char *const *options)
{
    diderot_program *program = NULL;
    diderot_world *world = NULL;
    OK(diderot_compile(source, "test", options, &program));
    OK(diderot_world_new(program, NULL, &world));
    diderot_program_free(program);
    return world;
}

static double value_at(const diderot_array *array, size_t n)
{
    const void *data = diderot_array_data(array);
    switch (diderot_array_sample_type(array)) {
    case DIDEROT_FLOAT32: return ((const float *)data)[n];
    case DIDEROT_FLOAT64: return ((const double *)data)[n];
    case DIDEROT_INT32: return ((const int32_t *)data)[n];
    case DIDEROT_INT64: return (double)((const int64_t *)data)[n];
    default: return ((const uint8_t *)data)[n];
    }
}

static diderot_array *result;

/* Frees the arguments, of which the second or both may be NULL, and leaves `result`. */
static diderot_status call(diderot_world *world, const char *name, diderot_array *first, diderot_array *second)
{
    diderot_array_free(result);
    const diderot_status status =
        diderot_world_call(world, name, (size_t)!!first + !!second, (diderot_array *[]){first, second}, &result);
    diderot_array_free(first);
    diderot_array_free(second);
    return status;
}

/* ---- The host calls ---- */

static const char library[] = "#version 2.0\n"
                              "input real gain = 2;\n"
                              "input string mode = \"plain\";\n"
                              "function vec2 scale(real s, vec2 v) = gain*s*v;\n"
                              "field(2)[] bowl(p) = gain*p•p;\n"
                              "var slope = ∇bowl;\n"
                              "function int share(int n, bool is_half) = 60/n/(2 if is_half else 1);\n"
                              "function bool is_loud() = mode == \"loud\";\n"
                              "function int squares(int n) { int[] all = {i*i | i in 1..n}; return sum(all @ all); }\n"
                              "function int say(int n) { print(n, \";\"); return n; }\n"
                              "function int count(real[] s) = length(s);\n"
                              "function real same<dim d>(tensor[d] v) = |v|;\n";

static void test_reflection(void)
{
    diderot_program *program = NULL;
    OK(diderot_compile(library, NULL, NULL, &program));
    CHECK(diderot_program_function_count(program) == 7 && !diderot_program_function(program, 7));
    const diderot_function *scale = diderot_program_function(program, 0), *slope = diderot_program_function(program, 2);
    CHECK_TEXT(scale->signature, "vec2(real, vec2)");
    CHECK_TEXT(scale->parameters[1]->name, "v");
    CHECK(!scale->is_field && !scale->is_extern && scale->parameter_count == 2 && scale->result->shape[0] == 2);
    CHECK_TEXT(slope->signature, "vec2(vec2)");
    CHECK(slope->is_field);
    diderot_program_free(program);
}

static void test_batches(const char *const *options)
{
    static double factors[CALLS];
    static int16_t divisors[CALLS];
    for (int n = 0; n < CALLS; n++) {
        factors[n] = n;
        divisors[n] = (int16_t)(n % 7 - 8);
    }
    diderot_world *world = new_world(library, options);
    OK(diderot_world_start(world));
    OK(diderot_world_set_text(world, "gain", "100")); /* not until the next start */
    OK(call(world, "scale", ARRAY(factors, FLOAT64, 50, 100), ARRAY(((float[]){1, -3}), FLOAT32, 2)));
    CHECK(diderot_array_rank(result) == 3 && diderot_array_shape(result)[1] == 100);
    for (size_t n = 0; n < CALLS; n++)
        CHECK(value_at(result, 2 * n) == 2 * factors[n] && value_at(result, (2 * n) + 1) == -6 * factors[n]);
    OK(call(world, "share", ARRAY(divisors, INT16, CALLS), ARRAY(&(float){0.5F}, FLOAT32, )));
    for (size_t n = 0; n < CALLS; n++)
        CHECK((int)value_at(result, n) == 60 / divisors[n] / 2);
    divisors[4321] = divisors[2345] = 0;
    FAILS(call(world, "share", ARRAY(divisors, INT16, CALLS), ARRAY(&(float){0}, FLOAT32, )), DIDEROT_ERR_RUN,
          "division by zero, at call 2345");
    OK(call(world, "is_loud", NULL, NULL));
    CHECK(diderot_array_rank(result) == 0 && value_at(result, 0) == 0);
    diderot_world_free(world);
}

static void gather_print(void *context, const char *text, size_t length) { strncat(context, text, length); }

static void test_a_library(void)
{
    diderot_world *world = new_world(library, NULL);
    FAILS(call(world, "is_loud", NULL, NULL), DIDEROT_ERR_STATE, "start");
    OK(diderot_world_set_text(world, "mode", "loud"));
    OK(diderot_world_start(world));
    FAILS(diderot_world_run(world, 0, NULL), DIDEROT_ERR_STATE, "no strand");
    FAILS(diderot_world_output(world, NULL, &result), DIDEROT_ERR_ARGUMENT, "no output");
    OK(call(world, "is_loud", NULL, NULL));
    CHECK(value_at(result, 0) == 1);
    OK(call(world, "slope", ARRAY(((int32_t[]){3, 4}), INT32, 2), NULL));
    CHECK(value_at(result, 0) == 12 && value_at(result, 1) == 16);
    OK(call(world, "slope", ARRAY(NULL, FLOAT32, 0, 2), NULL));
    CHECK(diderot_array_shape(result)[0] == 0);

    static int32_t lengths[CALLS];
    for (int n = 0; n < CALLS; n++)
        lengths[n] = n % 1000; /* enough garbage to be collected on the way */
    OK(call(world, "squares", ARRAY(lengths, INT32, CALLS), NULL));
    for (size_t n = 0; n < CALLS; n++)
        CHECK(value_at(result, n) == (double)lengths[n] * (lengths[n] + 1) * (2 * lengths[n] + 1) / 3);
    char printed[32] = "";
    diderot_world_on_print(world, gather_print, printed);
    OK(call(world, "say", ARRAY(lengths, INT32, 3), NULL));
    CHECK_TEXT(printed, "0;1;2;");

    FAILS(call(world, "scal", NULL, NULL), DIDEROT_ERR_ARGUMENT, "did you mean 'scale'");
    FAILS(call(world, "scale", NULL, NULL), DIDEROT_ERR_ARGUMENT, "takes 2 arguments");
    FAILS(call(world, "count", NULL, NULL), DIDEROT_ERR_ARGUMENT, "real[]");
    FAILS(call(world, "same", NULL, NULL), DIDEROT_ERR_ARGUMENT, "generic");
    FAILS(call(world, "slope", ARRAY(lengths, INT32, 2, 3), NULL), DIDEROT_ERR_ARGUMENT, "(..., 2), found (2, 3)");
    FAILS(call(world, "scale", ARRAY(lengths, INT32, 3), ARRAY(lengths, INT32, 4, 2)), DIDEROT_ERR_ARGUMENT, "batch");
    FAILS(call(world, "say", ARRAY(&(double){1.5}, FLOAT64, ), NULL), DIDEROT_ERR_ARGUMENT, "found 1.5");
    FAILS(call(world, "say", ARRAY(&(int64_t){1LL << 40}, INT64, ), NULL), DIDEROT_ERR_ARGUMENT, "32 bits");
    diderot_world_free(world);
}

/* ---- The program calls ---- */

static const char client[] = "#version 2.0\n"
                             "extern function real weigh(real x, vec3 p);\n"
                             "extern function vec2 turn(vec2 v, int quarters);\n"
                             "extern function bool is_odd(int n, bool flips);\n"
                             "real base = weigh(1, [0, 0, 1]);\n"
                             "strand S(int i) {\n"
                             "    output vec3 out = [0, 0, 0];\n"
                             "    update {\n"
                             "        vec2 v = turn([i, 1], -1);\n"
                             "        out = [v[0], v[1], weigh(i, [1, 2, 3]) if is_odd(i, false) else base];\n"
                             "        stabilize;\n"
                             "    }\n"
                             "}\n"
                             "create_array { S(i) | i in 0..100 }\n";

typedef struct {
    atomic_int calls;
    int fails_at;
    diderot_world *world;
} Scales;

static double weigh(Scales *scales, float x, const double p[3])
{
    if (atomic_fetch_add(&scales->calls, 1) == scales->fails_at)
        diderot_world_cancel(scales->world);
    return x * (p[0] + (10 * p[1]) + (100 * p[2]));
}

static void turn(const float *v, int16_t quarters, float out[2])
{
    out[0] = (float)-quarters * v[1];
    out[1] = (float)quarters * v[0];
}

static bool is_odd(int64_t n, bool flips) { return n % 2 != flips; }

static diderot_world *new_client(const char *const *options, Scales *scales)
{
    diderot_world *world = scales->world = new_world(client, options);
    OK(PROVIDE(world, weigh, "double(float, const double[3])", scales));
    OK(PROVIDE(world, turn, " void turn (const float *v, short quarters, float out[2]) ", NULL));
    FAILS(diderot_world_start(world), DIDEROT_ERR_INPUT, "test:4:22: error: the host has not provided");
    OK(PROVIDE(world, is_odd, "bool(int64_t, bool)", NULL));
    return world;
}

static void test_externs(const char *const *options)
{
    Scales scales = {.fails_at = -1};
    diderot_world *world = new_client(options, &scales);
    OK(diderot_world_start(world));
    OK(diderot_world_run(world, 0, NULL));
    diderot_array_free(result);
    OK(diderot_world_output(world, NULL, &result));
    for (size_t i = 0; i <= 100; i++) {
        CHECK(value_at(result, 3 * i) == 1 && value_at(result, (3 * i) + 1) == -(double)i);
        CHECK(value_at(result, (3 * i) + 2) == (i % 2 ? 321.0 * (double)i : 100));
    }
    CHECK(scales.calls == 1 + 50); /* only the strands that take the branch */
    diderot_world_free(world);
}

static void test_a_failing_host(void)
{
    Scales scales = {.fails_at = 0};
    diderot_world *world = new_client(NULL, &scales);
    FAILS(diderot_world_start(world), DIDEROT_CANCELLED, "cancelled");
    FAILS(diderot_world_run(world, 0, NULL), DIDEROT_ERR_STATE, "start");
    scales.fails_at = 2;
    OK(diderot_world_start(world));
    FAILS(diderot_world_run(world, 0, NULL), DIDEROT_CANCELLED, "cancelled");
    OK(diderot_world_start(world));
    scales.fails_at = scales.calls;
    const float p[] = {1, 1, 1};
    FAILS(call(world, "weigh", ARRAY(p, FLOAT32, ), ARRAY(p, FLOAT32, 3)), DIDEROT_CANCELLED, "cancelled");
    OK(call(world, "weigh", ARRAY(p, FLOAT32, ), ARRAY(p, FLOAT32, 3)));
    CHECK(value_at(result, 0) == 111);

    static const char *const wrong[][2] = {
        {"double(double)", "number of parameters is wrong; 'double(double, const double[3])' would do"},
        {"double(int, double*)", "parameter 1 does not suit 'real x'"},
        {"double(double, double)", "parameter 2"},
        {"double(double, float[2])", "parameter 2"},
        {"double(double, void*)", "parameter 2"},
        {"int(double, float[3])", "return type"},
        {"void(double, float[3], const double*)", "last parameter"},
        {"long double(double, float[3])", "cannot read"},
        {"double(double, float**)", "at '*)'"},
        {"double(double, float[3]", "its end"},
    };
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        FAILS(PROVIDE(world, weigh, wrong[i][0], NULL), DIDEROT_ERR_ARGUMENT, wrong[i][1]);
    FAILS(PROVIDE(world, turn, "double(float*, int)", NULL), DIDEROT_ERR_ARGUMENT, "last parameter");
    diderot_world_free(world);
}

int main(void)
{
    test_reflection();
    test_a_library();
    const char *const *options[] = {WORDS("threads=3"), WORDS("double", "lanes=16"), WORDS("long-int", "lanes=1")};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        test_batches(options[i]);
        test_externs(options[i]);
    }
    test_a_failing_host();
    diderot_array_free(result);
    return 0;
}
