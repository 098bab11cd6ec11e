#include "image/canvas.h"

#include <math.h>
#include <string.h>

#include "base/utf8.h"
#include "image/font.h"

/* In font units. */
static const double PEN_WIDTH = 1.45, GLYPH_GAP = 3.4;

diderot_status canvas_new(int64_t columns, int64_t rows, Colour background, Array **array, Canvas *canvas)
{
    diderot_status status = array_new(SAMPLE_U8, 3, (int64_t[]){rows, columns, 4}, array);
    if (status != DIDEROT_OK)
        return status;
    (*array)->role = ARRAY_GRID;
    (*array)->tensor_rank = 1;
    *canvas = (Canvas){(Colour *)(*array)->data, columns, rows};
    for (int64_t n = 0; n < columns * rows; n++)
        canvas->pixels[n] = background;
    return DIDEROT_OK;
}

static void blend(Colour *pixel, Colour colour, double coverage)
{
    double over = coverage * colour.alpha / UINT8_MAX;
    if (over <= 0)
        return;
    double alpha = over + (1 - over) * pixel->alpha / UINT8_MAX;
    double share = over / alpha;
    *pixel =
        (Colour){(uint8_t)lrint(pixel->red + share * (colour.red - pixel->red)),
                 (uint8_t)lrint(pixel->green + share * (colour.green - pixel->green)),
                 (uint8_t)lrint(pixel->blue + share * (colour.blue - pixel->blue)), (uint8_t)lrint(alpha * UINT8_MAX)};
}

/* NaN gives 0. */
static int64_t clip(double position, int64_t size)
{
    return position >= (double)size ? size : position > 0 ? (int64_t)position : 0;
}

void canvas_fill(Canvas canvas, int64_t column, int64_t row, int64_t columns, int64_t rows, Colour colour)
{
    int64_t right = clip((double)column + (double)columns, canvas.columns);
    int64_t bottom = clip((double)row + (double)rows, canvas.rows);
    for (int64_t y = row > 0 ? row : 0; y < bottom; y++)
        for (int64_t x = column > 0 ? column : 0; x < right; x++)
            blend(&canvas.pixels[y * canvas.columns + x], colour, 1);
}

static double squared_distance(const Stroke *stroke, double x, double y)
{
    double dx = stroke->to.x - stroke->from.x;
    double dy = stroke->to.y - stroke->from.y;
    x -= stroke->from.x;
    y -= stroke->from.y;
    double along = x * dx + y * dy;
    double length = dx * dx + dy * dy;
    double t = along <= 0 ? 0 : along >= length ? 1 : along / length;
    return (x - t * dx) * (x - t * dx) + (y - t * dy) * (y - t * dy);
}

/* A pixel is covered by its distance from the nearest stroke, so that joints are not inked twice. */
static void draw_strokes(Canvas canvas, const Stroke *strokes, uint32_t count, double width, Colour colour)
{
    double reach = width / 2 + 0.5;
    PenPoint low = {INFINITY, INFINITY};
    PenPoint high = {-INFINITY, -INFINITY};
    for (const Stroke *s = strokes; s < strokes + count; s++) {
        low = (PenPoint){fmin(low.x, fmin(s->from.x, s->to.x)), fmin(low.y, fmin(s->from.y, s->to.y))};
        high = (PenPoint){fmax(high.x, fmax(s->from.x, s->to.x)), fmax(high.y, fmax(s->from.y, s->to.y))};
    }
    int64_t left = clip(low.x - reach, canvas.columns);
    int64_t right = clip(high.x + reach + 1, canvas.columns);
    int64_t bottom = clip(high.y + reach + 1, canvas.rows);
    for (int64_t row = clip(low.y - reach, canvas.rows); row < bottom; row++) {
        double y = (double)row + 0.5;
        const Stroke *near[GLYPH_MAX_STROKES];
        uint32_t near_count = 0;
        for (const Stroke *s = strokes; s < strokes + count; s++)
            if ((s->from.y > y - reach || s->to.y > y - reach) && (s->from.y < y + reach || s->to.y < y + reach))
                near[near_count++] = s;
        for (int64_t column = left; column < right; column++) {
            double least = reach * reach;
            for (uint32_t n = 0; n < near_count; n++) {
                double distance = squared_distance(near[n], (double)column + 0.5, y);
                least = distance < least ? distance : least;
            }
            if (least < reach * reach)
                blend(&canvas.pixels[row * canvas.columns + column], colour, fmin(reach - sqrt(least), fmin(width, 1)));
        }
    }
}

void canvas_line(Canvas canvas, double x0, double y0, double x1, double y1, double width, Colour colour)
{
    draw_strokes(canvas, &(Stroke){{x0, y0}, {x1, y1}}, 1, width, colour);
}

static const char *next_glyph(const char *text, Glyph *glyph)
{
    Character character = utf8_decode(text, strnlen(text, 4));
    font_glyph(character.code, glyph);
    return text + character.bytes;
}

double canvas_text_width(const char *text, double size)
{
    double width = 0;
    while (*text) {
        Glyph glyph;
        text = next_glyph(text, &glyph);
        width += glyph.width + GLYPH_GAP;
    }
    return width * size / FONT_SIZE;
}

/* `across` is where one font unit along the text leads on the canvas, whose y points down. */
static PenPoint place(PenPoint point, PenPoint origin, PenPoint across)
{
    return (PenPoint){origin.x + point.x * across.x + point.y * across.y,
                      origin.y + point.x * across.y - point.y * across.x};
}

void canvas_text(Canvas canvas, double x, double y, const char *text, TextStyle style)
{
    double scale = style.size / FONT_SIZE;
    PenPoint across = {scale * cos(style.angle), -scale * sin(style.angle)};
    double advance = GLYPH_GAP / 2 - (style.anchor != 0 ? style.anchor * canvas_text_width(text, FONT_SIZE) : 0);
    while (*text) {
        Glyph glyph;
        text = next_glyph(text, &glyph);
        /* The pen runs above the baseline, so that its edge lies on it. */
        PenPoint origin = place((PenPoint){advance, PEN_WIDTH / 2}, (PenPoint){x, y}, across);
        for (Stroke *stroke = glyph.strokes; stroke < glyph.strokes + glyph.count; stroke++)
            *stroke = (Stroke){place(stroke->from, origin, across), place(stroke->to, origin, across)};
        draw_strokes(canvas, glyph.strokes, glyph.count, PEN_WIDTH * scale, style.colour);
        advance += glyph.width + GLYPH_GAP;
    }
}
