/* Ctrl-C, which ends what the REPL is doing and never the REPL. */
#include <signal.h>
#include <stdatomic.h>

#include "cli/repl/session.h"

static atomic_bool is_pending;
static diderot_world *_Atomic running;

static void on_interrupt(int number)
{
    (void)number;
    is_pending = true;
    diderot_world_cancel(running);
}

/* A run is cancelled instead, so that it can go on. */
static bool must_stop(void *unused)
{
    (void)unused;
    return is_pending && !running;
}

void interruption_catch(void)
{
    diderot_cancel_when(must_stop, NULL);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESTART}, NULL);
}

void interruption_cancels(diderot_world *world) { running = world; }
bool was_interrupted(void) { return is_pending; }
void interruption_clear(void) { is_pending = false; }
