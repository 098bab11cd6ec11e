"""`diderot contour`, `cut` and `threshold`."""

import io

import nrrd
import numpy as np
import pytest
from harness import read_nrrd
from meshes import crossings, positions, sorted_rows
from numpy.testing import assert_allclose

AFFINE = np.array([[0.5, 0, 0, -5.1], [0, -0.5, 0, 5.2], [0, 0, 0.5, -4.9], [0, 0, 0, 1]])
PLACES = positions((21, 21, 21), AFFINE)
RADII = np.linalg.norm(PLACES, axis=-1)


def table(diderot, *arguments):
    return np.genfromtxt(io.StringIO(diderot.command(*arguments, "-o", "-").stdout), delimiter=",", names=True)


def columns(rows, names="x y z"):
    return np.column_stack([rows[name] for name in names.split()])


@pytest.fixture
def ball(diderot):
    return diderot.image("ball.nrrd", (RADII**2).astype(np.float32), affine=AFFINE)


def test_contour_of_an_image(diderot, ball):
    diderot.image("place.nrrd", PLACES, 3, AFFINE)
    rows = table(diderot, "contour", "--level=4,9", ball, "--level", "16", "--carry", "p=place.nrrd", "--threads=2")
    for level in (4, 9, 16):
        expected = crossings(RADII**2, level) @ AFFINE[:3, :3].T + AFFINE[:3, 3]
        assert_allclose(np.sort(columns(rows[rows["level"] == level]), 0), np.sort(expected, 0), atol=1e-4)
    assert_allclose(columns(rows, "p_0 p_1 p_2"), columns(rows), atol=1e-5)


@pytest.mark.parametrize("extension", ["ply", "vtp", "obj", "stl"])
def test_each_format(diderot, ball, extension):
    count = len(crossings(RADII**2, 9))
    output = [] if extension == "ply" else ["--output", f"contour.{extension}"]
    assert (
        f"{count} points, {2 * count - 4} triangles" in diderot.command("contour", "--level", 9, ball, *output).stderr
    )
    assert (diderot.folder / f"contour.{extension}").stat().st_size > 24 * count


def test_canny_edges(diderot):
    # The steepest slope of a blurred ball is on its sphere.
    scan = diderot.image("scan.nrrd", np.tanh(3 - RADII), affine=AFFINE)
    field = ["--field", "∇|∇F|•∇F", "--kernel", "bspln5", "--prefilter"]
    rows = table(diderot, "contour", *field, "--carry", "edge=k*|∇F|", "k=2", "--keep", "edge=1.5", scan)
    assert len(rows) == len(crossings(RADII, 3))
    assert_allclose(np.linalg.norm(columns(rows), axis=1), 3, atol=0.01)
    assert_allclose(columns(rows, "nx ny nz"), -columns(rows) / 3, atol=0.03)
    assert rows.dtype.names == ("x", "y", "z", "nx", "ny", "nz", "edge")
    assert_allclose(rows["edge"], 2, atol=0.01)


def test_cuts(diderot, ball):
    flat = table(diderot, "cut", "--normal", "1,1,0", "--origin", "1,0,0", "--kernel=ctmr", ball)
    flat = flat[np.abs(columns(flat)).max(1) < 4]
    assert_allclose(flat["x"] + flat["y"], 1, atol=1e-5)
    assert_allclose(flat["value"], (columns(flat) ** 2).sum(1), atol=1e-3)
    height = diderot.image("height.nrrd", PLACES[..., 2], affine=AFFINE)
    for surface in ([ball], ["G", f"G={ball}"]):
        curved = table(diderot, "cut", height, "--level", 9, "--surface", *surface)
        assert_allclose(curved["value"], curved["z"], atol=1e-5)
        assert_allclose(np.linalg.norm(columns(curved), axis=1), 3, atol=0.05)


def test_threshold_on_a_curvilinear_grid(diderot):
    samples = np.zeros((4, 5), np.uint8)
    samples[1:3, 1:4] = 7
    x, y = np.indices(samples.shape)
    diderot.image("warp.nrrd", np.stack([x, y, x * y], -1).astype(np.float32), 2)
    flags = ["--low", 7, "--high", 7, "--coordinates", "warp.nrrd", "--cells", "cells.nrrd"]
    rows = table(diderot, "threshold", *flags, diderot.image("flat.nrrd", samples))
    assert_allclose(
        sorted_rows(columns(rows)), sorted_rows(np.array([(i, j, i * j) for i in (1, 2) for j in (1, 2, 3)]))
    )
    assert read_nrrd(diderot.folder / "cells.nrrd").tolist() == [[1, 1], [1, 2]]


def test_an_empty_result_is_written_with_a_warning(diderot, ball):
    assert "warning: contour.ply is empty" in diderot.command("contour", "--level", -1, ball).stderr
    assert b"element vertex 0\n" in (diderot.folder / "contour.ply").read_bytes()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("contour", 2, "needs '--level NUMBER'"),
        ("contour --levl 3", 2, "did you mean '--level'?"),
        ("contour --level 3x", 2, "expects numbers between commas, found '3x'"),
        ("contour --level 3 -o mesh.xyz", 1, "mesh.xyz: a mesh is saved as .vtp"),
        ("contour --level 3 -o nowhere/mesh.ply", 1, "cannot write in the folder nowhere/"),
        ("contour --level 3 --carry g=gone.nrrd", 1, "gone.nrrd"),
        ("contour --level 3 --keep g=1", 2, "names no array"),
        ("contour --field ∇F", 1, "reals, not tensors"),
        ("contour --field F+G", 1, "<expression>:1:3: error"),
        ("cut", 2, "needs a plane"),
        ("cut --normal 0,0,1 --origin 1,2", 2, "expects 3 numbers"),
        ("threshold", 2, "needs '--low NUMBER'"),
        ("threshold --low 1 --cells ball.nrrd", 1, "is the input"),
        ("histogram -o ball.nrrd", 1, "is the input"),
        ("nearest -o ./ball.nrrd", 1, "is the input"),
        ("halos -b 1 --labels ball.nrrd", 1, "is the input"),
        ("extrema --segmentation ball.nrrd", 1, "is the input"),
        ("statistics --like ball.nrrd", 2, "needs '--field'"),
        ("glyphs --at ball.nrrd --step 2", 2, "give either"),
    ],
)
def test_mistakes(diderot, ball, words, status, message):
    assert message in diderot.command(*words.split(), ball, status=status).stderr
    assert [path.name for path in diderot.folder.iterdir()] == [ball]


@pytest.mark.parametrize("command", ["contour", "cut", "threshold"])
def test_help(diderot, command):
    assert f"usage: diderot {command} [options] FILE" in diderot.command(command, "--help").stdout


@pytest.mark.parametrize("smoothing", [[], ["--sigma", "0.3"]])
@pytest.mark.parametrize("kind", ["3D-matrix", "3D-symmetric-matrix"])
def test_a_file_of_matrices_is_a_field_of_matrices(diderot, kind, smoothing):
    x = np.indices((8, 3, 3), np.float32)[0]
    entries = [x, 1, 2, 1, x, 3, 2, 3, x] if kind == "3D-matrix" else [x, 1, 2, x, 3, x]
    header = {"kinds": [kind, "space", "space", "space"], "space dimension": 3, "space origin": [0, 0, 0]}
    header["space directions"] = np.vstack([np.full(3, np.nan), np.eye(3)])
    nrrd.write(str(diderot.folder / "tensors.nrrd"), np.stack(np.broadcast_arrays(*entries)).astype("f4"), header)
    rows = table(diderot, "contour", "--field", "trace(F) + F[2,1]", "--level", 13.5, *smoothing, "tensors.nrrd")
    assert_allclose(rows["x"], [3.5] * 9, atol=1e-4)
