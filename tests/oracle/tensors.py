"""Tensor algebra. A tensor is a nested list of reals or jets, and a sequence is a tuple."""

import math
import operator

from .functions import absolute, atan2, clamp, cos, hypot, less, sin, sqrt, total
from .reals import HALF, MACHINE, ONE, TWO, ZERO, Real, UnsuitableError, real


def each(function, *tensors):
    if type(tensors[0]) is not list:
        return function(*tensors)
    return [each(function, *parts) for parts in zip(*tensors, strict=True)]


def flattened(value):
    if type(value) not in (list, tuple):
        return [value]
    return [scalar for part in value for scalar in flattened(part)]


def shaped(scalars, shape):
    """Takes the components of a tensor from an iterator, last index fastest."""
    return [shaped(scalars, shape[1:]) for _ in range(shape[0])] if shape else next(scalars)


def rank(tensor):
    return 1 + rank(tensor[0]) if type(tensor) is list else 0


def over_last(axes, function, tensor):
    """Applies a function to each part that has `axes` indices left."""
    if rank(tensor) == axes:
        return function(tensor)
    return [over_last(axes, function, part) for part in tensor]


def sliced(tensor, indices):
    if not indices:
        return tensor
    if indices[0] == ":":
        return [sliced(part, indices[1:]) for part in tensor]
    return sliced(tensor[indices[0]], indices[1:])


def add(a, b):
    return each(operator.add, a, b)


def subtract(a, b):
    return each(operator.sub, a, b)


def divide(tensor, divisor):
    return each(lambda x: x / divisor, tensor)


def outer(a, b):
    return each(lambda x: each(lambda y: x * y, b), a)


def combination(weights, parts):
    terms = [outer(weight, part) for weight, part in zip(weights, parts, strict=True)]
    return each(lambda *scalars: total(scalars), *terms)


def dot(a, b):
    return over_last(1, lambda row: combination(row, b), a)


def double_dot(a, b):
    parts = [part for row in b for part in row]
    return over_last(2, lambda matrix: combination(flattened(matrix), parts), a)


def cross(a, b):
    if len(a) == 2:
        return a[0] * b[1] - a[1] * b[0]
    return [a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)]


def norm(tensor):
    return hypot(flattened(tensor)) if type(tensor) is list else absolute(tensor)


def normalize(tensor):
    return outer(tensor, ONE / norm(tensor)) if type(tensor) is list else tensor / norm(tensor)


def trace(tensor):
    return over_last(2, lambda m: total([row[i] for i, row in enumerate(m)]), tensor)


def transpose(matrix):
    return [list(column) for column in zip(*matrix, strict=True)]


def identity(n):
    return [[ONE if i == j else ZERO for j in range(n)] for i in range(n)]


def det(m):
    return cross(*m) if len(m) == 2 else dot(m[0], cross(m[1], m[2]))


def inverse(m):
    if type(m) is not list:
        return ONE / m
    if len(m) == 2:
        return divide([[m[1][1], -m[0][1]], [-m[1][0], m[0][0]]], det(m))
    return divide(transpose([cross(m[i - 2], m[i - 1]) for i in range(3)]), det(m))


def lerp(a, b, *where):
    t = where[0] if len(where) == 1 else (where[1] - where[0]) / (where[2] - where[0])
    return add(a, outer(t, subtract(b, a)))


def clerp(a, b, *where):
    return each(clamp, a, b, lerp(a, b, *where))


def shifted(matrix, by):
    return [[x - by if i == j else x for j, x in enumerate(row)] for i, row in enumerate(matrix)]


def aligned_sum(u, v):
    return add(u, v) if less(ZERO, dot(u, v)) else subtract(u, v)


def require_distinct(discriminant):
    if not less(Real(64 * MACHINE.epsilon), discriminant):
        raise UnsuitableError("repeated eigenvalues")


def spectrum(m):
    """Splits the upper triangle into centre + scale·B, and finds the eigenvalues of B."""
    n = len(m)
    centre = trace(m) / real(n)
    a = shifted([[m[min(i, j)][max(i, j)] for j in range(n)] for i in range(n)], centre)
    if n == 2:
        gap, skew = a[0][0] - a[1][1], TWO * a[0][1]
        require_distinct(gap * gap + skew * skew)
        half = HALF * hypot([gap, skew])
        return centre, ONE, a, (half, -half)
    scale = norm(a)
    require_distinct(scale)
    b = outer(a, ONE / scale)
    q, r = real(1 / 6), HALF * det(b)  # B has trace 0 and norm 1.
    discriminant = q * q * q - r * r
    require_distinct(discriminant)
    angle = atan2(sqrt(discriminant), r) / real(3)
    along, across = sqrt(q) * cos(angle), real(math.sqrt(3)) * sqrt(q) * sin(angle)
    return centre, scale, b, (TWO * along, across - along, -across - along)


def eigenvalues(m):
    centre, scale, _, roots = spectrum(m)
    return tuple(centre + scale * root for root in roots)


def eigenvectors(m):
    """Follows the procedure by which the language fixes the signs."""
    _, _, b, roots = spectrum(m)
    if len(m) == 2:
        second = normalize(aligned_sum(*shifted(b, roots[0])))
        return [second[1], -second[0]], second

    def line(root):
        r0, r1, r2 = shifted(b, root)
        return normalize(aligned_sum(aligned_sum(cross(r0, r1), cross(r1, r2)), cross(r0, r2)))

    middle = line(roots[1])
    if less(absolute(roots[2]), absolute(roots[0])):
        first = line(roots[0])
        return first, middle, cross(first, middle)
    last = line(roots[2])
    return cross(middle, last), middle, last
