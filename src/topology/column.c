#include "topology/column.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/write_signals.h"

diderot_status column_use_disk(Column *column, const char *folder)
{
    Text path = {0};
    text_printf(&path, "%s/.diderot-XXXXXX", folder);
    if (path.failed)
        return fail_out_of_memory();
    diderot_status status = DIDEROT_OK;
    column->file = open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, S_IRUSR | S_IWUSR);
    const bool needs_name = column->file < 0; /* on some file systems */
    if (needs_name)
        column->file = mkostemp(path.bytes, O_CLOEXEC);
    column->is_on_disk = column->file >= 0;
    if (column->is_on_disk && needs_name)
        unlink(path.bytes);
    if (!column->is_on_disk)
        status = fail(DIDEROT_ERR_FILE, "cannot make a scratch file in %s: %s", folder, strerror(errno));
    text_free(&path);
    return status;
}

void column_close(Column *column)
{
    free(column->items);
    charge_drop(&column->charge);
    if (column->is_on_disk)
        close(column->file);
    *column = (Column){.item_bytes = column->item_bytes};
}

static diderot_status grow(Column *column, int64_t needed)
{
    const int64_t capacity = column->is_on_disk || !column->items ? needed + 1 : needed + (needed / 2);
    const diderot_status status = memory_check((double)(capacity - column->capacity) * column->item_bytes, "the graph");
    if (status)
        return status;
    const size_t bytes = (size_t)capacity * column->item_bytes;
    char *items = charge_set(&column->charge, bytes) ? realloc(column->items, bytes) : NULL;
    if (!items)
        return fail(DIDEROT_ERR_MEMORY, "out of memory for the graph");
    column->items = items;
    column->capacity = capacity;
    return DIDEROT_OK;
}

diderot_status column_room(Column *column, int64_t first, int64_t count, void **items)
{
    if (column->is_on_disk)
        first = 0;
    const diderot_status status =
        !column->items || first + count > column->capacity ? grow(column, first + count) : DIDEROT_OK;
    *items = status ? NULL : column->items + (first * column->item_bytes);
    return status;
}

static diderot_status transfer(const Column *column, int64_t first, int64_t count, bool is_write)
{
    const int64_t bytes = count * column->item_bytes, start = first * column->item_bytes;
    for (int64_t done = 0; column->is_on_disk && done < bytes;) {
        const size_t left = (size_t)(bytes - done);
        const ssize_t moved = is_write ? pwrite(column->file, column->items + done, left, start + done)
                                       : pread(column->file, column->items + done, left, start + done);
        if (moved > 0)
            done += moved;
        else if (moved == 0 || errno != EINTR)
            return fail(DIDEROT_ERR_FILE, "cannot %s a scratch file: %s", is_write ? "write" : "read",
                        strerror(moved ? errno : EIO));
    }
    return DIDEROT_OK;
}

diderot_status column_read(Column *column, int64_t first, int64_t count, void **items)
{
    const diderot_status status = column_room(column, first, count, items);
    return status ? status : transfer(column, first, count, false);
}

diderot_status column_keep(Column *column, int64_t first, int64_t count)
{
    if (first + count > column->count)
        column->count = first + count;
    if (!column->is_on_disk)
        return DIDEROT_OK;
    const sigset_t held = write_signals_hold();
    const diderot_status status = transfer(column, first, count, true);
    write_signals_drop(&held);
    return status;
}
