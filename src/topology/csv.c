/* One table: a row for each extremum, and then a row for each arc, which describes its saddle. */
#include "image/layout.h"
#include "image/writer.h"
#include "topology/files.h"

enum { PIECE = 1 << 12, FIELD_BYTES = 32 };

typedef struct {
    char bytes[((2 * GRID_MAX_DIM) + 4) * FIELD_BYTES];
    size_t length;
} Row;

/* Most fields are whole numbers, and printf would take most of the time. */
static void add_whole(Row *row, bool is_negative, uint64_t size)
{
    char text[FIELD_BYTES], *start = text + sizeof text;
    do
        *--start = (char)('0' + (size % 10));
    while (size /= 10);
    if (is_negative)
        *--start = '-';
    *--start = ',';
    memcpy(row->bytes + row->length, start, (size_t)(text + sizeof text - start));
    row->length += (size_t)(text + sizeof text - start);
}

static void add_real(Row *row, double value, int digits)
{
    const double size = value < 0 ? -value : value;
    if (size < 0x1p53 && size == (double)(uint64_t)size)
        add_whole(row, value < 0, (uint64_t)size);
    else
        row->length += (size_t)snprintf(row->bytes + row->length, FIELD_BYTES, ",%.*g", digits, value);
}

static void add_node(Row *row, const Grid *grid, int64_t number, int64_t point, const char *sample)
{
    int64_t indices[GRID_MAX_DIM];
    double position[GRID_MAX_DIM];
    grid_indices(grid, point, indices);
    grid_position(grid, indices, position);
    add_whole(row, false, (uint64_t)number);
    for (uint32_t axis = 0; axis < grid->dim; axis++)
        add_whole(row, false, (uint64_t)indices[axis]);
    for (uint32_t axis = 0; axis < grid->affine.dim; axis++)
        add_real(row, position[axis], 15);
    const double value = sample_load(grid->sample, sample);
    if (grid->sample == SAMPLE_I64 || grid->sample == SAMPLE_U64) {
        const uint64_t bits = (uint64_t)load_signed(sample, 0, sizeof bits);
        add_whole(row, value < 0, value < 0 ? -bits : bits);
    } else {
        add_real(row, value, grid->sample == SAMPLE_F32 ? 9 : 17);
    }
}

/* Leaves the row as it was. */
static void write_row(FILE *file, Row *row, int64_t extremum)
{
    const size_t length = row->length;
    add_whole(row, false, (uint64_t)extremum);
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

diderot_status tables_write_csv(Tables *tables, FILE *file)
{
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
