/* From lists, ranges and tables to the columns of a sweep. */
#include <math.h>
#include <string.h>

#include "api/sweep/sweep.h"

typedef LIST(const char *) Words;

static const char SEPARATORS[] = " \t\r\n,[]{}";

static diderot_status fail_too_many(void) { return fail(DIDEROT_ERR_INPUT, "a sweep has at most %d cases", MAX_CASES); }

static void split(Arena *arena, const char *text, Words *words)
{
    while (*(text += strspn(text, SEPARATORS))) {
        const size_t length = strcspn(text, SEPARATORS);
        list_push(arena, *words, arena_string(arena, text, length));
        text += length;
    }
}

/* ---- Tables ---- */

const Column *cases_column(const diderot_sweep *sweep, const char *name)
{
    list_each (column, sweep->columns)
        if (strcmp(column->name, name) == 0)
            return column;
    return NULL;
}

static diderot_status name_column(diderot_sweep *sweep, const Table *table, size_t index, Column *column)
{
    const char *name = table->names[index];
    if (!name)
        return fail(DIDEROT_ERR_ARGUMENT, "the name of a column is NULL");
    const Port *port = NULL;
    const diderot_status status = find_input(sweep->program, name, &port);
    if (status && strcmp(name, "label") != 0)
        return status;
    bool is_repeated = cases_column(sweep, name) != NULL;
    for (size_t earlier = 0; earlier < index; earlier++)
        is_repeated |= strcmp(table->names[earlier], name) == 0;
    if (is_repeated)
        return fail(DIDEROT_ERR_INPUT, "'%s' is given twice", name);
    *column = (Column){.name = arena_printf(&sweep->arena, "%s", name),
                       .input = status ? NULL : &port->about,
                       .rows = table->rows,
                       .stride = 1,
                       .cells = arena_array(&sweep->arena, const char *, table->rows)};
    return DIDEROT_OK;
}

/* Numbers are kept in one spelling, `1` or `[1, 2]`, which no spreadsheet takes for a formula. */
static const char *respell(Arena *arena, const char *text, bool is_tensor)
{
    Words scalars = {0};
    split(arena, text, &scalars);
    if (!is_tensor)
        return scalars.items[0];
    char *joined = arena_alloc(arena, strlen(text) + (2 * (size_t)scalars.count) + 1, 1);
    char *end = joined;
    list_each (scalar, scalars)
        end = stpcpy(stpcpy(end, end == joined ? "[" : ", "), *scalar);
    *end = ']';
    return joined;
}

/* A slip is reported now, since putting it right later would make a different sweep. */
static diderot_status read_cell(diderot_sweep *sweep, const diderot_variable *input, const char *text,
                                const char **cell)
{
    if (!text && input && !input->default_text)
        return fail(DIDEROT_ERR_INPUT, "input '%s' (%s) has no value and no default", input->name, input->type);
    if (!text)
        return DIDEROT_OK;
    if (input && takes_file(input) && (!*text || strcmp(text, "-") == 0))
        return fail(DIDEROT_ERR_INPUT, "input '%s' (%s): expected the name of a file, found '%s'", input->name,
                    input->type, text);
    if (takes_numbers(input) || (input && !takes_file(input) && input->rank)) {
        const diderot_status status = diderot_world_set_text(sweep->checker, input->name, text);
        if (status)
            return status;
    }
    *cell = takes_numbers(input) ? respell(&sweep->arena, text, input->rank)
                                 : arena_string(&sweep->arena, text, strlen(text));
    return DIDEROT_OK;
}

diderot_status cases_add_table(diderot_sweep *sweep, const Table *table)
{
    if (table->rows > MAX_CASES / sweep->count)
        return fail_too_many();
    Column *columns = arena_array(&sweep->arena, Column, table->columns);
    for (size_t i = 0; i < table->columns; i++) {
        const diderot_status status = name_column(sweep, table, i, &columns[i]);
        if (status)
            return table->lines ? fail(status, "line %zu: %s", table->lines[0], error_message()) : status;
    }
    if (!table->rows)
        return fail(DIDEROT_ERR_INPUT, "the table has no cases");
    for (size_t row = 0; row < table->rows; row++) {
        for (size_t i = 0; i < table->columns; i++) {
            const diderot_status status =
                read_cell(sweep, columns[i].input, table->cells[(row * table->columns) + i], &columns[i].cells[row]);
            if (status)
                return table->lines ? fail(status, "line %zu: %s", table->lines[row + 1], error_message()) : status;
        }
    }
    /* A new list, so that running out of memory leaves the sweep as it was. */
    Columns all = {0};
    list_each (column, sweep->columns) {
        list_push(&sweep->arena, all, *column);
        all.items[all.count - 1].stride *= table->rows;
    }
    for (size_t i = 0; i < table->columns; i++)
        list_push(&sweep->arena, all, columns[i]);
    sweep->columns = all;
    sweep->count *= table->rows;
    return DIDEROT_OK;
}

/* ---- Ranges ---- */

typedef struct {
    double from, to, step, count;
} Range;

static bool scan_number(const char **text, double *number)
{
    const char *start = *text;
    *number = text_to_real(start, text);
    return *text != start && isfinite(*number);
}

static diderot_status read_range(const char *text, Range *range)
{
    const char *at = text;
    bool is_range = scan_number(&at, &range->from) && *at == ':';
    at += is_range;
    is_range = is_range && scan_number(&at, &range->to);
    const char mark = is_range ? *at : 0;
    double third = range->to < range->from ? -1 : 1;
    if (mark == ':' || mark == '/') {
        at++;
        is_range = scan_number(&at, &third);
    }
    if (!is_range || *at)
        return fail(DIDEROT_ERR_INPUT, "expected FROM:TO, FROM:TO:STEP or FROM:TO/COUNT, found '%s'", text);
    const double length = range->to - range->from;
    if (mark == '/' && (third < 2 || third != floor(third)))
        return fail(DIDEROT_ERR_INPUT, "the count in '%s' must be a whole number, 2 or more", text);
    if (mark != '/' && (third == 0 || length / third < 0 || (length != 0 && fabs(third) > fabs(length) * (1 + 1e-9))))
        return fail(DIDEROT_ERR_INPUT, "the step of '%s' does not lead from its start to its end; write FROM:TO:STEP",
                    text);
    range->step = mark == '/' ? length / (third - 1) : third;
    /* An end that is missed only by rounding counts. */
    range->count = mark == '/' ? third : floor((length / third) + 1e-9) + 1;
    return range->count <= MAX_CASES ? DIDEROT_OK : fail_too_many();
}

/* Unlike arena_printf, this ignores the locale. */
static const char *print_digits(Arena *arena, int digits, double value)
{
    enum { ROOM = 32 };
    char *printed = arena_alloc(arena, ROOM, 1);
    Text text = {0};
    text_printf(&text, "%.*g", digits, value);
    memcpy(printed, text_string(&text), text.length);
    text_free(&text);
    if (!*printed)
        longjmp(*arena->out_of_memory, 1);
    return printed;
}

/* With 15 digits of the larger end, so that the steps of -0.3:0.3:0.1 are 0 and 0.1 as typed. */
static const char *range_value(Arena *arena, const Range *range, uint32_t index)
{
    double value = range->from + (index * range->step);
    if (value == floor(value) && fabs(value) <= 0x1p53)
        return arena_printf(arena, "%.0f", value + 0.0);
    const double largest = fmax(fabs(range->from), fabs(range->to));
    const double digits = 15 - (floor(log10(largest)) - floor(log10(fabs(value))));
    if (digits < 1)
        return "0";
    value = text_to_real(print_digits(arena, (int)fmin(digits, 15), value), &(const char *){0});
    return print_digits(arena, 15, value);
}

static diderot_status expand_scalar(Arena *arena, const diderot_variable *input, const char *text, Words *values)
{
    if (input->kind == DIDEROT_KIND_BOOL || !strchr(text, ':')) {
        list_push(arena, *values, text);
        return DIDEROT_OK;
    }
    Range range = {0};
    diderot_status status = read_range(text, &range);
    if (!status && input->kind == DIDEROT_KIND_INT && fmax(fabs(range.from), fabs(range.to)) >= 0x1p53)
        status = fail(DIDEROT_ERR_INPUT, "the ends of '%s' are too large for a range; list the values", text);
    if (status)
        return fail(status, "input '%s': %s", input->name, error_message());
    for (uint32_t i = 0; i < range.count; i++)
        list_push(arena, *values, range_value(arena, &range, i));
    return DIDEROT_OK;
}

/* Appends every combination of the values of `width` scalars. */
static diderot_status expand_value(Arena *arena, const diderot_variable *input, const char **scalars, size_t width,
                                   Words *values)
{
    Words starts = {0};
    list_push(arena, starts, "");
    for (size_t i = 0; i < width; i++) {
        Words choices = {0};
        const diderot_status status = expand_scalar(arena, input, scalars[i], &choices);
        if (status || values->count + ((uint64_t)starts.count * choices.count) > MAX_CASES)
            return status ? status : fail_too_many();
        Words longer = {0};
        list_each (start, starts)
            list_each (choice, choices)
                list_push(arena, longer, i ? arena_printf(arena, "%s %s", *start, *choice) : *choice);
        starts = longer;
    }
    list_each (start, starts)
        list_push(arena, *values, *start);
    return DIDEROT_OK;
}

static diderot_status expand(Arena *arena, const diderot_variable *input, size_t count, const char *const *words,
                             Words *values)
{
    Words scalars = {0};
    for (size_t i = 0; i < count; i++)
        split(arena, words[i], &scalars);
    size_t width = 1;
    for (size_t axis = 0; axis < input->rank; axis++)
        width *= (size_t)input->shape[axis];
    if (!width || scalars.count % width)
        return fail(DIDEROT_ERR_INPUT, "input '%s' (%s): each value has %zu scalars, but there are %u in all",
                    input->name, input->type, width, scalars.count);
    diderot_status status = DIDEROT_OK;
    for (size_t first = 0; first < scalars.count && !status; first += width)
        status = expand_value(arena, input, scalars.items + first, width, values);
    return status;
}

diderot_status cases_vary(diderot_sweep *sweep, const char *name, size_t count, const char *const *words)
{
    const Port *port = NULL;
    diderot_status status = find_input(sweep->program, name, &port);
    Words values = {0};
    if (!status && takes_numbers(&port->about)) {
        status = expand(&sweep->arena, &port->about, count, words, &values);
        words = values.items;
        count = values.count;
    }
    if (!status && !count)
        status = fail(DIDEROT_ERR_INPUT, "input '%s' is given no value", name);
    return status ? status : cases_add_table(sweep, &(Table){1, count, &name, words});
}
