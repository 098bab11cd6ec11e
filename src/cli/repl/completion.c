#include "cli/repl/completion.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "cli/repl/commands.h"

static bool starts_with(const char *text, const char *start) { return strncmp(text, start, strlen(start)) == 0; }

static void offer(Completion *c, const char *text, const char *label)
{
    list_each (choice, c->choices)
        if (strcmp(choice->label, label) == 0)
            return;
    list_push(c->arena, c->choices, (Choice){text, label});
}

static void offer_name(void *completion, const char *name, size_t length)
{
    Completion *c = completion;
    const char *copy = arena_string(c->arena, name, length);
    if (starts_with(copy, c->word))
        offer(c, copy, copy);
}

static void offer_string(Completion *c, const char *name) { offer_name(c, name, strlen(name)); }

static void offer_symbols(Completion *c)
{
    c->are_symbols = true;
    for (const SymbolName *row = symbol_names; row->name; row++) {
        if (strcmp(row->name, c->word) == 0) {
            c->choices.count = 0;
            offer(c, row->symbol, row->name);
            return;
        }
        if (starts_with(row->name, c->word))
            offer(c, row->symbol, arena_printf(c->arena, "%s %s", row->name, row->symbol));
    }
}

static void offer_commands(Completion *c)
{
    for (const ReplCommand *command = repl_commands; command->name; command++) {
        const char *name = arena_printf(c->arena, ":%s", command->name);
        if (starts_with(name, c->word))
            offer(c, arena_printf(c->arena, "%s%s", name, *command->operands ? " " : ""), name);
    }
}

/* `closer` follows the name of a file that is no folder. */
static void offer_files(Completion *c, const char *closer)
{
    const char *slash = strrchr(c->word, '/');
    const char *start = slash ? slash + 1 : c->word;
    const char *folder = arena_string(c->arena, c->word, (size_t)(start - c->word));
    const char *home = getenv("HOME");
    const bool is_at_home = home && !*closer && starts_with(folder, "~/");
    const char *path = arena_printf(c->arena, "%s%s.", is_at_home ? home : "", folder + is_at_home);
    DIR *listing = opendir(path);
    for (const struct dirent *entry = NULL; listing && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (!starts_with(name, start) || (*name == '.' && *start != '.'))
            continue;
        struct stat about;
        const bool is_folder = stat(arena_printf(c->arena, "%s/%s", path, name), &about) == 0 && S_ISDIR(about.st_mode);
        list_push(c->arena, c->choices,
                  (Choice){arena_printf(c->arena, "%s%s%s", folder, name, is_folder ? "/" : closer),
                           arena_printf(c->arena, "%s%s", name, is_folder ? "/" : "")});
    }
    if (listing)
        closedir(listing);
}

static void offer_own_names(const Session *s, Completion *c)
{
    list_each (definition, s->definitions)
        offer_string(c, (*definition)->item.name);
    for (size_t i = 0; i < diderot_program_output_count(s->running.program); i++)
        offer_string(c, diderot_program_output(s->running.program, i)->name);
}

/* Where the name that ends the line begins. Greek letters start with the bytes CE and CF. */
static const char *last_name(const char *line)
{
    const char *at = line + strlen(line);
    for (;;) {
        const unsigned char byte = at > line ? (unsigned char)at[-1] : ' ';
        if (((byte | 0x20U) >= 'a' && (byte | 0x20U) <= 'z') || (byte >= '0' && byte <= '9') || byte == '_' ||
            byte == '\'')
            at--;
        else if (at - line >= 2 && ((unsigned char)at[-2] & 0xFEU) == 0xCE)
            at -= 2;
        else
            return at;
    }
}

/* Just after the quote of a string that is still open, or NULL. */
static const char *open_string(const char *line)
{
    const char *open = NULL;
    for (const char *at = line; *at; at++) {
        if (*at == '"')
            open = open ? NULL : at + 1;
        else if (open && *at == '\\' && at[1])
            at++;
    }
    return open;
}

static void offer_expression_words(const Session *s, Completion *c, const char *line)
{
    c->word = last_name(line);
    if (c->word > line && c->word[-1] == '\\') {
        c->word--;
        offer_symbols(c);
        return;
    }
    offer_own_names(s, c);
    if (*c->word)
        visit_language_names(offer_name, c);
}

static void offer_operands(const Session *s, Completion *c, const ReplCommand *command, const char *operand)
{
    const char *space = strchr(operand, ' ');
    c->word = operand;
    if (command->takes == TAKES_FILE || (command->takes == TAKES_NAME_AND_FILE && space)) {
        c->word = command->takes == TAKES_FILE ? operand : space + strspn(space, " ");
        offer_files(c, "");
    } else if (command->takes == TAKES_NAME_AND_FILE) {
        offer_own_names(s, c);
        if (!c->choices.count)
            offer_files(c, "");
    } else if (*operand == ':') {
        offer_commands(c);
    } else if (command->takes != TAKES_NOTHING) {
        offer_expression_words(s, c, operand);
        static const char *const topics[] = {"builtins", "kernels", "symbols"};
        for (size_t i = 0; command->takes == TAKES_TOPIC && !c->are_symbols && i < COUNT_OF(topics); i++)
            offer_string(c, topics[i]);
    }
}

static int compare_choices(const void *a, const void *b)
{
    return strcmp(((const Choice *)a)->label, ((const Choice *)b)->label);
}

Completion complete(Session *s, const char *line)
{
    line = strrchr(line, '\n') ? strrchr(line, '\n') + 1 : line;
    line += strspn(line, " ");
    Completion c = {&s->scratch, line};
    const size_t length = strcspn(line, " ");
    const ReplCommand *command = *line == ':' ? find_command(line + 1, length - 1) : NULL;
    if (open_string(line)) {
        c.word = open_string(line);
        offer_files(&c, "\"");
    } else if (*line == ':' && !line[length]) {
        offer_commands(&c);
    } else if (command) {
        offer_operands(s, &c, command, line + length + strspn(line + length, " "));
    } else {
        offer_expression_words(s, &c, line);
    }
    if (c.choices.count)
        qsort(c.choices.items, c.choices.count, sizeof(Choice), compare_choices);
    return c;
}
