/* Gathering lines into entries, and performing them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/repl/commands.h"

enum { MOST_STREAM_BYTES = 1 << 30 };

Stream *stream_new(Session *s, const char *name)
{
    Stream *stream = arena_new(&s->arena, Stream);
    stream->name = arena_printf(&s->arena, "%s", name);
    list_push(&s->arena, s->streams, stream);
    return stream;
}

const char *excerpt_string(Session *s, Excerpt excerpt)
{
    return arena_string(&s->scratch, text_string(&excerpt.stream->text) + excerpt.begin, excerpt.end - excerpt.begin);
}

static ExitStatus make_outline(Session *s, Excerpt text, diderot_internal_outline **outline)
{
    return report_status(diderot_internal_outline_new(excerpt_string(s, text), s->dialect, outline));
}

/* The outline's arrays do not outlast it. */
static Definition copy_item(Session *s, Excerpt text, const diderot_internal_item *item)
{
    Definition copy = {*item, text.stream, text.begin};
    const char **mentions = arena_array(&s->scratch, const char *, item->mention_count);
    for (uint32_t i = 0; i < item->mention_count; i++)
        mentions[i] = arena_printf(&s->scratch, "%s", item->mentions[i]);
    diderot_internal_load *loads = arena_array(&s->scratch, diderot_internal_load, item->load_count);
    for (uint32_t i = 0; i < item->load_count; i++) {
        loads[i] = item->loads[i];
        loads[i].file = arena_printf(&s->scratch, "%s", loads[i].file);
    }
    copy.item.mentions = mentions;
    copy.item.loads = loads;
    return copy;
}

ExitStatus read_expression(Session *s, Excerpt text, Definition *expression)
{
    diderot_internal_outline *outline = NULL;
    if (make_outline(s, text, &outline))
        return EXIT_ERROR;
    ExitStatus status = EXIT_ERROR;
    if (outline->errors) {
        show_syntax_errors(text, outline->errors);
    } else if (outline->count != 1 || outline->items[0].kind != DIDEROT_ITEM_EXPRESSION) {
        complain_at(text, "expected an expression");
    } else {
        *expression = copy_item(s, text, outline->items);
        status = EXIT_OK;
    }
    diderot_internal_outline_free(outline);
    return status;
}

/* A name by itself may also be that of a function or an output, which are no values. */
static ExitStatus perform_expression(Session *s, const Definition *entered)
{
    const uint32_t base = entered->base;
    const char *text =
        excerpt_string(s, (Excerpt){entered->stream, base + entered->item.begin, base + entered->item.end});
    Definition *named = find_definition(s, text);
    if (named)
        return show_definition(s, named);
    if (find_output_variable(s, text))
        return show_output_summary(s, text);
    if (strcmp(text, "help") == 0 || strcmp(text, "quit") == 0 || strcmp(text, "exit") == 0)
        return report_error("commands start with a colon: ':%s'", *text == 'h' ? "help" : "quit");
    return show_expression(s, entered, NULL);
}

static ExitStatus perform_item(Session *s, const Definition *entered)
{
    if (entered->item.kind <= DIDEROT_ITEM_CREATION)
        return define_part(s, entered);
    if (entered->item.kind <= DIDEROT_ITEM_ASSIGNMENT)
        return define(s, entered);
    s->is_reading_program = false;
    return entered->item.kind == DIDEROT_ITEM_STATEMENT ? perform_statement(s, entered)
                                                        : perform_expression(s, entered);
}

ExitStatus perform_text(Session *s, Excerpt text)
{
    diderot_internal_outline *outline = NULL;
    if (make_outline(s, text, &outline))
        return EXIT_ERROR;
    ExitStatus status = outline->errors ? EXIT_ERROR : EXIT_OK;
    show_syntax_errors(text, outline->errors);
    if (!status && outline->version)
        begin_program(s, outline->version);
    for (uint32_t i = 0; i < outline->count && !status; i++)
        status = perform_item(s, &(Definition){outline->items[i], text.stream, text.begin});
    diderot_internal_outline_free(outline);
    return status;
}

/* ---- Lines ---- */

static Excerpt pending_text(const Stream *stream)
{
    Excerpt text = {stream, stream->pending, (uint32_t)stream->text.length};
    text.begin += (uint32_t)strspn(stream->text.bytes + text.begin, " \t\n");
    while (text.end > text.begin && strchr(" \t\n", stream->text.bytes[text.end - 1]))
        text.end--;
    return text;
}

void stream_finish(Session *s, Stream *stream)
{
    if (!stream_is_waiting(stream))
        return;
    const Excerpt text = pending_text(stream);
    stream->pending = (uint32_t)stream->text.length;
    const bool is_command = stream->text.bytes[text.begin] == ':';
    if (is_command && !s->load_depth)
        s->is_reading_program = false;
    s->has_failed |= (is_command ? perform_command(s, text) : perform_text(s, text)) != EXIT_OK;
    fflush(stdout);
    if (!s->load_depth)
        arena_free(&s->scratch);
    s->scratch.out_of_memory = &s->out_of_memory;
}

/* A program's declaration ends only at its semicolon, since its next line may start with an operator. */
static bool needs_more(Session *s, const Stream *stream, bool is_blank_line)
{
    const Excerpt text = pending_text(stream);
    diderot_internal_outline *outline = NULL;
    if (stream->text.bytes[text.begin] == ':' ||
        diderot_internal_outline_new(stream->text.bytes + text.begin, s->dialect, &outline))
        return false;
    const bool is_open =
        outline->is_unfinished || (outline->ends_without_semicolon && s->is_reading_program && !is_blank_line);
    diderot_internal_outline_free(outline);
    return is_open;
}

void stream_add_line(Session *s, Stream *stream, const char *line, size_t length)
{
    length -= length && line[length - 1] == '\r';
    if (memchr(line, '\0', length) || stream->text.length + length > MOST_STREAM_BYTES) {
        report_error("%s: expected lines of Diderot, found %s", stream->name,
                     memchr(line, '\0', length) ? "a NUL byte" : "over a gigabyte of text");
        s->has_failed = s->wants_to_quit = true;
        return;
    }
    const size_t begin = stream->text.length;
    append_with_symbols(&stream->text, line, length);
    text_append(&stream->text, "\n", 1);
    if (stream->text.failed)
        longjmp(s->out_of_memory, 1);
    const char *added = stream->text.bytes + begin;
    if (!needs_more(s, stream, !added[strspn(added, " \t\n")]))
        stream_finish(s, stream);
}

ExitStatus stream_read(Session *s, Stream *stream, FILE *file)
{
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length = 0; !s->wants_to_quit && !was_interrupted() && (length = getline(&line, &capacity, file)) > 0;)
        stream_add_line(s, stream, line, (size_t)length - (line[length - 1] == '\n'));
    const int error = ferror(file) ? errno : 0;
    free(line);
    if (error)
        return report_error("cannot read %s: %s", stream->name, strerror(error));
    if (!was_interrupted())
        stream_finish(s, stream);
    return EXIT_OK;
}
