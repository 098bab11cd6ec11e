#include "render/legend.h"

#include <math.h>

#include "image/space.h"

enum { MAX_BARS = 3 };

static size_t find_bars(const Layer *layers, size_t count, const Layer *bars[MAX_BARS])
{
    size_t found = 0;
    for (const Layer *layer = layers; layer < layers + count && found < MAX_BARS; layer++) {
        bool is_new = layer->paint == PAINT_SCALE && layer->scale.map != MAP_LABELS;
        for (size_t n = 0; n < found; n++)
            is_new &= bars[n]->scale.map != layer->scale.map || bars[n]->scale.low != layer->scale.low ||
                      bars[n]->scale.high != layer->scale.high;
        if (is_new)
            bars[found++] = layer;
    }
    return found;
}

static Axis bar_axis(const Pen *pen, const Layer *layer, size_t index, size_t count)
{
    const double slot = (double)pen->canvas.rows / (double)count,
                 middle = (slot * ((double)index + 0.5)) + (pen->size / 2);
    const double half = fmax(fmin((slot / 2) - (2.2 * pen->size), 13 * pen->size), 2);
    return (Axis){layer->scale.low, layer->scale.high, round(middle + half), round(middle - half)};
}

double legend_bars_width(const Pen *pen, const Layer *layers, size_t count)
{
    const Layer *bars[MAX_BARS];
    const size_t found = find_bars(layers, count, bars);
    double width = 0;
    for (size_t n = 0; n < found; n++) {
        const Axis axis = bar_axis(pen, bars[n], n, found);
        const double title = fmin(canvas_text_width(bars[n]->title, pen->size), 10 * pen->size);
        width = fmax(width, fmax(axis_ticks(pen, &axis, true).widest + (1.8 * pen->size), title) + (1.6 * pen->size));
    }
    return ceil(width);
}

static void draw_bar(const Pen *pen, const Layer *layer, const Axis *axis, double left)
{
    const double size = pen->size, right = left + round(1.1 * size);
    for (int64_t row = (int64_t)axis->to; row < (int64_t)axis->from; row++)
        canvas_fill(pen->canvas, (int64_t)left, row, (int64_t)(right - left), 1,
                    scale_colour(&layer->scale, (axis->from - (double)row - 0.5) / (axis->from - axis->to)));
    const Ticks ticks = axis_ticks(pen, axis, true);
    for (int n = 0; n < ticks.count; n++) {
        const double at = floor(axis_position(axis, ticks.values[n])) + 0.5;
        canvas_line(pen->canvas, right + 0.5, at, right + (0.3 * size), at, size / 14, pen->ink);
        pen_write(pen, right + (0.6 * size), at + (0.38 * size), 0, ticks.labels[n]);
    }
    /* Marks on the left say where a volume's shells are. */
    for (int n = 0; layer->kind == LAYER_VOLUME && n < layer->style.level_count; n++) {
        const double at = axis_position(axis, fmin(fmax(layer->style.levels[n], axis->low), axis->high));
        canvas_line(pen->canvas, left - (0.35 * size), at, left - (0.3 * size), at, size / 4, pen->ink);
    }
    pen_write(pen, left, axis->to - size, 0, layer->title);
}

void legend_draw_bars(const Pen *pen, const Layer *layers, size_t count)
{
    const Layer *bars[MAX_BARS];
    const size_t found = find_bars(layers, count, bars);
    const double left = (double)pen->canvas.columns - legend_bars_width(pen, layers, count) + round(0.6 * pen->size);
    for (size_t n = 0; n < found; n++) {
        const Axis axis = bar_axis(pen, bars[n], n, found);
        draw_bar(pen, bars[n], &axis, left);
    }
}

void legend_draw_compass(const Pen *pen, const Camera *camera)
{
    const char *letters = camera->space ? space_abbreviation(camera->space) : "xyz";
    const double size = pen->size, x = 3.4 * size, y = (double)pen->canvas.rows - (3.2 * size);
    for (int axis = 0; axis < 3; axis++) {
        const double across = camera->axes[0][axis], down = camera->axes[1][axis], length = hypot(across, down);
        if (length < 0.2)
            continue;
        const double reach = (1.8 * size) + (0.75 * size / length);
        canvas_line(pen->canvas, x, y, x + (1.8 * size * across), y + (1.8 * size * down), size / 11,
                    with_alpha(pen->ink, 0.6));
        pen_write(pen, x + (reach * across), y + (reach * down) + (0.33 * size), 0.5, (char[]){letters[axis], 0});
    }
}
