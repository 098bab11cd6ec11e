/* An executable is a shell script that hands itself to diderotc, followed by the program's source. It needs no linker,
 * and unlike data appended to a binary it is plain to read. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/diderotc/build.h"
#include "cli/runner.h"
#include "cli/source.h"

static const char SOURCE_MARK[] = "\n# The shell stops above, and the program follows.\n";

static void append_quoted(Text *script, const char *start, const char *word)
{
    text_printf(script, "%s'", start);
    for (; *word; word++)
        text_printf(script, *word == '\'' ? "'\\''" : "%c", *word);
    text_printf(script, "'");
}

/* The reference leaves these behind, and scripts written for it fail if they cannot delete them. */
static void leave_by_products(const char *stem)
{
    static const char *const extensions[] = {".o", ".cxx"};
    for (size_t i = 0; i < COUNT_OF(extensions); i++) {
        Text path = {0};
        text_printf(&path, "%s%s", stem, extensions[i]);
        FILE *file = fopen(text_string(&path), "wx");
        if (file)
            fclose(file);
        text_free(&path);
    }
}

ExitStatus executable_write(const Build *build, const char *stem, const char *source)
{
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return report_error("cannot find where diderotc is: %s", strerror(errno));
    Text script = {0};
    append_quoted(&script, "#!/bin/sh\n# Made by diderotc, which also runs it.\ndiderotc=", self);
    free(self);
    text_printf(&script, "\n[ -x \"$diderotc\" ] || diderotc=diderotc\nexec \"$diderotc\"%s%s%s",
                build->target == TARGET_PARALLEL ? " --target=parallel" : "", build->has_snapshots ? " --snapshot" : "",
                build->is_step_major ? " --force-bsp" : "");
    for (size_t i = 0; i < build->option_count; i++)
        append_quoted(&script, " --", build->options[i]);
    const size_t name_start = script.length;
    append_quoted(&script, " --launch=", build->source_path);
    for (size_t i = name_start; i < script.length; i++) /* No name can then pass for the mark. */
        if (iscntrl((unsigned char)script.bytes[i]))
            script.bytes[i] = '?';
    text_printf(&script, " \"$0\" \"$@\"%s%s", SOURCE_MARK, source);
    const ExitStatus status = build_write(build, stem, "", &script, true);
    if (!status)
        leave_by_products(stem);
    return status;
}

static ExitStatus run_source(const Build *build, const char *source)
{
    Launcher launcher = {
        .command = build->launch_words[0],
        .imitates_reference = true,
        .snapshot_period = build->has_snapshots && build->target == TARGET_PARALLEL,
        .is_step_major = build->is_step_major,
    };
    /* Warnings were shown when the executable was made. */
    ExitStatus status = report_status(
        diderot_compile(source, build->launch_name, (const char *const *)build->options, &launcher.program));
    if (!status)
        status = run_program(&launcher, build->launch_words + 1);
    diderot_program_free(launcher.program);
    return status;
}

ExitStatus executable_launch(const Build *build)
{
    const char *path = build->launch_words[0];
    report_as(basename(path));
    char *script = NULL;
    ExitStatus status = source_read(path, &script);
    if (!status) {
        const char *mark = strstr(script, SOURCE_MARK);
        status = mark ? run_source(build, mark + strlen(SOURCE_MARK))
                      : report_error("%s holds no program; make it again with diderotc --exec", path);
    }
    free(script);
    return status ? EXIT_ERROR : EXIT_OK;
}
