/* The events that the page plays back. They are kept as JSON, so that their size is known. */
#include "trace/figures/events.h"
#include "trace/figures/json.h"

enum { WINDOW_BYTES = 5 << 20, WINDOW_EVENTS = 40000 };

static void write_strands(Text *out, const Event *event)
{
    bool has_one_step = true;
    json_open(out, "strands", '[');
    for (uint32_t i = 0; i < event->lane_count; i++) {
        json_count(out, NULL, event->lanes[i].strand);
        has_one_step &= event->lanes[i].step == event->lanes[0].step;
    }
    json_close(out, ']');
    json_count(out, "worker", event->worker);
    json_count(out, "step", event->lanes[0].step);
    if (!has_one_step) {
        json_open(out, "steps", '[');
        for (uint32_t i = 0; i < event->lane_count; i++)
            json_count(out, NULL, event->lanes[i].step);
        json_close(out, ']');
    }
    if (event->line)
        json_count(out, "line", event->line);
}

void window_open(Figures *figures, const Event *event)
{
    static const char *const names[] = {"load", "store", "allocate", "free"};
    Text *out = &figures->window.text;
    json_string(out, "op", names[event->kind]);
    json_open(out, "at", '[');
    for (uint32_t i = 0; i < event->lane_count; i++)
        json_integers(out, NULL, event->lanes[i].at, event->function->axes);
    json_close(out, ']');
    if (event->size[0] > 1 || event->size[1] > 1 || event->size[2] > 1 || event->size[3] > 1)
        json_integers(out, "size", event->size, event->function->axes);
    if (event->has_values) {
        json_open(out, "values", '[');
        for (uint32_t i = 0; i < event->lane_count; i++)
            json_real(out, NULL, event->lanes[i].value);
        json_close(out, ']');
    }
    if (!figures->is_halide)
        write_strands(out, event);
    if (event->kind == EVENT_STORE) {
        json_open(out, "parents", '[');
        for (uint32_t i = 0; i < event->parent_count; i++)
            json_count(out, NULL, event->parents[i]);
        json_close(out, ']');
    }
    if (event->kind == EVENT_LOAD)
        json_open(out, "distances", '[');
}

uint32_t window_close(Figures *figures, const Event *event)
{
    Window *window = &figures->window;
    if (event->kind == EVENT_LOAD)
        json_close(&window->text, ']');
    if (window->text.failed)
        figures_fail(figures, fail_out_of_memory());
    list_push(&figures->arena, window->events, (WindowEvent){event->function->index, window->text.length});
    window->is_full = window->text.length >= WINDOW_BYTES || window->events.count == WINDOW_EVENTS;
    return window->events.count - 1;
}
