/* Running the user's program. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/spelling.h"
#include "cli/flags.h"
#include "cli/progress.h"
#include "cli/repl/commands.h"
#include "cli/repl/screen.h"

void running_free(Running *running)
{
    diderot_world_free(running->world);
    diderot_program_free(running->program);
    arena_free(&running->arena);
    *running = (Running){0};
}

static void drop_world(Running *running)
{
    diderot_world_free(running->world);
    running->world = NULL;
}

ExitStatus prepare_program(Session *s)
{
    if (!s->parts[DIDEROT_ITEM_CREATION])
        return report_error(s->parts[DIDEROT_ITEM_STRAND] ? "the program does not say yet which strands to create"
                                                          : "there is no program; enter one, or ':load FILE.diderot'");
    Running *running = &s->running;
    Composition now = compose_begin(s, &s->scratch);
    if (compose_program(s, &now))
        return EXIT_ERROR;
    if (running->program && strcmp(now.text.items, running->source.text.items) == 0)
        return EXIT_OK;
    diderot_program *program = NULL;
    if (compile(s, &now, NULL, &program))
        return EXIT_ERROR;
    diderot_internal_keep_state(program);
    running_free(running);
    running->program = program;
    running->arena.out_of_memory = &s->out_of_memory;
    running->source = compose_begin(s, &running->arena);
    return compose_program(s, &running->source);
}

ExitStatus announce_program(Session *s)
{
    if (prepare_program(s))
        return EXIT_ERROR;
    const diderot_program *program = s->running.program;
    const size_t inputs = diderot_program_input_count(program);
    printf("program of strand %s, with %zu input%s; it computes", s->parts[DIDEROT_ITEM_STRAND]->item.name, inputs,
           inputs == 1 ? "" : "s");
    for (size_t i = 0; i < diderot_program_output_count(program); i++) {
        const diderot_variable *output = diderot_program_output(program, i);
        fputs(i ? ", " : " ", stdout);
        show_heading(output->name, output->type);
    }
    putchar('\n');
    for (size_t i = 0; i < inputs; i++) {
        const diderot_variable *input = diderot_program_input(program, i);
        if (!input->default_text && !find_definition(s, input->name)->setting)
            printf("  it needs ':set %s %s'\n", input->name, input_takes_file(input) ? "FILE" : "VALUE");
    }
    return EXIT_OK;
}

/* ---- Inputs ---- */

/* A program of just these inputs, through which to ask about them and try values. */
static ExitStatus compile_inputs(Session *s, const Definition *only, Composition *c, diderot_program **program)
{
    *c = compose_begin(s, &s->scratch);
    list_each (input, s->definitions) {
        const Definition use = {.item = {.mentions = &(*input)->item.name, .mention_count = 1}};
        const bool is_wanted =
            only ? *input == only : (*input)->item.kind == DIDEROT_ITEM_INPUT && !(*input)->is_broken;
        if (is_wanted && compose_needs(s, c, &use))
            return EXIT_ERROR;
    }
    compose_strand(s, c, "output int out' = 0; update { stabilize; }", "0");
    return compile(s, c, NULL, program);
}

ExitStatus inputs_action(Session *s, Excerpt operand)
{
    (void)operand;
    Composition c;
    diderot_program *program = NULL;
    if (compile_inputs(s, NULL, &c, &program))
        return EXIT_ERROR;
    for (size_t i = 0; i < diderot_program_input_count(program); i++) {
        const diderot_variable *input = diderot_program_input(program, i);
        const char *setting = find_definition(s, input->name)->setting;
        const char *value = setting ? setting : input->default_file ? input->default_file : input->default_text;
        const int column = show_heading(input->name, input->type) + 3 + text_columns(value ? value : "(not set)");
        fputs(value ? " = " : "   ", stdout);
        show_safely(value ? value : "(not set)");
        if (input->description && *input->description) {
            printf("%*s// ", column < 38 ? 40 - column : 2, "");
            show_safely(input->description);
        }
        putchar('\n');
    }
    if (!diderot_program_input_count(program))
        puts("there are no inputs");
    diderot_program_free(program);
    return EXIT_OK;
}

static ExitStatus complain_of_input(Session *s, Excerpt at)
{
    const char *name = excerpt_string(s, at);
    NearMiss search = {.wanted = name};
    list_each (input, s->definitions)
        if ((*input)->item.kind == DIDEROT_ITEM_INPUT)
            near_miss_offer(&search, (*input)->item.name);
    if (find_definition(s, name))
        return complain_at(at, "'%s' is not an input; redefine it with '%s = ...'", name, name);
    if (search.best)
        return complain_at(at, "there is no input '%s'; did you mean '%s'?", name, search.best);
    return complain_at(at, "there is no input '%s'; ':inputs' lists them", name);
}

ExitStatus set_action(Session *s, Excerpt operand)
{
    Excerpt name = take_word(&operand);
    const char *text = name.stream->text.bytes;
    const char *equals = memchr(text + name.begin, '=', name.end - name.begin);
    if (equals && equals > text + name.begin)
        operand.begin = name.end = (uint32_t)(equals - text);
    Definition *input = find_definition(s, excerpt_string(s, name));
    if (!input || input->item.kind != DIDEROT_ITEM_INPUT)
        return complain_of_input(s, name);
    if (operand.begin < operand.end && text[operand.begin] == '=')
        for (operand.begin++; operand.begin < operand.end && strchr(" \t", text[operand.begin]);)
            operand.begin++;
    if (operand.begin == operand.end)
        return complain_at(name, "expected a value after the input's name");

    const char *before = input->setting;
    input->setting = arena_printf(&s->arena, "%s", excerpt_path(s, operand));
    Composition c;
    diderot_program *program = NULL;
    diderot_world *world = NULL;
    ExitStatus status = compile_inputs(s, input, &c, &program);
    if (!status)
        status = make_world(s, &c, program, true, &world);
    diderot_world_free(world);
    diderot_program_free(program);
    if (status) {
        input->setting = before;
        return status;
    }
    s->running.has_new_inputs = true;
    return show_definition(s, input);
}

/* ---- Starting and stepping ---- */

typedef struct {
    Composition *source;
    ProgressBar bar;
} Watcher;

static void on_print(void *context, const char *text, size_t length)
{
    Watcher *watcher = context;
    progress_clear(&watcher->bar);
    watcher->bar.is_held = length ? text[length - 1] != '\n' : watcher->bar.is_held;
    fwrite(text, 1, length, stdout);
    fflush(stdout);
}

static void on_warning(void *context, const char *text, size_t length)
{
    Watcher *watcher = context;
    progress_clear(&watcher->bar);
    show_warning(watcher->source, text, length);
}

static void on_progress(void *context, const diderot_progress *progress)
{
    progress_show(&((Watcher *)context)->bar, progress->fraction, progress->steps);
}

static void begin_watching(Running *running, Watcher *watcher)
{
    *watcher = (Watcher){&running->source};
    diderot_world_on_print(running->world, on_print, watcher);
    diderot_world_on_warning(running->world, on_warning, watcher);
    diderot_world_on_progress(running->world, on_progress, watcher);
    progress_begin(&watcher->bar);
    fflush(stdout);
}

/* Not if its start or an update was broken off. */
static bool can_go_on(const Running *running)
{
    const diderot_variable *output = diderot_program_output(running->program, 0);
    return diderot_world_output_into(running->world, output ? output->name : NULL, NULL, 0, NULL) != DIDEROT_ERR_STATE;
}

/* A world that has failed is dropped, so that the next command starts afresh. */
static ExitStatus end_watching(Running *running, Watcher *watcher, diderot_status status)
{
    progress_clear(&watcher->bar);
    if (watcher->bar.is_held)
        putchar('\n');
    diderot_world_on_print(running->world, NULL, NULL);
    diderot_world_on_warning(running->world, show_warning, &running->source);
    diderot_world_on_progress(running->world, NULL, NULL);
    if (!status || (status == DIDEROT_CANCELLED && can_go_on(running)))
        return EXIT_OK;
    if (status == DIDEROT_CANCELLED)
        report_error("interrupted; the next command starts afresh");
    else
        show_failure(&running->source, status);
    drop_world(running);
    return EXIT_ERROR;
}

static ExitStatus start(Session *s)
{
    Running *running = &s->running;
    drop_world(running);
    running->has_new_inputs = false;
    if (make_world(s, &running->source, running->program, false, &running->world)) {
        drop_world(running);
        return EXIT_ERROR;
    }
    diderot_internal_print_by_step(running->world);
    Watcher watcher;
    begin_watching(running, &watcher);
    return end_watching(running, &watcher, diderot_world_start(running->world));
}

/* Prepares the program, and starts it unless it has started with the inputs that it has now. */
static ExitStatus require_world(Session *s)
{
    const bool had_started = s->running.world;
    if (prepare_program(s))
        return EXIT_ERROR;
    if (s->running.world && !s->running.has_new_inputs)
        return EXIT_OK;
    if (had_started)
        printf("starting afresh, since %s changed\n", s->running.world ? "an input" : "the program");
    return start(s);
}

static void show_counts(diderot_world *world)
{
    const diderot_stats *stats = diderot_world_stats(world);
    const uint64_t active = diderot_world_active_count(world);
    const uint64_t stable = diderot_world_stable_count(world);
    printf("%s %" PRIu64 ": %" PRIu64 " active, %" PRIu64 " stable", active ? "at step" : "finished at step",
           stats->steps, active, stable);
    if (stats->strands > active + stable)
        printf(", %" PRIu64 " dead", stats->strands - active - stable);
    putchar('\n');
}

ExitStatus start_action(Session *s, Excerpt operand)
{
    (void)operand;
    if (prepare_program(s) || start(s))
        return EXIT_ERROR;
    show_counts(s->running.world);
    return EXIT_OK;
}

static ExitStatus take_steps(Session *s, uint64_t count)
{
    if (require_world(s))
        return EXIT_ERROR;
    Running *running = &s->running;
    Watcher watcher;
    begin_watching(running, &watcher);
    interruption_cancels(running->world);
    const diderot_status status =
        was_interrupted() ? DIDEROT_CANCELLED : diderot_world_run(running->world, count, NULL);
    interruption_cancels(NULL);
    if (end_watching(running, &watcher, status))
        return EXIT_ERROR;
    if (status == DIDEROT_CANCELLED)
        printf("%spaused; ':run' goes on\n", isatty(STDOUT_FILENO) ? "\n" : "");
    show_counts(running->world);
    return status ? EXIT_ERROR : EXIT_OK;
}

ExitStatus step_action(Session *s, Excerpt operand)
{
    const char *text = operand.begin < operand.end ? excerpt_string(s, operand) : "1";
    char *end = NULL;
    errno = 0;
    const uint64_t count = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || errno || !count)
        return complain_at(operand, "expected a number of steps, 1 or more");
    return take_steps(s, count);
}

ExitStatus run_action(Session *s, Excerpt operand)
{
    (void)operand;
    return take_steps(s, 0);
}
