#include "image/font.h"

#include <stdbool.h>

#include "base/arena.h"

/* A path is a list of points, and a space lifts the pen. A point is a letter for x, from A, and a digit for y, from 0
 * through 9 and on from a: 0 ends a descender, 4 is the baseline, d tops an x and g a capital. The pen passes through a
 * point with a capital letter. One with a small letter is the control point of a parabola, and between two of those the
 * pen passes half way. */
/* clang-format off */
static const struct { uint32_t code; const char *path; } shapes[] = {
    {'!', "AgA8 A4A4"}, {'"', "AgAc DgDc"}, {'#', "DgB4 HgF4 AcIc A8I8"}, {'$', "IdhfEfafAdabEai9I7i5E5b5A7 EhE3"},
    {'%', "B4Kg CgagAeacCcecEeegCg J8h8H6h4J4l4L6l8J8"}, {'&', "J4CcbdBebgDggggdDba9A7a4D4h4Ja"}, {'\'', "AgAc"},
    {'(', "DhaeA9a5D2"}, {')', "AhdeD9d5A2"}, {'*', "DgDa AfGb AbGf"}, {'+', "A9I9 EdE5"}, {',', "B5B4A2"},
    {'-', "A9F9"}, {'.', "A4a5b4A4"}, {'/', "A3Fh"}, {'0', "AaaghgHah4a4Aa"}, {'1', "BdEgE4 A4H4"},
    {'2', "AebghgHdhbE8A4H4"}, {'3', "AebghgHdhaDahaH7h4b4A6"}, {'4', "F4FgA7H7"}, {'5', "GgBgAabbDbhbh4b4A6"},
    {'6', "GgagA8a4h4hbEbbbA8"}, {'7', "AgHgC4"}, {'8', "DaaaAdaghgHdhaDa DaaaA7a4h4H7haDa"},
    {'9', "B4h4Hchgaga9D9g9Hc"}, {':', "A4a5b4A4 AcadbcAc"}, {';', "B5B4A2 BcbdacBc"}, {'<', "HdA9H5"}, {'=', "AbIb A7I7"},
    {'>', "AdH9A5"}, {'?', "AebghgHdhcDaD8 D4D4"}, {'@', "IcI8i6K6m6MamgGgagA9a2G2J2 IaicFcdcD9d6F6i6I9"},
    {'A', "A4FgK4 C8I8"}, {'B', "A4AgEgigIdiaEaAa EajaJ7j4E4A4"}, {'C', "JehgFgagAaa4F4h4J6"},
    {'D', "A4AgDgjgJaj4D4A4"}, {'E', "HgAgA4H4 AaGa"}, {'F', "HgAgA4 AaGa"}, {'G', "JehgFgagAaa4F4h4J5J9F9"},
    {'H', "AgA4 JgJ4 AaJa"}, {'I', "AgEg CgC4 A4E4"}, {'J', "GgG8g4D4a4A7"}, {'K', "AgA4 IgA8 DbI4"}, {'L', "AgA4H4"},
    {'M', "A4AgF6KgK4"}, {'N', "A4AgJ4Jg"}, {'O', "AaagFgkgKak4F4a4Aa"}, {'P', "A4AgEgigi9E9A9"},
    {'Q', "AaagFgkgKak4F4a4Aa G7K2"}, {'R', "A4AgEgigIdiaEaAa EaI4"}, {'S', "IehgEgagAdabEai9I7i4E4b4A6"},
    {'T', "AgKg FgF4"}, {'U', "AgA9a4j4J9Jg"}, {'V', "AgF4Kg"}, {'W', "AgD4GeJ4Mg"}, {'X', "AgJ4 JgA4"},
    {'Y', "AgF9Kg F9F4"}, {'Z', "AgIgA4I4"}, {'[', "DhAhA2D2"}, {'\\', "AhF3"}, {']', "AhDhD2A2"}, {'^', "AbEgIb"},
    {'_', "A2I2"}, {'`', "AhCf"}, {'a', "BccdEdhdHaH4 H9D9a9a4D4f4H6"}, {'b', "AgA4 AabdEdhdh4E4b4A7"},
    {'c', "GcfdEdada4E4f4G5"}, {'d', "HgH4 HagdDdada4D4g4H7"}, {'e', "A9H9hdEdada4E4f4H5"}, {'f', "FgcgCdC4 AdFd"},
    {'g', "HdH4h0D0c0B1 HagdDdada5D5g5H8"}, {'h', "AgA4 AabdEdhdHaH4"}, {'i', "AdA4 AgAg"}, {'j', "CdC3c0A0 CgCg"},
    {'k', "AgA4 GdA7 C9G4"}, {'l', "AgA6a4C4"}, {'m', "AdA4 AabdDdfdFaF4 FagdIdkdKaK4"}, {'n', "AdA4 AabdEdhdHaH4"},
    {'o', "EdadA8a4E4i4I8idEd"}, {'p', "AdA0 AabdEdhdh4E4b4A7"}, {'q', "HdH0 HagdDdada4D4g4H7"}, {'r', "AdA4 A9bdFd"},
    {'s', "GcfdDdadAbaaD9g8G6g4D4b4A5"}, {'t', "CgC6c4F4 AdFd"}, {'u', "AdA7a4D4g4H7 HdH4"}, {'v', "AdE4Id"},
    {'w', "AdD4GcJ4Md"}, {'x', "AdH4 HdA4"}, {'y', "AdE4 IdE4d0A0"}, {'z', "AdGdA4G4"},
    {'{', "EhchCeCccaA9c8C7C5c2E2"}, {'|', "AhA1"}, {'}', "AhchCeCccaE9c8C7C5c2A2"}, {'~', "A9ccE9g6I9"},
    {U'°', "CgagAeacCcecEeegCg"}, {U'±', "AbIb EfE7 A4I4"}, {U'µ', "AdA0 A7a4D4g4H7 HdH4"}, {U'×', "AcG6 GcA6"},
    {U'…', "A4A4 E4E4 I4I4"}, {U'∇', "AgKgF4Ag"}, {U'−', "A9I9"},
};
/* clang-format on */
static const char MISSING[] = "A4AgHgH4A4";

enum { SPACE_WIDTH = 2, STROKES_PER_CURVE = 8 };

static const char *find_path(uint32_t code)
{
    for (size_t n = 0; n < COUNT_OF(shapes); n++)
        if (shapes[n].code == code)
            return shapes[n].path;
    return MISSING;
}

static bool is_control(const char *point) { return point[0] >= 'a'; }

static PenPoint read_point(const char *point)
{
    int y = point[1] <= '9' ? point[1] - '0' : point[1] - 'a' + 10;
    return (PenPoint){point[0] - (is_control(point) ? 'a' : 'A'), y - FONT_DESCENT};
}

static PenPoint between(PenPoint a, PenPoint b, double t)
{
    return (PenPoint){a.x + t * (b.x - a.x), a.y + t * (b.y - a.y)};
}

static void draw_to(Glyph *glyph, PenPoint *pen, PenPoint to)
{
    if (glyph->count < GLYPH_MAX_STROKES)
        glyph->strokes[glyph->count++] = (Stroke){*pen, to};
    double right = pen->x > to.x ? pen->x : to.x;
    glyph->width = right > glyph->width ? right : glyph->width;
    *pen = to;
}

static void curve_to(Glyph *glyph, PenPoint *pen, PenPoint control, PenPoint to)
{
    PenPoint from = *pen;
    for (int n = 1; n <= STROKES_PER_CURVE; n++) {
        double t = (double)n / STROKES_PER_CURVE;
        draw_to(glyph, pen, between(between(from, control, t), between(control, to, t), t));
    }
}

void font_glyph(uint32_t code, Glyph *glyph)
{
    glyph->count = 0;
    glyph->width = code == ' ' ? SPACE_WIDTH : 0;
    const char *at = code == ' ' ? "" : find_path(code);
    while (*at) {
        PenPoint pen = read_point(at);
        for (at += 2; *at && *at != ' '; at += 2) {
            PenPoint point = read_point(at);
            if (!is_control(at))
                draw_to(glyph, &pen, point);
            else if (is_control(at + 2))
                curve_to(glyph, &pen, point, between(point, read_point(at + 2), 0.5));
            else
                curve_to(glyph, &pen, point, read_point(at += 2));
        }
        at += *at == ' ';
    }
}
