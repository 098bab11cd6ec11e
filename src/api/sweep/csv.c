/* A table of cases, as people and spreadsheets write it. */
#include <iconv.h>
#include <string.h>
#include <strings.h>

#include "api/sweep/sweep.h"
#include "base/utf8.h"
#include "image/reader.h"

enum { MAX_BYTES = 1 << 28 };

typedef LIST(char *) Row;

typedef struct {
    Arena *arena;
    const char *at;
    size_t line;
    char separator;
} Scanner;

/* ---- Bytes to text ---- */

static diderot_status from_utf16(Arena *arena, char **text, size_t *length)
{
    size_t room = 2 * *length;
    char *converted = arena_alloc(arena, room + 1, 1);
    char *end = converted;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    const bool is_open = (intptr_t)converter != -1;
    const bool is_converted = is_open && iconv(converter, text, length, &end, &room) != (size_t)-1;
    if (is_open)
        iconv_close(converter);
    *text = converted;
    *length = (size_t)(end - converted);
    return is_converted ? DIDEROT_OK : fail(DIDEROT_ERR_FILE, "cannot read it as UTF-16; save it as UTF-8");
}

static diderot_status read_bytes(const char *path, Text *bytes)
{
    Reader reader;
    diderot_status status = reader_open(&reader, path);
    if (!status && reader.size > MAX_BYTES)
        status = fail(DIDEROT_ERR_FILE, "the file is too large for a table of cases");
    char chunk[16384];
    for (int64_t left = reader.size; !status && left > 0; left -= (int64_t)sizeof chunk) {
        const size_t count = left < (int64_t)sizeof chunk ? (size_t)left : sizeof chunk;
        status = reader_read(&reader, chunk, count);
        text_append(bytes, chunk, status ? 0 : count);
    }
    reader_close(&reader);
    return !status && bytes->failed ? fail_out_of_memory() : status;
}

/* Gives UTF-8 with no mark, whose lines end in LF. */
static diderot_status decode(Arena *arena, const Text *bytes, const char **decoded)
{
    size_t length = bytes->length;
    char *text = arena_string(arena, text_string(bytes), length);
    if (strncmp(text, "\xFF\xFE", 2) == 0 || strncmp(text, "\xFE\xFF", 2) == 0) {
        const diderot_status status = from_utf16(arena, &text, &length);
        if (status)
            return status;
    }
    char *out = text;
    size_t line = 1;
    for (size_t at = utf8_mark_bytes(text, length); at < length;) {
        const Character character = utf8_decode(text + at, length - at);
        if (character.code == 0 || character.code == UTF8_INVALID)
            return fail(DIDEROT_ERR_FILE, "line %zu: this is not UTF-8 text; save the table as \"CSV UTF-8\"", line);
        if (character.code == '\r' && text[at + 1] != '\n')
            text[at] = '\n';
        line += text[at] == '\n';
        if (text[at] != '\r')
            out = (char *)memmove(out, text + at, character.bytes) + character.bytes;
        at += character.bytes;
    }
    *out = '\0';
    *decoded = text;
    return DIDEROT_OK;
}

/* ---- Text to cells ---- */

/* Passes over the comments at the top. Names hold no separator, so the first that comes is the table's. With one column
 * there is none, which leaves commas to vectors. */
static char find_separator(Scanner *s)
{
    for (; strncmp(s->at, "# ", 2) == 0 && strchr(s->at, '\n'); s->line++)
        s->at = strchr(s->at, '\n') + 1;
    if (strncmp(s->at, "sep=", 4) == 0 && s->at[4] && s->at[5] == '\n') {
        s->at += 6;
        s->line++;
        return s->at[-2];
    }
    const char *names = s->at + strspn(s->at, " \t\n,;");
    return names[strcspn(names, ",;\t|\n")];
}

static bool ends_cell(const Scanner *s, char c) { return !c || c == '\n' || c == s->separator; }

static void skip_blanks(Scanner *s)
{
    while (!ends_cell(s, *s->at) && (*s->at == ' ' || *s->at == '\t'))
        s->at++;
}

static diderot_status scan_quoted(Scanner *s, char **cell)
{
    const char *start = s->at + 1;
    const char *end = start;
    while (*end && (*end != '"' || end[1] == '"'))
        end += 1 + (*end == '"');
    if (!*end)
        return fail(DIDEROT_ERR_FILE, "line %zu: a quote is never closed", s->line);
    char *out = *cell = arena_alloc(s->arena, (size_t)(end - start) + 1, 1);
    for (const char *at = start; at < end; at += 1 + (*at == '"')) {
        s->line += *at == '\n';
        *out++ = *at;
    }
    s->at = end + 1;
    skip_blanks(s);
    return ends_cell(s, *s->at)
               ? DIDEROT_OK
               : fail(DIDEROT_ERR_FILE, "line %zu: text follows a closing quote; write \"\" for a quote inside quotes",
                      s->line);
}

static diderot_status scan_cell(Scanner *s, char **cell)
{
    skip_blanks(s);
    if (*s->at == '"')
        return scan_quoted(s, cell);
    const char *start = s->at;
    while (!ends_cell(s, *s->at))
        s->at++;
    *cell = trim_blanks(arena_string(s->arena, start, (size_t)(s->at - start)));
    return DIDEROT_OK;
}

/* Passes over rows with no text. At the end of the file the row is empty. */
static diderot_status scan_row(Scanner *s, Row *row, size_t *line)
{
    for (bool has_text = false; !has_text;) {
        row->count = 0;
        *line = s->line;
        if (!*s->at)
            break;
        for (bool has_more = true; has_more; s->at += *s->at != '\0') {
            char *cell = NULL;
            const diderot_status status = scan_cell(s, &cell);
            if (status)
                return status;
            list_push(s->arena, *row, cell);
            has_text |= *cell != '\0';
            has_more = *s->at && *s->at != '\n';
        }
        s->line++;
    }
    return DIDEROT_OK;
}

/* ---- Cells to cases ---- */

/* 0,5 is a half wherever it stands for one real, but 1,500 could be two numbers. */
static diderot_status accept_decimal_comma(const diderot_variable *input, char *cell, size_t line)
{
    char *comma = strchr(cell, ',');
    if (!comma || !takes_numbers(input) || input->kind != DIDEROT_KIND_REAL || input->rank || strchr(cell, '.') ||
        strchr(comma + 1, ','))
        return DIDEROT_OK;
    const char *digits = cell + strspn(cell, "+-");
    if (*digits != '0' && comma > digits && comma - digits <= 3 && strlen(comma + 1) == 3 &&
        strspn(comma + 1, "0123456789") == 3)
        return fail(DIDEROT_ERR_FILE,
                    "line %zu: the comma in '%s' may mark decimals or thousands; write a point, or leave it out", line,
                    cell);
    *comma = '.';
    return DIDEROT_OK;
}

/* A data frame writes 3.0 for the integers of a column that has gaps. */
static void accept_whole_real(const diderot_variable *input, char *cell)
{
    char *point = strchr(cell, '.');
    if (point && takes_numbers(input) && input->kind == DIDEROT_KIND_INT && !point[1 + strspn(point + 1, "0")])
        *point = '\0';
}

static const diderot_variable *input_named(const diderot_sweep *sweep, const char *name)
{
    const Port *port = NULL;
    return find_input(sweep->program, name, &port) ? NULL : &port->about;
}

/* Capitals do not count, unless they tell two inputs apart. */
static diderot_status correct_name(const diderot_sweep *sweep, char *name, size_t line)
{
    const char *meant = strcasecmp(name, "label") == 0 ? "label" : NULL;
    uint32_t matches = 0;
    list_each (port, sweep->program->inputs) {
        if (strcasecmp(port->about.name, name) == 0) {
            meant = port->about.name;
            matches++;
        }
    }
    if (meant && matches <= 1)
        memcpy(name, meant, strlen(meant) + 1);
    else if (!input_named(sweep, name))
        return fail(DIDEROT_ERR_INPUT, "line %zu: %s (name a column 'label' to keep its text, or '#...' to skip it)",
                    line, error_message());
    return DIDEROT_OK;
}

static bool is_used(const char *name) { return *name && *name != '#'; }

typedef LIST(const char *) Cells;

/* Spreadsheets leave columns with no name and no text. */
static diderot_status take_row(diderot_sweep *sweep, const Row *names, const Row *row, size_t line, Cells *cells)
{
    for (uint32_t i = 0; i < names->count || i < row->count; i++) {
        const bool has_name = i < names->count && *names->items[i];
        const bool has_text = i < row->count && *row->items[i];
        if (!has_name && has_text)
            return fail(DIDEROT_ERR_FILE,
                        "line %zu: cell %u is in a column with no name; the first row must name inputs, and a value "
                        "with commas needs quotes",
                        line, i + 1);
        if (!has_name || !is_used(names->items[i]))
            continue;
        if (i >= row->count)
            return fail(DIDEROT_ERR_FILE, "line %zu: the row ends before the column '%s'", line, names->items[i]);
        const diderot_variable *input = input_named(sweep, names->items[i]);
        accept_whole_real(input, row->items[i]);
        const diderot_status status = accept_decimal_comma(input, row->items[i], line);
        if (status)
            return status;
        list_push(&sweep->arena, *cells, has_text ? row->items[i] : NULL);
    }
    return DIDEROT_OK;
}

static diderot_status add_text(diderot_sweep *sweep, const char *text)
{
    Scanner s = {&sweep->arena, text, 1};
    s.separator = find_separator(&s);
    Row header = {0}, row = {0};
    Cells names = {0}, cells = {0};
    LIST(size_t) lines = {0};
    size_t line = 0;
    diderot_status status = scan_row(&s, &header, &line);
    list_push(s.arena, lines, line);
    list_each (name, header) {
        if (!status && is_used(*name)) {
            status = correct_name(sweep, *name, line);
            list_push(s.arena, names, *name);
        }
    }
    if (!status && header.count && !names.count)
        status = fail(DIDEROT_ERR_INPUT, "line %zu: no column is named for an input", line);
    while (!status) {
        status = scan_row(&s, &row, &line);
        if (status || !row.count)
            break;
        status = take_row(sweep, &header, &row, line, &cells);
        list_push(s.arena, lines, line);
    }
    return status
               ? status
               : cases_add_table(sweep, &(Table){names.count, lines.count - 1, names.items, cells.items, lines.items});
}

typedef struct {
    diderot_sweep *sweep;
    Text bytes;
} Reading;

static diderot_status add_bytes(void *job)
{
    Reading *reading = job;
    const char *text = NULL;
    const diderot_status status = decode(&reading->sweep->arena, &reading->bytes, &text);
    return status ? status : add_text(reading->sweep, text);
}

diderot_status csv_add_table(diderot_sweep *sweep, const char *path)
{
    Reading reading = {sweep};
    diderot_status status = read_bytes(path, &reading.bytes);
    if (!status)
        status = with_arena(&sweep->arena, add_bytes, &reading);
    text_free(&reading.bytes);
    return status ? fail(status, "%s: %s", path, error_message()) : DIDEROT_OK;
}
