#include "base/diagnostics.h"

#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <wchar.h>

#include "base/forks.h"
#include "base/utf8.h"

enum { TAB_STOP = 8, BYTES_BEFORE_CARET = 100, BYTES_AFTER_CARET = 100, WHOLE_LINE_BYTES = 240 };

/* ---- Collecting ---- */

PRINTF_LIKE(4, 0)
static void add(Diagnostics *diagnostics, Severity severity, Span at, const char *format, va_list values)
{
    diagnostics->note_count = severity == SEVERITY_NOTE ? diagnostics->note_count + 1 : 0;
    if (diagnostics->muted || diagnostics->note_count > MAX_NOTES)
        return;
    const Diagnostic diagnostic = {severity, at, arena_vprintf(diagnostics->arena, format, values)};
    list_push(diagnostics->arena, diagnostics->list, diagnostic);
}

void diag_verror(Diagnostics *diagnostics, Span at, const char *format, va_list values)
{
    if (diagnostics->error_count == MAX_DIAGNOSTICS)
        list_push(diagnostics->arena, diagnostics->list,
                  (Diagnostic){SEVERITY_ERROR, at, "too many errors; the rest are not shown"});
    diagnostics->muted = ++diagnostics->error_count > MAX_DIAGNOSTICS;
    add(diagnostics, SEVERITY_ERROR, at, format, values);
}

void diag_error(Diagnostics *diagnostics, Span at, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    diag_verror(diagnostics, at, format, values);
    va_end(values);
}

void diag_warning(Diagnostics *diagnostics, Span at, const char *format, ...)
{
    diagnostics->muted = ++diagnostics->warning_count > MAX_DIAGNOSTICS || diagnostics->error_count > MAX_DIAGNOSTICS;
    va_list values;
    va_start(values, format);
    add(diagnostics, SEVERITY_WARNING, at, format, values);
    va_end(values);
}

void diag_note(Diagnostics *diagnostics, Span at, const char *format, ...)
{
    if (!at.end && diagnostics->list.count)
        at.begin = at.end = diagnostics->list.items[diagnostics->list.count - 1].span.begin;
    va_list values;
    va_start(values, format);
    add(diagnostics, SEVERITY_NOTE, at, format, values);
    va_end(values);
}

void diag_sort(Diagnostics *diagnostics)
{
    Diagnostic *items = diagnostics->list.items;
    const uint32_t count = diagnostics->list.count - (diagnostics->error_count > MAX_DIAGNOSTICS);
    uint32_t *keys = arena_array(diagnostics->arena, uint32_t, count);
    uint32_t key = 0;
    for (uint32_t i = 0; i < count; i++) {
        const Diagnostic moved = items[i];
        if (moved.severity != SEVERITY_NOTE)
            key = moved.span.begin;
        uint32_t at = i;
        for (; at && keys[at - 1] > key; at--) {
            items[at] = items[at - 1];
            keys[at] = keys[at - 1];
        }
        items[at] = moved;
        keys[at] = key;
    }
}

/* ---- Places ---- */

static Character character_at(const Source *source, uint32_t offset)
{
    return utf8_decode(source->text + offset, source->length - offset);
}

/* Without its line ending. */
static Span line_around(const Source *source, uint32_t offset)
{
    Span line = {offset, offset};
    const uint32_t first = utf8_mark_bytes(source->text, source->length);
    while (line.begin > first && source->text[line.begin - 1] != '\n')
        line.begin--;
    while (line.end < source->length && source->text[line.end] != '\n')
        line.end++;
    if (line.end > offset && source->text[line.end - 1] == '\r')
        line.end--;
    return line;
}

Place source_place(const Source *source, uint32_t offset)
{
    offset = MIN(offset, source->length);
    Place place = {1, 1};
    uint32_t line_begin = utf8_mark_bytes(source->text, source->length);
    while (line_begin < offset) {
        const char *newline = memchr(source->text + line_begin, '\n', offset - line_begin);
        if (!newline)
            break;
        line_begin = (uint32_t)(newline - source->text) + 1;
        place.line++;
    }
    for (uint32_t at = line_begin; at < offset; at += character_at(source, at).bytes)
        place.column++;
    return place;
}

/* ---- Showing ---- */

static locale_t unicode_locale;

static void make_unicode_locale(void) { unicode_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0); }

/* Terminal cells. Where the C library does not know, one. */
static uint32_t display_width(uint32_t code)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (code < 0x80)
        return 1;
    DELAY_FORKS;
    pthread_once(&once, make_unicode_locale);
    locale_t host = uselocale(unicode_locale);
    const int width = wcwidth((wchar_t)code);
    uselocale(host);
    return width < 0 ? 1 : (uint32_t)width;
}

/* Controls, and the invisible characters that break lines or change the direction of text. */
static bool is_unsafe_to_show(uint32_t code)
{
    return code < 0x20 || (code >= 0x7F && code < 0xA0) || code == 0x061C || (code >= 0x200B && code <= 0x200F) ||
           (code >= 0x2028 && code <= 0x202E) || (code >= 0x2060 && code <= 0x2069) || code == UTF8_BYTE_ORDER_MARK;
}

/* Returns the cells that it takes. */
static uint32_t show_character(Text *out, const char *bytes, Character character)
{
    const size_t before = out->length;
    if (character.code == UTF8_INVALID) {
        text_printf(out, "<%02X>", (unsigned char)bytes[0]);
    } else if (is_unsafe_to_show(character.code)) {
        text_printf(out, "<U+%04X>", character.code);
    } else {
        text_append(out, bytes, character.bytes);
        return display_width(character.code);
    }
    return (uint32_t)(out->length - before);
}

static void show_text(Text *out, const char *text)
{
    for (size_t left = strlen(text); left;) {
        const Character character = utf8_decode(text, left);
        show_character(out, text, character);
        text += character.bytes;
        left -= character.bytes;
    }
}

static void repeat(Text *out, char byte, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        text_append(out, &byte, 1);
}

/* The part of a line that is worth showing. */
static Span window_around(const Source *source, Span line, uint32_t caret)
{
    if (line.end - line.begin <= WHOLE_LINE_BYTES)
        return line;
    Span window = {caret - MIN(caret - line.begin, BYTES_BEFORE_CARET), MIN(line.end, caret + BYTES_AFTER_CARET)};
    while (window.begin < caret && ((unsigned char)source->text[window.begin] & 0xC0U) == 0x80)
        window.begin++;
    return window;
}

static void show_line(const Source *source, Span span, uint32_t number, Text *out)
{
    const Span line = line_around(source, span.begin);
    const Span window = window_around(source, line, span.begin);
    const size_t before = out->length;
    text_printf(out, "%5u ", number);
    const uint32_t gutter = (uint32_t)(out->length - before);
    text_printf(out, "| %s", window.begin > line.begin ? "..." : "");

    uint32_t indent = window.begin > line.begin ? 3 : 0;
    uint32_t marked = 0;
    for (uint32_t at = window.begin, column = 0; at < window.end;) {
        const Character character = character_at(source, at);
        uint32_t cells = TAB_STOP - (column % TAB_STOP);
        if (character.code == '\t')
            repeat(out, ' ', cells);
        else
            cells = show_character(out, source->text + at, character);
        if (at < span.begin)
            indent += cells;
        else if (at < span.end)
            marked += cells;
        column += cells;
        at += character.bytes;
    }
    text_printf(out, "%s\n%*s| %*s^", window.end < line.end ? "..." : "", (int)gutter, "", (int)indent, "");
    repeat(out, '~', marked ? marked - 1 : 0);
    text_append(out, "\n", 1);
}

void diag_format(const Source *source, const Diagnostic *diagnostic, Text *out)
{
    static const char *const severities[] = {"error", "warning", "note"};
    const Span span = {MIN(diagnostic->span.begin, source->length), diagnostic->span.end};
    const Place place = source_place(source, span.begin);
    show_text(out, source->name);
    text_printf(out, ":%u:%u: %s: ", place.line, place.column, severities[diagnostic->severity]);
    show_text(out, diagnostic->message);
    text_append(out, "\n", 1);
    if (span.end > span.begin || (span.begin && diagnostic->severity != SEVERITY_NOTE))
        show_line(source, span, place.line, out);
}
