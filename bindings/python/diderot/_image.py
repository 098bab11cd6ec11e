"""Images: samples with a place in the world."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, as_numpy
from ._errors import ArgumentError


class Image:
    """Samples with a place in world space. The array is shared, not copied.

    `array[i, j, k]` is the sample at index (i, j, k), with a tensor's axes last. `affine` maps (i, j, k, 1) to world
    space; without one, world space is index space.
    """

    def __init__(self, array: Any, affine: Any = None) -> None:
        self._array = as_numpy(array)
        self._handle = Array.wrap(self._array)
        if affine is not None:
            self._handle.set_affine(affine)

    @classmethod
    def _from_handle(cls, handle: Array) -> "Image":
        """Keeps all that the library knows of the array, such as what a file said about its axes."""
        image = cls.__new__(cls)
        image._array, image._handle = handle.numpy(), handle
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
    def shape(self) -> tuple[int, ...]:
        return self._array.shape

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._array, dtype) if copy else np.asarray(self._array, dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return Image, (self._array, self._handle.affine())

    def __repr__(self) -> str:
        return f"<diderot.Image {self.shape} {self._array.dtype}>"


def as_image(value: Any) -> Image:
    """An Image from whatever users may give for one: an Image, a path, or anything that offers an array."""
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
