#include "base/options.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/spelling.h"

enum { MAX_THREADS = 1024, MAX_TILE_SIDE = 16, MAX_DEVICE_NUMBER = 9999, HELP_COLUMN = 22 };

/* ---- Kinds of value. Each reader stores into a field of Options, and returns false if the text does not suit. ---- */

typedef struct {
    bool (*read)(Arena *arena, const char *text, void *field);
    const char *expected;
} ValueReader;

/* Reads a number from 1 to `most`, and moves `*text` past it. */
static bool scan_count(const char **text, uint32_t most, uint32_t *count)
{
    for (*count = 0; **text >= '0' && **text <= '9' && *count <= most; ++*text)
        *count = (10 * *count) + (uint32_t)(**text - '0');
    return *count >= 1 && *count <= most;
}

static bool read_switch(Arena *arena, const char *text, void *field)
{
    (void)arena;
    return text_to_bool(text, field);
}

static bool read_opposite(Arena *arena, const char *text, void *field)
{
    const bool is_switch = read_switch(arena, text, field);
    *(bool *)field = !*(bool *)field;
    return is_switch;
}

static bool read_threads(Arena *arena, const char *text, void *field)
{
    (void)arena;
    return scan_count(&text, MAX_THREADS, field) && !*text;
}

static bool read_lanes(Arena *arena, const char *text, void *field)
{
    (void)arena;
    uint32_t *lanes = field;
    return scan_count(&text, 16, lanes) && !*text && (*lanes == 1 || *lanes == 4 || *lanes == 8 || *lanes == 16);
}

static bool read_tile(Arena *arena, const char *text, void *field)
{
    (void)arena;
    struct Tile *tile = field;
    if (!scan_count(&text, MAX_TILE_SIDE, &tile->width) || *text != 'x')
        return false;
    text++;
    return scan_count(&text, MAX_TILE_SIDE, &tile->height) && !*text;
}

static bool read_order(Arena *arena, const char *text, void *field)
{
    (void)arena;
    bool *morton = field;
    *morton = strcmp(text, "morton") == 0;
    return *morton || strcmp(text, "rows") == 0;
}

static bool read_space(Arena *arena, const char *text, void *field)
{
    (void)arena;
    AnatomicalSpace *space = field;
    *space = strcasecmp(text, "RAS") == 0 ? SPACE_RAS : strcasecmp(text, "LPS") == 0 ? SPACE_LPS : SPACE_NONE;
    return *space != SPACE_NONE;
}

static bool read_device(Arena *arena, const char *text, void *field)
{
    (void)arena;
    static const char numbered[] = "opencl:";
    struct DeviceChoice *device = field;
    *device = (struct DeviceChoice){strcmp(text, "cpu") != 0, -1};
    if (strncmp(text, numbered, strlen(numbered)) != 0)
        return !device->is_opencl || strcmp(text, "opencl") == 0;
    const char *digits = text + strlen(numbered), *end = digits;
    uint32_t number = 0;
    scan_count(&end, MAX_DEVICE_NUMBER, &number);
    device->number = (int32_t)number;
    return end > digits && !*end;
}

static bool read_detail(Arena *arena, const char *text, void *field)
{
    (void)arena;
    static const char *const levels[] = {"timeline", "lines", "accesses"};
    uint32_t *detail = field;
    for (*detail = COUNT_OF(levels); *detail && strcmp(levels[*detail - 1], text) != 0;)
        --*detail;
    return *detail;
}

static bool read_name(Arena *arena, const char *text, void *field)
{
    *(const char **)field = arena_string(arena, text, strlen(text));
    return *text;
}

static bool read_constant(Arena *arena, const char *text, void *field)
{
    __typeof__((Options){0}.constants) *constants = field;
    list_push(arena, *constants, arena_string(arena, text, strlen(text)));
    return *text != '=' && strchr(text, '=');
}

bool options_read_bytes(const char *text, int64_t *bytes)
{
    static const char units[] = "KMGT";
    const char *end = NULL;
    double size = text_to_real(text, &end);
    const char *unit = *end ? strchr(units, *end & ~0x20) : NULL;
    if (unit && *unit) {
        size = ldexp(size, 10 * (int)(unit - units + 1));
        end += end[1] == 'B' ? 2 : 1;
    }
    if (*end || !(size >= 1 && size < 0x1p62))
        return false;
    *bytes = (int64_t)size;
    return true;
}

/* Of two limits the tighter holds, so that a later option cannot lift a guard. */
static bool tighten(void *field, Limits more)
{
    *(Limits *)field = limits_of_both(*(Limits *)field, more);
    return true;
}

static bool read_memory_limit(Arena *arena, const char *text, void *field)
{
    (void)arena;
    int64_t bytes = 0;
    return options_read_bytes(text, &bytes) && tighten(field, (Limits){.bytes = bytes});
}

static bool read_time_limit(Arena *arena, const char *text, void *field)
{
    (void)arena;
    const char *end = NULL;
    const double seconds = text_to_real(text, &end);
    return !*end && seconds > 0 && isfinite(seconds) && tighten(field, (Limits){.seconds = seconds});
}

static bool read_files(Arena *arena, const char *text, void *field)
{
    (void)arena;
    bool allows = true;
    return text_to_bool(text, &allows) && tighten(field, (Limits){.forbids_files = !allows});
}

static const ValueReader a_switch = {read_switch, "on or off"};
static const ValueReader an_opposite = {read_opposite, "on or off"};
static const ValueReader a_thread_count = {read_threads, "a number from 1 to 1024"};
static const ValueReader a_lane_count = {read_lanes, "1, 4, 8 or 16"};
static const ValueReader a_tile = {read_tile, "two numbers from 1 to 16, such as 4x2"};
static const ValueReader an_order = {read_order, "rows or morton"};
static const ValueReader a_space = {read_space, "RAS or LPS"};
static const ValueReader a_device = {read_device, "cpu, opencl or opencl:N"};
static const ValueReader a_detail = {read_detail, "timeline, lines or accesses"};
static const ValueReader a_name = {read_name, "a name"};
static const ValueReader a_constant = {read_constant, "NAME=VALUE"};
static const ValueReader a_size = {read_memory_limit, "a size such as 500M or 2G"};
static const ValueReader a_duration = {read_time_limit, "a number of seconds above 0"};
static const ValueReader a_permission = {read_files, "on or off"};

/* ---- The table ---- */

typedef struct {
    const char *name;
    const char *placeholder; /* NULL for a switch, which is on when it has no value */
    OptionScope scope;       /* the last at which it can be given */
    const ValueReader *value;
    size_t offset;
    const char *help;
} Option;

#define FIELD(name) offsetof(Options, name)

static const Option table[] = {
    {"double", NULL, FOR_PROGRAM, &a_switch, FIELD(double_real), "make `real` 64 bits wide"},
    {"long-int", NULL, FOR_PROGRAM, &a_switch, FIELD(long_int), "make `int` 64 bits wide"},
    {"const", "NAME=VALUE", FOR_PROGRAM, &a_constant, FIELD(constants), "override a `const`; also -CNAME=VALUE"},
    {"check", NULL, FOR_PROGRAM, &a_switch, FIELD(check), "stop at a probe outside its image or a NaN output"},
    {"space", "RAS|LPS", FOR_WORLD, &a_space, FIELD(space), "turn images that name an anatomical space into this one"},
    {"mmap", NULL, FOR_WORLD, &a_switch, FIELD(maps_files), "map raw files into memory in place of reading them"},
    {"threads", "N", FOR_WORLD, &a_thread_count, FIELD(threads), "workers (default: the CPUs that may be used)"},
    {"lanes", "N", FOR_WORLD, &a_lane_count, FIELD(lanes), "strands per vector: 1, 4, 8, 16 (default: the widest)"},
    {"cpu", "NAME", FOR_WORLD, &a_name, FIELD(cpu), "generate code for this LLVM CPU (default: the host)"},
    {"skip", "on|off", FOR_WORLD, &an_opposite, FIELD(keeps_empty_space), "empty-space skipping (default: on)"},
    {"tile", "AxB", FOR_WORLD, &a_tile, FIELD(tile), "the block of a grid's strands that shares a vector"},
    {"order", "rows|morton", FOR_WORLD, &an_order, FIELD(morton), "the order in which tiles run (default: rows)"},
    {"device", "NAME", FOR_WORLD, &a_device, FIELD(device), "where the work runs: cpu (default), opencl, opencl:N"},
    {"device-queue", "on|off", FOR_WORLD, &an_opposite, FIELD(has_no_queue), "persistent work-groups on a device"},
    {"cache", "DIR|off", FOR_WORLD, &a_name, FIELD(cache), "where compiled code is kept (default: ~/.cache/diderot)"},
    {"memory-limit", "BYTES", FOR_WORLD, &a_size, FIELD(limits), "fail rather than hold more, such as 500M or 2G"},
    {"time-limit", "SECONDS", FOR_WORLD, &a_duration, FIELD(limits), "fail rather than compile, load or run longer"},
    {"files", "on|off", FOR_WORLD, &a_permission, FIELD(limits), "off: read no file that a program or a header names"},
    {"stats", "FILE", FOR_WORLD, &a_name, FIELD(stats), "write times and counts as JSON"},
    {"trace", "FILE", FOR_WORLD, &a_name, FIELD(trace), "record the run, for 'diderot trace'"},
    {"trace-detail", "LEVEL", FOR_WORLD, &a_detail, FIELD(trace_detail), "timeline, lines or accesses (the default)"},
    {"trace-strands", "BOX", FOR_WORLD, &a_name, FIELD(trace_strands), "whose accesses: like 0..15,40..47, or all"},
};

static const Option *find_option(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (strcmp(table[i].name, name) == 0)
            return &table[i];
    return NULL;
}

static diderot_status fail_unknown(const char *name)
{
    NearMiss search = {.wanted = name + strspn(name, "-")};
    for (size_t i = 0; i < COUNT_OF(table); i++)
        near_miss_offer(&search, table[i].name);
    if (search.best)
        return fail(DIDEROT_ERR_ARGUMENT, "unknown option '%s'; did you mean '%s'?", name, search.best);
    return fail(DIDEROT_ERR_ARGUMENT, "unknown option '%s'", name);
}

static diderot_status apply(Arena *arena, Options *options, OptionScope scope, const char *text)
{
    const size_t name_length = strcspn(text, "=");
    const char *name = arena_string(arena, text, name_length);
    const Option *option = find_option(name);
    if (!option)
        return fail_unknown(name);
    if (scope > option->scope)
        return fail(DIDEROT_ERR_ARGUMENT, "option '%s' shapes the program, so give it when compiling", name);
    if (!text[name_length] && option->placeholder)
        return fail(DIDEROT_ERR_ARGUMENT, "option '%s' needs a value: %s=%s", name, name, option->placeholder);
    const char *value = text[name_length] ? text + name_length + 1 : "on";
    if (!option->value->read(arena, value, (char *)options + option->offset))
        return fail(DIDEROT_ERR_ARGUMENT, "option '%s': expected %s, found '%s'", name, option->value->expected, value);
    return DIDEROT_OK;
}

diderot_status options_apply(Arena *arena, Options *options, OptionScope scope, const char *const *list)
{
    diderot_status status = DIDEROT_OK;
    for (; list && *list && !status; list++)
        status = apply(arena, options, scope, *list);
    return status;
}

Limits options_limits(Limits limits, const char *const *list)
{
    for (; list && *list; list++) {
        const size_t length = strcspn(*list, "=");
        for (const Option *option = table; (*list)[length] && option < table + COUNT_OF(table); option++)
            if (option->offset == FIELD(limits) && strncmp(option->name, *list, length) == 0 && !option->name[length])
                option->value->read(NULL, *list + length + 1, &limits);
    }
    return limits;
}

void options_describe_program(const Options *options, Text *out)
{
    for (const Option *option = table; option < table + COUNT_OF(table); option++)
        if (option->scope == FOR_PROGRAM && option->value == &a_switch)
            text_printf(out, "%s=%d ", option->name, *((const bool *)options + option->offset));
    list_each (constant, options->constants)
        text_printf(out, "%zu:%s ", strlen(*constant), *constant);
}

void options_help(Text *out)
{
    for (const Option *option = table; option < table + COUNT_OF(table); option++) {
        const size_t start = out->length;
        text_printf(out, "  --%s", option->name);
        if (option->placeholder)
            text_printf(out, "=%s", option->placeholder);
        const int used = (int)(out->length - start);
        text_printf(out, "%*s  %s\n", used < HELP_COLUMN ? HELP_COLUMN - used : 0, "", option->help);
    }
}
