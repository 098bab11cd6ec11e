/* One table: a row for each extremum, and then a row for each arc, which describes its saddle. */
#include "base/samples.h"
#include "image/writer.h"
#include "topology/files.h"

enum { PIECE = 1 << 12, FIELD_BYTES = SAMPLE_TEXT_BYTES + 1 };

typedef struct {
    char bytes[((2 * GRID_MAX_DIM) + 4) * FIELD_BYTES];
    size_t length;
} Row;

static void add_whole(Row *row, int64_t value)
{
    row->bytes[row->length++] = ',';
    row->length += whole_text(row->bytes + row->length, value);
}

static void add_sample(Row *row, SampleType sample, const void *at)
{
    row->bytes[row->length++] = ',';
    row->length += sample_text(row->bytes + row->length, sample, at);
}

static void add_node(Row *row, const Grid *grid, int64_t number, int64_t point, const char *sample)
{
    int64_t indices[GRID_MAX_DIM];
    double position[GRID_MAX_DIM];
    grid_indices(grid, point, indices);
    grid_position(grid, indices, position);
    add_whole(row, number);
    for (uint32_t axis = 0; axis < grid->dim; axis++)
        add_whole(row, indices[axis]);
    for (uint32_t axis = 0; axis < grid->affine.dim; axis++)
        add_sample(row, SAMPLE_F64, &position[axis]);
    add_sample(row, grid->sample, sample);
}

/* Leaves the row as it was. */
static void write_row(FILE *file, Row *row, int64_t extremum)
{
    const size_t length = row->length;
    add_whole(row, extremum);
    row->bytes[row->length++] = '\n';
    writer_write(file, row->bytes, row->length);
    row->length = length;
}

static diderot_status write_piece(Tables *tables, bool of_saddles, int64_t first, int64_t count, int64_t *arc,
                                  FILE *file)
{
    Column *columns = tables->columns, *value_column = &columns[of_saddles ? SADDLE_VALUES : EXTREMUM_VALUES];
    int64_t *points = NULL, *ends = NULL, arcs = 0;
    uint8_t *degrees = NULL;
    char *values = NULL;
    diderot_status status =
        column_read(&columns[of_saddles ? SADDLE_POINTS : EXTREMUM_POINTS], first, count, (void **)&points);
    if (!status)
        status = column_read(value_column, first, count, (void **)&values);
    if (status)
        return status;
    if (of_saddles) {
        status = column_read(&columns[SADDLE_DEGREES], first, count, (void **)&degrees);
        if (status)
            return status;
        for (int64_t n = 0; n < count; n++)
            arcs += degrees[n];
        status = column_read(&columns[ARC_ENDS], *arc, arcs, (void **)&ends);
        if (status)
            return status;
        *arc += arcs;
    }
    const char *kind = of_saddles ? "saddle" : tables->grid.of_minima ? "minimum" : "maximum";
    Row row;
    const size_t kind_length = (size_t)snprintf(row.bytes, FIELD_BYTES, "%s", kind);
    for (int64_t n = 0; n < count; n++) {
        row.length = kind_length;
        add_node(&row, &tables->grid, first + n, points[n], values + (n * value_column->item_bytes));
        if (!of_saddles)
            write_row(file, &row, first + n);
        for (int written = 0; of_saddles && written < degrees[n]; written++)
            write_row(file, &row, *ends++);
    }
    return DIDEROT_OK;
}

diderot_status tables_write_csv(FILE *file, void *context)
{
    Tables *tables = context;
    writer_printf(file, "kind,number");
    for (uint32_t axis = 0; axis < tables->grid.dim; axis++)
        writer_printf(file, ",%c", "ijklmn"[axis]);
    for (uint32_t axis = 0; axis < tables->grid.affine.dim; axis++)
        writer_printf(file, ",%c", "xyzt"[axis]);
    writer_printf(file, ",value,extremum\n");
    diderot_status status = DIDEROT_OK;
    for (int of_saddles = 0; of_saddles < 2; of_saddles++) {
        const int64_t count = of_saddles ? saddle_count(tables) : extremum_count(tables);
        for (int64_t first = 0, arc = 0; !status && first < count && !ferror(file); first += PIECE)
            status = write_piece(tables, of_saddles, first, count - first < PIECE ? count - first : PIECE, &arc, file);
    }
    return status;
}
