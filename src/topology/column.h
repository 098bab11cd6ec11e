/* An array that grows at its end, in memory or in a nameless file. */
#pragma once

#include "base/error.h"

typedef struct {
    uint32_t item_bytes;
    int64_t count;
    char *items;      /* all of them; for a file, only those being worked on */
    int64_t capacity; /* of `items` */
    bool is_on_disk;
    int file;
    Charge charge;
} Column;

/* Moves an empty column to a file in that folder. */
diderot_status column_use_disk(Column *column, const char *folder);
void column_close(Column *column);

/* Gives room for items `first` to `first + count`, which may go past the end, until the column's next call. */
diderot_status column_room(Column *column, int64_t first, int64_t count, void **items);
/* The same, holding their values. */
diderot_status column_read(Column *column, int64_t first, int64_t count, void **items);
/* Keeps what was put in that room. */
diderot_status column_keep(Column *column, int64_t first, int64_t count);
