#include "cli/repl/screen.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { USUAL_COLUMNS = 80, USUAL_LINES = 36, MOST_CELLS = 500, LINES_OF_TEXT = 4 };

Colours screen_colours(void)
{
    const char *terminal = getenv("TERM");
    const char *refusal = getenv("NO_COLOR");
    const char *claim = getenv("COLORTERM");
    if (!isatty(STDOUT_FILENO) || !terminal || strcmp(terminal, "dumb") == 0 || (refusal && *refusal))
        return COLOURS_NONE;
    return claim && (strcmp(claim, "truecolor") == 0 || strcmp(claim, "24bit") == 0) ? COLOURS_TRUE : COLOURS_256;
}

int text_columns(const char *text)
{
    int columns = 0;
    for (; *text; text++)
        columns += ((unsigned char)*text & 0xC0U) != 0x80;
    return columns;
}

static int extent(unsigned reported, const char *variable, int usual)
{
    const char *text = getenv(variable);
    const long cells = reported ? reported : text ? strtol(text, NULL, 10) : 0;
    return cells <= LINES_OF_TEXT ? usual : cells > MOST_CELLS ? MOST_CELLS : (int)cells;
}

Size screen_fit(double aspect)
{
    struct winsize window = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    const int columns = extent(window.ws_col, "COLUMNS", USUAL_COLUMNS) - 1;
    const int rows = 2 * (extent(window.ws_row, "LINES", USUAL_LINES) - LINES_OF_TEXT);
    const double width = fmin(columns, rows * aspect);
    return (Size){(int)fmax(1, round(width)), 2 * (int)fmax(1, round(fmin(rows, width / aspect) / 2))};
}

Raster raster_new(Arena *arena, Size size)
{
    return (Raster){size, arena_alloc(arena, (size_t)size.width * (size_t)size.height, sizeof(float[3]))};
}

typedef struct {
    bool is_blank;
    int levels[3]; /* from 0 to 255 */
} Colour;

/* The mean of the raster's pixels under one of a grid of `size`. */
static Colour colour_at(const Raster *raster, Size size, int column, int row)
{
    const int64_t left = (int64_t)column * raster->size.width / size.width;
    const int64_t right = (int64_t)(column + 1) * raster->size.width / size.width;
    const int64_t top = (int64_t)row * raster->size.height / size.height;
    const int64_t bottom = (int64_t)(row + 1) * raster->size.height / size.height;
    double sums[3] = {0};
    double count = 0;
    for (int64_t y = top; y < bottom || y == top; y++) {
        for (int64_t x = left; x < right || x == left; x++) {
            const float *pixel = raster->pixels[y * raster->size.width + x];
            if (isnan(pixel[0]))
                continue;
            for (int channel = 0; channel < 3; channel++)
                sums[channel] += fmin(1, fmax(0, pixel[channel]));
            count++;
        }
    }
    Colour colour = {count == 0};
    for (int channel = 0; channel < 3 && count > 0; channel++)
        colour.levels[channel] = (int)lround(255 * sums[channel] / count);
    return colour;
}

/* The nearest in xterm's cube of 6×6×6 colours and its ramp of 24 greys. */
static int palette_index(Colour colour)
{
    const int mean = (colour.levels[0] + colour.levels[1] + colour.levels[2]) / 3;
    const int grey = mean < 8 ? 0 : mean > 238 ? 23 : (mean - 3) / 10;
    int cube = 0;
    int cube_error = 0;
    int grey_error = 0;
    for (int channel = 0; channel < 3; channel++) {
        const int level = colour.levels[channel];
        const int step = level < 48 ? 0 : level < 115 ? 1 : (level - 35) / 40;
        const int from_cube = level - (step ? 55 + 40 * step : 0);
        const int from_grey = level - (8 + 10 * grey);
        cube = 6 * cube + step;
        cube_error += from_cube * from_cube;
        grey_error += from_grey * from_grey;
    }
    return cube_error <= grey_error ? 16 + cube : 232 + grey;
}

/* `layer` is 38 for the character, and 48 for what is behind it. */
static void set_colour(Colours colours, int layer, Colour colour)
{
    if (colour.is_blank)
        printf("\033[%dm", layer + 1);
    else if (colours == COLOURS_TRUE)
        printf("\033[%d;2;%d;%d;%dm", layer, colour.levels[0], colour.levels[1], colour.levels[2]);
    else
        printf("\033[%d;5;%dm", layer, palette_index(colour));
}

static void draw_in_colour(const Raster *raster, Size size, int line, Colours colours)
{
    for (int column = 0; column < size.width; column++) {
        const Colour upper = colour_at(raster, size, column, 2 * line);
        const Colour lower = colour_at(raster, size, column, 2 * line + 1);
        set_colour(colours, 38, upper.is_blank ? lower : upper);
        set_colour(colours, 48, upper.is_blank ? upper : lower);
        fputs(!upper.is_blank ? "▀" : lower.is_blank ? " " : "▄", stdout);
    }
    fputs("\033[0m", stdout);
}

static void draw_in_characters(const Raster *raster, Size size, int line)
{
    static const char ramp[] = " .:-=+*#%@";
    int spaces = 0;
    for (int column = 0; column < size.width; column++) {
        const Colour colour = colour_at(raster, (Size){size.width, size.height / 2}, column, line);
        const int brightness = (2 * colour.levels[0] + 5 * colour.levels[1] + colour.levels[2]) / 8;
        const char mark = ramp[brightness * (int)strlen(ramp) / 256];
        if (mark != ' ')
            printf("%*s%c", spaces, "", mark);
        spaces = mark == ' ' ? spaces + 1 : 0;
    }
}

void screen_draw(const Raster *raster, Size size)
{
    const Colours colours = screen_colours();
    for (int line = 0; line < size.height / 2; line++) {
        if (colours == COLOURS_NONE)
            draw_in_characters(raster, size, line);
        else
            draw_in_colour(raster, size, line, colours);
        putchar('\n');
    }
}
