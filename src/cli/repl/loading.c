/* Bringing files into a session, and its definitions out. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/words.h"
#include "cli/repl/commands.h"
#include "cli/source.h"

enum { MOST_NESTED_LOADS = 16 };

/* ---- Images ---- */

static const char *as_literal(Session *s, const char *text)
{
    const char *literal = "";
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        literal = *at < ' ' || *at > '~' || *at == '"' || *at == '\\'
                      ? arena_printf(&s->scratch, "%s\\%03d", literal, *at)
                      : arena_printf(&s->scratch, "%s%c", literal, *at);
    return literal;
}

static const char *centre_of(Session *s, const diderot_array *array)
{
    const Box box = image_box(array);
    const char *numbers = "";
    for (size_t axis = 0; axis < box.dim; axis++) {
        const double middle = (box.low[axis] + box.high[axis]) / 2;
        const bool is_rounding = fabs(middle) < 1e-7 * (box.high[axis] - box.low[axis]);
        const char *number = arena_printf(&s->scratch, "%.*g", s->digits, is_rounding ? 0 : middle);
        numbers =
            arena_printf(&s->scratch, "%s%s%s%s", numbers, axis ? ", " : "", number, strpbrk(number, ".e") ? "" : ".0");
    }
    return box.dim == 1 ? numbers : arena_printf(&s->scratch, "[%s]", numbers);
}

/* Enters the lines that the user could have typed, and shows them, so that they teach. A second image does not replace
 * the first. */
static ExitStatus load_image(Session *s, const char *path)
{
    const LoadedFile *file = load_file(s, path);
    if (!file)
        return report_status(DIDEROT_ERR_FILE);
    Arena *scratch = &s->scratch;
    const char *number = "";
    for (int n = 2; find_definition(s, arena_printf(scratch, "img%s", number)) ||
                    find_definition(s, arena_printf(scratch, "F%s", number)) ||
                    find_definition(s, arena_printf(scratch, "centre%s", number));
         n++)
        number = arena_printf(scratch, "%d", n);
    const char *lines[] = {
        arena_printf(scratch, "%s img%s = %s(\"%s\");", image_type(s, file->array), number,
                     s->dialect == 1 ? "image" : "load_image", as_literal(s, path)),
        arena_printf(scratch, "F%s = bspln3 ⊛ img%s;", number, number),
        arena_printf(scratch, "centre%s = %s;", number, centre_of(s, file->array)),
    };
    Stream *stream = stream_new(s, "<:load>");
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        const uint32_t begin = (uint32_t)stream->text.length;
        text_printf(&stream->text, "%s\n", lines[i]);
        if (stream->text.failed)
            return report_error("out of memory");
        printf("> %s\n", lines[i]);
        if (perform_text(s, (Excerpt){stream, begin, (uint32_t)stream->text.length - 1}))
            return EXIT_ERROR;
    }
    return EXIT_OK;
}

/* ---- Programs and scripts ---- */

/* The dialect of text that holds a strand and nothing but a program's parts; otherwise 0. */
static int program_dialect(const char *text)
{
    int found = 0;
    for (int dialect = 1; dialect <= 2 && !found; dialect++) {
        diderot_internal_outline *outline = NULL;
        if (diderot_internal_outline_new(text, dialect, &outline))
            return 0;
        if (outline->count && outline->items[outline->count - 1].kind == DIDEROT_ITEM_CREATION &&
            !strstr(text, "\n:") && *text != ':')
            found = outline->version ? outline->version : dialect;
        for (uint32_t i = 0; i < outline->count && !outline->errors; i++)
            found = outline->items[i].kind >= DIDEROT_ITEM_ASSIGNMENT ? 0 : found;
        if (found == 2 && !outline->version)
            found = 0;
        diderot_internal_outline_free(outline);
    }
    return found;
}

/* A program with any error changes nothing. */
static ExitStatus load_program(Session *s, const char *path, const char *text, int dialect)
{
    diderot_program *program = NULL;
    fflush(stdout);
    const ExitStatus status = source_compile_text(text, path, s->options, &program);
    diderot_program_free(program);
    if (status)
        return EXIT_ERROR;
    Stream *stream = stream_new(s, path);
    text_printf(&stream->text, "%s\n", text);
    if (stream->text.failed)
        return report_error("out of memory");
    begin_program(s, dialect);
    s->is_checked = true;
    const ExitStatus outcome = perform_text(s, (Excerpt){stream, 0, (uint32_t)stream->text.length});
    s->is_checked = false;
    return outcome;
}

static ExitStatus load_script(Session *s, const char *path, char *text)
{
    FILE *lines = *text ? fmemopen(text, strlen(text), "r") : NULL;
    if (!lines)
        return *text ? report_error("out of memory") : EXIT_OK;
    const ExitStatus status = stream_read(s, stream_new(s, path), lines);
    fclose(lines);
    return status;
}

ExitStatus load_path(Session *s, const char *path)
{
    s->is_reading_program = false;
    if (!is_named_like_program(path))
        return load_image(s, path);
    if (s->load_depth == MOST_NESTED_LOADS)
        return report_error("%s: scripts load each other more than %d deep", path, MOST_NESTED_LOADS);
    char *text = NULL;
    if (source_read(path, &text))
        return EXIT_ERROR;
    const int dialect = program_dialect(text);
    s->load_depth++;
    const ExitStatus status = dialect ? load_program(s, path, text, dialect) : load_script(s, path, text);
    s->load_depth--;
    s->is_reading_program = false;
    free(text);
    return status;
}

ExitStatus load_action(Session *s, Excerpt operand) { return load_path(s, excerpt_path(s, operand)); }

/* ---- Listing ---- */

static ExitStatus compose_session(Session *s, Composition *c)
{
    list_each (definition, s->definitions) {
        const Definition use = {.item = {.mentions = &(*definition)->item.name, .mention_count = 1}};
        if (compose_needs(s, c, &use))
            return EXIT_ERROR;
    }
    for (int part = 0; part < PART_COUNT; part++) {
        if (s->parts[part]) {
            compose_item(c, s->parts[part]);
            compose_printf(c, "%s\n", s->parts[part]->item.needs_semicolon ? ";" : "");
        }
    }
    return EXIT_OK;
}

static ExitStatus find_named(Session *s, Excerpt name, Definition **definition)
{
    *definition = find_definition(s, excerpt_string(s, name));
    return *definition ? EXIT_OK : complain_at(name, "nothing is defined as '%s'", excerpt_string(s, name));
}

static void list_definition(Session *s, const Definition *definition)
{
    const diderot_internal_item *item = &definition->item;
    fputs(definition->prefix ? definition->prefix : "", stdout);
    show_safely(
        excerpt_string(s, (Excerpt){definition->stream, definition->base + item->begin, definition->base + item->end}));
    printf("%s%s\n", item->needs_semicolon ? ";" : "", definition->is_broken ? "    // broken" : "");
}

ExitStatus list_action(Session *s, Excerpt operand)
{
    Definition *named = NULL;
    if (operand.begin < operand.end && find_named(s, operand, &named))
        return EXIT_ERROR;
    list_each (definition, s->definitions)
        if (!named || *definition == named)
            list_definition(s, *definition);
    for (int part = 0; part < PART_COUNT && !named; part++)
        if (s->parts[part])
            list_definition(s, s->parts[part]);
    return EXIT_OK;
}

ExitStatus forget_action(Session *s, Excerpt operand)
{
    Definition *named = NULL;
    if (find_named(s, operand, &named))
        return EXIT_ERROR;
    forget(s, named);
    return EXIT_OK;
}

ExitStatus save_source(Session *s, const char *path)
{
    if (access(path, F_OK) == 0)
        return report_error("%s exists, and a program is never replaced; choose another name", path);
    Composition c = compose_begin(s, &s->scratch);
    if (compose_session(s, &c) || report_status(diderot_internal_write_file(path, c.text.items, c.text.count)))
        return EXIT_ERROR;
    printf("saved the session as %s\n", path);
    return EXIT_OK;
}
