/* The outcome of each case, in a small file that appears whole and after the case's own files. So a sweep may be killed
 * at any moment, and processes that share the folder need no other way to talk. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/sweep/sweep.h"

/* Followed by the error, the warning and the files, each ending in a NUL, and then by the thumbnail. */
typedef struct {
    uint32_t version, status;
    uint64_t input_stamp;
    int64_t output_bytes;
    double run_seconds;
    uint64_t string_bytes;
    uint32_t columns, rows;
} Head;

static Path record_path(const diderot_sweep *sweep, size_t number) { return folder_path(sweep, ".sweep/%zu", number); }

/* -1 if one of them is missing. */
static int64_t total_bytes(const diderot_sweep *sweep, const char *files)
{
    int64_t total = 0;
    while (*files) {
        const size_t length = strcspn(files, " ");
        const Path path = folder_path(sweep, "%.*s", (int)length, files);
        struct stat about;
        if (stat(path.text, &about) != 0)
            return -1;
        total += about.st_size;
        files += length + (files[length] != '\0');
    }
    return total;
}

static const char *after(const char *string) { return string + strlen(string) + 1; }

static diderot_status remember(Case *kept, const Head *head, const char *strings)
{
    char *copy = malloc(head->string_bytes);
    if (!copy)
        return fail_out_of_memory();
    memcpy(copy, strings, head->string_bytes);
    free(kept->strings);
    *kept = (Case){
        {(diderot_case_status)head->status, kept->about.turn, head->run_seconds, copy, after(copy), after(after(copy))},
        copy};
    return DIDEROT_OK;
}

diderot_status record_write(diderot_sweep *sweep, size_t number, const diderot_case *about, const Thumbnail *thumbnail)
{
    const char *strings[] = {about->error, about->warning, about->files};
    Head head = {SWEEP_VERSION,
                 about->status,
                 files_stamp(sweep, number),
                 total_bytes(sweep, about->files),
                 about->run_seconds,
                 0,
                 thumbnail->columns,
                 thumbnail->rows};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        head.string_bytes += strlen(strings[i]) + 1;
    Text record = {0};
    text_append(&record, (const char *)&head, sizeof head);
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        text_append(&record, strings[i], strlen(strings[i]) + 1);
    if (thumbnail->rgb)
        text_append(&record, (const char *)thumbnail->rgb, (size_t)3 * thumbnail->columns * thumbnail->rows);
    const Path path = record_path(sweep, number);
    diderot_status status = folder_write(&path, &record);
    if (!status)
        status = remember(&sweep->cases[number], &head, record.bytes + sizeof head);
    text_free(&record);
    return status;
}

/* A record that a power cut has damaged counts as none. */
static bool read_record(const diderot_sweep *sweep, size_t number, Text *record, Head *head)
{
    const Path path = record_path(sweep, number);
    if (!folder_read(&path, record) || record->length < sizeof *head)
        return false;
    memcpy(head, record->bytes, sizeof *head);
    const size_t rest = record->length - sizeof *head;
    const uint32_t side = sheet_picture_side(sweep);
    if (head->version != SWEEP_VERSION || (head->status != DIDEROT_CASE_OK && head->status != DIDEROT_CASE_FAILED) ||
        head->columns > side || head->rows > side || head->string_bytes > rest ||
        rest - head->string_bytes != (size_t)3 * head->columns * head->rows)
        return false;
    size_t ends = 0;
    for (size_t i = 0; i < head->string_bytes; i++)
        ends += record->bytes[sizeof *head + i] == '\0';
    return ends == 3;
}

static diderot_status fail_changed(const diderot_sweep *sweep, size_t number)
{
    Text names = {0};
    files_describe(sweep, number, &names);
    error_set("%s has changed since case %zu in %s was run; choose another folder, or remove this one",
              text_string(&names), number, sweep->folder);
    text_free(&names);
    return DIDEROT_ERR_FILE;
}

diderot_status records_read(diderot_sweep *sweep, bool is_resuming)
{
    Text record = {0};
    diderot_status status = DIDEROT_OK;
    for (size_t number = 0; number < sweep->count && !status; number++) {
        Head head;
        if (sweep->cases[number].about.status != DIDEROT_CASE_PENDING || !read_record(sweep, number, &record, &head))
            continue;
        const char *strings = record.bytes + sizeof head;
        if (is_resuming && head.status == DIDEROT_CASE_OK && head.input_stamp != files_stamp(sweep, number)) {
            status = fail_changed(sweep, number);
        } else if (is_resuming &&
                   (head.status != DIDEROT_CASE_OK || head.output_bytes != total_bytes(sweep, after(after(strings))))) {
            const Path path = record_path(sweep, number);
            unlink(path.text);
        } else {
            status = remember(&sweep->cases[number], &head, strings);
        }
    }
    if (!status && record.failed)
        status = fail_out_of_memory();
    text_free(&record);
    return status;
}

Thumbnail record_thumbnail(const diderot_sweep *sweep, size_t number, Text *storage)
{
    Head head;
    if (!read_record(sweep, number, storage, &head) || !head.columns)
        return (Thumbnail){0};
    return (Thumbnail){head.columns, head.rows, (uint8_t *)storage->bytes + sizeof head + head.string_bytes};
}
