#include "tour.h"

#include <diderot/follow.h>
#include <diderot/geometry.h>
#include <diderot/statistics.h>
#include <diderot/sweep.h>
#include <sys/stat.h>

#include "../unit/check.h"

#define OK(call) ((call) ? check_fail(__FILE__, __LINE__, diderot_error_message()) : (void)0)
#define WORDS(...) ((const char *[]){__VA_ARGS__, NULL})

enum { SIDE = 12, VOXELS = SIDE * SIDE * SIDE, POINTS = 200 };

static const char rays[] =
    "#version 2.0\n"
    "const real gain = 0.25;\n"
    "input image(3)[] vol;\n"
    "input real iso = 0.5;\n"
    "input vec2 shift = [0.1, 1e-40];\n"
    "field#2(3)[] F = bspln3 ⊛ vol;\n"
    "function real third(real x) = x/3 + shift[1];\n"
    "strand ray(int i, int j) {\n"
    "    vec3 p = [0.17*i + shift[0], 0.13*j, 0];\n"
    "    output vec2 sum = [gain*shift[1], 0.1 + 0.7];\n"
    "    update {\n"
    "        if (F(p) > iso) sum += [0, exp(-|∇F(p)|)];\n"
    "        p += [0, 0, 0.3];\n"
    "        if (p[2] > 8) { if (i + j == 0) print(iso*gain, \" \", sum, \"\\n\"); stabilize; }\n"
    "    }\n"
    "}\n"
    "create_array { ray(i, j) | i in 0..39, j in 0..39 }\n";

static const char swarm[] = "#version 2.0\n"
                            "input vec3[] seeds;\n"
                            "real spread = 0;\n"
                            "strand bee(vec3 at) {\n"
                            "    output vec3 pos = at;\n"
                            "    update { foreach (bee b in sphere(1.5)) { pos += 0.01*(pos - b.pos); } }\n"
                            "}\n"
                            "update { spread = mean { |b.pos| | b in bee.all }; print(spread, \"\\n\"); }\n"
                            "create_collection { bee(at) | at in seeds }\n";

static float volume[VOXELS], tiny[VOXELS];
static double points[POINTS * 3];

void fill_samples(void)
{
    for (int n = 0; n < VOXELS; n++) {
        const int i = n / (SIDE * SIDE), j = n / SIDE % SIDE, k = n % SIDE;
        volume[n] = (float)(sin(0.9 * i) + cos(0.8 * j) + sin(0.7 * k + 0.1 * i));
        tiny[n] = volume[n] * 1e-40F; /* subnormal */
    }
    for (int n = 0; n < POINTS * 3; n++)
        points[n] = 1 + fmod(n * n * 0.618, 7);
}

void shared_open(Shared *shared, const char *trace)
{
    static const double affine[] = {0.7, 0, 0, -0.5, 0, 0.9, 0, -0.25, 0, 0, 1.1, -0.3, 0, 0, 0, 1};
    const int64_t cube[] = {SIDE, SIDE, SIDE}, list[] = {POINTS, 3};
    OK(diderot_compile(rays, "rays", WORDS("const=gain=1.5"), &shared->rays));
    OK(diderot_compile(swarm, "swarm", NULL, &shared->swarm));
    OK(diderot_array_wrap(volume, DIDEROT_FLOAT32, 3, cube, NULL, NULL, NULL, &shared->volume));
    OK(diderot_array_set_affine(shared->volume, 3, affine));
    OK(diderot_array_set_space(shared->volume, "RAS"));
    OK(diderot_array_wrap(tiny, DIDEROT_FLOAT32, 3, cube, NULL, NULL, NULL, &shared->tiny));
    OK(diderot_array_wrap(points, DIDEROT_FLOAT64, 2, list, NULL, NULL, NULL, &shared->points));
    OK(diderot_field_from_image(shared->volume, 3, "bspln3", WORDS("prefilter", "sigma=0.75"), &shared->field));
    OK(diderot_source_from_image(shared->volume, &shared->source));
    OK(diderot_extremum_graph(shared->source, WORDS("paths", "memory=1.5M"), shared->options, &shared->graph));
    OK(diderot_kdtree_new(shared->points, shared->options, &shared->tree));
    OK(diderot_trace_load(trace, WORDS("memory=1.5M"), &shared->trace));
}

void shared_close(Shared *shared)
{
    diderot_program_free(shared->rays);
    diderot_program_free(shared->swarm);
    diderot_array_free(shared->volume);
    diderot_array_free(shared->tiny);
    diderot_array_free(shared->points);
    diderot_field_free(shared->field);
    diderot_source_free(shared->source);
    diderot_graph_free(shared->graph);
    diderot_kdtree_free(shared->tree);
    diderot_trace_free(shared->trace);
}

/* ---- Keeping results ---- */

typedef struct {
    const Shared *shared;
    const char *const *options;
    const char *folder;
    FILE *log;
} Tour;

typedef struct {
    char text[256];
} Path;

static Path path_of(const Tour *t, const char *before, const char *name, const char *after)
{
    Path path;
    snprintf(path.text, sizeof path.text, "%s%s/%s%s", before, t->folder, name, after);
    return path;
}

#define PATH(name) path_of(t, "", name, "").text

/* These two take over what they are given. */
static void keep_array(const Tour *t, const char *name, diderot_array *array)
{
    OK(diderot_array_save(array, PATH(name)));
    diderot_array_free(array);
}

static void keep_mesh(const Tour *t, const char *name, diderot_mesh *mesh)
{
    OK(diderot_mesh_save(mesh, PATH(name)));
    diderot_mesh_free(mesh);
}

static void keep_failure(const Tour *t, diderot_status status)
{
    CHECK(status != DIDEROT_OK);
    fprintf(t->log, "%d: %s\n", status, diderot_error_message());
}

static void keep_text(void *context, const char *text, size_t length)
{
    const Tour *t = context;
    t->shared->in_callback();
    fwrite(text, 1, length, t->log);
}

static void keep_event(void *context, const diderot_follow_event *event)
{
    keep_text(context, event->text, strlen(event->text));
}

static void see_progress(void *context, const diderot_progress *progress)
{
    (void)progress;
    ((const Tour *)context)->shared->in_callback();
}

static void see_cases(void *context, size_t finished, size_t failed)
{
    (void)finished;
    CHECK(!failed);
    ((const Tour *)context)->shared->in_callback();
}

/* ---- Programs ---- */

static diderot_world *new_world(Tour *t, diderot_program *program, const char *const *options)
{
    diderot_world *world = NULL;
    OK(diderot_world_new(program, options, &world));
    diderot_world_on_print(world, keep_text, t);
    diderot_world_on_warning(world, keep_text, t);
    diderot_world_on_progress(world, see_progress, t);
    return world;
}

static void finish_world(const Tour *t, diderot_world *world, uint64_t steps, const char *name)
{
    diderot_array *output = NULL;
    OK(diderot_world_start(world));
    OK(diderot_world_run(world, steps, NULL));
    OK(diderot_world_output(world, NULL, &output));
    keep_array(t, name, output);
}

static void run_programs(Tour *t)
{
    diderot_world *world = new_world(t, t->shared->rays, t->options);
    OK(diderot_world_set_array(world, "vol", t->shared->volume));
    OK(diderot_world_set_text(world, "iso", "0.75"));
    OK(diderot_world_set_text(world, "shift", "0.3,3e-41"));
    keep_failure(t, diderot_world_set_text(world, "iso", "0,75"));
    finish_world(t, world, 0, "rays.npy");
    OK(diderot_world_start(world));
    OK(diderot_world_checkpoint(world, PATH("rays.checkpoint")));
    OK(diderot_world_resume(world, PATH("rays.checkpoint")));
    diderot_array *thirds = NULL;
    OK(diderot_world_call(world, "third", 1, &t->shared->tiny, &thirds));
    keep_array(t, "thirds.npy", thirds);
    diderot_world_free(world);

    /* A constant that is folded, and code that is never in the cache. */
    diderot_program *own = NULL;
    OK(diderot_compile("#version 2.0\nstrand S(int i) { output real x = 1e-38/7 + i*(0.1/3); update { stabilize; } }\n"
                       "create_array { S(i) | i in 0..9 }",
                       NULL, WORDS("cache=off"), &own));
    world = new_world(t, own, NULL);
    diderot_program_free(own);
    finish_world(t, world, 0, "folded.csv");
    diderot_world_free(world);
    keep_failure(t, diderot_compile("#version 2.0\nvec2 v = ∇1.5;", "wrong", NULL, &own));
}

static void watch_programs(Tour *t)
{
    diderot_world *world = new_world(t, t->shared->swarm,
                                     WORDS(path_of(t, "stats=", "timed.json", "").text,
                                           path_of(t, "trace=", "timed.trace", "").text, t->options[0], t->options[1]));
    OK(diderot_world_set_array(world, "seeds", t->shared->points));
    finish_world(t, world, 3, "swarm.txt");
    OK(diderot_world_follow(world, "5", 2, keep_event, t));
    diderot_world_free(world);
    OK(diderot_trace_report(t->shared->trace, NULL, DIDEROT_TRACE_SUMMARY, keep_text, t));
    OK(diderot_trace_save(t->shared->trace, NULL, DIDEROT_TRACE_JSON, PATH("figures.json")));
    OK(diderot_trace_save(t->shared->trace, NULL, DIDEROT_TRACE_PERFETTO, PATH("perfetto.json")));
}

static void sweep_program(Tour *t)
{
    diderot_sweep *sweep = NULL;
    OK(diderot_sweep_new(t->shared->rays, t->options, &sweep));
    OK(diderot_sweep_name_array(sweep, "volume", t->shared->volume));
    OK(diderot_sweep_vary(sweep, "vol", 1, WORDS("volume")));
    OK(diderot_sweep_vary(sweep, "iso", 1, WORDS("0.1:0.7/3")));
    OK(diderot_sweep_open(sweep, PATH("sweep"), NULL));
    OK(diderot_sweep_run(sweep, see_cases, t));
    fprintf(t->log, "the middle case has %s\n", diderot_sweep_value(sweep, 1, "iso"));
    diderot_sweep_free(sweep);
}

/* ---- Files ---- */

static void read_file(const Tour *t, const char *path)
{
    diderot_array *array = NULL;
    diderot_mesh *mesh = NULL;
    const char *name = strrchr(path, '/') + 1;
    const bool is_mesh = strncmp(name, "mesh", strlen("mesh")) == 0;
    const diderot_status status = is_mesh ? diderot_mesh_load(path, &mesh) : diderot_array_load(path, &array);
    if (strncmp(name, "bad", strlen("bad")) == 0) {
        keep_failure(t, status);
        return;
    }
    OK(status);
    const Path copy = path_of(t, "", name, is_mesh ? ".vtp" : ".nrrd");
    OK(is_mesh ? diderot_mesh_save(mesh, copy.text) : diderot_array_save(array, copy.text));
    diderot_array_free(array);
    diderot_mesh_free(mesh);
}

/* In Turkish, I is not the capital of i. */
static void exchange_files(const Tour *t)
{
    for (const char *const *name = WORDS("a.nrrd", "b.nhdr", "c.NII", "d.nii.gz", "e.VTI", "f.npy"); *name; name++) {
        OK(diderot_array_save(t->shared->volume, PATH(*name)));
        read_file(t, PATH(*name));
    }
    for (const char *const *name = WORDS("g.csv", "h.txt"); *name; name++) {
        OK(diderot_array_save(t->shared->points, PATH(*name)));
        read_file(t, PATH(*name));
    }
    diderot_mesh *mesh = NULL;
    OK(diderot_contour(t->shared->source, 2, (double[]){0.3, 1.7}, NULL, t->options, &mesh));
    for (const char *const *name = WORDS("mesh.vtp", "mesh.ply", "mesh.obj", "mesh.stl", "mesh.csv"); *name; name++) {
        OK(diderot_mesh_save(mesh, PATH(*name)));
        read_file(t, PATH(*name));
    }
    diderot_mesh_free(mesh);
    for (char *const *path = t->shared->files; *path; path++)
        read_file(t, *path);
}

/* ---- Operators ---- */

static void probe_fields(const Tour *t)
{
    diderot_field *slope = NULL;
    diderot_array *values = NULL;
    OK(diderot_field_from_expression("0.1*F", 1, &(diderot_binding){"F", t->shared->field}, NULL, &slope));
    OK(diderot_field_probe(slope, t->shared->points, t->options, &values));
    keep_array(t, "probes.npy", values);
    diderot_field_free(slope);
    OK(diderot_field_resample(t->shared->field, (int64_t[]){7, 9, 11}, NULL, t->options, &values));
    keep_array(t, "resampled.nrrd", values);
}

static void make_meshes(const Tour *t)
{
    diderot_mesh *mesh = NULL;
    diderot_source *faint = NULL;
    diderot_array *counts = NULL, *edges = NULL;
    diderot_summary summary;
    OK(diderot_cut(t->shared->source, 3, NULL, (double[]){0.3, 0.5, 0.7}, t->options, &mesh));
    keep_mesh(t, "cut.vtp", mesh);
    OK(diderot_source_from_image(t->shared->tiny, &faint));
    OK(diderot_contour(faint, 1, (double[]){3e-41}, NULL, t->options, &mesh));
    keep_mesh(t, "faint.vtp", mesh);
    OK(diderot_threshold(faint, 1e-41, 1e-40, t->options, &mesh, NULL));
    keep_mesh(t, "threshold.vtp", mesh);
    OK(diderot_statistics(faint, t->options, &summary));
    fwrite(&summary, sizeof summary, 1, t->log);
    OK(diderot_histogram(faint, 7, NULL, t->options, &counts, &edges));
    keep_array(t, "counts.csv", counts);
    keep_array(t, "edges.csv", edges);
    diderot_source_free(faint);
}

static void search_points(const Tour *t)
{
    diderot_array *cloud = t->shared->points, *ids = NULL, *distances = NULL;
    diderot_mesh *mesh = NULL;
    OK(diderot_kdtree_nearest(t->shared->tree, cloud, 3, t->options, &ids, &distances));
    keep_array(t, "nearest.npy", ids);
    keep_array(t, "distances.npy", distances);
    OK(diderot_halos(cloud, 0.7, (double[]){9.5, 0, 0}, 2, t->options, &ids, &mesh));
    keep_array(t, "labels.npy", ids);
    keep_mesh(t, "halos.csv", mesh);
    OK(diderot_glyphs(cloud, cloud, 0, t->options, &mesh));
    keep_mesh(t, "glyphs.ply", mesh);
}

static void draw(const Tour *t)
{
    diderot_graph *simple = NULL, *again = NULL;
    diderot_scene *scene = NULL;
    diderot_array *picture = NULL;
    OK(diderot_graph_simplify(t->shared->graph, WORDS("persistence=2.5%", "saturated=inf"), t->options, &simple));
    OK(diderot_graph_save(simple, PATH("graph.csv"), t->options));
    OK(diderot_graph_save(t->shared->graph, PATH("graph.extrema"), t->options));
    OK(diderot_graph_load(PATH("graph.extrema"), &again));
    OK(diderot_graph_plot(again, WORDS("size=240x120", "persistence=0.25"), t->options, &picture));
    keep_array(t, "plot.png", picture);
    OK(diderot_scene_new(t->options, &scene));
    OK(diderot_scene_add_graph(scene, simple, WORDS("radius=1.5")));
    OK(diderot_scene_add_image(scene, t->shared->volume, WORDS("level=0.5", "opacity=0.6", "range=-1.5,2.5")));
    OK(diderot_render(scene, WORDS("size=96", "zoom=1.1", "view=0.5,1,0.25"), &picture));
    keep_array(t, "scene.png", picture);
    read_file(t, PATH("scene.png"));
    diderot_scene_free(scene);
    diderot_graph_free(simple);
    diderot_graph_free(again);
}

static Tour set_out(const Shared *shared, const char *folder)
{
    Tour t = {shared, shared->options, folder};
    CHECK(mkdir(folder, S_IRWXU) == 0);
    t.log = fopen(path_of(&t, "", "log", "").text, "we");
    CHECK(t.log);
    return t;
}

void tour_programs(const Shared *shared, const char *folder)
{
    Tour t = set_out(shared, folder);
    run_programs(&t);
    CHECK(fclose(t.log) == 0);
}

void tour(const Shared *shared, const char *folder)
{
    Tour t = set_out(shared, folder);
    run_programs(&t);
    exchange_files(&t);
    probe_fields(&t);
    watch_programs(&t);
    sweep_program(&t);
    make_meshes(&t);
    search_points(&t);
    draw(&t);
    CHECK(fclose(t.log) == 0);
}
