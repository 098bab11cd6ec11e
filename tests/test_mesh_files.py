"""Meshes in files and in VTK, and the operators against VTK's own."""

import csv
import importlib

import diderot
import numpy as np
import pytest
from meshes import area, area_vectors, enclosed, is_closed, positions, sorted_rows
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.spatial import cKDTree

pytestmark = pytest.mark.unsanitized

READERS = {
    "vtp": "IOXML.vtkXMLPolyDataReader",
    "ply": "IOPLY.vtkPLYReader",
    "obj": "IOGeometry.vtkOBJReader",
    "stl": "IOGeometry.vtkSTLReader",
}
AWKWARD = 'a "b", <c> & é\nend_header'


def vtk(name):
    pytest.importorskip("vtkmodules")
    module, kind = name.split(".")
    return getattr(importlib.import_module(f"vtkmodules.vtk{module}"), kind)()


def to_numpy(array):
    return importlib.import_module("vtkmodules.util.numpy_support").vtk_to_numpy(array)


def output(name, data=None, **settings):
    algorithm = vtk(name)
    if data:
        algorithm.SetInputData(data)
    for setting, value in settings.items():
        getattr(algorithm, f"Set{setting}")(*value if isinstance(value, tuple) else (value,))
    algorithm.Update()
    assert algorithm.GetErrorCode() == 0
    return algorithm.GetOutput()


def corners_in(data, kind):
    cells = {"points": data.GetVerts, "lines": data.GetLines}.get(kind, data.GetPolys)()
    return to_numpy(cells.GetConnectivityArray())


def example(kind):
    samples = np.random.default_rng(0).random((5, 6) if kind == "lines" else (4, 5, 6))
    mesh = diderot.threshold(samples, 0.1) if kind == "quads" else diderot.contour(samples, 0.5)
    if kind == "points":
        mesh = diderot.Mesh(mesh.points.astype(float) / 3, normals=mesh.normals)
    else:
        mesh.cell_data["number"] = np.arange(len(mesh.cells), dtype=np.int16)
    mesh.point_data[AWKWARD] = np.arange(len(mesh.points)) - 2**40
    mesh.point_data["x"] = mesh.points[:, :2] * 2
    return mesh


def in_space(vectors):
    return np.pad(vectors, ((0, 0), (0, 3 - vectors.shape[1])))


def check_all_parts(data, mesh):
    assert_array_equal(to_numpy(data.GetPoints().GetData()), in_space(mesh.points))
    assert_array_equal(corners_in(data, mesh.kind), mesh.cells.ravel() if len(mesh.cells) else range(len(mesh.points)))
    if mesh.normals is not None:
        assert_array_equal(to_numpy(data.GetPointData().GetNormals()), in_space(mesh.normals))
    for ours, theirs in ((mesh.point_data, data.GetPointData()), (mesh.cell_data, data.GetCellData())):
        for name, values in ours.items():
            assert_array_equal(
                to_numpy(theirs.GetArray(name) or theirs.GetArray(name.replace("\n", " "))), values, strict=True
            )


@pytest.mark.parametrize("kind", ["points", "lines", "triangles", "quads"])
def test_vtk_gets_everything(kind, tmp_path):
    mesh = example(kind)
    mesh.save(tmp_path / "mesh.vtp")
    check_all_parts(output(READERS["vtp"], FileName=str(tmp_path / "mesh.vtp")), mesh)
    data = example(kind).to_vtk()  # which outlives its mesh
    check_all_parts(data, mesh)


@pytest.mark.parametrize("kind", ["points", "lines", "triangles", "quads"])
@pytest.mark.parametrize("extension", ["ply", "obj", "stl"])
def test_vtk_reads_the_shapes(kind, extension, tmp_path):
    mesh, path = example(kind), tmp_path / f"mesh.{extension}"
    if extension == "stl" and kind in ("points", "lines"):
        with pytest.raises(diderot.FileError, match=f"mesh.stl: .stl files cannot hold .*{kind}; use .vtp"):
            mesh.save(path)
        assert not list(tmp_path.iterdir())
        return
    mesh.save(path)
    data = output(READERS[extension], FileName=str(path))
    points, cells = to_numpy(data.GetPoints().GetData()), mesh.triangles if extension == "stl" else mesh.cells
    if kind == "points" or (kind, extension) == ("lines", "ply"):  # VTK skips a PLY file's edges
        assert_allclose(points, in_space(mesh.points), rtol=1e-7)
    else:
        assert_allclose(points[corners_in(data, kind)], in_space(mesh.points)[cells.ravel()], rtol=1e-7)
    if kind == "triangles" and extension != "stl":
        normals = to_numpy(data.GetPointData().GetNormals())
        assert_array_equal(normals[corners_in(data, kind)], mesh.normals[cells.ravel()])


@pytest.mark.parametrize("extension", READERS)
def test_vtk_reads_empty_meshes(extension, tmp_path):
    diderot.contour(np.zeros((2, 2, 2)), 1).save(tmp_path / f"empty.{extension}")
    assert output(READERS[extension], FileName=str(tmp_path / f"empty.{extension}")).GetNumberOfPoints() == 0


def test_arrays_and_edges_of_a_ply_file(tmp_path):
    mesh = example("lines")
    mesh.save(tmp_path / "mesh.ply")
    header, body = (tmp_path / "mesh.ply").read_bytes().split(b"\nend_header\n", 1)
    types = {"float": "<f4", "double": "<f8", "int": "<i4", "short": "<i2"}
    elements = {}
    for element in header.decode("ascii").split("\nelement ")[1:]:
        (name, count), *properties = (line.split() for line in element.split("\n"))
        if int(count):
            elements[name] = np.frombuffer(body, [(label, types[kind]) for _, kind, label in properties], int(count))
            body = body[elements[name].nbytes :]
    assert not body
    assert_array_equal(elements["vertex"]['a_"b",_<c>_&_%C3%A9%0Aend_header'], mesh.point_data[AWKWARD])
    assert_array_equal(elements["vertex"]["x_1"], 2 * elements["vertex"]["y"])
    assert elements["edge"].tolist() == [(*line, number) for number, line in enumerate(mesh.lines)]


@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_csv_reads_back_exactly(real, tmp_path):
    random = np.random.default_rng(0)
    points = (random.normal(size=(2000, 2)) * 10.0 ** random.integers(-25, 25, (2000, 2))).astype(real)
    points[:3] = [[0.1, -250], [np.nan, np.inf], [0, 1e-5]]
    numbers = random.integers(-(2**63), 2**63, 2000)
    diderot.Mesh(points, point_data={AWKWARD: numbers, "=1+1": numbers}).save(tmp_path / "points.csv")
    with (tmp_path / "points.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["x", "y", AWKWARD, "'=1+1"]
    assert rows[0][:2] == ["0.1", "-250"]
    assert_array_equal(np.array([row[:2] for row in rows], real), points)
    assert [int(row[2]) for row in rows] == numbers.tolist()


def test_every_solid_of_a_vtu_file(tmp_path):
    meshio = pytest.importorskip("meshio")
    # A block of 4×4×4 cubes, with points in random order. Its layers are whole, or cut into wedges or pyramids.
    count = 5**3 + 16
    numbers = np.random.default_rng(0).permutation(count)
    grid, points = numbers[: 5**3].reshape(5, 5, 5), np.empty((count, 3))
    points[grid] = positions((5, 5, 5))
    square = [(0, 0), (1, 0), (1, 1), (0, 1)]
    cubes = np.stack([grid[x : x + 4, y : y + 4, z : z + 4] for z in (0, 1) for x, y in square], -1)
    split, middles = cubes[3].reshape(-1, 8), numbers[5**3 :]
    points[middles] = points[split].mean(1)
    faces = [(0, 1, 2, 3), (4, 7, 6, 5), *((i, i + 4, (i + 1) % 4 + 4, (i + 1) % 4) for i in range(4))]
    blocks = [
        ("hexahedron", cubes[:2].reshape(-1, 8)),
        ("wedge", cubes[2][..., [0, 1, 2, 4, 5, 6, 0, 2, 3, 4, 6, 7]].reshape(-1, 6)),
        ("pyramid", np.concatenate([np.column_stack([split[:, face], middles]) for face in faces])),
        ("line", np.array([[0, 1]])),
    ]
    shapes = [np.full(len(cells), cells.shape[1]) for _, cells in blocks]
    data = {"f": np.linalg.norm(points - 2.1, axis=1), "z": points[:, 2]}
    meshio.write_points_cells(tmp_path / "block.vtu", points, blocks, data, {"corners": shapes})

    solid = diderot.load_mesh(tmp_path / "block.vtu")
    volumes = np.abs(np.linalg.det(np.diff(solid.points[solid.tetrahedra], axis=1))) / 6
    assert [volumes[solid.cell_data["corners"] == n].sum() for n in (8, 6, 5)] == pytest.approx([32, 16, 16])
    assert area(diderot.threshold(solid, values="z")) == pytest.approx(6 * 16)
    assert is_closed(diderot.contour(tmp_path / "block.vtu", 1.6, values="f"))
    assert area(diderot.cut(meshio.read(tmp_path / "block.vtu"), (0, 1, 0), (0, 1.3, 0))) == pytest.approx(16)

    grid = solid.to_vtk()
    grid.GetPointData().SetActiveScalars("f")
    theirs = output("FiltersCore.vtkContourGrid", grid, Value=(0, 1.6))
    assert_allclose(sorted_rows(diderot.contour(solid, 1.6, values="f").points), sorted_rows(points_of(theirs)))

    (tmp_path / "damaged.vtu").write_bytes((tmp_path / "block.vtu").read_bytes()[:500])
    for name in ("damaged.vtu", "missing.vtu"):
        with pytest.raises(diderot.FileError, match=f"{name}: cannot read a mesh"):
            diderot.contour(tmp_path / name, 0)


def points_of(data):
    return to_numpy(data.GetPoints().GetData())


@pytest.fixture(scope="module")
def volume():
    samples = np.pad(ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(40, 37, 33)), 1.2), 1)
    image = vtk("CommonDataModel.vtkImageData")
    image.SetDimensions(samples.shape)
    support = importlib.import_module("vtkmodules.util.numpy_support")
    image.GetPointData().SetScalars(support.numpy_to_vtk(samples.ravel("F"), deep=True))
    return np.asfortranarray(samples), image


def matched(ours, theirs):
    """The number of VTK's point for each of ours."""
    distances, numbers = cKDTree(points_of(theirs)).query(ours.points)
    assert len(ours.points) == theirs.GetNumberOfPoints()
    assert distances.max() < 1e-5
    return numbers


def test_contour_against_flying_edges(volume):
    ours, theirs = diderot.contour(volume[0], 0.05), output("FiltersCore.vtkFlyingEdges3D", volume[1], Value=(0, 0.05))
    normals = to_numpy(theirs.GetPointData().GetNormals())[matched(ours, theirs)]
    assert_allclose(ours.normals, normals, atol=1e-3)
    their_mesh = diderot.Mesh(points_of(theirs), corners_in(theirs, "triangles").reshape(-1, 3))
    assert len(ours.triangles) == len(their_mesh.triangles)
    assert area(ours) == pytest.approx(area(their_mesh), rel=2e-3)
    assert enclosed(ours) == pytest.approx(enclosed(their_mesh), rel=0.02)


def test_cut_against_vtk(volume):
    plane = vtk("CommonDataModel.vtkPlane")
    plane.SetOrigin(20.01, 18, 17)
    plane.SetNormal(0.3, 0.5, 0.8)
    ours = diderot.cut(volume[0], plane.GetNormal(), plane.GetOrigin())
    theirs = output("FiltersCore.vtkFlyingEdgesPlaneCutter", volume[1], Plane=plane)
    values = to_numpy(theirs.GetPointData().GetScalars())[matched(ours, theirs)]
    assert_allclose(ours.point_data["value"], values, atol=1e-6)
    their_areas = area_vectors(points_of(theirs), corners_in(theirs, "triangles").reshape(-1, 3))
    assert area(ours) == pytest.approx(np.linalg.norm(their_areas, axis=1).sum(), rel=1e-6)


def test_threshold_against_vtk(volume):
    ours = diderot.threshold(volume[0], -0.05, 0.2)
    theirs = output("FiltersCore.vtkThreshold", volume[1], LowerThreshold=-0.05, UpperThreshold=0.2)
    firsts = to_numpy(theirs.GetCells().GetConnectivityArray())[::8]
    assert_array_equal(ours.selected, points_of(theirs)[firsts])
    surface = output("FiltersGeometry.vtkGeometryFilter", theirs)
    faces = points_of(surface)[corners_in(surface, "quads").reshape(-1, 4)]
    assert_array_equal(sorted_rows(ours.points[ours.quads].mean(1)), sorted_rows(faces.mean(1)))
