/* The typed tree: a whole checked program, the same for both dialects. Names are resolved, overloads chosen,
 * coercions explicit, `x op= e` spelled out, and generic functions copied for each binding. */
#pragma once

#include "base/module.h"
#include "frontend/builtins.h"

typedef enum {
    TYPE_ERROR, /* never in a program that passed */
    TYPE_BOOL,
    TYPE_INT,
    TYPE_STRING,
    TYPE_TENSOR,
    TYPE_SEQUENCE, /* of fixed length */
    TYPE_DYNAMIC,
    TYPE_IMAGE,
    TYPE_KERNEL,
    TYPE_FIELD,
    TYPE_STRAND,
} TypeKind;

enum { CONTINUITY_INFINITE = 1 << 20 };

typedef struct Type {
    TypeKind kind;
    Shape shape;                /* tensor, image, field */
    uint32_t dim;               /* image, field */
    int continuity;             /* kernel, field */
    int overstated;             /* field: how many of those derivatives may be discontinuous after all */
    const struct Type *element; /* sequences */
    uint32_t length;            /* TYPE_SEQUENCE */
} Type;

typedef struct Expr Expr;
typedef struct Stmt Stmt;
typedef LIST(Expr *) Exprs;
typedef LIST(Stmt *) Block;

typedef enum {
    SYMBOL_CONST,
    SYMBOL_INPUT,
    SYMBOL_GLOBAL,
    SYMBOL_STRAND_PARAMETER,
    SYMBOL_STATE,
    SYMBOL_LOCAL, /* also a parameter of a function or formula, and the variable of a loop */
} SymbolKind;

typedef struct {
    SymbolKind kind;
    const char *name;
    const Type *type;
    Span span;
    uint32_t number;         /* unique, and below `Program.symbol_count` */
    Expr *value;             /* the initializer or default, or NULL; for a const, its override if it has one */
    const char *description; /* of an input, or NULL */
    bool is_output;
    bool is_assigned; /* by some STMT_ASSIGN */
    bool is_read;
} Symbol;
typedef LIST(Symbol *) Symbols;

typedef struct {
    const char *name;
    Symbols parameters;
    const Type *result;
    Block body;      /* `= e;` is one STMT_RETURN */
    bool is_extern;  /* the host provides it, so it has no body */
    uint32_t export; /* of an extern: its place in `Program.exports` */
} Function;

/* What a host may ask for by name. A generic function has neither of the last two. */
typedef struct {
    const char *name;
    Span span;
    const Function *function;
    const Symbol *field;
} Export;

typedef enum {
    EXPR_ERROR,
    EXPR_BOOL,   /* integer */
    EXPR_INT,    /* integer */
    EXPR_REAL,   /* real, which fills the type's shape: also `zeros` and `nan` */
    EXPR_STRING, /* string */
    EXPR_IDENTITY,
    EXPR_KERNEL,   /* kernel */
    EXPR_LOAD,     /* string: the file of an image or a dynamic sequence */
    EXPR_VARIABLE, /* symbol */
    EXPR_COERCE,   /* operands[0] to this type; also `real(i)`, and a kernel's `h#k` */
    /* builtin, operands. Where a lifted call mixes fields and tensors, the tensors stay tensors. `evals` of a field is
     * a field of shape [n] and `evecs` one of shape [n,n], under an EXPR_SLICE. A field's exponent is an EXPR_INT. */
    EXPR_BUILTIN,
    EXPR_CALL,        /* function, operands; lifted when some tensor parameter is given a field */
    EXPR_PROBE,       /* operands: field, position */
    EXPR_FORMULA,     /* a field: symbol is the position, operands[0] the value */
    EXPR_CONDITIONAL, /* operands: condition, then, else; also && and || */
    EXPR_TENSOR,      /* operands: the slices along the first axis, all tensors or all fields */
    EXPR_SLICE,       /* operands[0], a tensor or field; indices */
    EXPR_SEQUENCE,    /* operands: the elements of a fixed sequence */
    EXPR_SUBSCRIPT,   /* operands: sequence, int */
    EXPR_RANGE,       /* operands: first, last; a dynamic sequence */
    /* operands: source, body; symbol is the variable. Here and in STMT_FOREACH, a fixed source is not coerced. */
    EXPR_COMPREHENSION,
    EXPR_REDUCE,     /* reduction; operands[0] is a comprehension or any other sequence, not coerced to dynamic */
    EXPR_STRAND_SET, /* set; only as the source of a comprehension under EXPR_REDUCE */
    EXPR_MEMBER,     /* operands[0] is a strand; symbol is its state variable */
    EXPR_SPHERE,     /* operands: centre (for `sphere(r)`, a read of `pos`), radius */
} ExprKind;

enum { WHOLE_AXIS = -1 };

struct Expr {
    ExprKind kind;
    uint32_t height; /* which the checker keeps within MAX_DEPTH */
    const Type *type;
    Span span;
    Exprs operands;
    union {
        int64_t integer;
        double real;
        const char *string;
        const Kernel *kernel;
        Symbol *symbol;
        const Builtin *builtin;
        const Function *function;
        const int *indices; /* one for each axis, in range, or WHOLE_AXIS */
        ReduceKind reduction;
        StrandSet set;
    };
};

typedef enum {
    STMT_BLOCK,   /* body */
    STMT_DECLARE, /* symbol, whose `value` may be NULL */
    STMT_ASSIGN,  /* symbol, operands[0] */
    STMT_IF,      /* operands[0], body, otherwise */
    STMT_FOREACH, /* symbol, which is never assigned; operands[0], body */
    STMT_PRINT,   /* operands */
    STMT_NEW,     /* operands */
    STMT_STABILIZE,
    STMT_DIE,
    STMT_CONTINUE,
    STMT_RETURN, /* operands[0] */
} StmtKind;

struct Stmt {
    StmtKind kind;
    Span span;
    Symbol *symbol;
    Exprs operands;
    Block body, otherwise;
};

/* A block that a program may lack is a NULL STMT_BLOCK. */
typedef struct {
    const char *name;
    Symbols parameters, state;
    Stmt *initialize, *start, *update, *stabilize;
    Symbol *position; /* `pos`, if the program has queries */
} Strand;

typedef struct {
    Symbol *symbol;
    Expr *source; /* an EXPR_RANGE or any other sequence, not coerced to dynamic */
} CreationLoop;

typedef struct {
    int dialect; /* 1 or 2 */
    uint32_t symbol_count;
    Symbols globals; /* constants, inputs and globals, in source order */
    LIST(Export) exports;
    Stmt *initialize, *start, *update;
    Strand strand; /* with no name in a library */
    bool is_grid;
    LIST(CreationLoop) loops; /* outermost first */
    Exprs arguments;          /* of each initial strand */
} Program;

/* As a program in `dialect` would write it. */
const char *type_name(Arena *arena, const Type *type, int dialect);
