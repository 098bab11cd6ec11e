/* A screenful of text about each run. */
#include <inttypes.h>
#include <string.h>

#include "base/utf8.h"
#include "trace/figures/figures.h"

enum { COSTLIEST_LINES = 5, MOST_FUNCTIONS = 16, SOURCE_COLUMNS = 72, NAME_COLUMNS = 20 };

/* At most `columns` characters, none of which a terminal would obey. Returns how many. */
static size_t write_plain(Text *out, const char *text, size_t length, size_t columns)
{
    size_t count = 0;
    for (size_t at = 0; at < length && count < columns; count++) {
        const Character next = utf8_decode(text + at, length - at);
        if (next.code == '\t' || next.code == '\n')
            text_append(out, " ", 1);
        else if (next.code < ' ' || (next.code >= 0x7F && next.code < 0xA0) || next.code == UTF8_INVALID)
            text_append(out, "?", 1);
        else
            text_append(out, text + at, next.bytes);
        at += next.bytes;
    }
    return count;
}

static void write_sentence(Text *out, const char *before, const char *text, const char *after)
{
    text_printf(out, "%s", before);
    write_plain(out, text, strlen(text), SIZE_MAX);
    text_printf(out, "%s", after);
}

static void write_times(const Figures *figures, Text *out)
{
    const Timeline *timeline = &figures->timeline;
    text_printf(out, "  time       %.1f ms compiling, %.1f ms running\n", 1e3 * seconds_of(timeline->compile),
                1e3 * seconds_of(timeline->run));
    text_printf(out, "  strands    %" PRIu64 "; work %" PRIu64 " steps, span %" PRIu64 "\n", figures->strands,
                timeline->work, timeline->span);
    text_printf(out, "  workers    %u; imbalance %.2f, %.1f ms at barriers\n", timeline->worker_count,
                timeline->imbalance, 1e3 * seconds_of(timeline->barrier));
    text_printf(out, "  lanes      %.1f of %u live\n", figures_occupancy(figures) * figures->lanes, figures->lanes);
}

static void write_source_line(const char *source, uint32_t line, Text *out)
{
    for (; line > 1 && *source; source++)
        line -= *source == '\n';
    source += strspn(source, " \t");
    write_plain(out, source, strcspn(source, "\r\n"), SOURCE_COLUMNS);
}

static bool is_costlier(const LineFigures *a, const LineFigures *b)
{
    return a->cost > b->cost || (a->cost == b->cost && a->line < b->line);
}

static void write_lines(const Figures *figures, Text *out)
{
    const LineFigures *previous = NULL;
    for (int shown = 0; shown < COSTLIEST_LINES; shown++) {
        const LineFigures *next = NULL;
        list_each (line, figures->lines)
            if (line->cost > 0 && (!previous || is_costlier(previous, line)) && (!next || is_costlier(line, next)))
                next = line;
        if (!next)
            return;
        text_printf(out, "%s  %5u %4.0f%% %6.1f  ", shown ? "" : "\n   line  cost  lanes\n", next->line,
                    100 * next->cost, line_occupancy(figures, next) * figures->lanes);
        write_source_line(figures->source, next->line, out);
        text_append(out, "\n", 1);
        previous = next;
    }
}

static void write_functions(const Figures *figures, Text *out)
{
    uint32_t touched = 0;
    for (uint32_t i = 0; i < figures->functions.count; i++) {
        const AccessCounts *counts = &figures->ordered[i]->counts;
        if (counts->loads + counts->stores == 0 || touched++ >= MOST_FUNCTIONS)
            continue;
        if (touched == 1)
            text_printf(out, "\n  %-*s %12s %12s %12s  largest reuse distance\n", NAME_COLUMNS, "function", "cells",
                        "stores", "loads");
        const char *name = figures->ordered[i]->name;
        text_append(out, "  ", 2);
        const size_t used = write_plain(out, name, strlen(name), NAME_COLUMNS);
        text_printf(out, "%*s %12" PRIu64 " %12" PRIu64 " %12" PRIu64, (int)(NAME_COLUMNS - used), "", counts->cells,
                    counts->stores, counts->loads);
        const Reuse *reuse = &counts->reuse[UNIT_ELEMENT];
        if (counts->loads > reuse->first)
            text_printf(out, "  %22" PRIu64, reuse->distances.largest);
        text_append(out, "\n", 1);
    }
    if (touched > MOST_FUNCTIONS)
        text_printf(out, "  and %u more\n", touched - MOST_FUNCTIONS);
}

static void write_run(const Figures *figures, Text *out)
{
    write_sentence(out, "", figures->name, ": ");
    if (figures->program) {
        write_sentence(out, "", figures->program, "");
        write_sentence(out, *figures->settings ? ", " : "", figures->settings, "\n");
        write_times(figures, out);
    } else {
        text_printf(out, "a %s trace of %" PRIu64 " events\n", figures->is_halide ? "Halide" : "Diderot",
                    figures->events);
    }
    write_lines(figures, out);
    write_functions(figures, out);
    text_printf(out, "\n%s\n", figures->findings.count ? "Findings" : "No findings.");
    list_each (finding, figures->findings)
        write_sentence(out, "  - ", finding->text, "\n");
    if (figures->notes.count)
        text_printf(out, "\nNotes\n");
    list_each (note, figures->notes)
        write_sentence(out, "  - ", note->text, "\n");
}

static bool is_slowed_by_recording(const Timeline *timeline) { return timeline->recording > timeline->busy / 20; }

void figures_write_summary(const Figures *const *runs, size_t count, Text *out)
{
    for (size_t i = 0; i < count; i++) {
        if (i)
            text_append(out, "\n", 1);
        write_run(runs[i], out);
    }
    if (count < 2 || !runs[0]->timeline.run || !runs[1]->timeline.run)
        return;
    if (is_slowed_by_recording(&runs[0]->timeline) || is_slowed_by_recording(&runs[1]->timeline))
        text_printf(out, "\nRecording took too much of the time to say which run is faster. To compare times, record "
                         "both with --trace-detail=timeline.\n");
    else
        text_printf(out, "\nThe second run's steps took %.2f times as long as the first's.\n",
                    (double)runs[1]->timeline.run / (double)runs[0]->timeline.run);
}
