"""Math functions and eigensystems in compiled programs, whose arguments are unknown until they run."""

import itertools
import math
import platform
import subprocess
import sys

import nrrd
import numpy as np
import pytest
from harness import ROOT

VARIANTS = [[], ["--lanes=1"], ["--cpu=x86-64-v2"], ["--double", "--long-int"], ["--double", "--cpu=x86-64-v2"]]
if "x86" not in platform.machine():
    VARIANTS = [options for options in VARIANTS if "--cpu=x86-64-v2" not in options]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
each_variant = pytest.mark.parametrize("options", VARIANTS, ids=lambda options: " ".join(options) or "default")


def in_double(function):
    return lambda x, _: np.vectorize(function)(x.astype(float)).astype(np.longdouble)


def round_half_away(x, _):
    whole = np.trunc(x)
    return np.copysign(np.abs(whole) + (np.abs(x - whole) >= 0.5), x)


# For each expression, its value in long double and the error allowed in units in the last place.
FUNCTIONS = {
    "exp(x)": (lambda x, _: np.exp(x), 1.5),
    "log(x)": (lambda x, _: np.log(x), 1.5),
    "log2(x)": (lambda x, _: np.log2(x), 2),
    "log10(x)": (lambda x, _: np.log10(x), 2),
    "pow(x, y)": (np.power, 2.5),
    "pow(x, 2.5)": (lambda x, _: np.power(np.where(x == -np.inf, np.inf, x), 2.5), 2.5),
    "pow(x, 7.0)": (lambda x, _: np.power(x, 7), 1.5),
    "pow(x, 40.0)": (lambda x, _: np.power(x, 40), 1.5),
    "pow(x, 0.5)": (lambda x, _: np.abs(np.sqrt(np.where(x == -np.inf, np.inf, x))), 0.5),
    "pow(x, 3.0)": (lambda x, _: x * x * x, 2),
    "sin(x)": (lambda x, _: np.sin(x), 2.5),
    "cos(x)": (lambda x, _: np.cos(x), 2.5),
    "tan(x)": (lambda x, _: np.tan(x), 4),
    "asin(x)": (lambda x, _: np.arcsin(x), 2.5),
    "acos(x)": (lambda x, _: np.arccos(x), 2),
    "atan(x)": (lambda x, _: np.arctan(x), 2.5),
    "atan2(x, y)": (np.arctan2, 2),
    "erf(x)": (in_double(math.erf), 2),
    "erfc(x)": (in_double(math.erfc), 6),  # Python's own is off by up to 3 in double
    "fmod(x, y)": (np.fmod, 0),
    "round(x)": (round_half_away, 0),
}


def real_of(options):
    return np.float64 if "--double" in options else np.float32


def int_of(options):
    return np.int64 if "--long-int" in options else np.int32


def evaluate(diderot, options, inputs, outputs):
    """Run a strand for each row. `inputs` maps names to arrays, and `outputs` lists (type, expression)."""
    declarations, variables = "", ""
    for name, array in inputs.items():
        kind = "real" if array.dtype.kind == "f" else "int"
        nrrd.write(str(diderot.folder / f"{name}.nrrd"), array, {"encoding": "raw"})
        declarations += f'{kind}{{}} all_{name} = load("{name}.nrrd");\n'
        variables += f"{kind} {name} = all_{name}[i];\n"
    variables += "".join(f"output {kind} out{i} = {expression};\n" for i, (kind, expression) in enumerate(outputs))
    count = len(next(iter(inputs.values())))
    source = f"""#version 1.0
        {declarations}
        strand S(int i) {{ {variables} update {{ stabilize; }} }}
        initially [ S(i) | i in 0..{count - 1} ];"""
    result = diderot.run(source, options=options)
    return [result.output(f"out{i}") for i in range(len(outputs))]


def ulps(found, exact):
    """Infinite where a NaN, an infinity or a sign is wrong."""
    rounded, limits = exact.astype(found.dtype), np.finfo(found.dtype)
    unit = np.maximum(np.ldexp(np.longdouble(limits.eps), np.frexp(exact)[1] - 1), limits.smallest_subnormal)
    error = np.where(np.isfinite(exact) & (exact != 0), np.abs(found - exact) / unit, np.inf)
    error[(found == rounded) & (np.isinf(found) | (found == 0))] = 0
    error[np.isnan(found) | (np.signbit(found) != np.signbit(exact))] = np.inf
    error[np.isnan(found) & np.isnan(exact)] = 0
    return error


def arguments(real):
    """Pairs of special values, ordinary values and values of any size, shuffled so that vectors hold a mixture."""
    rng, limits = np.random.default_rng(1), np.finfo(real)
    special = [0, limits.smallest_subnormal, limits.tiny, 0.5, 1, 2, 2.5, 3, 1 / limits.eps + 1, limits.max, np.inf]
    special += [-x for x in special] + [np.nan]
    exponents = rng.uniform(limits.minexp - limits.nmant, limits.maxexp, (2000, 2))
    pairs = [
        list(itertools.product(special, special)),
        rng.uniform(-1, 1, (2000, 2)),
        rng.uniform(-30, 30, (2000, 2)),
        rng.uniform(-1, 1, (2000, 2)) * np.exp2(exponents),
    ]
    return rng.permutation(np.vstack(pairs)).astype(real).T


@each_variant
def test_accuracy(diderot, options):
    x, y = arguments(real_of(options))
    results = evaluate(diderot, options, {"x": x, "y": y}, [("real", expression) for expression in FUNCTIONS])
    for (expression, (truth, limit)), found in zip(FUNCTIONS.items(), results, strict=True):
        error = ulps(found, truth(x.astype(np.longdouble), y.astype(np.longdouble)))
        worst = error.argmax()
        assert error[worst] <= limit, f"{expression} = {found[worst]!r} at x = {x[worst]!r}, y = {y[worst]!r}"


@each_variant
def test_exact_powers(diderot, options):
    real, least = real_of(options), np.iinfo(int_of(options)).min
    cases = [(x, n, x**n) for x in range(-40, 41) for n in range(53) if abs(x**n) < 1 / np.finfo(real).eps]
    cases += [(2, n, 2.0**n) for n in range(-127, 128)] + [(2, least, 0), (-1, least, 1), (np.nan, 0, 1)]
    cases += [(x, 1, x) for x in arguments(real)[0]]
    x, n, expected = zip(*cases, strict=True)
    inputs = {"x": np.array(x, real), "n": np.array(n, int_of(options))}
    for found in evaluate(diderot, options, inputs, [("real", "x^n"), ("real", "pow(x, real(n))")]):
        np.testing.assert_array_equal(found, np.array(expected, real))


def documented_random(n):
    def mix(h):
        h %= 2**32
        for k in 0x6A09E667, 0xBB67AE85, 0x3C6EF373:
            h = (h ^ h >> 15) * k % 2**32
        return h ^ h >> 15

    key = mix((n + 2**31) // 2**32) + 0x9E3779B9
    first = mix(n + key)
    return (first >> 8) / 2**24 + (mix(first + key) >> 3) / 2**53


@each_variant
def test_random_and_int(diderot, options):
    real, limits = real_of(options), np.iinfo(int_of(options))
    x = arguments(real)[0]
    n = np.arange(len(x), dtype=limits.dtype) - 100
    n[:3] = limits.min, limits.max, limits.max // 3
    randoms, ints = evaluate(diderot, options, {"x": x, "n": n}, [("real", "random(n)"), ("int", "int(x)")])
    steps = 2.0 ** (np.finfo(real).nmant + 1)
    assert randoms.tolist() == [math.floor(documented_random(i) * steps) / steps for i in n.tolist()]
    assert ints.tolist() == [0 if math.isnan(v) else int(min(max(v, limits.min), limits.max)) for v in x.tolist()]

    # Consecutive ints give independent, uniform values: χ² with 63 degrees of freedom is 63 ± 11.
    counts = np.histogram2d(randoms[:-1:2], randoms[1::2], bins=8, range=[(0, 1), (0, 1)])[0]
    assert 30 < ((counts - counts.mean()) ** 2 / counts.mean()).sum() < 110


@each_variant
@pytest.mark.parametrize("size", [2, 3])
def test_eigensystems(diderot, options, size):
    """Vectors hold a mixture of distinct, double and triple eigenvalues, and NaN."""
    rng, real = np.random.default_rng(2), real_of(options)
    values = -np.sort(-rng.integers(-2, 3, (500, size)))
    frames = np.linalg.qr(rng.normal(size=(500, size, size)))[0]
    matrices = np.einsum("nk,nik,njk->nij", values, frames, frames).astype(real)
    valid = np.arange(500) % 50 != 7
    matrices[~valid] = np.nan
    inputs = {f"m{i}{j}": matrices[:, i, j] for i in range(size) for j in range(i, size)}
    rows = [", ".join(f"m{i}{j}" if i <= j else "99" for j in range(size)) for i in range(size)]
    matrix = f"[[{'], ['.join(rows)}]]"
    outputs = [(f"real{{{size}}}", f"evals({matrix})"), (f"vec{size}{{{size}}}", f"evecs({matrix})")]
    found, vectors = evaluate(diderot, options, inputs, outputs)
    assert np.isnan(found[~valid]).all()

    found, vectors, tolerance = found[valid], vectors.reshape(-1, size, size)[valid], 64 * np.finfo(real).eps
    np.testing.assert_allclose(found, values[valid], rtol=0, atol=tolerance)
    np.testing.assert_allclose(vectors @ matrices[valid], found[..., None] * vectors, rtol=0, atol=tolerance)
    np.testing.assert_allclose(vectors @ vectors.transpose(0, 2, 1) - np.eye(size), 0, atol=tolerance)
    np.testing.assert_allclose(np.linalg.det(vectors), 1, atol=tolerance)


@pytest.mark.slow
def test_constants_are_current():
    generated = subprocess.check_output([sys.executable, ROOT / "tools/math_constants.py"], text=True)
    assert generated == (ROOT / "src/scalar/math/constants.h").read_text()
