#include "render/settings.h"

#include <math.h>
#include <string.h>

#include "base/settings.h"
#include "base/text.h"
#include "geometry/vectors.h"

enum { LEAST_SIDE = 16, GREATEST_SIDE = 16384 };

/* Finite numbers between any of `separators`. Returns their count, or 0 if there are too many or it is no list. */
static int read_list(const char *text, const char *separators, int most, double *numbers)
{
    for (int count = 0; count < most; text += strspn(text, separators)) {
        const char *end = NULL;
        numbers[count] = text_to_real(text, &end);
        if (end == text || !isfinite(numbers[count++]) || !strchr(separators, *end))
            return 0;
        if (!*end)
            return count;
        text = end;
    }
    return 0;
}

static diderot_status read_positive(const char *name, const char *text, double most, double *number)
{
    if (text && (!read_list(text, "", 1, number) || *number <= 0 || *number > most))
        return fail(DIDEROT_ERR_ARGUMENT, "'%s' expects a number above 0 and up to %d, found '%s'", name, (int)most,
                    text);
    return DIDEROT_OK;
}

static void add_level(Style *style, double level)
{
    int place = 0;
    while (place < style->level_count && style->levels[place] < level)
        place++;
    if (place < style->level_count && style->levels[place] == level)
        return;
    memmove(style->levels + place + 1, style->levels + place, (size_t)(style->level_count++ - place) * sizeof level);
    style->levels[place] = level;
}

diderot_status style_read(const char *const *settings, Style *style)
{
    enum { COLOUR, MAP, RANGE, LEVEL, OPACITY, RADIUS, COUNT };
    static const char *const names[] = {"color", "colormap", "range", "level", "opacity", "radius", NULL};
    const char *texts[COUNT] = {0};
    diderot_status status = read_settings(settings, names, texts);
    *style = (Style){.colour = texts[COLOUR]};
    if (!status && texts[MAP])
        status = colour_map_named(texts[MAP], &style->map);
    if (status)
        return status;
    if (texts[RANGE] && (read_list(texts[RANGE], ", ", 2, style->range) != 2 || style->range[0] >= style->range[1]))
        return fail_setting("range", "LOW,HIGH with LOW below HIGH", texts[RANGE]);
    double levels[MAX_LEVELS];
    const int count = texts[LEVEL] ? read_list(texts[LEVEL], ", ", MAX_LEVELS, levels) : 0;
    if (texts[LEVEL] && !count)
        return fail_setting("level", "1 to 16 numbers between commas", texts[LEVEL]);
    for (int n = 0; n < count; n++)
        add_level(style, levels[n]);
    status = read_positive("opacity", texts[OPACITY], 1, &style->opacity);
    return status ? status : read_positive("radius", texts[RADIUS], 100, &style->radius);
}

static bool read_direction(const char *text, double direction[3])
{
    const char *axis = text + (*text == '-' || *text == '+');
    if (*axis < 'x' || *axis > 'z' || axis[1])
        return read_list(text, ", ", 3, direction) == 3 && normalize(direction);
    direction[*axis - 'x'] = *text == '-' ? -1 : 1;
    return true;
}

static diderot_status read_size(const char *text, Shot *shot)
{
    /* Not through strtod, for which 0x10 is one number. */
    int64_t sides[2] = {0};
    const char *at = text;
    for (int n = 0; n < 2; n++) {
        for (; *at >= '0' && *at <= '9' && sides[n] <= GREATEST_SIDE; at++)
            sides[n] = (10 * sides[n]) + (*at - '0');
        if (n == 0)
            at = *at == 'x' || *at == ',' ? at + 1 : *at ? "?" : text;
    }
    shot->has_size = true;
    shot->columns = sides[0];
    shot->rows = sides[1];
    for (int n = 0; n < 2; n++)
        if (*at || sides[n] < LEAST_SIDE || sides[n] > GREATEST_SIDE)
            return fail_setting("size", "WIDTHxHEIGHT, each from 16 to 16384", text);
    return DIDEROT_OK;
}

static diderot_status read_paper(const char *size, const char *background, Shot *shot)
{
    if (background && strcmp(background, "transparent") == 0)
        shot->background = (Colour){0};
    else if (background && !colour_named(background, &shot->background))
        return fail_setting("background", "a colour such as white or #203040, or transparent", background);
    return size ? read_size(size, shot) : DIDEROT_OK;
}

static diderot_status read_view(const char *text, Shot *shot)
{
    static const char *const sides[] = {"", "front", "back", "left", "right", "top", "bottom"};
    shot->side = SIDE_FRONT;
    while (shot->side < SIDE_GIVEN && strcmp(text, sides[shot->side]) != 0)
        shot->side++;
    if (shot->side == SIDE_GIVEN && !read_direction(text, shot->from))
        return fail_setting("view", "front, back, left, right, top, bottom or a direction such as 1,-2,1", text);
    return DIDEROT_OK;
}

diderot_status shot_read(const char *const *settings, Shot *shot)
{
    enum { SIZE, BACKGROUND, VIEW, UP, ZOOM, LEGEND, COUNT };
    static const char *const names[] = {"size", "background", "view", "up", "zoom", "legend", NULL};
    const char *texts[COUNT] = {0};
    *shot = (Shot){900, 720, .has_legend = true, .zoom = 1, .background = {22, 25, 32, UINT8_MAX}};
    diderot_status status = read_settings(settings, names, texts);
    if (!status)
        status = read_paper(texts[SIZE], texts[BACKGROUND], shot);
    if (!status && texts[VIEW])
        status = read_view(texts[VIEW], shot);
    if (status)
        return status;
    shot->has_up = texts[UP];
    if (texts[UP] && !read_direction(texts[UP], shot->up))
        return fail_setting("up", "a direction such as 0,0,1 or -y", texts[UP]);
    if (texts[LEGEND])
        status = read_switch("legend", texts[LEGEND], &shot->has_legend);
    if (status)
        return status;
    return read_positive("zoom", texts[ZOOM], 100, &shot->zoom);
}

diderot_status shot_read_for_plot(const char *const *settings, Shot *shot)
{
    static const char *const names[] = {"size", "background", "persistence", NULL};
    const char *texts[3] = {0};
    const diderot_status status = read_settings(settings, names, texts);
    *shot = (Shot){1100, 500, .background = {255, 255, 255, UINT8_MAX}, .threshold = texts[2]};
    return status ? status : read_paper(texts[0], texts[1], shot);
}
