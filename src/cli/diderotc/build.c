/* The reference compiler's command line. */
#include "cli/diderotc/build.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "api/internal.h"

static const char HELP[] =
    "usage: diderotc [options] FILE.diderot\n"
    "\n"
    "Stands in for the reference compiler. Writes FILE.h, FILE.o and FILE.so, or with --exec the executable FILE.\n"
    "\n"
    "  --exec                      make an executable\n"
    "  --static                    leave out FILE.so\n"
    "  -o, --output=NAME           the name of the executable or of the object\n"
    "  --namespace=PREFIX          start the library's names with PREFIX_, not Diderot_\n"
    "  --double, --long-int        64-bit reals, 64-bit ints\n"
    "  --CNAME=VALUE               set a const\n"
    "  --target=sequential|parallel  one thread, or all cores as without this option\n"
    "  --snapshot                  with --target=parallel, save a snapshot at each step by default\n"
    "  --force-bsp                 order prints by step, and then by strand\n"
    "  --version, -h, --help\n"
    "\n"
    "Options of `diderot run`, such as --threads=4 and --check, are built in.\n";

/* These tune or trace the reference compiler's own stages, and the C++ compiler after it. */
static const char *const ignored_flags[] = {
    "-g",           "--debug",           "--scalar",          "--log",
    "--log-ticks",  "--stats",           "--verbose",         "--no-space-partition",
    "--D?*",        "--dump-?*",         "--check-?*",        "--enable-?*",
    "--disable-?*", "--show-cfg-labels", "--runtime-logging",
};

static bool is(const char *word, const char *name) { return strcmp(word, name) == 0; }

static bool is_ignored(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(ignored_flags); i++)
        if (fnmatch(ignored_flags[i], word, 0) == 0)
            return true;
    return false;
}

static ExitStatus add_option(Build *build, const char *start, const char *rest)
{
    char **option = &build->options[build->option_count];
    if (strchr(rest, '\n'))
        return report_misuse("an option cannot hold a line break");
    if (asprintf(option, "%s%s", start, rest) < 0) {
        *option = NULL;
        return report_error("out of memory");
    }
    build->option_count++;
    return report_status(diderot_check_options((const char *[]){*option, NULL}));
}

static ExitStatus set_target(Build *build, const char *name)
{
    if (is(name, "sequential") || is(name, "c"))
        build->target = TARGET_SEQUENTIAL;
    else if (is(name, "parallel") || is(name, "pthread"))
        build->target = TARGET_PARALLEL;
    else
        return report_misuse("the target '%s' is not supported; use sequential or parallel", name);
    return EXIT_OK;
}

static ExitStatus set_prefix(Build *build, const char *prefix)
{
    build->prefix = prefix;
    bool is_identifier = *prefix && !isdigit((unsigned char)*prefix);
    for (const char *at = prefix; *at; at++)
        is_identifier &= isalnum((unsigned char)*at) || *at == '_';
    if (!is_identifier)
        return report_misuse("--namespace: expected a C identifier, found '%s'", prefix);
    return is(prefix, "diderot") ? report_misuse("the namespace 'diderot' is reserved") : EXIT_OK;
}

static ExitStatus set_output(Build *build, const char *path)
{
    build->output_path = path;
    return *path ? EXIT_OK : report_misuse("the output's name is empty");
}

static ExitStatus set_launch(Build *build, const char *name)
{
    build->launch_name = name;
    return EXIT_OK;
}

static const struct {
    const char *name;
    ExitStatus (*set)(Build *build, const char *value);
} valued_flags[] = {
    {"-o", set_output},       {"--output", set_output}, {"--namespace", set_prefix},
    {"--target", set_target}, {"--launch", set_launch},
};

static bool set_switch(Build *build, const char *word)
{
    const struct {
        const char *name;
        bool *value;
    } switches[] = {
        {"--exec", &build->is_executable},
        {"--static", &build->is_static},
        {"--snapshot", &build->has_snapshots},
        {"--force-bsp", &build->is_step_major},
    };
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (is(word, switches[i].name))
            return *switches[i].value = true;
    return false;
}

static ExitStatus answer(Build *build, const char *word)
{
    build->is_answered = true;
    if (is(word, "--version") || is(word, "--about")) /* Build scripts look for the name of the reference's branch. */
        printf("vis15:libdiderot-jit-%s\n", diderot_version());
    else
        fputs(HELP, stdout);
    return report_flush();
}

static ExitStatus parse_plain_word(Build *build, const char *word)
{
    if (set_switch(build, word) || is_ignored(word))
        return EXIT_OK;
    if (is(word, "-h") || is(word, "-H") || is(word, "--help") || is(word, "--version") || is(word, "--about"))
        return answer(build, word);
    if (is(word, "--json"))
        return report_misuse("--json is not supported; <diderot/diderot.h> describes a program's inputs and outputs");
    if (strncmp(word, "--C", 3) == 0)
        return add_option(build, "const=", word + 3);
    if (strncmp(word, "--", 2) == 0)
        return add_option(build, "", word + 2);
    if (word[0] == '-')
        return report_misuse("unknown option '%s'; see diderotc --help", word);
    if (build->source_path)
        return report_misuse("expected one source file, found %s and %s", build->source_path, word);
    build->source_path = word;
    return EXIT_OK;
}

/* Takes one word, or two for a flag and its value. */
static ExitStatus parse_next(Build *build, const char *const **words)
{
    const char *word = *(*words)++;
    for (size_t i = 0; i < COUNT_OF(valued_flags); i++) {
        const size_t length = strlen(valued_flags[i].name);
        const bool is_short = length == 2;
        if (is(word, valued_flags[i].name))
            return **words ? valued_flags[i].set(build, *(*words)++) : report_misuse("%s needs a value", word);
        if (strncmp(word, valued_flags[i].name, length) == 0 && (is_short || word[length] == '='))
            return valued_flags[i].set(build, word + length + !is_short);
    }
    return parse_plain_word(build, word);
}

ExitStatus build_parse(const char *const *words, Build *build)
{
    size_t count = 0;
    while (words[count])
        count++;
    *build = (Build){.prefix = "Diderot", .options = (char **)calloc(count + 2, sizeof(char *))};
    if (!build->options)
        return report_error("out of memory");
    ExitStatus status = EXIT_OK;
    while (*words && !status && !build->is_answered && !build->launch_name)
        status = parse_next(build, &words);
    build->launch_words = words;
    if (status || build->is_answered)
        return status;
    if (build->launch_name ? !*words : !build->source_path)
        return report_misuse("expected a source file; see diderotc --help");
    if (build->is_executable && build->is_static)
        return report_misuse("--static makes a library, so it cannot go with --exec");
    return build->target == TARGET_SEQUENTIAL ? add_option(build, "threads=1", "") : EXIT_OK;
}

void build_free(Build *build)
{
    for (size_t i = 0; i < build->option_count; i++)
        free(build->options[i]);
    free((void *)build->options);
}

static bool is_same_file(const char *first, const char *second)
{
    struct stat a;
    struct stat b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* Whoever may read the file may run it. */
static ExitStatus allow_running(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0 ||
        (S_ISREG(about.st_mode) && chmod(path, about.st_mode | ((about.st_mode & (S_IRUSR | S_IRGRP | S_IROTH)) >> 2))))
        return report_error("cannot make %s executable: %s", path, strerror(errno));
    return EXIT_OK;
}

ExitStatus build_write(const Build *build, const char *stem, const char *extension, Text *content, bool is_executable)
{
    Text path = {0};
    text_printf(&path, "%s%s%s", is(stem, "-") ? "./" : "", stem, extension);
    ExitStatus status = path.failed || content->failed ? report_error("out of memory") : EXIT_OK;
    if (!status && is_same_file(text_string(&path), build->source_path))
        status = report_error("%s would replace its own source; choose another name with -o", path.bytes);
    if (!status)
        status = report_status(diderot_internal_write_file(text_string(&path), content->bytes, content->length));
    if (!status && is_executable)
        status = allow_running(text_string(&path));
    text_free(&path);
    text_free(content);
    return status;
}
