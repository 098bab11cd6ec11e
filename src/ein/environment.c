/* Variables as SSA values, through branches and loops. */
#include "ein/lowering.h"

enum { SEQUENCE_SCALARS = 3 };

uint32_t type_width(const Type *type)
{
    switch (type->kind) {
    case TYPE_TENSOR: return shape_size(&type->shape);
    case TYPE_SEQUENCE: return type->length * type_width(type->element);
    case TYPE_DYNAMIC: return SEQUENCE_SCALARS;
    default: return type_is_structure(type) ? 0 : 1;
    }
}

ScalarType type_scalar(const Lowering *l, const Type *type, uint32_t index)
{
    switch (type->kind) {
    case TYPE_BOOL: return SCALAR_BOOL;
    case TYPE_INT: return l->integer;
    case TYPE_TENSOR: return l->real;
    case TYPE_SEQUENCE: return type_scalar(l, type->element, index);
    case TYPE_DYNAMIC: return index % SEQUENCE_SCALARS == 0 ? SCALAR_I64 : SCALAR_I32;
    default: return SCALAR_I32;
    }
}

Ref *scalars_new(Lowering *l, uint32_t count)
{
    lowering_spend(l, 1 + (uint64_t)count);
    return arena_array(l->arena, Ref, count);
}

Value value_of(Lowering *l, const Type *type, Ref scalar)
{
    return (Value){type, arena_copy(l->arena, &scalar, 1, sizeof scalar)};
}

Value value_zero(Lowering *l, const Type *type)
{
    Ref *scalars = scalars_new(l, type_width(type));
    for (uint32_t i = 0; i < type_width(type); i++)
        scalars[i] = scalar_number(l->f, type_scalar(l, type, i), 0);
    return (Value){type, scalars};
}

static void bind(Lowering *l, uint32_t variable, Value value, bool is_declaration)
{
    list_push(l->arena, l->trail, (Binding){variable, l->values[variable], is_declaration});
    l->values[variable] = value;
}

void declare(Lowering *l, uint32_t variable, Value value) { bind(l, variable, value, true); }
void assign(Lowering *l, uint32_t variable, Value value) { bind(l, variable, value, false); }

uint32_t hidden_variable(const Lowering *l, HiddenVariable which) { return l->shared->program->symbol_count + which; }
Ref hidden_scalar(const Lowering *l, HiddenVariable which) { return l->values[hidden_variable(l, which)].scalars[0]; }

/* Any type with one scalar will do: merges and carries take their types from the scalars. */
static const Type one_scalar = {TYPE_BOOL};

void declare_hidden(Lowering *l, HiddenVariable which, Ref scalar)
{
    declare(l, hidden_variable(l, which), value_of(l, &one_scalar, scalar));
}

void assign_hidden(Lowering *l, HiddenVariable which, Ref scalar)
{
    assign(l, hidden_variable(l, which), value_of(l, &one_scalar, scalar));
}

static Value load(Lowering *l, const Symbol *symbol)
{
    const Home *home = &l->shared->homes[symbol->number];
    const Value outer = l->outer ? l->outer->values[symbol->number] : (Value){0};
    if (type_is_structure(symbol->type))
        return outer.type ? outer : (Value){symbol->type, .ein = home->ein};
    if (outer.type && (symbol->is_assigned || !home->saved)) {
        Ref *scalars = scalars_new(l, type_width(symbol->type));
        for (uint32_t i = 0; i < type_width(symbol->type); i++)
            scalars[i] = pass_capture(l, outer.scalars[i]);
        return (Value){symbol->type, scalars};
    }
    if (home->state)
        return storage_load_state(l, symbol);
    Value value = storage_restore(l, symbol->type, home->saved);
    if (symbol->is_assigned && in_global_code(l))
        value.saved = NULL;
    return value;
}

/* Loads belong to the outermost region, so they need no undoing. A pass may see an outer variable change. */
Value lookup(Lowering *l, const Symbol *symbol)
{
    Value *value = &l->values[symbol->number];
    if (!value->type && l->outer)
        return load(l, symbol);
    if (!value->type)
        *value = load(l, symbol);
    return *value;
}

void unwind(Lowering *l, uint32_t mark)
{
    while (l->trail.count > mark) {
        const Binding *old = &l->trail.items[--l->trail.count];
        l->values[old->variable] = old->value;
    }
}

/* Undoes one side of a branch, and returns the last values that it gave to variables from outside. */
static Bindings leave_side(Lowering *l, uint32_t mark)
{
    Bindings changed = {0};
    Map seen = {0};
    lowering_spend(l, l->trail.count - mark);
    for (uint32_t i = mark; i < l->trail.count; i++) {
        const Binding first = l->trail.items[i];
        if (map_get(&seen, first.variable))
            continue;
        map_put(l->arena, &seen, first.variable, 1);
        if (!first.is_declaration)
            list_push(l->arena, changed, (Binding){first.variable, l->values[first.variable]});
    }
    unwind(l, mark);
    return changed;
}

Branch branch_begin(Lowering *l, Ref condition) { return (Branch){scalar_if(l->f, condition), l->trail.count}; }

void branch_else(Lowering *l, Branch *branch)
{
    branch->then = leave_side(l, branch->mark);
    scalar_else(l->f, branch->node);
}

Value merge_values(Lowering *l, Ref branch, Value then, Value otherwise)
{
    Ref *scalars = scalars_new(l, type_width(then.type));
    for (uint32_t i = 0; i < type_width(then.type); i++)
        scalars[i] = scalar_merge(l->f, branch, then.scalars[i], otherwise.scalars[i]);
    return (Value){then.type, scalars};
}

void branch_end(Lowering *l, Branch *branch)
{
    const Bindings otherwise = leave_side(l, branch->mark);
    scalar_end_if(l->f, branch->node);
    Map places = {0};
    for (uint32_t i = 0; i < otherwise.count; i++)
        map_put(l->arena, &places, otherwise.items[i].variable, i + 1);
    list_each (then, branch->then) {
        const uint32_t place = map_get(&places, then->variable);
        Binding *both = place && place <= otherwise.count ? &otherwise.items[place - 1] : NULL;
        const Value other = both ? both->value : l->values[then->variable];
        assign(l, then->variable, merge_values(l, branch->node, then->value, other));
        if (both)
            both->value.type = NULL;
    }
    list_each (other, otherwise)
        if (other->value.type)
            assign(l, other->variable, merge_values(l, branch->node, l->values[other->variable], other->value));
}

Value carry_value(Lowering *l, Ref loop, Value first)
{
    Ref *scalars = scalars_new(l, type_width(first.type));
    for (uint32_t i = 0; i < type_width(first.type); i++)
        scalars[i] = scalar_carry(l->f, loop, first.scalars[i]);
    return (Value){first.type, scalars};
}

Value finish_carry(Lowering *l, Value carried, Value next)
{
    Ref *scalars = scalars_new(l, type_width(carried.type));
    for (uint32_t i = 0; i < type_width(carried.type); i++) {
        scalar_set_next(l->f, carried.scalars[i], next.scalars[i]);
        scalars[i] = scalar_final(l->f, carried.scalars[i]);
    }
    return (Value){carried.type, scalars};
}
