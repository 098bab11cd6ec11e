/* ORC adds each object that it loads to a list that gdb reads, and never takes it off. The list would grow for ever,
 * and point into freed code. Only one thread at a time may load code or call these. */
#pragma once

/* A run of neighbours in the list. Starts zeroed. */
typedef struct {
    struct DebuggerEntry *first;
    unsigned count;
} DebuggerEntries;

const struct DebuggerEntry *debugger_latest(void);
DebuggerEntries debugger_added_since(const struct DebuggerEntry *latest);
void debugger_remove(DebuggerEntries entries);
