/* Finding the types and the values of expressions. */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/flags.h"
#include "cli/repl/session.h"

static const char idle_strand[] = "output int out' = 0; update { stabilize; }";

ExitStatus find_type(Session *s, const Definition *expression, diderot_internal_type *type)
{
    Composition c = compose_begin(s, &s->scratch);
    if (compose_globals(s, &c, expression, NULL, NULL))
        return EXIT_ERROR;
    compose_printf(&c, "strand Line' (int n') { output int out' = 0; update { var it' = ");
    compose_item(&c, expression);
    compose_printf(&c, "; stabilize; } }\n");
    compose_strand(s, &c, NULL, "0");
    diderot_diagnostics *diagnostics = NULL;
    const diderot_status status = diderot_internal_check(c.text.items, composition_options(s, &c), type, &diagnostics);
    show_diagnostics(s, &c, diagnostics, expression);
    diderot_diagnostics_free(diagnostics);
    return status == DIDEROT_ERR_COMPILE ? EXIT_ERROR : show_failure(&c, status);
}

ExitStatus compile(Session *s, const Composition *c, const Definition *fresh, diderot_program **program)
{
    diderot_diagnostics *diagnostics = NULL;
    const diderot_status status =
        diderot_compile_with_diagnostics(c->text.items, NULL, composition_options(s, c), program, &diagnostics);
    show_diagnostics(s, c, diagnostics, fresh);
    diderot_diagnostics_free(diagnostics);
    return status == DIDEROT_ERR_COMPILE ? EXIT_ERROR : show_failure(c, status);
}

/* ---- Worlds ---- */

typedef struct {
    Session *session;
    Composition *composition;
} Supply;

static diderot_array *supply_file(void *context, const char *path, bool is_image)
{
    const Supply *supply = context;
    Composition *c = supply->composition;
    LoadedFile *file = load_file(supply->session, path);
    if (!file)
        return NULL;
    /* A colour map has fewer axes than the scan that it colours. */
    if (is_image && (!c->image || image_box(file->array).dim > image_box(c->image->array).dim))
        c->image = file;
    return file->array;
}

static ExitStatus set_input(Supply *supply, diderot_world *world, const diderot_variable *input)
{
    const Definition *definition = find_definition(supply->session, input->name);
    const char *setting = definition ? definition->setting : NULL;
    if (!setting && !input->default_text)
        return report_error("the input '%s' (%s) has no value; give it one with ':set %s %s'", input->name, input->type,
                            input->name, input_takes_file(input) ? "FILE" : "VALUE");
    if (!setting)
        return EXIT_OK;
    if (!input_takes_file(input))
        return show_failure(supply->composition, diderot_world_set_text(world, input->name, setting));
    diderot_array *array = supply_file(supply, setting, !input->is_dynamic);
    return show_failure(supply->composition,
                        array ? diderot_world_set_array(world, input->name, array) : DIDEROT_ERR_FILE);
}

/* LLVM's fast instruction selector does not know fused multiply-adds, and falling back from it doubles its time. */
static const char *quickest_cpu(void)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("fma"))
        return "cpu=x86-64-v2";
#endif
    return NULL;
}

/* What is wrong with a file is told once, and not for every line that uses it. */
static void warn_once(void *context, const char *text, size_t length)
{
    const Supply *supply = context;
    Session *s = supply->session;
    const char *first_line = arena_string(&s->scratch, text, length);
    first_line = arena_string(&s->scratch, first_line, strcspn(first_line, "\n"));
    const char *message = strstr(first_line, "warning: ") ? strstr(first_line, "warning: ") : first_line;
    list_each (shown, s->file_warnings)
        if (strcmp(*shown, message) == 0)
            return;
    list_push(&s->arena, s->file_warnings, arena_printf(&s->arena, "%s", message));
    show_warning(supply->composition, text, length);
}

ExitStatus make_world(Session *s, Composition *c, diderot_program *program, bool is_throwaway, diderot_world **world)
{
    const char *const quickest[] = {"lanes=1", "threads=1", "skip=off", "cache=off", "trace=off", quickest_cpu(), NULL};
    ExitStatus status = show_failure(c, diderot_world_new(program, is_throwaway ? quickest : NULL, world));
    Supply supply = {s, c};
    for (size_t i = 0; i < diderot_program_input_count(program) && !status; i++)
        status = set_input(&supply, *world, diderot_program_input(program, i));
    if (!status) {
        diderot_world_on_warning(*world, warn_once, &supply);
        status = show_failure(c, diderot_internal_load_files(*world, supply_file, &supply));
        diderot_world_on_warning(*world, show_warning, c);
    }
    return status;
}

/* In a process of its own, so that Ctrl-C ends it at once and leaves nothing behind. */
static ExitStatus work_in_child(Session *s, Composition *c, diderot_world *world, Work *work, void *context)
{
    fflush(stdout);
    const pid_t child = fork();
    if (child < 0)
        return report_error("cannot start a process: %s", strerror(errno));
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGINT, SIG_DFL);
        if (setjmp(s->out_of_memory))
            _exit(report_error("out of memory"));
        const ExitStatus status = was_interrupted() ? EXIT_ERROR : work(s, c, world, context);
        _exit(status ? (int)status : (int)report_flush());
    }
    int outcome = 0;
    while (waitpid(child, &outcome, 0) < 0)
        if (errno != EINTR)
            return report_error("cannot wait for the evaluation: %s", strerror(errno));
    if (was_interrupted() && outcome) {
        fputc('\n', stderr);
        return report_error("interrupted");
    }
    if (WIFSIGNALED(outcome))
        return report_error("the evaluation was ended by a signal: %s", strsignal(WTERMSIG(outcome)));
    return outcome ? EXIT_ERROR : EXIT_OK;
}

ExitStatus perform_apart(Session *s, Composition *c, const Definition *fresh, Work *work, void *context)
{
    diderot_program *program = NULL;
    diderot_world *world = NULL;
    ExitStatus status = compile(s, c, fresh, &program);
    if (!status)
        status = make_world(s, c, program, true, &world);
    /* LLVM is quicker here, where its pages are mapped already. */
    if (!status && work)
        status = show_failure(c, diderot_internal_prepare_if_small(world));
    if (!status && work)
        status = work_in_child(s, c, world, work, context);
    diderot_world_free(world);
    diderot_program_free(program);
    return status;
}

/* ---- Values ---- */

/* The value comes after a byte that text seldom holds, and whatever else is printed before it. */
typedef struct {
    const char *name, *type;
    Text printed;
    bool is_in_line; /* of what came before */
    LoadedFile *image;
} Answer;

static void on_print(void *context, const char *text, size_t length)
{
    Answer *answer = context;
    const char *mark = answer->type ? memchr(text, '\037', length) : NULL;
    const size_t before = answer->printed.length ? 0 : mark ? (size_t)(mark - text) : length;
    fwrite(text, 1, before, stdout);
    text_append(&answer->printed, text + before, length - before);
    if (before)
        answer->is_in_line = text[before - 1] != '\n';
}

static ExitStatus start_and_answer(Session *s, Composition *c, diderot_world *world, void *context)
{
    Answer *answer = context;
    diderot_world_on_print(world, on_print, answer);
    const diderot_status status = diderot_world_start(world);
    if (answer->is_in_line && (answer->type || isatty(STDOUT_FILENO)))
        putchar('\n');
    if (status || !answer->type)
        return show_failure(c, status);
    if (answer->printed.failed || !answer->printed.length)
        return report_error("out of memory");
    const int column = show_heading(answer->name, answer->type) + printf(" = ");
    show_value(s, answer->printed.bytes + 1, answer->type, column);
    return EXIT_OK;
}

/* The text runs while the range of strands is worked out. That is after `initialize`, in both dialects, and in code
 * that LLVM makes without optimizing. */
static ExitStatus perform_once(Session *s, const Definition *text, const char *before, const char *after, Work *work,
                               Answer *answer)
{
    Composition c = compose_begin(s, &s->scratch);
    if (compose_globals(s, &c, text, arena_printf(&s->scratch, "function int line' () { %s", before),
                        arena_printf(&s->scratch, "%s return 0; }", after)))
        return EXIT_ERROR;
    compose_strand(s, &c, idle_strand, "line'()");
    const ExitStatus status =
        perform_apart(s, &c, text->item.kind == DIDEROT_ITEM_STATEMENT ? text : NULL, work, answer);
    answer->image = c.image;
    return status;
}

ExitStatus perform_statement(Session *s, const Definition *statement)
{
    return perform_once(s, statement, "", statement->item.needs_semicolon ? ";" : "", start_and_answer, &(Answer){0});
}

ExitStatus find_image(Session *s, const Definition *expression, LoadedFile **image)
{
    Answer answer = {0};
    const ExitStatus status = perform_once(s, expression, "var it' = ", ";", NULL, &answer);
    *image = answer.image;
    return status;
}

static void show_field_summary(const diderot_internal_type *type, const LoadedFile *image)
{
    printf("  a %s field in %u-D", type->rank == 0 ? "scalar" : type->rank == 1 ? "vector" : "tensor", type->dim);
    if (type->continuity < 0)
        printf(", differentiable any number of times");
    else if (type->continuity == 0)
        printf(", with no derivative left");
    else
        printf(", differentiable %d time%s", type->continuity, type->continuity == 1 ? "" : "s");
    const Box box = image ? image_box(image->array) : (Box){0};
    if (box.dim == type->dim) {
        printf("\n  covers ");
        show_box(&box);
    }
    putchar('\n');
}

ExitStatus show_expression(Session *s, const Definition *expression, const char *name)
{
    diderot_internal_type type;
    if (find_type(s, expression, &type))
        return EXIT_ERROR;
    if (!type.is_image && !type.is_field && !type.is_kernel)
        return perform_once(s, expression, "print(\"\\031\", ", ");", start_and_answer, &(Answer){name, type.text});
    LoadedFile *image = NULL;
    if (find_image(s, expression, &image))
        return EXIT_ERROR;
    show_heading(name, type.text);
    putchar('\n');
    if (type.is_image && image)
        show_image_summary(image);
    if (type.is_field)
        show_field_summary(&type, image);
    return EXIT_OK;
}
