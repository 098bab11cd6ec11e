"""Operators take each other's results, and tables whose columns have names."""

import io

import diderot as dd
import numpy as np
import pytest
from numpy.testing import assert_allclose

# Two points a unit apart, and one far away.
TABLES = {
    "in order": "x,y,z\n0,1,2\n1,1,2\n9,8,7\n",
    "reversed": "z,y,x\n2,1,0\n2,1,1\n7,8,9\n",
    "a catalogue": "id;X (kpc);Y (kpc);Z (kpc);mass\n100;0;1;2;5\n200;1;1;2;70\n300;9;8;7;5\n",
    "other names": "a,b,c\n0,1,2\n1,1,2\n9,8,7\n",
    "no names": "0 1 2\n1 1 2\n9 8 7\n",
}
# The unit square in z = 0, with heat = x and cold = -y.
SQUARE = """ply
format ascii 1.0
element vertex 4
property float x
property float y
property float z
property float heat
property float cold
element face 2
property list uchar int vertex_indices
end_header
0 0 0 0 0
1 0 0 1 0
1 1 0 1 -1
0 1 0 0 -1
3 0 1 2
3 0 2 3
"""


def rows(diderot, *arguments):
    return np.genfromtxt(io.StringIO(diderot.command(*arguments, "-o", "-").stdout), delimiter=",", names=True)


@pytest.fixture
def square(diderot):
    return diderot.write(SQUARE, "square.ply")


@pytest.mark.parametrize("table", TABLES)
def test_coordinates_go_by_name(diderot, table):
    name = diderot.write(TABLES[table], "points.csv")
    assert rows(diderot, "halos", "-b", 1.5, name).tolist() == [(0.5, 1, 2, 0, 2), (9, 8, 7, 2, 1)]
    queries = diderot.write("y,z,x\n8,7,6\n", "queries.csv")
    assert rows(diderot, "nearest", name, "--to", queries).tolist() == (0, 2, 3)


def test_columns_that_are_left_out_are_told_of(diderot):
    name = diderot.write("id,x,y\n1,0,0\n5,1,0\n", "points.csv")
    told = diderot.command("halos", "-b", 1, name, "-o", "halos.csv").stderr
    assert "the points are the columns x and y" in told
    assert "halos.csv: 1 halo\n" in told


def test_saved_vectors_of_four_components_stay_whole(diderot):
    name = diderot.write("x,y,z,w\n0,0,0,0\n0,0,0,3\n", "points.csv")
    assert rows(diderot, "nearest", "-k", 2, name)["distance"].tolist() == [0, 3, 0, 3]


def test_operators_take_a_mesh(diderot, square):
    line = rows(diderot, "contour", "--level", 0.25, "--values", "heat", square)
    assert_allclose(sorted(line[["x", "y", "cold"]].tolist()), [(0.25, y, -y) for y in (0, 0.25, 1)])
    line = rows(diderot, "cut", "--normal", "0,1,0", square)
    assert_allclose(sorted(line[["y", "heat"]].tolist()), [(0.5, 0), (0.5, 0.5), (0.5, 1)])
    assert "4 points, 2 triangles" in diderot.command("threshold", "--high", 0, "--values", "cold", square).stderr
    assert rows(diderot, "halos", "-b", 1, square).tolist() == (0.5, 0.5, 0, 0, 4)


def test_info_on_a_mesh(diderot, square):
    shown = diderot.command("info", square).stdout
    for line in ("points:     4\n", "2 triangles\n", "y:          0 to 1\n", "on points:  cold, -1 to 0\n"):
        assert line in shown


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("contour --level 1", "choose one of the mesh's arrays"),
        ("threshold --low 1 --values hot", "has no array 'hot'"),
        ("contour --field F", "'--field' is for images"),
        ("cut --surface F", "'--surface' is for images"),
        ("cut --normal 1,0,0 --carry g=F", "needs an image"),
        ("cut --normal 1,0,0 --space=LPS", "'--space' turns images"),
    ],
)
def test_mistakes_with_a_mesh(diderot, square, words, message):
    assert message in diderot.command(*words.split(), square, status=2).stderr


def test_empty_results(diderot):
    np.save(diderot.folder / "zero.npy", np.zeros((3, 3, 3)))
    assert "glyphs.ply is empty" in diderot.command("glyphs", "zero.npy").stderr
    diderot.command("contour", "--level", 1, "zero.npy", "-o", "none.obj")
    assert "points:     0" in diderot.command("info", "none.obj").stdout


def test_selected_cells_are_headed_as_indices(diderot):
    np.save(diderot.folder / "ramp.npy", np.indices((4, 2, 2))[0])
    diderot.command("threshold", "--low", 2, "ramp.npy", "--cells", "cells.csv")
    assert (diderot.folder / "cells.csv").read_text() == "i,j,k\n2,0,0\n"


@pytest.mark.unsanitized
def test_python_takes_points_from_files_and_meshes(tmp_path):
    path = tmp_path / "points.csv"
    path.write_text(TABLES["a catalogue"])
    found = dd.halos(path, 1.5)
    assert found.points.tolist() == [[0.5, 1, 2], [9, 8, 7]]
    distances, ids = dd.KDTree(found).nearest(str(path))
    assert (distances.tolist(), ids.tolist()) == ([0.5, 0.5, 0], [0, 0, 1])


@pytest.mark.unsanitized
def test_python_names_the_argument_at_fault():
    with pytest.raises(dd.ArgumentError, match="`bins` is a whole number"):
        dd.histogram(np.ones(3), bins=[0, 1, 2])
