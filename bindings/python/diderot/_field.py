"""Continuous fields, for jobs that need no program."""

import os
import re
from collections.abc import Mapping, Sequence
from ctypes import POINTER, Structure, c_char_p, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, as_numpy
from ._callbacks import LongFunctions
from ._errors import ArgumentError
from ._foreign import foreign_image
from ._image import Image, as_handle, as_image
from ._library import STATUS, Handle, encode
from ._limits import reads_files
from ._options import Options, c_options, option_advice


class _Binding(Structure):
    _fields_ = (("name", c_char_p), ("field", c_void_p), ("value", c_void_p), ("reserved", c_void_p))


_c = LongFunctions(
    field_from_image=(STATUS, c_void_p, c_size_t, c_char_p, c_void_p, c_void_p),
    field_from_expression=(STATUS, c_char_p, c_size_t, c_void_p, c_void_p, c_void_p),
    field_dim=(c_size_t, c_void_p),
    field_rank=(c_size_t, c_void_p),
    field_shape=(POINTER(c_int64), c_void_p),
    field_probe=(STATUS, c_void_p, c_void_p, c_void_p, c_void_p),
    field_resample=(STATUS, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p),
    field_image=(c_void_p, c_void_p),
    field_free=(None, c_void_p),
    array_shape=(POINTER(c_int64), c_void_p),
)


class Field:
    """A function from world space to reals or tensors, from `diderot.field` or `diderot.derive`. Call it to probe it.

    `dim` is the number of spatial axes, and `shape` that of a value.
    """

    def __init__(self, handle: Handle, recipe: tuple[Any, ...]) -> None:
        self._handle, self._recipe = handle, recipe
        self.dim: int = _c.field_dim(handle)
        self.shape: tuple[int, ...] = tuple(_c.field_shape(handle)[: _c.field_rank(handle)])

    def __call__(self, points: Any, *, options: Options | None = None, **more_options: Any) -> NDArray[Any]:
        """The values at world positions, whose last axis has the coordinates."""
        values = Array()
        options = {**(options or {}), **more_options} if more_options else options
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
    **more_options: Any,
) -> Field:
    """The continuous field that a kernel reconstructs from an image, an array or a file.

    B-splines blur; with `prefilter` they pass through the samples. `sigma` first smooths with a Gaussian of that
    standard deviation, in world units. `border` is "clamp", "wrap", "mirror" or "zero". The first `dim` axes are
    spatial: by default those of the affine, or all axes of a bare array. Options such as `space="RAS"` are the
    defaults of its probes.
    """
    if dim is not None and dim < 1:
        raise ArgumentError(f"dim must be 1 or more, found {dim}")
    if not isinstance(kernel, str):
        raise ArgumentError(f"a kernel is a name such as 'tent' (linear) or 'bspln3' (cubic), found {kernel!r}")
    options = {**(options or {}), **more_options} if more_options else options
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


def _used(expression: str, names: Mapping[str, Any]) -> dict[str, Any]:
    """A field that is not mentioned is left out. Any other value was probably meant for a keyword, and to matter."""
    words = set(re.findall(r"\w+'*", expression)) | set(re.findall(r"[A-Za-z]\w*'*", expression, re.ASCII))
    for name, value in names.items():
        if name not in words and not isinstance(value, Field):
            is_setting = name in ("kernel", "prefilter", "sigma", "border", "dim")
            advice = "; it is an argument of diderot.field" if is_setting else option_advice(name, value)
            raise ArgumentError(f"the expression does not use '{name}'{advice}")
    used = {name: value for name, value in names.items() if name in words}
    # With no field left the expression is wrong, and the compiler can tell which one was meant.
    return used if any(isinstance(value, Field) for value in used.values()) else dict(names)


def _derive(expression: str | Field, names: Mapping[str, Any], options: Options | None) -> Field:
    if isinstance(expression, Field):
        expression, names = "F", {**_used("", names), "F": expression}
    if not isinstance(expression, str):
        raise ArgumentError(f"expected an expression or a field, found {type(expression).__name__}")
    bound = {name: _bound(name, value) for name, value in _used(expression, names).items()}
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


def probe(expression: str | Field, points: Any, /, *, options: Options | None = None, **names: Any) -> NDArray[Any]:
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


def _grid_with_spacing(derived: Field, spacing: Any) -> tuple[list[int], NDArray[np.float64]]:
    """It starts at the first image's first sample, follows its axes, and stays within its last."""
    dim, steps, empty = derived.dim, as_numpy(spacing).astype(np.float64), Array()
    if steps.shape not in ((), (dim,)) or not np.all(np.isfinite(steps) & (steps > 0)):
        raise ArgumentError(f"the spacing must be one positive length or {dim}, found {spacing!r}")
    _c.field_resample(derived._handle, (c_int64 * dim)(), None, None, empty.out)
    affine = Image._from_handle(empty).affine.copy()
    factors = steps / np.linalg.norm(affine[:dim, :dim], axis=0)
    affine[:dim, :dim] *= factors
    spans = np.array(_c.array_shape(_c.field_image(derived._handle))[:dim]) - 1
    return [int(min(span, 2**62) + 1e-4) + 1 for span in spans / factors], affine


@reads_files
def resample(
    expression: str | Field,
    /,
    like: Any = None,
    *,
    shape: Sequence[int] | None = None,
    affine: Any = None,
    spacing: Any = None,
    options: Options | None = None,
    **names: Any,
) -> Image:
    """Evaluates an expression or a field on a whole grid: that of its first image, or of `like`.

    A `shape`, or a `spacing` in world units, gives a finer or coarser grid over the first image. A `shape` and an
    `affine` give any grid.
    """
    if isinstance(expression, str) and spacing is not None and re.search(r"\bspacing\b", expression):
        names, spacing = {**names, "spacing": spacing}, None
    if spacing is not None and any(other is not None for other in (like, shape, affine)):
        raise ArgumentError("`spacing` makes a grid by itself, with no `like`, `shape` or `affine`")
    if affine is not None and shape is None and like is None:
        raise ArgumentError("an `affine` needs a `shape` too; for other voxel sizes over the same box, give `spacing`")
    if like is not None:
        if shape is not None or affine is not None:
            raise ArgumentError("give either `like`, or `shape` and `affine`")
        like = as_image(like)
        affine, options = _in_common_space(like, options)
    derived, result = _derive(expression, names, options), Array()
    dim = derived.dim
    if spacing is not None:
        shape, affine = _grid_with_spacing(derived, spacing)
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
