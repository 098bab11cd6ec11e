/* What the parts of the parser share.
 *
 * After an error the parser is `lost`: it sees only the end of the input, so every rule returns at once, until
 * parse_recovering() finds the next statement or declaration. */
#pragma once

#include "frontend/syntax.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    Diagnostics *diagnostics;
    Names *names;
    Arena *arena;
    Tokens tokens;
    uint32_t next;
    uint32_t item_begin;  /* the first token of the current statement or declaration */
    uint32_t quiet_until; /* errors before this token would repeat the last one */
    uint32_t depth;
    bool lost;
    bool in_initially; /* where `..` is punctuation, not an operator */
    Syntax syntax;
} Parser;

/* parser.c */
const Token *peek(const Parser *p, uint32_t ahead);
const Token *next_token(Parser *p);
bool token_is(const Token *token, const char *reserved);
bool token_is_any(const Token *token, const char *const *reserved); /* of WORDS(...) */
bool looking_at(const Parser *p, const char *reserved);
bool consume(Parser *p, const char *reserved);
void expect(Parser *p, const char *reserved);
void expect_closing(Parser *p, const char *closer, const Token *opener);
void expect_semicolon(Parser *p);
void expect_name(Parser *p, Node *node, const char *what);
/* Both make the parser lost, and return whether they reported the error. */
bool syntax_error(Parser *p, Span at, const char *format, ...) PRINTF_LIKE(3, 4);
bool expected(Parser *p, const char *what);
/* Reports a feature that version 1 lacks, and parses on. */
void require_version_2(Parser *p, Span at, const char *feature);

Node *node_begin(Parser *p, NodeKind kind);               /* at the next token */
Node *node_around(Parser *p, NodeKind kind, Node *first); /* with its first child */
void node_add(Parser *p, Node *node, Node *added);
Node *node_end(Parser *p, Node *node); /* at the last token */

typedef Node *Rule(Parser *p);
Node *parse_nested(Parser *p, Rule *rule); /* bounds the recursion */
Node *parse_recovering(Parser *p, Rule *rule);
/* opener (item ("," item)*)? closer, added to the node's children. */
void parse_list(Parser *p, Node *node, const char *opener, Rule *item, const char *closer);

/* parse_expression.c */
Node *parse_expression(Parser *p);
Node *parse_iterator(Parser *p, bool is_range);

/* parse_type.c */
bool at_type_keyword(const Parser *p);
Node *parse_type(Parser *p);
Node *parse_shape(Parser *p);
uint64_t parse_continuity(Parser *p);

/* parse_statement.c */
Node *parse_block(Parser *p);
Node *parse_typed_name(Parser *p, NodeKind kind);
Node *parse_initializer(Parser *p, Node *declaration);
Node *parse_strand_call(Parser *p);
void expect_block_end(Parser *p, const Token *open); /* parses on without the brace */
