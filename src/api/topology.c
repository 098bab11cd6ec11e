/* The public face of extremum graphs. */
#include <stdlib.h>
#include <sys/stat.h>

#include "api/handles.h"
#include "api/internal.h"
#include "api/source.h"
#include "base/mode.h"
#include "base/settings.h"
#include "base/words.h"
#include "device/device.h"
#include "image/space.h"
#include "topology/files.h"

/* ---- Finding graphs ---- */

typedef struct {
    SourceCall call;
    FieldSampler sampler;
    GridSource source;
    SweepPlan plan;
    OperatorKernels kernels;
    bool keeps_paths, is_idle;
} Request;

static diderot_status find_grid(const diderot_source *source, bool of_minima, Request *request)
{
    diderot_status status = source_require_affine(source, "an extremum graph");
    if (!status && source->field)
        status = field_sampler(source->field, source->grid, request->call.options, &request->sampler);
    if (!status)
        status = source->field ? source_of_sampler(&request->sampler.sampler, of_minima, &request->source)
                               : source_of_array(source->values, of_minima, &request->source);
    Grid *grid = &request->source.grid;
    if (status || !request->call.space || grid->affine.dim < 3)
        return status;
    const AnatomicalSpace space = space_named(request->call.space);
    if (!source->field) /* a sampler's affine is turned already */
        grid->affine = affine_in_space(&grid->affine, array_space(source->grid), space);
    grid->space = space_word(space, grid->affine.dim);
    return DIDEROT_OK;
}

/* `opencl` is every device that can be used; if there is none, opening the best says why. */
static diderot_status open_devices(struct DeviceChoice choice, Devices *devices)
{
    diderot_status status = DIDEROT_OK;
    for (uint32_t n = 0; choice.number == ANY_DEVICE && n < device_count() && !status; n++)
        if (device_info(device_at(n))->target.code != DEVICE_CODE_NONE && devices->count < COUNT_OF(devices->items))
            status = device_open((int32_t)n, &devices->items[devices->count++]);
    return devices->count ? status : device_open(choice.number, &devices->items[devices->count++]);
}

/* Call source_call_end whatever this returns. */
static diderot_status read_request(const diderot_source *source, const char *const *settings,
                                   const char *const *options, Request *request)
{
    enum { KIND, PATHS, MEMORY, RELEASE_PAGES };
    static const char *const names[] = {"kind", "paths", "memory", "release-pages", NULL};
    const char *texts[] = {"max", "off", NULL, "off"};
    *request = (Request){0};
    diderot_status status = source_call_begin(source, options, &request->call);
    if (!status)
        status = read_settings(settings, names, texts);
    if (status)
        return status;
    request->plan =
        (SweepPlan){.threads = request->call.chosen.threads, .is_portable = request->call.chosen.is_portable};
    bool releases_pages = false;
    if (strcmp(texts[KIND], "max") != 0 && strcmp(texts[KIND], "min") != 0)
        return fail_setting(names[KIND], "max or min", texts[KIND]);
    if (texts[MEMORY] && read_byte_count(names[MEMORY], texts[MEMORY], &request->plan.memory))
        return DIDEROT_ERR_ARGUMENT;
    const int64_t share = (request->call.guard.limits.bytes + 1) / 2; /* the rest is for the graph */
    if (share && (!request->plan.memory || share < request->plan.memory))
        request->plan.memory = share;
    status = read_switch(names[PATHS], texts[PATHS], &request->keeps_paths);
    if (!status)
        status = read_switch(names[RELEASE_PAGES], texts[RELEASE_PAGES], &releases_pages);
    if (!status)
        status = find_grid(source, strcmp(texts[KIND], "min") == 0, request);
    if (!status && source->ranks && request->call.chosen.device.is_opencl)
        return require_cpu(&request->call.chosen, "extremum graphs on several ranks");
    /* A field that can only be sampled whole is left to rank 0. */
    request->is_idle = !ranks_is_first(source->ranks) && !status && !source_has_layers(&request->source);
    request->plan.ranks = !status && source_has_layers(&request->source) ? source->ranks : NULL;
    if (!status && releases_pages && request->plan.memory)
        request->source.released = source->field ? diderot_field_image(source->field) : source->values;
    request->kernels = operator_kernels(source->field, options);
    request->plan.devices.kernels = &request->kernels.supply;
    if (!status && request->call.chosen.device.is_opencl)
        status = open_devices(request->call.chosen.device, &request->plan.devices);
    return status;
}

static diderot_status hand_over(diderot_status status, Graph **graph)
{
    if (status) {
        graph_release(*graph);
        *graph = NULL;
    }
    return status;
}

diderot_status diderot_extremum_graph(const diderot_source *source, const char *const *settings,
                                      const char *const *options, diderot_graph **graph)
{
    IN_OWN_MODE;
    REQUIRE(graph);
    *graph = NULL;
    REQUIRE(source);
    ENSURE_STACK(diderot_extremum_graph, source, settings, options, graph);
    Request request;
    diderot_status status = read_request(source, settings, options, &request);
    if (!status && !request.is_idle)
        status = graph_find(&request.source, &request.plan, request.keeps_paths, graph);
    if (status || !ranks_is_first(source->ranks)) {
        graph_release(*graph);
        *graph = NULL;
    }
    return source_call_end(&request.call, status);
}

/* Beside the file, since the usual folder for scratch is often in memory. */
static void find_scratch_folder(const char *path, Text *folder)
{
    struct stat about;
    const char *slash = strrchr(path, '/'), *usual = getenv("TMPDIR");
    if (strcmp(path, "-") == 0 || (stat(path, &about) == 0 && !S_ISREG(about.st_mode)))
        text_printf(folder, "%s", usual && *usual ? usual : "/var/tmp");
    else
        text_printf(folder, "%.*s", slash ? (int)(slash + 1 - path) : 1, slash ? path : ".");
}

static diderot_status stream(Request *request, const char *path, int64_t counts[3])
{
    if (!tables_can_save(path))
        return fail(DIDEROT_ERR_FILE, "%s: a graph is streamed as .extrema or .csv", path);
    if (request->keeps_paths)
        return fail(DIDEROT_ERR_ARGUMENT, "a graph that is streamed to a file has no paths");
    diderot_status status = diderot_internal_check_graph_save(path);
    if (status)
        return status;
    Text folder = {0};
    find_scratch_folder(path, &folder);
    request->plan.folder = text_string(&folder);
    Tables tables = {0};
    status = folder.failed ? fail_out_of_memory() : sweep_graph(&request->source, &request->plan, &tables, NULL);
    if (!status && ranks_is_first(request->plan.ranks))
        status = tables_save(&tables, path);
    if (!status && counts)
        memcpy(counts, (int64_t[]){extremum_count(&tables), saddle_count(&tables), arc_count(&tables)},
               3 * sizeof *counts);
    tables_free(&tables);
    text_free(&folder);
    return status;
}

diderot_status diderot_stream_extremum_graph(const diderot_source *source, const char *const *settings,
                                             const char *const *options, const char *path, int64_t counts[3])
{
    IN_OWN_MODE;
    REQUIRE(source);
    REQUIRE(path);
    ENSURE_STACK(diderot_stream_extremum_graph, source, settings, options, path, counts);
    Request request;
    diderot_status status = read_request(source, settings, options, &request);
    if (!status && !request.is_idle)
        status = stream(&request, path, counts);
    return source_call_end(&request.call, status);
}

diderot_status diderot_internal_classify(diderot_array *image, const char *const *settings, const char *const *options,
                                         uint8_t *parts)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_classify, image, settings, options, parts);
    Request request;
    diderot_status status =
        read_request(&(diderot_source){.values = image, .grid = image}, settings, options, &request);
    if (!status)
        status = sweep_classify(&request.source, &request.plan, parts);
    return source_call_end(&request.call, status);
}

/* ---- Using them ---- */

static diderot_status read_thresholds(const char *const *settings, double range, Thresholds *thresholds)
{
    static const char *const names[] = {"persistence", "saturated", NULL};
    const char *texts[] = {NULL, NULL};
    diderot_status status = read_settings(settings, names, texts);
    *thresholds = (Thresholds){.persistence = -1, .is_saturated = texts[1] != NULL};
    if (!status && texts[0])
        status = read_threshold(names[0], texts[0], range, &thresholds->persistence);
    return !status && texts[1] ? read_threshold(names[1], texts[1], range, &thresholds->deepest) : status;
}

diderot_status diderot_internal_check_thresholds(const char *const *settings)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_check_thresholds, settings);
    return read_thresholds(settings, 1, &(Thresholds){0});
}

diderot_status diderot_graph_simplify(diderot_graph *graph, const char *const *settings, const char *const *options,
                                      diderot_graph **simplified)
{
    IN_OWN_MODE;
    REQUIRE(simplified);
    *simplified = NULL;
    REQUIRE(graph);
    ENSURE_STACK(diderot_graph_simplify, graph, settings, options, simplified);
    OperatorOptions chosen;
    Thresholds thresholds;
    diderot_status status = operator_options(options, &chosen);
    if (!status)
        status = read_thresholds(settings, graph->info.range, &thresholds);
    if (status)
        return status;
    Guard guard;
    operator_guard_begin(NULL, options, &guard);
    return guard_end(&guard, hand_over(graph_simplify(graph, &thresholds, chosen.threads, simplified), simplified));
}

diderot_status diderot_graph_array(diderot_graph *graph, diderot_graph_table table, const char *const *options,
                                   diderot_array **array)
{
    IN_OWN_MODE;
    REQUIRE(array);
    *array = NULL;
    REQUIRE(graph);
    ENSURE_STACK(diderot_graph_array, graph, table, options, array);
    OperatorOptions chosen;
    Guard guard;
    operator_guard_begin(NULL, options, &guard);
    diderot_status status = operator_options(options, &chosen);
    if (!status)
        status = graph_array(graph, table, chosen.threads, array);
    if (status) {
        array_release(*array);
        *array = NULL;
    }
    return guard_end(&guard, status);
}

const diderot_graph_info *diderot_graph_describe(const diderot_graph *graph) { return graph ? &graph->info : NULL; }

diderot_status diderot_internal_check_graph_save(const char *path)
{
    IN_OWN_MODE;
    ENSURE_STACK(diderot_internal_check_graph_save, path);
    const bool is_mesh = has_extension(path, ".vtp") || has_extension(path, ".ply") || has_extension(path, ".obj");
    if (!is_mesh && !tables_can_save(path))
        return fail(DIDEROT_ERR_FILE, "%s: a graph is saved as .extrema, .csv, .vtp, .ply or .obj", path);
    return diderot_internal_check_writable(path);
}

bool diderot_internal_can_stream_graph(const char *path) { return tables_can_save(path); }

diderot_status diderot_graph_save(diderot_graph *graph, const char *path, const char *const *options)
{
    IN_OWN_MODE;
    REQUIRE(graph);
    REQUIRE(path);
    ENSURE_STACK(diderot_graph_save, graph, path, options);
    diderot_status status = diderot_check_options(options);
    if (!status)
        status = diderot_internal_check_graph_save(path);
    if (status)
        return status;
    if (tables_can_save(path))
        return tables_save(&graph->tables, path);
    diderot_mesh *mesh = NULL;
    status = diderot_graph_mesh(graph, graph->info.has_paths, options, &mesh);
    if (!status)
        status = diderot_mesh_save(mesh, path);
    diderot_mesh_free(mesh);
    return status;
}

bool diderot_internal_is_graph_file(const char *path) { return graph_is_in_file(path); }

diderot_status diderot_graph_load(const char *path, diderot_graph **graph)
{
    IN_OWN_MODE;
    REQUIRE(graph);
    *graph = NULL;
    REQUIRE(path);
    ENSURE_STACK(diderot_graph_load, path, graph);
    Guard guard = {0};
    guard_begin(&guard);
    return guard_end(&guard, hand_over(graph_load(path, graph), graph));
}

diderot_graph *diderot_graph_retain(diderot_graph *graph)
{
    if (graph)
        atomic_fetch_add(&graph->references, 1);
    return graph;
}

void diderot_graph_free(diderot_graph *graph) { graph_release(graph); }
