/* The public functions of a sweep. */
#include "api/sweep/sweep.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/mode.h"
#include "base/settings.h"
#include "image/file.h"

/* The arguments of a call whose work needs the arena. */
typedef struct {
    diderot_sweep *sweep;
    const char *name;
    size_t count;
    const char *const *words;
    const Table *table;
    Array *array;
} Call;

/* ---- Making and freeing ---- */

static diderot_status copy_options(void *job)
{
    const Call *call = job;
    diderot_sweep *sweep = call->sweep;
    if (sweep->checker->options.stats)
        return fail(DIDEROT_ERR_ARGUMENT, "option 'stats' is for one run; a sweep's index has the time of each case");
    if (sweep->checker->options.trace)
        return fail(DIDEROT_ERR_ARGUMENT, "option 'trace' is for one run, not for a sweep");
    for (const char *const *option = call->words; option && *option; option++)
        list_push(&sweep->arena, sweep->options, arena_printf(&sweep->arena, "%s", *option));
    return DIDEROT_OK;
}

diderot_status diderot_sweep_new(diderot_program *program, const char *const *options, diderot_sweep **sweep)
{
    IN_OWN_MODE;
    REQUIRE(sweep);
    *sweep = NULL;
    REQUIRE(program);
    ENSURE_STACK(diderot_sweep_new, program, options, sweep);
    diderot_sweep *made = malloc(sizeof *made);
    if (!made)
        return fail_out_of_memory();
    *made = (diderot_sweep){.program = program, .count = 1, .folder_lock = -1, .lock = PTHREAD_MUTEX_INITIALIZER};
    diderot_status status = diderot_world_new(program, options, &made->checker);
    if (!status)
        status = with_arena(&made->arena, copy_options, &(Call){made, .words = options});
    if (status)
        diderot_sweep_free(made);
    else
        *sweep = made;
    return status;
}

static void forget_cases(diderot_sweep *sweep)
{
    for (size_t number = 0; sweep->cases && number < sweep->count; number++)
        free(sweep->cases[number].strings);
    sweep->cases = NULL;
}

void diderot_sweep_free(diderot_sweep *sweep)
{
    ENSURE_STACK_TO_FREE(diderot_sweep_free, sweep);
    if (!sweep)
        return;
    running_free(sweep);
    files_free(sweep);
    forget_cases(sweep);
    folder_let_go(sweep);
    diderot_world_free(sweep->checker);
    pthread_mutex_destroy(&sweep->lock);
    arena_free(&sweep->arena);
    free(sweep);
}

/* ---- Cases ---- */

static diderot_status require_unopened(const diderot_sweep *sweep)
{
    return sweep->is_open ? fail(DIDEROT_ERR_STATE, "the sweep is already open") : DIDEROT_OK;
}

static diderot_status change(diderot_status (*work)(void *job), Call *call)
{
    const diderot_status status = require_unopened(call->sweep);
    return status ? status : with_arena(&call->sweep->arena, work, call);
}

static diderot_status vary(void *job)
{
    const Call *call = job;
    return cases_vary(call->sweep, call->name, call->count, call->words);
}

diderot_status diderot_sweep_vary(diderot_sweep *sweep, const char *input, size_t count, const char *const *words)
{
    IN_OWN_MODE;
    REQUIRE(sweep);
    REQUIRE(input);
    REQUIRE(words);
    ENSURE_STACK(diderot_sweep_vary, sweep, input, count, words);
    for (size_t i = 0; i < count; i++)
        REQUIRE(words[i]);
    return change(vary, &(Call){sweep, input, count, words});
}

static diderot_status add_table(void *job)
{
    const Call *call = job;
    return cases_add_table(call->sweep, call->table);
}

diderot_status diderot_sweep_add_table(diderot_sweep *sweep, size_t columns, const char *const *names, size_t rows,
                                       const char *const *cells)
{
    IN_OWN_MODE;
    REQUIRE(sweep);
    REQUIRE(names);
    REQUIRE(cells);
    ENSURE_STACK(diderot_sweep_add_table, sweep, columns, names, rows, cells);
    if (!columns)
        return fail(DIDEROT_ERR_INPUT, "the table has no columns");
    return change(add_table, &(Call){sweep, .table = &(Table){columns, rows, names, cells}});
}

diderot_status diderot_sweep_read_table(diderot_sweep *sweep, const char *path)
{
    IN_OWN_MODE;
    REQUIRE(sweep);
    REQUIRE(path);
    ENSURE_STACK(diderot_sweep_read_table, sweep, path);
    const diderot_status status = require_unopened(sweep);
    return status ? status : csv_add_table(sweep, path);
}

static diderot_status name_array(void *job)
{
    const Call *call = job;
    files_name_array(call->sweep, call->name, call->array);
    return DIDEROT_OK;
}

diderot_status diderot_sweep_name_array(diderot_sweep *sweep, const char *name, diderot_array *array)
{
    IN_OWN_MODE;
    REQUIRE(sweep);
    REQUIRE(name);
    REQUIRE(array);
    ENSURE_STACK(diderot_sweep_name_array, sweep, name, array);
    return change(name_array, &(Call){sweep, name, .array = array});
}

/* ---- Opening ---- */

static diderot_status check_format(const diderot_program *program, const Port *output, const char *extension)
{
    const uint32_t grid_rank = (uint32_t)diderot_program_grid_rank(program);
    return array_check_extension(extension, &program_module(program)->state.items[output->index].variable.type,
                                 grid_rank ? grid_rank : 1);
}

static diderot_status choose_formats(diderot_sweep *sweep, const char *extension)
{
    const Ports *outputs = &sweep->program->outputs;
    extension = arena_printf(&sweep->arena, "%s", extension + (*extension == '.'));
    sweep->formats = arena_array(&sweep->arena, const char *, outputs->count);
    bool suits_one = false;
    for (uint32_t i = 0; i < outputs->count; i++) {
        const bool suits = !check_format(sweep->program, &outputs->items[i], extension);
        sweep->formats[i] = suits ? extension : "nrrd";
        suits_one |= suits;
    }
    return suits_one ? DIDEROT_OK : fail(DIDEROT_ERR_ARGUMENT, "format '%s': %s", extension, error_message());
}

static diderot_status choose_shown(diderot_sweep *sweep, const char *name)
{
    sweep->shown = NULL;
    if (!name) {
        list_each (output, sweep->program->outputs)
            if (!sweep->shown && !check_format(sweep->program, output, "png"))
                sweep->shown = &output->about;
    } else if (strcmp(name, "off") != 0) {
        const Port *output = NULL;
        if (find_output(sweep->program, name, &output) || check_format(sweep->program, output, "png"))
            return fail(DIDEROT_ERR_ARGUMENT, "sheet: %s", error_message());
        sweep->shown = &output->about;
    }
    return DIDEROT_OK;
}

static diderot_status check_required(const diderot_sweep *sweep)
{
    list_each (port, sweep->program->inputs)
        if (!port->about.default_text && !cases_column(sweep, port->about.name))
            return fail(DIDEROT_ERR_INPUT, "input '%s' (%s) has no default, so give it a value", port->about.name,
                        port->about.type);
    return DIDEROT_OK;
}

static diderot_status plan(void *job)
{
    const Call *call = job;
    diderot_sweep *sweep = call->sweep;
    if (!*call->name || strlen(call->name) >= PATH_MAX - NAME_MAX - 2)
        return fail(DIDEROT_ERR_ARGUMENT, "the name of the folder is %s", *call->name ? "too long" : "empty");
    sweep->folder = arena_printf(&sweep->arena, "%s", call->name);
    enum { FORMAT, STEPS, SHEET, BASE, ASSIST };
    static const char *const names[] = {"format", "steps", "sheet", "base", "assist", NULL};
    const char *texts[] = {"nrrd", "0", NULL, NULL, "off"};
    diderot_status status = read_settings(call->words, names, texts);
    sweep->base = texts[BASE] ? arena_printf(&sweep->arena, "%s", texts[BASE]) : NULL;
    if (!status)
        status = read_whole_number(names[STEPS], texts[STEPS], &sweep->limit);
    if (!status)
        status = read_switch(names[ASSIST], texts[ASSIST], &sweep->is_assisting);
    if (!status)
        status = choose_formats(sweep, texts[FORMAT]);
    if (!status)
        status = choose_shown(sweep, texts[SHEET]);
    if (!status)
        status = check_required(sweep);
    if (!status)
        status = files_plan(sweep);
    if (status)
        return status;
    sheet_plan(sweep);
    sweep->digits = snprintf(NULL, 0, "%04zu", sweep->count - 1);
    sweep->cases = arena_array(&sweep->arena, Case, sweep->count);
    for (size_t turn = 0; turn < sweep->count; turn++)
        sweep->cases[sweep->order[turn]].about = (diderot_case){.turn = turn, .error = "", .warning = "", .files = ""};
    return DIDEROT_OK;
}

diderot_status diderot_sweep_open(diderot_sweep *sweep, const char *folder, const char *const *settings)
{
    IN_OWN_MODE;
    REQUIRE(sweep);
    REQUIRE(folder);
    ENSURE_STACK(diderot_sweep_open, sweep, folder, settings);
    diderot_status status = change(plan, &(Call){sweep, folder, .words = settings});
    if (status)
        return status;
    status = folder_take(sweep);
    sweep->is_open = !status;
    if (status)
        forget_cases(sweep);
    return status;
}

/* ---- Running ---- */

static diderot_status require_open(const diderot_sweep *sweep, bool may_assist)
{
    if (!sweep->is_open)
        return fail(DIDEROT_ERR_STATE, "the sweep has no folder; open it first");
    if (sweep->is_finished)
        return fail(DIDEROT_ERR_STATE, "the sweep is finished; open a new one on its folder to go on");
    return sweep->is_assisting && !may_assist ? fail(DIDEROT_ERR_STATE, "a sweep that assists only runs single cases")
                                              : DIDEROT_OK;
}

diderot_status diderot_sweep_run(diderot_sweep *sweep, diderot_sweep_callback *progress, void *context)
{
    IN_OWN_MODE;
    REQUIRE(sweep);
    ENSURE_STACK(diderot_sweep_run, sweep, progress, context);
    diderot_status status = require_open(sweep, false);
    if (!status)
        status = running_all(sweep, progress, context);
    if (status && status != DIDEROT_CANCELLED)
        return status;
    const diderot_status ending = diderot_sweep_finish(sweep);
    return !ending && status ? fail(status, "the sweep was cancelled") : ending;
}

diderot_status diderot_sweep_run_case(diderot_sweep *sweep, size_t number, bool *succeeded)
{
    IN_OWN_MODE;
    REQUIRE(sweep);
    ENSURE_STACK(diderot_sweep_run_case, sweep, number, succeeded);
    diderot_status status = require_open(sweep, true);
    if (!status && number >= sweep->count)
        status = fail(DIDEROT_ERR_ARGUMENT, "there is no case %zu in a sweep of %zu", number, sweep->count);
    if (!status)
        status = running_one(sweep, number);
    if (succeeded)
        *succeeded = !status && sweep->cases[number].about.status == DIDEROT_CASE_OK;
    return status;
}

static size_t sheet_page_count(const diderot_sweep *sweep)
{
    for (size_t number = 0; sweep->is_open && number < sweep->count; number++)
        if (sweep->cases[number].about.status == DIDEROT_CASE_OK)
            return sweep->sheet_names.count;
    return 0;
}

diderot_status diderot_sweep_finish(diderot_sweep *sweep)
{
    IN_OWN_MODE;
    REQUIRE(sweep);
    ENSURE_STACK(diderot_sweep_finish, sweep);
    diderot_status status = require_open(sweep, false);
    if (!status)
        status = records_read(sweep, false);
    if (!status)
        status = index_write(sweep);
    if (!status && sheet_page_count(sweep))
        status = sheet_write(sweep);
    if (!status) {
        sweep->is_finished = true;
        running_free(sweep);
        folder_let_go(sweep);
    }
    return status;
}

void diderot_sweep_cancel(diderot_sweep *sweep)
{
    if (sweep)
        sweep->is_cancelled = true;
}

/* ---- Results ---- */

size_t diderot_sweep_case_count(const diderot_sweep *sweep) { return sweep ? sweep->count : 0; }

const diderot_case *diderot_sweep_case(const diderot_sweep *sweep, size_t number)
{
    return sweep && sweep->is_open && number < sweep->count ? &sweep->cases[number].about : NULL;
}

const char *diderot_sweep_value(const diderot_sweep *sweep, size_t number, const char *name)
{
    const Column *column = sweep && name && number < sweep->count ? cases_column(sweep, name) : NULL;
    return column ? column_cell(column, number) : NULL;
}

const char *diderot_sweep_sheet(const diderot_sweep *sweep, size_t page)
{
    return sweep && page < sheet_page_count(sweep) ? sweep->sheet_names.items[page] : NULL;
}
