/* Checking functions and their calls. A generic function's body is checked at a call, once for each solution. */
#include "frontend/checker.h"

static const Nodes *generics_of(const Definition *definition) { return &child(definition->node, 0)->children; }

static const Nodes *parameters_of(const Definition *definition) { return &child(definition->node, 1)->children; }

/* ---- Bodies ---- */

static bool is_extern(const Definition *definition) { return definition->node->children.count < 3; }

/* Returns the number of its scalars. */
static uint64_t check_extern_type(Checker *c, const Type *type, Span at)
{
    if (type->kind != TYPE_ERROR && !type_is_numeric(type))
        diag_error(c->diagnostics, at,
                   "an extern function takes and gives bools, ints, tensors and fixed sequences of them, not %s",
                   show_type(c, type));
    uint64_t scalars = 1;
    for (; type->kind == TYPE_SEQUENCE; type = type->element)
        scalars *= type->length;
    return scalars * shape_size(&type->shape);
}

static void check_extern(Checker *c, const Definition *definition, Function *function)
{
    const Nodes *parameters = parameters_of(definition);
    uint64_t scalars = check_extern_type(c, function->result, definition->node->type->span);
    for (uint32_t i = 0; i < parameters->count; i++)
        scalars += check_extern_type(c, function->parameters.items[i]->type, parameters->items[i]->type->span);
    if (parameters->count > MAX_EXTERN_PARAMETERS || scalars > MAX_EXTERN_SCALARS)
        diag_error(c->diagnostics, definition->node->name_span,
                   "an extern function has at most %d parameters, and %d scalars in them and its result",
                   MAX_EXTERN_PARAMETERS, MAX_EXTERN_SCALARS);
    function->is_extern = c->context.routine->is_impure = true;
    function->export = c->program->exports.count;
}

static void check_body(Checker *c, const Definition *definition, Function *function)
{
    function->name = definition->node->name->text;
    function->result = check_type(c, definition->node->type);
    /* A parameter is not in scope in the types of the others. */
    const Nodes *parameters = parameters_of(definition);
    const Type **types = arena_array(c->arena, const Type *, parameters->count);
    c->size += parameters->count;
    for (uint32_t i = 0; i < parameters->count; i++)
        types[i] = check_type(c, parameters->items[i]->type);
    for (uint32_t i = 0; i < parameters->count; i++) {
        SymbolFacts *parameter = declare_variable(c, SYMBOL_LOCAL, parameters->items[i], types[i]);
        parameter->is_parameter = true;
        list_push(c->arena, function->parameters, &parameter->symbol);
    }
    if (is_extern(definition)) {
        check_extern(c, definition, function);
        return;
    }
    const Node *body = child(definition->node, 2);
    check_body_of(c, body, &function->body);
    if (!c->context.is_unreachable && !c->is_too_big)
        diag_error(c->diagnostics, body->name_span, "'%s' can reach its end without a 'return'", function->name);
}

/* In the scope of the definition, wherever the checker is now. */
static void instantiate(Checker *c, Definition *definition, Routine *routine)
{
    const Surroundings caller = c->context;
    const uint32_t first_variable = c->variables.count;
    const uint64_t size_before = c->size;
    c->context = (Surroundings){IN_FUNCTION, routine, .hidden_begin = definition->visible_bindings,
                                .hidden_end = c->bindings.count, .deepest = c->depth};
    scope_open(c);
    for (uint32_t i = 0; i < generics_of(definition)->count; i++) {
        const Node *generic = generics_of(definition)->items[i];
        bind_name(c, generic->kind == NODE_DIM_VARIABLE ? BOUND_DIM : BOUND_SHAPE, generic)->value =
            &routine->solution.values[i];
    }
    check_body(c, definition, &routine->function);
    scope_close(c, 0);
    routine->height = c->context.deepest - c->depth;
    routine->size = c->size - size_before;
    c->context = caller;
    for (uint32_t i = first_variable; i < c->variables.count && definition->instances.count; i++)
        c->variables.items[i]->may_be_unused = true; /* the first instance gives the warnings */
    list_push(c->arena, definition->instances, routine);
}

/* ---- Generic functions ---- */

/* Whatever is not a plain variable is checked later, against the instance. */
static Term term_of(const Definition *definition, const Node *node, uint32_t *seen)
{
    const Nodes *generics = generics_of(definition);
    for (uint32_t i = 0; i < generics->count && node->kind == NODE_NAME; i++)
        if (generics->items[i]->name == node->name) {
            *seen |= 1U << i;
            return (Term){generics->items[i]->kind == NODE_DIM_VARIABLE ? TERM_DIM : TERM_SHAPE, i};
        }
    return (Term){TERM_ANY};
}

static void reject(Checker *c, Definition *definition, Span at, const char *message)
{
    if (!definition->is_broken)
        diag_error(c->diagnostics, at, "%s", message);
    definition->is_broken = true;
}

static const Pattern *pattern_of(Checker *c, Definition *definition, const Node *type, uint32_t *seen)
{
    static const TypeKind kinds[] = {
        [NODE_BOOL_TYPE] = TYPE_BOOL,     [NODE_INT_TYPE] = TYPE_INT,           [NODE_STRING_TYPE] = TYPE_STRING,
        [NODE_TENSOR_TYPE] = TYPE_TENSOR, [NODE_IMAGE_TYPE] = TYPE_IMAGE,       [NODE_FIELD_TYPE] = TYPE_FIELD,
        [NODE_KERNEL_TYPE] = TYPE_KERNEL, [NODE_SEQUENCE_TYPE] = TYPE_SEQUENCE, [NODE_NAMED_TYPE] = TYPE_ERROR,
    };
    Pattern *pattern = arena_new(c->arena, Pattern);
    pattern->kind = kinds[type->kind];
    if (pattern->kind == TYPE_ERROR) {
        check_type(c, type);
        definition->is_broken = true;
    }
    if (pattern->kind != TYPE_TENSOR && type->children.count) {
        pattern->size = term_of(definition, child(type, 0), seen);
        if (pattern->size.kind == TERM_SHAPE)
            reject(c, definition, child(type, 0)->span, "a shape variable can stand only among a shape's dimensions");
    }
    if (pattern->kind == TYPE_SEQUENCE) {
        pattern->kind = type->children.count ? TYPE_SEQUENCE : TYPE_DYNAMIC;
        pattern->element = pattern_of(c, definition, type->type, seen);
        return pattern;
    }
    const Node *shape = type->type ? type->type : type;
    uint32_t shape_variables = 0;
    list_each (axis, shape->children) {
        const Term term = term_of(definition, *axis, seen);
        shape_variables += term.kind == TERM_SHAPE;
        if (shape_variables > 1)
            reject(c, definition, (*axis)->span, "a shape holds at most one shape variable");
        if (pattern->shape.count > MAX_RANK)
            reject(c, definition, (*axis)->span, "this tensor has too many axes");
        list_push(c->arena, pattern->shape, term);
    }
    return pattern;
}

static void prepare_generic(Checker *c, Definition *definition)
{
    const Nodes *generics = generics_of(definition);
    c->unchecked_generics++;
    if (generics->count > MAX_VARIABLES) {
        reject(c, definition, generics->items[MAX_VARIABLES]->span,
               arena_printf(c->arena, "a function has at most %d generic variables", MAX_VARIABLES));
        return;
    }
    const uint32_t errors = c->diagnostics->error_count;
    const uint32_t scope = scope_open(c);
    list_each (generic, *generics)
        bind_name(c, BOUND_DIM, *generic);
    scope_close(c, scope);
    definition->is_broken = c->diagnostics->error_count > errors;
    uint32_t seen = 0;
    list_each (parameter, *parameters_of(definition))
        list_push(c->arena, definition->patterns, pattern_of(c, definition, (*parameter)->type, &seen));
    for (uint32_t i = 0; i < generics->count; i++)
        if (!(seen >> i & 1U))
            reject(c, definition, generics->items[i]->name_span,
                   arena_printf(c->arena,
                                "'%s' must appear by itself in the type of a parameter, where a call can bind it",
                                generics->items[i]->name->text));
}

void define_function(Checker *c, const Node *node)
{
    Definition *definition = arena_new(c->arena, Definition);
    definition->node = node;
    definition->visible_bindings = c->bindings.count;
    Routine *only = generics_of(definition)->count ? NULL : arena_new(c->arena, Routine);
    if (only)
        instantiate(c, definition, only);
    else if (is_extern(definition))
        reject(c, definition, node->name_span, "an extern function cannot be generic");
    else
        prepare_generic(c, definition);
    list_push(c->arena, c->program->exports,
              (Export){node->name->text, node->name_span, only ? &only->function : NULL});
    bind_name(c, BOUND_FUNCTION, node)->definition = definition;
}

static bool solve(Checker *c, const Definition *definition, const Exprs *arguments, Span call, Solution *solution)
{
    const char *name = definition->node->name->text;
    for (uint32_t i = 0; i < arguments->count; i++) {
        const Pattern *pattern = definition->patterns.items[i];
        const Type *type = arguments->items[i]->type;
        if (pattern->kind == TYPE_TENSOR && type->kind == TYPE_FIELD
                ? pattern_match_shape(pattern, &type->shape, solution)
                : pattern_match(pattern, type, true, solution))
            continue;
        diag_error(c->diagnostics, arguments->items[i]->span, "argument %u of '%s' cannot be %s%s", i + 1, name,
                   show_type(c, type), solution->bound ? ", given the arguments before it" : "");
        diag_note(c->diagnostics, parameters_of(definition)->items[i]->span, "the parameter is declared here");
        return false;
    }
    for (uint32_t i = 0; i < generics_of(definition)->count; i++)
        if (!(solution->bound >> i & 1U)) {
            diag_error(c->diagnostics, call, "the arguments of this call do not determine '%s'",
                       generics_of(definition)->items[i]->name->text);
            return false;
        }
    return true;
}

static bool same_solution(const Definition *definition, const Solution *a, const Solution *b)
{
    for (uint32_t i = 0; i < generics_of(definition)->count; i++)
        if (!shape_equal(&a->values[i], &b->values[i]))
            return false;
    return true;
}

static const char *describe_solution(Checker *c, const Definition *definition, const Solution *solution)
{
    const char *text = "";
    for (uint32_t i = 0; i < generics_of(definition)->count; i++) {
        const Node *generic = generics_of(definition)->items[i];
        const Shape *value = &solution->values[i];
        text = arena_printf(c->arena, "%s%s%s = %s", text, i ? ", " : "", generic->name->text,
                            generic->kind == NODE_DIM_VARIABLE ? arena_printf(c->arena, "%u", value->sizes[0])
                                                               : shape_name(c->arena, value));
    }
    return text;
}

/* NULL after an error. */
static Routine *find_instance(Checker *c, Definition *definition, const Exprs *arguments, Span call)
{
    Routine *routine = arena_new(c->arena, Routine);
    if (!solve(c, definition, arguments, call, &routine->solution))
        return NULL;
    c->size += definition->instances.count / 16;
    list_each (known, definition->instances)
        if (same_solution(definition, &(*known)->solution, &routine->solution))
            return *known;
    if (c->is_too_big || ++c->instance_count > MAX_INSTANCES) {
        if (!c->is_too_big)
            diag_error(c->diagnostics, call, "generic functions are used in over %d different ways", MAX_INSTANCES);
        c->is_too_big = true;
        return NULL;
    }
    c->unchecked_generics -= !definition->instances.count;
    const uint32_t errors = c->diagnostics->error_count;
    instantiate(c, definition, routine);
    c->size -= c->is_too_big ? 0 : routine->size; /* the call will count it */
    if (c->diagnostics->error_count == errors)
        return routine;
    if (!c->is_too_big)
        diag_note(c->diagnostics, call, "in this call of '%s', where %s", routine->function.name,
                  describe_solution(c, definition, &routine->solution));
    definition->is_broken = true;
    return NULL;
}

/* ---- Calls ---- */

bool require_argument_count(Checker *c, Span at, const char *callee, uint32_t wanted, uint32_t given)
{
    if (given != wanted)
        diag_error(c->diagnostics, at, "'%s' takes %u argument%s, not %u", callee, wanted, wanted == 1 ? "" : "s",
                   given);
    return given == wanted;
}

static Expr *pass_argument(Checker *c, const Function *function, uint32_t index, Expr *argument, Lifting *lifting)
{
    const Symbol *parameter = function->parameters.items[index];
    const Type *type = argument->type;
    if (type->kind == TYPE_FIELD && parameter->type->kind == TYPE_TENSOR &&
        shape_equal(&type->shape, &parameter->type->shape)) {
        if (lifting_add(lifting, type))
            return argument;
        return expr_error(c, argument->span, "this field has %u dimensions, but an earlier argument has %u", type->dim,
                          lifting->dim);
    }
    const uint32_t errors = c->diagnostics->error_count;
    argument = require_type(c, argument, parameter->type, "argument %u of '%s'", index + 1, function->name);
    if (c->diagnostics->error_count > errors)
        diag_note(c->diagnostics, parameter->span, "the parameter is declared here");
    return argument;
}

static const Type *call_type(Checker *c, const Routine *routine, const Lifting *lifting, Span at)
{
    const Function *function = &routine->function;
    if (routine->prints && (lifting->dim || c->context.region == IN_FORMULA))
        return expr_error(c, at, "'%s' can print, so it cannot be part of a field", function->name)->type;
    if (!lifting->dim || function->result->kind == TYPE_ERROR)
        return function->result;
    if (function->result->kind == TYPE_TENSOR)
        return lifted_type(c, lifting, &function->result->shape);
    return expr_error(c, at, "'%s' gives %s, which is no tensor, so it cannot be applied to fields", function->name,
                      show_type(c, function->result))
        ->type;
}

/* What the callee does, the caller does too. */
static void inherit_effects(Checker *c, const Routine *callee, Span at)
{
    Routine *caller = c->context.routine;
    c->print_count += callee->prints;
    if (caller) {
        caller->prints |= callee->prints;
        caller->is_impure |= callee->is_impure;
    }
    if (c->is_too_big)
        return;
    list_each (global, callee->needs)
        note_read(c, *global, at);
    may_grow(c, callee->size, at);
}

NOT_INLINED static Expr *apply_function(Checker *c, const Routine *routine, const Exprs *arguments, Span at)
{
    Expr *call = expr_new(c, EXPR_CALL, &error_type, at);
    call->function = &routine->function;
    call->height = routine->height + 1;
    Lifting lifting = {0};
    for (uint32_t i = 0; i < arguments->count; i++) {
        Expr *argument = pass_argument(c, &routine->function, i, arguments->items[i], &lifting);
        expr_add(c, call, argument);
        if (type_is_structure(argument->type) && call->height < routine->height + argument->height)
            call->height = routine->height + argument->height;
    }
    inherit_effects(c, routine, at);
    if (!any_error(&call->operands))
        call->type = call_type(c, routine, &lifting, at);
    return call;
}

Expr *check_function_call(Checker *c, const Node *node, Definition *definition)
{
    const uint32_t count = node->children.count - 1;
    if (definition->is_broken)
        return abandon_call(c, node);
    if (!require_argument_count(c, node->span, definition->node->name->text, parameters_of(definition)->count, count)) {
        diag_note(c->diagnostics, definition->node->name_span, "it is declared here");
        return abandon_call(c, node);
    }
    const Routine *routine = generics_of(definition)->count ? NULL : definition->instances.items[0];
    Exprs arguments = {0};
    for (uint32_t i = 0; i < count; i++) {
        const Type *hint = routine ? routine->function.parameters.items[i]->type : NULL;
        list_push(c->arena, arguments, check_expression(c, child(node, i + 1), hint));
    }
    if (!routine && !any_error(&arguments))
        routine = find_instance(c, definition, &arguments, node->span);
    return routine ? apply_function(c, routine, &arguments, node->span) : expr_silent_error(c, node->span);
}
