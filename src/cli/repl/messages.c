/* Moving the compiler's and the runtime's messages from composed text to the text that the user wrote. */
#include <stdlib.h>
#include <string.h>

#include "base/spelling.h"
#include "cli/repl/session.h"

static void show(diderot_severity severity, Excerpt at, const char *message)
{
    if (!at.stream) {
        report_located(severity, message, strlen(message));
        return;
    }
    Text text = {0};
    const Source source = {at.stream->name, text_string(&at.stream->text), (uint32_t)at.stream->text.length};
    diag_format(&source, &(Diagnostic){(Severity)severity, {at.begin, at.end}, message}, &text);
    fflush(stdout);
    if (text.failed)
        report_error("%s", message);
    else
        report_located(severity, text.bytes, text.length - 1);
    text_free(&text);
}

ExitStatus complain_at(Excerpt at, const char *format, ...)
{
    Text message = {0};
    va_list values;
    va_start(values, format);
    text_vprintf(&message, format, values);
    va_end(values);
    show(DIDEROT_SEVERITY_ERROR, at, text_string(&message));
    text_free(&message);
    return EXIT_ERROR;
}

void show_syntax_errors(Excerpt text, const diderot_diagnostics *errors)
{
    for (size_t i = 0; i < diderot_diagnostics_count(errors); i++) {
        const diderot_diagnostic *error = diderot_diagnostics_get(errors, i);
        show(error->severity,
             (Excerpt){text.stream, text.begin + (uint32_t)error->begin, text.begin + (uint32_t)error->end},
             error->message);
    }
}

/* The last piece that starts at or before the offset, or else the first. NULL if there is none. */
static const Piece *piece_at(const Composition *c, size_t offset)
{
    const Piece *found = c->pieces.items;
    list_each (piece, c->pieces)
        if (piece->at <= offset)
            found = piece;
    return found;
}

static uint32_t origin_of(const Piece *piece, size_t offset)
{
    const size_t into = offset > piece->at ? offset - piece->at : 0;
    return piece->origin + (into < piece->length ? (uint32_t)into : piece->length);
}

/* A span of generated text becomes a point in the nearest text of the user's, if there is any. */
static Excerpt locate(const Composition *c, size_t begin, size_t end)
{
    const Piece *first = piece_at(c, begin);
    const Piece *last = piece_at(c, end);
    if (!first || !last)
        return (Excerpt){0};
    if (first != last && begin > first->at + first->length && !memchr(c->text.items + begin, '\n', first[1].at - begin))
        first++;
    if (last->stream != first->stream || last->origin < first->origin)
        last = first;
    return (Excerpt){first->stream, origin_of(first, begin), origin_of(last, end)};
}

static bool lies_in(Excerpt at, const Definition *definition)
{
    return at.stream == definition->stream && at.begin >= definition->base + definition->item.begin &&
           at.begin <= definition->base + definition->item.end;
}

static bool is_generated(const Composition *c, size_t offset)
{
    const Piece *piece = piece_at(c, offset);
    return !piece || offset < piece->at || offset > piece->at + piece->length;
}

bool blames_user(const Composition *c, const diderot_diagnostics *diagnostics, const Definition *within)
{
    for (size_t i = 0; i < diderot_diagnostics_count(diagnostics); i++) {
        const diderot_diagnostic *found = diderot_diagnostics_get(diagnostics, i);
        if (found->severity == DIDEROT_SEVERITY_ERROR && !is_generated(c, found->begin) &&
            (!within || lies_in(locate(c, found->begin, found->end), within)))
            return true;
    }
    return false;
}

/* The compiler is given only the definitions that a line names, so it cannot suggest the others. */
static const char *with_suggestion(Session *s, const char *message)
{
    static const char start[] = "undeclared ";
    const char *quote = strchr(message, '\'');
    if (strncmp(message, start, strlen(start)) != 0 || !quote || !quote[1] || strchr(message, ';'))
        return message;
    NearMiss search = {.wanted = arena_string(&s->scratch, quote + 1, strlen(quote) - 2)};
    list_each (definition, s->definitions)
        near_miss_offer(&search, (*definition)->item.name);
    return search.best && search.distance ? arena_printf(&s->scratch, "%s; did you mean '%s'?", message, search.best)
                                          : message;
}

void show_diagnostics(Session *s, const Composition *c, const diderot_diagnostics *diagnostics, const Definition *fresh)
{
    const bool has_better_error = blames_user(c, diagnostics, NULL);
    bool is_shown = false;
    for (size_t i = 0; i < diderot_diagnostics_count(diagnostics); i++) {
        const diderot_diagnostic *found = diderot_diagnostics_get(diagnostics, i);
        const Excerpt at = locate(c, found->begin, found->end);
        const bool is_ours = is_generated(c, found->begin);
        if (found->severity == DIDEROT_SEVERITY_ERROR)
            is_shown = !is_ours || !has_better_error;
        else if (found->severity == DIDEROT_SEVERITY_WARNING) /* what is unused now may be used on the next line */
            is_shown = fresh && !is_ours && lies_in(at, fresh) && !strstr(found->message, "is never read");
        if (is_shown)
            show(found->severity, at, with_suggestion(s, found->message));
    }
}

/* ---- Messages of the runtime, which come as text ---- */

static const char *skip_characters(const char *text, unsigned long count)
{
    for (; count && *text; count--)
        for (text++; ((unsigned char)*text & 0xC0U) == 0x80;)
            text++;
    return text;
}

static const char *text_at(const Composition *c, unsigned long line, unsigned long column)
{
    const char *begin = c->text.items;
    for (; line > 1 && strchr(begin, '\n'); line--)
        begin = strchr(begin, '\n') + 1;
    return skip_characters(begin, column - 1);
}

uint32_t line_as_written(const void *composition, uint32_t line, uint32_t column)
{
    const Composition *c = composition;
    const size_t offset = (size_t)(text_at(c, line, column) - c->text.items);
    const Excerpt at = locate(c, offset, offset);
    if (!at.stream)
        return 0;
    const Source source = {at.stream->name, text_string(&at.stream->text), (uint32_t)at.stream->text.length};
    return source_place(&source, at.begin).line;
}

/* Returns false unless the text has the form `<source>:LINE:COLUMN: error: message`, perhaps with a caret line
 * and then a note of that form. */
static bool show_relocated(const Composition *c, diderot_severity severity, const char *text)
{
    static const char name[] = "<source>:";
    if (strncmp(text, name, strlen(name)) != 0)
        return false;
    char *rest = NULL;
    const unsigned long line = strtoul(text + strlen(name), &rest, 10);
    const unsigned long column = *rest == ':' ? strtoul(rest + 1, &rest, 10) : 0;
    const char *message = column && *rest ? strstr(rest + 1, ": ") : NULL;
    if (!message)
        return false;
    const char *begin = text_at(c, line, column);
    const char *note = strstr(message, "\n<source>:");
    const char *last_line = memrchr(message, '\n', note ? (size_t)(note - message) : strlen(message));
    const char *caret = last_line ? strchr(last_line, '^') : NULL;
    const char *end = skip_characters(begin, caret ? strspn(caret, "^~") : 1);
    char *own = strndup(message + 2, strcspn(message + 2, "\n"));
    if (own)
        show(severity, locate(c, (size_t)(begin - c->text.items), (size_t)(end - c->text.items)), own);
    free(own);
    if (own && note)
        show_relocated(c, DIDEROT_SEVERITY_NOTE, note + 1);
    return own != NULL;
}

ExitStatus show_failure(const Composition *c, diderot_status status)
{
    fflush(stdout);
    if (status && !show_relocated(c, DIDEROT_SEVERITY_ERROR, diderot_error_message()))
        report_status(status);
    return status ? EXIT_ERROR : EXIT_OK;
}

void show_warning(void *composition, const char *text, size_t length)
{
    char *copy = strndup(text, length);
    if (!copy || !show_relocated(composition, DIDEROT_SEVERITY_WARNING, copy))
        report_library_warning(text, length);
    free(copy);
}
