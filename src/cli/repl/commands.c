#include "cli/repl/commands.h"

#include <stdlib.h>
#include <string.h>

#include "base/spelling.h"

Excerpt take_word(Excerpt *rest)
{
    const char *text = rest->stream->text.bytes;
    Excerpt word = {rest->stream, rest->begin, rest->begin};
    while (word.end < rest->end && !strchr(" \t", text[word.end]))
        word.end++;
    for (rest->begin = word.end; rest->begin < rest->end && strchr(" \t", text[rest->begin]);)
        rest->begin++;
    return word;
}

const char *excerpt_path(Session *s, Excerpt excerpt)
{
    const char *text = excerpt.stream->text.bytes;
    if (excerpt.end - excerpt.begin >= 2 && strchr("\"'", text[excerpt.begin]) &&
        text[excerpt.end - 1] == text[excerpt.begin])
        excerpt = (Excerpt){excerpt.stream, excerpt.begin + 1, excerpt.end - 1};
    const char *path = excerpt_string(s, excerpt);
    const char *home = getenv("HOME");
    return home && strncmp(path, "~/", 2) == 0 ? arena_printf(&s->scratch, "%s%s", home, path + 1) : path;
}

static ExitStatus type_action(Session *s, Excerpt operand)
{
    const Definition *named = find_definition(s, excerpt_string(s, operand));
    const diderot_variable *output = named ? NULL : find_output_variable(s, excerpt_string(s, operand));
    Definition expression;
    diderot_internal_type type;
    if (named && named->item.kind == DIDEROT_ITEM_FUNCTION)
        show_heading(NULL, function_head(s, named));
    else if (output)
        show_heading(NULL, output->type);
    else if (read_expression(s, operand, &expression) || find_type(s, &expression, &type))
        return EXIT_ERROR;
    else
        show_heading(NULL, type.text);
    putchar('\n');
    return EXIT_OK;
}

static ExitStatus time_action(Session *s, Excerpt operand)
{
    Excerpt rest = operand;
    const Excerpt word = take_word(&rest);
    const char *first = operand.stream->text.bytes + word.begin;
    const ReplCommand *command = *first == ':' ? find_command(first + 1, word.end - word.begin - 1) : NULL;
    if (command && command->perform == time_action)
        return complain_at(word, "this line is being timed already");
    const double began = diderot_internal_seconds();
    const ExitStatus status = *first == ':' ? perform_command(s, operand) : perform_text(s, operand);
    printf("took %.1f ms\n", 1000 * (diderot_internal_seconds() - began));
    return status;
}

static ExitStatus quit_action(Session *s, Excerpt operand)
{
    (void)operand;
    s->wants_to_quit = true;
    return EXIT_OK;
}

const ReplCommand repl_commands[] = {
    {"load", "FILE", TAKES_FILE, load_action, "read an image, a program, or a script of lines like these",
     "An image becomes `img`, with a smooth field `F` over it and its middle at `centre`.\n"
     "A program's globals become definitions, which expressions can use and you can change."},
    {"show", "[EXPRESSION]", TAKES_NAMES, show_action, "draw a field, an image or an output",
     "A volume is cut across z, through its middle. After the expression may come:\n"
     "  x=V, y=V or z=V   where to cut instead, in world space; for an output, an index\n"
     "  x=A..B            the stretch of an axis to draw\n"
     "  range=A..B        the values to draw as black and white\n"
     "A vector of three is drawn as red, green and blue, and any other tensor by its norm."},
    {"type", "EXPRESSION", TAKES_NAMES, type_action, "show its type, and compute nothing"},
    {"list", "[NAME]", TAKES_NAMES, list_action, "show the definitions and the program, or one definition"},
    {"forget", "NAME", TAKES_NAMES, forget_action, "drop a definition"},
    {"inputs", "", TAKES_NOTHING, inputs_action, "list the inputs and their values"},
    {"set", "INPUT VALUE", TAKES_NAME_AND_FILE, set_action, "set an input, to numbers, text or a file",
     "Nothing is compiled again. The next :step or :run begins afresh."},
    {"start", "", TAKES_NOTHING, start_action, "create the program's strands afresh"},
    {"step", "[N]", TAKES_NOTHING, step_action, "run one step, or N"},
    {"run", "", TAKES_NOTHING, run_action, "run to the end; Ctrl-C pauses"},
    {"strand", "INDEX...", TAKES_NOTHING, strand_action, "show the whole state of one strand",
     "For a grid, give a value of each iterator. A collection's live strands are numbered from 0."},
    {"follow", "INDEX...", TAKES_NOTHING, follow_action, "replay one strand, with its state and probes at each step",
     "For a grid, give a value of each iterator; for a collection, an id, in order of creation from 0.\n"
     "A run in progress is left as it is."},
    {"save", "[OUTPUT] [FILE]", TAKES_NAME_AND_FILE, save_action, "write outputs, or the session to FILE.diderot",
     "The extension picks the format. By itself, :save writes each output as NAME.nrrd."},
    {"time", "LINE", TAKES_NAMES, time_action, "perform a line or a command, and tell how long it took"},
    {"ein", "[EXPRESSION]", TAKES_NAMES, ein_action, "show it, or the program, in index notation"},
    {"asm", "[EXPRESSION]", TAKES_NAMES, asm_action, "show its machine code, or the program's"},
    {"help", "[NAME]", TAKES_TOPIC, help_action, "explain a command, builtin, operator or kernel",
     "Also ':help builtins', ':help kernels' and ':help symbols'."},
    {"quit", "", TAKES_NOTHING, quit_action, "leave; so does Ctrl-D"},
    {0},
};

const ReplCommand *find_command(const char *name, size_t length)
{
    const ReplCommand *found = NULL;
    size_t count = 0;
    for (const ReplCommand *command = repl_commands; command->name; command++) {
        if (strncmp(command->name, name, length) != 0)
            continue;
        if (!command->name[length])
            return command;
        found = command;
        count++;
    }
    return count == 1 ? found : NULL;
}

static ExitStatus complain_of_unknown(Excerpt word, const char *name)
{
    NearMiss search = {.wanted = name};
    Text longer = {0};
    for (const ReplCommand *command = repl_commands; command->name; command++) {
        near_miss_offer(&search, command->name);
        if (*name && strncmp(command->name, name, strlen(name)) == 0)
            text_printf(&longer, "%s:%s", longer.length ? ", " : "", command->name);
    }
    if (longer.length)
        complain_at(word, "':%s' could be any of %s", name, text_string(&longer));
    else if (search.best)
        complain_at(word, "unknown command ':%s'; did you mean ':%s'?", name, search.best);
    else
        complain_at(word, "unknown command ':%s'; ':help' lists them", name);
    text_free(&longer);
    return EXIT_ERROR;
}

ExitStatus perform_command(Session *s, Excerpt line)
{
    const Excerpt word = take_word(&line);
    const char *name = excerpt_string(s, word) + 1;
    const ReplCommand *command = find_command(name, strlen(name));
    if (!command)
        return complain_of_unknown(word, name);
    const bool has_operand = line.begin < line.end;
    if (has_operand && !*command->operands)
        return complain_at(line, "':%s' takes nothing after it", command->name);
    if (!has_operand && *command->operands && *command->operands != '[')
        return complain_at(word, "expected ':%s %s'", command->name, command->operands);
    return command->perform(s, line);
}
