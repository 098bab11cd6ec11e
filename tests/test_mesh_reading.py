"""Reading meshes: our own files, those of VTK and meshio, and damaged ones."""

import struct

import diderot as package
import numpy as np
import pytest
from test_mesh_files import example, vtk

CORNERS = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0.5, 2, 0.25]])
in_python = pytest.mark.unsanitized


def corners_of(mesh):
    return mesh.points[mesh.triangles]


@in_python
@pytest.mark.parametrize("extension", ["vtp", "ply", "obj"])
@pytest.mark.parametrize("kind", ["points", "lines", "triangles", "quads"])
def test_our_own(kind, extension, tmp_path):
    mesh = example(kind)
    mesh.save(tmp_path / f"a.{extension}")
    read = package.load_mesh(tmp_path / f"a.{extension}")
    assert read.kind == kind
    assert np.array_equal(read.cells, mesh.cells)
    dim = mesh.points.shape[1]
    assert np.array_equal(read.points[:, :dim].astype(mesh.points.dtype), mesh.points)
    if mesh.normals is not None:
        assert np.array_equal(read.normals[:, :dim].astype(mesh.points.dtype), mesh.normals)
    for ours, theirs in [(mesh.point_data, read.point_data), (mesh.cell_data, read.cell_data)] * (extension != "obj"):
        assert [values.ravel().tolist() for values in theirs.values()] == [v.ravel().tolist() for v in ours.values()]


@in_python
def test_stl_and_csv(tmp_path):
    data = {'a "b", c': np.arange(5.0), "wind": np.arange(10.0).reshape(5, 2)}
    mesh = package.Mesh(CORNERS, [[0, 1, 2], [2, 4, 3]], normals=CORNERS[::-1], point_data=data)
    mesh.save(tmp_path / "a.stl")
    assert np.array_equal(corners_of(package.load_mesh(tmp_path / "a.stl")), corners_of(mesh))
    mesh.save(tmp_path / "a.csv")
    read = package.load_mesh(tmp_path / "a.csv")
    assert np.array_equal(read.points, CORNERS)
    assert np.array_equal(read.normals, CORNERS[::-1])
    assert {name: values.tolist() for name, values in read.point_data.items()} == {
        n: v.tolist() for n, v in data.items()
    }


@in_python
@pytest.mark.parametrize(
    ("writer", "extension", "modes"),
    [
        ("IOXML.vtkXMLPolyDataWriter", "vtp", ""),
        ("IOXML.vtkXMLPolyDataWriter", "vtp", "DataModeToAscii"),
        ("IOXML.vtkXMLPolyDataWriter", "vtp", "DataModeToBinary ByteOrderToBigEndian CompressorTypeToNone"),
        ("IOPLY.vtkPLYWriter", "ply", "FileTypeToASCII"),
        ("IOPLY.vtkPLYWriter", "ply", "DataByteOrderToBigEndian"),
        ("IOGeometry.vtkSTLWriter", "stl", "FileTypeToASCII"),
        ("IOGeometry.vtkSTLWriter", "stl", "FileTypeToBinary"),
        ("IOGeometry.vtkOBJWriter", "obj", ""),
    ],
)
def test_those_of_vtk(writer, extension, modes, tmp_path):
    from vtkmodules.util.numpy_support import vtk_to_numpy

    source, writer = vtk("FiltersSources.vtkSphereSource"), vtk(writer)
    writer.SetInputConnection(source.GetOutputPort())
    writer.SetFileName(str(tmp_path / f"a.{extension}"))
    for mode in modes.split():
        getattr(writer, f"Set{mode}")()
    writer.Write()
    sphere = source.GetOutput()
    expected = vtk_to_numpy(sphere.GetPoints().GetData())[vtk_to_numpy(sphere.GetPolys().GetConnectivityArray())]
    read = package.load_mesh(tmp_path / f"a.{extension}")
    np.testing.assert_allclose(corners_of(read).reshape(-1, 3), expected, atol=1e-6)
    if extension != "stl":
        np.testing.assert_allclose(read.normals, 2 * read.points, atol=1e-5)


@in_python
def test_strips_keep_their_winding(tmp_path):
    source, strips, writer = map(
        vtk, ["FiltersSources.vtkSphereSource", "FiltersCore.vtkStripper", "IOXML.vtkXMLPolyDataWriter"]
    )
    strips.SetInputConnection(source.GetOutputPort())
    writer.SetInputConnection(strips.GetOutputPort())
    writer.SetFileName(str(tmp_path / "a.vtp"))
    writer.Write()
    volumes = np.linalg.det(corners_of(package.load_mesh(tmp_path / "a.vtp")))
    assert len(volumes) == source.GetOutput().GetNumberOfPolys()
    assert volumes.min() > 0


@in_python
@pytest.mark.parametrize("name", ["a.ply", "a.obj"])
def test_mixed_polygons_of_meshio(name, tmp_path):
    meshio = pytest.importorskip("meshio")
    cells = [("triangle", np.int32([[3, 2, 4]])), ("quad", np.int32([[0, 1, 2, 3]]))]
    meshio.Mesh(CORNERS, cells).write(tmp_path / name)
    assert package.load_mesh(tmp_path / name).triangles.tolist() == [[3, 2, 4], [0, 1, 2], [0, 2, 3]]


@in_python
def test_a_spreadsheet_of_points(tmp_path):
    (tmp_path / "a.csv").write_text(
        "\ufeffMy survey\r\n;name;Y (mm);X (mm);mass\r\n0;first;1;2;3\r\n1;second;4;5;6\r\n"
    )
    read = package.load_mesh(tmp_path / "a.csv")
    assert (read.points.tolist(), read.point_data["mass"].tolist()) == ([[2, 1], [5, 4]], [3, 6])


PLY = """ply
format ascii 1.0
element vertex 4
property float x
property float y
property float z
element face 2
property list uchar int vertex_indices
property int part
end_header
0 0 0
1 0 0
1 1 0
0 1 1
4 0 1 2 3 7
3 0 1 3 8
"""
VTP = """<VTKFile type="PolyData"><PolyData><Piece NumberOfPoints="3" NumberOfPolys="1">
<Points><DataArray type="Float32" NumberOfComponents="3">0 0 0 1 0 0 0 1 1</DataArray></Points>
<Polys><DataArray type="Int32" Name="connectivity">0 1 2</DataArray><DataArray type="Int32" Name="offsets">3</DataArray>
</Polys></Piece></PolyData></VTKFile>"""
OBJ = "v 0 0 0\nv 1 0 0\nv 0 1 1\nf 1/1 -2 3\n"
STL = "solid a\nfacet normal 0 0 0\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 1\nendloop\nendfacet\nendsolid\n"


@in_python
def test_pieces_of_a_cell_keep_its_values(tmp_path):
    (tmp_path / "a.ply").write_text(PLY)
    assert package.load_mesh(tmp_path / "a.ply").cell_data["part"].tolist() == [7, 7, 8]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ply", PLY.replace("0 1 3 8", "0 1 4 8"), "cell 2 has a corner that is none of the 4 points"),
        ("a.ply", PLY.replace("1 1 0", "1 1"), "line 13: the line has too few numbers"),
        ("a.ply", PLY.replace("1 1 0", "1 1,5 0"), "line 13: expected a number"),
        ("a.ply", PLY.replace("vertex 4", "vertex 4000000000000"), "cannot hold 4000000000000 rows"),
        ("a.ply", PLY.replace("face 2", "face 1"), "line 16: there are more rows"),
        ("a.ply", PLY.replace("float y", "real y"), "line 5: expected a type"),
        ("a.ply", PLY.replace("3 0 1 3", "-3 0 1 3"), "cannot have -3 items"),
        ("a.ply", PLY[:60], "line 5"),
        ("a.ply", PLY.replace("face 2", "face\0 2"), "line 7: the header holds a control character"),
        ("a.ply", PLY.replace("vertex_indices", "corners"), "faces need one list named vertex_indices"),
        ("a.ply", PLY.replace("face 2", "edge 2"), "edges need the properties vertex1 and vertex2"),
        ("a.ply", PLY.replace("face 2", "tristrips 2"), "cannot read triangle strips"),
        ("a.obj", OBJ.replace("-2", "-4"), "cell 1 has a corner"),
        ("a.obj", OBJ.replace("v 1 0 0", "v 1 0"), "line 2: expected three numbers"),
        ("a.stl", STL.replace("endsolid", ""), "truncated"),
        ("a.stl", STL.replace("vertex 1 0 0\n", ""), "line 6: a facet needs three points"),
        ("a.stl", bytes(80) + struct.pack("<I", 2**32 - 1), "truncated"),
        ("a.vtp", VTP.replace(">3<", ">300000000<"), "truncated"),
        ("a.vtp", VTP.replace("0 1 2", "0 1 3"), "cell 1 has a corner"),
        ("a.vtp", VTP.replace('Points="3"', 'Points="-3"'), "NumberOfPoints"),
        ("a.vtp", VTP.replace("offsets", "ends"), "lacks its array of offsets"),
        ("a.csv", "a,b,c\n1,2,3\n", "columns named x, y"),
        ("a.csv", "x,y,z\n1,2\n", "3 names"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_damage_is_named(diderot, name, content, message):
    (diderot.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    errors = diderot.command("render", name, status=1).stderr
    assert f"{name}: " in errors
    assert message in errors


@pytest.mark.parametrize("rounds", [5, pytest.param(250, marks=pytest.mark.slow)])
@pytest.mark.parametrize("extension", ["ply", "vtp", "obj", "stl", "csv"])
def test_random_damage_never_crashes(diderot, extension, rounds):
    volume = diderot.image("a.nrrd", np.random.default_rng(1).random((2, 3, 2)))
    diderot.command("cut", volume, "--normal=1,2,3", "-o", f"a.{extension}")
    text = {"ply": PLY, "vtp": VTP, "obj": OBJ, "stl": STL, "csv": "x;y\n1;2\n3;5\n"}[extension]
    wholes, random = [(diderot.folder / f"a.{extension}").read_bytes(), text.encode()], np.random.default_rng(2)
    for attempt in range(rounds):
        content = bytearray(wholes[attempt % 2])
        for place in random.integers(len(content), size=2 * (attempt > 1)):
            content[place] = random.choice([*b"0919-e. \n", 0, 255, 127])
        (diderot.folder / f"b.{extension}").write_bytes(content)
        diderot.command("render", f"b.{extension}", "--size=32", status=None if attempt > 1 else 0)
