/* What the files of the lowering share. Functions are inlined, and variables become SSA values. */
#pragma once

#include "ein/graph.h"
#include "ein/lower.h"
#include "frontend/types.h"

typedef struct Lowering Lowering;

typedef struct {
    const Type *type;
    const Ref *scalars; /* flat; a dynamic sequence has those of its Sequence, and a strand its row */
    Ein *ein;           /* always for a field, an image or a kernel */
    const Saved *saved; /* for a global that lies unchanged in memory, where */
} Value;

/* Variables that the lowering keeps beside the program's symbols. */
typedef enum { HAS_LEFT, RETURNED, STATUS, HIDDEN_VARIABLES } HiddenVariable;

typedef struct {
    uint32_t variable;
    Value value;
    bool is_declaration;
} Binding;
typedef LIST(Binding) Bindings;

/* Where a symbol lives between entries. */
typedef struct {
    const Saved *saved; /* a global's scalars */
    Ein *ein;           /* a global field, image or kernel */
    uint32_t state;     /* its place in `Module.state`, from 1 */
} Home;

/* A pass over a strand set, which later reductions may still join. */
typedef struct {
    Ref call;
    uint32_t site;
    Lowering *inner;
} OpenPass;

/* What lasts for the whole program. */
typedef struct {
    const Program *program;
    const LowerOptions *options;
    Diagnostics *diagnostics;
    ScalarProgram *result;
    EinGraph graph;
    Home *homes;
    Map strings, loads, probe_sites;
    LIST(Lowering *) passes;
    uint64_t work;
    uintptr_t stack_top;
    jmp_buf *refusal;
} Shared;

/* One entry in progress. */
struct Lowering {
    Shared *shared;
    Arena *arena;
    Module *module;
    ScalarFunction *f;
    ScalarType real, integer;
    EntryKind entry;
    Span at;                /* the expression in hand */
    uint32_t counted_nodes; /* toward `Shared.work` */

    Value *values;  /* by variable: a symbol's number, or a hidden one after those */
    Bindings trail; /* the old values, to undo a branch */

    OpenPass passes[SET_STABLE + 1];
    Lowering *outer; /* in a pass: the global block that it is part of */
    Refs captured;   /* in a pass: its arguments, as values of `outer` */
    Refs terms;      /* in a pass: its result for each reduction */
};

/* ---- lower.c ---- */

Lowering *lowering_new(Shared *shared, EntryKind entry, const char *name);
/* Reports an error and abandons the compilation. */
_Noreturn void lowering_refuse(Lowering *l, Span at, const char *message);
/* Counts steps toward MAX_EXPANSION. Whatever takes time in proportion to a size that the program chooses calls it. */
void lowering_spend(Lowering *l, uint64_t steps);
/* Counts one step at this place, and refuses a program that nests too deeply. */
void lowering_tick(Lowering *l, Span at);
/* Runs the state initializers of a new strand, and returns the value of each slot after the header. */
Refs lower_new_strand(Lowering *l, const Value *arguments);

static inline bool in_global_code(const Lowering *l) { return l->entry <= ENTRY_GLOBAL_UPDATE; }

/* ---- environment.c ---- */

uint32_t type_width(const Type *type);
/* Room for the scalars of a value, each of which counts as a step. */
Ref *scalars_new(Lowering *l, uint32_t count);
ScalarType type_scalar(const Lowering *l, const Type *type, uint32_t index);
Value value_of(Lowering *l, const Type *type, Ref scalar);
Value value_zero(Lowering *l, const Type *type);

uint32_t hidden_variable(const Lowering *l, HiddenVariable which);
Ref hidden_scalar(const Lowering *l, HiddenVariable which);
void declare_hidden(Lowering *l, HiddenVariable which, Ref scalar);
void assign_hidden(Lowering *l, HiddenVariable which, Ref scalar);
void declare(Lowering *l, uint32_t variable, Value value);
void assign(Lowering *l, uint32_t variable, Value value);
Value lookup(Lowering *l, const Symbol *symbol);
/* Undoes every binding made since the trail had this length. */
void unwind(Lowering *l, uint32_t mark);

/* An `if` that also merges the variables which its two sides assign. */
typedef struct {
    Ref node;
    uint32_t mark;
    Bindings then;
} Branch;

Branch branch_begin(Lowering *l, Ref condition);
void branch_else(Lowering *l, Branch *branch);
void branch_end(Lowering *l, Branch *branch);
Value merge_values(Lowering *l, Ref branch, Value then, Value otherwise);

Value carry_value(Lowering *l, Ref loop, Value first);
/* Gives a carried value its next one, and returns its value after the loop. */
Value finish_carry(Lowering *l, Value carried, Value next);

/* ---- storage.c ---- */

ValueType storage_type(Lowering *l, const Type *type);
uint32_t storage_reserve_global(Lowering *l, uint32_t bytes);
/* Reserves room in the globals. */
Saved *storage_place_global(Lowering *l, const char *name, const Type *type, Variable *variable);
void storage_store(Lowering *l, const Saved *saved, Value value);
/* Keeps a value for later entries: in the globals, or as constants if it cannot change. */
const Saved *storage_save(Lowering *l, const char *name, Value value, bool may_change);
Value storage_restore(Lowering *l, const Type *type, const Saved *saved);
/* Saves the values that a field or an image has captured. */
void storage_save_structure(Lowering *l, Ein *node);
/* A scalar of an EIN value, which may be from another entry. */
Ref storage_scalar_of(Lowering *l, const Ein *node, uint32_t index);
/* Stores the globals that global code may have assigned. */
void storage_flush_globals(Lowering *l);

void storage_place_state(Lowering *l, const Symbol *symbol);
Value storage_load_state(Lowering *l, const Symbol *symbol);
void storage_store_state(Lowering *l, const Symbol *symbol, Value value);
Value storage_load_neighbour(Lowering *l, const Symbol *symbol, Ref row);

uint32_t storage_image(Lowering *l, const Type *type, int32_t input, const char *file, Span at);
Value storage_load_file(Lowering *l, const Expr *load);
Ref storage_string(Lowering *l, const char *text);
uint32_t lowering_probe_site(Lowering *l, ProbeSite site);

/* ---- expressions.c, routines.c, statements.c ---- */

Value lower_expr(Lowering *l, const Expr *expr);
Value *lower_exprs(Lowering *l, Exprs exprs);
Value lower_formula(Lowering *l, const Expr *formula, const Ref *position);
/* Adds an EIN node over these operands, and expands it at once unless it is a field, an image or a kernel. */
Value lower_ein(Lowering *l, Ein model, const Value *operands);
Value lower_builtin(Lowering *l, const Expr *call);
bool builtin_counts_strands(const Builtin *builtin);

Value lower_call(Lowering *l, const Function *function, const Value *arguments);
/* Lowers a method or a global block, which `continue` and its kin leave. */
void lower_body(Lowering *l, const Stmt *body);
/* Gives the symbol a value; under `check`, NaN in an output is a failure. */
void lower_store(Lowering *l, const Symbol *symbol, Value value, Span at, bool is_declaration);
/* Makes carries of the variables that `body` assigns, but for the loop's `own`, which may be NULL. */
Bindings carry_assigned(Lowering *l, Ref loop, Block body, const Symbol *own);
void finish_carries(Lowering *l, Bindings carried, uint32_t mark);

/* ---- sequences.c, reductions.c ---- */

/* A loop over a sequence. Between the two calls, `element` is the current one. */
typedef struct {
    Ref loop, index, last;
    Value element;
} Iteration;

Iteration iteration_begin(Lowering *l, const Expr *source);
void iteration_end(Lowering *l, const Iteration *iteration, Ref goes_on);

Ref sequence_length(Lowering *l, Value sequence);
/* `index` must be in range in every lane that runs. */
Value sequence_element(Lowering *l, Value sequence, Ref index);
Value sequence_subscript(Lowering *l, Value sequence, Ref index, Span at);
Value sequence_extend(Lowering *l, Value sequence, Value element, bool at_end);
Value sequence_concatenate(Lowering *l, Value first, Value second);
Value sequence_to_dynamic(Lowering *l, const Type *type, Value fixed);
/* Builds a range or a comprehension. */
Value lower_sequence(Lowering *l, const Expr *expr);
Value lower_sphere(Lowering *l, const Expr *query);

Value lower_reduction(Lowering *l, const Expr *reduction);
/* Ends each pass, once no more reductions can join it. */
void finish_passes(const Shared *shared);
/* In a pass: a scalar of the global block around it. */
Ref pass_capture(Lowering *l, Ref outer);

/* ---- callables.c ---- */

void list_callables(Lowering *l);
/* Replaces all entries by the ENTRY_CALL of that callable. The module's tables only grow. */
void lower_callee(Shared *shared, uint32_t index);
Value lower_extern_call(Lowering *l, const Function *function, const Value *arguments);

/* ---- services.c ---- */

/* `op` is OP_SERVICE or OP_QUERY. */
Ref lower_service(Lowering *l, Op op, ServiceKind kind, uint32_t site, Refs arguments);
void refs_add(Lowering *l, Refs *refs, Value value);
void lower_print(Lowering *l, Exprs arguments);
/* Fails the strands for which `condition` holds. `first` and `second` are ints, or 0. */
void lower_failure(Lowering *l, Ref condition, FailureSite site, Ref first, Ref second);
