/* Plain text: a row of numbers on each line. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "image/formats.h"
#include "image/header.h"

enum { MOST_HEADING_LINES = 10, MOST_LABEL_COLUMNS = 64 };

static const char MINUS_SIGN[] = "−";

typedef struct {
    Header header;
    Text values; /* doubles */
    int64_t columns, rows;
    int64_t first_line; /* of numbers */

    int heading_lines;
    Text heading;        /* the last of them */
    bool has_index;      /* the first column has no name, as when pandas or R numbers the rows */
    bool splits_at_tabs; /* each one, and not at runs of blanks */
    uint64_t labels;     /* a bit for each column of text */
} Table;

/* Like strpbrk, but not between quotes. */
static char *find_unquoted(const char *text, const char *wanted)
{
    for (bool is_quoted = false; *text; text++) {
        is_quoted ^= *text == '"';
        if (!is_quoted && (unsigned char)*text <= ';' && strchr(wanted, *text))
            return (char *)text;
    }
    return NULL;
}

/* One separator for a line, so that a decimal comma is an error and not two numbers. */
static const char *find_separators(const Table *table, const char *line)
{
    return table->splits_at_tabs && strchr(line, '\t') ? "\t"
           : find_unquoted(line, ";")                  ? ";"
           : find_unquoted(line, ",")                  ? ","
                                                       : " \t";
}

/* Cuts the first cell from `*line`, which becomes NULL after the last. */
static char *next_cell(char **line, const char *separators)
{
    char *cell = *line;
    *line = find_unquoted(cell, separators);
    if (*line)
        *(*line)++ = '\0';
    cell = trim_blanks(cell);
    size_t length = strlen(cell);
    if (length < 2 || cell[0] != '"' || cell[length - 1] != '"')
        return cell;
    cell[length - 1] = '\0';
    return trim_blanks(cell + 1);
}

/* Neither a number that was mistyped nor a sign that one is missing. The cell ends at any of `separators`. */
static bool is_text(const char *cell, const char *separators)
{
    static const char *const missing[] = {"NA", "n/a", "#N/A", "null", "None", "?"};
    cell += strspn(cell, "\" ");
    size_t length = strcspn(cell, separators);
    while (length > 0 && strchr("\" ", cell[length - 1]))
        length--;
    for (size_t n = 0; n < COUNT_OF(missing); n++)
        if (length == strlen(missing[n]) && strncasecmp(cell, missing[n], length) == 0)
            return false;
    char *end = NULL;
    (void)strtod(cell, &end);
    bool is_number = end != cell && end <= cell + length && !isalpha((unsigned char)*end);
    bool is_negative = *cell == '-' || strncmp(cell, MINUS_SIGN, strlen(MINUS_SIGN)) == 0;
    return length == 0 || !(is_number || is_negative || isdigit((unsigned char)*cell) || *cell == '#');
}

/* A title, or names of columns such as `x,y,z`, and not a row that has lost a number. */
static bool is_heading(const Table *table, const char *line)
{
    const char *separators = find_separators(table, line);
    for (; *line; line += strspn(line, separators)) {
        if (!is_text(line, separators))
            return false;
        line += strspn(line, "\" ");
        line += strcspn(line, separators);
    }
    return true;
}

static void take_heading(Table *table, char *line)
{
    table->heading_lines++;
    text_free(&table->heading);
    text_printf(&table->heading, "%s", line);
    table->splits_at_tabs = strchr(line, '\t') && !strstr(line, "\t\t") && !find_unquoted(line, ",;");
    const char *separators = find_separators(table, line);
    table->has_index = separators[0] != ' ' && *next_cell(&line, separators) == '\0';
}

/* Under a heading, a column that starts with text holds labels. A number there shows that it was a slip. */
static diderot_status skip_label(Table *table, int64_t column, const char *cell, bool is_number, bool *is_label)
{
    uint64_t bit = column < MOST_LABEL_COLUMNS && table->heading_lines > 0 ? (uint64_t)1 << column : 0;
    if (table->rows == 0 && !is_number && isalpha((unsigned char)*cell) && is_text(cell, ""))
        table->labels |= bit;
    *is_label = (column == 0 && table->has_index) || table->labels & bit;
    if (is_number && table->labels & bit && !(column == 0 && table->has_index))
        return fail(DIDEROT_ERR_FILE, "column %" PRId64 " has a number here, but text on line %" PRId64, column + 1,
                    table->first_line);
    return DIDEROT_OK;
}

static void replace_minus_signs(char *line)
{
    char *to = strstr(line, MINUS_SIGN);
    if (!to)
        return;
    for (const char *from = to; *from; to++) {
        bool is_sign = strncmp(from, MINUS_SIGN, strlen(MINUS_SIGN)) == 0;
        *to = (char)(is_sign ? '-' : *from);
        from += is_sign ? strlen(MINUS_SIGN) : 1;
    }
    *to = '\0';
}

/* Only separators follow. */
static const char *end_of_cells(const char *line)
{
    const char *end = line + strlen(line);
    while (end > line && (isblank((unsigned char)end[-1]) || end[-1] == ',' || end[-1] == ';'))
        end--;
    return end;
}

static diderot_status parse_row(Table *table, char *line, int64_t *numbers)
{
    replace_minus_signs(line);
    const char *separators = find_separators(table, line), *last = end_of_cells(line);
    *numbers = 0;
    for (int64_t column = 0; line && line < last;) {
        char *cell = next_cell(&line, separators), *end = NULL;
        if (separators[0] == ' ' && *cell == '\0')
            continue;
        double value = strtod(cell, &end);
        bool is_number = end != cell && *end == '\0', is_label = false;
        diderot_status status = skip_label(table, column++, cell, is_number, &is_label);
        if (status != DIDEROT_OK)
            return status;
        if (is_label)
            continue;
        if (!is_number)
            return fail(DIDEROT_ERR_FILE, "expected a number in column %" PRId64 ", but found `%s`%s", column,
                        excerpt(cell),
                        *end == ',' || isblank((unsigned char)*end) ? "; write decimals with a point" : "");
        text_append(&table->values, (const char *)&value, sizeof value);
        ++*numbers;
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
    if (line[strspn(line, " \t,;\"")] == '\0') {
        if (comment && table->rows == 0)
            take_comment(table, comment);
        return DIDEROT_OK;
    }
    if (table->rows == 0 && table->heading_lines < MOST_HEADING_LINES && is_heading(table, line)) {
        take_heading(table, line);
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
    if (table->rows == 0 || table->columns == 0)
        return fail(DIDEROT_ERR_FILE, "expected a row, but found none");
    bool is_list = table->header.nrrd->dim == 1 && table->columns == 1;
    int64_t sizes[] = {table->columns, table->rows};
    header_set_shape(&table->header, SAMPLE_F64, 2 - is_list, sizes + is_list);
    status = header_new_array(table->header.nrrd, nrrdKindList, array);
    if (status == DIDEROT_OK)
        memcpy((*array)->data, table->values.bytes, table->values.length);
    return status;
}

static diderot_status list_names(Table *table, Text *names)
{
    char *line = table->heading.bytes;
    const char *separators = line ? find_separators(table, line) : "", *last = line ? end_of_cells(line) : NULL;
    for (int64_t column = 0; line && line < last;) {
        const char *cell = next_cell(&line, separators);
        if (separators[0] == ' ' && *cell == '\0')
            continue;
        bool is_label =
            (column == 0 && table->has_index) || (column < MOST_LABEL_COLUMNS && table->labels >> column & 1);
        column++;
        for (; !is_label; cell += cell[0] == '"' && cell[1] == '"' ? 2 : 1) {
            text_append(names, cell, 1);
            if (*cell == '\0')
                break;
        }
    }
    return table->heading.failed || names->failed ? fail_out_of_memory() : DIDEROT_OK;
}

diderot_status table_load_with_names(Reader *reader, Array **array, Text *names)
{
    Table table = {0};
    diderot_status status = header_open(&table.header);
    if (status == DIDEROT_OK)
        status = read_table(&table, reader, array);
    if (status == DIDEROT_OK && names)
        status = list_names(&table, names);
    header_close(&table.header);
    text_free(&table.values);
    text_free(&table.heading);
    return status;
}

diderot_status table_load(Reader *reader, Array **array) { return table_load_with_names(reader, array, NULL); }
