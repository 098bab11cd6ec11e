/* What the parts of the checker share.
 *
 * One mistake gets one message: whatever is wrong takes the type `error_type`, and a rule that meets that type gives up
 * in silence. A `hint` is the type that the context would like, or NULL. Only loads need it. */
#pragma once

#include "frontend/frontend.h"
#include "frontend/pattern.h"
#include "frontend/syntax.h"

/* Keeps a large frame out of the recursion over the tree. */
#define NOT_INLINED __attribute__((noinline))

/* Every Symbol is the start of one of these. */
typedef struct {
    Symbol symbol;
    bool is_parameter;
    bool may_be_unused;
    bool starts_unassigned;
    bool is_unassigned;   /* on some path to the code being checked */
    uint32_t mark;        /* for taking intersections */
    const Expr *constant; /* the value of a const, if the checker can compute it */
    const struct Routine *last_reader;
} SymbolFacts;
typedef LIST(SymbolFacts *) FactsList;

static inline SymbolFacts *facts_of(Symbol *symbol) { return (SymbolFacts *)symbol; }

/* Every Function is the start of one of these. */
typedef struct Routine {
    Function function;
    Solution solution; /* of a generic function's variables */
    bool is_impure;    /* its result depends on more than its arguments and the constants */
    bool prints;
    uint32_t height;
    uint64_t size;   /* as `Checker.size` counts */
    FactsList needs; /* the globals that it reads and that start unassigned */
} Routine;

/* A function as declared. It has one instance, unless it is generic. */
typedef struct {
    const Node *node;
    uint32_t visible_bindings;
    bool is_broken;
    LIST(const Pattern *) patterns; /* of a generic function's parameters */
    LIST(Routine *) instances;
} Definition;

typedef enum { BOUND_VARIABLE, BOUND_FUNCTION, BOUND_DIM, BOUND_SHAPE } BindingKind;

typedef struct Binding {
    BindingKind kind;
    Name *name;
    Span span;
    uint32_t position; /* in `Checker.bindings` */
    struct Binding *shadowed;
    union {
        SymbolFacts *variable;
        Definition *definition;
        const Shape *value;
    };
} Binding;

typedef enum {
    IN_GLOBALS, /* the initializers of globals, and the creation of strands */
    IN_FORMULA,
    IN_FUNCTION,
    IN_GLOBAL_INITIALIZE,
    IN_GLOBAL_STEP, /* the global start and update blocks */
    IN_STATE,       /* the initializers of state, and the strand's initialize block */
    IN_STEP,        /* the start and update methods */
    IN_STABILIZE,
} Region;

/* Where the checker is. A function's body has one of its own. */
typedef struct {
    Region region;
    Routine *routine;
    uint32_t loops, branches; /* around the code being checked */
    bool is_unreachable;
    uint32_t scope_begin;
    uint32_t hidden_begin, hidden_end; /* the bindings that a generic function, checked at a call, must not see */
    uint32_t deepest;                  /* the greatest `Checker.depth` reached */
} Surroundings;

typedef struct {
    Diagnostics *diagnostics;
    Arena *arena;
    const FrontendOptions *options;
    Names *names;
    const Syntax *syntax;
    Program *program;
    Surroundings context;
    LIST(Binding *) bindings;   /* in scope, outermost first */
    FactsList variables;        /* all of them */
    FactsList assigned;         /* those that gained their first value, oldest first */
    const Node *subscripted;    /* what the innermost subscript applies to */
    const Node *differentiated; /* and the innermost derivative */
    uint32_t depth;
    uint64_t size; /* statements and expressions so far, once their calls are inlined, and other work on them */
    uint32_t marks, instance_count;
    uint32_t dim_uses, print_count; /* they grow when an expression reads a `dim` variable, or can print */
    uint32_t unchecked_generics;    /* functions that no call has instantiated */
    bool is_too_big, stops_strands;
} Checker;

/* ---- scope.c ---- */

/* Returns what scope_close() needs. */
uint32_t scope_open(Checker *c);
void scope_close(Checker *c, uint32_t outer);
Binding *scope_lookup(const Checker *c, const Name *name);
Binding *bind_name(Checker *c, BindingKind kind, const Node *declaration);
SymbolFacts *declare_variable(Checker *c, SymbolKind kind, const Node *declaration, const Type *type);
/* `what` is "variable", "function" or "type". */
void report_undeclared(Checker *c, const Node *use, const char *what);
void note_read(Checker *c, SymbolFacts *variable, Span at);
void note_assigned(Checker *c, SymbolFacts *variable);
Expr *read_variable(Checker *c, SymbolFacts *variable, Span at);
void warn_of_unused_variables(Checker *c);

/* ---- expr.c ---- */

const char *show_type(const Checker *c, const Type *type);
void add_hint(Checker *c, const char *text);
Expr *expr_new(Checker *c, ExprKind kind, const Type *type, Span span);
Expr *expr_int(Checker *c, int64_t value, Span span);
Expr *expr_add(Checker *c, Expr *expr, Expr *operand); /* returns `expr` */
Expr *expr_silent_error(Checker *c, Span at);
Expr *expr_error(Checker *c, Span at, const char *format, ...) PRINTF_LIKE(3, 4);
bool is_error(const Expr *expr);
bool any_error(const Exprs *exprs);
/* The types must allow it. */
Expr *expr_coerce(Checker *c, Expr *expr, const Type *type);
/* Coerces, or reports that the thing described must have that type. */
Expr *require_type(Checker *c, Expr *expr, const Type *type, const char *format, ...) PRINTF_LIKE(4, 5);
/* Reports a type that is beyond the limits. */
const Type *within_limits(Checker *c, const Type *type, Span at);
/* Reports code that nests too deeply, or a program that has grown too large. */
bool may_descend(Checker *c, uint32_t levels, Span at);
/* Adds to `Checker.size`, and reports a program that has grown too large. */
bool may_grow(Checker *c, uint64_t size, Span at);

/* ---- constant.c ---- */

/* A literal, or NULL if the checker cannot compute one. */
const Expr *constant_fold(Checker *c, const Expr *expr);
/* These report, as `what`, an expression that is not constant. */
bool constant_int(Checker *c, Expr *expr, const char *what, int64_t *value);
const char *constant_string(Checker *c, Expr *expr, const char *what);
bool require_constant(Checker *c, const Expr *expr, const char *what);

/* ---- check_type.c ---- */

const Type *check_type(Checker *c, const Node *node);
/* 0 after an error. */
uint32_t check_axis_size(Checker *c, const Node *node);
bool is_var(const Checker *c, const Node *type);

/* ---- check_expression.c ---- */

Expr *check_expression(Checker *c, const Node *node, const Type *hint);

/* ---- check_aggregate.c ---- */

Expr *check_tensor(Checker *c, const Node *node, const Type *hint);
Expr *check_sequence(Checker *c, const Node *node, const Type *hint);
Expr *check_index(Checker *c, const Node *node, const Type *hint);
Expr *check_range(Checker *c, const Node *node);
Expr *check_comprehension(Checker *c, const Node *node, const Type *hint, bool is_reduced);
bool is_strand_set(const Checker *c, const Node *node, StrandSet *set);
/* Declares the variable of a loop over `source`. */
SymbolFacts *declare_iterator(Checker *c, const Node *iterator, const Expr *source);

/* ---- check_call.c ---- */

Expr *check_call(Checker *c, const Node *node, const Type *hint);
Expr *abandon_call(Checker *c, const Node *node);
/* Those that are not in the table: the reductions and `sphere`. */
bool is_special_function(const Name *name);
void intern_builtins(Names *names);

/* ---- check_builtin.c ---- */

/* What the fields among the operands of a lifted operation have in common. Starts zeroed. */
typedef struct {
    const Type *first;
    uint32_t dim; /* 0 when there is no field */
    int continuity, true_continuity;
} Lifting;

/* False when the dimension differs from that of the earlier fields. */
bool lifting_add(Lifting *lifting, const Type *field);
const Type *lifted_type(Checker *c, const Lifting *lifting, const Shape *shape);
/* `node` is an operator, or a call of the builtin `name`. */
Expr *check_builtin(Checker *c, const Node *node, const Name *name, const Type *hint);

/* ---- explain_builtin.c ---- */

Expr *report_no_overload(Checker *c, const Node *node, const Name *name, const Exprs *operands);

/* ---- check_function.c ---- */

void define_function(Checker *c, const Node *node);
Expr *check_function_call(Checker *c, const Node *node, Definition *definition);
bool require_argument_count(Checker *c, Span at, const char *callee, uint32_t wanted, uint32_t given);

/* ---- check_statement.c ---- */

/* Appends a block's statements, or any other statement, checked in a scope of their own. */
void check_body_of(Checker *c, const Node *node, Block *block);
SymbolFacts *check_declaration(Checker *c, const Node *node, SymbolKind kind);
Exprs check_strand_arguments(Checker *c, const Node *call);

/* ---- check_program.c ---- */

void check_program(Checker *c);

/* ---- overrides.c ---- */

/* The expression that the options give for a const, or NULL. */
const Node *find_override(Checker *c, const Node *declaration);
void report_unknown_overrides(Checker *c);
