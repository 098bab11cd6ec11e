#include "render/chart.h"

#include <math.h>
#include <stdio.h>

void pen_write(const Pen *pen, double x, double y, double anchor, const char *text)
{
    canvas_text(pen->canvas, x, y, text, (TextStyle){pen->size, pen->ink, anchor, 0});
}

double axis_position(const Axis *axis, double value)
{
    const double share = axis->is_logarithmic ? log(value / axis->low) / log(axis->high / axis->low)
                                              : ((value / 2) - (axis->low / 2)) / ((axis->high / 2) - (axis->low / 2));
    return axis->from + (share * (axis->to - axis->from));
}

static void add_tick(const Pen *pen, const Axis *axis, double value, int digits, Ticks *ticks)
{
    const double slack = axis->is_logarithmic ? 1e-9 * value : (1e-9 * axis->high) - (1e-9 * axis->low);
    if (ticks->count == MAX_TICKS || !(value >= axis->low - slack && value <= axis->high + slack))
        return;
    char *label = ticks->labels[ticks->count];
    snprintf(label, sizeof ticks->labels[0], "%.*g", digits, value + 0.0);
    ticks->widest = fmax(ticks->widest, canvas_text_width(label, pen->size));
    ticks->values[ticks->count++] = value;
}

static Ticks ticks_up_to(const Pen *pen, const Axis *axis, double most)
{
    Ticks ticks = {0};
    if (axis->is_logarithmic) {
        const double decades = log10(axis->high / axis->low), stride = fmax(1, ceil(decades / most));
        for (int n = 0; n < MAX_TICKS; n++) {
            const double power = pow(10, stride * (floor(log10(axis->low) / stride) + n));
            add_tick(pen, axis, power, 6, &ticks);
            for (int factor = 2; factor <= 5 && 3 * decades <= most; factor += 3)
                add_tick(pen, axis, factor * power, 6, &ticks);
        }
        return ticks;
    }
    const double least = (axis->high / most) - (axis->low / most), power = pow(10, floor(log10(least)));
    const double step = power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
    const double digits = 2 + log10(fmax(fabs(axis->low), fabs(axis->high)) / step);
    for (int n = 0; n < MAX_TICKS; n++)
        add_tick(pen, axis, (floor(axis->low / step) + n) * step, (int)fmin(fmax(digits, 6), 17), &ticks);
    return ticks;
}

Ticks axis_ticks(const Pen *pen, const Axis *axis, bool is_upright)
{
    const double length = fabs(axis->to - axis->from);
    const Ticks ticks = ticks_up_to(pen, axis, fmin(fmax(length / ((is_upright ? 2.4 : 3.5) * pen->size), 2), 10));
    const double room = length / (ticks.widest + pen->size);
    return is_upright || ticks.count <= room ? ticks : ticks_up_to(pen, axis, fmax(room, 1));
}

void chart_draw_axes(const Pen *pen, const Axis *x, const Axis *y, bool has_grid)
{
    const double left = floor(x->from) - 0.5, right = ceil(x->to) + 0.5;
    const double top = floor(fmin(y->from, y->to)) - 0.5, bottom = ceil(fmax(y->from, y->to)) + 0.5;
    const double size = pen->size, width = fmax(1, round(size / 14));
    const Colour line = with_alpha(pen->ink, 0.6), faint = with_alpha(pen->ink, has_grid ? 0.1 : 0);
    const Ticks across = axis_ticks(pen, x, false), up = axis_ticks(pen, y, true);
    for (int n = 0; n < across.count; n++) {
        const double at = floor(axis_position(x, across.values[n])) + 0.5;
        canvas_line(pen->canvas, at, top, at, bottom, width, faint);
        canvas_line(pen->canvas, at, bottom, at, bottom + (0.3 * size), width, line);
        pen_write(pen, at, bottom + (1.4 * size), 0.5, across.labels[n]);
    }
    for (int n = 0; n < up.count; n++) {
        const double at = floor(axis_position(y, up.values[n])) + 0.5;
        canvas_line(pen->canvas, left, at, right, at, width, faint);
        canvas_line(pen->canvas, left - (0.3 * size), at, left, at, width, line);
        pen_write(pen, left - (0.55 * size), at + (0.38 * size), 1, up.labels[n]);
    }
    for (int side = 0; side < 2; side++) {
        canvas_line(pen->canvas, left, side ? top : bottom, right, side ? top : bottom, width, line);
        canvas_line(pen->canvas, side ? left : right, top, side ? left : right, bottom, width, line);
    }
    if (x->title)
        pen_write(pen, (left + right) / 2, bottom + (3 * size), 0.5, x->title);
    if (y->title)
        canvas_text(pen->canvas, left - up.widest - (1.4 * size), (top + bottom) / 2, y->title,
                    (TextStyle){size, pen->ink, 0.5, M_PI / 2});
}
