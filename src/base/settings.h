/* Settings: the NULL-terminated lists of "NAME=VALUE" with which a single call is told what to make. */
#pragma once

#include "base/error.h"

/* For each of the NULL-terminated `names` that is given, stores in `texts` what follows its last mention's `=`, or "on"
 * if it has none. The others keep their defaults. `settings` may be NULL. */
diderot_status read_settings(const char *const *settings, const char *const *names, const char **texts);
diderot_status read_switch(const char *name, const char *text, bool *value);
diderot_status read_whole_number(const char *name, const char *text, uint64_t *number);
/* With an optional K, M, G or T. */
diderot_status read_byte_count(const char *name, const char *text, int64_t *bytes);
/* A difference of values, or with a % a share of `range`. */
diderot_status read_threshold(const char *name, const char *text, double range, double *threshold);

/* `return fail_setting("kind", "max or min", text);` */
#define fail_setting(name, expected, text)                                                                             \
    fail(DIDEROT_ERR_ARGUMENT, "'%s' expects %s, found '%s'", name, expected, text)
