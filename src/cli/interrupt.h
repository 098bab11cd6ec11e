/* Ctrl-C and other requests to end, while files may be half written. */
#pragma once

#include <diderot/diderot.h>

/* From now on a signal cancels the world's run and is remembered. A second one ends the process at once. */
void interrupt_catch(diderot_world *world);
bool interrupt_is_pending(void);
/* Stops catching, after which the world may be freed. */
void interrupt_release(void);
/* If a signal came, ends the process by it, so that a shell's loop or a make also stops. */
void interrupt_deliver(void);
