/* What a run has made: its outputs, and the state of its strands. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/words.h"
#include "cli/repl/commands.h"

const diderot_variable *find_output_variable(const Session *s, const char *name)
{
    const diderot_program *program = s->parts[DIDEROT_ITEM_CREATION] ? s->running.program : NULL;
    for (size_t i = 0; i < diderot_program_output_count(program); i++)
        if (strcmp(diderot_program_output(program, i)->name, name) == 0)
            return diderot_program_output(program, i);
    return NULL;
}

/* Looking never restarts a run, whatever has changed since. */
static ExitStatus require_started(const Session *s)
{
    if (s->running.world)
        return EXIT_OK;
    return report_error(s->parts[DIDEROT_ITEM_CREATION] ? "the program has not started; use ':run', ':step' or ':start'"
                                                        : "there is no program; enter one, or ':load FILE.diderot'");
}

ExitStatus fetch_output(Session *s, const char *name, const diderot_variable **output, diderot_array **array)
{
    if (require_started(s))
        return EXIT_ERROR;
    name = name ? name : diderot_program_output(s->running.program, 0)->name;
    *output = find_output_variable(s, name);
    const ExitStatus status = show_failure(&s->running.source, diderot_world_output(s->running.world, name, array));
    if (status || *output)
        return status;
    diderot_array_free(*array);
    return report_error("the program is not complete");
}

ExitStatus show_output_summary(Session *s, const char *name)
{
    const diderot_variable *output = NULL;
    diderot_array *array = NULL;
    if (fetch_output(s, name, &output, &array))
        return EXIT_ERROR;
    size_t rank = diderot_array_rank(array) - output->rank;
    const int64_t *shape = diderot_array_shape(array);
    if (output->is_dynamic)
        diderot_array_offsets(array, &rank, &shape);
    show_heading(output->name, output->type);
    for (size_t axis = 0; axis < rank; axis++)
        printf("%s%" PRId64, axis ? "×" : "\n  an output of ", shape[axis]);
    printf(" strands");
    double least = 0;
    double greatest = 0;
    diderot_internal_range(array, &least, &greatest);
    if (least <= greatest)
        printf(", from %g to %g", least, greatest);
    putchar('\n');
    diderot_array_free(array);
    return EXIT_OK;
}

/* ---- Saving ---- */

static ExitStatus save_output(Session *s, const char *name, const char *path)
{
    const diderot_variable *output = NULL;
    diderot_array *array = NULL;
    if (fetch_output(s, name, &output, &array))
        return EXIT_ERROR;
    path = path ? path : arena_printf(&s->scratch, "%s.nrrd", output->name);
    const ExitStatus status = report_status(diderot_array_save(array, path));
    diderot_array_free(array);
    if (!status)
        printf("saved %s as %s%s\n", output->name, path,
               diderot_world_active_count(s->running.world) ? ", with strands still active" : "");
    return status;
}

ExitStatus save_action(Session *s, Excerpt operand)
{
    Excerpt rest = operand;
    const Excerpt first = take_word(&rest);
    const diderot_variable *named = find_output_variable(s, excerpt_string(s, first));
    if (!named && find_definition(s, excerpt_string(s, first)))
        return complain_at(first, "'%s' is a definition, and ':save' writes a program's outputs",
                           excerpt_string(s, first));
    const Excerpt file = named ? rest : operand;
    const char *path = file.begin < file.end ? excerpt_path(s, file) : NULL;
    if (path && is_named_like_program(path))
        return named ? complain_at(file, "will not write an output to a file that is named like a program")
                     : save_source(s, path);
    if (require_started(s))
        return EXIT_ERROR;
    const diderot_program *program = s->running.program;
    if (path && !strchr(path, '.'))
        return complain_at(file, "expected an output's name, or a file's with an extension such as .nrrd or .png");
    if (named || (path && diderot_program_output_count(program) == 1))
        return save_output(s, named ? named->name : NULL, path);
    if (path)
        return complain_at(file, "the program has several outputs, so name one: ':save %s FILE'",
                           diderot_program_output(program, 0)->name);
    ExitStatus status = EXIT_OK;
    for (size_t i = 0; i < diderot_program_output_count(program) && !status; i++)
        status = save_output(s, diderot_program_output(program, i)->name, NULL);
    return status;
}

/* ---- One strand ---- */

static void show_state(void *session, const char *name, const char *type, const char *value)
{
    const int indent = printf("  ");
    const int heading = show_heading(name, type);
    show_value(session, value, type, indent + heading + printf(" = "));
}

/* Reads one index for each axis, and finds the strand's place in the outputs. */
static ExitStatus find_place(Session *s, Excerpt operand, uint64_t *place, const char **title)
{
    diderot_world *world = s->running.world;
    const size_t rank = diderot_program_grid_rank(s->running.program);
    const char *at = excerpt_string(s, operand);
    for (size_t axis = 0; axis < (rank ? rank : 1); axis++) {
        int64_t first = 0;
        int64_t count = (int64_t)(diderot_world_active_count(world) + diderot_world_stable_count(world));
        const char *name = rank ? diderot_internal_iterator(world, axis, &first, &count) : "number";
        if (!count)
            return complain_at(operand, "no strand is alive");
        char *end = NULL;
        errno = 0;
        at += strspn(at, " \t,([");
        const int64_t index = strtoll(at, &end, 10);
        if (end == at || errno || index < first || index > first + (count - 1))
            return complain_at(operand, "expected %s%s from %" PRId64 " to %" PRId64, rank ? "a value of " : "a ", name,
                               first, first + (count - 1));
        at = end;
        *place = *place * (uint64_t)count + (uint64_t)(index - first);
        *title =
            arena_printf(&s->scratch, "%s%s%s%s%" PRId64, *title, axis ? ", " : "", name, rank ? " = " : " ", index);
    }
    if (at[strspn(at, " \t)]")])
        return complain_at(operand, "expected just %zu ind%s", rank ? rank : 1, rank > 1 ? "ices" : "ex");
    return EXIT_OK;
}

ExitStatus strand_action(Session *s, Excerpt operand)
{
    uint64_t place = 0;
    const char *title = "";
    if (require_started(s) || find_place(s, operand, &place, &title))
        return EXIT_ERROR;
    diderot_world *world = s->running.world;
    bool is_active = false;
    printf("strand (%s)\n", title);
    if (show_failure(&s->running.source, diderot_internal_visit_strand(world, place, show_state, s, &is_active)))
        return EXIT_ERROR;
    printf("  %s at step %" PRIu64 "\n", is_active ? "active" : "stable", diderot_world_stats(world)->steps);
    return EXIT_OK;
}
