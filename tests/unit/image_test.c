/* Arrays, their views, and what only a C host can do to files: threads, strides and damaged bytes. */
#include <pthread.h>
#include <unistd.h>

#include "check.h"
#include "image/file.h"
#include "image/view.h"

static const ValueType SCALARS_2D = {.kind = VALUE_IMAGE, .dim = 2, .width = 1, .text = "image(2)[]"};
static const ValueType VECTORS_2D = {
    .kind = VALUE_IMAGE, .shape = {1, {2}}, .dim = 2, .width = 2, .text = "image(2)[2]"};

static Array *wrap(SampleType sample, uint32_t rank, const int64_t *shape, const int64_t *strides, void *data)
{
    Array *array = NULL;
    CHECK(array_wrap(sample, rank, shape, strides, data, NULL, NULL, &array) == DIDEROT_OK);
    return array;
}

static void write_file(const char *path, const void *bytes, size_t count)
{
    FILE *file = fopen(path, "wb");
    CHECK(file && fwrite(bytes, 1, count, file) == count && fclose(file) == 0);
}

static size_t read_file(const char *path, char *bytes, size_t room)
{
    FILE *file = fopen(path, "rb");
    CHECK(file);
    size_t count = fread(bytes, 1, room, file);
    CHECK(count < room && fclose(file) == 0);
    return count;
}

static void count_release(void *count) { ++*(int *)count; }

static void test_references(void)
{
    int released = 0;
    Array *array = NULL;
    CHECK(array_wrap(SAMPLE_I32, 0, NULL, NULL, &released, count_release, &released, &array) == DIDEROT_OK);
    array_release(array_retain(array));
    CHECK(released == 0);
    array_release(array);
    CHECK(released == 1);
}

static void test_sizes(void)
{
    Array *array = NULL;
    CHECK(array_new(SAMPLE_F64, 2, (int64_t[]){1LL << 31, 1LL << 31}, &array) == DIDEROT_ERR_ARGUMENT);
    CHECK(array_new(SAMPLE_U8, 1, (int64_t[]){-1}, &array) == DIDEROT_ERR_ARGUMENT);
    CHECK(array_new(SAMPLE_U8, 1, (int64_t[]){1LL << 60}, &array) == DIDEROT_ERR_MEMORY);
    CHECK(array_new(SAMPLE_U8, 2, (int64_t[]){3, 5}, &array) == DIDEROT_OK);
    CHECK((uintptr_t)array->data % 64 == 0 && array->strides[0] == 5 && array->strides[1] == 1);
    array_release(array);
}

static void test_conversion(void)
{
    double reals[] = {-2.7, 2.7, NAN, INFINITY, -1e300};
    Array *array = wrap(SAMPLE_F64, 1, (int64_t[]){5}, NULL, reals);
    int32_t ints[5];
    array_copy_as(array, SAMPLE_I32, ints);
    CHECK(ints[0] == -2 && ints[1] == 2 && ints[2] == 0 && ints[3] == INT32_MAX && ints[4] == INT32_MIN);
    array_release(array);

    uint64_t large[] = {(1ULL << 53) + 1, UINT64_MAX};
    array = wrap(SAMPLE_U64, 1, (int64_t[]){2}, NULL, large);
    int64_t longs[2];
    array_copy_as(array, SAMPLE_I64, longs);
    CHECK(longs[0] == (1LL << 53) + 1 && longs[1] == INT64_MAX);
    array_release(array);
}

static void test_strided_view(void)
{
    int16_t samples[12] = {0};
    Array *array = wrap(SAMPLE_I16, 2, (int64_t[]){3, 4}, (int64_t[]){-8, 2}, samples + 8);
    Image image;
    CHECK(array_as_image(array, &SCALARS_2D, 4, &image) == DIDEROT_OK);
    CHECK(image.array == array && image.view.data == (char *)(samples + 8) && image.view.end == 8);
    CHECK(image.format.axes[0] == 1 && image.format.axes[1] == 0);
    CHECK(image.format.has_rows && image.format.is_diagonal && !image.format.is_huge);
    array_release(image.array);

    array->strides[0] = -(1LL << 30);
    CHECK(array_as_image(array, &SCALARS_2D, 4, &image) == DIDEROT_OK && image.format.is_huge);
    array_release(image.array);

    CHECK(array_as_image(array, &VECTORS_2D, 4, &image) == DIDEROT_ERR_INPUT);
    CHECK_TEXT(error_message(), "expected image(2)[2], with 2 spatial axes and 2 components, but found 2 axes (3×4)");
    array_release(array);
}

static void test_separate_components(void)
{
    float planes[] = {0, 1, 2, 3, 10, 11, 12, 13};
    Array *array = wrap(SAMPLE_F32, 3, (int64_t[]){2, 2, 2}, (int64_t[]){4, 8, 16}, planes);
    Image image;
    CHECK(array_as_image(array, &VECTORS_2D, 4, &image) == DIDEROT_OK);
    CHECK(image.array == array && image.view.component_strides[0] == 16 && image.view.end == sizeof planes);
    CHECK(!image.format.has_rows);
    const float *sample = (const float *)(image.view.data + image.view.strides[1]);
    CHECK(sample[0] == 2 && sample[4] == 12);
    array_release(image.array);
    array_release(array);
}

static void test_orientation(void)
{
    uint8_t sample = 0;
    Array *array = wrap(SAMPLE_U8, 4, (int64_t[]){1, 1, 1, 1}, NULL, &sample);
    ValueType type = {.kind = VALUE_IMAGE, .dim = 4, .width = 1, .text = "image(4)[]"};
    array->affine = (Affine){4, {{0, 2, 1, 0, 5}, {3, 0, 0, 1, -6}, {1, 1, -4, 0, 7}, {0, 2, 0, 1e-3, 8}}};
    Image image;
    CHECK(array_as_image(array, &type, 8, &image) == DIDEROT_OK && !image.format.is_diagonal);
    for (int row = 0; row < 4; row++) {
        for (int column = 0; column <= MAX_DIM; column++) {
            double product = column == MAX_DIM ? image.view.transform.f64[row][MAX_DIM] : 0;
            for (int n = 0; n < 4; n++)
                product += image.view.transform.f64[row][n] * array->affine.rows[n][column];
            CHECK_NEAR(product, row == column, 1e-12);
        }
    }
    array_release(image.array);

    array->affine = (Affine){4, {{1, 0.1, 0, 0}, {3, 0.3, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};
    CHECK(array_as_image(array, &type, 8, &image) == DIDEROT_ERR_INPUT);
    CHECK_CONTAINS(error_message(), "singular");
    array->affine = (Affine){4, {{1e-40, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};
    CHECK(array_as_image(array, &type, 4, &image) == DIDEROT_ERR_INPUT);
    CHECK(array_as_image(array, &type, 8, &image) == DIDEROT_OK);
    array_release(image.array);
    array->affine.rows[2][MAX_DIM] = NAN;
    CHECK(array_as_image(array, &type, 8, &image) == DIDEROT_ERR_INPUT);
    CHECK_CONTAINS(error_message(), "not finite");
    array_release(array);
}

/* More samples than the writer copies at a time, in C order, which is not the file's. */
static void test_round_trip(const char *path)
{
    enum { COUNT = 150 * 70 * 2 };
    static int32_t samples[COUNT];
    static int32_t again[COUNT];
    for (int n = 0; n < COUNT; n++)
        samples[n] = n;
    Array *array = wrap(SAMPLE_I32, 3, (int64_t[]){150, 70, 2}, NULL, samples);
    array->affine = (Affine){2, {{0.1, -2, 0, 0, 1.0 / 3}, {3, 4e-7, 0, 0, -5}}};
    Array *loaded = NULL;
    CHECK(array_save(array, path) == DIDEROT_OK && array_load(path, &loaded) == DIDEROT_OK);
    CHECK(loaded->rank == 3 && loaded->tensor_rank == 1 && loaded->shape[0] == 150 && loaded->strides[0] == 8);
    CHECK_TEXT(loaded->component_kind, "2-vector");
    for (int row = 0; row < 2; row++)
        for (int column = 0; column <= MAX_DIM; column++)
            CHECK(loaded->affine.rows[row][column] == array->affine.rows[row][column]);
    array_copy_as(loaded, SAMPLE_I32, again);
    CHECK(memcmp(samples, again, sizeof samples) == 0);
    array_release(loaded);
    array_release(array);
    CHECK(remove(path) == 0);
}

static void *load_bad_headers(void *unused)
{
    for (int n = 0; n < 200; n++) {
        Array *array = NULL;
        CHECK(array_load("bad", &array) == DIDEROT_ERR_FILE);
        CHECK_CONTAINS(error_message(), "bad: line 2: bad `type`");
    }
    return unused;
}

static void test_threads(void)
{
    static const char header[] = "NRRD0004\ntype: quaternion\n";
    write_file("bad", header, strlen(header));
    pthread_t threads[3];
    for (size_t n = 0; n < COUNT_OF(threads); n++)
        CHECK(pthread_create(&threads[n], NULL, load_bad_headers, NULL) == 0);
    for (size_t n = 0; n < COUNT_OF(threads); n++)
        CHECK(pthread_join(threads[n], NULL) == 0);
}

/* Returns whether it loaded. */
static bool load_or_refuse(const char *bytes, size_t count)
{
    write_file("bad", bytes, count);
    Array *array = NULL;
    if (array_load("bad", &array) != DIDEROT_OK) {
        CHECK(strncmp(error_message(), "bad: ", 5) == 0 && !strchr(error_message(), '\n'));
        return false;
    }
    Image image;
    if (array_as_image(array, &VECTORS_2D, 4, &image) == DIDEROT_OK)
        array_release(image.array);
    array_release(array);
    return true;
}

/* No file that is cut short loads, and none with a wrong byte does harm. */
static void test_damage(const char *path, int64_t channels)
{
    uint8_t samples[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    Array *array = wrap(SAMPLE_U8, 3, (int64_t[]){2, 2, channels}, NULL, samples);
    array->affine = (Affine){2, {{1, 2}, {3, 4}}};
    CHECK(array_save(array, path) == DIDEROT_OK);
    array_release(array);
    char bytes[512];
    size_t count = read_file(path, bytes, sizeof bytes);
    CHECK(load_or_refuse(bytes, count));
    for (size_t at = 0; at < count; at++) {
        CHECK(!load_or_refuse(bytes, at));
        char kept = bytes[at];
        for (const char *wrong = "9-\n(\xFF"; *wrong; wrong++) {
            bytes[at] = *wrong;
            load_or_refuse(bytes, count);
        }
        bytes[at] = kept;
    }
    CHECK(remove(path) == 0);
}

int main(void)
{
    test_references();
    test_sizes();
    test_conversion();
    test_strided_view();
    test_separate_components();
    test_orientation();

    char folder[] = P_tmpdir "/diderot-image-XXXXXX";
    CHECK(mkdtemp(folder) && chdir(folder) == 0);
    test_round_trip("image.nrrd");
    test_round_trip("image.nhdr");
    test_threads();
    test_damage("image.nrrd", 2);
    test_damage("image.png", 2);
    test_damage("image.ppm", 3);
    /* This also shows that saving left nothing else behind. */
    CHECK(remove("image.raw") == 0 && remove("bad") == 0 && rmdir(folder) == 0);
    return 0;
}
