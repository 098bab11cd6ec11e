/* Plain text: a row of numbers on each line. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "image/formats.h"
#include "image/header.h"

typedef struct {
    Header header;
    Text values; /* doubles */
    int64_t columns, rows;
    int64_t first_line; /* of numbers */
    bool has_heading;
} Table;

/* One separator for a line, so that a decimal comma is an error and not two numbers. */
static const char *find_separators(const char *line)
{
    return strchr(line, ';') ? ";" : strchr(line, ',') ? "," : " \t";
}

static char *unquote(char *cell)
{
    cell = trim_blanks(cell);
    size_t length = strlen(cell);
    if (length < 2 || cell[0] != '"' || cell[length - 1] != '"')
        return cell;
    cell[length - 1] = '\0';
    return trim_blanks(cell + 1);
}

static bool starts_like_number(const char *line)
{
    line += strspn(line, "\" \t");
    char *end = NULL;
    (void)strtod(line, &end);
    return (end != line && !isalpha((unsigned char)*end)) || isdigit((unsigned char)*line) || *line == '-';
}

/* Names of columns, such as `x,y,z`, and not a row that has lost a number. */
static bool is_heading(const char *line)
{
    const char *separators = find_separators(line);
    for (; *line; line += strspn(line, separators)) {
        if (starts_like_number(line))
            return false;
        line += strcspn(line, separators);
    }
    return true;
}

static diderot_status parse_row(Table *table, char *line, int64_t *columns)
{
    const char *separators = find_separators(line);
    bool by_blanks = separators[0] == ' ';
    for (*columns = 0; line && line[strspn(line, separators)];) {
        char *cell = unquote(strsep(&line, separators));
        if (by_blanks && *cell == '\0')
            continue;
        char *end = NULL;
        double value = strtod(cell, &end);
        ++*columns;
        if (end == cell || *end != '\0')
            return fail(DIDEROT_ERR_FILE, "expected a number in column %" PRId64 ", but found `%s`%s", *columns,
                        excerpt(cell),
                        *end == ',' || isblank((unsigned char)*end) ? "; write decimals with a point" : "");
        text_append(&table->values, (const char *)&value, sizeof value);
    }
    return table->values.failed ? fail_out_of_memory() : DIDEROT_OK;
}

/* A spreadsheet's #N/A, #DIV/0! or #NAME? starts no comment, or its row would vanish. */
static char *find_comment(char *line)
{
    char *mark = strchr(line, '#');
    if (!mark)
        return NULL;
    size_t length = strspn(mark + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    char after = mark[1 + length];
    bool is_error = strncmp(mark, "#N/A", strlen("#N/A")) == 0 || (length > 0 && (after == '!' || after == '?'));
    return is_error ? NULL : mark;
}

static void take_comment(Table *table, char *comment)
{
    /* Teem writes this for an array with one axis, whose other fields then have one value. */
    if (strcmp(trim_blanks(comment), "dimension: 1") == 0)
        table->header.nrrd->dim = 1;
    else
        header_take_comment(&table->header, comment);
}

static diderot_status parse_line(Table *table, Reader *reader)
{
    char *line = reader->line.bytes;
    char *comment = find_comment(line);
    if (comment)
        *comment++ = '\0';
    line = trim_blanks(line);
    if (line[strspn(line, " \t,;\"")] == '\0') {
        if (comment && table->rows == 0)
            take_comment(table, comment);
        return DIDEROT_OK;
    }
    if (table->rows == 0 && !table->has_heading && is_heading(line)) {
        table->has_heading = true;
        return DIDEROT_OK;
    }
    int64_t columns = 0;
    diderot_status status = parse_row(table, line, &columns);
    if (status != DIDEROT_OK)
        return status;
    if (table->rows++ == 0) {
        table->columns = columns;
        table->first_line = reader->line_number;
    }
    if (columns != table->columns)
        return fail(DIDEROT_ERR_FILE, "expected %" PRId64 " numbers, as on line %" PRId64 ", but found %" PRId64,
                    table->columns, table->first_line, columns);
    return DIDEROT_OK;
}

static diderot_status read_table(Table *table, Reader *reader, Array **array)
{
    table->header.nrrd->dim = 2;
    diderot_status status = DIDEROT_OK;
    while (status == DIDEROT_OK && reader_next_line(reader))
        status = reader_at_line(reader, parse_line(table, reader));
    if (status == DIDEROT_OK)
        status = reader_status(reader);
    if (status != DIDEROT_OK)
        return status;
    if (table->rows == 0)
        return fail(DIDEROT_ERR_FILE, "expected a row, but found none");
    bool is_list = table->header.nrrd->dim == 1 && table->columns == 1;
    int64_t sizes[] = {table->columns, table->rows};
    header_set_shape(&table->header, SAMPLE_F64, 2 - is_list, sizes + is_list);
    status = header_new_array(table->header.nrrd, nrrdKindList, array);
    if (status == DIDEROT_OK)
        memcpy((*array)->data, table->values.bytes, table->values.length);
    return status;
}

diderot_status table_load(Reader *reader, Array **array)
{
    Table table = {0};
    diderot_status status = header_open(&table.header);
    if (status == DIDEROT_OK)
        status = read_table(&table, reader, array);
    header_close(&table.header);
    text_free(&table.values);
    return status;
}
