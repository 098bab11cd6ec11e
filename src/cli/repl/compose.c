/* Putting the user's text together into programs. Generated names end in a prime, and are unlikely to be the user's. */
#include <string.h>

#include "cli/repl/session.h"

static void append(Composition *c, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        list_push(c->arena, c->text, bytes[i]);
    list_push(c->arena, c->text, '\0');
    c->text.count--;
}

void compose_printf(Composition *c, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    const char *text = arena_vprintf(c->arena, format, values);
    va_end(values);
    append(c, text, strlen(text));
}

Composition compose_begin(Session *s, Arena *arena)
{
    Composition c = {arena, s->dialect};
    s->visits++;
    compose_printf(&c, "#version %d.0\n", s->dialect);
    return c;
}

static void copy(Composition *c, const Definition *from, uint32_t begin, uint32_t end)
{
    list_push(c->arena, c->pieces, (Piece){c->text.count, end - begin, from->stream, from->base + begin});
    append(c, from->stream->text.bytes + from->base + begin, end - begin);
}

static const char *load_name(Composition *c, const Definition *definition, uint32_t index)
{
    return arena_printf(c->arena, "file'%s'%u'", definition->item.name ? definition->item.name : "", index);
}

/* A scan that is loaded already stays usable when a program changes the dialect. */
static void copy_load(Composition *c, const Definition *from, const diderot_internal_load *load)
{
    const char *text = from->stream->text.bytes + from->base + load->begin;
    const char *keyword = c->dialect == 1 ? "image" : "load_image";
    const bool is_foreign = *text != *keyword;
    compose_printf(c, "%s", is_foreign ? keyword : "");
    copy(c, from, load->begin + (is_foreign ? (uint32_t)strspn(text, "load_image") : 0), load->end);
}

void compose_item(Composition *c, const Definition *definition)
{
    const diderot_internal_item *item = &definition->item;
    uint32_t at = item->begin;
    compose_printf(c, "%s", definition->prefix ? definition->prefix : "");
    if (!definition->stream)
        return;
    for (uint32_t i = 0; i < item->load_count; i++) {
        copy(c, definition, at, item->loads[i].begin);
        if (item->has_written_type)
            copy_load(c, definition, &item->loads[i]);
        else
            compose_printf(c, "%s", load_name(c, definition, i));
        at = item->loads[i].end;
    }
    copy(c, definition, at, item->end);
}

/* The compiler opens no file, so it cannot infer the type of a load. Each gets a declaration with its file's type. */
static ExitStatus declare_loads(Session *s, Composition *c, const Definition *definition)
{
    for (uint32_t i = 0; i < definition->item.load_count && !definition->item.has_written_type; i++) {
        const diderot_internal_load *load = &definition->item.loads[i];
        const LoadedFile *file = load_file(s, load->file);
        if (!file)
            return complain_at(
                (Excerpt){definition->stream, definition->base + load->begin, definition->base + load->end}, "%s",
                diderot_error_message());
        compose_printf(c, "%s %s = ", image_type(s, file->array), load_name(c, definition, i));
        copy_load(c, definition, load);
        compose_printf(c, ";\n");
    }
    return EXIT_OK;
}

static void add_whole(Composition *c, const Definition *definition)
{
    compose_item(c, definition);
    compose_printf(c, "%s\n", definition->item.needs_semicolon ? ";" : "");
}

static ExitStatus add_definition(Session *s, Composition *c, Definition *definition)
{
    if (definition->visit == s->visits)
        return EXIT_OK;
    definition->visit = s->visits;
    if (compose_needs(s, c, definition))
        return EXIT_ERROR;
    add_whole(c, definition);
    list_push(c->arena, c->used, definition);
    return EXIT_OK;
}

ExitStatus compose_needs(Session *s, Composition *c, const Definition *user)
{
    for (uint32_t i = 0; i < user->item.mention_count; i++) {
        Definition *needed = find_definition(s, user->item.mentions[i]);
        if (needed && add_definition(s, c, needed))
            return EXIT_ERROR;
    }
    return declare_loads(s, c, user);
}

static bool needs_initialize(const Session *s, const Composition *c)
{
    const Definition *block = s->parts[DIDEROT_ITEM_INITIALIZE];
    list_each (used, c->used)
        for (uint32_t i = 0; block && (*used)->item.kind == DIDEROT_ITEM_VARIABLE && i < block->item.mention_count; i++)
            if (strcmp(block->item.mentions[i], (*used)->item.name) == 0)
                return true;
    return false;
}

ExitStatus compose_globals(Session *s, Composition *c, const Definition *expression, const char *before,
                           const char *after)
{
    if (compose_needs(s, c, expression))
        return EXIT_ERROR;
    const Definition *block = needs_initialize(s, c) ? s->parts[DIDEROT_ITEM_INITIALIZE] : NULL;
    if (block && compose_needs(s, c, block))
        return EXIT_ERROR;
    if (before) {
        compose_printf(c, "%s", before);
        compose_item(c, expression);
        compose_printf(c, "%s\n", after);
    }
    if (block)
        add_whole(c, block);
    return EXIT_OK;
}

static void add_creation(const Session *s, Composition *c, const char *call, const char *last)
{
    compose_printf(c, "%s { %s | i' in 0..%s };\n", s->dialect == 1 ? "initially" : "create_collection", call, last);
}

void compose_strand(const Session *s, Composition *c, const char *body, const char *last)
{
    if (body)
        compose_printf(c, "strand Line' (int n') { %s }\n", body);
    add_creation(s, c, "Line'(i')", last);
}

ExitStatus compose_program(Session *s, Composition *c)
{
    list_each (definition, s->definitions)
        if ((*definition)->is_in_program && add_definition(s, c, *definition))
            return EXIT_ERROR;
    for (int part = 0; part < PART_COUNT; part++)
        if (s->parts[part] && compose_needs(s, c, s->parts[part]))
            return EXIT_ERROR;
    for (int part = 0; part < PART_COUNT; part++)
        if (s->parts[part])
            add_whole(c, s->parts[part]);
        else if (part == DIDEROT_ITEM_STRAND)
            compose_printf(c, "strand Line' () { output int n' = 0; update { stabilize; } }\n");
    if (!s->parts[DIDEROT_ITEM_CREATION])
        add_creation(s, c, "Line'()", "0");
    return EXIT_OK;
}

static bool overrides_absent_constant(const Composition *c, const char *option)
{
    static const char start[] = "const=";
    if (strncmp(option, start, strlen(start)) != 0)
        return false;
    const char *name = option + strlen(start);
    const size_t length = strcspn(name, "=");
    list_each (used, c->used)
        if (strncmp((*used)->item.name, name, length) == 0 && !(*used)->item.name[length])
            return false;
    return true;
}

const char *const *composition_options(Session *s, const Composition *c)
{
    LIST(const char *) options = {0};
    for (const char *const *option = s->options; *option; option++)
        if (!overrides_absent_constant(c, *option))
            list_push(&s->scratch, options, *option);
    list_push(&s->scratch, options, NULL);
    return options.items;
}
