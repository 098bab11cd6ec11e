/* The geometry operators through the C interface, on arrays with no room to spare, so that sanitizers see any overrun.
 */
#include <diderot/geometry.h>

#include "check.h"

static const char *const cpus[][2] = {{NULL}, {"cpu=x86-64"}};

static uint32_t random_byte(void)
{
    static uint32_t state = 1;
    state = (1664525 * state) + 1013904223;
    return state >> 24;
}

static int64_t rows_of(const diderot_array *array) { return diderot_array_shape(array)[0]; }

static diderot_array *own(void *data, diderot_sample_type type, size_t rank, const int64_t *shape)
{
    diderot_array *array = NULL;
    CHECK(diderot_array_wrap(data, type, rank, shape, NULL, free, data, &array) == DIDEROT_OK);
    return array;
}

/* Frees the mesh, and returns how many points it had. Its cells must name them all, and no others. */
static int64_t check_mesh(diderot_mesh *mesh)
{
    const diderot_array *cells = diderot_mesh_cells(mesh);
    const int32_t *corners = diderot_array_data(cells);
    const int64_t points = rows_of(diderot_mesh_points(mesh));
    bool *is_named = calloc((size_t)points + 1, sizeof *is_named);
    CHECK(is_named);
    for (int64_t i = 0; i < rows_of(cells) * diderot_array_shape(cells)[1]; i++) {
        CHECK(corners[i] >= 0 && corners[i] < points);
        is_named[corners[i]] = true;
    }
    for (int64_t point = 0; point < points; point++)
        CHECK(is_named[point]);
    free(is_named);
    diderot_mesh_free(mesh);
    return points;
}

static int64_t count_crossings(const float *samples, const int64_t shape[3], float level)
{
    int64_t count = 0;
    for (int64_t axis = 2, stride = 1; axis >= 0; stride *= shape[axis--])
        for (int64_t i = 0; i < shape[0] * shape[1] * shape[2]; i++)
            count += i / stride % shape[axis] > 0 && (samples[i] >= level) != (samples[i - stride] >= level);
    return count;
}

static void test_grid(const int64_t shape[3], bool has_nan, const char *const *options)
{
    const int64_t count = shape[0] * shape[1] * shape[2];
    float *samples = calloc((size_t)count, sizeof *samples);
    CHECK(samples);
    for (int64_t i = 0; i < count; i++)
        samples[i] = has_nan && i % 23 == 0 ? NAN : (float)random_byte();
    const int64_t crossings = count_crossings(samples, shape, 100);
    diderot_array *image = own(samples, DIDEROT_FLOAT32, 3, shape), *cells = NULL;
    diderot_source *source = NULL;
    diderot_mesh *mesh = NULL;
    CHECK(diderot_source_from_image(image, &source) == DIDEROT_OK);
    CHECK(diderot_source_carry_array(source, "own", image) == DIDEROT_OK);
    diderot_array_free(image);

    CHECK(diderot_contour(source, 1, &(double){100}, NULL, options, &mesh) == DIDEROT_OK);
    const diderot_array *carried = diderot_mesh_data(mesh, DIDEROT_PER_POINT, "own");
    for (int64_t i = 0; i < rows_of(carried); i++)
        CHECK_NEAR(((const float *)diderot_array_data(carried))[i], 100, 1e-4);
    CHECK(check_mesh(mesh) == crossings || has_nan);
    CHECK(diderot_contour(source, 2, (double[]){50, 200}, (const char *[]){"tetrahedra", NULL}, options, &mesh) == 0);
    check_mesh(mesh);
    for (int turn = 0; turn < 27; turn++) {
        const int z = turn / 9, y = turn / 3 % 3;
        const double normal[] = {(turn % 3) - 1, y - 1, turn == 13 ? 1e-300 : 0.03 * (z - 1)};
        CHECK(diderot_cut(source, 3, NULL, normal, options, &mesh) == DIDEROT_OK);
        check_mesh(mesh);
    }
    CHECK(diderot_threshold(source, 20, 255, options, &mesh, &cells) == DIDEROT_OK);
    CHECK((check_mesh(mesh) > 0) == (rows_of(cells) > 0));
    diderot_array_free(cells);
    diderot_source_free(source);
}

/* An octahedron, as eight tetrahedra around its middle, where the value is 1. */
static void test_tetrahedra(void)
{
    static const double points[7][3] = {{0}, {1}, {-1}, {0, 1}, {0, -1}, {0, 0, 1}, {0, 0, -1}};
    static const uint8_t values[7] = {1};
    int64_t corners[8][4];
    for (int i = 0; i < 8; i++)
        memcpy(corners[i], (int64_t[]){0, 1 + (i & 1), 3 + (i >> 1 & 1), 5 + (i >> 2)}, sizeof *corners);
    diderot_array *parts[3] = {0};
    CHECK(!diderot_array_wrap(points, DIDEROT_FLOAT64, 2, (int64_t[]){7, 3}, NULL, NULL, NULL, &parts[0]));
    CHECK(!diderot_array_wrap(corners, DIDEROT_INT64, 2, (int64_t[]){8, 4}, NULL, NULL, NULL, &parts[1]));
    CHECK(!diderot_array_wrap(values, DIDEROT_UINT8, 1, (int64_t[]){7}, NULL, NULL, NULL, &parts[2]));
    diderot_mesh *solid = NULL, *mesh = NULL;
    diderot_source *source = NULL;
    CHECK(diderot_mesh_new(parts[0], DIDEROT_CELLS_TETRAHEDRA, parts[1], &solid) == DIDEROT_OK);
    CHECK(diderot_mesh_set_data(solid, DIDEROT_PER_CELL, "corners", parts[1]) == DIDEROT_OK);
    CHECK(diderot_source_from_mesh(solid, parts[2], &source) == DIDEROT_OK);
    CHECK(diderot_mesh_save(solid, "solid.stl") == DIDEROT_ERR_FILE);
    diderot_mesh_free(solid);
    for (int i = 0; i < 3; i++)
        diderot_array_free(parts[i]);

    CHECK(diderot_contour(source, 2, (double[]){0.25, 0.5}, NULL, NULL, &mesh) == DIDEROT_OK);
    CHECK(rows_of(diderot_mesh_data(mesh, DIDEROT_PER_CELL, "corners")) == 16 && check_mesh(mesh) == 12);
    CHECK(diderot_cut(source, 3, (double[]){0, 0, 0.5}, (double[]){0, 0, 1}, NULL, &mesh) == DIDEROT_OK);
    CHECK(check_mesh(mesh) == 5);
    CHECK(diderot_threshold(source, 0, 1, NULL, &mesh, NULL) == DIDEROT_OK);
    CHECK(rows_of(diderot_mesh_cells(mesh)) == 8 && check_mesh(mesh) == 6);
    CHECK(diderot_contour(source, 1, &(double){0}, (const char *[]){"normal", NULL}, NULL, &mesh) ==
          DIDEROT_ERR_ARGUMENT);
    CHECK(!mesh);
    diderot_source_free(source);
}

int main(void)
{
    static const int64_t shapes[][3] = {{2, 2, 2}, {3, 4, 63}, {3, 2, 64}, {4, 3, 65}, {1, 5, 129}, {70, 3, 1}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        for (int variant = 0; variant < 4; variant++)
            test_grid(shapes[i], variant & 1, cpus[variant >> 1]);
    test_tetrahedra();
}
