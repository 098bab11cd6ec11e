/* `:follow`. */
#include <string.h>

#include "cli/follow.h"
#include "cli/repl/commands.h"

/* Spaces may stand for the commas, as in `:strand`. */
static const char *with_commas(Session *s, Excerpt operand)
{
    const char *text = excerpt_string(s, operand);
    const char *joined = "";
    static const char separators[] = " \t,()[]";
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        const int length = (int)strcspn(text, separators);
        joined = arena_printf(&s->scratch, "%s%s%.*s", joined, *joined ? "," : "", length, text);
        text += length;
    }
    return joined;
}

ExitStatus follow_action(Session *s, Excerpt operand)
{
    Running *running = &s->running;
    diderot_world *world = NULL;
    if (prepare_program(s))
        return EXIT_ERROR;
    ExitStatus status = make_world(s, &running->source, running->program, false, &world);
    if (!status) {
        const char *strand = with_commas(s, operand);
        interruption_cancels(world);
        const diderot_status followed = follow_and_show(world, strand, 0, stdout, line_as_written, &running->source);
        interruption_cancels(NULL);
        status = followed == DIDEROT_ERR_ARGUMENT ? complain_at(operand, "%s", diderot_error_message())
                                                  : show_failure(&running->source, followed);
    }
    diderot_world_free(world);
    return status;
}
