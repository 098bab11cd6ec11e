/* What the engine stores and takes up again: extremum graphs, and a sweep's table of cases and its folder. */
#include <diderot/sweep.h>
#include <diderot/topology.h>

#include "reading.h"

static const char *const ONE_THREAD[] = {"threads=1", NULL};

static void use_graph(diderot_graph *graph)
{
    for (diderot_graph_table table = DIDEROT_GRAPH_EXTREMA; table < DIDEROT_GRAPH_PATHS; table++) {
        diderot_array *array = NULL;
        PROMISE(diderot_graph_array(graph, table, ONE_THREAD, &array) == DIDEROT_OK);
        diderot_array_free(array);
    }
    diderot_mesh *mesh = NULL;
    (void)was_accepted(diderot_graph_mesh(graph, false, ONE_THREAD, &mesh));
    diderot_mesh_free(mesh);
}

static bool read_graph(const char *path, size_t choice)
{
    static const char *const thresholds[][3] = {{"persistence=20%"}, {"persistence=5%", "saturated=inf"}};
    diderot_graph *graph = NULL;
    if (!was_accepted(diderot_graph_load(path, &graph)))
        return false;
    use_graph(graph);
    for (size_t n = 0; n < 2; n++) {
        diderot_graph *simplified = NULL;
        if (was_accepted(diderot_graph_simplify(graph, thresholds[n], ONE_THREAD, &simplified)))
            use_graph(simplified);
        diderot_graph_free(simplified);
    }
    PROMISE(diderot_graph_save(graph, private_path(choice % 2 ? "o.csv" : "o.extrema").text, ONE_THREAD) == DIDEROT_OK);
    diderot_graph_free(graph);
    return true;
}

/* No input is a file, so a table can name none. */
static diderot_sweep *new_sweep(void)
{
    static const char SOURCE[] = "#version 2.0\n"
                                 "input real gain = 1; input int count = 2; input vec3 eye = [0, 0, 1];"
                                 "input bool flat = false; input string title = \"\"; input int[2] pair = {1, 2};"
                                 "strand S (int y, int x) { output real out = gain; update { stabilize; } }"
                                 "create_array { S(y, x) | y in 0..1, x in 0..1 }";
    static diderot_program *program;
    diderot_sweep *sweep = NULL;
    PROMISE(program || diderot_compile(SOURCE, NULL, NULL, &program) == DIDEROT_OK);
    PROMISE(diderot_sweep_new(program, ONE_THREAD, &sweep) == DIDEROT_OK);
    return sweep;
}

static bool read_cases(const char *path, size_t choice)
{
    (void)choice;
    diderot_sweep *sweep = new_sweep();
    const bool is_accepted = was_accepted(diderot_sweep_read_table(sweep, path));
    if (is_accepted) { /* The folder has no results, so it gives way to each sweep. */
        PROMISE(diderot_sweep_open(sweep, private_path("cases").text, NULL) == DIDEROT_OK);
        PROMISE(diderot_sweep_finish(sweep) == DIDEROT_OK);
    }
    diderot_sweep_free(sweep);
    return is_accepted;
}

static bool open_sweep(const char *path, diderot_sweep **sweep)
{
    *sweep = new_sweep();
    PROMISE(diderot_sweep_vary(*sweep, "gain", 1, (const char *[]){"1:2"}) == DIDEROT_OK);
    return was_accepted(diderot_sweep_open(*sweep, path, NULL));
}

/* One sweep meets a stranger's description. The next resumes it and finds one record, and is then sent another. */
static bool read_folder(const char *path, size_t choice)
{
    (void)choice;
    diderot_sweep *sweep = NULL;
    (void)open_sweep(path, &sweep);
    diderot_sweep_free(sweep);
    (void)rename(private_path("early").text, private_path("sweep/.sweep/0").text);
    bool is_accepted = open_sweep(path, &sweep);
    (void)rename(private_path("late").text, private_path("sweep/.sweep/1").text);
    if (is_accepted) {
        PROMISE(diderot_sweep_finish(sweep) == DIDEROT_OK);
        is_accepted = diderot_sweep_case(sweep, 1)->status != DIDEROT_CASE_PENDING;
        if (diderot_sweep_sheet(sweep, 0)) {
            char page[NAME_MAX];
            snprintf(page, sizeof page, "sweep/%s", diderot_sweep_sheet(sweep, 0));
            PROMISE(remove(private_path(page).text) == 0);
        }
    }
    (void)remove(private_path("sweep/.sweep/0").text);
    (void)remove(private_path("sweep/.sweep/1").text);
    (void)remove(private_path("sweep/index.csv").text);
    diderot_sweep_free(sweep);
    return is_accepted;
}

const FuzzedReader fuzzed_readers[] = {
    {"extrema", read_graph, {"a.extrema"}, "\211EXTREMA"},
    {"cases", read_cases, {"a.csv"}},
    {"sweep", read_folder, {"early", "late", "sweep/sweep.txt"}, .path = "sweep"},
    {0},
};
