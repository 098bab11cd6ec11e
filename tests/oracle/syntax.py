"""Types, and pieces of source text that know their own meaning."""

from collections.abc import Callable
from dataclasses import dataclass

from .reals import real

# A tensor type is its shape.
BOOL, INT, STRING, REAL = "bool", "int", "string", ()


@dataclass(frozen=True)
class Sequence:
    element: object
    length: int | None = None


@dataclass(frozen=True)
class FieldType:
    continuity: int  # At least.
    dim: int
    shape: tuple


def is_tensor(type_):
    return type(type_) is tuple


def is_field(type_):
    return type(type_) is FieldType


def vector(dim):
    return (dim,) if dim > 1 else REAL


def pointwise_type(type_):
    return type_.shape if is_field(type_) else type_


def shape_text(shape):
    return "[" + ",".join(map(str, shape)) + "]"


def type_text(type_, dialect):
    if is_field(type_):
        return f"field#{type_.continuity}({type_.dim}){shape_text(type_.shape)}"
    if type(type_) is Sequence:
        left, right = "{}" if dialect == 1 else "[]"
        return f"{type_text(type_.element, dialect)}{left}{type_.length or ''}{right}"
    if not is_tensor(type_):
        return type_
    if len(type_) < 2:
        return f"vec{type_[0]}" if type_ else "real"
    if dialect == 2 and type_ == (type_[0],) * 2:
        return f"mat{type_[0]}"
    return "tensor" + shape_text(type_)


CONDITIONAL, PREFIX, POWER, SUFFIX, DERIVATIVE, ATOM = 1, 9, 10, 11, 12, 13
INFIX_LEVELS = {
    name: level
    for level, names in enumerate(("..", "||", "&&", "< <= == != >= >", "+ - @", "* / % ⊛ • × ⊗ :", "∘"), 2)
    for name in names.split()
}


@dataclass(frozen=True)
class Expr:
    type: object
    text: str
    evaluate: Callable  # From a frame to a value.
    level: int = ATOM

    def at(self, level):
        """The text, with only the parentheses that an operand of this precedence needs."""
        return self.text if self.level >= level else f"({self.text})"


def constant(type_, text, value, level=ATOM):
    return Expr(type_, text, lambda _: value, PREFIX if text[0] == "-" else level)


def number(value):
    if type(value) is int:
        return constant(INT, str(value), value)
    return constant(REAL, repr(value), real(value))


def variable(type_, name):
    return Expr(type_, name, lambda frame: frame[name])


def applied(name, operands):
    """The text and precedence of an operator or function with its operands."""
    first, texts = operands[0], ", ".join(operand.text for operand in operands)
    if name in ("[]", "{}"):
        return name[0] + texts + name[1], ATOM
    if name == "":
        return first.text, first.level
    if name == "^":
        return f"{first.at(SUFFIX)}^{operands[1].at(SUFFIX)}", POWER
    if len(operands) == 2 and name in INFIX_LEVELS:
        level = INFIX_LEVELS[name]
        return f"{first.at(level + (name == '..'))} {name} {operands[1].at(level + 1)}", level
    if name == "||":
        return f"| {first.text} |", ATOM
    if name in ("-", "!"):
        return name + first.at(PREFIX), PREFIX
    if name[0] == "∇":
        return name + first.at(DERIVATIVE), DERIVATIVE
    return f"{name}({texts})", POWER if name == "real" else SUFFIX


def operation(type_, name, meaning, operands):
    text, level = applied(name, operands)
    evaluators = [operand.evaluate for operand in operands]
    return Expr(type_, text, lambda frame: meaning(*[e(frame) for e in evaluators]), level)


def conditional(test, yes, no):
    return Expr(
        yes.type,
        f"{yes.at(CONDITIONAL + 1)} if {test.text} else {no.text}",
        lambda frame: (yes if test.evaluate(frame) else no).evaluate(frame),
        CONDITIONAL,
    )


def logical(name, a, b):
    text, level = applied(name, [a, b])
    decisive = name == "||"
    return Expr(BOOL, text, lambda f: decisive if a.evaluate(f) == decisive else b.evaluate(f), level)


@dataclass(frozen=True)
class Stmt:
    text: str
    execute: Callable  # From a frame to None, or to the word of the statement that leaves.


def block(statements):
    def execute(frame):
        for statement in statements:
            if ending := statement.execute(frame):
                return ending
        return None

    lines = "".join(f"\n{statement.text}" for statement in statements)
    return Stmt("{" + lines.replace("\n", "\n    ") + "\n}", execute)


def assignment(text, name, value):
    return Stmt(text, lambda frame: frame.__setitem__(name, value.evaluate(frame)))


def branch(test, yes, no=None):
    def execute(frame):
        taken = yes if test.evaluate(frame) else no
        return taken and taken.execute(frame)

    return Stmt(f"if ({test.text}) {yes.text}" + (f" else {no.text}" if no else ""), execute)


def leave(word):
    return Stmt(f"{word};", lambda _: word)
