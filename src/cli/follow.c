#include "cli/follow.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LIKE_STEPS_SHOWN = 3 };

/* A step's rows, and a hash of which variables and probes they are about. */
typedef struct {
    char *rows;
    size_t length;
    uint64_t number, pattern;
} Step;

typedef struct {
    diderot_world *world;
    FILE *out;
    LineFinder *find_line;
    const void *context;
    bool folds, has_folded;

    FILE *rows; /* of `current`, or NULL between steps */
    Step current;
    Step held; /* the last of a run, which may yet turn out to be in its middle */
    uint64_t run_pattern, run_length;
} Table;

static void end_run(Table *table)
{
    const uint64_t hidden = table->run_length > LIKE_STEPS_SHOWN ? table->run_length - LIKE_STEPS_SHOWN - 1 : 0;
    if (hidden)
        fprintf(table->out, "   ...        %" PRIu64 " more step%s like these\n", hidden, hidden > 1 ? "s" : "");
    if (table->held.rows)
        fwrite(table->held.rows, 1, table->held.length, table->out);
    free(table->held.rows);
    table->held = (Step){0};
    table->has_folded |= hidden > 0;
    table->run_length = 0;
}

static void end_step(Table *table)
{
    if (!table->rows)
        return;
    fclose(table->rows);
    table->rows = NULL;
    if (table->current.pattern != table->run_pattern)
        end_run(table);
    table->run_pattern = table->current.pattern;
    if (++table->run_length > LIKE_STEPS_SHOWN) {
        free(table->held.rows);
        table->held = table->current;
        return;
    }
    if (table->current.rows)
        fwrite(table->current.rows, 1, table->current.length, table->out);
    free(table->current.rows);
}

/* A string's or a file's name must not command the terminal. */
static void put_safely(const char *text, FILE *out)
{
    for (; *text; text++)
        fputc((unsigned char)*text < ' ' || *text == '\177' ? '?' : *text, out);
    fputc('\n', out);
}

static void on_event(void *context, const diderot_follow_event *event)
{
    Table *table = context;
    if (event->step != table->current.number || event->kind == DIDEROT_FOLLOW_END)
        end_step(table);
    if (event->kind == DIDEROT_FOLLOW_BEGIN) {
        fprintf(table->out, "%s\n  step  line\n", event->text);
        return;
    }
    if (event->kind == DIDEROT_FOLLOW_END) {
        end_run(table);
    } else if (table->folds && !table->rows) {
        table->current = (Step){.number = event->step};
        table->rows = open_memstream(&table->current.rows, &table->current.length);
    }
    FILE *out = table->rows ? table->rows : table->out;
    const uint32_t line =
        event->line && table->find_line ? table->find_line(table->context, event->line, event->column) : event->line;
    fprintf(out, "%6" PRIu64 " %5.0" PRIu32 "  ", event->step, line);
    put_safely(event->text, out);
    table->current.pattern = (table->current.pattern * 31) + (8 * (uint64_t)event->line) + event->kind;
    for (const char *letter = event->name; *letter; letter++)
        table->current.pattern = (table->current.pattern * 31) + (unsigned char)*letter;
    if (ferror(table->out))
        diderot_world_cancel(table->world);
}

diderot_status follow_and_show(diderot_world *world, const char *strand, uint64_t max_steps, FILE *out,
                               LineFinder *find_line, const void *context)
{
    Table table = {world, out, find_line, context, isatty(fileno(out))};
    const diderot_status status = diderot_world_follow(world, strand, max_steps, on_event, &table);
    end_step(&table);
    end_run(&table);
    if (table.has_folded)
        fputs("Send the output to a file or a pipe to see every step.\n", out);
    fflush(out);
    return status;
}
