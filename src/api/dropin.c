/* The reference compiler's C interface, for the objects that diderotc writes. Its functions return true on failure, and
 * keep their messages in the world. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/handles.h"
#include "api/internal.h"
#include "base/dropin.h"
#include "base/mode.h"
#include "base/pool.h"
#include "image/nrrd_struct.h"

typedef bool Printer(void *data, char *text);

typedef struct {
    DropinHead head;
    diderot_world *world;
    bool is_verbose;
    Text errors;
    Printer *printer;
    void *printer_data;
} Host;

/* ---- Errors and messages ---- */

static bool record(Host *host, diderot_status status)
{
    if (status)
        text_printf(&host->errors, "%s\n", error_message());
    return status != DIDEROT_OK;
}

static bool any_errors(Host *host) { return host->errors.length > 0 || host->errors.failed; }

static char *get_errors(Host *host)
{
    char *errors = strdup(host->errors.failed ? "out of memory\n" : text_string(&host->errors));
    text_free(&host->errors);
    return errors;
}

static void set_verbose(Host *host, bool is_verbose) { host->is_verbose = is_verbose; }
static bool get_verbose(Host *host) { return host->is_verbose; }

static void on_warning(void *context, const char *text, size_t length)
{
    (void)context;
    fprintf(stderr, "%.*s\n", (int)length, text);
}

static void on_print(void *context, const char *text, size_t length)
{
    Host *host = context;
    char *string = strndup(text, length);
    if (!record(host, string ? DIDEROT_OK : fail_out_of_memory()))
        host->printer(host->printer_data, string);
    free(string);
}

static bool set_printer(Host *host, Printer *printer, void *data)
{
    host->printer = printer;
    host->printer_data = data;
    diderot_world_on_print(host->world, printer ? on_print : NULL, host);
    return false;
}

/* ---- Running ---- */

static uint32_t saturate(uint64_t count) { return count < UINT32_MAX ? (uint32_t)count : UINT32_MAX; }
static uint32_t num_active_strands(Host *host) { return saturate(diderot_world_active_count(host->world)); }
static uint32_t num_stable_strands(Host *host) { return saturate(diderot_world_stable_count(host->world)); }

static uint32_t num_strands(Host *host)
{
    return saturate(diderot_world_active_count(host->world) + diderot_world_stable_count(host->world));
}

static uint32_t get_num_cores(Host *host)
{
    (void)host;
    return pool_default_threads();
}

static uint32_t get_num_workers(Host *host) { return world_stats(host->world->runtime).threads; }

static bool set_num_workers(Host *host, uint32_t count)
{
    const uint32_t cores = pool_default_threads();
    diderot_status status = world_set_threads(host->world->runtime, count && count < cores ? count : cores);
    if (!status && count > cores)
        status = fail(DIDEROT_ERR_ARGUMENT, "%u workers were asked for, but there are only %u cores", count, cores);
    return record(host, status);
}

/* A new world is ready, and has its defaults. */
static bool init_world(Host *host)
{
    (void)host;
    return false;
}

static bool create_strands(Host *host)
{
    if (record(host, diderot_world_start(host->world)))
        return true;
    if (host->is_verbose)
        fprintf(stderr, "created %u strands, for %u workers\n", num_strands(host), get_num_workers(host));
    return false;
}

static uint32_t run(Host *host, uint32_t max_steps)
{
    uint64_t steps = 0;
    record(host, diderot_world_run(host->world, max_steps, &steps));
    if (host->is_verbose)
        fprintf(stderr, "ran %" PRIu64 " steps; %u strands are active\n", steps, num_active_strands(host));
    return saturate(steps);
}

static void shut_down(Host *host)
{
    diderot_world_free(host->world);
    text_free(&host->errors);
    free(host);
}

/* ---- Inputs ---- */

static const Port *chosen_input(const Host *host) { return &host->world->program->inputs.items[host->head.variable]; }

static const ValueType *chosen_type(const Host *host)
{
    return &program_module(host->world->program)->inputs.items[chosen_input(host)->index].variable.type;
}

static bool record_null(Host *host, const char *name)
{
    return record(host, fail(DIDEROT_ERR_ARGUMENT, "the argument for '%s' is NULL", name));
}

/* Releases the array, which is NULL unless `made` is DIDEROT_OK. */
static bool set_array(Host *host, diderot_status made, Array *array)
{
    const char *name = chosen_input(host)->about.name;
    const diderot_status status =
        made ? fail(made, "input '%s': %s", name, error_message()) : diderot_world_set_array(host->world, name, array);
    array_release(array);
    return record(host, status);
}

static bool set_strings(Host *host, const char *const *strings, size_t count)
{
    const char *name = chosen_input(host)->about.name;
    for (size_t i = 0; i < count; i++)
        if (!strings[i])
            return record_null(host, name);
    return record(host, diderot_internal_set_words(host->world, name, strings, count));
}

static bool set_numbers(Host *host, const void *numbers)
{
    const ValueType *type = chosen_type(host);
    Array *array = NULL;
    const diderot_status status =
        array_wrap(value_sample(type), 1, &(int64_t){type->width}, NULL, (void *)numbers, NULL, NULL, &array);
    return set_array(host, status, array);
}

static bool set_values(Host *host, const void *values)
{
    const ValueType *type = chosen_type(host);
    if (!values)
        return record_null(host, chosen_input(host)->about.name);
    return type->kind == VALUE_STRING ? set_strings(host, values, type->width) : set_numbers(host, values);
}

static bool set_bool(Host *host, bool value) { return set_numbers(host, &value); }
static bool set_int32(Host *host, int32_t value) { return set_numbers(host, &value); }
static bool set_int64(Host *host, int64_t value) { return set_numbers(host, &value); }
static bool set_float(Host *host, float value) { return set_numbers(host, &value); }
static bool set_double(Host *host, double value) { return set_numbers(host, &value); }
static bool set_text(Host *host, const char *text) { return set_strings(host, &text, 1); }

static bool set_nrrd(Host *host, const Nrrd *nrrd)
{
    if (!nrrd)
        return record_null(host, chosen_input(host)->about.name);
    Array *array = NULL;
    const diderot_status status = array_from_nrrd(nrrd, &array);
    return set_array(host, status, array);
}

static void get_input(Host *host, void *out)
{
    const Port *input = chosen_input(host);
    const ValueType *type = chosen_type(host);
    const int32_t *value = world_input_value(host->world->runtime, input->index);
    if (!out) {
        record_null(host, input->about.name);
    } else if (type->dynamic || type->kind == VALUE_IMAGE) {
        *(void **)out = NULL; /* as in the reference */
    } else if (!value) {
        record(host, fail(DIDEROT_ERR_STATE, "the default of input '%s' is computed when the strands are created",
                          input->about.name));
    } else if (type->kind == VALUE_BOOL) {
        for (uint32_t i = 0; i < type->width; i++)
            ((bool *)out)[i] = value[i];
    } else if (type->kind == VALUE_STRING) {
        for (uint32_t i = 0; i < type->width; i++)
            ((const char **)out)[i] = world_string(host->world->runtime, value[i]);
    } else {
        memcpy(out, value, (size_t)type->width * type->scalar_bytes);
    }
}

/* ---- Outputs ---- */

static bool fetch(Host *host, bool is_final, Nrrd *lengths, Nrrd *data)
{
    const diderot_variable *output = diderot_program_output(host->world->program, host->head.variable);
    if (!data || (output->is_dynamic && !lengths))
        return record_null(host, output->name);
    Array *array = NULL;
    diderot_status status =
        (is_final ? diderot_internal_final_output : diderot_world_output)(host->world, output->name, &array);
    if (!status && (output->is_dynamic ? array->ragged.count : array_sample_count(array)) == 0)
        status = fail(DIDEROT_ERR_STATE, "no strand is %s, so output '%s' is empty", is_final ? "stable" : "alive",
                      output->name);
    if (!status)
        status = array_to_nrrd(array, lengths, data);
    array_release(array);
    return record(host, status);
}

static bool get_output(Host *host, Nrrd *data) { return fetch(host, true, NULL, data); }
static bool get_sequences(Host *host, Nrrd *lengths, Nrrd *data) { return fetch(host, true, lengths, data); }
static bool snapshot(Host *host, Nrrd *data) { return fetch(host, false, NULL, data); }
static bool snapshot_sequences(Host *host, Nrrd *lengths, Nrrd *data) { return fetch(host, false, lengths, data); }

/* ---- Making a world ---- */

static DropinFunction *const calls[DROPIN_CALL_COUNT] = {
    [DROPIN_INIT_WORLD] = (DropinFunction *)init_world,
    [DROPIN_CREATE_STRANDS] = (DropinFunction *)create_strands,
    [DROPIN_RUN] = (DropinFunction *)run,
    [DROPIN_SHUTDOWN] = (DropinFunction *)shut_down,
    [DROPIN_NUM_STRANDS] = (DropinFunction *)num_strands,
    [DROPIN_NUM_ACTIVE_STRANDS] = (DropinFunction *)num_active_strands,
    [DROPIN_NUM_STABLE_STRANDS] = (DropinFunction *)num_stable_strands,
    [DROPIN_ANY_ERRORS] = (DropinFunction *)any_errors,
    [DROPIN_GET_ERRORS] = (DropinFunction *)get_errors,
    [DROPIN_SET_VERBOSE] = (DropinFunction *)set_verbose,
    [DROPIN_GET_VERBOSE] = (DropinFunction *)get_verbose,
    [DROPIN_SET_PRINTER] = (DropinFunction *)set_printer,
    [DROPIN_GET_NUM_CORES] = (DropinFunction *)get_num_cores,
    [DROPIN_SET_NUM_WORKERS] = (DropinFunction *)set_num_workers,
    [DROPIN_GET_NUM_WORKERS] = (DropinFunction *)get_num_workers,
    [DROPIN_SET_BOOL] = (DropinFunction *)set_bool,
    [DROPIN_SET_INT32] = (DropinFunction *)set_int32,
    [DROPIN_SET_INT64] = (DropinFunction *)set_int64,
    [DROPIN_SET_FLOAT] = (DropinFunction *)set_float,
    [DROPIN_SET_DOUBLE] = (DropinFunction *)set_double,
    [DROPIN_SET_TEXT] = (DropinFunction *)set_text,
    [DROPIN_SET_VALUES] = (DropinFunction *)set_values,
    [DROPIN_SET_NRRD] = (DropinFunction *)set_nrrd,
    [DROPIN_GET_INPUT] = (DropinFunction *)get_input,
    [DROPIN_GET_OUTPUT] = (DropinFunction *)get_output,
    [DROPIN_GET_SEQUENCES] = (DropinFunction *)get_sequences,
    [DROPIN_SNAPSHOT] = (DropinFunction *)snapshot,
    [DROPIN_SNAPSHOT_SEQUENCES] = (DropinFunction *)snapshot_sequences,
};

/* The reference's hosts make a new world for each change of an input, so programs are kept, with their machine code. */
typedef struct Kept {
    struct Kept *next;
    diderot_program *program;
    bool is_step_major;
    size_t length;
    char description[];
} Kept;

static const char *next_string(const char *string) { return string + strlen(string) + 1; }

static diderot_status compile(Kept *kept, size_t option_count)
{
    const char **options = (const char **)calloc(option_count + 1, sizeof *options);
    if (!options)
        return fail_out_of_memory();
    const char *source = next_string(kept->description);
    size_t count = 0;
    for (const char *option = next_string(source); *option; option = next_string(option)) {
        if (strcmp(option, DROPIN_STEP_MAJOR) == 0)
            kept->is_step_major = true;
        else
            options[count++] = option;
    }
    const diderot_status status = diderot_compile(source, kept->description, options, &kept->program);
    free((void *)options);
    return status;
}

static diderot_status find_or_compile(Kept **list, const char *description, const Kept **found)
{
    const char *end = next_string(next_string(description));
    size_t option_count = 0;
    for (; *end; end = next_string(end))
        option_count++;
    const size_t length = (size_t)(end + 1 - description);
    for (*found = *list; *found; *found = (*found)->next)
        if ((*found)->length == length && memcmp((*found)->description, description, length) == 0)
            return DIDEROT_OK;

    Kept *kept = malloc(sizeof *kept + length);
    if (!kept)
        return fail_out_of_memory();
    *kept = (Kept){.next = *list, .length = length};
    memcpy(kept->description, description, length);
    const diderot_status status = compile(kept, option_count);
    if (status)
        free(kept);
    else
        *found = *list = kept;
    return status;
}

void *diderot_dropin_new_world(const char *description)
{
    IN_OWN_MODE;
    static ProcessLock lock;
    static Kept *list;
    const Kept *kept = NULL;
    process_lock(&lock);
    diderot_status status = find_or_compile(&list, description, &kept);
    process_unlock(&lock);

    Host *host = calloc(1, sizeof *host);
    if (!status)
        status = host ? diderot_world_new(kept->program, NULL, &host->world) : fail_out_of_memory();
    if (status) { /* There is no world to keep the message in. */
        fprintf(stderr, "%s\n", error_message());
        free(host);
        return NULL;
    }
    host->head.calls = calls;
    if (kept->is_step_major)
        world_order_prints_by_step(host->world->runtime);
    diderot_world_on_warning(host->world, on_warning, NULL);
    return host;
}
