"""Contours, cuts and thresholds."""

import math
import os
from collections.abc import Mapping
from ctypes import c_char_p, c_double, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, as_numpy
from ._callbacks import LongFunctions
from ._errors import ArgumentError, InputError
from ._field import Field
from ._image import as_handle, as_image
from ._library import STATUS, Handle, encode
from ._limits import reads_files
from ._mesh import Mesh, new_handle
from ._mesh_exchange import from_meshio, load_mesh
from ._options import Options, c_options
from ._source import check_like, grid_source, new_source

_c = LongFunctions(
    source_from_mesh=(STATUS, c_void_p, c_void_p, c_void_p),
    source_set_coordinates=(STATUS, c_void_p, c_void_p),
    source_carry_array=(STATUS, c_void_p, c_char_p, c_void_p),
    source_carry_field=(STATUS, c_void_p, c_char_p, c_void_p),
    contour=(STATUS, c_void_p, c_size_t, c_void_p, c_void_p, c_void_p, c_void_p),
    cut=(STATUS, c_void_p, c_size_t, c_void_p, c_void_p, c_void_p, c_void_p),
    threshold=(STATUS, c_void_p, c_double, c_double, c_void_p, c_void_p, c_void_p),
)

_MESH_EXTENSIONS = (".vtp", ".vtu", ".msh", ".xdmf", ".ply", ".obj", ".stl")


class Selection(Mesh):
    """The surface around the cells that pass a threshold.

    `selected` lists those cells: a row with the index of the first corner for a grid, or a number for a mesh.
    """

    selected: NDArray[Any]


def _resolved(data: Any) -> Any:
    """A Field, a Mesh or an Image."""
    if isinstance(data, (Field, Mesh)):
        return data
    if isinstance(data, (str, os.PathLike)) and os.fspath(data).lower().endswith(_MESH_EXTENSIONS):
        return load_mesh(data)
    return from_meshio(data) if type(data).__module__.startswith("meshio") else as_image(data)


def _point_values(mesh: Mesh, values: Any, is_needed: bool = True) -> NDArray[Any] | None:
    if isinstance(values, Field):
        return values(mesh.points)
    if values is not None and not isinstance(values, str):
        return as_numpy(values)
    if values is None and not is_needed:
        return None
    scalars = [name for name, array in mesh.point_data.items() if math.prod(array.shape[1:]) == 1]
    if values in scalars or (values is None and len(scalars) == 1):
        return mesh.point_data[values or scalars[0]]
    raise InputError(f"`values` must be a number for each point of the mesh, or the name of one of {scalars}")


def _source(
    data: Any, values: Any, like: Any, coordinates: Any, carry: Mapping[str, Any] | None, needs_values: bool = True
) -> Handle:
    data = _resolved(data)
    if isinstance(data, Mesh):
        check_like(data, like)
        source, numbers = new_source(), _point_values(data, values, needs_values)
        _c.source_from_mesh(data._handle, None if numbers is None else Array.wrap(numbers), source.out)
    elif values is not None:
        raise ArgumentError("`values` is only for a mesh")
    else:
        source = grid_source(data, like)
    if coordinates is not None:
        _c.source_set_coordinates(source, as_image(coordinates)._handle)
    for name, carried in (carry or {}).items():
        if isinstance(carried, Field):
            _c.source_carry_field(source, encode(name), carried._handle)
        else:
            _c.source_carry_array(source, encode(name), as_handle(carried))
    return source


def _reals(value: Any, name: str) -> NDArray[np.float64]:
    reals = np.ascontiguousarray(as_numpy(value), np.float64)
    if reals.ndim != 1:
        raise ArgumentError(f"`{name}` must be a list of numbers, found shape {reals.shape}")
    return reals


@reads_files
def contour(
    data: Any,
    level: Any,
    *,
    normals: bool = True,
    tetrahedra: bool = False,
    refine: bool = True,
    values: Any = None,
    like: Any = None,
    coordinates: Any = None,
    carry: Mapping[str, Any] | None = None,
    options: Options | None = None,
) -> Mesh:
    """The triangles, or in two dimensions the lines, on which `data` equals a level or any of a list of them.

    `data` is an image, an array or a file; a Field, which is sampled on its image's grid or that of `like`; or a mesh
    of tetrahedra or triangles, with `values` or their name. `coordinates` has a world position for each sample of a
    curvilinear grid. `carry` names arrays, images and fields to interpolate into the result's `point_data`.

    `tetrahedra` splits a grid's cells. `refine` moves a field's points onto its true level set.
    """
    levels, mesh = _reals(level, "level"), new_handle()
    settings = c_options({"normals": bool(normals), "tetrahedra": bool(tetrahedra), "refine": bool(refine)})
    source = _source(data, values, like, coordinates, carry)
    _c.contour(source, len(levels), levels.ctypes, settings, c_options(options), mesh.out)
    return Mesh._from_handle(mesh)


@reads_files
def cut(
    data: Any,
    normal: Any = None,
    origin: Any = None,
    *,
    surface: Any = None,
    level: Any = 0.0,
    values: Any = None,
    like: Any = None,
    coordinates: Any = None,
    carry: Mapping[str, Any] | None = None,
    options: Options | None = None,
) -> Mesh:
    """Where a plane meets `data`, whose values the result has in `point_data["value"]`.

    The plane passes through `origin`, by default the middle. Or cut by the `level` of a `surface`: a field, an image,
    or an array on the points of `data`. The other arguments are as for `contour`.
    """
    if (surface is None) == (normal is None) or (surface is not None and origin is not None):
        raise ArgumentError("give either a plane's `normal` and `origin`, or a `surface`")
    if surface is not None:
        return _cut_by(_resolved(data), surface, level, values, like, coordinates, carry or {}, options)
    direction, mesh = _reals(normal, "normal"), new_handle()
    point = None if origin is None else _reals(origin, "origin")
    if point is not None and len(point) != len(direction):
        raise ArgumentError(f"`origin` has {len(point)} coordinates, but `normal` has {len(direction)}")
    source = _source(data, values, like, coordinates, carry, needs_values=False)
    _c.cut(
        source, len(direction), point if point is None else point.ctypes, direction.ctypes, c_options(options), mesh.out
    )
    return Mesh._from_handle(mesh)


def _cut_by(
    data: Any,
    surface: Any,
    level: Any,
    values: Any,
    like: Any,
    coordinates: Any,
    carry: Mapping[str, Any],
    options: Options | None,
) -> Mesh:
    if isinstance(data, Mesh):
        own = {} if values is None else {"value": _point_values(data, values)}
        return contour(data, level, values=surface, like=like, carry={**own, **carry}, options=options)
    if not isinstance(data, Field):
        if isinstance(surface, Field):
            like = data if like is None else like
        elif as_image(surface)._handle.affine() is None:
            surface = type(data)(as_image(surface).array, data._handle.affine(), data.space)
    carry = {"value": data, **carry}
    return contour(surface, level, values=values, like=like, coordinates=coordinates, carry=carry, options=options)


@reads_files
def threshold(
    data: Any,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    values: Any = None,
    like: Any = None,
    coordinates: Any = None,
    carry: Mapping[str, Any] | None = None,
    options: Options | None = None,
) -> Selection:
    """The cells whose corners all lie in [low, high], and the surface around them.

    That is quads for a volume, lines for a flat grid and triangles for tetrahedra; other cells are their own surface.
    The other arguments are as for `contour`.
    """
    surface, cells = new_handle(), Array()
    source = _source(data, values, like, coordinates, carry)
    _c.threshold(source, float(low), float(high), c_options(options), surface.out, cells.out)
    selection = Selection._from_handle(surface)
    selection.selected = cells.numpy()
    return selection
