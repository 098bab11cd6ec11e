"""Jets: Taylor series in several variables, truncated at a degree, with error bounds.

A jet of order 0 is a plain Real, and Reals mix with jets as constants.
"""

import functools
import itertools
import math

from .reals import LARGEST, MACHINE, ONE, UNDERFLOW, ZERO, Real, UnsuitableError


def raised(monomial, axis, by=1):
    return (*monomial[:axis], monomial[axis] + by, *monomial[axis + 1 :])


class Layout:
    """The monomials of a jet, by rising degree, so that truncation takes a prefix."""

    def __init__(self, dim, order):
        self.dim, self.order = dim, order
        powers = itertools.product(range(order + 1), repeat=dim)
        self.monomials = sorted((m for m in powers if sum(m) <= order), key=sum)
        self.place = {monomial: i for i, monomial in enumerate(self.monomials)}
        self.degrees = [sum(monomial) for monomial in self.monomials]
        self.products = [
            (i, j, self.place[tuple(map(sum, zip(a, b, strict=True)))])
            for (i, a), (j, b) in itertools.product(enumerate(self.monomials), repeat=2)
            if sum(a) + sum(b) <= order
        ]

    def jet(self, values, errors):
        return Jet(self, values, errors) if self.order else Real(values[0], errors[0])

    def promoted(self, x):
        """A Real, or a jet of no higher order, as a jet of this layout."""
        if type(x) is Real:
            if not abs(x.value) < LARGEST:
                raise UnsuitableError("differentiating what is not finite")
            values, errors = [x.value], [x.error]
        elif x.layout is self:
            return x
        else:
            values, errors = x.values, x.errors
        padding = [0.0] * (len(self.monomials) - len(values))
        return Jet(self, values + padding, errors + padding)

    def variable(self, axis, at):
        jet = self.promoted(at)
        jet.values[self.place[raised(self.monomials[0], axis)]] = 1.0
        return jet

    def powers(self, steps):
        """Each monomial, evaluated at `steps`."""
        powers = [ONE]
        for monomial in self.monomials[1:]:
            axis = next(axis for axis, power in enumerate(monomial) if power)
            powers.append(powers[self.place[raised(monomial, axis, -1)]] * steps[axis])
        return powers


layout_of = functools.cache(Layout)


class Jet:
    __slots__ = ("errors", "layout", "values")

    def __init__(self, layout, values, errors):
        self.layout, self.values, self.errors = layout, values, errors

    @property
    def constant(self):
        return Real(self.values[0], self.errors[0])

    def __neg__(self):
        return Jet(self.layout, [-value for value in self.values], self.errors)

    def __add__(self, other):
        other = self.layout.promoted(other)
        epsilon = MACHINE.epsilon
        terms = list(zip(self.values, other.values, self.errors, other.errors, strict=True))
        errors = [e + f + epsilon * (abs(a) + abs(b)) for a, b, e, f in terms]
        return Jet(self.layout, [a + b for a, b, _, _ in terms], errors)

    def __sub__(self, other):
        return self + -other

    def __mul__(self, other):
        other = self.layout.promoted(other)
        MACHINE.spend(len(self.layout.products) + 30)
        a, b, a_errors, b_errors = self.values, other.values, self.errors, other.errors
        rounding = 2 * MACHINE.epsilon
        values, errors = [0.0] * len(a), [UNDERFLOW] * len(a)
        for i, j, k in self.layout.products:
            x, y = a[i], b[j]
            values[k] += x * y
            x, y = abs(x), abs(y)
            errors[k] += (a_errors[i] + rounding * x) * y + b_errors[j] * (x + a_errors[i])
        if not max(map(abs, values)) < LARGEST:
            raise UnsuitableError("overflow")
        return Jet(self.layout, values, errors)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other):
        return self * (ONE / other)

    def __rtruediv__(self, other):
        lower = ONE / self.truncated()
        return other * chained(ONE / self.constant, (-(lower * lower), self))

    def scaled(self, factors, layout=None, places=None):
        """The coefficients at `places`, each times its factor."""
        terms = list(zip(places or range(len(factors)), factors, strict=True))
        values = [self.values[place] * factor for place, factor in terms]
        errors = [self.errors[place] * factor for place, factor in terms]
        return (layout or self.layout).jet(values, errors)

    def truncated(self):
        lower = layout_of(self.layout.dim, self.layout.order - 1)
        return self.scaled([1] * len(lower.monomials), lower)

    def partial(self, axis):
        lower = layout_of(self.layout.dim, self.layout.order - 1)
        places = [self.layout.place[raised(monomial, axis)] for monomial in lower.monomials]
        return self.scaled([monomial[axis] + 1 for monomial in lower.monomials], lower, places)

    def variation(self):
        """The jet without its constant term."""
        return self.scaled([min(degree, 1) for degree in self.layout.degrees])

    def substituted(self, powers):
        terms = zip(self.values, self.errors, powers, strict=True)
        return sum((Real(value, error) * power for value, error, power in terms), ZERO)


def chained(constant, *terms):
    """The jet y that starts at `constant` and has dy = Σ slope·dx, over the terms (slope, x).

    Along a ray from the origin, differentiation multiplies each coefficient by its degree.
    """
    if math.isnan(constant.value):
        raise UnsuitableError("differentiating what is not finite")
    layout = terms[0][1].layout
    radial = sum((layout.promoted(slope) * x.scaled(layout.degrees) for slope, x in terms), ZERO)
    return radial.scaled([1 / degree if degree else 0 for degree in layout.degrees]) + constant
