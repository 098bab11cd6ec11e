"""The builtins on values, each at the concrete types that the generator uses."""

import functools
import itertools
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

from . import functions as fn
from . import tensors
from .reals import INFINITY, MACHINE, ZERO, UnsuitableError, compared, quotient, real, remainder, saturated, wrapped
from .syntax import BOOL, INT, REAL, STRING, Sequence, is_field, is_tensor, shape_text
from .tensors import each

VECTORS = [(2,), (3,), (4,)]
SQUARES = [(2, 2), (3, 3)]
TENSORS = [*VECTORS, *SQUARES, (2, 3), (3, 2), (2, 2, 2), (3, 2, 2)]
SHAPES = [REAL, *TENSORS]
ELEMENTS = [INT, REAL, BOOL, (2,)]


@dataclass(frozen=True)
class Overload:
    names: tuple  # Spellings.
    parameters: tuple
    result: object
    meaning: Callable
    lifts: bool = False
    domains: tuple = ()  # What each of the first arguments should be, such as "positive".
    subscript: str = ""
    declaration: str = ""  # Of a generic function.


def rows(names, meaning, signatures, **more):
    """Each signature lists the parameters, then the result."""
    return [Overload(tuple(names.split()), s[:-1], s[-1], meaning, **more) for s in signatures]


def lifted(names, meaning, signatures, **more):
    return rows(names, meaning, signatures, lifts=True, **more)


def same(count, types):
    return [(type_,) * (count + 1) for type_ in types]


def wrapping(function):
    return lambda *operands: wrapped(function(*operands))


def integer_rows():
    return [
        *rows("+", wrapping(operator.add), same(2, [INT])),
        *rows("-", wrapping(operator.sub), same(2, [INT])),
        *rows("*", wrapping(operator.mul), same(2, [INT])),
        *rows("/", quotient, same(2, [INT]), domains=(None, "divisor")),
        *rows("%", remainder, same(2, [INT]), domains=(None, "divisor")),
        *rows("-", wrapping(operator.neg), same(1, [INT])),
        *rows("|| abs", wrapping(abs), same(1, [INT])),
        *rows("min", min, same(2, [INT])),
        *rows("max", max, same(2, [INT])),
        *rows("int", saturated, [(REAL, INT)]),
        *rows("real", real, [(INT, REAL)]),
        *rows("!", operator.not_, same(1, [BOOL])),
    ]


def comparison_rows():
    relations = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
    for name, word in relations.items():
        relation = getattr(operator, word)
        discrete = [INT, BOOL, STRING] if word in ("eq", "ne") else [INT]
        yield from rows(name, relation, [(type_, type_, BOOL) for type_ in discrete])
        yield from rows(name, functools.partial(compared, relation), [(REAL, REAL, BOOL)])


def scalar_rows():
    one, two = same(1, [REAL]), same(2, [REAL])
    for domain, names in [
        (None, "exp sin cos tan atan erf erfc"),
        ("positive", "sqrt log log2 log10"),
        ("unit", "asin acos"),
    ]:
        for name in names.split():
            yield from lifted(name, getattr(fn, name), one, domains=(domain,))
    for name in ("floor", "ceil", "trunc"):
        yield from rows(name, getattr(fn, name), one)
    yield from rows("round", fn.round_away, one)
    yield from rows("fmod", fn.fmod, two, domains=(None, "nonzero"))
    yield from lifted("atan2", fn.atan2, two)
    yield from lifted("pow", fn.power, two, domains=("positive",))
    yield from rows("^", fn.power, two, domains=("positive",))
    yield from lifted("^", fn.integer_power, [(REAL, INT, REAL)], domains=(None, "exponent"))
    yield from lifted("min", fn.minimum, two)
    yield from lifted("max", fn.maximum, two)
    yield from lifted("|| abs", fn.absolute, one)


def contractions(count):
    for a, b in itertools.product(TENSORS, repeat=2):
        if min(len(a), len(b)) >= count and a[len(a) - count :] == b[:count]:
            result = a[: len(a) - count] + b[count:]
            if result in SHAPES:
                yield a, b, result


def tensor_rows():
    three, five = ([(s, s, *[REAL] * count, s) for s in SHAPES] for count in (1, 3))
    scalings = [(REAL, s, s) for s in SHAPES] + [(s, REAL, s) for s in TENSORS]
    quotients = [(s, REAL, s) for s in SHAPES]
    squares = [(s, s[:-2]) for s in TENSORS if s[-2:] in SQUARES]
    return [
        *lifted("+", tensors.add, same(2, SHAPES)),
        *lifted("-", tensors.subtract, same(2, SHAPES)),
        *lifted("-", functools.partial(each, operator.neg), same(1, SHAPES)),
        *lifted("*", tensors.outer, scalings),
        *lifted("/", tensors.divide, quotients, domains=(None, "nonzero")),
        *lifted("||", tensors.norm, [(s, REAL) for s in TENSORS]),
        *lifted("• dot", tensors.dot, contractions(1)),
        *lifted(":", tensors.double_dot, contractions(2)),
        *lifted("⊗ outer", tensors.outer, contractions(0)),
        *lifted("× cross", tensors.cross, [((2,), (2,), REAL), ((3,), (3,), (3,))]),
        *lifted("normalize", tensors.normalize, same(1, SHAPES)),
        *lifted("trace", tensors.trace, squares),
        *lifted("transpose", tensors.transpose, [(s, s[::-1]) for s in TENSORS if len(s) == 2]),
        *lifted("det", tensors.det, [(s, REAL) for s in SQUARES]),
        *lifted("inv", tensors.inverse, same(1, [REAL, *SQUARES])),
        *lifted("modulate", functools.partial(each, operator.mul), same(2, VECTORS)),
        *lifted("lerp", tensors.lerp, three + five),
        *lifted("clerp", tensors.clerp, three + five, domains=("low", "high")),
        *lifted("clamp", functools.partial(each, fn.clamp), same(3, SHAPES), domains=("low", "high")),
        *lifted(
            "clamp",
            lambda low, high, t: each(lambda x: fn.clamp(low, high, x), t),
            [(REAL, REAL, s, s) for s in TENSORS],
            domains=("low", "high"),
        ),
    ]


def structure_rows():
    for shape in TENSORS:
        yield from lifted("[]", lambda *parts: list(parts), [(*[shape[1:]] * shape[0], shape)])
        for indices in itertools.product(*([":", *range(n)] for n in shape)):
            result = tuple(n for n, index in zip(shape, indices, strict=True) if index == ":")
            meaning = functools.partial(tensors.sliced, indices=indices)
            if result in SHAPES and result != shape:
                yield Overload(("",), (shape,), result, meaning, True, (), shape_text(indices))
    for n in (2, 3):
        for name, solve, part in (
            ("evals", tensors.eigenvalues, REAL),
            ("evecs", tensors.eigenvectors, (n,)),
        ):
            yield from rows(name, solve, [((n, n), Sequence(part, n))])
            for i in range(n):
                one = functools.partial(lambda solve, i, m: solve(m)[i], solve, i)
                yield from lifted(name, one, [((n, n), part)], subscript=f"[{i}]")


def joined(a, b):
    if len(a) + len(b) > 40:
        raise UnsuitableError("too much work")
    return a + b


def sequence_rows():
    for element in ELEMENTS:
        many = Sequence(element)
        yield from rows("length", len, [(many, INT), (Sequence(element, 3), INT)])
        yield from rows("@", lambda x, s: joined((x,), s), [(element, many, many)])
        for first in (many, Sequence(element, 2)):
            yield from rows("@", lambda s, x: joined(s, (x,)), [(first, element, many)])
            yield from rows("@", joined, [(first, many, many)])
    for element, n in itertools.product([*ELEMENTS, (3,)], (2, 3)):
        yield from rows("{}", lambda *parts: parts, [(*[element] * n, Sequence(element, n))])


def generic_rows():
    def reject(u, v):
        return tensors.subtract(tensors.outer(real(len(u)), u), tensors.outer(tensors.dot(u, v), v))

    def longer(a, b):
        return a if fn.less(tensors.norm(b), tensors.norm(a)) else tensors.subtract(b, a)

    def weigh(t, v):
        return tensors.dot(t, tensors.add(v, v))

    return [
        *lifted(
            "reject",
            reject,
            same(2, VECTORS),
            declaration="function tensor[n] reject<dim n>(tensor[n] u, tensor[n] v) = n*u - (u•v)*v;",
        ),
        *lifted(
            "longer",
            longer,
            same(2, SHAPES),
            declaration="function tensor[s] longer<shape s>(tensor[s] a, tensor[s] b)"
            " { if (|b| < |a|) return a; return b - a; }",
        ),
        *lifted(
            "weigh",
            weigh,
            [(s, s[-1:], s[:-1]) for s in TENSORS],
            declaration="function tensor[s] weigh<shape s, dim n>(tensor[s,n] t, tensor[n] v)"
            " { var w = v + v; return t•w; }",
        ),
    ]


OVERLOADS = [
    *integer_rows(),
    *comparison_rows(),
    *scalar_rows(),
    *tensor_rows(),
    *structure_rows(),
    *sequence_rows(),
    *generic_rows(),
]
BY_SIGNATURE = {(o.names[0] + o.subscript, o.parameters): o for o in OVERLOADS}


def fold(step, start):
    return lambda terms: functools.reduce(step, terms, start())


REDUCTIONS = {
    BOOL: {"all": all, "exists": any},
    INT: {
        "sum": wrapping(sum),
        "product": wrapping(math.prod),
        "min": fold(min, lambda: MACHINE.largest_int),
        "max": fold(max, lambda: -MACHINE.largest_int - 1),
    },
    REAL: {
        "sum": fold(operator.add, lambda: ZERO),
        "product": fold(operator.mul, lambda: real(1)),
        "min": fold(fn.minimum, lambda: INFINITY),
        "max": fold(fn.maximum, lambda: -INFINITY),
        "mean": fn.mean,
        "variance": fn.variance,
    },
}


def feature(overload, name, types):
    """What a call covers, such as `dot(tensor, field)`. Shapes count where definitions differ."""

    def kind(type_, parameter):
        if not is_tensor(parameter):
            return "sequence" if type(parameter) is Sequence else parameter
        word = "field" if is_field(type_) else "tensor"
        if name in ("×", "cross", "det", "inv", "evals", "evecs") or parameter == REAL:
            return word + shape_text(parameter)
        return word

    if name == "{}":
        return "{}"
    if len(types) > 2 or name == "[]":
        count = "" if name == "[]" else f"{len(types)} arguments, "
        return f"{name}({count}{'fields' if any(map(is_field, types)) else 'tensors'})"
    return f"{name or 'slice'}({', '.join(map(kind, types, overload.parameters))})"
