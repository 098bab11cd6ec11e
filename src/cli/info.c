/* `diderot info`. */
#include <stdlib.h>

#include "api/internal.h"
#include "cli/mesh_input.h"

static ExitStatus show_file(const char *path, const char *const *options, bool is_first)
{
    if (diderot_internal_is_mesh_file(path))
        return show_mesh(path, is_first);
    diderot_array *array = NULL;
    char *summary = NULL;
    diderot_status status = diderot_array_load_with_options(path, options, &array);
    if (!status)
        status = diderot_internal_summarize(array, &summary);
    if (!status)
        printf("%sfile:       %s\n%s", is_first ? "" : "\n", path, summary);
    free(summary);
    diderot_array_free(array);
    return report_status(status);
}

ExitStatus info_command(CommandLine *line)
{
    const char **paths = NULL;
    ExitStatus status = command_all_operands(line, &paths);
    if (!status && !line->wants_help && !paths[0])
        status = report_misuse("'diderot info' needs the file of an image or a table; see 'diderot --help'");
    const bool can_go_on = !status && !line->wants_help;
    for (const char **path = paths; can_go_on && *path; path++)
        if (show_file(*path, (const char *const *)line->options, path == paths))
            status = EXIT_ERROR;
    free((void *)paths);
    return status;
}
