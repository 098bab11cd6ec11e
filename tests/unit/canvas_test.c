#include "check.h"
#include "image/canvas.h"
#include "image/font.h"

enum { SIDE = 64, BYTES = SIDE * SIDE * 4 };
static const Colour CLEAR = {0}, RED = {255, 0, 0, 255};

static Canvas new_canvas(Array **array)
{
    Canvas canvas;
    CHECK(canvas_new(SIDE, SIDE, CLEAR, array, &canvas) == DIDEROT_OK);
    return canvas;
}

static double ink(Canvas canvas)
{
    double sum = 0;
    for (int n = 0; n < SIDE * SIDE; n++)
        sum += canvas.pixels[n].alpha / 255.0;
    return sum;
}

static void test_a_line_covers_its_area(void)
{
    Array *array = NULL;
    Canvas canvas = new_canvas(&array);
    canvas_line(canvas, 10, 10, 40, 50, 4, RED);
    CHECK_NEAR(ink(canvas), 50 * 4 + M_PI * 2 * 2, 2);
    array_release(array);
}

static void test_characters_differ_and_stay_in_their_box(void)
{
    Array *arrays['~' + 2] = {0};
    for (int code = '!'; code <= '~' + 1; code++) { /* the last is missing from the font */
        Glyph glyph;
        font_glyph((uint32_t)code, &glyph);
        CHECK(glyph.count > 0 && glyph.count < GLYPH_MAX_STROKES);
        const char text[] = {(char)code, 0};
        Canvas canvas = new_canvas(&arrays[code]);
        canvas_text(canvas, 8, 44, text, (TextStyle){40, RED});
        for (int other = '!'; other < code; other++)
            CHECK(memcmp(arrays[other]->data, arrays[code]->data, BYTES) != 0);
        double inside = ink(canvas);
        for (int row = 6; row < 56; row++)
            memset(&canvas.pixels[row * SIDE + 8], 0, 4 * (size_t)ceil(canvas_text_width(text, 40)));
        CHECK(inside > 0 && ink(canvas) == 0);
    }
    for (int code = '!'; code <= '~' + 1; code++)
        array_release(arrays[code]);
    CHECK_NEAR(canvas_text_width("1111111111", 10), canvas_text_width("0123456789", 10), 0.1);
}

static void test_what_falls_outside_is_clipped(void)
{
    Array *array = NULL;
    Canvas canvas = new_canvas(&array);
    canvas_text(canvas, -1e30, NAN, "gone \xFF\xE2", (TextStyle){20, RED, 0.5, 1});
    canvas_fill(canvas, INT64_MAX, 0, INT64_MAX, 5, RED);
    canvas_fill(canvas, -3, SIDE - 2, 8, 100, RED);
    CHECK_NEAR(ink(canvas), 5 * 2, 0);
    array_release(array);
}

int main(void)
{
    test_a_line_covers_its_area();
    test_characters_differ_and_stay_in_their_box();
    test_what_falls_outside_is_clipped();
    return 0;
}
