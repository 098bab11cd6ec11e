/* Showing values. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/repl/screen.h"
#include "cli/repl/session.h"

enum { MOST_ELEMENTS = 100, NUMBER_BYTES = 40 };

void show_safely(const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if ((*at < ' ' && *at != '\n' && *at != '\t') || *at == 0x7F)
            printf("\\%03d", *at);
        else
            putchar(*at);
}

int show_heading(const char *name, const char *type)
{
    const bool has_colour = screen_colours() != COLOURS_NONE;
    printf("%s%s%s%s%s", name ? name : "", name ? " : " : "", has_colour ? "\033[36m" : "", type,
           has_colour ? "\033[0m" : "");
    return (name ? text_columns(name) + 3 : 0) + text_columns(type);
}

/* Rounds the scalar that starts at `*at`, and moves past it. */
static void take_scalar(const Session *s, const char **at, bool is_real, char out[NUMBER_BYTES])
{
    const int length = (int)strcspn(*at, ",]}");
    const double real = is_real ? text_to_real(*at, NULL) : 0;
    if (is_real) /* the sign of a zero or a NaN would only distract */
        snprintf(out, NUMBER_BYTES, "%.*g", s->digits, real == 0 || isnan(real) ? fabs(real) : real);
    else
        snprintf(out, NUMBER_BYTES, "%.*s", length, *at);
    *at += length;
}

static int widest_scalar(const Session *s, const char *printed)
{
    size_t widest = 0;
    for (const char *at = printed; *(at += strspn(at, "[]{},"));) {
        char number[NUMBER_BYTES];
        take_scalar(s, &at, true, number);
        widest = strlen(number) > widest ? strlen(number) : widest;
    }
    return (int)widest;
}

static size_t count_elements(const char *sequence)
{
    size_t count = 1;
    for (int depth = 0; *sequence; sequence++) {
        depth += (*sequence == '[' || *sequence == '{') - (*sequence == ']' || *sequence == '}');
        count += depth == 1 && *sequence == ',';
    }
    return count;
}

void show_value(const Session *s, const char *printed, const char *type, int column)
{
    if (strncmp(type, "string", strlen("string")) == 0) {
        const char *quote = strcmp(type, "string") == 0 ? "\"" : "";
        fputs(quote, stdout);
        show_safely(printed);
        puts(quote);
        return;
    }
    const bool is_real = strncmp(type, "int", strlen("int")) != 0 && strncmp(type, "bool", strlen("bool")) != 0;
    const bool has_rows = strstr(printed, "[[") != NULL;
    const int width = has_rows ? widest_scalar(s, printed) : 0;
    int depth = 0;
    size_t elements = 1;
    for (const char *at = printed; *at;) {
        char number[NUMBER_BYTES];
        if (*at == ',' && depth == 1 && *printed == '{' && ++elements > MOST_ELEMENTS) {
            printf(", ... %zu in all}", count_elements(printed));
            break;
        }
        if (*at == ',' && has_rows && (at[1] == '[' || at[1] == '{')) {
            printf("%c\n%*s", *at++, column + depth, "");
        } else if (*at == ',') {
            printf("%c ", *at++);
        } else if (strchr("[]{}", *at)) {
            depth += *at == '[' || *at == '{' ? 1 : -1;
            putchar(*at++);
        } else {
            take_scalar(s, &at, is_real, number);
            printf("%*s", width, number);
        }
    }
    putchar('\n');
}
