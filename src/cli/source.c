#include "cli/source.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/job.h"

static bool is_standard_input(const char *path) { return strcmp(path, "-") == 0; }

/* Stops at a NUL, so that a large binary file is refused at once. */
static ExitStatus read_stream(FILE *file, const char *path, char **text)
{
    size_t capacity = 0;
    const ssize_t length = getdelim(text, &capacity, '\0', file);
    if (ferror(file) || (length < 0 && !feof(file)))
        return report_error("cannot read %s: %s", path, strerror(errno));
    if (length > 0 && (*text)[length - 1] == '\0')
        return report_error("%s: expected a Diderot program in UTF-8, found a NUL at byte %zd", path, length - 1);
    if (length < 0) {
        free(*text);
        *text = strdup("");
    }
    return *text ? EXIT_OK : report_error("out of memory");
}

ExitStatus source_read(const char *path, char **text)
{
    *text = NULL;
    const bool is_piped = is_standard_input(path);
    if (is_piped && job_refuse("a program from standard input"))
        return EXIT_USAGE;
    FILE *file = is_piped ? stdin : fopen(path, "re");
    if (!file)
        return report_error("cannot read %s: %s", path, strerror(errno));
    const ExitStatus status = read_stream(file, path, text);
    if (!is_piped)
        fclose(file);
    if (status) {
        free(*text);
        *text = NULL;
    }
    return status;
}

ExitStatus source_compile_text(const char *text, const char *path, const char *const *options,
                               diderot_program **program)
{
    diderot_diagnostics *diagnostics = NULL;
    const char *name = is_standard_input(path) ? "<stdin>" : path;
    const diderot_status status = diderot_compile_with_diagnostics(text, name, options, program, &diagnostics);
    report_diagnostics(diagnostics);
    diderot_diagnostics_free(diagnostics);
    return status == DIDEROT_ERR_COMPILE ? EXIT_ERROR : report_status(status);
}

ExitStatus source_compile(const char *path, const char *const *options, diderot_program **program)
{
    *program = NULL;
    char *text = NULL;
    const ExitStatus status = source_read(path, &text) ? EXIT_ERROR : source_compile_text(text, path, options, program);
    free(text);
    return status;
}
