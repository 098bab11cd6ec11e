/* What explains a picture: colour bars, and the directions of its axes. Call in the C locale. */
#pragma once

#include "render/camera.h"
#include "render/chart.h"

/* The pixels that the bars need at the right of the picture; 0 if no layer shows a value. */
double legend_bars_width(const Pen *pen, const Layer *layers, size_t count);
void legend_draw_bars(const Pen *pen, const Layer *layers, size_t count);
/* In the lower left corner. */
void legend_draw_compass(const Pen *pen, const Camera *camera);
