/* Writes ELF files for the host's architecture, just as far as diderotc needs them. */
#pragma once

#include "base/text.h"

/* The code section holds strings too, and the data section only pointers. */
typedef struct {
    Text code;
    size_t table_word; /* in the code: an int32_t that gets the distance from itself to the data */
    Text names;        /* of symbols */
    Text symbols;      /* Elf64_Sym, each global */
    Text pointers;     /* Elf64_Rela, one for each pointer; symbol 0 stands for the code */
} Object;

void object_define_function(Object *object, const char *name, const void *code, size_t size);
/* Each adds a pointer. With a `name`, that is also a variable. */
void object_point_to_import(Object *object, const char *import);
void object_point_to_bytes(Object *object, const char *name, const void *bytes, size_t size);
/* A name that two symbols have, or NULL. */
const char *object_find_duplicate(const Object *object);
void object_free(Object *object);

/* If memory has run out, here or before, `file` is left failed. */
void object_write_relocatable(const Object *object, Text *file);
void object_write_shared(const Object *object, Text *file);
