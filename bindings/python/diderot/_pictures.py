"""Shows outputs and images in notebooks."""

import base64
import html
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._files import file_bytes
from ._image import Image
from ._outputs import Output

_LEAST_SIDE = 16  # of a picture; anything smaller is easier to read as numbers
_SLICE_PIXELS, _GAP_PIXELS = 256, 4


def _png(value: Output | Image) -> bytes:
    return file_bytes(value, ".png")


def _has_pixels(shape: tuple[int, ...], dim: int) -> bool:
    return len(shape) == dim or (len(shape) == dim + 1 and 1 <= shape[-1] <= 4)


def output_png(value: Any) -> bytes | None:
    """The picture that `save` would write, if this is an output that makes one."""
    is_grid = isinstance(value, Output) and value._strand_rank == 2 and _has_pixels(value.shape, 2)
    return _png(value) if is_grid and value.dtype.kind in "biuf" and min(value.shape[:2]) >= _LEAST_SIDE else None


def _middle_slices(image: Image) -> NDArray[np.float64]:
    """Three slices side by side, to scale, each turned to the nearest world axes. NaN where there is none."""
    steps = image.affine[:3, :3] * np.array([[-1], [-1], [1]] if image.space == "LPS" else 1)
    spacings = np.linalg.norm(steps, axis=0)
    spacings[spacings == 0] = 1
    axes = max(itertools.permutations(range(3)), key=lambda order: np.abs(steps / spacings)[[0, 1, 2], order].sum())
    volume = image.array.transpose(*axes, *range(3, image.array.ndim))
    lengths = np.array(volume.shape[:3]) * spacings[list(axes)]
    indices = []
    for axis in range(3):
        count = max(1, round(_SLICE_PIXELS * lengths[axis] / lengths.max()))
        picked = ((np.arange(count) + 0.5) * volume.shape[axis] / count).astype(int)
        indices.append(picked if steps[axis, axes[axis]] >= 0 else picked[::-1])
    panels = []
    for cut, across, up in ((2, 0, 1), (1, 0, 2), (0, 1, 2)):
        plane = np.moveaxis(volume, cut, 0)[volume.shape[cut] // 2][np.ix_(indices[across], indices[up][::-1])]
        above = (_SLICE_PIXELS - plane.shape[1]) // 2
        margins = [(_GAP_PIXELS, _GAP_PIXELS), (above, _SLICE_PIXELS - plane.shape[1] - above)]
        panels.append(np.pad(plane.astype(float), margins + [(0, 0)] * (plane.ndim - 2), constant_values=np.nan))
    return np.concatenate(panels)


def image_png(image: Image) -> bytes | None:
    """A picture of a 2-D image, or three slices through a volume. Vectors show their length."""
    affine, shape = image._handle.affine(), image.shape
    dim = len(affine) - 1 if affine is not None else 2 if _has_pixels(shape, 2) else 3
    if dim not in (2, 3) or len(shape) < dim or not image.array.size or min(shape[:2]) < _LEAST_SIDE:
        return None
    pixels = _middle_slices(image) if dim == 3 else image.array
    if image.array.dtype == np.uint8 and pixels.shape[2:] in ((3,), (4,)):
        return _png(Image(np.nan_to_num(pixels).astype(np.uint8), np.eye(3)))
    grey = np.linalg.norm(pixels.reshape(*pixels.shape[:2], -1), axis=2) if pixels.ndim > 2 else pixels.astype(float)
    finite = grey[np.isfinite(grey)]
    if not finite.size:
        return None
    low, high = np.percentile(finite, [0.1, 99.9])
    if not low < high:
        low, high = finite.min(), finite.max()
    return _png(Image(np.clip((grey - low) / ((high - low) or 1), 0, 1)))


def png_of(value: Any) -> bytes | None:
    return image_png(value) if isinstance(value, Image) else output_png(value)


def summary(value: Any) -> str:
    with np.printoptions(threshold=60, edgeitems=2, precision=5):
        return repr(value)


def outputs_html(outputs: Mapping[str, Any]) -> str:
    figures = []
    for name, value in outputs.items():
        png, label = png_of(value), html.escape(str(name))
        if png:
            body = f'<img alt="{label}" src="data:image/png;base64,{base64.b64encode(png).decode()}">'
        else:
            body = f"<pre>{html.escape(summary(value))}</pre>"
        caption = f"<b>{label}</b> {html.escape(str(getattr(value, 'shape', '')))}"
        figures.append(f'<figure style="margin:0"><figcaption>{caption}</figcaption>{body}</figure>')
    return f'<div style="display:flex;flex-wrap:wrap;gap:1em">{"".join(figures)}</div>'
