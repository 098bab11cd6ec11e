#include "cli/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "api/internal.h"

enum { BAR_CELLS = 30, USUAL_COLUMNS = 80 };
static const double quiet_seconds = 1;
static const double redraw_seconds = 0.1;

void progress_begin(ProgressBar *bar)
{
    const char *terminal = getenv("TERM");
    const bool is_dumb = terminal && strcmp(terminal, "dumb") == 0;
    bar->is_enabled = isatty(STDERR_FILENO) && !is_dumb;
    bar->began = diderot_internal_seconds();
}

static int terminal_columns(void)
{
    struct winsize size = {0};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : USUAL_COLUMNS;
}

void progress_show(ProgressBar *bar, double fraction, uint64_t steps)
{
    char note[32];
    snprintf(note, sizeof note, "step %" PRIu64, steps);
    progress_show_note(bar, fraction, note);
}

void progress_show_note(ProgressBar *bar, double fraction, const char *note)
{
    const double now = diderot_internal_seconds();
    if (!bar->is_enabled || bar->is_held || now - bar->began < quiet_seconds || now - bar->drawn_at < redraw_seconds)
        return;
    char cells[BAR_CELLS + 1] = {0};
    for (int i = 0; i < BAR_CELLS; i++)
        cells[i] = i + 1 <= fraction * BAR_CELLS ? '#' : '.';
    char line[128];
    snprintf(line, sizeof line, "[%s] %3d%%  %.0f s  %s", cells, (int)(100 * fraction), now - bar->began, note);
    /* A line that wrapped could not be erased. */
    fprintf(stderr, "\r%.*s\033[K", terminal_columns() - 1, line);
    bar->is_drawn = true;
    bar->drawn_at = now;
}

void progress_clear(ProgressBar *bar)
{
    if (bar->is_drawn)
        fputs("\r\033[K", stderr);
    bar->is_drawn = false;
}
