/* Checks for the C tests. A failed one prints its place and ends the test with status 1. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : check_fail(__FILE__, __LINE__, #condition))
#define CHECK_NEAR(found, expected, tolerance) check_near(__FILE__, __LINE__, #found, found, expected, tolerance)
#define CHECK_TEXT(found, expected) check_text(__FILE__, __LINE__, #found, found, expected, true)
#define CHECK_CONTAINS(found, part) check_text(__FILE__, __LINE__, #found, found, part, false)

/* _Exit, so that the leak checker does not bury the message under what the test still holds. */
static inline _Noreturn void check_fail(const char *file, int line, const char *what)
{
    fprintf(stderr, "%s:%d: check failed: %s\n", file, line, what);
    _Exit(1);
}

static inline void check_near(const char *file, int line, const char *what, double found, double expected,
                              double tolerance)
{
    if (found == expected || fabs(found - expected) <= tolerance)
        return;
    fprintf(stderr, "expected %.17g within %g, found %.17g\n", expected, tolerance, found);
    check_fail(file, line, what);
}

static inline void check_text(const char *file, int line, const char *what, const char *found, const char *expected,
                              bool whole)
{
    if (found && (whole ? strcmp(found, expected) == 0 : strstr(found, expected) != NULL))
        return;
    fprintf(stderr, "expected \"%s\", found \"%s\"\n", expected, found ? found : "(null)");
    check_fail(file, line, what);
}
