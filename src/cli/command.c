#include "cli/command.h"

#include <stdlib.h>
#include <string.h>

#include "api/internal.h"
#include "cli/job.h"
#include "cli/source.h"

bool is_help_flag(const char *word) { return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0; }

ExitStatus command_add_option(CommandLine *line, const char *word)
{
    if (word[1] != '-' && word[1] != 'C')
        return report_misuse(
            "unknown option '%s'; the engine's options start with two dashes, and a program's own come "
            "after its file",
            word);
    if (!job_is_first() && strncmp(word, "--stats=", strlen("--stats=")) == 0)
        return EXIT_OK;
    char *option = NULL;
    if (asprintf(&option, "%s%s", word[1] == 'C' ? "const=" : "", word + 2) < 0)
        return report_error("out of memory");
    line->options[line->option_count++] = option;
    return report_status(diderot_check_options((const char *[]){option, NULL}));
}

bool names_a_strand(const char *word)
{
    return word && strpbrk(word, "0123456789") && !word[strspn(word, "-0123456789, ")];
}

ExitStatus command_read_flag(CommandLine *line, const char *word)
{
    if (is_help_flag(word))
        line->wants_help = true;
    else if (line->like && strncmp(word, "--like=", strlen("--like=")) == 0)
        *line->like = word + strlen("--like=");
    else if (line->like && strcmp(word, "--like") == 0)
        return report_misuse("option 'like' needs a value: --like=FILE");
    else if (line->follow && strncmp(word, "--follow=", strlen("--follow=")) == 0)
        *line->follow = word + strlen("--follow=");
    else if (line->follow && strcmp(word, "--follow") == 0 && names_a_strand(*line->words))
        *line->follow = *line->words++;
    else if (line->follow && strcmp(word, "--follow") == 0)
        return report_misuse("option 'follow' needs a strand: --follow ROW,COL, or an id for a collection");
    else if (line->checkpoints && is_checkpoint_flag(word))
        return checkpoints_read_flag(line->checkpoints, word);
    else
        return command_add_option(line, word);
    return EXIT_OK;
}

ExitStatus command_next_operand(CommandLine *line, const char **operand)
{
    ExitStatus status = EXIT_OK;
    while (!status && *line->words && (*line->words)[0] == '-' && (*line->words)[1]) {
        const char *word = *line->words++;
        if (strcmp(word, "--") == 0)
            break;
        status = command_read_flag(line, word);
    }
    *operand = *line->words ? *line->words++ : NULL;
    return status;
}

ExitStatus command_all_operands(CommandLine *line, const char ***operands)
{
    *operands = (const char **)calloc(line->word_count + 1, sizeof **operands);
    if (!*operands)
        return report_error("out of memory");
    ExitStatus status = EXIT_OK;
    for (size_t count = 0; !status && *line->words; count++)
        status = command_next_operand(line, &(*operands)[count]);
    return status;
}

ExitStatus command_compile(CommandLine *line, const char *command, Launcher *launcher)
{
    const char *path = NULL;
    const ExitStatus status = command_next_operand(line, &path);
    if (status || line->wants_help)
        return status;
    if (!path)
        return report_misuse("'diderot %s' needs a program's file; see 'diderot --help'", command);
    snprintf(line->usage, sizeof line->usage, "diderot %s %s", command, path);
    launcher->command = line->usage;
    return source_compile(path, (const char *const *)line->options, &launcher->program);
}
