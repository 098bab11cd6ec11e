/* index.csv: a row for each case. */
#include <string.h>

#include "api/sweep/sweep.h"

static const char *const outcome_names[] = {"status", "error", "warning", "files", "run_seconds", "index_version"};

/* An apostrophe keeps a spreadsheet from running text as a formula. One is put before an apostrophe too, so that
 * dropping the first always gives the text back. Quotes keep a spreadsheet that splits at semicolons or tabs out of the
 * cell. */
static void append_cell(Text *out, const char *text, bool is_number)
{
    const bool needs_guard =
        !is_number && *text && (strchr("'\t\r\n", *text) || strspn(text + strspn(text, " "), "=+-@"));
    const bool needs_quotes = strpbrk(text, ",;\t\"\r\n") || *text == ' ';
    text_printf(out, ",%s%s", needs_quotes ? "\"" : "", needs_guard ? "'" : "");
    for (const char *quote = NULL; (quote = strchr(text, '"')) != NULL; text = quote + 1)
        text_printf(out, "%.*s\"\"", (int)(quote - text), text);
    text_printf(out, "%s%s", text, needs_quotes ? "\"" : "");
}

static void append_names(const diderot_sweep *sweep, Text *out)
{
    text_printf(out, "case");
    list_each (column, sweep->columns) {
        bool is_taken = strcmp(column->name, "case") == 0;
        for (size_t i = 0; i < COUNT_OF(outcome_names); i++)
            is_taken |= strcmp(column->name, outcome_names[i]) == 0;
        text_printf(out, ",%s%s", is_taken ? "input:" : "", column->name);
    }
    for (size_t i = 0; i < COUNT_OF(outcome_names); i++)
        text_printf(out, ",%s", outcome_names[i]);
    text_printf(out, "\n");
}

static void append_case(const diderot_sweep *sweep, size_t number, Text *out)
{
    static const char *const statuses[] = {
        [DIDEROT_CASE_PENDING] = "pending", [DIDEROT_CASE_OK] = "ok", [DIDEROT_CASE_FAILED] = "failed"};
    const diderot_case *about = &sweep->cases[number].about;
    text_printf(out, "%zu", number);
    list_each (column, sweep->columns) {
        const char *cell = column_cell(column, number);
        append_cell(out, cell ? cell : "", takes_numbers(column->input));
    }
    const char *texts[] = {statuses[about->status], about->error, about->warning, about->files};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        append_cell(out, texts[i], false);
    if (about->status == DIDEROT_CASE_PENDING)
        text_printf(out, ",,%d\n", SWEEP_VERSION);
    else
        text_printf(out, ",%.6f,%d\n", about->run_seconds, SWEEP_VERSION);
}

diderot_status index_write(const diderot_sweep *sweep)
{
    Text table = {0};
    append_names(sweep, &table);
    for (size_t number = 0; number < sweep->count; number++)
        append_case(sweep, number, &table);
    const Path path = folder_path(sweep, "index.csv");
    const diderot_status status = folder_write(&path, &table);
    text_free(&table);
    return status;
}
