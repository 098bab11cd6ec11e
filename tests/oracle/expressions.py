"""Random expressions of a given value type. Subclasses add their own rules."""

from collections import defaultdict
from dataclasses import replace

from .draft import Draft, Scope
from .images import sequence_nrrd
from .overloads import ELEMENTS, OVERLOADS, REDUCTIONS
from .reals import MACHINE, ZERO, UnsuitableError, real
from .syntax import (
    BOOL,
    INT,
    REAL,
    STRING,
    SUFFIX,
    Expr,
    Sequence,
    Stmt,
    assignment,
    conditional,
    constant,
    is_tensor,
    logical,
    operation,
    variable,
)
from .tensors import flattened


def grouped(overloads, key):
    groups = defaultdict(list)
    for overload in overloads:
        groups[key(overload)].append(overload)
    return groups


def by_name(overloads):
    """Groups to choose from, so that a builtin with many shapes is no likelier than one with few."""
    return list(grouped(overloads, lambda overload: overload.names).values())


def by_result(overloads):
    return {result: by_name(group) for result, group in grouped(overloads, lambda overload: overload.result).items()}


def for_tensors(overload):
    return overload.names != ("trace",) or overload.result == REAL


def in_dialect(dialect):
    return [overload for overload in OVERLOADS if dialect == 2 or not overload.declaration]


VALUE_OVERLOADS = {dialect: by_result(filter(for_tensors, in_dialect(dialect))) for dialect in (1, 2)}
INT_TAKES_ANOTHER_MEANING = {"^", "@", "{}", "[]"}


def has_no_derivative(type_):
    """Reals in a dynamic sequence cannot be differentiated, so they must not depend on the position."""
    return type(type_) is Sequence and not type_.length and is_tensor(type_.element)


def element_at(sequence, index):
    if not 0 <= index < len(sequence):
        raise UnsuitableError("a subscript out of range")
    return sequence[index]


def int_range(low, high):
    if high - low > 40:
        raise UnsuitableError("too much work")
    return tuple(range(low, high + 1))


class ExpressionDraft(Draft):
    def __init__(self, rng, dialect):
        super().__init__(rng, dialect)
        self.state = []  # The strand's state variables.

    def expression(self, type_, scope, depth):
        if scope.lifted and has_no_derivative(type_):
            return self.visible(type_, scope) or self.derived_global(type_, scope, depth)
        if depth <= 0:
            return self.leaf(type_, scope)
        weights, rules = zip(*self.rules(type_, scope), strict=True)
        return self.rng.choices(rules, weights)[0](type_, scope, depth - 1)

    def rules(self, type_, scope):
        """Yields each way to make a value of this type, with its weight."""
        yield 1.5, lambda *_: self.leaf(type_, scope)
        yield 0.8, self.choice
        yield 0.3, self.derived_global
        if type_ in VALUE_OVERLOADS[self.dialect]:
            yield 10, self.builtin_call
        if type_ in REDUCTIONS:
            yield (8 if scope.crowd else 0.8), self.reduction
        if type_ in (*ELEMENTS, (3,)):
            yield 0.7, self.subscript
        if type_ == BOOL:
            yield 3, self.connective
        if type_ == INT:
            yield 0.5, self.guarded_division
            yield (3 if scope.crowd else 0), self.census
        if type_ == REAL:
            yield 0.1, self.random_floor
            yield (0 if scope.lifted else 0.1), lambda *_: self.special_real()
        if type(type_) is Sequence and not type_.length and self.dialect == 2:
            yield 5, self.comprehension
            yield (5 if type_.element == INT else 0), self.range

    def visible(self, type_, scope):
        """A variable of the type, or None. Recent ones are likelier, so that little code is dead."""
        found = [v for v in (*self.globals, *scope.variables) if v.type == type_]
        return found[max(self.rng.randrange(len(found)) for _ in range(2))] if found else None

    def leaf(self, type_, scope):
        if self.chance(0.8) and (found := self.visible(type_, scope)):
            return found
        if type_ == BOOL and self.chance(0.9):
            odd = self.builtin("%", self.leaf(INT, scope), self.rng.randint(2, 3))
            return self.builtin(self.rng.choice(["==", "!="]), odd, self.rng.randint(0, 1))
        if type_ == REAL and self.chance(0.5) and (part := self.component(scope)):
            return part
        if (is_tensor(type_) or type_ in (INT, STRING)) and self.chance(0.12):
            return self.setting(type_)
        if is_tensor(type_) and type_ and self.chance(0.04):
            return self.special_tensor(type_)
        if type(type_) is Sequence and not type_.length and type_.element != BOOL and self.chance(0.2):
            return self.loaded_sequence(type_)
        if type_ in (BOOL, INT, REAL, STRING):
            return self.literal(type_)
        return self.assembled(type_, lambda part: self.leaf(part, scope))

    def component(self, scope):
        vectors = [v for v in scope.variables if v.type in ((2,), (3,), (4,))]
        if not vectors:
            return None
        whole = self.rng.choice(vectors)
        return self.builtin(f"[{self.rng.randrange(whole.type[0])}]", whole)

    def setting(self, type_):
        """A new constant, or an input that may be set on the command line."""
        value = self.literal(type_)
        if self.dialect == 2 and self.chance(0.3):
            declared = self.declare_global(value, self.cover("const") + " ")
            self.globals.pop()  # A constant subscript or divisor must be valid even where it is guarded.
            return declared if type_ != INT else self.declare_global(declared)
        if "pi" in value.text or self.chance(0.5) or type_ == STRING:
            return self.declare_global(value, "" if "pi" in value.text else self.cover("input") + " ")
        declared = variable(type_, self.fresh("g"))
        declaration = self.declaration(type_, declared.text, value, "input ")
        self.declarations.append(replace(declaration, text=f"input {self.spelled(type_)} {declared.text};"))
        self.globals.append(declared)
        scalars = flattened(value.evaluate({}))
        self.arguments += [f"-{declared.text}", *(repr(getattr(x, "value", x)) for x in scalars)]
        return declared

    def loaded_sequence(self, type_):
        values = tuple(self.literal(type_.element).evaluate({}) for _ in range(self.rng.randint(1, 4)))
        name = self.fresh("sequence") + ".nrrd"
        self.files[name] = sequence_nrrd(values)
        load = self.cover("load" if self.dialect == 1 else "load_sequence")
        declared = variable(type_, self.fresh("g"))
        text = f'{self.rng.choice(["", "input "])}{self.spelled(type_)} {declared.text} = {load}("{name}");'
        self.declarations.append(assignment(text, declared.text, constant(type_, load, values)))
        self.globals.append(declared)
        return declared

    def derived_global(self, type_, _scope, depth):
        return self.declare_global(self.expression(type_, Scope(), depth))

    def coercible(self, type_, scope, depth):
        """An expression for a place where the language converts to `type_`."""
        if type_ == REAL and self.chance(0.08):
            return self.promoted(self.expression(INT, scope, depth))
        if type(type_) is Sequence and type_.element == REAL and self.chance(0.1):
            return self.promoted(self.expression(Sequence(INT, type_.length or 2), scope, depth))
        if type(type_) is Sequence and not type_.length and self.chance(0.3):
            return self.expression(Sequence(type_.element, self.rng.randint(2, 3)), scope, depth)
        return self.expression(type_, scope, depth)

    def promoted(self, integer):
        self.cover("int as real")
        convert = real if integer.type == INT else lambda sequence: tuple(map(real, sequence))
        return Expr(None, integer.text, lambda frame: convert(integer.evaluate(frame)), integer.level)

    def pick(self, groups):
        overload = self.rng.choice(self.rng.choice(groups))
        if overload.declaration and all(d.text != overload.declaration for d in self.declarations):
            self.declarations.append(Stmt(overload.declaration, lambda _: None))
        return overload

    def argument_depths(self, overload, depth):
        """Only two arguments get the full depth, which keeps wide calls small."""
        depths = [depth, depth - self.chance(0.5), *[depth - 2] * len(overload.parameters)]
        return self.rng.sample(depths[: len(overload.parameters)], len(overload.parameters))

    def builtin_call(self, type_, scope, depth):
        return self.value_call(self.pick(VALUE_OVERLOADS[self.dialect][type_]), scope, depth)

    def value_call(self, overload, scope, depth):
        depths = self.argument_depths(overload, depth)
        arguments = [self.expression(t, scope, d) for t, d in zip(overload.parameters, depths, strict=True)]
        return self.call(overload, self.fitted(overload, arguments, scope))

    def fitted(self, overload, arguments, scope):
        """Confines the arguments to their domains, and may pass an int for one real."""
        for i, domain in enumerate(overload.domains):
            arguments[i] = self.confined(arguments[i], domain)
        i = self.rng.randrange(len(arguments))
        free = i >= len(overload.domains) and overload.names[0] not in INT_TAKES_ANOTHER_MEANING
        if free and len(arguments) > 1 and arguments[i].type == REAL and not overload.declaration and self.chance(0.1):
            arguments[i] = replace(self.promoted(self.leaf(INT, scope)), type=REAL)
        return arguments

    def choice(self, type_, scope, depth):
        self.cover("conditional")
        return conditional(*(self.expression(t, scope, depth) for t in (BOOL, type_, type_)))

    def connective(self, _type, scope, depth):
        name = self.cover(self.rng.choice(["&&", "||"]))
        return logical(name, self.expression(BOOL, scope, depth), self.expression(BOOL, scope, depth))

    def varying_int(self, scope):
        """An int that is no constant expression, so it may be a bad divisor or subscript behind a test."""
        return self.visible(INT, scope) or self.declare_global(self.literal(INT))

    def guarded_division(self, _type, scope, depth):
        divisor = self.builtin("%", self.varying_int(scope), 3)
        division = self.builtin(self.rng.choice("/%"), self.expression(INT, scope, depth), divisor)
        return conditional(self.builtin("!=", divisor, 0), division, self.leaf(INT, scope))

    def random_floor(self, _type, scope, depth):
        """The language leaves the hash open, but not its range."""
        draw = self.expression(INT, scope, depth)
        self.cover("random")
        return operation(REAL, "floor", lambda _: ZERO, [operation(REAL, "random", abs, [draw])])

    def subscript(self, type_, scope, depth):
        length = self.rng.choice([2, 3, None] if type_ in ELEMENTS else [3])
        sequence = self.expression(Sequence(type_, length), scope, depth)
        index = self.varying_int(scope)
        if length:
            index = self.builtin("%", self.builtin("||", index), length)
        left, right = "{}" if self.dialect == 1 and self.chance(0.5) else "[]"
        self.cover("subscript" + left + right)
        text = sequence.at(SUFFIX) + left + index.text + right
        element = Expr(type_, text, lambda f: element_at(sequence.evaluate(f), index.evaluate(f)), SUFFIX)
        if length:
            return element
        valid = logical("&&", self.builtin(">=", index, 0), self.builtin("<", index, self.builtin("length", sequence)))
        return conditional(valid, element, self.leaf(type_, scope))

    def range(self, type_, scope, depth):
        low, high = (self.builtin("%", self.expression(INT, scope, depth), n) for n in (3, 5))
        return operation(type_, self.cover(".."), int_range, [low, high])

    def iteration(self, scope, depth):
        """Something to loop over, the loop's variable, and the scope of the loop's body."""
        inner = replace(scope, crowd=None)
        element = self.rng.choice(ELEMENTS)
        type_ = Sequence(element, self.rng.choice([2, 3, None, None]))
        # In a formula, a sequence may not depend on the position.
        source = self.derived_global(type_, scope, depth) if scope.formula else self.expression(type_, inner, depth)
        item = variable(element, self.fresh("x"))
        return source, item, inner.seeing(item)

    def crowd(self, scope):
        """Like `iteration`, over strands."""
        item = variable("S", self.fresh("Q"))
        members = [
            Expr(v.type, f"{item.text}.{v.text}", lambda frame, name=v.text: frame[item.text][name], SUFFIX)
            for v in self.state
        ]
        inner = replace(scope, crowd=None, prints=False)
        return self.strands(scope), item, inner.seeing(*members)

    def strands(self, scope):
        if scope.crowd == "sets":
            name = self.rng.choice(["all", "active", "stable"])
            statuses = ("active", "stable") if name == "all" else (name,)
            return Expr(None, self.cover(f"S.{name}"), lambda _: self.world.members(*statuses))
        position = next(v for v in self.state if v.text == "pos")
        radius = self.builtin("+", self.builtin("*", 0.25, self.leaf(REAL, scope)), self.rng.choice([0.75, 1.0, 1.5]))
        self.cover(f"sphere in {(*position.type, 1)[0]}-D")
        if self.chance(0.6):
            return Expr(
                None, f"sphere({radius.text})", lambda frame: self.world.sphere(frame["pos"], radius.evaluate(frame))
            )
        self.cover("sphere about a point")
        return operation(None, "sphere", self.world.sphere, [self.leaf(position.type, scope), radius])

    def census(self, _type, scope, _depth):
        if scope.crowd == "sphere" and self.chance(0.5):
            return operation(INT, "length", len, [self.strands(scope)])
        counts = {"numActive": ["active"], "numStable": ["stable"], "numStrands": ["active", "stable"]}
        name = self.cover(self.rng.choice(list(counts)))
        return Expr(INT, f"{name}()", lambda _: len(self.world.members(*counts[name])), SUFFIX)

    def mapping(self, type_, iteration, depth):
        source, item, scope = iteration
        body = self.expression(type_, replace(scope, prints=False), depth)

        def evaluate(frame):
            values = []
            for element in source.evaluate(frame):
                frame[item.text] = element
                MACHINE.spend(30)
                values.append(body.evaluate(frame))
            return tuple(values)

        return Expr(Sequence(type_), f"{{ {body.text} | {item.text} in {source.text} }}", evaluate)

    def comprehension(self, type_, scope, depth):
        self.cover("comprehension")
        return self.mapping(type_.element, self.iteration(scope, depth), depth)

    def reduction(self, type_, scope, depth):
        name, reduce = self.rng.choice(list(REDUCTIONS[type_].items()))
        self.cover(f"{name} of {type_ or 'real'}s")
        if not scope.crowd and not scope.formula and self.chance(0.2):
            return operation(type_, name, reduce, [self.expression(Sequence(type_), scope, depth)])
        terms = self.mapping(type_, self.crowd(scope) if scope.crowd else self.iteration(scope, depth), depth)
        return Expr(type_, name + terms.text, lambda frame: reduce(terms.evaluate(frame)), SUFFIX - 1)
