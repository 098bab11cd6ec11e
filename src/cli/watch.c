#include "cli/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/internal.h"

static const char flag[] = "--watch";

/* An editor's save may take several events, and a run that is told to stop gets a while to tidy up. */
enum { SETTLING_MS = 40, GRACE_MS = 500 };

static bool is_option(const char *word) { return word && word[0] == '-' && word[1] && strcmp(word, "--") != 0; }

bool watch_is_wanted(const CommandLine *line)
{
    for (const char *const *word = line->words; *word && (is_option(*word) || names_a_strand(*word)); word++)
        if (strcmp(*word, flag) == 0)
            return true;
    return false;
}

/* ---- Noticing saves ---- */

/* Folders are watched, since many editors rename a new file over the old one. The second name is a link's target. */
typedef struct {
    int events;
    struct {
        int folder;
        char name[NAME_MAX + 1];
    } files[2];
} Watch;

static bool add_file(Watch *watch, int index, const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    snprintf(watch->files[index].name, sizeof watch->files[index].name, "%.*s", NAME_MAX, name);
    watch->files[index].folder = inotify_add_watch(watch->events, folder, IN_CLOSE_WRITE | IN_MOVED_TO);
    return watch->files[index].folder >= 0;
}

static bool add_files(Watch *watch, const char *path)
{
    char target[PATH_MAX];
    return add_file(watch, 0, path) && add_file(watch, 1, realpath(path, target) ? target : path);
}

static bool is_readable(int descriptor, int milliseconds)
{
    return poll(&(struct pollfd){descriptor, POLLIN}, 1, milliseconds) > 0;
}

/* Takes the events that are waiting. */
static bool has_seen_save(const Watch *watch)
{
    alignas(struct inotify_event) char bytes[4096];
    const ssize_t length = read(watch->events, bytes, sizeof bytes);
    bool is_saved = false;
    for (ssize_t at = 0; at < length;) {
        const struct inotify_event *event = (const struct inotify_event *)(bytes + at);
        is_saved |= (event->mask & IN_Q_OVERFLOW) != 0;
        for (int i = 0; i < 2 && event->len; i++)
            is_saved |= event->wd == watch->files[i].folder && strcmp(event->name, watch->files[i].name) == 0;
        at += (ssize_t)(sizeof *event + event->len);
    }
    return is_saved;
}

/* ---- Runs. Each is a process, so that a save can end one that would never finish. ---- */

typedef struct {
    pid_t process;
    int lifeline; /* a pipe that closes when the process ends; -1 once it has */
    double began;
} Render;

static ExitStatus begin_render(Render *render, CommandLine *line, CommandFunction *run)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return report_error("cannot make a pipe: %s", strerror(errno));
    *render = (Render){fork(), ends[0], diderot_internal_seconds()};
    if (render->process == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        const ExitStatus status = run(line);
        fflush(stdout);
        _exit(status);
    }
    close(ends[1]);
    return render->process < 0 ? report_error("cannot start a process: %s", strerror(errno)) : EXIT_OK;
}

/* Returns whether it succeeded. */
static bool end_render(Render *render)
{
    int outcome = -1;
    waitpid(render->process, &outcome, 0);
    close(render->lifeline);
    render->lifeline = -1;
    return outcome == 0;
}

static void await_save(const Watch *watch, Render *render, const char *path)
{
    for (bool is_saved = false; !is_saved;) {
        struct pollfd sources[] = {{watch->events, POLLIN}, {render->lifeline, POLLIN}};
        poll(sources, 2, -1);
        if (sources[1].revents && end_render(render))
            report_news("done in %.2f s; watching %s", diderot_internal_seconds() - render->began, path);
        else if (sources[1].revents)
            report_news("failed; watching %s", path);
        is_saved = sources[0].revents && has_seen_save(watch);
    }
    if (render->lifeline >= 0) {
        kill(render->process, SIGTERM);
        if (!is_readable(render->lifeline, GRACE_MS))
            kill(render->process, SIGKILL);
        end_render(render);
    }
    const double settled = diderot_internal_seconds() + SETTLING_MS / 1000.0;
    while (diderot_internal_seconds() < settled && is_readable(watch->events, SETTLING_MS))
        has_seen_save(watch);
}

ExitStatus watch_and_run(CommandLine *line, CommandFunction *run)
{
    ExitStatus status = EXIT_OK;
    while (!status && is_option(*line->words)) {
        const char *word = *line->words++;
        if (strcmp(word, flag) != 0)
            status = command_read_flag(line, word);
    }
    if (status || line->wants_help)
        return status;
    const char *path = line->words[*line->words && strcmp(*line->words, "--") == 0];
    if (!path || strcmp(path, "-") == 0)
        return report_misuse("'diderot run --watch' needs a program's file");
    if (access(path, R_OK) != 0)
        return report_error("cannot read %s: %s", path, strerror(errno));
    Watch watch = {inotify_init1(IN_CLOEXEC)};
    while (!status) {
        Render render = {0};
        status = watch.events >= 0 && add_files(&watch, path)
                     ? begin_render(&render, line, run)
                     : report_error("cannot watch %s: %s", path, strerror(errno));
        if (!status)
            await_save(&watch, &render, path);
    }
    close(watch.events);
    return status;
}
