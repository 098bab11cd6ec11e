#include "cli/saving.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/internal.h"
#include "base/words.h"
#include "cli/job.h"

typedef enum { FINAL_FILE, SNAPSHOT_FILE } FileRole;

static bool is_stdout(const char *path) { return path && strcmp(path, "-") == 0; }

static size_t output_count(const Arguments *arguments)
{
    return diderot_program_output_count(arguments->launcher->program);
}

static const diderot_variable *output_at(const Arguments *arguments, size_t index)
{
    return diderot_program_output(arguments->launcher->program, index);
}

/* The path as diderot_internal_save takes it, to free with free(). NULL, with a message, when memory runs out. */
static char *make_path(const Arguments *arguments, size_t index, FileRole role)
{
    const diderot_variable *output = output_at(arguments, index);
    const OutputNames *names = &arguments->outputs[index];
    const char *given = role == FINAL_FILE ? names->path : names->snapshot_prefix;
    const bool is_prefix = role == SNAPSHOT_FILE || output->is_dynamic;
    const bool needs_extension = !given || (is_prefix && arguments->launcher->imitates_reference);
    char *path = NULL;
    if (asprintf(&path, "%s%s", given ? given : output->name, needs_extension ? ".nrrd" : "") >= 0)
        return path;
    report_error("out of memory");
    return NULL;
}

/* ---- Before the run ---- */

/* A slip of tab completion should not replace a program. */
static ExitStatus refuse_source_name(const char *path)
{
    if (path && is_named_like_program(path))
        return report_error("%s: will not write to a file that is named like a program", path);
    return EXIT_OK;
}

static ExitStatus check_path(const Arguments *arguments, size_t index, FileRole role)
{
    char *path = make_path(arguments, index, role);
    if (!path)
        return EXIT_ERROR;
    const char *name = output_at(arguments, index)->name;
    ExitStatus status = report_status(diderot_internal_check_save(arguments->launcher->program, name, path));
    for (size_t earlier = 0; earlier < index && !status && !is_stdout(path); earlier++) {
        const diderot_variable *rival = output_at(arguments, earlier);
        char *taken = make_path(arguments, earlier, role);
        if (!taken)
            status = EXIT_ERROR;
        else if (strcmp(taken, path) == 0 && rival->is_dynamic == output_at(arguments, index)->is_dynamic)
            status = report_error("outputs '%s' and '%s' would both be saved as %s", rival->name, name, path);
        free(taken);
    }
    free(path);
    return status ? EXIT_ERROR : EXIT_OK;
}

ExitStatus saving_check(const Arguments *arguments)
{
    for (size_t i = 0; i < output_count(arguments); i++)
        if (refuse_source_name(arguments->outputs[i].path) || check_path(arguments, i, FINAL_FILE) ||
            (arguments->snapshot_period && check_path(arguments, i, SNAPSHOT_FILE)))
            return EXIT_ERROR;
    return refuse_source_name(arguments->print_path);
}

bool saving_uses_stdout(const Arguments *arguments)
{
    for (size_t i = 0; i < output_count(arguments); i++)
        if (is_stdout(arguments->outputs[i].path) || is_stdout(arguments->outputs[i].snapshot_prefix))
            return true;
    return false;
}

/* ---- Saving ---- */

static ExitStatus save(const Arguments *arguments, diderot_world *world, size_t index, FileRole role,
                       const char *suffix)
{
    const diderot_variable *output = output_at(arguments, index);
    char *path = make_path(arguments, index, role);
    if (!path)
        return EXIT_ERROR;
    diderot_array *array = NULL;
    diderot_status status = role == FINAL_FILE ? diderot_internal_final_output(world, output->name, &array)
                                               : diderot_world_output(world, output->name, &array);
    if (!status && !job_is_first()) { /* it has handed its part to rank 0 */
        free(path);
        return EXIT_OK;
    }
    if (!status && arguments->launcher->like && !output->is_dynamic) {
        diderot_array *grid = array;
        status = diderot_array_like(grid, arguments->launcher->like, &array);
        diderot_array_free(grid);
    }
    if (!status)
        status = diderot_internal_save(array, path, suffix);
    if (!status && role == FINAL_FILE && output->is_dynamic && diderot_array_shape(array)[0] == 0)
        report_warning("every sequence of output '%s' is empty, so it has no data file", output->name);
    diderot_array_free(array);
    free(path);
    return report_status(status) ? EXIT_ERROR : EXIT_OK;
}

ExitStatus save_snapshots(const Arguments *arguments, diderot_world *world, uint64_t steps)
{
    if (!diderot_world_active_count(world) && !diderot_world_stable_count(world))
        return report_error("no strand is alive at step %" PRIu64 ", so there is no snapshot to save", steps);
    char suffix[32];
    snprintf(suffix, sizeof suffix, "-%04" PRIu64, steps);
    ExitStatus status = EXIT_OK;
    for (size_t i = 0; i < output_count(arguments) && !status; i++)
        status = save(arguments, world, i, SNAPSHOT_FILE, suffix);
    return status;
}

ExitStatus save_outputs(const Arguments *arguments, diderot_world *world)
{
    ExitStatus status = EXIT_OK;
    for (size_t i = 0; i < output_count(arguments) && !status; i++)
        status = save(arguments, world, i, FINAL_FILE, "");
    return status;
}

/* An output may be several files, so this asks for all of its folder's file system. */
ExitStatus saving_sync(const Arguments *arguments)
{
    ExitStatus status = EXIT_OK;
    for (size_t i = 0; i < output_count(arguments) && !status; i++) {
        char *path = make_path(arguments, i, FINAL_FILE);
        if (!path)
            return EXIT_ERROR;
        const int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (folder >= 0 && syncfs(folder) != 0)
            status = report_error("cannot write output '%s': %s", output_at(arguments, i)->name, strerror(errno));
        if (folder >= 0)
            close(folder);
        free(path);
    }
    return status;
}
