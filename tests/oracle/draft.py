"""A program in the making: its declarations, its literals, and calls of builtins."""

import functools
import itertools
import math
from dataclasses import dataclass, replace

from .fields import pointwise
from .overloads import BY_SIGNATURE, feature
from .reals import INFINITY, MACHINE, NAN, ZERO, real
from .syntax import (
    BOOL,
    INT,
    POWER,
    REAL,
    STRING,
    SUFFIX,
    Expr,
    FieldType,
    Sequence,
    assignment,
    constant,
    is_field,
    is_tensor,
    number,
    operation,
    pointwise_type,
    shape_text,
    type_text,
    variable,
)
from .tensors import identity, shaped
from .world import World


@dataclass(frozen=True)
class Scope:
    """What code may see and do, besides reading the globals."""

    variables: tuple = ()
    targets: tuple = ()  # The variables that it may assign.
    exits: tuple = ()  # Such as "die" and "return".
    result: object = None
    prints: bool = False
    crowd: str | None = None  # How it reaches other strands: "sphere" or "sets".
    lifted: bool = False  # It may be differentiated, so it builds no fields of its own.
    formula: bool = False

    def seeing(self, *variables):
        return replace(self, variables=self.variables + variables)


class Draft:
    def __init__(self, rng, dialect):
        self.rng, self.dialect = rng, dialect
        self.world = World()
        self.declarations = []  # Statements; each is added when complete, so after what it uses.
        self.globals = []
        self.files = {}
        self.arguments = []  # For the program's command line.
        self.features = {f"dialect {dialect}"}
        self._names = 0

    def chance(self, probability):
        return self.rng.random() < probability

    def cover(self, name):
        self.features.add(name)
        return name

    def fresh(self, prefix):
        self._names += 1
        return f"{prefix}_{self._names}"

    def spelled(self, type_):
        return type_text(type_, self.dialect)

    def declaration(self, type_, name, value, prefix=""):
        inferred = value.type == type_ and prefix in ("", "output ") and value.text != "{}"
        written = self.cover("var") if inferred and self.chance(0.15) else self.spelled(type_)
        return assignment(f"{prefix}{written} {name} = {value.text};", name, value)

    def declare_global(self, value, prefix=""):
        declared = variable(value.type, self.fresh("g"))
        self.declarations.append(self.declaration(value.type, declared.text, value, prefix))
        self.globals.append(declared)
        return declared

    def real_literal(self):
        if self.chance(0.9):
            eighths = self.rng.randint(-20, 20) / 8
            return number(eighths if self.chance(0.6) else round(self.rng.uniform(-2.5, 2.5), 3))
        text, value = self.rng.choice(
            [("π", math.pi), ("pi", math.pi), (".5", 0.5), ("25e-2", 0.25), ("1.0", 1), ("0.0", 0), ("2.0", 2)]
        )
        return constant(REAL, text, real(value))

    def special_real(self):
        text = self.cover(self.rng.choice(["nan", "inf", "∞"]))
        return constant(REAL, text, NAN if text == "nan" else INFINITY, POWER)

    def literal(self, type_):
        if type_ == REAL:
            return self.real_literal()
        if type_ == INT:
            largest = MACHINE.largest_int if self.chance(0.03) else 9
            return number(self.rng.randint(-largest // 2, largest))
        if type_ == BOOL:
            value = self.chance(0.5)
            return constant(BOOL, str(value).lower(), value)
        if type_ == STRING:
            word = self.rng.choice(["", "a", "ab", "%d"])
            return constant(STRING, f'"{word}"', word)
        return self.assembled(type_, self.literal)

    def special_tensor(self, shape):
        if len(shape) == 2 and shape[0] == shape[1]:
            return constant(shape, f"{self.cover('identity')}[{shape[0]}]", identity(shape[0]), POWER)
        word, value = ("nan", NAN) if self.chance(0.15) else ("zeros", ZERO)
        self.cover(word + "[]")
        return constant(shape, word + shape_text(shape), shaped(itertools.repeat(value), shape), POWER)

    def assembled(self, type_, part):
        """A tensor or sequence, from parts of the types that it asks for."""
        if is_tensor(type_):
            return operation(type_, "[]", lambda *parts: list(parts), [part(type_[1:]) for _ in range(type_[0])])
        if type_.length:
            return operation(type_, "{}", lambda *parts: parts, [part(type_.element) for _ in range(type_.length)])
        return self.builtin("@", part(Sequence(type_.element, 2)), part(type_.element))

    def call(self, overload, arguments):
        name = self.rng.choice(overload.names)
        types = [argument.type for argument in arguments]
        self.cover(feature(overload, name, types))
        result, meaning = overload.result, overload.meaning
        if fields := [type_ for type_ in types if is_field(type_)]:
            result = FieldType(min(field.continuity for field in fields), fields[0].dim, result)
            meaning = functools.partial(pointwise, meaning)
        call = operation(result, name, meaning, arguments)
        return Expr(result, call.at(SUFFIX) + overload.subscript, call.evaluate, SUFFIX) if overload.subscript else call

    def builtin(self, name, *arguments):
        """Calls a builtin on expressions and Python numbers."""
        arguments = [a if type(a) is Expr else number(a) for a in arguments]
        return self.call(BY_SIGNATURE[name, tuple(pointwise_type(a.type) for a in arguments)], arguments)

    def confined(self, x, domain):
        """Moves an argument into its domain, as a rule, so that fewer programs are redrawn."""
        shape = pointwise_type(x.type)
        if domain == "divisor":
            if self.chance(0.5):
                return number(self.rng.choice([-4, -3, -1, 1, 2, 3, 4, 7, 8]))
            return self.builtin("-", self.builtin("*", x, 2), 1)
        if domain == "exponent":
            return number(self.rng.randint(-2, 4)) if self.chance(0.6) else self.builtin("%", x, 4)
        if domain in ("low", "high"):
            offset = self.filled(shape, 1.25)
            return self.builtin("-" if domain == "low" else "+", x, offset) if self.chance(0.7) else x
        if domain == "unit":
            return self.builtin("*", 0.5625, self.builtin(self.rng.choice(["atan", "sin", "erf"]), x))
        if domain == "positive" or (domain == "nonzero" and self.chance(0.6)):
            size = self.builtin("||", x) if self.chance(0.5) else self.builtin("^", x, 2)
            return self.builtin("+", size, self.rng.choice([0.25, 0.5, 1.5]))
        return x

    def filled(self, shape, value):
        return self.assembled(shape, lambda part: self.filled(part, value)) if shape else number(value)
