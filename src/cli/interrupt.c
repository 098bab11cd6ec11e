#include "cli/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

enum { SIGNAL_COUNT = 3 };

static const int signals[SIGNAL_COUNT] = {SIGINT, SIGTERM, SIGHUP};
static struct sigaction earlier[SIGNAL_COUNT];
static diderot_world *_Atomic running;
static atomic_int pending;
static atomic_bool is_waiting; /* for the timer */

static void on_signal(int number)
{
    pending = number;
    diderot_world_cancel(running);
}

void interrupt_catch(diderot_world *world)
{
    running = world;
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        sigaction(signals[i], NULL, &earlier[i]);
        if (earlier[i].sa_handler != SIG_IGN) /* as under nohup, or in the background of a script */
            sigaction(signals[i], &action, NULL);
    }
}

static void on_pause(int number)
{
    is_waiting = is_waiting && number != SIGALRM;
    diderot_world_cancel(running);
}

/* These handlers stay, as a request that comes late should not end a run that is saving its outputs. */
static void catch_pauses(void)
{
    const struct sigaction pause = {.sa_handler = on_pause, .sa_flags = SA_RESTART};
    const struct sigaction end = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGALRM, &pause, NULL);
    sigaction(SIGUSR1, &pause, NULL);
    for (int i = 0; i < SIGNAL_COUNT; i++)
        if (signals[i] != SIGINT && earlier[i].sa_handler != SIG_IGN)
            sigaction(signals[i], &end, NULL);
}

void interrupt_pause_after(double seconds)
{
    if (atomic_exchange(&is_waiting, true))
        return;
    catch_pauses();
    const long long micros = (long long)(seconds * 1e6);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {micros / 1000000, micros % 1000000}}, NULL);
}

void interrupt_stop_waiting(void)
{
    if (atomic_exchange(&is_waiting, false))
        setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

bool interrupt_is_pending(void) { return pending; }

void interrupt_release(void)
{
    interrupt_stop_waiting();
    for (int i = 0; i < SIGNAL_COUNT; i++)
        sigaction(signals[i], &earlier[i], NULL);
    running = NULL;
}

void interrupt_deliver(void)
{
    if (pending)
        raise(pending);
}
