"""Reads and writes files."""

import os
from ctypes import c_char_p, c_void_p
from typing import Any

from ._arrays import Array
from ._image import Image, as_image
from ._library import STATUS, Functions, encode
from ._outputs import Output, Sequences

_c = Functions(array_load=(STATUS, c_char_p, c_void_p), array_save=(STATUS, c_void_p, c_char_p))


def load(path: str | os.PathLike[str]) -> Image:
    """Reads an image or a table."""
    handle = Array()
    _c.array_load(encode(path), handle.out)
    return Image._from_handle(handle)


def save(value: Any, path: str | os.PathLike[str]) -> None:
    """Writes an image, an output or an array, in the format that the extension of `path` names."""
    handle = value._for_saving() if isinstance(value, (Output, Sequences)) else as_image(value)._handle
    _c.array_save(handle, encode(path))
