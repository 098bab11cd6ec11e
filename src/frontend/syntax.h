/* The syntax tree: a program as it is written, before names and types mean anything. */
#pragma once

#include "frontend/lexer.h"

typedef enum {
    NODE_ERROR, /* did not parse */

    /* Expressions */
    NODE_BOOL,     /* integer */
    NODE_INT,      /* integer */
    NODE_REAL,     /* real */
    NODE_STRING,   /* string */
    NODE_NAME,     /* name */
    NODE_RETYPE,   /* kernel # integer */
    NODE_OPERATOR, /* name is the builtin's; operands */
    NODE_AND,
    NODE_OR,
    NODE_CONDITIONAL, /* then, condition, else */
    NODE_RANGE,
    NODE_CALL,   /* callee, arguments */
    NODE_INDEX,  /* indexed, indices */
    NODE_COLON,  /* as an index */
    NODE_MEMBER, /* strand . name */
    NODE_TENSOR,
    NODE_SEQUENCE,
    NODE_COMPREHENSION, /* body, NODE_ITERATOR */
    NODE_ITERATOR,      /* name in source; type, in a foreach */
    NODE_IDENTITY,      /* size */
    NODE_FILLED,        /* real fills type */
    NODE_TO_REAL,
    NODE_LOAD_IMAGE,
    NODE_LOAD_SEQUENCE,

    /* Types */
    NODE_BOOL_TYPE,
    NODE_INT_TYPE,
    NODE_STRING_TYPE,
    NODE_TENSOR_TYPE,   /* dimensions */
    NODE_IMAGE_TYPE,    /* dimension; type is that of a sample */
    NODE_FIELD_TYPE,    /* likewise; integer is the continuity */
    NODE_KERNEL_TYPE,   /* integer is the continuity */
    NODE_SEQUENCE_TYPE, /* length, unless dynamic; type is that of an element */
    NODE_NAMED_TYPE,    /* name */

    /* Declarations have a type and a name. The first four may have an initializer. */
    NODE_VARIABLE,
    NODE_OUTPUT,
    NODE_CONST,
    NODE_INPUT,          /* string is the description */
    NODE_FORMULA,        /* NODE_NAME of the position, value */
    NODE_FUNCTION,       /* NODE_LIST of generic variables, NODE_LIST of parameters, body unless extern */
    NODE_DIM_VARIABLE,   /* no type */
    NODE_SHAPE_VARIABLE, /* no type */
    NODE_LIST,

    /* Statements */
    NODE_BLOCK,   /* name_span is the closing brace */
    NODE_IF,      /* condition, then, perhaps else */
    NODE_FOREACH, /* NODE_ITERATOR, body */
    NODE_ASSIGN,  /* name = value */
    NODE_PRINT,
    NODE_NEW, /* name, arguments */
    NODE_STABILIZE,
    NODE_DIE,
    NODE_CONTINUE,
    NODE_RETURN,
} NodeKind;

typedef struct Node Node;
typedef LIST(Node *) Nodes;

/* The comments above list the children in order. */
struct Node {
    NodeKind kind;
    bool has_load; /* so its type may depend on the context */
    Span span, name_span;
    Name *name;
    Node *type;
    Nodes children;
    union {
        uint64_t integer;
        double real;
        const char *string;
    };
};

static inline Node *child(const Node *node, uint32_t index) { return node->children.items[index]; }

/* A part that is missing or did not parse is NULL. */
typedef struct {
    int dialect;
    bool is_damaged; /* by a syntax error, so nothing should be reported as missing */
    bool is_library; /* it has functions or fields for a host to call, and no strand */
    Nodes globals;
    Node *initialize, *start, *update;
    struct {
        Node *head; /* name, parameters */
        Nodes state;
        Node *initialize, *start, *update, *stabilize;
    } strand;
    bool is_grid;
    Span creation_keyword;
    Node *creation; /* a NODE_NEW */
    Nodes iterators;
} Syntax;

/* Recovers from errors as well as it can. */
Syntax parse_program(Diagnostics *diagnostics, Names *names, int dialect, Tokens tokens);
/* Tokens that hold just one expression. */
Node *parse_lone_expression(Diagnostics *diagnostics, Names *names, int dialect, Tokens tokens);
