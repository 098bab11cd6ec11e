#include "image/header.h"

#include <pthread.h>
#include <string.h>

#include "base/forks.h"
#include "base/memory.h"
#include "image/reader.h"

/* Teem formats a value into a message of 1,024 bytes. The directions of four axes take about 400. */
enum { LONGEST_VALUE = 700 };

/* Teem keeps its messages in one global. */
static pthread_mutex_t teem_lock = PTHREAD_MUTEX_INITIALIZER;

static const int teem_types[] = {
    [SAMPLE_I8] = nrrdTypeChar,    [SAMPLE_U8] = nrrdTypeUChar,   [SAMPLE_I16] = nrrdTypeShort,
    [SAMPLE_U16] = nrrdTypeUShort, [SAMPLE_I32] = nrrdTypeInt,    [SAMPLE_U32] = nrrdTypeUInt,
    [SAMPLE_I64] = nrrdTypeLLong,  [SAMPLE_U64] = nrrdTypeULLong, [SAMPLE_F32] = nrrdTypeFloat,
    [SAMPLE_F64] = nrrdTypeDouble,
};

/* Teem gives a line for each caller, `[nrrd] function: text`, and the cause comes last. */
static diderot_status fail_with_teem_message(void)
{
    char *lines = biffGetDone(NRRD);
    if (!lines)
        return fail_out_of_memory();
    size_t length = strlen(lines);
    while (length > 0 && lines[length - 1] == '\n')
        lines[--length] = '\0';
    char *last = strrchr(lines, '\n');
    last = last ? last + 1 : lines;
    char *cause = strstr(last, ": ");
    error_set("%s", excerpt(cause ? cause + 2 : last));
    free(lines);
    return DIDEROT_ERR_FILE;
}

diderot_status header_open(Header *header)
{
    *header = (Header){0};
    if (memory_check_slack()) /* for parsing too */
        return DIDEROT_ERR_MEMORY;
    *header = (Header){.nrrd = nrrdNew(), .io = nrrdIoStateNew()};
    return header->nrrd && header->io ? DIDEROT_OK : fail_out_of_memory();
}

void header_close(Header *header)
{
    if (header->nrrd)
        nrrdNuke(header->nrrd);
    if (header->io)
        nrrdIoStateNix(header->io);
}

int header_split_field(char *line, char **value)
{
    line = trim_blanks(line);
    if (line[0] == '#')
        return nrrdField_comment;
    char *colon = strchr(line, ':');
    if (!colon)
        return nrrdField_unknown;
    if (colon[1] != '=' && colon - line < AIR_STRLEN_SMALL / 2) {
        char name[AIR_STRLEN_SMALL] = {0};
        memcpy(name, line, (size_t)(colon - line));
        int field = airEnumVal(nrrdField, trim_blanks(name));
        if (field != nrrdField_unknown) {
            *value = trim_blanks(colon + 1);
            return field;
        }
    }
    return strstr(line, ":=") ? nrrdField_keyvalue : nrrdField_unknown;
}

static bool describes_axes(int field)
{
    switch (field) {
    case nrrdField_space:
    case nrrdField_space_dimension:
    case nrrdField_space_directions:
    case nrrdField_space_origin:
    case nrrdField_spacings:
    case nrrdField_axis_mins:
    case nrrdField_axis_maxs:
    case nrrdField_centers:
    case nrrdField_kinds:
    case nrrdField_measurement_frame: return true;
    default: return false;
    }
}

static bool describes_samples(int field)
{
    switch (field) {
    case nrrdField_type:
    case nrrdField_dimension:
    case nrrdField_sizes:
    case nrrdField_endian:
    case nrrdField_encoding:
    case nrrdField_line_skip:
    case nrrdField_byte_skip: return true;
    default: return false;
    }
}

/* Teem lets whole numbers wrap round, and reads `7.5` or `7x` as 7. */
static bool has_small_whole_numbers(const char *value, size_t most_digits)
{
    while (*value) {
        value += *value == '-';
        size_t digits = strspn(value, "0123456789");
        if (digits == 0 || digits > most_digits || value[digits] == '-')
            return false;
        value += digits + strspn(value + digits, " \t");
    }
    return true;
}

static diderot_status parse_field(Header *header, int field, char *value)
{
    if (strlen(value) > LONGEST_VALUE)
        return fail(DIDEROT_ERR_FILE, "it is longer than %d characters", LONGEST_VALUE);
    if ((field == nrrdField_kinds || field == nrrdField_centers) && header->nrrd->dim == 0) /* Teem would leak. */
        return fail(DIDEROT_ERR_FILE, "it must come after `dimension`");
    bool is_long = field == nrrdField_sizes || field == nrrdField_byte_skip;
    bool is_int = field == nrrdField_dimension || field == nrrdField_space_dimension || field == nrrdField_line_skip;
    const bool has_negative_size = field == nrrdField_sizes && strchr(value, '-');
    if (has_negative_size || ((is_long || is_int) && !has_small_whole_numbers(value, is_long ? 18 : 9)))
        return fail(DIDEROT_ERR_FILE, "expected whole numbers in range, but found `%s`", excerpt(value));
    header->io->line = value;
    header->io->pos = 0;
    DELAY_FORKS;
    pthread_mutex_lock(&teem_lock);
    bool failed = nrrdFieldInfoParse[field](NULL, header->nrrd, header->io, AIR_TRUE);
    diderot_status status = failed ? fail_with_teem_message() : DIDEROT_OK;
    pthread_mutex_unlock(&teem_lock);
    header->io->line = NULL;
    return status;
}

diderot_status header_set_field(Header *header, int field, char *value)
{
    if (!describes_axes(field) && !describes_samples(field))
        return DIDEROT_OK;
    const char *name = airEnumStr(nrrdField, field);
    if (header->io->seen[field])
        return fail(DIDEROT_ERR_FILE, "the field `%s` appears twice", name);
    header->io->seen[field] = true;
    diderot_status status = parse_field(header, field, value);
    return status == DIDEROT_OK ? status : fail(status, "bad `%s`: %s", name, error_message());
}

void header_take_comment(Header *header, char *comment)
{
    char *value = NULL;
    int field = header_split_field(comment, &value);
    if (!describes_axes(field))
        return;
    /* These fields are all numbers, so a copy can undo what a failed parse leaves behind. */
    Nrrd before = *header->nrrd;
    if (header_set_field(header, field, value) != DIDEROT_OK)
        *header->nrrd = before;
}

void header_set_shape(Header *header, SampleType sample, uint32_t rank, const int64_t *sizes)
{
    header->nrrd->type = teem_types[sample];
    header->nrrd->dim = rank;
    for (uint32_t axis = 0; axis < rank; axis++)
        header->nrrd->axis[axis].size = (size_t)sizes[axis];
}

diderot_status header_allocate(Nrrd *nrrd, SampleType sample, uint32_t rank, const size_t *sizes)
{
    DELAY_FORKS;
    pthread_mutex_lock(&teem_lock);
    bool failed = nrrdMaybeAlloc_nva(nrrd, teem_types[sample], rank, sizes);
    diderot_status status = failed ? fail_with_teem_message() : DIDEROT_OK;
    pthread_mutex_unlock(&teem_lock);
    return status;
}

diderot_status header_check(const Nrrd *nrrd, SampleType *sample, int64_t *count)
{
    size_t type = 0;
    while (type < COUNT_OF(teem_types) && teem_types[type] != nrrd->type)
        type++;
    if (type == COUNT_OF(teem_types))
        return fail(DIDEROT_ERR_FILE, "expected samples that are numbers, but their type is `%s`",
                    airEnumStr(nrrdType, nrrd->type));
    *sample = (SampleType)type;
    if (memory_check_slack())
        return DIDEROT_ERR_MEMORY;

    DELAY_FORKS;
    pthread_mutex_lock(&teem_lock);
    diderot_status status = _nrrdCheck(nrrd, AIR_FALSE, AIR_TRUE) ? fail_with_teem_message() : DIDEROT_OK;
    pthread_mutex_unlock(&teem_lock);
    if (status != DIDEROT_OK)
        return fail(status, "the header is inconsistent: %s", error_message());

    int64_t bytes = sample_bytes(*sample);
    for (uint32_t axis = 0; axis < nrrd->dim; axis++)
        if (__builtin_mul_overflow(bytes, nrrd->axis[axis].size, &bytes))
            return fail(DIDEROT_ERR_FILE, "the sizes multiply to more than 2^63 bytes");
    *count = bytes / sample_bytes(*sample);
    return DIDEROT_OK;
}
