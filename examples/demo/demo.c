/* Renders a scalar volume to demo.png:  demo [FILE] [INPUT=VALUE...]
 * One Diderot program surveys the volume, the host chooses an isovalue, and another renders it. With no file, a third
 * makes the volume. INPUT is any input of render.diderot. */
#include <diderot/diderot.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char USAGE[] = "usage: ./dev demo [FILE] [INPUT=VALUE...], as in: ./dev demo head.nrrd iso=500 up=0,0,-1\n"
                            "examples/demo/README.md lists the inputs";

typedef struct {
    float position[3], value;
} Sample;

typedef struct {
    const Sample *samples;
    size_t count;
} Survey;

static _Noreturn void fail(const char *message)
{
    fprintf(stderr, "demo: %s\n", message);
    _Exit(1);
}

static void check(diderot_status status)
{
    if (status != DIDEROT_OK)
        fail(diderot_error_message());
}

static diderot_world *load_program(const char *path)
{
    static char source[1 << 16];
    FILE *file = fopen(path, "r");
    const size_t length = file ? fread(source, 1, sizeof source - 1, file) : 0;
    if (!file || fclose(file) != 0) {
        perror(path);
        _Exit(1);
    }
    source[length] = 0;
    diderot_program *program = NULL;
    diderot_world *world = NULL;
    check(diderot_compile(source, path, NULL, &program));
    check(diderot_world_new(program, NULL, &world));
    diderot_program_free(program);
    return world;
}

/* Runs a world to its end, frees it, and returns its one output. */
static diderot_array *finish(diderot_world *world)
{
    diderot_array *output = NULL;
    check(diderot_world_start(world));
    check(diderot_world_run(world, 0, NULL));
    check(diderot_world_output(world, NULL, &output));
    diderot_world_free(world);
    return output;
}

static void set_reals(diderot_world *world, const char *input, const double *values, int64_t count)
{
    diderot_array *array = NULL;
    check(diderot_array_wrap(values, DIDEROT_FLOAT64, count > 1, &count, NULL, NULL, NULL, &array));
    check(diderot_world_set_array(world, input, array));
    diderot_array_free(array);
}

/* A program cannot ask where its image lies, so it is told. */
static void set_volume(diderot_world *world, diderot_array *volume)
{
    check(diderot_world_set_array(world, "vol", volume));
    double affine[16] = {[0] = 1, [5] = 1, [10] = 1, [15] = 1};
    if (diderot_array_affine(volume, NULL) == 3)
        diderot_array_affine(volume, affine);
    double corner[3], edges[9];
    for (int i = 0; i < 3; i++) {
        corner[i] = affine[4 * i + 3];
        for (int axis = 0; axis < 3; axis++)
            edges[3 * axis + i] = affine[4 * i + axis] * fmax(1, (double)diderot_array_shape(volume)[axis] - 1);
    }
    set_reals(world, "corner", corner, 3);
    set_reals(world, "edges", edges, 9);
}

/* The mean of the values in (low, high], or NaN if there is none. */
static double mean_between(Survey survey, double low, double high)
{
    double sum = 0, count = 0;
    for (const Sample *s = survey.samples; s < survey.samples + survey.count; s++)
        if (s->value > low && s->value <= high && isfinite(s->value)) {
            sum += s->value;
            count++;
        }
    return count > 0 ? sum / count : NAN;
}

/* Splits the values above `low` into two classes, halfway between their means (Ridler and Calvard's method). */
static double split(Survey survey, double low)
{
    double threshold = mean_between(survey, low, INFINITY);
    for (int i = 0; i < 30; i++)
        threshold = (mean_between(survey, low, threshold) + mean_between(survey, threshold, INFINITY)) / 2;
    return threshold;
}

static double choose_isovalue(Survey survey)
{
    /* In a CT scan air is near -1000 and tissue near 0, and what people want to see is bone. */
    const double air = mean_between(survey, -1100, -500), dense = split(survey, -200);
    if (air < -900 && dense > 100 && dense < 1500)
        return dense;
    return split(survey, -INFINITY);
}

/* Gives the renderer the positions of the samples above the isovalue, which it frames. */
static void set_solid(diderot_world *render, Survey survey, double iso)
{
    float (*points)[3] = malloc(survey.count * sizeof *points);
    if (!points)
        fail("out of memory");
    int64_t shape[2] = {0, 3};
    for (const Sample *s = survey.samples; s < survey.samples + survey.count; s++)
        if (s->value > iso)
            memcpy(points[shape[0]++], s->position, sizeof *points);
    if (shape[0] < 2)
        fail("the volume has no surface to show: nothing in it is above the isovalue");
    diderot_array *array = NULL;
    check(diderot_array_wrap(points, DIDEROT_FLOAT32, 2, shape, NULL, free, points, &array));
    check(diderot_world_set_array(render, "points", array));
    diderot_array_free(array);
    set_reals(render, "iso", &iso, 1);
}

/* `iso` is NaN to let the data choose. Returns the isovalue. */
static double find_solid(diderot_world *render, diderot_array *volume, double iso)
{
    diderot_world *world = load_program(DEMO_FOLDER "/survey.diderot");
    set_volume(world, volume);
    diderot_array *output = finish(world);
    const int64_t *shape = diderot_array_shape(output);
    const Survey survey = {diderot_array_data(output), (size_t)(shape[0] * shape[1] * shape[2])};
    iso = isnan(iso) ? choose_isovalue(survey) : iso;
    set_solid(render, survey, iso);
    diderot_array_free(output);
    return iso;
}

/* A word is a setting if it has the form NAME=VALUE; ./a=b.nrrd is a file. */
static size_t setting_name_length(const char *word)
{
    const size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyz");
    return word[length] == '=' ? length : 0;
}

static void apply_settings(diderot_world *render, char **words)
{
    for (; *words; words++) {
        const size_t length = setting_name_length(*words);
        if (!length)
            fail(USAGE);
        char name[64];
        snprintf(name, sizeof name, "%.*s", (int)length, *words);
        const char *value = *words + length + 1;
        check(diderot_world_set_text(render, name, value));
        if (strcmp(name, "zoom") == 0 && !(strtod(value, NULL) > 0))
            fail("zoom must be above 0");
        if (strcmp(name, "up") == 0 && !strpbrk(value, "123456789"))
            fail("up must be a direction, such as 0,0,1");
    }
}

int main(int argc, char **argv)
{
    if (argc > 1 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0))
        return puts(USAGE) == EOF;
    const bool has_file = argc > 1 && !setting_name_length(argv[1]);
    char **settings = argv + 1 + has_file;
    diderot_world *render = load_program(DEMO_FOLDER "/render.diderot");
    diderot_array *volume = NULL;
    double iso = NAN;
    if (has_file) {
        check(diderot_array_load(argv[1], &volume));
    } else {
        volume = finish(load_program(DEMO_FOLDER "/gyroid.diderot"));
        iso = 0;
        check(diderot_world_set_text(render, "outer", "0.95 0.48 0.08"));
        check(diderot_world_set_text(render, "inner", "0.02 0.4 0.55"));
    }
    for (char **word = settings; *word; word++)
        iso = strncmp(*word, "iso=", 4) == 0 ? strtod(*word + 4, NULL) : iso;
    set_volume(render, volume);
    iso = find_solid(render, volume, iso);
    apply_settings(render, settings);

    diderot_array *picture = finish(render);
    check(diderot_array_save(picture, "demo.png"));
    printf("wrote demo.png (iso=%g)\n", iso);
    diderot_array_free(picture);
    diderot_array_free(volume);
    return 0;
}
