/* Reading lines from a terminal, with editing, history and completion. */
#pragma once

#include "cli/repl/session.h"

typedef struct Editor Editor;

/* NULL when memory runs out. */
Editor *editor_new(Session *s);
void editor_free(Editor *editor);

/* What was typed or pasted, which may hold several lines and is valid until the next call. NULL after Ctrl-C, and at
 * the end of the input. */
const char *editor_read(Editor *editor, const char *prompt);
/* Adds to the history, and to its file. */
void editor_remember(Editor *editor, const char *entry);
