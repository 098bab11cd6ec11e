/* The calling thread's last error. */
#pragma once

#include <diderot/diderot.h>

#include "base/arena.h"

/* Replaces the message. The values may include error_message(), to add context to it. */
void error_set(const char *format, ...) PRINTF_LIKE(1, 2);
const char *error_message(void);

/* `return fail(DIDEROT_ERR_FILE, "%s: ...", path);` A macro, so that analyzers see the status. */
#define fail(status, ...) (error_set(__VA_ARGS__), (status))
#define fail_out_of_memory() fail(DIDEROT_ERR_MEMORY, "out of memory")
