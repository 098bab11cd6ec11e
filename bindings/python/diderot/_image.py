"""Images: samples with a place in the world."""

import itertools
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, as_numpy
from ._errors import ArgumentError
from ._foreign import foreign_image


class Image:
    """Samples with a place in world space. The array is shared, not copied.

    `array[i, j, k]` is the sample at index (i, j, k), with a tensor's axes last. `affine` maps (i, j, k, 1) to world
    space; without one, world space is index space. `space` names its anatomical directions: "RAS", "LPS" or "LAS".
    An image of nibabel or SimpleITK brings its own affine and space.
    """

    _handle: Array
    _is_from_engine = False

    def __init__(self, array: Any, affine: Any = None, space: str | None = None) -> None:
        placed = (array.array, array._handle.affine(), array.space) if isinstance(array, Image) else None
        if placed := placed or foreign_image(array):
            array, affine, space = placed[0], placed[1] if affine is None else affine, space or placed[2]
        self._array = as_numpy(array)
        self._handle = Array.wrap(self._array)
        if affine is not None:
            self._handle.set_affine(affine)
        if space is not None:
            self._handle.set_space(space)

    @classmethod
    def _from_handle(cls, handle: Array) -> "Image":
        """Keeps all that the library knows of the array, such as what a file said about its axes."""
        image = cls.__new__(cls)
        image._array, image._handle = handle.numpy(), handle
        image._is_from_engine = True
        return image

    @property
    def array(self) -> NDArray[Any]:
        return self._array

    @property
    def affine(self) -> NDArray[np.float64]:
        affine = self._handle.affine()
        matrix = np.eye(min(self._array.ndim, 3) + 1) if affine is None else affine
        matrix.flags.writeable = False
        return matrix

    @property
    def space(self) -> str | None:
        return self._handle.space()

    @property
    def bounds(self) -> NDArray[np.float64]:
        """Two rows: the least and the greatest world coordinates of its samples."""
        affine = self.affine
        corners = np.array(list(itertools.product(*((0, size - 1) for size in self.shape[: len(affine) - 1]), [1])))
        positions = corners @ affine[:-1].T
        return np.array([positions.min(axis=0), positions.max(axis=0)])

    @property
    def shape(self) -> tuple[int, ...]:
        return self._array.shape

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        affine = self._handle.affine()
        if self._is_from_engine and affine is not None and self._array.ndim >= len(affine):
            # Only a file can say that these components are colours, half a matrix, or in a frame of their own.
            from ._files import file_bytes, load_bytes

            return load_bytes, (file_bytes(self, ".nrrd"),)
        return Image, (self._array, affine, self.space)

    def __repr__(self) -> str:
        spacing = " × ".join(f"{step:.4g}" for step in np.linalg.norm(self.affine[:-1, :-1], axis=0))
        space = f", {self.space}" if self.space else ""
        return f"<diderot.Image {self.shape} {self._array.dtype}, spacing {spacing}{space}>"

    def _repr_png_(self) -> bytes | None:
        from ._pictures import image_png

        return image_png(self)


def as_image(value: Any) -> Image:
    """An Image from whatever users may give for one: a path, another library's image, or an array."""
    if isinstance(value, Image):
        return value
    if isinstance(value, (str, os.PathLike)):
        from ._files import load

        return load(value)
    if value is None:
        raise ArgumentError("expected an image, found None")
    return Image(value)


def as_handle(value: Any) -> Array:
    """`as_image(value)` for a C function. Its samples may have been edited, so what was derived from them is dropped.

    An `Array` passes untouched: hold on to one to keep that work from call to call.
    """
    if isinstance(value, Array):
        return value
    handle = as_image(value)._handle
    handle.changed()
    return handle
