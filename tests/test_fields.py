"""Fields beside SciPy's splines and filters."""

import itertools
import os
import subprocess
import sys

import diderot as dd
import numpy as np
import opencl_drivers
import pytest
from harness import ROOT
from scipy import ndimage

pytestmark = pytest.mark.unsanitized

MODES = {"clamp": "nearest", "wrap": "grid-wrap", "mirror": "reflect", "zero": "grid-constant"}
ORDERS = {"tent": 1, "bspln3": 3, "bspln5": 5}
DOUBLE = {"double": True}


def noise(*shape):
    return np.random.default_rng(shape).random(shape)


def rotation(angle):
    return np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]])


def placed(array, matrix):
    affine = np.eye(len(matrix) + 1)
    affine[:-1, :-1], affine[:-1, -1] = matrix, 3
    return dd.Image(array, affine)


@pytest.mark.parametrize(
    ("shape", "border", "kernel"),
    [
        ((300,), "mirror", "bspln3"),
        ((70, 90), "wrap", "bspln5"),
        ((30, 41, 23), "clamp", "bspln3"),
        ((30, 1, 23), "zero", "bspln3"),
        ((7, 8, 9, 6), "clamp", "tent"),
    ],
)
def test_scattered_points(shape, border, kernel):
    """There are enough to be sorted into bins, and each must come back to its place."""
    points = noise(9001, len(shape)) * (np.array(shape) + 3) - 2
    array = np.flip(noise(*shape), 0) if border == "clamp" else np.asfortranarray(noise(*shape))
    expected = ndimage.map_coordinates(array, points.T, order=ORDERS[kernel], mode=MODES[border], prefilter=False)
    field = dd.field(array, kernel, border=border)
    np.testing.assert_allclose(field(points, options=DOUBLE | {"threads": 2}), expected, atol=1e-12)
    narrow = np.asfortranarray(points, np.float32)
    np.testing.assert_allclose(field(narrow), expected, atol=1e-4)
    assert np.array_equal(field(narrow)[:100], field(narrow[:100]))


@pytest.mark.parametrize(("border", "kernel"), list(itertools.product(["mirror", "wrap"], ["bspln3", "bspln5"])))
def test_prefilter_finds_the_coefficients_of_scipy(border, kernel):
    array, points = noise(60, 45), noise(200, 2) * 70 - 5
    coefficients = ndimage.spline_filter(array, ORDERS[kernel], mode=MODES[border])
    expected = ndimage.map_coordinates(
        coefficients, points.T, order=ORDERS[kernel], mode=MODES[border], prefilter=False
    )
    found = dd.field(array, kernel, border=border, prefilter=True)(points, options=DOUBLE)
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("border", MODES)
def test_a_prefiltered_field_passes_through_its_samples(border):
    for shape in [(1, 2), (3, 4), (5, 40)]:
        array = (noise(*shape, 2) * 1000).astype(np.int16)
        field = dd.field(array, "c4hexic", border=border, prefilter=True, dim=2)
        np.testing.assert_allclose(dd.resample("F", F=field, options=DOUBLE).array, array, atol=1e-9)


@pytest.mark.parametrize("border", MODES)
def test_sigma_is_in_world_units(border):
    array, spacings = noise(19, 33, 4), np.array([0.5, -1, 2.5])
    field = dd.field(placed(array, rotation(0.4) * spacings), "tent", sigma=3, border=border)
    expected = ndimage.gaussian_filter(array, 3 / abs(spacings), mode=MODES[border])
    np.testing.assert_allclose(dd.resample("F", F=field, options=DOUBLE).array, expected, atol=1e-12)


def test_sigma_refuses_a_sheared_grid():
    with pytest.raises(dd.Error, match=r"axes 0 and 1 meet at 45\.00 degrees"):
        dd.field(placed(noise(5, 5), [[1, 1], [0, 1]]), sigma=1)


@pytest.mark.parametrize("order", "CF")
def test_resampling_on_an_oblique_grid(order):
    array, shape = np.asarray(noise(20, 22, 24), order=order), (35, 3, 300)
    grid = placed(np.empty(shape), rotation(0.3) * [0.5, 4, 0.07])
    expected = ndimage.affine_transform(array, grid.affine, output_shape=shape, mode="nearest", prefilter=False)
    found = dd.resample("F", F=dd.field(array), like=grid)
    np.testing.assert_allclose(found.array, expected, atol=1e-5)
    np.testing.assert_array_equal(found.affine, grid.affine)


def test_a_failure_points_into_a_nested_expression():
    inner = dd.derive("F *\n {1.0, 2.0}[int(n)]", F=dd.field(noise(4, 4)), n=5)
    with pytest.raises(dd.Error, match=r"<expression>:2:2: error: subscript 5 .*\n +2 \|  \{1\.0"):
        dd.probe("∇G", [0, 0], G=inner)


def test_anatomical_spaces(tmp_path):
    def ramp(space):
        header = f"NRRD0005\ntype: float\ndimension: 3\nsizes: 2 2 2\nspace: {space}\nencoding: ascii\n"
        path = tmp_path / f"{space}.nrrd"
        path.write_text(f"{header}space directions: (1,0,0) (0,1,0) (0,0,1)\nspace origin: (5,0,0)\n\n{'0 1 ' * 4}\n")
        return dd.field(path, "tent")

    left, right = ramp("LPS"), ramp("RAS")
    turned = dd.resample("L", L=left, options={"space": "RAS"})
    assert turned.affine[0].tolist() == [-1, 0, 0, -5]
    assert turned.array[:, 0, 0].tolist() == [0, 1]
    assert dd.probe("L + 10*R", [-5.25, 0, 0], L=left, R=right, options={"space": "RAS"}) == 0.25
    with pytest.raises(dd.Error, match="space=RAS"):
        dd.probe("L + R", [0, 0, 0], L=left, R=right)


ON_A_DEVICE = """
import diderot, numpy as np
field, options = diderot.field(np.load("array.npy"), border="mirror"), {"device": "opencl"}
np.save("probed.npy", field(np.load("points.npy"), options=options))
np.save("resampled.npy", diderot.resample("F", F=field, options=options).array)
"""


def test_on_a_device(tmp_path):
    """In a process of its own, since a driver stays loaded."""
    if not opencl_drivers.vendors("intel").exists():
        pytest.skip("the OpenCL driver intel is not installed")
    array, points = noise(9, 10, 11), noise(7, 50, 3) * 12 - 1
    np.save(tmp_path / "array.npy", array)
    np.save(tmp_path / "points.npy", points)
    settings = {"OCL_ICD_VENDORS": str(opencl_drivers.vendors("intel")), "PYTHONPATH": str(ROOT / "bindings/python")}
    subprocess.run([sys.executable, "-c", ON_A_DEVICE], cwd=tmp_path, env=os.environ | settings, check=True)
    for name, coordinates in [("probed", np.moveaxis(points, -1, 0)), ("resampled", np.indices(array.shape))]:
        expected = ndimage.map_coordinates(array, coordinates, mode="reflect", prefilter=False)
        np.testing.assert_allclose(np.load(tmp_path / f"{name}.npy"), expected, atol=1e-5)
