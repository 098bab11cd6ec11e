"""Reads and writes files."""

import os
from ctypes import c_char_p, c_void_p
from typing import Any

from ._arrays import Array
from ._callbacks import LongFunctions
from ._errors import ArgumentError, FileError, InputError
from ._foreign import foreign_image
from ._image import Image, as_image
from ._library import STATUS, encode
from ._limits import limited, require_no_limits
from ._options import Options, c_options
from ._outputs import Output, Sequences

_c = LongFunctions(
    array_load_with_options=(STATUS, c_char_p, c_void_p, c_void_p), array_save=(STATUS, c_void_p, c_char_p)
)


def load(
    path: str | os.PathLike[str],
    *,
    series: int | str | None = None,
    resample: bool = False,
    options: Options | None = None,
    **more_options: Any,
) -> Image:
    """Reads an image or a table. `space="RAS"` turns it into that space, and `mmap=True` maps raw samples.

    A folder or a pattern is a stack of files. Of DICOM slices, `series` picks one series by its number, description or
    UID, and `resample` allows uneven gaps between them.
    """
    if foreign_image(path):
        raise ArgumentError(f"load takes a file's name; for this {type(path).__name__}, use diderot.Image(image)")
    options = {**(options or {}), **more_options}
    handle = Array()
    try:
        _c.array_load_with_options(encode(path), c_options(options), handle.out)
    except FileError as error:
        failure = error
    else:
        if series is not None or resample:
            raise ArgumentError(f"{os.fsdecode(path)}: `series` and `resample` are for DICOM")
        return Image._from_handle(handle)
    with limited(options):
        image = load_dicom(path, options.get("space"), series, resample)
    if image is None:
        raise failure
    return image


def load_dicom(
    path: str | os.PathLike[str], space: str | None = None, series: int | str | None = None, resample: bool = False
) -> Image | None:
    """What the library cannot read by itself. None if `path` stands for no DICOM files."""
    from . import _dicom

    files = _dicom.find_files(os.fsdecode(path))
    if not files:
        return None
    require_no_limits(os.fsdecode(path), "the DICOM reader")
    try:
        samples, affine = _dicom.read(files, series, resample)
    except FileError as error:
        raise FileError(f"{os.fsdecode(path)}: {error}") from None
    if space and space.upper() == "RAS":
        affine[:2] *= -1
    return Image(samples, affine, space or "LPS")


def _placed(value: Any, handle: Array, like: Image) -> Array:
    if isinstance(value, (Output, Sequences)) and handle is value._handle:
        return handle.like(like._handle)
    samples, dim = handle.numpy(), len(like.affine) - 1
    if samples.shape[:dim] != like.shape[:dim]:
        raise InputError(f"the samples have shape {samples.shape}, but those of `like` have {like.shape[:dim]}")
    return Image(samples, like.affine, like.space)._handle


def _with_visible_bools(value: Any) -> Any:
    """The engine takes bools for bytes, of which 1 is all but black. A signed 1 is white."""
    if isinstance(value, Image) and value.array.dtype == bool:
        return Image(value.array.view("i1"), value._handle.affine())
    return value.view("i1") if isinstance(value, Output) and value.dtype == bool else value


def save(value: Any, path: str | os.PathLike[str], *, like: Any = None) -> None:
    """Writes an image, an output or an array, in the format that the extension of `path` names.

    With `like`, the file overlays that image. An Outputs with one output stands for it.
    """
    if not isinstance(path, (str, os.PathLike)):
        raise ArgumentError(f"save takes a value and then a file's name, but the second is {type(path).__name__}")
    if isinstance(value, dict):
        if len(value) != 1:
            raise ArgumentError(f"a file holds one output; choose among {list(value)}")
        (value,) = value.values()
    if not isinstance(value, (Output, Sequences)):
        value = as_image(value)
    if os.fspath(path).lower().endswith((".png", ".pgm", ".ppm")):
        value = _with_visible_bools(value)
    handle = value._handle if isinstance(value, Image) else value._for_saving()
    if like is not None:
        handle = _placed(value, handle, as_image(like))
    _c.array_save(handle, encode(path))


def file_bytes(value: Any, extension: str) -> bytes:
    """What `save` would write."""
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        save(value, f"{folder}/value{extension}")
        with open(f"{folder}/value{extension}", "rb") as file:
            return file.read()


def load_bytes(content: bytes) -> Image:
    import tempfile

    with tempfile.NamedTemporaryFile() as file:
        file.write(content)
        file.flush()
        return load(file.name)
