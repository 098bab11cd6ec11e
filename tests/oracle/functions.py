"""The scalar functions of the language, on reals and on jets."""

import math
import operator

from .jets import Jet, chained
from .reals import HALF, MACHINE, NAN, ONE, UNDERFLOW, Real, UnsuitableError, compared, real, rounded, stepped

ULPS = 3  # What a good library function may be off by.


def elementary(function, slope, low=-math.inf, high=math.inf):
    """Extends a function on the open interval (low, high) to reals and jets."""

    def apply(x):
        if type(x) is Jet:
            return chained(apply(x.constant), (slope(x.truncated()), x))
        if math.isnan(x.value):
            return NAN
        error = x.error + MACHINE.epsilon * abs(x.value)
        ends = x.value - 16 * error, x.value + 16 * error
        if not (low < ends[0] and ends[1] < high and error < 0.01 * (1 + abs(x.value))):
            raise UnsuitableError("at the edge of a function's domain")
        value = function(x.value)
        spread = max(abs(function(end) - value) for end in ends) / 16
        return rounded(value, spread + UNDERFLOW, ULPS * value)

    return apply


def arc_slope(x):
    return ONE / sqrt(ONE - x * x)


def bell(x):
    return real(2 / math.sqrt(math.pi)) * exp(-(x * x))


sqrt = elementary(math.sqrt, lambda x: HALF / sqrt(x), 0)
exp = elementary(math.exp, lambda x: exp(x), high=30)  # noqa: PLW0108 (exp is not yet defined)
log = elementary(math.log, lambda x: ONE / x, 0)
log2 = elementary(math.log2, lambda x: real(math.log2(math.e)) / x, 0)
log10 = elementary(math.log10, lambda x: real(math.log10(math.e)) / x, 0)
cos = elementary(math.cos, lambda x: -sin(x), -1000, 1000)
sin = elementary(math.sin, cos, -1000, 1000)
asin = elementary(math.asin, arc_slope, -1, 1)
acos = elementary(math.acos, lambda x: -arc_slope(x), -1, 1)
atan = elementary(math.atan, lambda x: ONE / (ONE + x * x))
erf = elementary(math.erf, bell)
erfc = elementary(math.erfc, lambda x: -bell(x))


def tan(x):
    return sin(x) / cos(x)


def atan2(y, x):
    if Jet in (type(y), type(x)):
        layout = (y if type(y) is Jet else x).layout
        y, x = layout.promoted(y), layout.promoted(x)
        rise, run = y.truncated(), x.truncated()
        square = rise * rise + run * run
        return chained(atan2(y.constant, x.constant), (run / square, y), (-rise / square, x))
    if x.value <= 4 * x.tolerance and abs(y.value) <= 4 * y.tolerance:
        raise UnsuitableError("on the cut of atan2")
    angle = math.atan2(y.value, x.value)
    square = (x * x + y * y).value
    spread = (abs(x.value) * y.error + abs(y.value) * x.error) / square
    return rounded(angle, spread + UNDERFLOW, ULPS * angle)


def power(x, y):
    if math.isnan(x.constant.value + y.constant.value):
        raise UnsuitableError("pow drops a NaN only at exactly 1 or 0")
    return exp(y * log(x))


def integer_power(x, n):
    if abs(n) > 16:
        raise UnsuitableError("overflow")
    result = math.prod([x] * abs(n), start=ONE)
    return ONE / result if n < 0 else result


def absolute(x):
    if type(x) is Real:
        return Real(abs(x.value), x.error)
    return -x if less(x, Real(0.0)) else x


def less(a, b):
    return compared(operator.lt, a, b)


def minimum(a, b):
    if type(a) is Real and type(b) is Real and abs(a.value - b.value) <= a.tolerance + b.tolerance:
        return Real(min(a.value, b.value), max(a.error, b.error))  # Either choice is as good.
    return b if less(b, a) else a


def maximum(a, b):
    return -minimum(-a, -b)


def clamp(low, high, x):
    if compared(operator.le, x, low):
        return low
    return high if compared(operator.le, high, x) else x


def staircase(step):
    return lambda x: NAN if math.isnan(x.constant.value) else real(stepped(step, x))


floor, ceil, trunc = map(staircase, (math.floor, math.ceil, math.trunc))
round_away = staircase(lambda x: math.copysign(math.floor(abs(x) + 0.5), x))


def fmod(x, y):
    return x - trunc(x / y) * y


def total(terms):
    return sum(terms[1:], terms[0]) if terms else Real(0.0)


def mean(terms):
    return total(terms) / real(len(terms)) if terms else NAN


def variance(terms):
    centre = mean(terms)
    return mean([integer_power(term - centre, 2) for term in terms])


def hypot(terms):
    if Jet in map(type, terms):
        return sqrt(total([term * term for term in terms]))
    inherited = math.hypot(*(term.error for term in terms))
    value = math.sqrt(total([term * term for term in terms]).value)
    if value == inherited == 0:
        raise UnsuitableError("a zero norm has no derivative")
    return rounded(value, inherited + math.sqrt(UNDERFLOW), len(terms) * value)
