/* Strands as bytes that depend on no address, lane or number of a string, for other ranks and for checkpoints.
 * docs/checkpoints.md fixes the bytes. The readers trust none of them.
 *
 * The functions that append fail only when memory runs out. Those that read make their sequences with the global
 * worker's cursor, so no strand may be running. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/world.h"

/* What is left of some bytes. Once a read has passed their end, `is_short` stays set. */
typedef struct {
    const char *next, *end;
    bool is_short;
} Unread;

static inline Unread unread(const void *bytes, size_t size) { return (Unread){bytes, (const char *)bytes + size}; }
static inline bool has_unread(const Unread *from) { return from->next < from->end; }

/* NULL if there are fewer. */
const char *take_bytes(Unread *from, uint64_t count);
/* An unsigned number of up to 8 bytes, or 0 if there are fewer. */
uint64_t take_number(Unread *from, uint32_t bytes);
/* A length of 4 bytes, and that many. They are not followed by a NUL. */
Unread take_text(Unread *from);
bool text_is(Unread text, const char *wanted);

bool append_number(Buffer *out, uint64_t number, uint32_t bytes);
bool append_text(Buffer *out, const char *text, size_t length);

/* Sets the message for bytes that make no sense, and returns DIDEROT_ERR_FILE. */
diderot_status fail_damaged(const char *what);

/* ---- Values. The globals, or a row of `Context.neighbours`, are a pack of one lane. ---- */

bool value_append(const World *world, Buffer *out, const Variable *variable, char *pack, uint32_t lanes, uint32_t lane);
diderot_status value_read(World *world, Unread *from, const Variable *variable, char *pack, uint32_t lanes,
                          uint32_t lane);
void value_skip(Unread *from, const ValueType *type);

/* ---- Strands ---- */

/* A new strand is active, and has its start method still to run. */
typedef enum { STAGE_NEW, STAGE_ACTIVE, STAGE_STABLE, STAGE_DEAD } Stage;

typedef struct {
    uint64_t id;
    Stage stage;
} RecordHead;

bool record_append_head(Buffer *out, RecordHead head);
diderot_status record_read_head(Unread *from, RecordHead *head);
/* All of `Module.state`, in its order. */
bool record_append_state(const World *world, Buffer *out, char *pack, uint32_t lane);
diderot_status record_read_state(World *world, Unread *from, char *pack, uint32_t lane);

/* The head and the state of a row of the store, which must not be dead. */
bool record_append_row(const World *world, Buffer *out, size_t row);
/* Adds a row to the store, and gives its place, for its state to be read into. The world's counts stay as they are. */
diderot_status record_add_row(World *world, RecordHead head, char **pack, uint32_t *lane);
/* Adds a row for each of the records that record_append_row made. */
diderot_status record_read_rows(World *world, Unread from);
