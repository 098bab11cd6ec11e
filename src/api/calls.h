/* What calls and fields share with the rest of this folder. */
#pragma once

#include <diderot/call.h>

#include "api/handles.h"
#include "runtime/calls.h"

/* Fills the program's `functions`, in its arena. */
void reflect_functions(diderot_program *program);
/* An index into `Module.callables`. */
diderot_status find_callable(const diderot_program *program, const char *name, uint32_t *index);

/* The program again, with a call of that function or field as its only entry. It is made at first use, and belongs to
 * `program`. */
diderot_status callee_program(diderot_program *program, uint32_t index, diderot_program **callee);
void callees_free(diderot_program *program);
/* For a started world. */
diderot_status callee_of(diderot_world *world, uint32_t index, Callee *callee);

/* Before a start: fails if one of the host's functions is missing. */
diderot_status externs_check(const diderot_world *world);
/* After that check: hands them to the runtime. */
void externs_take_up(diderot_world *world);
/* Or gives them to the caller, to free with free() before another is set. NULL if there are none. */
diderot_status externs_as_set(diderot_world *world, HostFunction **functions);
void externs_free(diderot_world *world);
