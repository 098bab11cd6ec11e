/* diderotc: takes the reference compiler's command line, and writes what its users' builds expect. */
#include <diderot/call.h>
#include <stdlib.h>
#include <string.h>

#include "api/internal.h"
#include "cli/diderotc/build.h"
#include "cli/job.h"
#include "cli/source.h"

static bool cut_extension(char *path, const char *extension)
{
    char *dot = strrchr(path, '.');
    if (!dot || dot == path || dot[-1] == '/' || strcmp(dot, extension) != 0)
        return false;
    *dot = '\0';
    return true;
}

/* The path of the files to write, without their extensions. NULL when memory runs out. */
static char *make_stem(const Build *build)
{
    char *stem = strdup(build->output_path ? build->output_path : build->source_path);
    if (stem && !build->output_path && !cut_extension(stem, ".diderot"))
        cut_extension(stem, ".ddro");
    if (stem && build->output_path && !build->is_executable && !cut_extension(stem, ".o"))
        cut_extension(stem, ".obj");
    return stem;
}

static ExitStatus write_files(const Build *build, const char *source, const diderot_program *program)
{
    char *stem = make_stem(build);
    if (!stem)
        return report_error("out of memory");
    const ExitStatus status =
        build->is_executable ? executable_write(build, stem, source) : library_write(build, stem, source, program);
    free(stem);
    return status;
}

/* The reference compiler's interface can neither call a function nor provide one. */
static ExitStatus check_stands_alone(const Build *build, const diderot_program *program)
{
    if (!diderot_program_output_count(program))
        return report_error("%s has no strand", build->source_path);
    for (size_t i = 0; i < diderot_program_function_count(program); i++)
        if (diderot_program_function(program, i)->is_extern)
            return report_error("%s: only a host of libdiderot-jit can provide the extern function '%s'",
                                build->source_path, diderot_program_function(program, i)->name);
    return EXIT_OK;
}

static ExitStatus compile(const Build *build)
{
    char *source = NULL;
    diderot_program *program = NULL;
    ExitStatus status = source_read(build->source_path, &source);
    if (!status)
        status = source_compile_text(source, build->source_path, (const char *const *)build->options, &program);
    if (!status)
        status = check_stands_alone(build, program);
    if (!status)
        status = report_status(diderot_internal_check_images(program));
    if (!status)
        status = write_files(build, source, program);
    diderot_program_free(program);
    free(source);
    return status;
}

int main(int count, char **words)
{
    report_as("diderotc");
    job_begin();
    Build build;
    ExitStatus status = build_parse((const char *const *)words + (count > 0), &build);
    if (!status && !build.is_answered)
        status = job_refuse(build.launch_name ? "unlike 'diderot run', an executable of diderotc" : "diderotc");
    if (!status && !build.is_answered)
        status = build.launch_name ? executable_launch(&build) : compile(&build);
    build_free(&build);
    return (int)job_leave(status);
}
