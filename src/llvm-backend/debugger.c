#include "llvm-backend/debugger.h"

#include <stdint.h>

/* As "JIT Compilation Interface" in gdb's manual declares them. */
typedef struct DebuggerEntry {
    struct DebuggerEntry *next, *previous;
    const char *object;
    uint64_t object_bytes;
} DebuggerEntry;

enum { ACTION_UNREGISTER = 2 };

extern struct {
    uint32_t version, action;
    DebuggerEntry *subject, *first;
} debugger_list __asm__("__jit_debug_descriptor");

void debugger_notify(void) __asm__("__jit_debug_register_code");
void operator_delete(void *object) __asm__("_ZdlPv");

const DebuggerEntry *debugger_latest(void) { return debugger_list.first; }

DebuggerEntries debugger_added_since(const DebuggerEntry *latest)
{
    DebuggerEntries added = {debugger_list.first};
    for (const DebuggerEntry *entry = added.first; entry != latest; entry = entry->next)
        added.count++;
    return added;
}

void debugger_remove(DebuggerEntries entries)
{
    for (DebuggerEntry *entry = entries.first; entry && entries.count--; entry = entries.first) {
        entries.first = entry->next;
        *(entry->previous ? &entry->previous->next : &debugger_list.first) = entry->next;
        if (entry->next)
            entry->next->previous = entry->previous;
        debugger_list.action = ACTION_UNREGISTER;
        debugger_list.subject = entry;
        debugger_notify();
        operator_delete(entry);
    }
}
