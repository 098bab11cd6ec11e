/* `diderot run`, `check`, `emit` and `devices`. */
#include <stdlib.h>
#include <string.h>

#include "api/internal.h"
#include "cli/command.h"
#include "cli/job.h"
#include "cli/runner.h"
#include "cli/source.h"
#include "cli/watch.h"

static ExitStatus check_suits_ranks(const CommandLine *line)
{
    const char *device = "cpu";
    for (char *const *option = line->options; *option; option++) {
        if (strncmp(*option, "trace=", strlen("trace=")) == 0)
            return job_refuse("option 'trace'");
        if (strncmp(*option, "device=", strlen("device=")) == 0)
            device = *option + strlen("device=");
    }
    if (strcmp(device, "cpu") != 0)
        return job_refuse("option 'device'");
    return *line->follow ? job_refuse("option 'follow'") : EXIT_OK;
}

static ExitStatus run_once(CommandLine *line)
{
    Launcher launcher = {.is_step_major = true};
    diderot_array *like = NULL;
    ExitStatus status = command_compile(line, "run", &launcher);
    if (launcher.program)
        status = check_suits_ranks(line);
    if (launcher.program && !status && *line->like && job_is_first())
        status = report_status(diderot_array_load_with_options(*line->like, (const char *const *)line->options, &like));
    launcher.like = like;
    launcher.followed = *line->follow;
    launcher.checkpoints = *line->checkpoints;
    if (launcher.program && !status)
        status = run_program(&launcher, line->words);
    diderot_array_free(like);
    diderot_program_free(launcher.program);
    return status;
}

ExitStatus run_command(CommandLine *line)
{
    const char *like_path = NULL;
    const char *followed = NULL;
    CheckpointPlan checkpoints = {0};
    line->checkpoints = &checkpoints;
    line->like = &like_path;
    line->follow = &followed;
    const bool watches = watch_is_wanted(line);
    ExitStatus status = watches ? job_refuse("option 'watch'") : EXIT_OK;
    for (const char *const *word = line->words; watches && !status && *word; word++)
        if (is_checkpoint_flag(*word))
            status = report_misuse("a checkpoint is of one program, so it does not go with option 'watch'");
    if (!status && job_is_shared() && line->word_count)
        status = command_add_option(line, "--mmap");
    if (!status)
        status = watches ? watch_and_run(line, run_once) : run_once(line);
    line->like = line->follow = NULL;
    line->checkpoints = NULL;
    return status;
}

ExitStatus check_command(CommandLine *line)
{
    const char **paths = NULL;
    ExitStatus status = command_all_operands(line, &paths);
    if (!status && !line->wants_help && !paths[0])
        status = report_misuse("'diderot check' needs a program's file; see 'diderot --help'");
    const bool can_go_on = !status && !line->wants_help;
    for (const char **path = paths; can_go_on && *path; path++) {
        diderot_program *program = NULL;
        if (source_compile(*path, (const char *const *)line->options, &program))
            status = EXIT_ERROR;
        diderot_program_free(program);
    }
    free((void *)paths);
    return status;
}

static ExitStatus show_listing(const Launcher *launcher, const char *const *words, diderot_internal_stage stage)
{
    Arguments arguments;
    diderot_world *world = NULL;
    char *listing = NULL;
    ExitStatus status = arguments_parse(launcher, words, &arguments);
    if (!status && !arguments.showed_help)
        status = arguments_make_world(&arguments, &world);
    if (!status && world)
        status = report_status(diderot_internal_list(world, stage, &listing));
    if (listing)
        fputs(listing, stdout);
    free(listing);
    diderot_world_free(world);
    arguments_free(&arguments);
    return status;
}

ExitStatus emit_command(CommandLine *line)
{
    static const char *const spellings[] = {
        [DIDEROT_STAGE_EIN] = "emit ein", [DIDEROT_STAGE_SCALAR] = "emit scalar", [DIDEROT_STAGE_LLVM] = "emit llvm",
        [DIDEROT_STAGE_ASM] = "emit asm", [DIDEROT_STAGE_SPIRV] = "emit spirv",   [DIDEROT_STAGE_PTX] = "emit ptx",
    };
    const char *name = NULL;
    ExitStatus status = command_next_operand(line, &name);
    if (status || line->wants_help)
        return status;
    if (!name)
        return report_misuse("'diderot emit' needs a stage and a program's file; see 'diderot --help'");
    diderot_internal_stage stage = DIDEROT_STAGE_EIN;
    while (stage <= DIDEROT_STAGE_PTX && strcmp(spellings[stage] + strlen("emit "), name) != 0)
        stage++;
    if (stage > DIDEROT_STAGE_PTX)
        return report_misuse("'diderot emit' expects ein, scalar, llvm, asm, spirv or ptx, found '%s'", name);
    Launcher launcher = {0};
    status = command_compile(line, spellings[stage], &launcher);
    if (launcher.program)
        status = show_listing(&launcher, line->words, stage);
    diderot_program_free(launcher.program);
    return status;
}

ExitStatus devices_command(CommandLine *line)
{
    const char *operand = NULL;
    const ExitStatus status = command_next_operand(line, &operand);
    if (status || line->wants_help)
        return status;
    if (operand)
        return report_misuse("'diderot devices' takes no operand, found '%s'", operand);
    char *listing = diderot_internal_list_devices();
    if (!listing)
        return report_error("out of memory");
    fputs(listing, stdout);
    free(listing);
    return EXIT_OK;
}
