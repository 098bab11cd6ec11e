/* Defining and redefining. A definition is a formula: whatever uses it follows its latest form. */
#include <string.h>

#include "cli/repl/commands.h"

Definition *find_definition(const Session *s, const char *name)
{
    list_each (definition, s->definitions)
        if (strcmp((*definition)->item.name, name) == 0)
            return *definition;
    return NULL;
}

const char *function_head(Session *s, const Definition *function)
{
    return excerpt_string(s, (Excerpt){function->stream, function->base + function->item.begin,
                                       function->base + function->item.head_end});
}

static void take_out(Session *s, const Definition *definition)
{
    uint32_t kept = 0;
    list_each (other, s->definitions)
        if (*other != definition)
            s->definitions.items[kept++] = *other;
    s->definitions.count = kept;
}

/* A name that is not defined now is a builtin's, and stays so. A file's program means only its own names. */
static bool means_definition(const Session *s, const Definition *user, const char *name)
{
    const Definition *meant = find_definition(s, name);
    if (meant && user->item.name && strcmp(name, user->item.name) == 0 && is_builtin(name))
        return false;
    return meant && (meant->is_in_program || !s->is_checked);
}

static Definition *keep(Session *s, const Definition *entered)
{
    Arena *arena = &s->arena;
    Definition *kept = arena_copy(arena, entered, 1, sizeof *entered);
    diderot_internal_item *item = &kept->item;
    const char **mentions = arena_array(arena, const char *, item->mention_count);
    item->mention_count = 0;
    for (uint32_t i = 0; i < entered->item.mention_count; i++)
        if (means_definition(s, entered, item->mentions[i]))
            mentions[item->mention_count++] = find_definition(s, item->mentions[i])->item.name;
    diderot_internal_load *loads = arena_array(arena, diderot_internal_load, item->load_count);
    for (uint32_t i = 0; i < item->load_count; i++) {
        loads[i] = item->loads[i];
        loads[i].file = arena_printf(arena, "%s", loads[i].file);
    }
    item->mentions = mentions;
    item->loads = loads;
    item->name = item->name ? arena_printf(arena, "%s", item->name) : NULL;
    kept->is_in_program = s->is_reading_program;
    return kept;
}

static bool reaches(Session *s, Definition *user, const char *name)
{
    if (user->visit == s->visits)
        return user->is_dependent;
    user->visit = s->visits;
    user->is_dependent = false;
    for (uint32_t i = 0; i < user->item.mention_count && !user->is_dependent; i++) {
        Definition *used = find_definition(s, user->item.mentions[i]);
        user->is_dependent = strcmp(user->item.mentions[i], name) == 0 || (used && reaches(s, used, name));
    }
    return user->is_dependent;
}

static bool depends_on(Session *s, Definition *user, const char *name)
{
    s->visits++;
    return reaches(s, user, name);
}

/* ---- Checking ---- */

static bool awaits_initialize(const Session *s, const Composition *c)
{
    list_each (used, c->used)
        if ((*used)->item.lacks_value && (*used)->item.kind == DIDEROT_ITEM_VARIABLE)
            return s->is_reading_program && s->dialect == 2;
    return false;
}

static Excerpt first_word(const Definition *definition)
{
    const uint32_t begin = definition->base + definition->item.begin;
    return (Excerpt){definition->stream, begin,
                     begin + (uint32_t)strcspn(definition->stream->text.bytes + begin, " \t\n=")};
}

/* Checks a definition that is in the list, and notes its type. */
static ExitStatus check(Session *s, Definition *definition, bool is_quiet)
{
    const char *name = definition->item.name;
    const bool is_function = definition->item.kind == DIDEROT_ITEM_FUNCTION;
    const Definition use = {.item = {.mentions = &name, .mention_count = 1}};
    Composition c = compose_begin(s, &s->scratch);
    definition->is_broken = true;
    if (compose_globals(s, &c, &use, NULL, NULL))
        return EXIT_ERROR;
    const char *body =
        arena_printf(&s->scratch, "output int out' = 0; update { var it' = %s; stabilize; }", is_function ? "0" : name);
    compose_strand(s, &c, body, "0");
    diderot_internal_type type;
    diderot_diagnostics *diagnostics = NULL;
    const diderot_status status = diderot_internal_check(c.text.items, composition_options(s, &c), &type, &diagnostics);
    const bool is_deferred = status == DIDEROT_ERR_COMPILE && awaits_initialize(s, &c);
    if (!is_quiet && !is_deferred)
        show_diagnostics(s, &c, diagnostics, s->is_checked ? NULL : definition);
    diderot_diagnostics_free(diagnostics);
    definition->is_broken = status && !is_deferred;
    definition->type = status || is_function ? NULL : arena_printf(&s->arena, "%s", type.text);
    if (status == DIDEROT_ERR_COMPILE)
        return is_deferred ? EXIT_OK : EXIT_ERROR;
    return show_failure(&c, status);
}

static void show_names(const char *verb, const Definitions *named, const char *end)
{
    enum { MOST_NAMES = 8 };
    for (uint32_t i = 0; i < named->count && i < MOST_NAMES; i++)
        printf("%s%s", i ? ", " : verb, named->items[i]->item.name);
    if (named->count > MOST_NAMES)
        printf(" and %u more", named->count - MOST_NAMES);
    if (named->count)
        puts(end);
}

/* Tells what became of whatever uses the name. While its type stays the same, nothing can break. */
static void revisit_users(Session *s, const char *name, bool has_same_type)
{
    Definitions users = {0};
    s->visits++;
    list_each (user, s->definitions)
        if (reaches(s, *user, name))
            list_push(&s->scratch, users, *user);
    bool is_in_program = false;
    for (int part = 0; part < PART_COUNT; part++)
        is_in_program |= s->parts[part] && reaches(s, s->parts[part], name);

    Definitions following = {0};
    Definitions broken = {0};
    list_each (user, users) {
        if (!has_same_type || (*user)->is_broken)
            check(s, *user, true);
        Definitions *outcome = (*user)->is_broken ? &broken : &following;
        list_push(&s->scratch, *outcome, *user);
    }
    show_names("  also changes ", &following, "");
    show_names("  breaks ", &broken, " for now; enter a name to see why");
    if (is_in_program)
        puts("  also changes the program, which will start afresh");
}

void forget(Session *s, Definition *definition)
{
    take_out(s, definition);
    revisit_users(s, definition->item.name, false);
}

/* ---- Defining ---- */

/* `x = 3` keeps an input an input and a const a const. */
static void make_declaration(Session *s, Definition *fresh, const Definition *old)
{
    const bool keeps_kind =
        old && old->type && (old->item.kind == DIDEROT_ITEM_INPUT || old->item.kind == DIDEROT_ITEM_CONST);
    fresh->item.kind = keeps_kind ? old->item.kind : DIDEROT_ITEM_VARIABLE;
    fresh->prefix = "var ";
    if (keeps_kind) {
        fresh->prefix =
            arena_printf(&s->arena, "%s %s ", old->item.kind == DIDEROT_ITEM_INPUT ? "input" : "const", old->type);
        fresh->item.has_written_type = true;
    }
}

static bool has_type(const Definition *definition, const char *type)
{
    return definition && definition->type && strcmp(definition->type, type) == 0;
}

static bool lacks_input(Session *s, Definition *user)
{
    list_each (input, s->definitions)
        if ((*input)->item.kind == DIDEROT_ITEM_INPUT && (*input)->item.lacks_value && !(*input)->setting &&
            (*input == user || depends_on(s, user, (*input)->item.name)))
            return true;
    return false;
}

ExitStatus show_definition(Session *s, Definition *definition)
{
    const char *name = definition->item.name;
    if (definition->item.kind == DIDEROT_ITEM_FUNCTION && !definition->is_broken) {
        show_heading(NULL, function_head(s, definition));
        putchar('\n');
        return EXIT_OK;
    }
    if (definition->type && lacks_input(s, definition)) {
        show_heading(name, definition->type);
        puts(definition->item.lacks_value ? ", an input with no value yet" : ", waiting for an input");
        return EXIT_OK;
    }
    if (definition->is_broken && check(s, definition, false))
        return EXIT_ERROR;
    const Definition use = {
        .item = {DIDEROT_ITEM_EXPRESSION, .mentions = &name, .mention_count = 1},
        .prefix = name,
    };
    return show_expression(s, &use, name);
}

ExitStatus define(Session *s, const Definition *entered)
{
    Definition *fresh = keep(s, entered);
    const char *name = fresh->item.name;
    Definition *old = find_definition(s, name);
    const bool is_assignment = fresh->item.kind == DIDEROT_ITEM_ASSIGNMENT;
    if (old && depends_on(s, fresh, name))
        return complain_at(first_word(fresh),
                           "'%s' would depend on itself; a definition is a formula, so give the new one another name",
                           name);
    if (is_assignment)
        make_declaration(s, fresh, old);
    if (old && s->is_reading_program && fresh->item.kind == DIDEROT_ITEM_INPUT)
        fresh->setting = old->setting;
    fresh->is_in_program |= old && old->is_in_program;

    Definitions before = {0};
    list_each (other, s->definitions)
        list_push(&s->scratch, before, *other);
    take_out(s, old);
    list_push(&s->arena, s->definitions, fresh);
    ExitStatus status = check(s, fresh, false);
    if (!status && is_assignment && has_type(old, "real") && has_type(fresh, "int")) {
        fresh->prefix = "real ";
        status = check(s, fresh, false);
    }
    if (!status && !s->is_reading_program)
        status = show_definition(s, fresh);
    if (status) {
        s->definitions.count = 0;
        list_each (other, before)
            list_push(&s->arena, s->definitions, *other);
        return status;
    }
    if (!s->is_reading_program)
        revisit_users(s, name, fresh->type && has_type(old, fresh->type) && old->item.kind != DIDEROT_ITEM_CONST);
    s->running.has_new_inputs |= old && old->setting;
    return EXIT_OK;
}

/* ---- The parts of a program ---- */

void begin_program(Session *s, int dialect)
{
    list_each (definition, s->definitions)
        (*definition)->is_in_program = false;
    memset((void *)s->parts, 0, sizeof s->parts);
    if (dialect != s->dialect)
        printf("the session is now in dialect %d\n", dialect);
    s->dialect = dialect;
    s->is_reading_program = true;
}

/* Errors in the other parts do not count against this one, since they may be entered again next. */
static ExitStatus check_part(Session *s, const Definition *part, bool *is_sound)
{
    Composition c = compose_begin(s, &s->scratch);
    if (compose_program(s, &c))
        return EXIT_ERROR;
    diderot_internal_type unwanted;
    diderot_diagnostics *diagnostics = NULL;
    *is_sound = !diderot_internal_check(c.text.items, composition_options(s, &c), &unwanted, &diagnostics);
    const bool is_wrong = blames_user(&c, diagnostics, part);
    if (*is_sound || is_wrong || (s->parts[DIDEROT_ITEM_CREATION] && blames_user(&c, diagnostics, NULL)))
        show_diagnostics(s, &c, diagnostics, s->is_checked ? NULL : part);
    diderot_diagnostics_free(diagnostics);
    return is_wrong ? EXIT_ERROR : EXIT_OK;
}

ExitStatus define_part(Session *s, const Definition *entered)
{
    Definition *fresh = keep(s, entered);
    const diderot_internal_item_kind kind = fresh->item.kind;
    const Definition *strand = s->parts[DIDEROT_ITEM_STRAND];
    const bool was_reading = s->is_reading_program;
    s->is_reading_program &= kind != DIDEROT_ITEM_CREATION;
    if (kind > DIDEROT_ITEM_STRAND && !strand)
        return complain_at(first_word(fresh), "this belongs to a strand, and none is defined");
    Definition *before[PART_COUNT];
    memcpy((void *)before, (void *)s->parts, sizeof before);
    if (kind == DIDEROT_ITEM_STRAND && strand &&
        (!fresh->item.name || strcmp(strand->item.name, fresh->item.name) != 0))
        for (int part = DIDEROT_ITEM_STRAND; part < PART_COUNT; part++)
            s->parts[part] = NULL;
    s->parts[kind] = fresh;
    bool is_sound = false;
    if (check_part(s, fresh, &is_sound)) {
        memcpy((void *)s->parts, (void *)before, sizeof before);
        return EXIT_ERROR;
    }
    list_each (definition, s->definitions)
        if (is_sound && kind == DIDEROT_ITEM_CREATION && ((*definition)->is_broken || !(*definition)->type))
            check(s, *definition, true);
    if (s->parts[DIDEROT_ITEM_CREATION])
        return is_sound ? announce_program(s) : EXIT_ERROR;
    if (!was_reading && kind == DIDEROT_ITEM_STRAND)
        printf("strand %s; now say which to create, as in '%s { %s(i) | i in 0..9 }'\n", fresh->item.name,
               s->dialect == 1 ? "initially" : "create_array", fresh->item.name);
    return EXIT_OK;
}
