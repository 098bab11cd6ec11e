"""Continuous fields, for jobs that need no program."""

import os
from collections.abc import Mapping, Sequence
from ctypes import POINTER, Structure, c_char_p, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, as_numpy
from ._errors import ArgumentError
from ._foreign import foreign_image
from ._image import Image, as_handle, as_image
from ._library import STATUS, Functions, Handle, encode
from ._options import Options, c_options


class _Binding(Structure):
    _fields_ = (("name", c_char_p), ("field", c_void_p), ("value", c_void_p))


_c = Functions(
    field_from_image=(STATUS, c_void_p, c_size_t, c_char_p, c_void_p, c_void_p),
    field_from_expression=(STATUS, c_char_p, c_size_t, c_void_p, c_void_p, c_void_p),
    field_dim=(c_size_t, c_void_p),
    field_rank=(c_size_t, c_void_p),
    field_shape=(POINTER(c_int64), c_void_p),
    field_probe=(STATUS, c_void_p, c_void_p, c_void_p, c_void_p),
    field_resample=(STATUS, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p),
    field_free=(None, c_void_p),
)


class Field:
    """A function from world space to reals or tensors, from `diderot.field` or `diderot.derive`. Call it to probe it.

    `dim` is the number of spatial axes, and `shape` that of a value.
    """

    def __init__(self, handle: Handle, recipe: tuple[Any, ...]) -> None:
        self._handle, self._recipe = handle, recipe
        self.dim: int = _c.field_dim(handle)
        self.shape: tuple[int, ...] = tuple(_c.field_shape(handle)[: _c.field_rank(handle)])

    def __call__(self, points: Any, *, options: Options | None = None) -> NDArray[Any]:
        """The values at world positions, whose last axis has the coordinates."""
        values = Array()
        _c.field_probe(self._handle, Array.wrap(points), c_options(options), values.out)
        return values.numpy()

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe

    def __repr__(self) -> str:
        return f"<diderot.Field field({self.dim})[{','.join(map(str, self.shape))}]>"


def _reconstruct(image: Image, dim: int, kernel: str, settings: Options) -> Field:
    handle = Handle(_c.field_free)
    _c.field_from_image(as_handle(image), dim, encode(kernel), c_options(settings), handle.out)
    return Field(handle, (_reconstruct, (image, dim, kernel, settings)))


def field(
    image: Any,
    kernel: str = "bspln3",
    *,
    prefilter: bool = False,
    sigma: float | None = None,
    border: str = "clamp",
    dim: int | None = None,
    options: Options | None = None,
) -> Field:
    """The continuous field that a kernel reconstructs from an image, an array or a file.

    B-splines blur; with `prefilter` they pass through the samples. `sigma` first smooths with a Gaussian of that
    standard deviation, in world units. `border` is "clamp", "wrap", "mirror" or "zero". The first `dim` axes are
    spatial: by default those of the affine, or all axes of a bare array. `options` are the defaults of its probes.
    """
    if dim is not None and dim < 1:
        raise ArgumentError(f"dim must be 1 or more, found {dim}")
    settings = {"prefilter": bool(prefilter) or None, "sigma": sigma, "border": border}
    made = _reconstruct(as_image(image), dim or 0, kernel, settings)
    return _derive("F", {"F": made}, options) if options else made


def _bound(name: str, value: Any) -> Field | NDArray[Any]:
    if isinstance(value, Field):
        return value
    if not isinstance(value, (Image, str, os.PathLike)) and not foreign_image(value):
        samples = as_numpy(value)
        if samples.size <= 256:
            return samples.copy()
    raise ArgumentError(f"'{name}' must be a field, a number or a tensor; for an image, pass diderot.field(image)")


def _derive(expression: str, names: Mapping[str, Any], options: Options | None) -> Field:
    bound = {name: _bound(name, value) for name, value in names.items()}
    arrays = {name: Array.wrap(value) for name, value in bound.items() if not isinstance(value, Field)}
    bindings = (_Binding * len(bound))()
    for binding, (name, value) in zip(bindings, bound.items(), strict=True):
        binding.name = encode(name)
        if isinstance(value, Field):
            binding.field = value._handle._as_parameter_
        else:
            binding.value = arrays[name]._as_parameter_
    handle = Handle(_c.field_free)
    _c.field_from_expression(encode(expression), len(bound), bindings, c_options(options), handle.out)
    return Field(handle, (_derive, (expression, bound, options)))


def derive(expression: str, /, *, options: Options | None = None, **names: Any) -> Field:
    """The field that an expression such as "∇|∇F|" stands for. Its names are fields, numbers and tensors."""
    return _derive(expression, names, options)


def probe(expression: str, points: Any, /, *, options: Options | None = None, **names: Any) -> NDArray[Any]:
    """Evaluates an expression at world positions: `probe("|∇F|", points, F=field(image))`.

    The last axis of `points` has the coordinates. The result has its other axes, and then the shape of a value.
    """
    return _derive(expression, names, options)(points)


def _in_common_space(like: Image, options: Options | None) -> tuple[NDArray[np.float64] | None, Options | None]:
    """The affine of `like`, and options that turn the fields' images into the space that it maps into."""
    affine = like._handle.affine()
    if affine is None or not like.space:
        return affine, options
    space = (options or {}).get("space") or like.space.replace("LAS", "RAS")
    for axis, (own, wanted) in enumerate(zip(like.space, str(space).upper(), strict=False)):
        affine[axis] *= 1 if own == wanted else -1
    return affine, {**(options or {}), "space": space}


def resample(
    expression: str,
    /,
    like: Any = None,
    *,
    shape: Sequence[int] | None = None,
    affine: Any = None,
    options: Options | None = None,
    **names: Any,
) -> Image:
    """Evaluates an expression on a whole grid: that of its first image, or of `like`, or this `shape` and `affine`."""
    if like is not None:
        if shape is not None or affine is not None:
            raise ArgumentError("give either `like`, or `shape` and `affine`")
        like = as_image(like)
        affine, options = _in_common_space(like, options)
    derived, result = _derive(expression, names, options), Array()
    dim = derived.dim
    if like is not None:
        shape, affine = like.shape[:dim], np.eye(dim + 1) if affine is None else affine
    if shape is not None and len(shape) != dim:
        raise ArgumentError(f"the field has {dim} spatial axes, but the grid has shape {tuple(shape)}")
    matrix = None if affine is None else np.ascontiguousarray(as_numpy(affine), np.float64)
    if matrix is not None and matrix.shape != (dim + 1, dim + 1):
        raise ArgumentError(f"the affine must be {dim + 1} by {dim + 1}, found shape {matrix.shape}")
    sizes = None if shape is None else (c_int64 * dim)(*shape)
    _c.field_resample(derived._handle, sizes, None if matrix is None else matrix.ctypes, None, result.out)
    return Image._from_handle(result)
