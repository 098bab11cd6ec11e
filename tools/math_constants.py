#!/usr/bin/env python3
"""Prints src/scalar/math/constants.h: the polynomials and constants of the math functions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from mpmath import mp  # type: ignore[import-untyped]

Real = Any  # mpmath has no type annotations
Function = Callable[[Real], Real]

SAMPLES = 96
MAX_TERMS = 24


@dataclass(frozen=True)
class Format:
    """A floating-point format, and the ranges that depend on it."""

    name: str
    bits: int  # of the significand
    exponent_bits: int
    quadrant_bits: tuple[int, int]  # quadrants that subtracting parts of π/2 can handle, without FMA and with it
    window_words: int  # of 2/π, for larger angles
    erfc_limit: float  # erfc is 0 from here on


@dataclass(frozen=True)
class Goal:
    """A polynomial to find. `weight` turns its error into the relative error of the function that uses it."""

    name: str
    low: Real
    high: Real
    target: Function
    weight: Function
    tolerance: float  # in units of 2^-bits


def rounded(x: Real, bits: int) -> Real:
    """The nearest number with this many significant bits."""
    with mp.workprec(bits):
        return +x


def parts(x: Real, *widths: int) -> list[Real]:
    """Ever smaller numbers of these widths, whose sum approaches x."""
    found: list[Real] = []
    for width in widths:
        found.append(rounded(x - sum(found), width))
    return found


def fit(goal: Goal, bits: int) -> list[Real]:
    """The shortest polynomial within the tolerance, by weighted least squares on Chebyshev points.

    Coefficients are rounded one by one from the lowest, so that the later ones make up for the rounding.
    """
    middle, radius = mp.mpf(goal.high + goal.low) / 2, mp.mpf(goal.high - goal.low) / 2
    points = [middle + radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * SAMPLES)) for i in range(SAMPLES)]
    samples = [(x, goal.target(x), goal.weight(x)) for x in points]
    moments = [mp.fsum(w * w * x**k for x, _, w in samples) for k in range(2 * MAX_TERMS)]
    projections = [mp.fsum(w * w * y * x**k for x, y, w in samples) for k in range(MAX_TERMS)]
    for count in range(1, MAX_TERMS + 1):
        terms: list[Real] = []
        while len(terms) < count:
            free = range(len(terms), count)
            gram = [[moments[i + j] for j in free] for i in free]
            rest = [projections[i] - mp.fdot(terms, moments[i:]) for i in free]
            terms.append(rounded(mp.lu_solve(gram, rest)[0], bits))
        error = max(abs(w * (mp.polyval(terms[::-1], x) - y)) for x, y, w in samples)
        if mp.ldexp(error, bits) <= goal.tolerance:
            return terms
    raise ArithmeticError(f"{goal.name} needs more than {MAX_TERMS} terms")


def odd_series(name: str, function: Function, limit: Real, tolerance: float) -> Goal:
    """function(x) = x + x·z·P(z), where z = x² and |x| ≤ limit."""

    def ratio(z: Real) -> Real:
        return function(mp.sqrt(z)) / mp.sqrt(z)

    return Goal(name, 0, limit**2, lambda z: (ratio(z) - 1) / z, lambda z: z / ratio(z), tolerance)


def goals(form: Format) -> Iterator[Goal]:
    """The polynomials, as `Constants` in arithmetic.h describes them."""
    margin = mp.mpf("1.01")  # rounding lets a reduced argument stray a little
    r = margin * mp.ln2 / 2
    yield Goal("exp", -r, r, lambda x: (mp.expm1(x) - x) / x**2, lambda x: x**2 / mp.exp(x), 0.2)

    def log_tail(z: Real) -> Real:
        return 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z

    s = (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1)
    yield Goal("log", 0, s**2, log_tail, lambda z: z / 2, 0.1)
    lead = mp.mpf(2) / 3 if form.bits > 24 else rounded(mp.mpf(2) / 3, form.bits)
    largest_log = 2 ** (form.exponent_bits - 1)
    yield Goal("wide_log", 0, s**2, lambda z: (log_tail(z) - lead) / z, lambda z: z * z / 2, 0.5 / largest_log)

    angle = margin * mp.pi / 4
    yield odd_series("sin", mp.sin, angle, 0.2)
    yield Goal("cos", 0, angle**2, lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, lambda z: z / mp.cos(mp.sqrt(z)), 0.2)
    yield odd_series("asin", mp.asin, mp.mpf(1) / 2, 0.2)
    yield odd_series("atan", mp.atan, mp.mpf(1), 0.4)
    yield Goal("erf", 0, 1, lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, lambda z: 1 / mp.erfc(mp.sqrt(z)), 0.6)

    def scaled_erfc(t: Real) -> Real:
        x = 3 * (1 + t) / (1 - t)
        return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x) - 1

    yield Goal("erfc", -0.5, (form.erfc_limit - 3) / (form.erfc_limit + 3), scaled_erfc, lambda _: 1, 0.2)

    start = rounded(mp.sqrt(3) / 2, form.bits)
    yield Goal("third_cos", 0, 1, lambda x: (mp.cos(mp.acos(x) / 3) - start) / x, lambda x: x, 1)
    yield Goal(
        "third_sin",
        0,
        1,
        lambda x: (mp.sqrt(3 / (1 - x)) * mp.sin(mp.acos(x) / 3) - start) / x,
        lambda x: x * mp.sqrt(1 - x),
        1,
    )


def literal(x: Real) -> str:
    """An exact C literal."""
    digits, exponent = float(x).hex().split("p")
    return f"{digits.rstrip('0').rstrip('.')}p{exponent}"


def pair(name: str, values: list[Real]) -> str:
    """The initializer of a `Pair`."""
    return f"    .{name} = {{{', '.join(map(literal, values))}}},"


def table(name: str, items: list[str]) -> str:
    """The initializer of a count and an array."""
    rows = "".join(f"        {', '.join(items[i : i + 4])},\n" for i in range(0, len(items), 4))
    return f"    .{name} = {{{len(items)}, {{\n{rows}    }}}},"


def initializer(form: Format) -> Iterator[str]:
    """The lines that define one format's `Constants`."""
    bits, short = form.bits, form.bits - form.exponent_bits
    yield f"static const Constants {form.name}_constants = {{"
    yield f"    .fraction_bits = {bits - 1},"
    yield f"    .bias = {2 ** (form.exponent_bits - 1) - 1},"
    yield pair("ln_2", parts(mp.ln2, short, bits))
    yield pair("log10_2", parts(mp.log10(2), short, bits))
    yield pair("log2_e", parts(1 / mp.ln2, bits, bits))
    yield pair("log10_e", parts(1 / mp.ln10, bits, bits))
    yield pair("half_pi", parts(mp.pi / 2, bits, bits))
    yield pair("two_thirds", parts(mp.mpf(2) / 3, bits, bits))
    plain, fused = form.quadrant_bits
    yield f"    .plain_angle_limit = {literal(2**plain)},"
    yield f"    .fused_angle_limit = {literal(2**fused)},"
    yield table("plain_half_pi", [literal(x) for x in parts(mp.pi / 2, *[bits - plain] * 3, bits)])
    yield table("fused_half_pi", [literal(x) for x in parts(mp.pi / 2, *[bits] * 3)])
    words = (2 ** (form.exponent_bits - 1) - bits + 62) // 64 + form.window_words + 1
    with mp.workprec(64 * words + 64):
        digits = [int(mp.ldexp(2 / mp.pi, 64 * i)) % 2**64 for i in range(words)]
    yield f"    .window_words = {form.window_words},"
    yield table("two_over_pi", [f"{word:#018x}" for word in digits])
    for goal in goals(form):
        yield table(goal.name, [literal(x) for x in fit(goal, bits)])
    yield "};"


def main() -> None:
    """Prints the header."""
    mp.prec = 320
    print("/* Generated by tools/math_constants.py. Do not edit. */")
    print('#pragma once\n\n#include "scalar/math/arithmetic.h"\n\n/* clang-format off */')
    for form in Format("float", 24, 8, (10, 15), 2, 10.1), Format("double", 53, 11, (22, 30), 3, 27.3):
        print(*initializer(form), sep="\n")
    print("/* clang-format on */")


if __name__ == "__main__":
    main()
