/* Maps are curves in Oklab (Ottosson, 2020) whose lightness changes evenly, so equal steps of value look equal. */
#include "render/colours.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const map_names[] = {[MAP_AURORA] = "aurora",
                                        [MAP_EMBER] = "ember",
                                        [MAP_GRAY] = "gray",
                                        [MAP_BALANCE] = "balance",
                                        [MAP_LABELS] = "labels"};

diderot_status colour_map_named(const char *name, ColourMap *map)
{
    for (*map = MAP_AURORA; *map <= MAP_LABELS; ++*map)
        if (strcmp(strcmp(name, "grey") == 0 ? "gray" : name, map_names[*map]) == 0)
            return DIDEROT_OK;
    return fail(DIDEROT_ERR_ARGUMENT, "'colormap' expects aurora, ember, gray, balance or labels, found '%s'", name);
}

static const struct {
    const char *name;
    Colour colour;
} named[] = {
    {"ivory", {236, 220, 190, 255}}, {"blue", {80, 150, 235, 255}},    {"orange", {245, 145, 50, 255}},
    {"green", {85, 190, 110, 255}},  {"purple", {170, 120, 225, 255}}, {"red", {225, 65, 60, 255}},
    {"yellow", {245, 215, 70, 255}}, {"gray", {150, 150, 150, 255}},   {"grey", {150, 150, 150, 255}},
    {"white", {255, 255, 255, 255}}, {"black", {0, 0, 0, 255}},
};

Colour colour_of_layer(size_t index) { return named[index % 7].colour; }

bool colour_named(const char *name, Colour *colour)
{
    for (size_t n = 0; n < COUNT_OF(named); n++) {
        if (strcmp(name, named[n].name) == 0) {
            *colour = named[n].colour;
            return true;
        }
    }
    const size_t digits = *name == '#' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
    if ((digits != 3 && digits != 6) || name[1 + digits])
        return false;
    const unsigned long bits = strtoul(name + 1, NULL, 16);
    *colour = digits == 3 ? (Colour){17 * (bits >> 8), 17 * (bits >> 4 & 15), 17 * (bits & 15), UINT8_MAX}
                          : (Colour){bits >> 16, bits >> 8 & 255, bits & 255, UINT8_MAX};
    return true;
}

Colour ink_on(Colour background)
{
    const bool is_dark = background.alpha && (2 * background.red) + (7 * background.green) + background.blue < 1200;
    return is_dark ? (Colour){222, 226, 232, UINT8_MAX} : (Colour){36, 40, 48, UINT8_MAX};
}

static uint8_t encode(double light)
{
    light = fmin(fmax(light, 0), 1);
    return (uint8_t)lrint(UINT8_MAX * (light <= 0.0031308 ? 12.92 * light : (1.055 * pow(light, 1 / 2.4)) - 0.055));
}

/* A colour that no screen has loses chroma, and keeps its lightness and hue. */
static Colour from_polar(double lightness, double chroma, double degrees)
{
    for (;;) {
        const double a = chroma * cos(degrees * M_PI / 180), b = chroma * sin(degrees * M_PI / 180);
        const double l = pow(lightness + (0.3963377774 * a) + (0.2158037573 * b), 3);
        const double m = pow(lightness - (0.1055613458 * a) - (0.0638541728 * b), 3);
        const double s = pow(lightness - (0.0894841775 * a) - (1.2914855480 * b), 3);
        const double red = (4.0767416621 * l) - (3.3077115913 * m) + (0.2309699292 * s);
        const double green = (-1.2684380046 * l) + (2.6097574011 * m) - (0.3413193965 * s);
        const double blue = (-0.0041960863 * l) - (0.7034186147 * m) + (1.7076147010 * s);
        if (chroma < 1e-3 || (fmin(red, fmin(green, blue)) >= 0 && fmax(red, fmax(green, blue)) <= 1))
            return (Colour){encode(red), encode(green), encode(blue), UINT8_MAX};
        chroma *= 0.98;
    }
}

static Colour map_colour(ColourMap map, int step)
{
    const double t = step / (SCALE_STEPS - 1.0), away = fabs((2 * t) - 1);
    switch (map) {
    case MAP_EMBER: return from_polar(0.3 + (0.66 * t), 0.08 + (0.12 * sin(M_PI * t)), 290 + (175 * t));
    case MAP_GRAY: return (Colour){step, step, step, UINT8_MAX};
    case MAP_BALANCE:
        return from_polar(0.95 - (0.47 * away), 0.17 * sin(1.75 * away),
                          t < 0.5 ? 240 + (22 * away) : 52 - (28 * away));
    case MAP_LABELS: return from_polar(0.62 + (0.1 * (step % 3)), 0.15, 250 + (137.508 * step));
    default: return from_polar(0.43 + (0.49 * t), 0.185 - (0.085 * sin(M_PI * pow(t, 0.8))), 305 - (203 * t));
    }
}

void scale_make(Scale *scale, ColourMap map, double low, double high)
{
    *scale = (Scale){map, low, high};
    for (int step = 0; step < SCALE_STEPS; step++)
        scale->steps[step] = map_colour(map, step);
}

double scale_share(const Scale *scale, double value)
{
    /* Labels go round the steps, whose number is then a prime so that regular labels do not all meet. */
    if (scale->map == MAP_LABELS)
        return value >= 0 && isfinite(value) ? (fmod(round(value), 251) + 0.5) / SCALE_STEPS : NAN;
    return ((value / 2) - (scale->low / 2)) / ((scale->high / 2) - (scale->low / 2));
}
