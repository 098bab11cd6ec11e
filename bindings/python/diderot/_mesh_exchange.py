"""Meshes to VTK, and from meshio."""

import importlib
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import FileError, InputError
from ._limits import require_no_limits
from ._mesh import Mesh, read_mesh


def _optional(module: str, package: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"{purpose} needs the package {package}: pip install {package}") from error


def to_vtk(mesh: Mesh) -> Any:
    model = _optional("vtkmodules.vtkCommonDataModel", "vtk", "to_vtk")
    core = importlib.import_module("vtkmodules.vtkCommonCore")
    support = importlib.import_module("vtkmodules.util.numpy_support")

    def shared(values: NDArray[Any], name: str = "") -> Any:
        array = support.numpy_to_vtk(values.reshape(len(values), int(np.prod(values.shape[1:]))))
        array.SetName(name)
        return array

    def in_space(vectors: NDArray[Any]) -> NDArray[Any]:
        return vectors if vectors.shape[1] == 3 else np.pad(vectors, ((0, 0), (0, 1)))

    rows = np.arange(len(mesh.points))[:, None] if mesh.kind == "points" else mesh.cells
    offsets = np.arange(0, rows.size + 1, rows.shape[1])
    cells = model.vtkCellArray()
    cells.SetData(
        *(support.numpy_to_vtkIdTypeArray(ids.astype(np.int64), deep=True) for ids in (offsets, rows.ravel()))
    )
    if mesh.kind == "tetrahedra":
        result = model.vtkUnstructuredGrid()
        result.SetCells(model.VTK_TETRA, cells)
    else:
        result = model.vtkPolyData()
        {"points": result.SetVerts, "lines": result.SetLines}.get(mesh.kind, result.SetPolys)(cells)
    points = core.vtkPoints()
    points.SetData(shared(in_space(mesh.points), "Points"))
    result.SetPoints(points)
    for ours, theirs in ((mesh.point_data, result.GetPointData()), (mesh.cell_data, result.GetCellData())):
        for index, (name, values) in enumerate(ours.items()):
            (theirs.SetScalars if index == 0 and values.ndim == 1 else theirs.AddArray)(shared(values, name))
    if mesh.normals is not None:
        result.GetPointData().SetNormals(shared(in_space(mesh.normals), "Normals"))
    return result


# The faces of each solid, in VTK's order of corners. Cells of higher order start with these corners.
_FACES: dict[str, list[Any]] = {
    "tetra": [(1, 2, 3), (0, 2, 3), (0, 1, 3), (0, 1, 2)],
    "pyramid": [(0, 1, 2, 3), *((i, (i + 1) % 4, 4) for i in range(4))],
    "wedge": [(0, 1, 2), (3, 4, 5), *((i, (i + 1) % 3, (i + 1) % 3 + 3, i + 3) for i in range(3))],
    "hexahedron": [(0, 1, 2, 3), (4, 5, 6, 7), *((i, (i + 1) % 4, (i + 1) % 4 + 4, i + 4) for i in range(4))],
}
_POLYGONS = {"triangle": 3, "quad": 4}

Pieces = list[tuple[NDArray[Any], NDArray[np.intp]]]
"""Simplices, each with the row of the cell that it is part of."""


def _split_polygons(polygons: NDArray[Any]) -> Pieces:
    """Fans from the least corner, so that two solids split the face between them alike."""
    count, corners = polygons.shape
    turned = np.take_along_axis(polygons, (polygons.argmin(1)[:, None] + np.arange(corners)) % corners, 1)
    return [(turned[:, [0, last - 1, last]], np.arange(count)) for last in range(2, corners)]


def _split_solids(solids: NDArray[Any], faces: list[Any]) -> Pieces:
    """Cones from the least corner over the faces that lack it."""
    apex = solids[:, : 1 + max(map(max, faces))].min(1)
    pieces = []
    for face in faces:
        (rows,) = np.nonzero((solids[:, face] != apex[:, None]).all(1))
        pieces += [(np.column_stack([apex[rows], base]), rows) for base, _ in _split_polygons(solids[rows][:, face])]
    return pieces


def _split(shape: str, cells: NDArray[Any]) -> Pieces:
    if shape in ("tetra", "triangle"):
        return [(cells[:, : 4 if shape == "tetra" else 3], np.arange(len(cells)))]
    if shape in _POLYGONS or shape == "polygon":
        return _split_polygons(cells[:, : _POLYGONS.get(shape)])
    if shape in _FACES:
        return _split_solids(cells, _FACES[shape])
    raise InputError(f"cells of the type {shape} cannot be split into tetrahedra or triangles")


def from_meshio(source: Any) -> Mesh:
    """Keeps the cells of the highest dimension, as tetrahedra or triangles."""
    dim = max((block.dim for block in source.cells), default=0)
    if dim < 2:
        return Mesh(source.points, point_data=source.point_data)
    pieces = [
        (index, simplices, rows)
        for index, block in enumerate(source.cells)
        if block.dim == dim
        for simplices, rows in _split(block.type.rstrip("0123456789"), block.data)
    ]
    cell_data = {
        name: np.concatenate([np.asarray(blocks[index])[rows] for index, _, rows in pieces])
        for name, blocks in source.cell_data.items()
    }
    cells: dict[str, Any] = {"tetrahedra" if dim == 3 else "triangles": np.concatenate([piece[1] for piece in pieces])}
    return Mesh(source.points, **cells, point_data=source.point_data, cell_data=cell_data)


def load_mesh(path: str | os.PathLike[str]) -> Mesh:
    """Reads what `Mesh.save` writes; or through meshio, .vtu and more, whose cells become tetrahedra or triangles."""
    name = os.fspath(path)
    if name.lower().endswith((".vtp", ".ply", ".obj", ".stl", ".csv")):
        return read_mesh(name)
    require_no_limits(name, "meshio")
    meshio = _optional("meshio", "meshio", "reading a mesh")
    problem: Exception = ValueError("its extension names no format of meshes")
    # meshio.read would print a failure and end the process.
    for extension, formats in meshio.extension_to_filetypes.items():
        for known in formats if name.lower().endswith(extension) else ():
            try:
                source = getattr(meshio, known.split("-")[0]).read(name)
            except Exception as error:
                problem = error
            else:
                return from_meshio(source)
    raise FileError(f"{name}: cannot read a mesh: {str(problem) or 'the file is damaged'}") from problem
