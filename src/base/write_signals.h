/* A write to a closed pipe, or past the limit on file sizes, would end the host with a signal. Between these calls it
 * only fails, on the calling thread. */
#pragma once

#include <errno.h>
#include <signal.h>
#include <time.h>

/* Returns the signals that it blocked, which leaves out those that the host had. */
static inline sigset_t write_signals_hold(void)
{
    sigset_t held, host;
    sigemptyset(&held);
    sigaddset(&held, SIGPIPE);
    sigaddset(&held, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &held, &host);
    if (sigismember(&host, SIGPIPE))
        sigdelset(&held, SIGPIPE);
    if (sigismember(&host, SIGXFSZ))
        sigdelset(&held, SIGXFSZ);
    return held;
}

/* Keeps errno. */
static inline void write_signals_drop(const sigset_t *held)
{
    const int error = errno;
    while (sigtimedwait(held, NULL, &(struct timespec){0}) > 0)
        continue;
    pthread_sigmask(SIG_UNBLOCK, held, NULL);
    errno = error;
}
