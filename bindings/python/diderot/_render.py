"""Pictures of volumes, images, meshes and graphs."""

import os
from collections.abc import Mapping, Sequence
from ctypes import c_char_p, c_void_p
from typing import Any

import numpy as np

from ._arrays import Array
from ._callbacks import LongFunctions
from ._errors import ArgumentError, FileError
from ._field import Field
from ._files import load_dicom
from ._image import as_handle
from ._library import STATUS, Handle, encode
from ._limits import reads_files
from ._mesh import Mesh
from ._mesh_exchange import from_meshio
from ._options import Options, c_options
from ._outputs import Output, Sequences
from ._topology import ExtremumGraph

_ADDS = (STATUS, c_void_p, c_void_p, c_void_p)
_c = LongFunctions(
    scene_new=(STATUS, c_void_p, c_void_p),
    scene_free=(None, c_void_p),
    scene_add_image=_ADDS,
    scene_add_field=_ADDS,
    scene_add_mesh=_ADDS,
    scene_add_graph=_ADDS,
    scene_add_file=(STATUS, c_void_p, c_char_p, c_void_p),
    render=(STATUS, c_void_p, c_void_p, c_void_p),
    graph_plot=(STATUS, c_void_p, c_void_p, c_void_p, c_void_p),
)


def _settings(given: Mapping[str, Any]) -> Any:
    return c_options(
        {name: ",".join(map(str, np.ravel(value))) if np.ndim(value) else value for name, value in given.items()}
    )


def _add_file(scene: Handle, path: str | os.PathLike[str], settings: Any) -> None:
    try:
        _c.scene_add_file(scene, encode(path), settings)
    except FileError:
        slices = load_dicom(path)
        if slices is None:
            raise
        _c.scene_add_image(scene, as_handle(slices), settings)


def _add(scene: Handle, thing: Any, settings: Any) -> None:
    if isinstance(thing, (str, os.PathLike)):
        _add_file(scene, thing, settings)
    elif isinstance(thing, Field):
        _c.scene_add_field(scene, thing._handle, settings)
    elif isinstance(thing, ExtremumGraph):
        _c.scene_add_graph(scene, thing._handle, settings)
    elif isinstance(thing, Mesh):
        _c.scene_add_mesh(scene, thing._handle, settings)
    elif isinstance(thing, (Output, Sequences)):
        _c.scene_add_image(scene, thing._for_saving(), settings)
    elif type(thing).__module__.startswith("meshio"):
        _add(scene, from_meshio(thing), settings)
    else:
        _c.scene_add_image(scene, as_handle(thing), settings)


@reads_files
def render(
    *things: Any,
    color: str | None = None,
    colormap: str | None = None,
    range: Sequence[float] | None = None,
    level: float | Sequence[float] | None = None,
    opacity: float | None = None,
    radius: float | None = None,
    size: int | Sequence[int] | None = None,
    view: str | Sequence[float] | None = None,
    up: str | Sequence[float] | None = None,
    zoom: float | None = None,
    background: str | None = None,
    legend: bool = True,
    options: Options | None = None,
) -> Output:
    """Draws volumes, images, fields, meshes, points, graphs and files in one picture, choosing whatever is not given.

    The result has the shape (rows, columns, 4). It shows in a notebook, and `diderot.save` writes it as a PNG.

    `color` names an array of a mesh, or one colour. `colormap` is "aurora", "ember", "gray", "balance" or "labels",
    over `range`. `level` has the levels of a volume's surfaces. `radius` is in pixels. These and `opacity` hold for all
    things; a pair such as `(mesh, {"opacity": 0.3})` gives one its own. `view` is "front", "back", "left", "right",
    "top", "bottom" or a direction to the camera.
    """
    if not things:
        raise ArgumentError("give something to draw")
    style = {"color": color, "colormap": colormap, "range": range, "level": level, "opacity": opacity, "radius": radius}
    scene, picture = Handle(_c.scene_free), Array()
    _c.scene_new(c_options(options), scene.out)
    for thing in things:
        has_style = isinstance(thing, tuple) and len(thing) == 2 and isinstance(thing[1], Mapping)
        _add(scene, thing[0] if has_style else thing, _settings({**style, **thing[1]} if has_style else style))
    shot = {"size": size, "view": view, "up": up, "zoom": zoom, "background": background, "legend": legend}
    _c.render(scene, _settings(shot), picture.out)
    return Output._from_handle(picture, 2, False)


def plot_persistence(graph: ExtremumGraph, settings: Mapping[str, Any]) -> Output:
    picture = Array()
    _c.graph_plot(graph._handle, _settings(settings), graph._options, picture.out)
    return Output._from_handle(picture, 2, False)
