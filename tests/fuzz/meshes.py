"""Small meshes of each format."""

import struct

import numpy as np

from .runner import Target
from .seeding import LIMITS, TABLE_WORDS, VTK_WORDS, vtk_xml_files

POINTS = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 1]], "<f4")


def ply_seeds(_):
    def properties(kind, names):
        return "".join(f"property {kind} {name}\n" for name in names.split())

    vertices = "comment SPACE=LPS\nelement vertex 4\n" + properties("float", "x y z")
    faces = "element face 1\nproperty list uchar int vertex_indices\nproperty short part\nend_header\n"
    for order, name in [("<", "little"), (">", "big")]:
        data = POINTS.astype(f"{order}f4").tobytes() + struct.pack(f"{order}B4ih", 4, 0, 1, 2, 3, 7)
        yield f"ply\nformat binary_{name}_endian 1.0\n{vertices}{faces}".encode() + data
    text = f"ply\nformat ascii 1.0\n{vertices}"
    more = properties("double", "nx ny nz v_0 v_1") + properties("uchar", "red green blue")
    yield (text + more + faces + "0 1 2 0 0 1 4 5 6 7 8\n" * 4 + "5 0 1 2 3 1 7\n").encode()
    edges = "element edge 1\n" + properties("int", "vertex1 vertex2 w") + "element x 1\nproperty list int float l\n"
    yield (text + edges + "end_header\n" + "0 1 2\n" * 4 + "0 3 9\n2 1 1\n").encode()


def obj_seeds(_):
    points = "# SPACE=RAS\n" + "".join(f"v {x} {y} {z}\n" for x, y, z in POINTS)
    yield (points + "vn 0 0 1\n" * 4 + "vt 0 0\ng part\nf 1//1 2//2 3/1/3\n").encode()
    yield from ((points + cells).encode() for cells in ("f -1 -2 -3 -4\n", "l 1 2 3\n"))


def stl_seeds(_):
    corners = "".join(f"vertex {x} {y} {z}\n" for x, y, z in POINTS[:3])
    yield f"solid SPACE=LPS\nfacet normal 0 0 1\nouter loop\n{corners}endloop\nendfacet\nendsolid\n".encode()
    yield b"solid".ljust(80) + struct.pack("<I", 2) + (POINTS.tobytes() + bytes(2)) * 2


def vtk_seeds(_):
    def cells(corners, ends):
        return [("connectivity", np.array(corners, "<i4")), ("offsets", np.array(ends, "<i8"))]

    data = '<PointData Normals="n">{}</PointData><CellData>{}</CellData><Points>{}</Points>'
    arrays = [("n", POINTS), ("c", np.arange(6, dtype="u1").reshape(3, 2)), ("p", POINTS)]
    piece = '<Piece NumberOfPoints="4" NumberOfLines="1" NumberOfPolys="1" NumberOfStrips="1">'
    body = piece + data + "<Lines>{}{}</Lines><Polys>{}{}</Polys><Strips>{}{}</Strips></Piece>"
    yield from vtk_xml_files("PolyData", body, arrays + cells([0, 1, 2, 3], [4]) * 3)
    body = '<Piece NumberOfPoints="4" NumberOfCells="3">' + data + "<Cells>{}{}{}</Cells></Piece>"
    types = ("types", np.array([10, 5, 1], "u1"))
    yield from vtk_xml_files("UnstructuredGrid", body, [*arrays, *cells([0, 1, 2, 3] * 2, [4, 7, 8]), types])


def csv_seeds(_):
    yield from (b"0,1\n2,3\n", b"x,y,z,w\n0,1,2,3\n", b'name;"Points:0";Points:1;v_0;v_1\nabc;1;2;3;4\n')
    yield b",x (mm),y (mm),z (mm),nx,ny,nz,red,green,blue\n0,1,2,3,0,0,1,4,5,6\n"


def target(seeds, words):
    return Target(seeds, words, quick_runs=500)


READERS = {
    "ply": target(ply_seeds, [*LIMITS, "uint", "long", "ulong", "int8", "float64", "list ", "obj_info", "\r\n"]),
    "obj": target(obj_seeds, [*LIMITS, "//", "\\\n"]),
    "stl": target(stl_seeds, LIMITS),
    "vtk": target(vtk_seeds, [*VTK_WORDS, ' NumberOfVerts="1"']),
    "csv": target(csv_seeds, [*TABLE_WORDS, "kind,number,"]),
}
