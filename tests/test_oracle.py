"""A sample of the random programs in tests/oracle, and checks on the oracle itself."""

import math
import random
import re

import numpy as np
import pytest
from harness import ROOT
from oracle import cases, engine, fields, functions
from oracle.convolution import KERNELS, Convolution
from oracle.images import Image
from oracle.reals import MACHINE, Real, UnsuitableError, real


@pytest.fixture(autouse=True)
def _double_precision():
    MACHINE.epsilon, MACHINE.fuel = 2.0**-52, math.inf


@pytest.mark.parametrize("seed", range(60))
def test_engine_agrees_with_oracle(seed, tmp_path):
    case = cases.draw(seed)
    print(*engine.command(case), "\n" + case.program.source())  # Shown on failure.
    engine.check_against_oracle(case, tmp_path)


def test_every_builtin_is_generated():
    table = (ROOT / "src/frontend/builtins.c").read_text(encoding="utf-8")
    missing = {name for names in re.findall(r'^\s*\{"([^"]+)",', table, re.MULTILINE) for name in names.split()}
    assert {"∇⊗", "jacobian", "numStable"} < missing
    for seed in range(1500):
        missing -= {re.split("[( ]", feature)[0] for feature in cases.draw(seed).program.features}
        if not missing:
            break
    assert not missing


@pytest.mark.parametrize("options", [[], ["--double"]])
def test_a_changed_result_is_noticed(options, tmp_path):
    case = next(c for c in map(cases.draw, range(99)) if ("--double" in c.options) == bool(options) and sharp_reals(c))
    x = sharp_reals(case)[0]
    x.value += 3 * x.tolerance
    with pytest.raises(engine.DisagreementError, match="expected"):
        engine.check_against_oracle(case, tmp_path)


def sharp_reals(case):
    return [x for values in case.outputs.values() for x in values if type(x) is Real and x.error]


def test_flags_that_change_bits_are_noticed(tmp_path):
    case = next(c for c in map(cases.draw, range(99)) if "--double" not in c.options and sharp_reals(c))
    engine.check_same_bits(case, tmp_path, ["--threads=3"])
    with pytest.raises(engine.DisagreementError, match="--double changes"):
        engine.check_same_bits(case, tmp_path, ["--double"])


def test_jets_give_known_derivatives():
    field = fields.formula(lambda p: functions.exp(p[0] * p[1]) / p[1])
    x, y = 0.3, 0.7
    hessian = fields.probe(fields.derivative(fields.derivative(field)), [real(x), real(y)])
    expected = math.exp(x * y) * np.array([[y, x], [x, x * x / y - 2 * x / y**2 + 2 / y**3]])
    assert np.array([[h.value for h in row] for row in hessian]) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("name", ["ctmr", "bspln3", "bspln5", "c4hexic"])
def test_convolution_reproduces_the_gradient_of_a_quadratic(name):
    image = Image(random.Random(name), (12, 12), ())
    world = np.stack(np.indices((12, 12)), -1) @ image.axes.T + image.origin
    image.samples = (world[..., 0] * world[..., 1] + 3 * world[..., 0] ** 2)[..., None]
    x, y = image.axes @ [5.3, 6.4] + image.origin
    gradient = fields.probe(fields.derivative(Convolution(image, KERNELS[name][0])), [real(x), real(y)])
    assert [g.value for g in gradient] == pytest.approx([y + 6 * x, x], rel=1e-10)


def test_only_exact_values_may_tie():
    assert not functions.less(real(0.25) + real(0.5), real(0.75))
    with pytest.raises(UnsuitableError):
        functions.less(real(0.1) + real(0.2), real(0.3))
