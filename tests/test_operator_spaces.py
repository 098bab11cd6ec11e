"""Every operator puts a field where it belongs, whichever anatomical spaces its image, grid and options name."""

import io

import diderot as dd
import nrrd
import numpy as np
import pytest
from meshes import positions
from numpy.testing import assert_allclose

SHAPE = (7, 8, 9)
SIGNS = {"RAS": np.array([1, 1, 1]), "LPS": np.array([-1, -1, 1]), "LAS": np.array([-1, 1, 1])}
RAS = np.array([[1.0, 0, 0, 10], [0, 1, 0, 20], [0, 0, 1, 30], [0, 0, 0, 1]])
PEAK = np.array([12, 23, 35])
HEIGHTS = 100 - np.abs(positions(SHAPE, RAS) - PEAK).sum(axis=-1)


def affine_in(space):
    return np.diag([*SIGNS[space], 1]) @ RAS


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("of_field", "of_call", "grid", "result"),
    [
        (None, None, None, "LPS"),
        (None, "RAS", None, "RAS"),
        ("RAS", None, None, "RAS"),
        (None, None, "RAS", "RAS"),
        (None, "LPS", "RAS", "LPS"),
        (None, None, "LAS", "RAS"),
    ],
)
def test_a_field_of_an_lps_image(of_field, of_call, grid, result):
    field = dd.field(dd.Image(HEIGHTS, affine_in("LPS"), "LPS"), "tent", options=of_field and {"space": of_field})
    given = {"like": grid and dd.Image(np.zeros(SHAPE), affine_in(grid), grid), "options": {"space": of_call}}
    peak = PEAK * SIGNS[result]

    assert dd.statistics(field, **given).mean == pytest.approx(HEIGHTS.mean())
    assert_allclose(dd.extremum_graph(field, **given).extremum_positions, [peak])
    assert_allclose(dd.contour(field, 99.5, **given).points.mean(axis=0), peak, atol=1e-4)
    balls = dd.glyph_transforms(field, step=1, scale=1, **given)
    assert_allclose(balls[:, 0, 0], 100 - np.abs(balls[:, :3, 3] - peak).sum(axis=1), atol=1e-4)


def test_commands_sample_on_the_grid_of_like(diderot):
    for name, space, samples in (("scan.nrrd", "LPS", HEIGHTS), ("grid.nrrd", "RAS", np.zeros((5, 5, 7)))):
        affine = affine_in(space)
        header = {"space": space, "space directions": affine[:3, :3].T, "space origin": affine[:3, 3]}
        nrrd.write(str(diderot.folder / name), samples, header)

    def table(command, *flags):
        text = diderot.command(command, "scan.nrrd", "--kernel", "tent", "--like", "grid.nrrd", *flags).stdout
        return np.genfromtxt(io.StringIO(text), delimiter=",", names=True)

    assert table("statistics")["mean"] == pytest.approx(HEIGHTS[:5, :5, :7].mean())
    assert table("histogram")["count"].sum() == 5 * 5 * 7
    peak = table("extrema", "-o", "-")
    assert_allclose([peak[axis] for axis in "xyz"], PEAK)
