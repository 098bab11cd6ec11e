/* The persistence curve and diagram of an extremum graph. */
#include <stdio.h>
#include <stdlib.h>

#include "render/chart.h"
#include "render/draw.h"

static const Colour KEPT = {40, 115, 205, UINT8_MAX}, MERGED = {160, 166, 176, UINT8_MAX},
                    MARK = {225, 100, 30, UINT8_MAX};

typedef struct {
    const Persistence *data;
    Pen pen;
    double left, right, top, bottom; /* of a frame */
} Panel;

static double left_at(const Persistence *data, double threshold)
{
    int64_t step = 0;
    while (step + 1 < data->steps && data->curve[2 * (step + 1)] <= threshold)
        step++;
    return data->curve[(2 * step) + 1];
}

static double clamped_position(const Axis *axis, double value)
{
    return axis_position(axis, fmin(fmax(value, axis->low), axis->high));
}

static void draw_shares(const Panel *panel, const Axis *x)
{
    const double range = panel->data->range;
    if (!(range > 0) || !isfinite(range))
        return;
    const Axis shares = {x->low / range * 100, x->high / range * 100, x->from, x->to, true};
    const Ticks ticks = axis_ticks(&panel->pen, &shares, false);
    for (int n = 0; n < ticks.count; n++) {
        const double at = floor(axis_position(&shares, ticks.values[n])) + 0.5, size = panel->pen.size;
        char label[40];
        snprintf(label, sizeof label, "%s%%", ticks.labels[n]);
        canvas_line(panel->pen.canvas, at, panel->top - (0.35 * size), at, panel->top - 1, size / 14,
                    with_alpha(panel->pen.ink, 0.6));
        pen_write(&panel->pen, at, panel->top - (0.7 * size), 0.5, label);
    }
    pen_write(&panel->pen, (x->from + x->to) / 2, panel->top - (2.2 * panel->pen.size), 0.5, "share of the range");
}

static void draw_curve(const Panel *panel)
{
    const Persistence *data = panel->data;
    const Pen *pen = &panel->pen;
    double last = isfinite(data->range) ? data->range : 0, first = INFINITY;
    for (int64_t step = 0; step < data->steps; step++) {
        const double threshold = data->curve[2 * step];
        last = isfinite(threshold) ? fmax(last, threshold) : last;
        first = threshold > 0 ? fmin(first, threshold) : first;
    }
    last = last > 1e-300 ? last : 1;
    const Axis x = {
        fmin(fmax(first / 2, last / 2e4), last / 150), last, panel->left, panel->right, true, "persistence threshold"};
    const Axis y = {0.8,  fmax(1.4 * left_at(data, x.low), 10),           panel->bottom, panel->top,
                    true, data->of_minima ? "minima left" : "maxima left"};
    chart_draw_axes(pen, &x, &y, true);
    draw_shares(panel, &x);
    double across = x.from, up = clamped_position(&y, left_at(data, x.low));
    for (int64_t step = 1; step <= data->steps; step++) {
        const bool is_end = step == data->steps;
        const double to = is_end ? x.to : clamped_position(&x, data->curve[2 * step]);
        const double down = is_end ? up : clamped_position(&y, data->curve[(2 * step) + 1]);
        if (!is_end && to - across < 0.5 && down - up < 0.5)
            continue;
        canvas_line(pen->canvas, across, up, to, up, pen->size / 7, KEPT);
        canvas_line(pen->canvas, to, up, to, down, pen->size / 7, KEPT);
        across = to;
        up = down;
    }
    if (isnan(data->threshold))
        return;
    const double at = clamped_position(&x, data->threshold);
    const bool is_on_right = at > (x.from + x.to) / 2;
    char label[80];
    snprintf(label, sizeof label, "%.0f left at %.4g", left_at(data, data->threshold), data->threshold);
    canvas_line(pen->canvas, at, panel->top, at, panel->bottom, pen->size / 10, MARK);
    pen_write(&(Pen){pen->canvas, MARK, pen->size}, at + ((is_on_right ? -0.5 : 0.5) * pen->size),
              panel->top + (1.4 * pen->size), is_on_right, label);
}

/* The line on which the extremum stands out by `persistence`. */
static void draw_diagonal(const Panel *panel, const Axis *x, const Axis *y, double persistence, Colour colour)
{
    const double rise = panel->data->of_minima ? -persistence : persistence;
    const double from = fmax(x->low, x->low - rise), to = fmin(x->high, x->high - rise);
    if (from < to)
        canvas_line(panel->pen.canvas, axis_position(x, from), axis_position(y, from + rise), axis_position(x, to),
                    axis_position(y, to + rise), panel->pen.size / 10, colour);
}

static diderot_status draw_diagram(const Panel *panel)
{
    const Persistence *data = panel->data;
    const Canvas canvas = panel->pen.canvas;
    /* The extremum that never ends is drawn against the far end of the range. */
    const double last[2] = {data->summit + (data->of_minima ? data->range : -data->range), data->summit};
    double low = INFINITY, high = -INFINITY;
    for (int64_t n = -2; n < 2 * data->pair_count; n++) {
        const double value = n < 0 ? last[n + 2] : data->pairs[n];
        low = isfinite(value) ? fmin(low, value) : low;
        high = isfinite(value) ? fmax(high, value) : high;
    }
    if (low > high)
        low = high = 0;
    const double room = low < high ? (high / 25) - (low / 25) : fmax(fabs(low) / 1024, 1);
    const Axis x = {low - room, high + room, panel->left, panel->right, false, "value at the saddle"};
    const Axis y = {x.low,      x.high, panel->bottom,
                    panel->top, false,  data->of_minima ? "value at the minimum" : "value at the maximum"};
    chart_draw_axes(&panel->pen, &x, &y, true);
    pen_write(&panel->pen, (x.from + x.to) / 2, panel->top - (0.7 * panel->pen.size), 0.5, "persistence diagram");
    draw_diagonal(panel, &x, &y, 0, MERGED);
    bool *is_inked = calloc((size_t)(canvas.columns * canvas.rows), sizeof *is_inked);
    if (!is_inked)
        return fail_out_of_memory();
    const double width = panel->pen.size * fmin(fmax(6 / sqrt((double)data->pair_count + 1), 0.2), 0.5);
    for (int64_t n = 0; n <= data->pair_count; n++) {
        const double *pair = n < data->pair_count ? data->pairs + (2 * n) : last;
        const double across = clamped_position(&x, pair[0]), up = clamped_position(&y, pair[1]);
        if (!(across >= 0 && across < (double)canvas.columns && up >= 0 && up < (double)canvas.rows))
            continue;
        bool *pixel = &is_inked[((int64_t)up * canvas.columns) + (int64_t)across];
        const bool is_merged = pair != last && fabs(pair[1] - pair[0]) <= data->threshold;
        if (!*pixel)
            canvas_line(canvas, across, up, across, up, width, is_merged ? MERGED : KEPT);
        *pixel = true;
    }
    free(is_inked);
    if (!isnan(data->threshold))
        draw_diagonal(panel, &x, &y, data->threshold, MARK);
    return DIDEROT_OK;
}

diderot_status draw_persistence(const Persistence *persistence, const Shot *shot, Array **picture)
{
    const double half = floor((double)shot->columns / 2), rows = (double)shot->rows;
    const double size = fmin(half / 38, rows / 30);
    Panel panel = {persistence,     {.ink = ink_on(shot->background), .size = size},
                   round(7 * size), round(half - (2 * size)),
                   round(4 * size), round(rows - (4.2 * size))};
    Array *made = NULL;
    diderot_status status = canvas_new(shot->columns, shot->rows, shot->background, &made, &panel.pen.canvas);
    if (!status) {
        draw_curve(&panel);
        panel.left += half;
        panel.right = fmin(panel.right + half, panel.left + panel.bottom - panel.top);
        status = draw_diagram(&panel);
    }
    if (status)
        array_release(made);
    else
        *picture = made;
    return status;
}
