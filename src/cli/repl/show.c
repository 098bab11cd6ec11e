/* :show, which draws a slice of a field or an image, or an output. */
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#include "cli/repl/commands.h"
#include "cli/repl/plots.h"

static const char axis_names[] = "xyzw";

/* An interval whose ends are equal is a cut across its axis. */
typedef struct {
    Interval axes[MOST_AXES];
    Interval range;
    Excerpt words; /* that said so */
} View;

static bool is_cut(Interval interval) { return interval.is_given && interval.low == interval.high; }

/* NUMBER or NUMBER..NUMBER */
static bool read_interval(Session *s, const char *text, Interval *interval)
{
    const char *dots = strstr(text, "..");
    const char *ends[2] = {dots ? arena_string(&s->scratch, text, (size_t)(dots - text)) : text,
                           dots ? dots + 2 : text};
    double values[2];
    for (int i = 0; i < 2; i++) {
        const char *end = NULL;
        values[i] = text_to_real(ends[i], &end);
        if (end == ends[i] || *end || !(fabs(values[i]) < 1e30))
            return false;
    }
    *interval = (Interval){true, values[0], values[1]};
    return !dots || values[0] < values[1];
}

/* Takes the words such as `z=3` off the end of the operand. */
static ExitStatus read_view(Session *s, Excerpt *operand, View *view)
{
    const char *text = operand->stream->text.bytes;
    *view = (View){.words = *operand};
    while (operand->begin < operand->end) {
        Excerpt word = {operand->stream, operand->end, operand->end};
        while (word.begin > operand->begin && !strchr(" \t", text[word.begin - 1]))
            word.begin--;
        const char *setting = excerpt_string(s, word);
        Excerpt before = {operand->stream, operand->begin, word.begin};
        while (before.end > before.begin && strchr(" \t", text[before.end - 1]))
            before.end--;
        const bool follows_equals = before.end >= before.begin + 2 && text[before.end - 1] == '=';
        if (follows_equals && !strchr("=!<>", text[before.end - 2]))
            return complain_at(word, "write a cut or a range with no spaces, as in z=40");
        const char *axis = setting[1] == '=' ? strchr(axis_names, setting[0]) : NULL;
        if (!axis && strncmp(setting, "range=", strlen("range=")) != 0)
            break;
        Interval *interval = axis ? &view->axes[axis - axis_names] : &view->range;
        if (!read_interval(s, strchr(setting, '=') + 1, interval) || (!axis && is_cut(*interval)))
            return complain_at(word, "expected %sa rising stretch such as 0..100", axis ? "a number, or " : "");
        view->words.begin = word.begin;
        for (operand->end = word.begin; operand->end > operand->begin && strchr(" \t", text[operand->end - 1]);)
            operand->end--;
    }
    return EXIT_OK;
}

/* Picks the axes that run across and up the picture: the first two that are not cut. `drawn[1]` is -1 for a line. */
static ExitStatus choose_axes(const View *view, size_t dim, int drawn[2])
{
    int count = 0;
    drawn[0] = drawn[1] = -1;
    for (size_t axis = 0; axis < MOST_AXES; axis++) {
        if (axis >= dim && view->axes[axis].is_given)
            return complain_at(view->words, "there is no axis %c in %zu-D", axis_names[axis], dim);
        if (axis < dim && !is_cut(view->axes[axis]) && count < 2)
            drawn[count++] = (int)axis;
    }
    return count ? EXIT_OK : complain_at(view->words, "every axis is cut, which leaves nothing to draw");
}

static double *reals_of(Session *s, const diderot_array *array)
{
    size_t count = 1;
    for (size_t axis = 0; axis < diderot_array_rank(array); axis++)
        count *= (size_t)diderot_array_shape(array)[axis];
    double *reals = arena_array(&s->scratch, double, count);
    diderot_internal_copy_reals(array, reals);
    return reals;
}

/* ---- Fields ---- */

typedef struct {
    Box box; /* has no extent along the axes that are cut */
    int drawn[2];
    bool runs_down; /* as in a photograph, which has no world space */
    bool has_colours;
    Size size, probes;
    int width;
    Interval range;
} Slice;

static ExitStatus draw_slice(Session *s, Composition *c, diderot_world *world, void *context)
{
    const Slice *slice = context;
    diderot_array *array = NULL;
    if (show_failure(c, diderot_world_start(world)) || show_failure(c, diderot_world_run(world, 0, NULL)) ||
        show_failure(c, diderot_world_output(world, NULL, &array)))
        return EXIT_ERROR;
    const Samples samples = {reals_of(s, array), slice->probes, (int64_t)slice->probes.width * slice->width,
                             slice->width, slice->width};
    diderot_array_free(array);
    if (slice->drawn[1] < 0)
        plot_curve(&s->scratch, &samples, slice->range);
    else
        (slice->has_colours  ? plot_colours
         : slice->width == 3 ? plot_directions
                             : plot_grey)(&s->scratch, &samples, slice->size, slice->range);
    for (int axis = 0; axis < (int)slice->box.dim; axis++) {
        printf("%s%c = %.5g", axis ? ", " : "\n", axis_names[axis], slice->box.low[axis]);
        if (axis == slice->drawn[0] || axis == slice->drawn[1])
            printf("..%.5g %s", slice->box.high[axis],
                   axis == slice->drawn[0] ? "rightward"
                   : slice->runs_down      ? "downward"
                                           : "upward");
    }
    putchar('\n');
    return EXIT_OK;
}

static ExitStatus plan_slice(const View *view, const diderot_internal_type *type, const LoadedFile *image, Slice *slice)
{
    *slice = (Slice){{type->dim, {-1, -1, -1, -1}, {1, 1, 1, 1}}, .width = (int)type->width, .range = view->range};
    if (image && image_box(image->array).dim == type->dim) {
        slice->box = image_box(image->array);
        slice->runs_down = type->dim == 2 && !diderot_array_affine(image->array, NULL);
        slice->has_colours = slice->runs_down && type->rank == 1 && (type->width == 3 || type->width == 4);
    }
    if (choose_axes(view, type->dim, slice->drawn))
        return EXIT_ERROR;
    Box *box = &slice->box;
    for (int axis = 0; axis < (int)box->dim; axis++) {
        if (view->axes[axis].is_given) {
            box->low[axis] = view->axes[axis].low;
            box->high[axis] = view->axes[axis].high;
        }
        if (axis != slice->drawn[0] && axis != slice->drawn[1])
            box->low[axis] = box->high[axis] = (box->low[axis] + box->high[axis]) / 2;
    }
    const int across = slice->drawn[0];
    const int up = slice->drawn[1];
    const double aspect = up < 0 ? 3 : (box->high[across] - box->low[across]) / (box->high[up] - box->low[up]);
    slice->size = screen_fit(isnan(aspect) ? 1 : fmin(20, fmax(0.05, aspect)));
    slice->probes = (Size){2 * slice->size.width, up < 0 ? 1 : 2 * slice->size.height};
    return EXIT_OK;
}

/* The position of the centre of a probe's share of the picture. */
static void compose_position(Composition *c, const Slice *slice)
{
    compose_printf(c, "%s", slice->box.dim > 1 ? "[" : "");
    for (int axis = 0; axis < (int)slice->box.dim; axis++) {
        const bool is_up = axis == slice->drawn[1];
        const bool is_flipped = is_up && !slice->runs_down;
        const double extent = slice->box.high[axis] - slice->box.low[axis];
        compose_printf(c, "%s%.17e + %.17e*(0.5 + %s)", axis ? ", " : "",
                       is_flipped ? slice->box.high[axis] : slice->box.low[axis],
                       (is_flipped ? -extent : extent) / (is_up ? slice->probes.height : slice->probes.width),
                       is_up ? "row'" : "column'");
    }
    compose_printf(c, "%s", slice->box.dim > 1 ? "]" : "");
}

static ExitStatus show_field(Session *s, Excerpt operand, const View *view)
{
    Definition expression;
    diderot_internal_type type;
    LoadedFile *image = NULL;
    Slice slice;
    if (read_expression(s, operand, &expression) || find_type(s, &expression, &type))
        return EXIT_ERROR;
    if (!type.is_field && !type.is_image)
        return complain_at(operand, "expected a field, an image or an output, found %s", type.text);
    if (find_image(s, &expression, &image) || plan_slice(view, &type, image, &slice))
        return EXIT_ERROR;

    Composition c = compose_begin(s, &s->scratch);
    if (compose_globals(s, &c, &expression, NULL, NULL))
        return EXIT_ERROR;
    compose_printf(&c, "strand Pixel' (int row', int column') { output var out' = nan%s; update { var p' = ",
                   type.rank ? strchr(type.text, '[') : "");
    compose_position(&c, &slice);
    compose_printf(&c, "; var it' = %s(", type.is_image ? "tent ⊛ " : "");
    compose_item(&c, &expression);
    compose_printf(&c, "); if (inside(p', it')) out' = it'(p'); stabilize; } }\n");
    compose_printf(&c, "%s Pixel'(row', column') | row' in 0..%d, column' in 0..%d %s;\n",
                   s->dialect == 1 ? "initially [" : "create_array {", slice.probes.height - 1, slice.probes.width - 1,
                   s->dialect == 1 ? "]" : "}");
    return perform_apart(s, &c, NULL, draw_slice, &slice);
}

/* ---- Outputs ---- */

/* As in a saved image, x is the last iterator, y the one before it, and so on. */
static ExitStatus show_grid(Session *s, const diderot_array *array, size_t rank, Samples samples, const View *view)
{
    int drawn[2];
    if (rank > MOST_AXES)
        return report_error("cannot draw a grid with more than %d axes", MOST_AXES);
    if (choose_axes(view, rank, drawn))
        return EXIT_ERROR;
    const char *caption = "";
    int64_t step = samples.width;
    for (int axis = 0; axis < (int)rank; axis++) {
        const int64_t size = diderot_array_shape(array)[rank - 1 - (size_t)axis];
        const Interval wanted = view->axes[axis];
        const bool is_drawn = axis == drawn[0] || axis == drawn[1];
        if (wanted.is_given && (wanted.low < 0 || wanted.high > (double)(size - 1)))
            return complain_at(view->words, "%c runs from 0 to %" PRId64, axis_names[axis], size - 1);
        const int64_t low = wanted.is_given ? (int64_t)wanted.low : is_drawn ? 0 : size / 2;
        const int64_t high = !is_drawn ? low : wanted.is_given ? (int64_t)wanted.high : size - 1;
        samples.values += low * step;
        if (is_drawn) {
            *(axis == drawn[0] ? &samples.column_step : &samples.row_step) = step;
            *(axis == drawn[0] ? &samples.size.width : &samples.size.height) = (int)(high - low + 1);
        }
        caption = arena_printf(&s->scratch, "%s%s%c = %" PRId64, caption, axis ? ", " : "", axis_names[axis], low);
        if (is_drawn)
            caption = arena_printf(&s->scratch, "%s..%" PRId64 " %s", caption, high,
                                   axis == drawn[0] ? "rightward" : "downward");
        step *= size;
    }
    const Size size = screen_fit((double)samples.size.width / samples.size.height);
    if (drawn[1] < 0)
        plot_curve(&s->scratch, &samples, view->range);
    else
        (samples.width == 3 || samples.width == 4 ? plot_colours : plot_grey)(&s->scratch, &samples, size, view->range);
    printf("; %s\n", caption);
    return EXIT_OK;
}

static ExitStatus draw_output(Session *s, const diderot_variable *output, const diderot_array *array, const View *view)
{
    const size_t rank = diderot_array_rank(array) - output->rank;
    int64_t count = 1;
    int64_t width = 1;
    for (size_t axis = 0; axis < diderot_array_rank(array); axis++)
        *(axis < rank ? &count : &width) *= diderot_array_shape(array)[axis];
    if (!count || !width || count > INT_MAX)
        return report_error("the output '%s' has %s values to draw", output->name, count > INT_MAX ? "too many" : "no");
    const Samples samples = {reals_of(s, array), {(int)count, 1}, 0, width, (int)width};
    if (rank > 1 || width < 2 || width > 3)
        return show_grid(s, array, rank, samples, view);
    plot_points(&s->scratch, &samples);
    putchar('\n');
    return EXIT_OK;
}

ExitStatus show_action(Session *s, Excerpt operand)
{
    View view;
    if (read_view(s, &operand, &view))
        return EXIT_ERROR;
    const char *name = excerpt_string(s, operand);
    if (!*name && !s->parts[DIDEROT_ITEM_CREATION])
        return complain_at(operand, "expected a field or an image to draw, since there is no program");
    if (*name && (find_definition(s, name) || !find_output_variable(s, name)))
        return show_field(s, operand, &view);
    const diderot_variable *output = NULL;
    diderot_array *array = NULL;
    if (fetch_output(s, *name ? name : NULL, &output, &array))
        return EXIT_ERROR;
    const ExitStatus status = draw_output(s, output, array, &view);
    diderot_array_free(array);
    return status;
}
