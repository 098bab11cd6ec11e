/* The report's page, which assemble.py makes from this folder at build time. */
#pragma once

/* A report is `trace_page_before`, the JSON of docs/trace-figures.md, then `trace_page_after`. The JSON stands inside
 * a script element, so each `<` in it must be written as an escape. */
extern const char *const trace_page_before;
extern const char *const trace_page_after;
