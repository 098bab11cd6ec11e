"""Reals that carry a bound on the error with which an engine may have computed them."""

import math
from dataclasses import dataclass

MARGIN = 4  # An engine may group the same terms differently, so it gets this multiple of a bound.
LARGEST = 1e13
UNDERFLOW = 1e-30


class UnsuitableError(Exception):
    """The program has no answer that every correct engine must give, or takes too long."""


@dataclass
class Machine:
    """The arithmetic of the program being evaluated, and the work that it may still do."""

    epsilon: float = 2.0**-52
    largest_int: int = 2**31 - 1
    fuel: float = math.inf

    def spend(self, work):
        self.fuel -= work
        if self.fuel < 0:
            raise UnsuitableError("too much work")


MACHINE = Machine()


class Real:
    """A value and its absolute error. An error of 0 is exact, so such values can tie."""

    __slots__ = ("error", "value")

    def __init__(self, value, error=0.0):
        self.value = value
        self.error = error

    def __repr__(self):
        return f"{self.value!r} ± {self.tolerance:.2g}"

    @property
    def tolerance(self):
        return MARGIN * self.error

    @property
    def constant(self):
        """The term of degree 0, as for a jet."""
        return self

    def __neg__(self):
        return Real(-self.value, self.error)

    def __add__(self, other):
        if type(other) is not Real:
            return NotImplemented
        a, b = self.value, other.value
        return rounded(a + b, self.error + other.error, abs(a) + abs(b))

    def __sub__(self, other):
        return self + -other

    def __mul__(self, other):
        if type(other) is not Real:
            return NotImplemented
        a, b = self.value, other.value
        return rounded(a * b, self.error * (abs(b) + other.error) + other.error * abs(a), a * b)

    def __truediv__(self, other):
        if type(other) is not Real:
            return NotImplemented
        if abs(other.value) <= 4 * other.tolerance or math.isinf(other.value):
            raise UnsuitableError("division by nearly zero or infinity")
        quotient = self.value / other.value
        inherited = (self.error + abs(quotient) * other.error) / abs(other.value)
        return rounded(quotient, inherited, quotient)


ZERO, HALF, ONE, TWO = Real(0.0), Real(0.5), Real(1.0), Real(2.0)
NAN, INFINITY = Real(math.nan), Real(math.inf)


def rounded(value, inherited, scale):
    """The result of one operation: its operands' error, plus a rounding relative to `scale`."""
    if not abs(value) < LARGEST:
        if math.isnan(value):
            return NAN
        raise UnsuitableError("overflow")
    if inherited == 0 and abs(value) < 4096 and (value * 1024).is_integer():
        return Real(value)
    return Real(value, inherited + MACHINE.epsilon * abs(scale) + UNDERFLOW)


def real(number):
    return rounded(float(number), 0.0, number)


def compared(relation, a, b):
    """Applies a relation to two reals or jets, unless rounding could change the answer."""
    a, b = a.constant, b.constant
    slack = a.tolerance + b.tolerance
    if slack and abs(a.value - b.value) <= slack:
        raise UnsuitableError("a comparison is too close to call")
    return relation(a.value, b.value)


def stepped(step, x):
    """Applies a monotonic step function to a finite real or jet, away from its jumps."""
    x = x.constant
    if not math.isfinite(x.value) or step(x.value - x.tolerance) != step(x.value + x.tolerance):
        raise UnsuitableError("too close to a jump")
    return step(x.value)


def wrapped(integer):
    half = MACHINE.largest_int + 1
    return (integer + half) % (2 * half) - half


def quotient(a, b):
    if b == 0:
        raise UnsuitableError("division by zero")
    return wrapped(abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1))


def remainder(a, b):
    return wrapped(a - quotient(a, b) * b)


def saturated(x):
    """The language's int(x)."""
    largest = MACHINE.largest_int
    if math.isnan(x.constant.value):
        return 0
    return stepped(lambda value: max(-largest - 1, min(largest, math.trunc(value))), x)
