"""Views the images of nibabel and SimpleITK, neither of which is imported here."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._arrays import keeping

_NIFTI_SYMMETRIC_MATRIX = 1005


class Placed(NamedTuple):
    samples: NDArray[Any]
    affine: NDArray[np.float64]
    space: str | None


def foreign_image(value: Any) -> Placed | None:
    if isinstance(value, np.ndarray):
        return None
    if hasattr(value, "dataobj") and hasattr(value, "affine"):
        return _from_nibabel(value)
    if hasattr(value, "GetDirection") and hasattr(value, "GetNumberOfComponentsPerPixel"):
        return _from_simpleitk(value)
    return None


def _with_axes(affine: NDArray[np.float64], dim: int) -> NDArray[np.float64]:
    """As for a file: the first `dim` world axes, and only the spacings if the image does not lie along those."""
    kept = [*range(dim), 3]
    resized: NDArray[np.float64] = affine[np.ix_(kept, kept)]
    spacings = np.linalg.norm(affine[:3, :dim], axis=0)
    if np.any(abs(affine[dim:3, :dim]) > 1e-6 * spacings):
        resized[:dim, :dim] = np.diag(spacings)
    return resized


def _from_nibabel(image: Any) -> Placed:
    # An array in memory stays as it is. A file is mapped, unless it is compressed or scaled.
    samples = np.asarray(image.dataobj)
    is_nifti = hasattr(image, "get_sform")
    affine = image.header.get_best_affine() if image.affine is None else image.affine
    is_placed = not is_nifti or image.header["sform_code"] > 0 or image.header["qform_code"] > 0
    if not is_placed and np.allclose(affine, image.header.get_base_affine()):
        # nibabel centres and mirrors such an image, as Analyze would. NIfTI's standard only scales it.
        affine = np.diag([*(abs(step) or 1 for step in image.header["pixdim"][1:4]), 1])
    has_time = is_nifti and samples.ndim > 3 and samples.shape[3] > 1
    while samples.ndim > 3 and samples.shape[-1] == 1:
        samples = samples[..., 0]
    if samples.ndim > 4 and samples.shape[3] == 1:  # NIfTI has time before the components
        samples = samples[:, :, :, 0]
    if (
        is_nifti
        and not has_time
        and samples.shape[3:] == (6,)
        and image.header["intent_code"] == _NIFTI_SYMMETRIC_MATRIX
    ):
        samples = samples[..., [[0, 1, 3], [1, 2, 4], [3, 4, 5]]]  # the lower triangle, by rows
    dim = min(samples.ndim, 3)
    if samples.dtype.names and all(samples.dtype[name] == np.uint8 for name in samples.dtype.names):
        samples = samples[..., None].view(np.uint8)  # RGB or RGBA
    affine = _with_axes(np.asarray(affine, np.float64), dim)
    if has_time:
        affine = np.insert(np.insert(affine, 3, 0, axis=0), 3, 0, axis=1)
        affine[3, 3:] = abs(image.header["pixdim"][4]) or 1, image.header["toffset"]
    return Placed(samples, affine, "RAS" if is_placed and dim > 1 else None)


def _from_simpleitk(image: Any) -> Placed:
    import SimpleITK

    dim = image.GetDimension()
    samples = keeping(image, SimpleITK.GetArrayViewFromImage(image))
    affine = np.eye(dim + 1)
    affine[:dim, :dim] = np.reshape(image.GetDirection(), (dim, dim)) * image.GetSpacing()
    affine[:dim, dim] = image.GetOrigin()
    order = (*reversed(range(dim)), *range(dim, samples.ndim))
    return Placed(samples.transpose(order), affine, "LPS" if dim >= 3 else None)
