/* Points and arrays from named columns, and CSV, which has nothing else. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "geometry/load/draft.h"
#include "image/formats.h"
#include "image/layout.h"

typedef struct {
    const Heading *headings;
    int64_t width, rows;
    const double *table;
    bool is_used[MAX_MESH_ARRAYS];
} Columns;

static diderot_status gather(Columns *columns, const int64_t *picked, int64_t count, SampleType sample, Array **array)
{
    const diderot_status status = array_new(sample, count > 1 ? 2 : 1, (int64_t[]){columns->rows, count}, array);
    for (int64_t n = 0; !status && n < count; n++) {
        char *to = (*array)->data + (n * sample_bytes(sample));
        for (int64_t row = 0; row < columns->rows; row++, to += (*array)->strides[0])
            sample_store(sample, columns->table[(row * columns->width) + picked[n]], to);
        columns->is_used[picked[n]] = true;
    }
    return status;
}

/* How many of the three names there are, from the first on. A unit may follow a name, as in "x (mm)". */
static int64_t find_three(const Columns *columns, const char *const names[3], int64_t picked[3])
{
    for (int n = 0; n < 3; n++) {
        const size_t length = strlen(names[n]);
        for (picked[n] = 0; picked[n] < columns->width; picked[n]++) {
            const char *name = columns->headings[picked[n]].name;
            if (name && strncasecmp(name, names[n], length) == 0 && strchr("([", name[length + (name[length] == ' ')]))
                break;
        }
        if (picked[n] == columns->width)
            return n;
    }
    return 3;
}

static int64_t find_coordinates(const Columns *columns, int64_t picked[3])
{
    const int64_t dim = find_three(columns, (const char *[]){"x", "y", "z"}, picked);
    /* or as ParaView names them */
    return dim > 1 ? dim : find_three(columns, (const char *[]){"Points:0", "Points:1", "Points:2"}, picked);
}

static diderot_status take_geometry(Columns *columns, Draft *draft)
{
    int64_t picked[3];
    const int64_t dim = find_coordinates(columns, picked);
    if (dim < 2)
        return fail(DIDEROT_ERR_FILE, "expected columns named x, y and perhaps z for the points");
    const SampleType real = columns->headings[picked[0]].sample == SAMPLE_F32 ? SAMPLE_F32 : SAMPLE_F64;
    const diderot_status status = gather(columns, picked, dim, real, &draft->points);
    if (status || find_three(columns, (const char *[]){"nx", "ny", "nz"}, picked) < dim)
        return status;
    return gather(columns, picked, dim, real, &draft->normals);
}

/* The number of columns from `first` on that are NAME_0, NAME_1, ...; or 1. */
static int64_t count_components(const Columns *columns, int64_t first)
{
    const char *name = columns->headings[first].name;
    const size_t stem = strlen(name) - 1;
    int64_t count = 1;
    for (; stem > 1 && stem != SIZE_MAX && strcmp(name + stem - 1, "_0") == 0 && first + count < columns->width;
         count++) {
        const char *next = columns->headings[first + count].name;
        char *end = NULL;
        if (!next || strncmp(next, name, stem) != 0 || strtoll(next + stem, &end, 10) != count || *end)
            break;
    }
    return count;
}

diderot_status draft_add_columns(Draft *draft, diderot_mesh_part part, const Heading *headings, int64_t width,
                                 const double *table, int64_t rows)
{
    Columns columns = {headings, width, rows, table};
    int64_t picked[MAX_MESH_ARRAYS];
    Array *values = NULL;
    diderot_status status = part == DIDEROT_PER_POINT ? take_geometry(&columns, draft) : DIDEROT_OK;
    const bool has_colours = find_three(&columns, (const char *[]){"red", "green", "blue"}, picked) == 3 &&
                             headings[picked[0]].sample == SAMPLE_U8;
    if (!status && has_colours)
        status = gather(&columns, picked, 3, SAMPLE_U8, &values);
    if (!status && has_colours)
        status = draft_add_data(draft, part, "color", values);
    for (int64_t column = 0; !status && column < width; column++) {
        if (columns.is_used[column] || !headings[column].name)
            continue;
        const int64_t count = count_components(&columns, column);
        for (int64_t n = 0; n < count; n++)
            picked[n] = column + n;
        char *name = strndup(headings[column].name, strlen(headings[column].name) - (count > 1 ? strlen("_0") : 0));
        status = name ? gather(&columns, picked, count, headings[column].sample, &values) : fail_out_of_memory();
        if (!status)
            status = draft_add_data(draft, part, name, values);
        free(name);
    }
    return status;
}

/* ---- CSV ---- */

static int64_t list_headings(const Text *names, Heading headings[MAX_MESH_ARRAYS])
{
    int64_t count = 0;
    for (size_t at = 0; at < names->length && count < MAX_MESH_ARRAYS; at += strlen(names->bytes + at) + 1)
        headings[count++] = (Heading){names->bytes + at, SAMPLE_F64};
    return count;
}

diderot_status pick_coordinates(const Text *names, Array *table, Array **points)
{
    Heading headings[MAX_MESH_ARRAYS];
    Columns columns = {headings, list_headings(names, headings), table->shape[0], (const double *)table->data};
    int64_t picked[3];
    const int64_t dim = columns.width == array_count_from(table, 1) ? find_coordinates(&columns, picked) : 0;
    /* Arrays of four components are saved under x,y,z,w. */
    const bool has_four = dim == 3 && columns.width == 4 && strcmp(headings[3].name, "w") == 0;
    if (dim > 1 && !has_four)
        return gather(&columns, picked, dim, SAMPLE_F64, points);
    *points = array_retain(table);
    return DIDEROT_OK;
}

static diderot_status name_columns(const Text *names, const Array *table, Draft *draft)
{
    static const char *const usual[] = {"x", "y", "z", "value"};
    Heading headings[MAX_MESH_ARRAYS];
    const int64_t width = array_count_from(table, 1);
    const int64_t count = list_headings(names, headings);
    if (!count && (width < 2 || width > (int64_t)COUNT_OF(usual)))
        return fail(DIDEROT_ERR_FILE, "points need 2 to 4 columns, or a heading that names x and y; found %" PRId64,
                    width);
    if (count && count != width)
        return fail(DIDEROT_ERR_FILE, "the heading has %" PRId64 " names, but the rows have %" PRId64 " numbers", count,
                    width);
    for (int64_t n = 0; !count && n < width; n++)
        headings[n] = (Heading){usual[n], SAMPLE_F64};
    return draft_add_columns(draft, DIDEROT_PER_POINT, headings, width, (const double *)table->data, table->shape[0]);
}

diderot_status mesh_read_csv(Reader *reader, Draft *draft)
{
    const int64_t start = reader_position(reader);
    if (reader_next_line(reader) && strncmp(reader->line.bytes, "kind,number,", strlen("kind,number,")) == 0)
        return fail(DIDEROT_ERR_FILE, "this table of an extremum graph is not read back; save it as .extrema or .vtp");
    Array *table = NULL;
    Text names = {0};
    reader->line_number = 0;
    diderot_status status = reader_seek(reader, start);
    if (!status)
        status = table_load_with_names(reader, &table, &names);
    if (!status)
        status = name_columns(&names, table, draft);
    array_release(table);
    text_free(&names);
    return status;
}
