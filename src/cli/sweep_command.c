/* `diderot sweep`. */
#include <diderot/sweep.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/internal.h"
#include "cli/command.h"
#include "cli/interrupt.h"
#include "cli/progress.h"

static const char help[] =
    "usage: diderot sweep [options] FILE [-INPUT VALUE...]... [sweep options]\n"
    "\n"
    "Runs a program on every combination of its inputs' values. The last input varies fastest.\n"
    "Run the same command again to go on after an interruption.\n"
    "\n"
    "Values:\n"
    "  -iso 300                 one value for all cases\n"
    "  -iso 100 200 400         a list; also 100,200,400\n"
    "  -iso 100:400:50          a range with a step, both ends included; 1:8 steps by 1\n"
    "  -iso 100:400/7           a range with 7 values\n"
    "  -eye 9,0,0 0,9,0         vectors, in which any number may be a range\n"
    "  -vol scans/*.nrrd        files or strings, one to a word\n"
    "\n"
    "Sweep options:\n"
    "  -o, --output FOLDER      where the files, index.csv and sheet.png go (default: sweep)\n"
    "  --cases FILE             a CSV table with a column for each input and a row for each case\n"
    "  --format EXTENSION       of the outputs' files, such as png (default: nrrd)\n"
    "  --sheet OUTPUT|off       what the contact sheet shows (default: the first picture)\n"
    "  -l, --limit N            stop each case after N steps\n"
    "\n"
    "'diderot run FILE --help' lists a program's inputs, and 'diderot --help' the options before FILE.\n";

typedef enum { OUTPUT, CASES, FORMAT, SHEET, LIMIT, OPTION_COUNT } SweepOption;

static const char *const spellings[OPTION_COUNT][2] = {
    [OUTPUT] = {"--output", "-o"}, [CASES] = {"--cases"},       [FORMAT] = {"--format"},
    [SHEET] = {"--sheet"},         [LIMIT] = {"--limit", "-l"},
};

enum { MOST_ERRORS_SHOWN = 5, LOG_SECONDS = 10 };

typedef struct {
    const diderot_program *program;
    diderot_sweep *sweep;
    const char *values[OPTION_COUNT];
    ProgressBar bar;
    bool has_begun;
    size_t done_before;
    double logged_at;
} Sweeping;

/* ---- The command line ---- */

static const diderot_variable *input_of(const Sweeping *s, const char *word)
{
    for (size_t i = 0; *word == '-' && i < diderot_program_input_count(s->program); i++)
        if (strcmp(diderot_program_input(s->program, i)->name, word + 1) == 0)
            return diderot_program_input(s->program, i);
    return NULL;
}

/* A word with a dash is a value only if it starts like a number, or if nothing else could be meant. */
static size_t count_values(const Sweeping *s, const diderot_variable *input, const char *const *words)
{
    size_t count = input->kind == DIDEROT_KIND_STRING && words[0] ? 1 : 0;
    for (; words[count] && !input_of(s, words[count]); count++) {
        const char *word = words[count];
        if (word[0] == '-' && word[1] && !strchr("0123456789.", word[1]) && strncmp(word, "-inf", 4) != 0)
            break;
    }
    return count;
}

static ExitStatus report_unknown(const Sweeping *s, const char *word)
{
    if (strncmp(word, "--", 2) == 0 && !diderot_check_options((const char *[]){word + 2, NULL}))
        return report_misuse("'%s' must come before the program's file", word);
    const size_t inputs = diderot_program_input_count(s->program);
    const char **names = (const char **)calloc(inputs + OPTION_COUNT, sizeof *names);
    if (!names)
        return report_error("out of memory");
    for (size_t i = 0; i < inputs + OPTION_COUNT; i++)
        names[i] = i < inputs ? diderot_program_input(s->program, i)->name : spellings[i - inputs][0] + 2;
    const char *meant = diderot_internal_near_miss(word + strspn(word, "-"), names, inputs + OPTION_COUNT);
    bool is_input = true;
    for (SweepOption option = 0; option < OPTION_COUNT; option++)
        is_input &= meant != spellings[option][0] + 2;
    free((void *)names);
    if (meant)
        return report_misuse("unknown option '%s'; did you mean '%s%s'?", word, is_input ? "-" : "--", meant);
    return report_misuse("expected -INPUT or an option, found '%s'; see 'diderot sweep --help'", word);
}

/* Takes `--NAME VALUE` or `--NAME=VALUE`, and moves past it. */
static ExitStatus read_option(Sweeping *s, const char *const **words)
{
    const char *word = *(*words)++;
    const size_t length = strcspn(word, "=");
    for (SweepOption option = 0; option < OPTION_COUNT; option++) {
        const char *name = spellings[option][0], *letter = spellings[option][1];
        if ((strncmp(word, name, length) != 0 || name[length]) && !(letter && strcmp(word, letter) == 0))
            continue;
        if (!word[length] && !**words)
            return report_misuse("%s needs a value", word);
        s->values[option] = word[length] ? word + length + 1 : *(*words)++;
        return option == CASES ? report_status(diderot_sweep_read_table(s->sweep, s->values[option])) : EXIT_OK;
    }
    return report_unknown(s, word);
}

static ExitStatus read_words(Sweeping *s, const char *const *words, bool *wants_help)
{
    ExitStatus status = EXIT_OK;
    while (*words && !status && !*wants_help) {
        const diderot_variable *input = input_of(s, *words);
        if (input) {
            const size_t count = count_values(s, input, words + 1);
            status = report_status(diderot_sweep_vary(s->sweep, input->name, count, words + 1));
            words += 1 + count;
        } else if (is_help_flag(*words)) {
            *wants_help = true;
        } else {
            status = read_option(s, &words);
        }
    }
    return status;
}

static ExitStatus open_folder(const Sweeping *s)
{
    char *settings[OPTION_COUNT] = {0};
    size_t count = 0;
    bool is_made = true;
    for (SweepOption option = FORMAT; option < OPTION_COUNT && is_made; option++) {
        if (s->values[option]) {
            is_made = asprintf(&settings[count], "%s=%s", option == LIMIT ? "steps" : spellings[option][0] + 2,
                               s->values[option]) >= 0;
            count += is_made;
        }
    }
    const ExitStatus status =
        is_made ? report_status(diderot_sweep_open(s->sweep, s->values[OUTPUT], (const char *const *)settings))
                : report_error("out of memory");
    for (size_t i = 0; i < count; i++)
        free(settings[i]);
    return status;
}

/* ---- Running ---- */

/* A bar on a terminal, and a line now and then in a log. */
static void on_progress(void *context, size_t finished, size_t failed)
{
    Sweeping *s = context;
    const size_t count = diderot_sweep_case_count(s->sweep);
    const double now = diderot_internal_seconds();
    if (interrupt_is_pending())
        diderot_sweep_cancel(s->sweep);
    if (!s->has_begun) {
        s->has_begun = true;
        s->done_before = finished;
        s->logged_at = now;
        if (finished)
            report_news("%zu of %zu cases were already done", finished, count);
    }
    if (finished == s->done_before && !s->bar.is_enabled)
        return;
    char note[96];
    int used = snprintf(note, sizeof note, "%zu/%zu cases", finished, count);
    if (failed)
        used += snprintf(note + used, sizeof note - (size_t)used, ", %zu failed", failed);
    if (finished > s->done_before)
        snprintf(note + used, sizeof note - (size_t)used, ", %.0f s left",
                 (now - s->bar.began) * (double)(count - finished) / (double)(finished - s->done_before));
    progress_show_note(&s->bar, (double)finished / (double)count, note);
    if (!s->bar.is_enabled && now - s->logged_at >= LOG_SECONDS) {
        s->logged_at = now;
        report_news("%s", note);
    }
}

static ExitStatus summarize(const Sweeping *s)
{
    const size_t count = diderot_sweep_case_count(s->sweep);
    size_t done = 0, failed = 0, warned = 0, shown = 0;
    const char *last_error = "";
    for (size_t number = 0; number < count; number++) {
        const diderot_case *about = diderot_sweep_case(s->sweep, number);
        done += about->status == DIDEROT_CASE_OK;
        failed += about->status == DIDEROT_CASE_FAILED;
        if (*about->warning && !warned++)
            report_library_warning(about->warning, strlen(about->warning));
        if (*about->error && strcmp(about->error, last_error) != 0 && shown++ < MOST_ERRORS_SHOWN) {
            report_news("case %zu failed: %s", number, about->error);
            last_error = about->error;
        }
    }
    const char *folder = s->values[OUTPUT], *sheet = diderot_sweep_sheet(s->sweep, 0);
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    printf("%zu of %zu cases done", done, count);
    if (failed)
        printf(", %zu failed", failed);
    if (warned)
        printf(", %zu with warnings", warned);
    printf(": %s%sindex.csv", folder, slash);
    if (sheet)
        printf(", %s%s%s%s", folder, slash, sheet, diderot_sweep_sheet(s->sweep, 1) ? " and on" : "");
    printf("\n");
    return report_flush() || done < count ? EXIT_ERROR : EXIT_OK;
}

static ExitStatus run(Sweeping *s)
{
    interrupt_catch(NULL);
    progress_begin(&s->bar);
    const diderot_status status = diderot_sweep_run(s->sweep, on_progress, s);
    progress_clear(&s->bar);
    interrupt_release();
    if (status == DIDEROT_CANCELLED)
        report_news("interrupted; the same command goes on from here");
    return status && status != DIDEROT_CANCELLED ? report_status(status) : summarize(s);
}

ExitStatus sweep_command(CommandLine *line)
{
    Launcher launcher = {0};
    ExitStatus status = command_compile(line, "sweep", &launcher);
    Sweeping s = {.program = launcher.program, .values[OUTPUT] = "sweep"};
    if (launcher.program)
        status = report_status(diderot_sweep_new(launcher.program, NULL, &s.sweep));
    if (s.sweep)
        status = read_words(&s, line->words, &line->wants_help);
    if (!status && line->wants_help)
        fputs(help, stdout);
    else if (!status)
        status = open_folder(&s);
    if (!status && !line->wants_help)
        status = run(&s);
    line->wants_help = false;
    diderot_sweep_free(s.sweep);
    diderot_program_free(launcher.program);
    interrupt_deliver();
    return status;
}
