/* From text to tokens. */
#pragma once

#include "base/diagnostics.h"
#include "frontend/names.h"

typedef enum {
    TOKEN_END,
    TOKEN_ERROR,    /* already reported */
    TOKEN_NAME,     /* name */
    TOKEN_RESERVED, /* name */
    TOKEN_INT,      /* integer, which saturates */
    TOKEN_REAL,     /* real */
    TOKEN_STRING,   /* string */
} TokenKind;

typedef struct {
    TokenKind kind;
    bool starts_line;
    Span span;
    union {
        Name *name;
        uint64_t integer;
        double real;
        const char *string;
    };
} Token;

/* The last is a TOKEN_END. */
typedef LIST(Token) Tokens;

/* Reads the version line, and moves `*offset` past it. Returns the dialect, or 0 after an error. */
int lex_version(Diagnostics *diagnostics, uint32_t *offset);
Tokens lex(Diagnostics *diagnostics, Names *names, int dialect, uint32_t offset);
