/* `diderot repl`. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/repl/commands.h"
#include "cli/repl/editor.h"

static void add_typed_text(Session *s, Editor *editor, Stream *stream, const char *text)
{
    const uint32_t begin = stream->pending;
    do {
        const size_t length = strcspn(text, "\n");
        stream_add_line(s, stream, text, length);
        text += length + (text[length] == '\n');
    } while (*text && !s->wants_to_quit && !was_interrupted());
    /* An entry of several lines, or a paste, is recalled as a whole. */
    Excerpt entry = {stream, begin, stream->pending};
    while (entry.end > entry.begin && strchr(" \n", stream->text.bytes[entry.end - 1]))
        entry.end--;
    if (entry.end > entry.begin)
        editor_remember(editor, excerpt_string(s, entry));
}

/* Returns false at the end of the input. */
static bool converse_once(Session *s, Editor *editor, Stream *stream)
{
    interruption_clear();
    const char *text = editor_read(editor, stream_is_waiting(stream) ? "     ... " : "diderot> ");
    if (text)
        add_typed_text(s, editor, stream, text);
    else
        puts(was_interrupted() ? "^C" : "");
    if (was_interrupted()) {
        stream->pending = (uint32_t)stream->text.length;
        s->is_reading_program = false;
    }
    const bool is_over = !text && !was_interrupted() && !stream_is_waiting(stream);
    if (!text)
        stream_finish(s, stream);
    return !is_over && !s->wants_to_quit;
}

static ExitStatus converse(Session *s)
{
    Editor *editor = editor_new(s);
    if (!editor)
        return report_error("out of memory");
    Stream *stream = stream_new(s, "<repl>");
    if (setjmp(s->out_of_memory)) {
        report_error("out of memory");
        arena_free(&s->scratch);
        s->scratch.out_of_memory = &s->out_of_memory;
        s->load_depth = 0;
        s->is_checked = false;
    }
    while (!stream->text.failed && converse_once(s, editor, stream))
        continue;
    editor_free(editor);
    return EXIT_OK;
}

/* Those that survive a round trip through a real. */
static int digits_of_real(Session *s)
{
    diderot_program *program = NULL;
    Composition c = compose_begin(s, &s->scratch);
    compose_strand(s, &c, "output int out' = 0; update { stabilize; }", "0");
    const bool is_double = !diderot_compile(c.text.items, NULL, composition_options(s, &c), &program) &&
                           diderot_internal_scalar_bytes(program, DIDEROT_KIND_REAL) == sizeof(double);
    diderot_program_free(program);
    return is_double ? 15 : 6;
}

static ExitStatus hold_session(Session *s, const char *const *paths)
{
    const bool is_typed = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    s->arena.out_of_memory = s->scratch.out_of_memory = &s->out_of_memory;
    if (setjmp(s->out_of_memory))
        return report_error("out of memory");
    s->digits = digits_of_real(s);
    /* Ctrl-C ends a script, as it ends any other command. */
    if (is_typed) {
        interruption_catch();
        printf("Diderot %s. ':help' shows the way%s.\n", diderot_version(),
               *paths ? "" : ", and ':load FILE' opens a scan");
    }
    for (size_t i = 0; paths[i] && !s->wants_to_quit && !was_interrupted(); i++)
        s->has_failed |= load_path(s, paths[i]) != EXIT_OK;
    if (s->wants_to_quit)
        return s->has_failed ? EXIT_ERROR : EXIT_OK;
    if (is_typed && find_definition(s, "centre") && !s->parts[DIDEROT_ITEM_STRAND])
        puts("Try F(centre), or :show F");
    if (is_typed)
        return converse(s);
    return stream_read(s, stream_new(s, "<stdin>"), stdin) || s->has_failed ? EXIT_ERROR : EXIT_OK;
}

static void session_free(Session *s)
{
    running_free(&s->running);
    list_each (stream, s->streams)
        text_free(&(*stream)->text);
    list_each (file, s->files)
        diderot_array_free((*file)->array);
    arena_free(&s->scratch);
    arena_free(&s->arena);
}

ExitStatus repl_command(CommandLine *line)
{
    const char **paths = NULL;
    ExitStatus status = command_all_operands(line, &paths);
    for (char **option = line->options; !status && *option; option++)
        if (strncmp(*option, "files=", strlen("files=")) == 0)
            status = report_misuse("the option 'files' does not suit the REPL, whose commands read and write files");
    if (!status && !line->wants_help) {
        /* Answers and errors keep their order where both go to one pipe. */
        setvbuf(stdout, NULL, _IOLBF, 0);
        Session session = {.options = (const char *const *)line->options, .dialect = 2};
        status = hold_session(&session, paths);
        session_free(&session);
    }
    free((void *)paths);
    return status;
}
