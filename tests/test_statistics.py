"""Statistics and histograms, against NumPy."""

import io
from dataclasses import astuple

import diderot as dd
import numpy as np
import pytest

in_python = pytest.mark.unsanitized


def summary(values):
    finite = values[np.isfinite(values)].astype(float)
    return finite.size, values.size - finite.size, finite.min(), finite.max(), finite.mean(), finite.var()


@in_python
@pytest.mark.parametrize("dtype", ["u1", "i2", "i8", "f4", "f8"])
def test_any_type_and_order_on_any_threads(dtype):
    samples = np.random.default_rng(0).uniform(0, 250, (90, 100, 130)).astype(dtype).T[::-2, 1:]
    found = dd.statistics(samples, options={"threads": 1})
    assert astuple(found) == pytest.approx(summary(samples), rel=1e-12)
    assert dd.statistics(samples, options={"threads": 3}) == found
    for bins, span in ((7, None), (100, (10, 110)), (1, (3, 3))):
        counts, edges = dd.histogram(samples, bins, span, options={"threads": 3})
        expected = np.histogram(samples.astype(float), bins, span)
        assert np.array_equal(counts, expected[0])
        assert np.array_equal(edges, expected[1])


@in_python
def test_awkward_values():
    assert dd.statistics(1e9 + np.arange(5000) % 2).variance == pytest.approx(0.25, rel=1e-6)
    assert astuple(dd.statistics([1, np.nan, 3, -np.inf])) == (2, 2, 1, 3, 2, 1)
    assert astuple(dd.statistics(np.full(3000, 0.1)))[2:] == (0.1, 0.1, 0.1, 0)
    assert np.isnan(dd.statistics(np.empty((0, 3))).mean)
    assert dd.histogram([np.nan], 2)[0].tolist() == [0, 0]
    for arguments, message in (((0,), "bins"), ((3, (2, 1)), "must rise"), ((3, (0, np.inf)), "finite")):
        with pytest.raises(dd.Error, match=message):
            dd.histogram([1.0], *arguments)


def test_commands_take_fields(diderot):
    samples = np.random.default_rng(1).integers(-20, 20, (9, 8, 7)).astype(np.int16)
    diderot.image("in.nrrd", samples)
    for flags, values in (([], samples), (["--field", "F*F", "--kernel", "tent"], samples**2)):
        row = np.loadtxt(
            io.StringIO(diderot.command("statistics", "in.nrrd", *flags).stdout), skiprows=1, delimiter=","
        )
        assert row == pytest.approx(summary(values))
        diderot.command("histogram", "in.nrrd", *flags, "--bins", 5, "--range=-10.5,99.5", "-o", "h.csv")
        counts, edges = np.histogram(values, 5, (-10.5, 99.5))
        rows = np.loadtxt(diderot.folder / "h.csv", skiprows=1, delimiter=",")
        assert np.array_equal(rows.T, [edges[:-1], edges[1:], counts])
