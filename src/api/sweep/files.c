/* The images and sequences that cases read: each is loaded once, and shared by all worlds. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "api/sweep/sweep.h"
#include "image/file.h"
#include "image/space.h"

/* Past this, files that no running case reads make way for the next. */
static const size_t KEPT_BYTES = (size_t)1 << 30;

/* ---- Planning ---- */

static SharedFile *find_file(diderot_sweep *sweep, const char *name)
{
    uint64_t key = hash_bytes(0, name, strlen(name));
    for (uint32_t found = 0; (found = map_get(&sweep->file_numbers, key)) != 0; key++)
        if (strcmp(sweep->files.items[found - 1]->name, name) == 0)
            return sweep->files.items[found - 1];
    SharedFile *file = arena_new(&sweep->arena, SharedFile);
    *file = (SharedFile){.name = arena_string(&sweep->arena, name, strlen(name)),
                         .number = sweep->files.count,
                         .loading = PTHREAD_MUTEX_INITIALIZER};
    list_push(&sweep->arena, sweep->files, file);
    map_put(&sweep->arena, &sweep->file_numbers, key, sweep->files.count);
    return file;
}

void files_name_array(diderot_sweep *sweep, const char *name, Array *array)
{
    SharedFile *file = find_file(sweep, name);
    array_release(file->array);
    file->array = array_retain(array);
    file->path = NULL;
}

/* Returns 0, or why the file cannot be found. */
static int locate(diderot_sweep *sweep, SharedFile *file)
{
    if (file->array)
        return 0;
    file->path =
        sweep->base && *file->name != '/' ? arena_printf(&sweep->arena, "%s/%s", sweep->base, file->name) : file->name;
    struct stat about;
    if (stat(file->path, &about) != 0)
        return errno;
    file->stamp = ((uint64_t)about.st_mtim.tv_sec * 1000000000U) + (uint64_t)about.st_mtim.tv_nsec +
                  ((uint64_t)about.st_size << 32U);
    return 0;
}

/* A missing file that every case needs is reported now. A pattern for numbered files is left to the loader. */
static diderot_status plan_column(diderot_sweep *sweep, Column *column, bool is_implicit)
{
    column->files = arena_array(&sweep->arena, SharedFile *, column->rows);
    for (size_t row = 0; row < column->rows; row++) {
        const char *name = column->cells[row] || !column->input ? column->cells[row] : column->input->default_file;
        column->files[row] = name ? find_file(sweep, name) : NULL;
        const bool is_the_programs = name && (is_implicit || !column->cells[row]) && !column->files[row]->array;
        if (is_the_programs && sweep->checker->options.limits.forbids_files)
            return fail_forbidden_file(name);
        const int error = name ? locate(sweep, column->files[row]) : 0;
        if (error && column->rows == 1 && !strpbrk(name, "%*?["))
            return fail(DIDEROT_ERR_FILE, "%s: cannot open: %s", name, strerror(error));
    }
    return DIDEROT_OK;
}

static void add_implicit(diderot_sweep *sweep, const diderot_variable *input, const char *file)
{
    const char **cell = arena_new(&sweep->arena, const char *);
    *cell = file;
    list_push(&sweep->arena, sweep->implicit, (Column){file, input, 1, 1, cell});
}

static int compare_cases(const void *left, const void *right, void *context)
{
    const diderot_sweep *sweep = context;
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    list_each (column, sweep->columns) {
        const SharedFile *first = column->files ? column->files[column_row(column, a)] : NULL;
        const SharedFile *second = column->files ? column->files[column_row(column, b)] : NULL;
        if (first != second)
            return !first || (second && first->number < second->number) ? -1 : 1;
    }
    return (a > b) - (a < b);
}

diderot_status files_plan(diderot_sweep *sweep)
{
    const Module *module = program_module(sweep->program);
    sweep->implicit.count = 0;
    list_each (port, sweep->program->inputs)
        if (port->about.default_file && !cases_column(sweep, port->about.name))
            add_implicit(sweep, &port->about, port->about.default_file);
    list_each (slot, module->images)
        if (slot->input < 0)
            add_implicit(sweep, NULL, slot->file);
    list_each (sequence, module->sequence_files)
        add_implicit(sweep, NULL, sequence->file);

    diderot_status status = DIDEROT_OK;
    list_each (column, sweep->columns)
        if (!status && column->input && takes_file(column->input))
            status = plan_column(sweep, column, false);
    list_each (column, sweep->implicit)
        if (!status)
            status = plan_column(sweep, column, true);
    if (status)
        return status;
    sweep->order = arena_array(&sweep->arena, uint32_t, sweep->count);
    for (uint32_t number = 0; number < sweep->count; number++)
        sweep->order[number] = number;
    qsort_r(sweep->order, sweep->count, sizeof *sweep->order, compare_cases, sweep);
    return DIDEROT_OK;
}

/* ---- The files of one case ---- */

/* Start with `{sweep, number}`. */
typedef struct {
    const diderot_sweep *sweep;
    size_t number;
    uint32_t next;
    const diderot_variable *input;
    SharedFile *file;
} Use;

static bool next_use(Use *use)
{
    const Columns *given = &use->sweep->columns, *implicit = &use->sweep->implicit;
    for (use->file = NULL; !use->file && use->next < given->count + implicit->count; use->next++) {
        const Column *column =
            use->next < given->count ? &given->items[use->next] : &implicit->items[use->next - given->count];
        use->input = column->input;
        use->file = column->files ? column->files[column_row(column, use->number)] : NULL;
    }
    return use->file;
}

uint64_t files_stamp(const diderot_sweep *sweep, size_t number)
{
    uint64_t stamp = 0;
    for (Use use = {sweep, number}; next_use(&use);)
        stamp = (stamp * 1000003U) + use.file->stamp;
    return stamp;
}

void files_describe(const diderot_sweep *sweep, size_t number, Text *out)
{
    for (Use use = {sweep, number}; next_use(&use);)
        if (use.file->path)
            text_printf(out, "%s%s", out->length ? " or " : "", use.file->name);
}

static size_t array_bytes(const Array *array)
{
    return (size_t)array_sample_count(array) * sample_bytes(array->sample);
}

static void make_way(diderot_sweep *sweep)
{
    pthread_mutex_lock(&sweep->lock);
    for (uint32_t n = 0; n < sweep->files.count && sweep->loaded_bytes > KEPT_BYTES; n++) {
        SharedFile *file = sweep->files.items[n];
        if (!file->users && file->path && file->array) {
            sweep->loaded_bytes -= array_bytes(file->array);
            array_release(file->array);
            file->array = NULL;
        }
    }
    pthread_mutex_unlock(&sweep->lock);
}

/* Messages name a file as the user did, whatever `base` is. */
static const char *without_base(const SharedFile *file, const char *text)
{
    const size_t length = strlen(file->path) - strlen(file->name);
    return strncmp(text, file->path, length) == 0 ? text + length : text;
}

static diderot_status load(diderot_sweep *sweep, SharedFile *file)
{
    if (file->array)
        return DIDEROT_OK;
    if (file->error)
        return fail(DIDEROT_ERR_FILE, "%s", file->error);
    make_way(sweep);
    const Options *options = &sweep->checker->options;
    Array *loaded = NULL;
    diderot_status status = (options->maps_files ? array_map : array_load)(file->path, &loaded);
    if (status) {
        error_set("%s", without_base(file, error_message()));
    } else if (loaded->name) {
        const char *name = without_base(file, loaded->name);
        memmove(loaded->name, name, strlen(name) + 1);
    }
    if (!status) /* here, so that each world need not make its own turned copy */
        status = array_in_space(loaded, options->space, &file->array);
    array_release(loaded);
    if (status == DIDEROT_ERR_FILE && !guard_check())
        file->error = strdup(error_message());
    pthread_mutex_lock(&sweep->lock);
    sweep->loaded_bytes += status ? 0 : array_bytes(file->array);
    pthread_mutex_unlock(&sweep->lock);
    return status;
}

diderot_status files_provide(diderot_sweep *sweep, size_t number, diderot_world *world)
{
    pthread_mutex_lock(&sweep->lock);
    for (Use use = {sweep, number}; next_use(&use);)
        use.file->users++;
    pthread_mutex_unlock(&sweep->lock);
    diderot_status status = DIDEROT_OK;
    for (Use use = {sweep, number}; !status && next_use(&use);) {
        pthread_mutex_lock(&use.file->loading);
        status = load(sweep, use.file);
        pthread_mutex_unlock(&use.file->loading);
        if (!status)
            status = use.input ? diderot_world_set_array(world, use.input->name, use.file->array)
                               : world_provide_file(world->runtime, use.file->name, use.file->array);
    }
    return status;
}

void files_let_go(diderot_sweep *sweep, size_t number)
{
    pthread_mutex_lock(&sweep->lock);
    for (Use use = {sweep, number}; next_use(&use);)
        use.file->users--;
    pthread_mutex_unlock(&sweep->lock);
}

void files_free(diderot_sweep *sweep)
{
    list_each (file, sweep->files) {
        array_release((*file)->array);
        free((*file)->error);
        pthread_mutex_destroy(&(*file)->loading);
    }
}
