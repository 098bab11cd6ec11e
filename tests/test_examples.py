"""The examples run by the gallery's commands, with small pictures, and give what mathematics predicts."""

import re

import numpy as np
import pytest
from harness import ROOT, read_nrrd
from PIL import Image
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree

GALLERY = (ROOT / "docs/gallery.md").read_text(encoding="utf-8")
RECIPES = dict(re.findall(r'<img src="images/gallery/(\w+)\.png".*?```sh\n(.*?)```', GALLERY, re.S))
PIXELS = 48
CENTRE = 40


def run_example(diderot, program, *arguments):
    result = diderot.command("run", ROOT / program, *arguments)
    assert result.stderr == ""
    return result


def follow_recipe(diderot, name):
    """Run the commands that the gallery shows for a picture, and return the last one's result and the picture."""
    for line in RECIPES[name].splitlines():
        size = ["-pixels", PIXELS] if line.endswith(".png") else []
        result = run_example(diderot, *line.split()[2:], *size)
    picture = np.asarray(Image.open(diderot.folder / f"{name}.png"), dtype=int)
    assert picture.shape == (PIXELS, PIXELS, 3)
    assert picture.std(axis=(0, 1)).min() > 10
    return result, picture


def hits(output):
    """The values of the rays that met a surface."""
    values = output[np.isfinite(output).all(axis=-1)]
    assert len(values) > PIXELS**2 / 10
    return values


def cubic_spline(path, points):
    return map_coordinates(read_nrrd(path), points.T[::-1], order=3, prefilter=False)


def nearest_gaps(points):
    return KDTree(points).query(points, k=2)[0][:, 1]


def test_the_gallery_shows_every_example():
    programs = {*ROOT.glob("examples/*.diderot"), *ROOT.glob("examples/data/*"), *ROOT.glob("examples/draw/*")}
    assert {ROOT / path for path in re.findall(r"diderot run (\S+)", GALLERY)} == programs
    assert {path.stem for path in ROOT.glob("docs/images/gallery/*")} == set(RECIPES)


def test_the_molecule_has_caps_and_saddles(diderot):
    result, _ = follow_recipe(diderot, "curvature")
    most, least = hits(result.output("curvatures")).T
    assert (least > 0).any()
    assert (most * least < 0).any()


@pytest.mark.parametrize(("round_axes", "expected"), [(3, [0.1, 0.1]), (2, [0.1, 0])], ids=["sphere", "cylinder"])
def test_principal_curvatures(diderot, round_axes, expected):
    offsets = np.indices((33, 33, 33), dtype=np.float32) - 16
    volume = diderot.image("round.nrrd", -(offsets[:round_axes] ** 2).sum(axis=0))
    iso = -(10**2 + round_axes / 2)  # The quintic B-spline adds its variance, 1/2, to each square.
    view = ["-centre", "16,16,16", "-radius", 12, "-from", "1,0,0", "-pixels", PIXELS]
    result = run_example(diderot, "examples/curvature.diderot", "-vol", volume, "-iso", iso, *view)
    middle = result.output("curvatures")[16:32, 16:32]
    assert np.abs(middle - expected).max() < 1e-3


def test_canny_edges_follow_the_band_whatever_its_brightness(diderot):
    result, _ = follow_recipe(diderot, "canny")
    x, y, z = (hits(result.output("edge")) - CENTRE).T
    across = (np.hypot(x, y) - 26 + 1j * z) * np.exp(-1.25j * np.arctan2(y, x))
    assert np.abs((across.real**6 + across.imag**6) ** (1 / 6) - 7.5).max() < 0.5
    assert y.min() < -30 < 30 < y.max()


def test_vortices_surround_the_helices_that_induce_the_flow(diderot):
    result, picture = follow_recipe(diderot, "vortices")
    y, blade = (axis.ravel() for axis in np.meshgrid(np.linspace(-28, 28, 500), range(3)))
    turn = (1 + y / 130) * np.exp(1j * (0.15 * y + 2 * np.pi * blade / 3))
    points = hits(result.output("hit")) - CENTRE
    to_tip, to_root = (KDTree(np.c_[r * turn.real, y, r * turn.imag]).query(points)[0] for r in (22, 7))
    assert np.minimum(to_tip, to_root).max() < 2 * 2.6
    red, _, blue = picture[np.isfinite(result.output("hit")[..., 0])].T
    assert np.mean((red > blue) == (to_tip < to_root)) > 0.95


def test_anisotropy_is_the_isovalue_and_single_bundles_are_linear(diderot):
    result, _ = follow_recipe(diderot, "anisotropy")
    anisotropy, mode = hits(result.output("invariants")).T
    assert np.abs(anisotropy - 0.4).max() < 0.002
    assert 0.99 < np.median(mode) <= mode.max() < 1.0001


def test_lic_is_warm_where_vorticity_is_positive(diderot):
    _, picture = follow_recipe(diderot, "lic")
    flow = read_nrrd(diderot.folder / "eddies.nrrd")
    vorticity = np.gradient(flow[..., 1], axis=1) - np.gradient(flow[..., 0], axis=0)
    at_pixels = vorticity[3:99:2, 3:99:2]
    strong = (np.abs(at_pixels) > 0.2) & (picture.sum(axis=-1) > 30)
    assert strong.sum() > 100
    assert np.array_equal((picture[..., 0] > picture[..., 2])[strong], at_pixels[strong] > 0)


def test_lic_streaks_run_along_the_flow(diderot):
    flow = diderot.image("wind.nrrd", np.full((101, 101, 2), [1, 0], dtype=np.float32), dim=2)
    grey = run_example(diderot, "examples/lic.diderot", "-flow", flow, "-pixels", 200).output("rgb")[..., 0]
    assert np.diff(grey, axis=0).std() > 4 * np.diff(grey, axis=1).std()


def test_particles_lie_evenly_on_the_contours(diderot):
    result, _ = follow_recipe(diderot, "isocontours")
    points = result.output("points")
    levels = cubic_spline(diderot.folder / "hills.nrrd", points) / 0.2
    assert np.abs(levels - levels.round()).max() < 0.002
    # By the coarea formula, the contours' length is the integral of the slope over their interval.
    slope = np.hypot(*np.gradient(read_nrrd(diderot.folder / "hills.nrrd")))
    assert len(points) * 1.3 == pytest.approx(slope[1:-1, 1:-1].sum() / 0.2, rel=0.2)
    assert nearest_gaps(points).min() > 0.5 * 1.3


def knot(laps, twists):
    t = np.linspace(0, 2 * np.pi, 20000)
    reach = 22 + 9.5 * np.cos(twists * t)
    return CENTRE + np.c_[reach * np.cos(laps * t), reach * np.sin(laps * t), 11 * np.sin(twists * t)]


def test_particles_cover_the_isosurface(diderot):
    result, _ = follow_recipe(diderot, "isosurface")
    points = result.output("points")
    assert np.abs(cubic_spline(diderot.folder / "knot.nrrd", points) - 0.4).max() < 0.001
    length = np.linalg.norm(np.diff(knot(2, 3), axis=0), axis=1).sum()
    area = length * 2 * np.pi * 6 * np.sqrt(-np.log(0.4))
    assert len(points) * np.sqrt(3) / 2 * 1.8**2 == pytest.approx(area, rel=0.2)
    assert nearest_gaps(points).min() > 0.5 * 1.8


def test_beads_trace_the_whole_ridge(diderot):
    result, _ = follow_recipe(diderot, "ridges")
    points, curve = result.output("points"), knot(5, 8)
    assert KDTree(curve).query(points)[0].max() < 0.3
    assert KDTree(points).query(curve)[0].max() < 2 * 1.2
    assert nearest_gaps(points).min() > 0.99 * 1.2
