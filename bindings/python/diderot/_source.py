"""What operators work on."""

from ctypes import c_void_p
from typing import Any

from ._errors import ArgumentError
from ._field import Field
from ._image import as_handle, as_image
from ._library import STATUS, Functions, Handle

_c = Functions(
    source_from_image=(STATUS, c_void_p, c_void_p),
    source_from_field=(STATUS, c_void_p, c_void_p, c_void_p),
    source_free=(None, c_void_p),
)


def new_source() -> Handle:
    """For a C function to store a diderot_source in."""
    return Handle(_c.source_free)


def check_like(data: Any, like: Any) -> None:
    if like is not None and not isinstance(data, Field):
        raise ArgumentError("`like` is the grid on which to sample a field; make one with diderot.field")


def grid_source(data: Any, like: Any) -> Handle:
    """Of an image, an array or a file; or of a Field on its image's grid, or that of `like`."""
    check_like(data, like)
    source = new_source()
    if isinstance(data, Field):
        _c.source_from_field(data._handle, None if like is None else as_image(like)._handle, source.out)
    else:
        _c.source_from_image(as_handle(data), source.out)
    return source
