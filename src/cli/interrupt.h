/* Ctrl-C and other requests to end, while files may be half written. */
#pragma once

#include <diderot/diderot.h>

/* From now on a signal cancels the world's run and is remembered. A second one ends the process at once. */
void interrupt_catch(diderot_world *world);
/* For a run that has checkpoints, while signals are caught: cancels it after so many seconds, unless such a wait is
 * under way, and at each SIGUSR1. Neither is remembered. Only a second Ctrl-C then ends the process at once, since
 * schedulers may send a SIGTERM twice. */
void interrupt_pause_after(double seconds);
/* Ends that wait. */
void interrupt_stop_waiting(void);
bool interrupt_is_pending(void);
/* Stops catching, after which the world may be freed. */
void interrupt_release(void);
/* If a signal came, ends the process by it, so that a shell's loop or a make also stops. */
void interrupt_deliver(void);
