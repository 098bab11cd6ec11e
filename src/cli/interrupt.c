#include "cli/interrupt.h"

#include <signal.h>
#include <stdatomic.h>

enum { SIGNAL_COUNT = 3 };

static const int signals[SIGNAL_COUNT] = {SIGINT, SIGTERM, SIGHUP};
static struct sigaction earlier[SIGNAL_COUNT];
static diderot_world *_Atomic running;
static atomic_int pending;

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

bool interrupt_is_pending(void) { return pending; }

void interrupt_release(void)
{
    for (int i = 0; i < SIGNAL_COUNT; i++)
        sigaction(signals[i], &earlier[i], NULL);
    running = NULL;
}

void interrupt_deliver(void)
{
    if (pending)
        raise(pending);
}
