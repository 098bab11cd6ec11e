"""Whole programs, in families that each lean on one part of the language."""

import itertools
from dataclasses import replace

from .calculus import FieldDraft
from .draft import Scope
from .expressions import VALUE_OVERLOADS, by_name
from .overloads import OVERLOADS
from .reals import MACHINE
from .syntax import BOOL, INT, REAL, Expr, Stmt, block, branch, leave, number, variable, vector

EXACT = {"floor", "ceil", "round", "trunc", "fmod", "int", "min", "max", "clamp", "||"}
EXACT |= {"<", "<=", ">", ">=", "==", "!=", "+", "-", "*", "/", "%"}
EXACT_OVERLOADS = by_name(o for o in OVERLOADS if o.names[0] in EXACT and set(o.parameters) <= {INT, REAL})


class Program(FieldDraft):
    """A strand S(i, j), created for every pair of indices in a small rectangle."""

    scales = False  # Whether it is still a valid program with many more strands.

    def __init__(self, rng, dialect):
        super().__init__(rng, dialect)
        self.is_grid = self.chance(0.5)
        self.limit = 0
        self.outputs = []
        self.initializers = []
        self.blocks = {}
        self.extent = (1, 1)
        self.width = "columns"  # An input, so that a comparison of two runs can ask for more strands.
        self.scope = Scope((variable(INT, "i"), variable(INT, "j")))
        self.world.parameters = ["i", "j"]
        self.write()

    def write(self):
        raise NotImplementedError

    def rectangle(self, columns):
        """Now and then there are enough strands for several vectors, tiles and threads."""
        scale = 3 if self.chance(0.06) else 1
        MACHINE.fuel *= scale**2
        return scale * self.rng.randint(1, 3), scale * self.rng.randint(2, columns)

    def add_state(self, value, name=None, type_=None, output=True):
        declared = variable(value.type if type_ is None else type_, name or self.fresh("out"))
        self.initializers.append(self.declaration(declared.type, declared.text, value, "output " * output))
        self.state.append(declared)
        self.world.state_names.append(declared.text)
        self.outputs += [declared] * output
        self.scope = self.scope.seeing(declared)
        return declared

    def scattered(self, shape, reach=1.0):
        """A tensor that differs from strand to strand, by exact or by inexact steps."""
        if shape:
            return self.assembled(shape, lambda part: self.scattered(part, reach))
        i, j = self.scope.variables[:2]
        mixed = self.builtin(
            "+", self.builtin("*", i, self.rng.randint(1, 12)), self.builtin("*", j, self.rng.randint(1, 12))
        )
        residue = self.builtin("-", self.builtin("%", mixed, 13), 6)
        step = self.rng.choice([0.25, 0.125, 0.237, 0.291]) * reach
        return self.builtin("+", self.builtin("*", self.builtin("real", residue), step), self.rng.randint(-3, 3) / 8)

    def add_outputs(self, count):
        for _ in range(count):
            type_ = self.value_type()
            declared = self.add_state(self.initial_value(type_, self.scope, 1), type_=type_)
            self.scope = replace(self.scope, targets=(*self.scope.targets, declared))

    def ageing(self, steps):
        """Statements that end every strand, though not all in the same step."""
        age = self.add_state(number(0), "age")
        lifetime = self.builtin("+", self.builtin("%", self.builtin("+", *self.scope.variables[:2]), 3), steps)
        return [self.update(age, "+", number(1)), branch(self.builtin(">", age, lifetime), leave("stabilize"))]

    def source(self):
        rows, columns = self.extent
        creation = f"S(i, j) | i in 0..{rows - 1}, j in 0..({self.width} - 1)"
        headings = {"global start": "start", "global update": "global" if self.dialect == 1 else "update"}
        methods = [
            Stmt(f"{role} {self.blocks[role].text}", None)
            for role in ("initialize", "start", "update", "stabilize")
            if role in self.blocks
        ]
        if self.dialect == 1:
            creation = f"initially [ {creation} ];" if self.is_grid else f"initially {{ {creation} }};"
        else:
            creation = f"{'create_array' if self.is_grid else 'create_collection'} {{ {creation} }}"
        lines = [
            f"#version {self.dialect}.0",
            f"input int {self.width} = {columns};",
            *(declaration.text for declaration in self.declarations),
            *([f"initialize {self.blocks['global initialize'].text}"] if "global initialize" in self.blocks else []),
            f"strand S (int i, int j) {block(self.initializers + methods).text}",
            *(f"{word} {self.blocks[role].text}" for role, word in headings.items() if role in self.blocks),
            creation,
        ]
        return "\n".join(lines) + "\n"

    def evaluate(self):
        """Returns the values of each output, strand by strand, and the pieces that are printed."""

        def followed(statements, role):
            return block(statements + ([self.blocks[role]] if role in self.blocks else [])).execute

        self.world.globals[self.width] = self.extent[1]
        self.world.blocks = {role: body.execute for role, body in self.blocks.items()} | {
            "globals": followed(self.declarations, "global initialize"),
            "create": followed(self.initializers, "initialize"),
        }
        self.world.run(itertools.product(*map(range, self.extent)), self.limit)
        written = self.world.members("stable", "active") if self.is_grid else self.world.members("stable")
        return {v: [state[v.text] for state in written] for v in self.outputs}, self.world.prints


class Derivatives(Program):
    """Probes of derivatives of nested fields."""

    def write(self):
        self.extent = (self.rng.randint(1, 2), self.rng.randint(1, 3))
        self.probing = 0.5
        self.add_state(self.scattered(REAL), output=False)
        position = self.add_state(self.scattered(vector(self.dim), self.rng.choice([1, 1, 4])), "p", output=False)
        statements, scope = [], self.scope
        for _ in range(self.rng.randint(1, 2)):
            field = self.nest(scope, self.rng.choice([1, 1, 2, 2, 3]))
            if self.chance(0.3):
                declared = variable(field.type, self.fresh("F"))
                statements.append(self.declaration(field.type, declared.text, field))
                field, scope = declared, scope.seeing(declared)
            output = self.add_state(self.special_tensor(field.type.shape))
            statements.append(self.store(output, self.probed(field, position)))
            if self.chance(0.25):
                statements.append(self.store(self.add_state(self.literal(BOOL)), self.contained(position, field)))
        self.blocks["update"] = block([*statements, leave("stabilize")])


class Values(Program):
    """Builtins on values, of which some vary by strand, some are global and some are constant."""

    def write(self):
        self.extent = self.rectangle(5)
        for shape in (REAL, REAL, self.rng.choice([(2,), (3,)])):
            self.add_state(self.scattered(shape), output=False)
        seen = self.scope
        groups = VALUE_OVERLOADS[self.dialect]
        for _ in range(self.rng.randint(3, 6)):
            type_ = self.rng.choice([REAL] * 30 + [INT, BOOL] * 10 + list(groups))
            rule = self.builtin_call if self.chance(0.7) else self.expression
            self.add_state(rule(type_, seen if self.chance(0.8) else Scope(), self.rng.randint(0, 2)))
        self.blocks["update"] = block([leave("stabilize")])


class Corners(Program):
    """Exact builtins where they tie, jump or overflow, folded as constants and computed by strands."""

    def write(self):
        self.extent = (2, self.rng.randint(3, 6))
        for _ in range(10):
            overload = self.pick(EXACT_OVERLOADS)
            folded = self.chance(0.5)
            arguments = [self.corner(type_, folded or self.chance(0.3)) for type_ in overload.parameters]
            for i, domain in enumerate(overload.domains):
                arguments[i] = self.confined(arguments[i], domain) if domain else arguments[i]
            self.add_state(self.call(overload, arguments))
        self.blocks["update"] = block([leave("stabilize")])

    def corner(self, type_, folded):
        i, j = self.scope.variables[:2]
        small = number(self.rng.randint(-5, 5))
        if not folded:
            small = self.builtin("-", self.builtin("+", j, small), self.builtin("*", i, self.rng.randint(1, 4)))
        if type_ == INT:
            return self.builtin("+", small, MACHINE.largest_int) if self.chance(0.2) else small
        return self.special_real() if self.chance(0.04) else self.builtin("*", self.builtin("real", small), 0.5)


class ControlFlow(Program):
    """Strands that take different paths for several steps."""

    def write(self):
        self.extent = self.rectangle(7)
        self.probing = self.rng.choice([0, 0, 1])
        self.limit = self.rng.choice([0, 0, 0, 2, 3])
        self.add_state(self.scattered(REAL), output=False)
        self.add_outputs(self.rng.randint(2, 3))
        self.write_methods(self.scope, [], 2)

    def write_methods(self, scope, births, depth):
        first = self.ageing(self.rng.randint(1, 2))
        exits = ("stabilize", "continue", "continue") + ("die",) * (not self.is_grid)
        method = replace(scope, variables=self.scope.variables, prints=True, exits=exits)
        statements, _ = self.statements(method, self.rng.randint(2, 3), depth)
        self.blocks["update"] = block([*first, *births, *statements])
        if self.chance(0.3):
            self.blocks[self.cover("stabilize method").split()[0]] = self.body(replace(method, exits=(), crowd=None), 0)
        if self.dialect == 2 and self.chance(0.25):
            self.blocks[self.cover("start method").split()[0]] = self.body(method, 0)
        if self.dialect == 2 and self.chance(0.2):
            self.blocks[self.cover("initialize")] = self.body(replace(self.scope, crowd=None), 1)


class Interacting(ControlFlow):
    """Neighbour queries, births, and global blocks with reductions over strands."""

    def write(self):
        self.extent = self.rectangle(6)
        self.formulas_left = 0
        self.is_grid = self.chance(0.25)
        self.limit = self.rng.choice([0, 0, 0, 3])
        shared = tuple(self.declare_global(self.literal(type_)) for type_ in (INT, REAL))
        self.add_state(self.scattered(vector(min(self.dim, 3))), "pos")
        self.scope = replace(self.scope, targets=tuple(self.state))
        self.add_outputs(2)
        queries = self.chance(0.65)
        births = [self.birth()] if not self.is_grid and self.chance(0.6) else []
        self.write_methods(replace(self.scope, crowd="sphere" if queries else None), births, 1)
        self.write_global_blocks(Scope(shared, shared, ("continue",), prints=True, crowd="sets"), queries)

    def birth(self):
        """Each generation is further along in i, so there are few."""
        i, j = self.scope.variables[:2]
        arguments = [self.builtin("+", i, 2), self.builtin("+", j, self.rng.randint(0, 5))]
        text = f"{self.cover('new')} S({', '.join(argument.text for argument in arguments)});"
        new = Stmt(text, lambda frame: self.world.new([argument.evaluate(frame) for argument in arguments]))
        young = self.builtin("<", self.builtin("+", i, variable(INT, "age")), self.rng.randint(2, 4))
        return branch(young, block([branch(self.expression(BOOL, self.scope, 1), new)]))

    def write_global_blocks(self, scope, queries):
        statements, _ = self.statements(scope, self.rng.randint(1, 2), 1)
        statements += [self.assign(scope, 0), self.print(replace(scope, crowd=None), 0)]
        # With queries, a global `stabilize` would also rewind some state variables.
        endings = ["stabilize"] * (not queries) + ["die"] * (not self.is_grid)
        if endings and self.chance(0.4):
            word = self.rng.choice(endings)
            self.cover(f"global {word}")
            settled = Expr(BOOL, "numStable() > 1", lambda _: len(self.world.members("stable")) > 1)
            statements.append(branch(settled, Stmt(f"{word};", lambda _: self.world.end_all(word))))
        self.blocks[self.cover("global update")] = block(statements)
        if self.dialect == 2 and self.chance(0.3):
            self.blocks[self.cover("global start")] = self.body(scope, 0)
        if self.dialect == 2 and self.chance(0.3):
            self.blocks[self.cover("global initialize")] = self.body(Scope(scope.variables, scope.targets), 0)
