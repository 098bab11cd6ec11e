/* Programs, worlds, calls, traces and sweeps. The argument of each is an option. */
#include <diderot/call.h>
#include <diderot/follow.h>
#include <diderot/sweep.h>
#include <diderot/trace.h>
#include <unistd.h>

#include "allocator.h"
#include "scenario.h"

static const char rays[] = "#version 2.0\n"
                           "const int n = 3;\n"
                           "input image(3)[] volume;\n"
                           "input real level (\"of the surface\") = 0.6;\n"
                           "input vec3[2] ends = {[1, 1, 1], [4, 4, 4]};\n"
                           "field#2(3)[] F = bspln3 ⊛ volume;\n"
                           "strand ray(int i, int j) {\n"
                           "    vec3 p = [i + 1.5, j + 1.5, ends[0][2]];\n"
                           "    output vec3 normal = [0, 0, 0];\n"
                           "    update {\n"
                           "        p += [0, 0, 0.25];\n"
                           "        if (!inside(p, F) || p[2] > ends[1][2]) stabilize;\n"
                           "        if (F(p) > level) { normal = ∇F(p); stabilize; }\n"
                           "    }\n"
                           "}\n"
                           "create_array { ray(i, j) | i in 0..n, j in 0..n }\n";

static const char particles[] =
    "#version 2.0\n"
    "input vec2[] seeds;\n"
    "int turn = 0;\n"
    "strand P(vec2 first) {\n"
    "    output vec2 pos = first;\n"
    "    output real[] counts = {};\n"
    "    update {\n"
    "        real near = 0;\n"
    "        foreach (P other in sphere(0.3)) { near += |other.pos - pos|; }\n"
    "        counts = counts @ near;\n"
    "        if (turn == 0 && pos[0] > 0.7) new P(pos/2);\n"
    "        if (turn == 1 && pos[1] > 0.7) die;\n"
    "        if (pos[0] < 0.1) print(pos, \"\\n\");\n"
    "    }\n"
    "}\n"
    "update {\n"
    "    print(mean { q.pos[0] | q in P.all }, \" \", max { q.pos[1] | q in P.all }, \"\\n\");\n"
    "    turn += 1;\n"
    "    if (turn == 3) stabilize;\n"
    "}\n"
    "create_collection { P(s) | s in seeds }\n";

static const char walks[] = "#version 2.0\n"
                            "input string word = \"step\";\n"
                            "input int[] table = load_sequence(\"../numbers.txt\");\n"
                            "input int rounds = 3;\n"
                            "image(2)[] picture = load_image(\"../picture.nrrd\");\n"
                            "strand W(int i) {\n"
                            "    output real[] path = {(tent ⊛ picture)([i, 1])};\n"
                            "    output int last = 0;\n"
                            "    update {\n"
                            "        path = path @ {real(k) | k in table} @ path;\n"
                            "        last += 1;\n"
                            "        print(word, \" \", i, \" \", length(path), \"\\n\");\n"
                            "        if (i == 4) die;\n"
                            "        if (last == rounds) stabilize;\n"
                            "    }\n"
                            "}\n"
                            "create_collection { W(i) | i in 0..19 }\n";

/* Observed code is never cached, so this is quick to compile. */
static const char samples[] = "#version 2.0\n"
                              "input image(1)[] line;\n"
                              "strand S(int i, int j) {\n"
                              "    output real y = 0;\n"
                              "    update { y += (tent ⊛ line)(i + j); if (y > 1) stabilize; y += 0.5; }\n"
                              "}\n"
                              "create_array { S(i, j) | i in 0..3, j in 0..3 }\n";

static const char tiny[] = "#version 2.0\n"
                           "input real x = 2;\n"
                           "strand S(int i, int j) { output real y = sqrt(x*i) + j; update { print(y); stabilize; } }\n"
                           "create_array { S(i, j) | i in 0..3, j in 0..3 }\n";

/* ---- Helpers ---- */

static char heard[1 << 14], warned[1 << 10];

static void hear(void *context, const char *text, size_t length)
{
    const size_t room = (context == heard ? sizeof heard : sizeof warned) - strlen(context) - 1;
    strncat(context, text, length < room ? length : room);
}

static diderot_world *new_world(const char *source, const char *const *options)
{
    diderot_program *program = NULL;
    diderot_world *world = NULL;
    TRY(diderot_compile(source, "test", options, &program));
    TRY(diderot_world_new(program, NULL, &world));
    diderot_program_free(program);
    diderot_world_on_print(world, hear, heard);
    diderot_world_on_warning(world, hear, warned);
    return world;
}

static void set_noise(diderot_world *world, const char *name, diderot_array *array)
{
    TRY(diderot_world_set_array(world, name, array));
    diderot_array_free(array);
}

/* A run that has failed must start again. */
static diderot_status start_and_run(diderot_world *world, uint64_t first_steps)
{
    *heard = '\0';
    diderot_status status = diderot_world_start(world);
    if (!status && first_steps)
        status = diderot_world_run(world, first_steps, NULL);
    return status ? status : diderot_world_run(world, 0, NULL);
}

static void note_output(diderot_world *world, const char *name)
{
    diderot_array *array = NULL;
    TRY(diderot_world_output(world, name, &array));
    note_array(array);
}

/* ---- Scenarios ---- */

static void compile(const char *option)
{
    static const char wrong[] = "#version 2.0\ninput real größe = 1;\n"
                                "strand S(int i) { output vec2 y = grösse; update { y = ∇y + 1; stabilise; } }\n";
    diderot_program *program = NULL;
    diderot_diagnostics *diagnostics = NULL;
    EXPECT(DIDEROT_ERR_COMPILE, diderot_compile_with_diagnostics(wrong, "w", WORDS(option), &program, &diagnostics));
    for (size_t n = 0; n < diderot_diagnostics_count(diagnostics); n++)
        note_text(diderot_diagnostics_get(diagnostics, n)->message);
    diderot_diagnostics_free(diagnostics);
    EXPECT(DIDEROT_ERR_ARGUMENT, diderot_compile(rays, NULL, WORDS("thread=2"), &program));
    TRY(diderot_compile_with_diagnostics(rays, NULL, WORDS(option, "const=n=5"), &program, &diagnostics));
    diderot_diagnostics_free(diagnostics);
    for (size_t n = 0; n < diderot_program_input_count(program); n++) {
        note_text(diderot_program_input(program, n)->type);
        note_array(diderot_array_retain((diderot_array *)diderot_program_input(program, n)->default_value));
    }
    diderot_program_free(program);
}

/* Its option should be cache=off, or a folder that starts empty. */
static void generate(const char *option)
{
    diderot_world *world = new_world(tiny, WORDS(option, "threads=1"));
    TRY(start_and_run(world, 0));
    note_output(world, "y");
    diderot_world_free(world);
}

static void independent(const char *option)
{
    diderot_world *world = new_world(rays, WORDS(option, "stats=stats.json"));
    EXPECT(DIDEROT_ERR_INPUT, diderot_world_start(world));
    EXPECT(DIDEROT_ERR_INPUT, diderot_world_set_text(world, "levl", "1"));
    set_noise(world, "volume", NOISE(20, 20, 20));
    set_noise(world, "level", NOISE(1));
    TRY(diderot_world_set_text(world, "ends", "1 1 1 18 18 18"));
    TRY(start_and_run(world, 0));
    note_output(world, NULL);
    TRY(diderot_world_set_text(world, "level", "0.7"));
    TRY(start_and_run(world, 2));
    float normals[4][4][3];
    TRY(diderot_world_output_into(world, "normal", normals, sizeof normals, NULL));
    note(normals, sizeof normals);
    diderot_world_free(world);
}

static void interacting(const char *option)
{
    diderot_world *world = new_world(particles, WORDS(option));
    set_noise(world, "seeds", NOISE(60, 2));
    TRY(start_and_run(world, 1));
    note_text(heard);
    note_output(world, "pos");
    note_output(world, "counts");
    diderot_world_free(world);
}

static void sequences(const char *option)
{
    diderot_world *world = new_world(walks, WORDS(option));
    TRY(diderot_world_set_text(world, "word", "hop"));
    TRY(start_and_run(world, 0));
    note_text(heard);
    TRY(diderot_world_set_text(world, "table", "../numbers.txt"));
    TRY(diderot_world_set_text(world, "rounds", "12"));
    TRY(start_and_run(world, 1));
    note_output(world, "last");
    TRY(diderot_world_set_text(world, "rounds", "2"));
    TRY(start_and_run(world, 0));
    diderot_array *paths = NULL;
    TRY(diderot_world_output(world, "path", &paths));
    TRY(diderot_array_save(paths, "path.nhdr"));
    TRY(diderot_array_save(paths, "path.csv"));
    note_file("path-data.raw");
    note_file("path.csv");
    note_array(paths);
    diderot_world_free(world);
}

static diderot_status start_and_checkpoint(diderot_world *world)
{
    diderot_status status = diderot_world_start(world);
    if (!status)
        status = diderot_world_run(world, 1, NULL);
    return status ? status : diderot_world_checkpoint(world, "saved");
}

static diderot_status resume_and_run(diderot_world *world)
{
    const diderot_status status = diderot_world_resume(world, "saved");
    return status ? status : diderot_world_run(world, 0, NULL);
}

static void checkpoints(const char *option)
{
    diderot_world *worlds[] = {new_world(particles, WORDS(option)), new_world(samples, WORDS(option))};
    set_noise(worlds[0], "seeds", NOISE(60, 2));
    set_noise(worlds[1], "line", NOISE(8));
    for (size_t n = 0; n < COUNT_OF(worlds); n++) {
        TRY(start_and_checkpoint(worlds[n]));
        TRY(resume_and_run(worlds[n]));
        note_output(worlds[n], n ? "y" : "counts");
        diderot_world_free(worlds[n]);
    }
}

static double scaled(void *factor, double x) { return *(const double *)factor * x; }

static void calls(const char *option)
{
    static const char library[] = "#version 2.0\n"
                                  "extern function real scaled(real x);\n"
                                  "function vec2 f(real s, vec2 v) = scaled(s)*v;\n"
                                  "function real squares(real x) { real[] all = {x*i | i in 0..5}; return sum(all); }\n"
                                  "field(2)[] bowl(p) = p•p;\n";
    diderot_world *world = new_world(library, WORDS(option));
    static double factor = 3;
    TRY(diderot_world_set_function(world, "scaled", "double(double)", (diderot_c_function *)scaled, &factor));
    TRY(diderot_world_start(world));
    diderot_array *arguments[] = {NOISE(50), NOISE(50, 2)}, *result = NULL;
    TRY(diderot_world_call(world, "f", 2, arguments, &result));
    note_array(result);
    TRY(diderot_world_call(world, "squares", 1, arguments, &result));
    note_array(result);
    TRY(diderot_world_call(world, "bowl", 1, arguments + 1, &result));
    note_array(result);
    diderot_array_free(arguments[0]);
    diderot_array_free(arguments[1]);
    diderot_world_free(world);
}

static void hear_event(void *context, const diderot_follow_event *event)
{
    hear(context, event->text, strlen(event->text));
}

static diderot_status follow_afresh(diderot_world *world)
{
    *heard = '\0';
    return diderot_world_follow(world, "1,2", 3, hear_event, heard);
}

static void following(const char *option)
{
    diderot_world *world = new_world(samples, WORDS(option, "lanes=1"));
    set_noise(world, "line", NOISE(8));
    TRY(follow_afresh(world));
    note_text(heard);
    diderot_world_free(world);
}

static void failing(const char *option)
{
    diderot_world *world = new_world(tiny, WORDS(option, "check"));
    TRY(diderot_world_set_text(world, "x", "-1"));
    EXPECT(DIDEROT_ERR_RUN, start_and_run(world, 0));
    TRY(diderot_world_set_text(world, "x", "1"));
    TRY(start_and_run(world, 0));
    note_output(world, "y");
    diderot_world_free(world);
}

/* A trace that runs out of memory is a warning, so that the outputs are not lost. */
static void recording(const char *option)
{
    const bool is_grid = strcmp(option, "trace-detail=timeline") != 0;
    diderot_world *world = new_world(is_grid ? samples : particles, WORDS(option, "threads=1", "lanes=1", "trace=t"));
    set_noise(world, is_grid ? "line" : "seeds", is_grid ? NOISE(8) : NOISE(30, 2));
    TRY(start_and_run(world, 0));
    note_output(world, is_grid ? "y" : "pos");
    diderot_world_free(world);
    CHECK(!*warned || has_had_fault());
    allocator_stop();
    diderot_trace *trace = NULL;
    TRY(diderot_trace_load("t", NULL, &trace));
    diderot_trace_free(trace);
}

static diderot_status sweep_afresh(diderot_program *program, const char *option)
{
    diderot_sweep *sweep = NULL;
    diderot_array *volume = NOISE(8, 8, 8);
    TRY(diderot_sweep_new(program, WORDS(option), &sweep));
    TRY(diderot_sweep_name_array(sweep, "noise", volume));
    diderot_array_free(volume);
    TRY(diderot_sweep_add_table(sweep, 1, WORDS("volume"), 2, WORDS("noise", "../volume.nrrd")));
    TRY(diderot_sweep_vary(sweep, "level", 1, WORDS("0.4:0.6/2")));
    TRY(diderot_sweep_read_table(sweep, "../cases.csv"));
    TRY(diderot_sweep_open(sweep, "sweep", WORDS("sheet=normal")));
    TRY(diderot_sweep_run_case(sweep, 1, NULL));
    TRY(diderot_sweep_run(sweep, NULL, NULL));
    diderot_status status = DIDEROT_OK;
    for (size_t n = 0; n < diderot_sweep_case_count(sweep); n++) {
        if (diderot_sweep_case(sweep, n)->status != DIDEROT_CASE_OK) {
            CHECK_CONTAINS(diderot_sweep_case(sweep, n)->error, "memory");
            status = DIDEROT_ERR_MEMORY;
        }
    }
    diderot_sweep_free(sweep);
    return status;
}

/* A case that runs out of memory is recorded as failed, and the next sweep in the folder tries it again. */
static void sweeping(const char *option)
{
    diderot_program *program = NULL;
    TRY(diderot_compile(rays, NULL, NULL, &program));
    for (int run = 0; run < 2; run++) { /* The second resumes. */
        if (sweep_afresh(program, option))
            CHECK(has_had_fault() && !sweep_afresh(program, option));
        note_file("sweep/normal-0003.nrrd");
        note_file("sweep/sheet.png");
    }
    diderot_program_free(program);
}

/* For LLVM's allocations, after which it is never entered again. The code that it has made goes on working. */
static void losing_llvm(const char *option)
{
    diderot_world *worlds[2];
    bool has_started[2];
    for (int n = 0; n < 2; n++) {
        worlds[n] = new_world(tiny, WORDS(option, "threads=1"));
        const diderot_status status = diderot_world_start(worlds[n]);
        has_started[n] = !status;
        CHECK_CONTAINS(status ? diderot_error_message() : "memory", "memory");
        CHECK(!status || (status == DIDEROT_ERR_MEMORY && has_had_fault()));
    }
    for (int n = 0; n < 2; n++) {
        float y[4][4] = {0};
        if (has_started[n]) {
            TRY(start_and_run(worlds[n], 0));
            TRY(diderot_world_output_into(worlds[n], "y", y, sizeof y, NULL));
            CHECK(y[2][3] == 5);
        }
        diderot_world_free(worlds[n]);
    }
}

const Scenario program_scenarios[] = {
    {"compile", compile},
    {"generate", generate},
    {"independent", independent},
    {"interacting", interacting},
    {"sequences", sequences},
    {"calls", calls},
    {"following", following},
    {"failing", failing},
    {"recording", recording},
    {"sweeping", sweeping},
    {"checkpoints", checkpoints},
    {"losing_llvm", losing_llvm},
    {0},
};
