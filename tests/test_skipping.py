"""Empty-space skipping changes no bit and no warning."""

import numpy as np
import pytest

RAYS = """#version 1.0
input image({dim})[{shape}] vol;
input real iso = 40;
field#{continuity}({dim})[{shape}] F = {kernel} ⊛ vol;
function real ramp(real v) {{
    if (v < iso) return 0;
    return 0.01*(v - iso);
}}
strand ray(int row, int col) {{
    real t = -3;
    output real total = 0;
    output real peak = 5;
    update {{
        tensor[{dim}] x = {position};
        {body}
        t += 0.37;
        if (t > 44) stabilize;
    }}
}}
initially [ ray(row, col) | row in 0..23, col in 0..27 ];
"""
POSITIONS = {2: "[1.5*col + 0.1*row + 0.02*t, t]", 3: "[1.5*col + 0.05*t, 1.7*row - 0.03*t, t]"}
CONTINUITY = {"tent": 0, "nearest": 0, "c1tent": 1, "ctmr": 1, "bspln3": 2, "c2ctmr": 2, "c4hexic": 4}

VALUE_TESTS = {
    "above": "if (inside(x, F)) { real v = F(x); if (v > iso) total += v*exp(-t/9); }",
    "below": "if (inside(x, F) && F(x) < 0.5) total += t;",
    "between": "if (inside(x, F)) { real v = F(x); if (v > iso && v <= 2*iso) total += sin(v); }",
    "else": "if (inside(x, F)) { real v = F(x); if (v < iso) total += 1; else total += sin(v); }",
    "equal": "if (inside(x, F) && floor(F(x)/8) == 4) total += t;",
    "maximum": "if (inside(x, F)) peak = max(peak, F(x));",
    "maximum-first": "if (inside(x, F)) peak = max(F(x), peak);",
    "minimum": "if (inside(x, F)) peak = min(peak, 45 - F(x));",
    "compared-maximum": "if (inside(x, F)) { real v = F(x); if (v > peak) { peak = v; total = t; } }",
    "clamp": "if (inside(x, F)) total += (1 - total)*clamp(0, 1, (F(x) - iso)/200);",
    "function": "if (inside(x, F)) { real a = ramp(F(x)); if (a > 0) total += sin(a); }",
    "unguarded": "if (F(x) > iso) total += t;",
}
SLOPE_TESTS = {
    "slope": "if (inside(x, F) && |∇F(x)| > iso/2) total += t;",
    "one-slope": "if (inside(x, F) && ∇F(x)[1] < -iso/3) total += t;",
    "distance": "if (inside(x, F)) { real d = |F(x) - iso|/(|∇F(x)| + 0.01); if (d < 0.7) total += sin(d); }",
}


def blobs(dim, dtype):
    """Faint noise, with boxes and single samples at which kernels overshoot."""
    random = np.random.default_rng(dim)
    samples = random.integers(1, 4, (41,) * dim).astype(float)
    for _ in range(6):
        corner = random.integers(0, 38, dim)
        samples[tuple(slice(c, c + random.integers(1, 7)) for c in corner)] = random.choice([39, 41, 100, 120])
    if np.issubdtype(dtype, np.floating):
        samples[(13,) * dim], samples[(29,) * dim] = np.nan, np.inf
    return samples.astype(dtype)


def assert_exact(diderot, body, kernel, samples, dim=3, affine=None, options=()):
    shape = ",".join(map(str, samples.shape[dim:]))
    source = RAYS.format(
        dim=dim, shape=shape, kernel=kernel, continuity=CONTINUITY[kernel], position=POSITIONS[dim], body=body
    )
    arguments = ("-vol", diderot.image("vol.nrrd", samples, dim, affine))
    outcomes, listings = [], []
    for skip in ("--skip=on", "--skip=off"):
        result = diderot.run(source, *arguments, options=[*options, skip])
        outputs = np.stack([result.output("total"), result.output("peak")])
        outcomes.append((outputs.tobytes(), result.stderr))
        listings.append(diderot.command("emit", *options, skip, "llvm", "test.diderot", *arguments).stdout)
    assert listings[0] != listings[1], "nothing is skipped"
    assert len(np.unique(outputs)) > 2, "no ray meets anything"
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize("name", VALUE_TESTS)
def test_values(diderot, name):
    assert_exact(diderot, VALUE_TESTS[name], "ctmr", blobs(3, np.float32))


@pytest.mark.parametrize("name", SLOPE_TESTS)
@pytest.mark.parametrize("kernel", ["ctmr", "c4hexic"])
def test_slopes(diderot, name, kernel):
    assert_exact(diderot, SLOPE_TESTS[name], kernel, blobs(3, np.int16))


@pytest.mark.parametrize(
    ("kernel", "dtype", "options"),
    [
        ("tent", np.uint8, []),
        ("nearest", np.int8, ["--lanes=4"]),
        ("bspln3", np.uint16, ["--lanes=1"]),
        ("bspln3", np.int64, ["--lanes=16"]),
        ("c4hexic", np.float64, ["--double"]),
        ("ctmr", np.uint32, ["--threads=3"]),
    ],
)
def test_kernels_and_sample_types(diderot, kernel, dtype, options):
    assert_exact(diderot, VALUE_TESTS["above"], kernel, blobs(3, dtype), options=options)


def test_second_derivatives_on_a_sheared_grid(diderot):
    affine = [[1, 0.2, 0, -2], [0, -1.1, 0, 42], [0.1, 0, 0.9, 0], [0, 0, 0, 1]]
    body = "if (inside(x, F) && ∇⊗∇F(x)[2,2] > iso/4) total += t;"
    assert_exact(diderot, body, "c4hexic", blobs(3, np.int16), affine=affine)


def test_two_dimensions(diderot):
    assert_exact(diderot, VALUE_TESTS["above"], "c4hexic", blobs(2, np.float32), dim=2)


def test_vector_image(diderot):
    samples = np.stack([blobs(3, np.float32), -blobs(3, np.float32)[::-1], blobs(3, np.float32).T], axis=-1)
    assert_exact(diderot, "if (inside(x, F) && |F(x)| > iso) total += t;", "ctmr", samples)


def test_rounding_at_a_plateau(diderot):
    """The weights add up to 1 only within rounding, so a constant image crosses its own value."""
    samples = np.full((41, 41, 41), 40, np.float32)
    assert_exact(diderot, "if (inside(x, F) && F(x) > iso) total += t;", "c4hexic", samples)


def test_doubles_too_small_for_a_float(diderot):
    samples = np.full((41, 41, 41), 1e-60)
    assert_exact(diderot, "if (inside(x, F) && F(x) > 0) total += t;", "bspln3", samples, options=["--double"])
