/* What the parts of a sweep share. docs/sweeps.md describes the folder that it fills. */
#pragma once

#include <diderot/sweep.h>
#include <limits.h>

#include "api/handles.h"
#include "base/map.h"
#include "image/array.h"

enum { SWEEP_VERSION = 1, MAX_CASES = 1000000 };

/* A file that cases read, or a host's array in its place. */
typedef struct {
    const char *name;
    const char *path; /* NULL for a host's array */
    uint32_t number;
    uint64_t stamp; /* changes when the file does */

    pthread_mutex_t loading;
    Array *array;
    char *error;    /* why it cannot be loaded, or NULL */
    uint32_t users; /* cases that are running; under the sweep's lock */
} SharedFile;

/* Case n has the value in row `n / stride % rows`. The columns of one table have the same rows and stride. */
typedef struct {
    const char *name;
    const diderot_variable *input; /* NULL for the label, and for a file that the program's text names */
    size_t rows, stride;
    const char **cells; /* each NULL for the default */
    SharedFile **files; /* of the rows, once the sweep is open; NULL unless the column holds files */
} Column;

typedef LIST(Column) Columns;

/* A picture no larger than a cell of the contact sheet. */
typedef struct {
    uint32_t columns, rows;
    uint8_t *rgb;
} Thumbnail;

typedef struct {
    diderot_case about;
    char *strings; /* what `about` points into */
} Case;

struct diderot_sweep {
    diderot_program *program;
    diderot_world *checker; /* tries values and options, never runs, and keeps the program alive */
    Arena arena;
    LIST(const char *) options;

    Columns columns;  /* as the host gave them */
    Columns implicit; /* files that the program names, and defaults that are files */
    size_t count;
    LIST(SharedFile *) files;
    Map file_numbers; /* by a hash of the name, plus 1 */

    const char *folder, *base;
    uint64_t limit;
    bool is_assisting, is_open, is_finished;
    const char **formats;           /* an extension for each output */
    const diderot_variable *shown;  /* on the contact sheet; NULL if there is none */
    LIST(const char *) sheet_names; /* of its pages */
    int digits;                     /* of case numbers in names */
    int folder_lock;                /* a descriptor, or -1 */
    Case *cases;
    uint32_t *order; /* the cases' numbers by turn */

    pthread_mutex_t lock;
    struct Runner *idle;
    size_t loaded_bytes;
    atomic_bool is_cancelled;
};

static inline size_t column_row(const Column *column, size_t number) { return number / column->stride % column->rows; }
static inline const char *column_cell(const Column *column, size_t number)
{
    return column->cells[column_row(column, number)];
}
static inline bool takes_file(const diderot_variable *input)
{
    return input->is_dynamic || input->kind == DIDEROT_KIND_IMAGE;
}
static inline bool takes_numbers(const diderot_variable *input)
{
    return input && !takes_file(input) && input->kind != DIDEROT_KIND_STRING;
}

/* ---- cases.c. Like all that uses the sweep's arena, these run inside with_arena. ---- */

typedef struct {
    size_t columns, rows;
    const char *const *names, *const *cells;
    const size_t *lines; /* where a file has the names and then each row; NULL if there is no file */
} Table;

diderot_status cases_add_table(diderot_sweep *sweep, const Table *table);
diderot_status cases_vary(diderot_sweep *sweep, const char *name, size_t count, const char *const *words);
const Column *cases_column(const diderot_sweep *sweep, const char *name);

/* ---- csv.c ---- */

diderot_status csv_add_table(diderot_sweep *sweep, const char *path);

/* ---- files.c ---- */

void files_name_array(diderot_sweep *sweep, const char *name, Array *array);
/* Finds the files of each case, and puts the cases in order. */
diderot_status files_plan(diderot_sweep *sweep);
uint64_t files_stamp(const diderot_sweep *sweep, size_t number);
/* Appends their names. */
void files_describe(const diderot_sweep *sweep, size_t number, Text *out);
/* Gives a world a case's files, reading those that no case has read. Call files_let_go whatever this returns. */
diderot_status files_provide(diderot_sweep *sweep, size_t number, diderot_world *world);
void files_let_go(diderot_sweep *sweep, size_t number);
void files_free(diderot_sweep *sweep);

/* ---- folder.c ---- */

typedef struct {
    char text[PATH_MAX];
} Path;

Path folder_path(const diderot_sweep *sweep, const char *format, ...) PRINTF_LIKE(2, 3);
/* Replaces the file only when the new one is complete. */
diderot_status folder_write(const Path *path, const Text *contents);
/* Returns false if the file cannot be read. */
bool folder_read(const Path *path, Text *contents);
diderot_status folder_take(diderot_sweep *sweep);
void folder_let_go(diderot_sweep *sweep);

/* ---- records.c ---- */

/* Stores the outcome of a case, after its files. `about->turn` is ignored. */
diderot_status record_write(diderot_sweep *sweep, size_t number, const diderot_case *about, const Thumbnail *thumbnail);
/* Reads the records of pending cases. When `is_resuming`, a case that failed stays pending. */
diderot_status records_read(diderot_sweep *sweep, bool is_resuming);
/* The thumbnail points into `storage`, and has no rows if the case has none. */
Thumbnail record_thumbnail(const diderot_sweep *sweep, size_t number, Text *storage);

/* ---- running.c, index.c, sheet.c and thumbnail.c ---- */

diderot_status running_all(diderot_sweep *sweep, diderot_sweep_callback *progress, void *context);
diderot_status running_one(diderot_sweep *sweep, size_t number);
void running_free(diderot_sweep *sweep);

diderot_status index_write(const diderot_sweep *sweep);

/* Names the pages. */
void sheet_plan(diderot_sweep *sweep);
/* The longest side of a picture on the sheet, in pixels. */
uint32_t sheet_picture_side(const diderot_sweep *sweep);
diderot_status sheet_write(const diderot_sweep *sweep);

/* Of a grid with two axes. The caller frees `rgb`. */
diderot_status thumbnail_make(const Array *array, uint32_t side, Thumbnail *thumbnail);
