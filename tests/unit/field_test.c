/* Fields through the public header. A cubic B-spline reproduces a linear ramp, and x² as x² + 1/3. */
#include <diderot/field.h>
#include <pthread.h>

#include "check.h"

#define OK(call) CHECK_TEXT((call) ? diderot_error_message() : "", "")
#define FAILS(call, status, part) (CHECK((call) == (status)), CHECK_CONTAINS(diderot_error_message(), part))
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum { NX = 24, NY = 20, NZ = 16, POINTS = 6000, THREADS = 3 };

static float samples[NX][NY][NZ];
static double points[POINTS][3];

static diderot_array *wrap(const void *data, diderot_sample_type type, size_t rank, const int64_t *shape)
{
    diderot_array *array = NULL;
    OK(diderot_array_wrap(data, type, rank, shape, NULL, NULL, NULL, &array));
    return array;
}

/* x² + 2y - 3z, at half a unit's spacing along z. */
static diderot_array *new_volume(void)
{
    for (int i = 0; i < NX; i++)
        for (int j = 0; j < NY; j++)
            for (int k = 0; k < NZ; k++)
                samples[i][j][k] = (float)((i * i) + (2 * j)) - (1.5F * (float)k);
    diderot_array *volume = wrap(samples, DIDEROT_FLOAT32, 3, (int64_t[]){NX, NY, NZ});
    OK(diderot_array_set_affine(volume, 3, (double[]){1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0.5, 0, 0, 0, 0, 1}));
    return volume;
}

static diderot_field *derive(const char *expression, size_t count, const diderot_binding *bindings)
{
    diderot_field *field = NULL;
    OK(diderot_field_from_expression(expression, count, bindings, NULL, &field));
    return field;
}

/* One point in ten is outside, or nowhere. */
static void scatter_points(void)
{
    for (int n = 0; n < POINTS; n++) {
        points[n][0] = 1 + (fmod(n * 0.618034, 1) * (NX - 3));
        points[n][1] = 1 + (fmod(n * 0.414214, 1) * (NY - 3));
        points[n][2] = 0.5 + (fmod(n * 0.732051, 1) * (NZ - 3) / 2);
        if (n % 10 == 0)
            points[n][n % 3] = (double[]){NAN, INFINITY, -1e30, -2}[n / 10 % 4];
    }
}

static void *check_scattered(void *field)
{
    diderot_array *positions = wrap(points, DIDEROT_FLOAT64, 2, (int64_t[]){POINTS, 3}), *values = NULL;
    OK(diderot_field_probe(field, positions, WORDS("threads=2"), &values));
    CHECK(diderot_array_rank(values) == 2 && diderot_array_shape(values)[1] == 3);
    const float (*gradients)[3] = diderot_array_data(values);
    for (int n = 0; n < POINTS; n++)
        for (int axis = 0; n % 10 && axis < 3; axis++)
            CHECK_NEAR(gradients[n][axis], 5 * ((double[]){2 * points[n][0], 2, -3})[axis], 2e-3);
    diderot_array_free(values);
    diderot_array_free(positions);
    return NULL;
}

static void test_nesting_and_sharing(diderot_field *volume)
{
    diderot_array *scale = wrap(&(double){5}, DIDEROT_FLOAT64, 0, NULL);
    diderot_field *scaled = derive("f0*F // a comment", 2, (diderot_binding[]){{"F", volume}, {"f0", NULL, scale}});
    diderot_field *gradient = derive("∇F", 1, &(diderot_binding){"F", scaled});
    diderot_field_free(scaled);
    diderot_array_free(scale);
    CHECK(diderot_field_dim(gradient) == 3 && diderot_field_rank(gradient) == 1);
    CHECK(diderot_field_shape(gradient)[0] == 3 && diderot_field_image(gradient) == diderot_field_image(volume));
    pthread_t threads[THREADS];
    for (int n = 0; n < THREADS; n++)
        CHECK(pthread_create(&threads[n], NULL, check_scattered, gradient) == 0);
    for (int n = 0; n < THREADS; n++)
        pthread_join(threads[n], NULL);
    diderot_field_free(gradient);
}

static float sample_of(const diderot_array *image, int i, int j, int k)
{
    const int64_t *strides = diderot_array_strides(image);
    return *(const float *)((const char *)diderot_array_data(image) + (i * strides[0]) + (j * strides[1]) +
                            (k * strides[2]));
}

static void test_a_slab(diderot_field *volume)
{
    diderot_array *slab = NULL;
    const double affine[] = {0.5, 0, 0, 2, 0, 1, 0, 3, 0, 0, 1, 1.25, 0, 0, 0, 1};
    OK(diderot_field_resample(volume, (int64_t[]){37, 9, 2}, affine, NULL, &slab));
    CHECK(diderot_array_strides(slab)[0] == sizeof(float));
    for (int n = 0; n < 37 * 9 * 2; n++) {
        const int i = n % 37, j = n / 37 % 9, k = n / 37 / 9;
        CHECK_NEAR(sample_of(slab, i, j, k), pow(2 + (0.5 * i), 2) + (1.0 / 3) + (2 * (3 + j)) - (3 * (1.25 + k)),
                   1e-3);
    }
    diderot_array_free(slab);
}

static void check_passes_through_samples(diderot_field *field)
{
    diderot_array *image = NULL;
    OK(diderot_field_resample(field, NULL, NULL, NULL, &image));
    for (int n = 0; n < NX * NY * NZ; n++)
        CHECK_NEAR(sample_of(image, n % NX, n / NX % NY, n / NX / NY), samples[n % NX][n / NX % NY][n / NX / NY], 1e-3);
    diderot_array_free(image);
}

static void test_filters_follow_changes(diderot_array *image)
{
    const char *borders[] = {"border=clamp", "border=wrap", "border=mirror", "border=zero"};
    for (size_t n = 0; n < 4; n++) {
        diderot_field *field = NULL;
        OK(diderot_field_from_image(image, 0, "bspln5", WORDS("prefilter", borders[n]), &field));
        check_passes_through_samples(field);
        samples[3][4][5] += 100;
        diderot_array_changed(image);
        check_passes_through_samples(field);
        diderot_field_free(field);
    }
}

/* A wrapped line with one sample of 1 keeps that sum, whatever smooths it. */
static void test_one_dimension(void)
{
    diderot_array *line = wrap((uint8_t[]){0, 1, 0}, DIDEROT_UINT8, 1, (int64_t[]){3}), *values = NULL;
    diderot_field *field = NULL;
    OK(diderot_field_from_image(line, 0, "bspln3", WORDS("sigma=2.5", "prefilter", "border=wrap"), &field));
    for (size_t rank = 1; rank <= 2; rank++) {
        diderot_array *positions = wrap((int16_t[]){0, 1, 2}, DIDEROT_INT16, rank, (int64_t[]){3, 1});
        OK(diderot_field_probe(field, positions, WORDS("double"), &values));
        const double *found = diderot_array_data(values);
        CHECK(diderot_array_rank(values) == 1);
        CHECK_NEAR(found[0] + found[1] + found[2], 1, 1e-14);
        CHECK_NEAR(found[1], 1.0 / 3, 1e-4);
        diderot_array_free(values);
        diderot_array_free(positions);
    }
    diderot_field_free(field);
    diderot_array_free(line);
}

static void test_mistakes(diderot_array *image, diderot_field *volume)
{
    diderot_field *field = volume;
    diderot_array *result = image;
    const diderot_binding bound = {"F", volume};
    FAILS(diderot_field_from_image(image, 0, "cubic", NULL, &field), DIDEROT_ERR_ARGUMENT, "bspln3");
    CHECK(!field);
    FAILS(diderot_field_from_image(image, 4, "tent", NULL, &field), DIDEROT_ERR_ARGUMENT, "found 4");
    FAILS(diderot_field_from_image(image, 2, "tent", NULL, &field), DIDEROT_ERR_INPUT, "affine");
    FAILS(diderot_field_from_image(image, 0, "tent", WORDS("sigma=-1"), &field), DIDEROT_ERR_ARGUMENT, "'-1'");
    FAILS(diderot_field_from_image(image, 0, "tent", WORDS("sigma=1e9"), &field), DIDEROT_ERR_ARGUMENT, "whole image");
    FAILS(diderot_field_from_image(image, 0, "tent", WORDS("border=x"), &field), DIDEROT_ERR_ARGUMENT, "mirror");
    FAILS(diderot_field_from_expression("F +\n G", 1, &bound, NULL, &field), DIDEROT_ERR_COMPILE, "<expression>:2:2:");
    FAILS(diderot_field_from_expression("F; real x = 1", 1, &bound, NULL, &field), DIDEROT_ERR_COMPILE, ":1:2:");
    FAILS(diderot_field_from_expression("F + f0", 1, &bound, NULL, &field), DIDEROT_ERR_COMPILE, "undeclared");
    FAILS(diderot_field_from_expression("F([1,2,3])", 1, &bound, NULL, &field), DIDEROT_ERR_COMPILE, "not real");
    FAILS(diderot_field_from_expression("F + tent⊛load_image(\"f\")", 1, &bound, NULL, &field), DIDEROT_ERR_COMPILE,
          "cannot load files");
    FAILS(diderot_field_from_expression("F", 1, &bound, WORDS("thread=2"), &field), DIDEROT_ERR_ARGUMENT, "threads");
    for (const char *const *name = WORDS("G, real x", "real", "", " G", "G//"); *name; name++)
        FAILS(diderot_field_from_expression("F", 2, (diderot_binding[]){bound, {*name, volume}}, NULL, &field),
              DIDEROT_ERR_ARGUMENT, "cannot be bound");
    FAILS(diderot_field_from_expression("F", 2, (diderot_binding[]){bound, bound}, NULL, &field), DIDEROT_ERR_ARGUMENT,
          "twice");
    FAILS(diderot_field_probe(volume, image, NULL, &result), DIDEROT_ERR_ARGUMENT, "3 coordinates");
    CHECK(!result);
    FAILS(diderot_field_resample(volume, (int64_t[]){1, -1, 1}, NULL, NULL, &result), DIDEROT_ERR_ARGUMENT, "axis 1");
    FAILS(diderot_field_resample(volume, (int64_t[]){1 << 30, 1 << 30, 1 << 30}, NULL, NULL, &result),
          DIDEROT_ERR_MEMORY, "memory");
}

int main(void)
{
    diderot_array *image = new_volume();
    diderot_field *volume = NULL;
    OK(diderot_field_from_image(image, 0, "bspln3", NULL, &volume));
    scatter_points();
    test_nesting_and_sharing(volume);
    test_a_slab(volume);
    test_mistakes(image, volume);
    test_filters_follow_changes(image);
    test_one_dimension();
    diderot_array_free(image);
    diderot_field_free(volume);
    return 0;
}
