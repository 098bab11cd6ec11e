"""Meshes: points, cells of one kind, and named arrays on both."""

import os
from collections.abc import Iterator, Mapping, MutableMapping
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, as_numpy
from ._errors import ArgumentError
from ._library import STATUS, Functions, Handle, decode, encode

_c = Functions(
    mesh_new=(STATUS, c_void_p, c_int, c_void_p, c_void_p),
    mesh_points=(c_void_p, c_void_p),
    mesh_cell_kind=(c_int, c_void_p),
    mesh_cells=(c_void_p, c_void_p),
    mesh_normals=(c_void_p, c_void_p),
    mesh_set_normals=(STATUS, c_void_p, c_void_p),
    mesh_set_data=(STATUS, c_void_p, c_int, c_char_p, c_void_p),
    mesh_data=(c_void_p, c_void_p, c_int, c_char_p),
    mesh_data_count=(c_size_t, c_void_p, c_int),
    mesh_data_name=(c_char_p, c_void_p, c_int, c_size_t),
    mesh_load=(STATUS, c_char_p, c_void_p),
    mesh_save=(STATUS, c_void_p, c_char_p),
    mesh_free=(None, c_void_p),
)

# In the order of diderot_cell_kind.
KINDS = ("points", "lines", "triangles", "quads", "tetrahedra")

AnyMesh = TypeVar("AnyMesh", bound="Mesh")


def new_handle() -> Handle:
    """For a C function to store a mesh in."""
    return Handle(_c.mesh_free)


def read_mesh(path: str) -> "Mesh":
    """From one of the formats that the engine reads."""
    handle = new_handle()
    _c.mesh_load(encode(path), handle.out)
    return Mesh._from_handle(handle)


class _Data(MutableMapping[str, NDArray[Any]]):
    """The named arrays on a mesh's points or cells."""

    def __init__(self, handle: Handle, part: int) -> None:
        self._handle, self._part = handle, part

    def __getitem__(self, name: str) -> NDArray[Any]:
        address = _c.mesh_data(self._handle, self._part, encode(name)) if isinstance(name, str) else None
        if not address:
            raise KeyError(f"the mesh has no array {name!r}, only {list(self)}")
        return Array.retain(address).numpy()

    def __setitem__(self, name: str, values: Any) -> None:
        _c.mesh_set_data(self._handle, self._part, encode(name), Array.wrap(values))

    def __delitem__(self, name: str) -> None:
        self[name]
        _c.mesh_set_data(self._handle, self._part, encode(name), None)

    def __iter__(self) -> Iterator[str]:
        return iter([decode(_c.mesh_data_name(self._handle, self._part, index)) for index in range(len(self))])

    def __len__(self) -> int:
        return int(_c.mesh_data_count(self._handle, self._part))

    def __repr__(self) -> str:
        return repr(dict(self))


class Mesh:
    """Points in world space, with cells of one kind or none.

    Each cell is a row of point numbers. `point_data` and `cell_data` hold named arrays, and may be changed.
    """

    def __init__(
        self,
        points: Any,
        triangles: Any = None,
        *,
        lines: Any = None,
        quads: Any = None,
        tetrahedra: Any = None,
        normals: Any = None,
        point_data: Mapping[str, Any] | None = None,
        cell_data: Mapping[str, Any] | None = None,
    ) -> None:
        given = [
            (kind, cells) for kind, cells in enumerate((lines, triangles, quads, tetrahedra), 1) if cells is not None
        ]
        if len(given) > 1:
            raise ArgumentError(f"a mesh has cells of one kind, found {' and '.join(KINDS[kind] for kind, _ in given)}")
        # The cells are checked once, so the mesh has a copy that nobody can change.
        kind, cells = (given[0][0], Array.wrap(as_numpy(given[0][1]).copy())) if given else (0, None)
        self._handle = new_handle()
        _c.mesh_new(Array.wrap(points), kind, cells, self._handle.out)
        self.normals = normals
        self.point_data.update(point_data or {})
        self.cell_data.update(cell_data or {})

    @classmethod
    def _from_handle(cls: type[AnyMesh], handle: Handle) -> AnyMesh:
        mesh = cls.__new__(cls)
        mesh._handle = handle
        return mesh

    @property
    def points(self) -> NDArray[Any]:
        return Array.retain(_c.mesh_points(self._handle)).numpy()

    @property
    def normals(self) -> NDArray[Any] | None:
        address = _c.mesh_normals(self._handle)
        return Array.retain(address).numpy() if address else None

    @normals.setter
    def normals(self, normals: Any) -> None:
        _c.mesh_set_normals(self._handle, None if normals is None else Array.wrap(normals))

    @property
    def kind(self) -> str:
        """Of the cells: "lines", "triangles", "quads" or "tetrahedra"; or "points" if there are none."""
        return KINDS[int(_c.mesh_cell_kind(self._handle))]

    @property
    def cells(self) -> NDArray[np.int32]:
        """Read-only, of whatever kind."""
        address = _c.mesh_cells(self._handle)
        cells = Array.retain(address).numpy() if address else np.empty((0, 1), np.int32)
        cells.flags.writeable = False
        return cells

    def _cells_of(self, kind: str, corners: int) -> NDArray[np.int32]:
        return self.cells if self.kind == kind else np.empty((0, corners), np.int32)

    @property
    def lines(self) -> NDArray[np.int32]:
        return self._cells_of("lines", 2)

    @property
    def triangles(self) -> NDArray[np.int32]:
        """Quads are split in two."""
        if self.kind == "quads":
            return self.cells[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
        return self._cells_of("triangles", 3)

    @property
    def quads(self) -> NDArray[np.int32]:
        return self._cells_of("quads", 4)

    @property
    def tetrahedra(self) -> NDArray[np.int32]:
        return self._cells_of("tetrahedra", 4)

    @property
    def point_data(self) -> MutableMapping[str, NDArray[Any]]:
        return _Data(self._handle, 0)

    @property
    def cell_data(self) -> MutableMapping[str, NDArray[Any]]:
        return _Data(self._handle, 1)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a .vtp, .ply, .obj, .stl or .csv file."""
        _c.mesh_save(self._handle, encode(path))

    def to_vtk(self) -> Any:
        """A vtkPolyData, or for tetrahedra a vtkUnstructuredGrid, that shares the points and the named arrays."""
        from ._mesh_exchange import to_vtk

        return to_vtk(self)

    def __getstate__(self) -> dict[str, Any]:
        cells = {} if self.kind == "points" else {self.kind: self.cells}
        data = {"point_data": dict(self.point_data), "cell_data": dict(self.cell_data)}
        others = {name: value for name, value in vars(self).items() if name != "_handle"}
        return {"parts": {"points": self.points, "normals": self.normals, **cells, **data}, "others": others}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Mesh.__init__(self, **state["parts"])
        vars(self).update(state["others"])

    def __repr__(self) -> str:
        cells = "" if self.kind == "points" else f", {len(self.cells)} {self.kind}"
        names = "".join(f", {name!r}" for name in (*self.point_data, *self.cell_data))
        return f"<diderot.{type(self).__name__} {len(self.points)} points{cells}{names}>"
