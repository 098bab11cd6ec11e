/* An .extrema file is a header and then the columns in their order, all little-endian. */
#include "topology/files.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/words.h"
#include "image/layout.h"
#include "image/reader.h"
#include "image/space.h"
#include "image/writer.h"

enum { VERSION = 1, PIECE = 1 << 16 };

static const char magic[8] = {'\x89', 'E', 'X', 'T', 'R', 'E', 'M', 'A'};

typedef struct {
    char magic[8];
    int64_t version, extrema, saddles, arcs;
    int64_t sample, of_minima, dim, shape[GRID_MAX_DIM];
    int64_t least, most; /* samples, in the first bytes of each */
    char space[8];
    int64_t affine_dim;
    double affine[4][5];
} FileHeader;

_Static_assert(sizeof(FileHeader) == 304 && MAX_DIM == 4 && !HOST_IS_BIG_ENDIAN, "the header is written as it lies");

static diderot_status write_binary(FILE *file, void *context)
{
    Tables *tables = context;
    const Grid *grid = &tables->grid;
    const KeyCode code = key_code(grid);
    FileHeader header = {.version = VERSION,
                         .extrema = extremum_count(tables),
                         .saddles = saddle_count(tables),
                         .arcs = arc_count(tables),
                         .sample = grid->sample,
                         .of_minima = grid->of_minima,
                         .dim = grid->dim,
                         .affine_dim = grid->affine.dim};
    memcpy(header.magic, magic, sizeof magic);
    memcpy(header.shape, grid->shape, sizeof header.shape);
    memcpy(header.affine, grid->affine.rows, sizeof header.affine);
    header.least = bits_of_key(&code, grid->of_minima ? tables->range.most : tables->range.least);
    header.most = bits_of_key(&code, grid->of_minima ? tables->range.least : tables->range.most);
    const char *space = grid->space ? space_abbreviation(space_named(grid->space)) : NULL;
    snprintf(header.space, sizeof header.space, "%s", space ? space : "");
    writer_write(file, &header, sizeof header);

    for (Column *column = tables->columns; column < tables->columns + COLUMN_COUNT; column++) {
        for (int64_t first = 0; first < column->count && !ferror(file); first += PIECE) {
            const int64_t count = column->count - first < PIECE ? column->count - first : PIECE;
            void *items = NULL;
            const diderot_status status = column_read(column, first, count, &items);
            if (status)
                return status;
            writer_write(file, items, (size_t)count * column->item_bytes);
        }
    }
    return DIDEROT_OK;
}

bool tables_can_save(const char *path)
{
    return has_extension(path, ".extrema") || has_extension(path, ".csv") || strcmp(path, "-") == 0;
}

diderot_status tables_save(Tables *tables, const char *path)
{
    return writer_save(path, has_extension(path, ".extrema") ? write_binary : tables_write_csv, tables);
}

/* ---- Reading ---- */

bool graph_is_in_file(const char *path)
{
    struct stat about;
    FILE *file = stat(path, &about) == 0 && S_ISREG(about.st_mode) ? fopen(path, "rbe") : NULL;
    if (!file)
        return false;
    char start[sizeof magic];
    const bool is_graph = fread(start, sizeof start, 1, file) == 1 && memcmp(start, magic, sizeof magic) == 0;
    fclose(file);
    return is_graph;
}

static diderot_status fail_damaged(const char *what) { return fail(DIDEROT_ERR_FILE, "it is damaged: %s", what); }

static diderot_status read_grid(FileHeader *header, Grid *grid)
{
    if (header->dim < 1 || header->dim > GRID_MAX_DIM || header->sample < 0 || header->sample > SAMPLE_F64 ||
        header->affine_dim < 0 || header->affine_dim > MAX_DIM || header->affine_dim > header->dim)
        return fail_damaged("its header describes no grid");
    *grid = (Grid){.dim = (uint32_t)header->dim,
                   .affine.dim = (uint32_t)header->affine_dim,
                   .sample = (SampleType)header->sample,
                   .of_minima = header->of_minima != 0};
    memcpy(grid->shape, header->shape, grid->dim * sizeof(int64_t));
    memcpy(grid->affine.rows, header->affine, sizeof header->affine);
    header->space[sizeof header->space - 1] = '\0';
    grid->space = space_word(space_named(header->space), grid->affine.dim);
    return grid_check(grid) ? fail_damaged("its grid has impossible sizes") : DIDEROT_OK;
}

static diderot_status check_nodes(const Graph *graph, ColumnName points_name, ColumnName values_name)
{
    const Tables *tables = &graph->tables;
    const KeyCode code = key_code(&tables->grid);
    const int64_t *points = graph_numbers(graph, points_name), point_count = grid_point_count(&tables->grid);
    for (int64_t n = 0; n < tables->columns[points_name].count; n++) {
        if (points[n] <= (n ? points[n - 1] : -1) || points[n] >= point_count)
            return fail_damaged("a node is out of order or off the grid");
        const int64_t key = key_of_bits(&code, load_signed(tables->columns[values_name].items, n, code.bytes));
        if (key < tables->range.least || key > tables->range.most)
            return fail_damaged("a value is outside the range");
    }
    return DIDEROT_OK;
}

static diderot_status check_arcs(const Graph *graph)
{
    const Tables *tables = &graph->tables;
    const uint8_t *degrees = (const uint8_t *)tables->columns[SADDLE_DEGREES].items;
    int64_t arcs = 0;
    for (int64_t n = 0; n < saddle_count(tables); arcs += degrees[n++])
        if (degrees[n] < 2)
            return fail_damaged("a saddle has fewer than two arcs");
    if (arcs != arc_count(tables))
        return fail_damaged("the saddles' arcs do not add up");
    for (int64_t n = 0; n < arcs; n++)
        if ((uint64_t)graph_numbers(graph, ARC_ENDS)[n] >= (uint64_t)extremum_count(tables))
            return fail_damaged("an arc ends at no extremum");
    return DIDEROT_OK;
}

static diderot_status read_columns(Reader *reader, const FileHeader *header, Tables *tables)
{
    const int64_t counts[COLUMN_COUNT] = {header->extrema, header->saddles, header->arcs,
                                          header->extrema, header->saddles, header->saddles};
    __int128 bytes = 0;
    for (int name = 0; name < COLUMN_COUNT; name++)
        bytes += (__int128)counts[name] * tables->columns[name].item_bytes;
    if (header->extrema < 1 || header->saddles < 0 || header->arcs < 0 || bytes != reader_remaining(reader))
        return fail_damaged("its size does not suit the counts in its header");
    diderot_status status = DIDEROT_OK;
    for (int name = 0; !status && name < COLUMN_COUNT; name++) {
        Column *column = &tables->columns[name];
        void *items = NULL;
        status = column_room(column, 0, counts[name], &items);
        if (!status)
            status = reader_read(reader, items, (size_t)counts[name] * column->item_bytes);
        column->count = counts[name];
    }
    return status;
}

static diderot_status read_graph(Reader *reader, Graph *graph)
{
    FileHeader header = {0};
    const size_t size = reader_remaining(reader) < (int64_t)sizeof header ? (size_t)reader->size : sizeof header;
    diderot_status status = reader_read(reader, &header, size);
    if (status)
        return status;
    if (memcmp(header.magic, magic, sizeof magic) != 0)
        return fail(DIDEROT_ERR_FILE, "it is not an .extrema file");
    if (size < sizeof header)
        return fail_damaged("it ends in its header");
    if (header.version != VERSION)
        return fail(DIDEROT_ERR_FILE, "it has version %" PRId64 " of the format, but only version %d is known",
                    header.version, VERSION);
    Grid grid;
    status = read_grid(&header, &grid);
    if (status)
        return status;
    tables_init(&graph->tables, &grid);
    const KeyCode code = key_code(&grid);
    const int shift = 64 - (8 * (int)code.bytes);
    const int64_t least = key_of_bits(&code, (int64_t)((uint64_t)header.least << shift) >> shift);
    const int64_t most = key_of_bits(&code, (int64_t)((uint64_t)header.most << shift) >> shift);
    graph->tables.range = grid.of_minima ? (KeyRange){most, least} : (KeyRange){least, most};
    if (code.is_real && (isnan(real_of_key(&code, least)) || isnan(real_of_key(&code, most))))
        return fail_damaged("its range is NaN");
    status = read_columns(reader, &header, &graph->tables);
    if (!status)
        status = check_nodes(graph, EXTREMUM_POINTS, EXTREMUM_VALUES);
    if (!status)
        status = check_nodes(graph, SADDLE_POINTS, SADDLE_VALUES);
    if (!status)
        status = check_arcs(graph);
    if (status)
        return status;
    graph_describe(graph);
    return DIDEROT_OK;
}

diderot_status graph_load(const char *path, Graph **graph)
{
    Reader reader;
    diderot_status status = reader_open(&reader, path);
    if (!status)
        status = graph_new(graph);
    if (!status)
        status = read_graph(&reader, *graph);
    reader_close(&reader);
    return status ? fail(status, "%s: %s", path, error_message()) : DIDEROT_OK;
}
