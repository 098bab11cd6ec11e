/* The options that the command line, C and Python share. */
#pragma once

#include "base/guard.h"
#include "base/text.h"

/* Named after where x, y and z point: right or left, anterior or posterior, and superior. */
typedef enum { SPACE_NONE, SPACE_RAS, SPACE_LAS, SPACE_LPS } AnatomicalSpace;

/* All zeros are the defaults. */
typedef struct {
    bool double_real, long_int, check;
    LIST(const char *) constants; /* NAME=VALUE */
    AnatomicalSpace space;
    bool maps_files;
    uint32_t threads, lanes;
    const char *cpu;
    struct Tile {
        uint32_t width, height;
    } tile;
    bool morton;
    struct DeviceChoice {
        bool is_opencl;
        int32_t number; /* -1 for the best */
    } device;
    bool has_no_queue;
    bool keeps_empty_space;
    Limits limits;
    const char *cache, *stats;
    const char *trace, *trace_strands;
    uint32_t trace_detail; /* from 1: timeline, lines, accesses */
} Options;

/* What the options are given to. A program takes them all. */
typedef enum { FOR_PROGRAM, FOR_WORLD } OptionScope;

/* Applies `list`, which is NULL or ends with NULL, on top of `options`. Text is copied to `arena`. */
diderot_status options_apply(Arena *arena, Options *options, OptionScope scope, const char *const *list);

/* `limits`, tightened by those that `list` has. Mistakes in it are left for options_apply to report. */
Limits options_limits(Limits limits, const char *const *list);
/* Reads a size such as 4096, 500M or 1.5G, whose units are powers of 1024. */
bool options_read_bytes(const char *text, int64_t *bytes);

/* Appends a text that differs whenever the options would make a different program of one source. */
void options_describe_program(const Options *options, Text *out);

/* Appends a line for each option, as the command line spells it. */
void options_help(Text *out);
