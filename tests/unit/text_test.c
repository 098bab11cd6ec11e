#include "base/text.h"
#include "check.h"

static void test_growth_keeps_the_contents(void)
{
    Text text = {0};
    CHECK_TEXT(text_string(&text), "");
    for (int i = 0; i < 1000; i++)
        text_printf(&text, "%03d,", i);
    CHECK(!text.failed && text.length == 4000);
    CHECK(strncmp(text_string(&text), "000,001,", 8) == 0);
    CHECK_TEXT(text_string(&text) + 3992, "998,999,");
    text_free(&text);
}

static void test_reading_a_real_stops_at_its_end(void)
{
    const char *end = NULL;
    CHECK_NEAR(text_to_real("-1.5e2,7", &end), -150, 0);
    CHECK_TEXT(end, ",7");
}

int main(void)
{
    test_growth_keeps_the_contents();
    test_reading_a_real_stops_at_its_end();
    return 0;
}
