"""Pictures show things where geometry says that they are, and in the colours that their values call for."""

import diderot as package
import numpy as np
import pytest
from PIL import Image

in_python = pytest.mark.unsanitized
BARE = {"legend": False, "background": "transparent", "size": 100}
BARE_FLAGS = ["--legend=off", "--background=transparent", "--size=100"]
FILL = 0.92  # of the picture's side


def distance_from(centre, side=32):
    return np.linalg.norm(np.moveaxis(np.indices((side,) * 3), 0, -1) - centre, axis=-1)


def draw(diderot, *arguments):
    diderot.command("render", *BARE_FLAGS, *arguments, "-o", "a.png")
    return np.asarray(Image.open(diderot.folder / "a.png"), dtype=int)


def cover(picture):
    return picture[..., 3] / 255


def middle_of(weights):
    """As (x, y) from the middle of the picture, with y up."""
    rows, columns = np.indices(weights.shape) + 0.5 - np.reshape(weights.shape, (2, 1, 1)) / 2
    return np.average(columns, weights=weights), -np.average(rows, weights=weights)


def where(picture, channel):
    others = np.delete(picture[..., :3], channel, axis=2).max(axis=2)
    return (picture[..., channel].astype(int) > others + 30) & (picture[..., 3] > 128)


def lightness(rgb):
    """CIE L*, which the maps are not made from."""
    linear = np.where(rgb <= 10, rgb / 255 / 12.92, ((rgb / 255 + 0.055) / 1.055) ** 2.4)
    return 116 * np.cbrt(linear @ [0.2126, 0.7152, 0.0722]) - 16


# ---- Through the command, and so also under sanitizers ----


@pytest.mark.parametrize("name", ["ball.vtp", "ball.ply", "ball.obj", "ball.stl"])
def test_a_sphere_is_a_smooth_disc_lit_from_the_upper_left(diderot, name):
    diderot.command("contour", diderot.image("ball.nrrd", -distance_from((15, 16, 15))), "--level=-12", "-o", name)
    picture = draw(diderot, name)
    assert cover(picture).sum() == pytest.approx(np.pi * (50 * FILL) ** 2, rel=0.01)
    assert middle_of(cover(picture)) == pytest.approx((0, 0), abs=0.1)
    assert cover(picture)[20:80, 20:80].min() == 1  # no gap between triangles
    assert ((cover(picture) > 0) & (cover(picture) < 1)).sum() > 200
    assert picture[30, 30, 0] > 1.5 * picture[75, 75, 0]


def test_a_volume_and_its_contour_coincide_and_hide_each_other(diderot):
    affine = [[0, -2, 0, 1e6], [1, 0, 0.3, -7], [0, 0, 1.5, 3], [0, 0, 0, 1]]
    volume = diderot.image("ball.nrrd", -distance_from((15, 16, 15)), affine=affine)
    diderot.command("contour", volume, "--double", "--level=-10", "-o", "ball.vtp")
    scene = ["ball.vtp", "--color=#f00", volume, "--color=#00f", "--opacity=1"]
    inside, outside = draw(diderot, *scene, "--level=-9.8"), draw(diderot, *scene, "--level=-10.2")
    assert not where(inside, 2).any()
    assert not where(outside, 0).any()
    assert where(outside, 2).sum() == pytest.approx(cover(outside).sum(), rel=0.03)
    veiled = draw(diderot, *scene, "--level=-13", "--opacity=0.2")
    core = cover(veiled) == 1
    assert core.sum() / (cover(veiled) > 0.1).sum() == pytest.approx((10 / 13) ** 2, rel=0.06)
    assert (veiled[core, 0] > veiled[core, 2]).mean() > 0.9


def test_a_graph_has_its_nodes_and_a_plot(diderot):
    hills = np.exp(-(distance_from((8, 16, 16)) ** 2) / 40) + 2 * np.exp(-(distance_from((24, 16, 16)) ** 2) / 40)
    outputs = ["-o", "a.extrema", "-o", "a.vtp", "--plot", "plot.png", "--persistence=10%"]
    diderot.command("extrema", diderot.image("a.nrrd", hills), *outputs)
    picture = draw(diderot, "a.extrema", "--view=front", "--radius=1", "--colormap=gray", "--range=0,2")
    assert np.array_equal(
        picture, draw(diderot, "a.vtp", "--view=front", "--radius=1", "--colormap=gray", "--range=0,2")
    )
    widths = cover(picture).sum(axis=0)
    assert widths[[4, 25, 75, 95]] == pytest.approx([8, 2, 2, 8], abs=0.7)
    assert picture[49, 95, 0] > 1.5 * picture[49, 3, 0]
    assert Image.open(diderot.folder / "plot.png").size == (1100, 500)


def test_an_image_has_its_first_row_at_the_top_and_a_bar(diderot):
    image = diderot.image("a.nrrd", np.array([[0.0, 10], [20, np.nan]]))
    picture = draw(diderot, image, "--colormap=gray")
    assert picture[[25, 25, 75], [25, 75, 25], 0].tolist() == [0, 255, 128]
    assert picture[75, 75, 3] == 0
    whole = draw(diderot, image, "--colormap=gray", "--legend=on", "--size=400x300")
    bar = next(column for column in whole[:, 320:].swapaxes(0, 1) if (column[:, 3] == 255).sum() > 150)
    levels = bar[bar[:, 3] == 255][-150:, 0]
    assert np.diff(levels).max() <= 0
    assert levels[0] - levels[-1] > 120


def test_a_field_is_drawn_in_place_of_the_file(diderot):
    image = diderot.image("a.nrrd", np.tile(np.arange(20.0) ** 2, (20, 1)).T)
    picture = draw(diderot, image, "--field", "k*|∇F|", "k=0.5", "--colormap=gray", "--range=0,20")
    assert picture[50, 12:90:5, 0] == pytest.approx(np.arange(2, 18) * 256 / 20, abs=1.5)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "needs a file"),
        (["absent.nrrd"], 1, "absent.nrrd"),
        (["absent.nrrd", "--size=0x10"], 2, "'size' expects"),
        (["absent.nrrd", "--view=0,0,0"], 2, "'view' expects"),
        (["absent.nrrd", "--range=2,1"], 2, "'range' expects"),
        (["absent.nrrd", "--colormap=jet"], 2, "aurora"),
        (["absent.nrrd", "-o", "a.jpg"], 2, ".png"),
        (["a.csv", "--color=mas"], 2, "x, y, mass; found 'mas'"),
        (["flat.nrrd"], 1, "flat.nrrd: the volume has nothing to show: all its values are 3"),
        (["line.nrrd"], 1, "2 or 3 spatial axes"),
        (["nan.csv"], 1, "nothing to draw"),
    ],
)
def test_errors_name_their_cause(diderot, arguments, status, message):
    diderot.image("flat.nrrd", np.full((5, 5, 5), 3.0))
    diderot.image("line.nrrd", np.arange(5.0))
    diderot.write("x,y,mass\n1,2,3\n", "a.csv")
    diderot.write("x,y\nnan,2\n", "nan.csv")
    assert message in diderot.command("render", *arguments, status=status).stderr
    assert not list(diderot.folder.glob("*.png"))


@pytest.mark.parametrize(
    "rows",
    ["1,2,3", "0,0,0\n0,0,0\nnan,1,1", "1e-300,0,0\n0,1e-300,0", "1e30,0,0\n-1e30,5,0\n0,0,1e30", "1e15,0\n1e15,1"],
)
def test_odd_points_still_show(diderot, rows):
    diderot.write(rows, "a.csv")
    assert cover(draw(diderot, "a.csv")).sum() > 10
    draw(diderot, "a.csv", "--legend=on", "--size=200x150", "--color=x", "--zoom=100")


# ---- From Python ----


def render(*things, **settings):
    return np.asarray(package.render(*things, **{**BARE, **settings}), dtype=int)


@in_python
@pytest.mark.parametrize("space", ["RAS", "LPS", "LAS"])
def test_a_scan_is_upright_and_faces_the_viewer(space):
    """Its nose is red, its crown green and its right ear blue; the ear shows on the viewer's left."""
    signs = np.array([1 if own == usual else -1 for own, usual in zip(space, "RAS", strict=True)])
    affine = np.diag([*signs, 1.0])
    affine[:3, 3] = -15.5 * signs
    head = package.Image(np.clip(10 - distance_from(15.5), 0, 2), affine, space)
    marks = [
        (
            package.contour(package.Image(-distance_from(15.5 + 11 * np.eye(3)[axis]), affine, space), -3),
            {"color": colour},
        )
        for axis, colour in ((1, "#f00"), (2, "#0f0"), (0, "#00f"))
    ]
    picture = render((head, {"opacity": 1, "color": "gray"}), *marks, view="front")
    nose, crown, ear = (np.array(middle_of(where(picture, channel))) for channel in range(3))
    unit = np.linalg.norm(crown - nose)
    assert [*(crown - nose) / unit, *(ear - nose) / unit] == pytest.approx([0, 1, -1, 0], abs=0.06)
    by_default = render((head, {"opacity": 1, "color": "gray"}), *marks)
    assert where(by_default, 0).sum() > 0.9 * where(picture, 0).sum()
    assert middle_of(where(by_default, 1))[1] > 25
    assert not where(render((head, {"opacity": 1, "color": "gray"}), *marks, view="left"), 2).any()


@in_python
def test_layers_in_two_spaces_meet():
    ball = -distance_from((8, 9, 16))
    ras = package.contour(package.Image(ball, np.eye(4), "RAS"), -5)
    lps = package.contour(package.Image(ball, np.diag([-1.0, -1, 1, 1]), "LPS"), -5)
    assert np.abs(cover(render(ras, lps)) - cover(render(ras))).max() < 0.3


@in_python
@pytest.mark.parametrize("water", [0, 1024])
def test_a_ct_scan_shows_bone_and_not_skin(water):
    x, y, z = np.abs(np.indices((32, 32, 32)) - 15.5)
    scan = np.select([(x < 3) & (y < 3) & (z < 12), np.maximum(x, np.maximum(y, z)) < 14], [900, 40], -1000) + water
    solid = cover(render(scan.astype(np.int16), view="front"))
    assert solid.sum(axis=0).max() / solid.sum(axis=1).max() == pytest.approx(4, rel=0.12)


@in_python
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-40, 0), (1e200, 0), (1, 1e9)])
def test_shells_are_nested_and_keep_any_unit(scale, offset):
    volume = offset + scale * (16 - distance_from(15.5))
    levels = offset + scale * np.array([4, 10])
    row = cover(render(volume, level=levels, view="top"))[50]
    assert (row > 0.9).sum() / (row > 0.05).sum() == pytest.approx(6 / 12, abs=0.04)


@in_python
def test_signed_lobes_get_opposite_colours():
    x = np.arange(32)[:, None, None] - 15.5
    picture = render(x * np.exp(-(distance_from(15.5) ** 2) / 50), view="front")
    assert middle_of(where(picture, 0))[0] == pytest.approx(-middle_of(where(picture, 2))[0], abs=2)
    assert middle_of(where(picture, 0))[0] > 15


@in_python
def test_maps_change_evenly_in_lightness():
    ramp = np.tile(np.linspace(0, 1, 256), (256, 1)).T
    for name in ("aurora", "ember"):
        light = lightness(render(ramp, colormap=name, range=(0, 1), size=256)[100, :, :3])
        assert np.diff(light[::16]).min() > 2
        assert light == pytest.approx(np.linspace(light[0], light[-1], 256), abs=4)
    signed = render(3 * ramp - 1, size=256)[100, :, :3]
    assert lightness(signed).argmax() == pytest.approx(256 / 3, abs=3)
    assert lightness(signed)[0] == pytest.approx(lightness(signed)[170], abs=3)


@in_python
def test_a_cut_is_seen_face_on_in_the_colours_of_its_values():
    cut = package.cut(np.indices((11, 11, 11))[2].astype(float), normal=(1, 1, 0))
    picture = render(cut, colormap="gray")
    height = 100 * FILL / np.sqrt(2)
    assert cover(picture).sum() == pytest.approx(100 * FILL * height, rel=0.01)
    assert picture[20:80, 50, 0] == pytest.approx(128 + 256 * (49.5 - np.arange(20, 80)) / height, abs=1.5)


@in_python
def test_creases_are_darker():
    floor = package.Mesh([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], quads=[[0, 1, 2, 3]])
    wall = package.Mesh([[-1, 1, 0], [1, 1, 0], [1, 1, 1], [-1, 1, 1]], quads=[[0, 1, 2, 3]])
    picture = render((floor, {"color": "#f00"}), (wall, {"color": "#00f"}), view=(0, -1, 1), size=300)
    rows = np.nonzero(where(picture, 2)[:, 150])[0]
    assert picture[rows[-3], 150, 2] < 0.9 * picture[rows[-40], 150, 2]


@in_python
def test_cell_colours_tetrahedra_and_vtu(tmp_path):
    meshio = pytest.importorskip("meshio")
    points = np.array([[0, 0, 0], [0, 0, 1], [0, 1, 0], [1, 0, 0], [-1, 0, 0]], float)
    colours = np.uint8([[255, 0, 0], [0, 0, 255]])
    solid = meshio.Mesh(points, [("tetra", [[0, 1, 2, 3], [0, 1, 2, 4]])], cell_data={"paint": [colours]})
    solid.write(tmp_path / "a.vtu")
    for view, side in (("front", 1), ("back", -1)):
        picture = render(tmp_path / "a.vtu", view=view)
        assert np.array_equal(picture, render(solid, view=view))
        assert cover(picture).sum() == pytest.approx((50 * FILL) ** 2, rel=0.02)
        assert middle_of(where(picture, 0))[0] == pytest.approx(side * 50 * FILL / 3, abs=1)


@in_python
def test_outputs_are_points_and_lines():
    source = """#version 2.0
        strand S(int i) { output vec2 end = [0, i]; output vec2[] line = {[0, i], [0.5, i], [1, i]};
            update { stabilize; } }
        create_collection { S(i) | i in 0..1 }"""
    outputs = package.compile(source).run()
    assert cover(render(outputs["end"], radius=3)).sum() == pytest.approx(2 * 9 * np.pi, rel=0.05)
    assert cover(render(outputs["line"], radius=2)).sum() == pytest.approx(2 * (400 * FILL + 4 * np.pi), rel=0.03)


@in_python
def test_threads_change_nothing_and_it_shows_in_a_notebook(tmp_path):
    volume = np.random.default_rng(3).random((9, 9, 9))
    scene = volume, (package.contour(volume, 0.8), {"opacity": 0.5}), package.extremum_graph(volume)
    one, three = (package.render(*scene, size=(220, 160), options={"threads": count}) for count in (1, 3))
    assert np.array_equal(one, three)
    (tmp_path / "a.png").write_bytes(one._repr_png_())
    assert np.array_equal(np.asarray(Image.open(tmp_path / "a.png")), one)


@in_python
@pytest.mark.parametrize("kind", ["max", "min"])
def test_the_persistence_plot(kind):
    """Of range 100, with pairs (0, 1) and (70, 80): the curve falls at 1 and at 10, on a logarithmic axis."""
    values = np.array([1.0, 0, 100, 70, 80])
    picture = np.asarray(package.extremum_graph(values if kind == "max" else -values, kind).plot("5%"), dtype=int)
    curve, mark = where(picture, 2)[:, :550], where(picture, 0)[150:, :550]
    columns = np.nonzero(curve.any(axis=0))[0]
    falls = np.nonzero(curve.sum(axis=0) > 20)[0]
    first, second, end = falls.min(), falls.max(), columns.max()
    assert second - first == pytest.approx(end - second, abs=4)
    assert (mark.sum(axis=0).argmax() - first) / (second - first) == pytest.approx(np.log10(5), abs=0.02)
    three, two, one = (np.nonzero(curve[:, column])[0].mean() for column in (first - 9, second - 9, end - 9))
    assert (one - three) / (one - two) == pytest.approx(np.log2(3), abs=0.03)
    dots = np.argwhere(where(picture, 2)[:, 550:])
    highest, other = (
        dots[(dots[:, 1] < 300) == (is_first == (kind == "max"))].mean(axis=0) for is_first in (True, False)
    )
    assert (other - highest)[0] / (other - highest)[1] == pytest.approx(20 / 70, abs=0.02)


@in_python
@pytest.mark.parametrize("values", [np.zeros((3, 3)), np.array([np.inf, 0, 1, -np.inf, 5])])
def test_plots_of_odd_graphs(values):
    assert where(np.asarray(package.extremum_graph(values).plot()), 2).any()
