"""Synthetic data on the grids of the real scans, so that the workloads' cameras and seeds suit it."""

from collections.abc import Callable, Sequence
from pathlib import Path

import nrrd
import numpy as np
from measure import Array
from scipy import ndimage


def save(path: Path, samples: Array, spacing: Sequence[float], origin: Sequence[float], kind: str = "") -> None:
    """With a `kind`, the first axis holds components."""
    dim = len(spacing)
    directions = np.vstack([np.full((1 if kind else 0, dim), np.nan), np.diag(spacing)])
    header = {
        "space dimension": dim,
        "space directions": directions,
        "space origin": np.array(origin, dtype=float),
        "kinds": [kind] * bool(kind) + ["space"] * dim,
        "encoding": "raw",
    }
    nrrd.write(str(path), samples, header)


def positions(sizes: Sequence[int], spacing: Sequence[float], origin: Sequence[float]) -> list[Array]:
    axes = [start + step * np.arange(size) for size, step, start in zip(sizes, spacing, origin, strict=True)]
    return list(np.meshgrid(*axes, indexing="ij", sparse=True))


def smooth_noise(sizes: Sequence[int], sigma: float, seed: int) -> Array:
    """Zero mean and unit variance."""
    white = np.random.default_rng(seed).standard_normal(sizes, dtype=np.float32)
    blurred = np.asarray(ndimage.gaussian_filter(white, sigma, mode="wrap"))
    return np.asarray(blurred / blurred.std())


def ramp(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(x))


def depth_in_ellipsoid(p: Sequence[Array], centre: Sequence[float], radii: Sequence[float]) -> Array:
    """Roughly the distance below the surface."""
    squares = sum(((x - c) / r) ** 2 for x, c, r in zip(p, centre, radii, strict=True))
    return np.asarray((1 - np.sqrt(squares)) * min(radii))


def skull(path: Path) -> None:
    """A bumpy shell with holes, in Hounsfield units."""
    sizes, spacing, origin = (256, 256, 140), (0.9, 0.9, 1), (-114.8, -228.5, 694.2)
    depth = depth_in_ellipsoid(positions(sizes, spacing, origin), (-3, -113, 750), (70, 92, 76))
    depth = depth + smooth_noise(sizes, 5, seed=1)
    shell = ramp(depth) * ramp(6 - depth) * ramp(8 - 6 * smooth_noise(sizes, 9, seed=2))
    save(path, (1750 * shell - 1000).astype(np.int16), spacing, origin)


def head(path: Path) -> None:
    """Soft tissue around bone, with air at 0."""
    sizes, spacing, origin = (64, 64, 93), (3.2, 3.2, 1.5), (0, 0, 0)
    depth = depth_in_ellipsoid(positions(sizes, spacing, origin), (98, 102, 69), (72, 88, 62))
    depth = depth + 0.8 * smooth_noise(sizes, 3, seed=3)
    values = 1050 * ramp(depth / 3) + 1300 * ramp((depth - 10) / 2) * ramp((18 - depth) / 2)
    save(path, values.astype(np.int16), spacing, origin)


def vessels(path: Path) -> None:
    """Bright tubes in a dim, speckled body."""
    sizes, spacing, origin = (256, 256, 256), (1, 1, 1), (0, 0, 0)
    body = ramp(depth_in_ellipsoid(positions(sizes, spacing, origin), (125, 128, 124), (62, 66, 90)))
    tubes = np.exp(-25 * (smooth_noise(sizes, 7, seed=4) ** 2 + smooth_noise(sizes, 7, seed=5) ** 2))
    values = body * (45 + 6 * smooth_noise(sizes, 1.5, seed=6) + 130 * tubes)
    save(path, np.clip(values, 0, 255).astype(np.uint8), spacing, origin)


def fibres(path: Path) -> None:
    """Diffusion tensors that follow helices, in bundles of high anisotropy."""
    sizes, spacing, origin = (48, 82, 82), (2.7, 2.7, 2.7), (-63.45, -110.1, -158.9)
    x, y, z = np.broadcast_arrays(*positions(sizes, spacing, origin))
    direction = np.stack([np.full(sizes, 12.0), -(z + 50), y])
    direction += 4 * np.stack([smooth_noise(sizes, 4, seed=seed) for seed in (7, 8, 9)])
    direction /= np.linalg.norm(direction, axis=0)
    brain = depth_in_ellipsoid((x, y, z), (0, 0, -50), (60, 85, 65)) > 0
    strength = 1.1 * ramp(1.5 * smooth_noise(sizes, 3, seed=10) - 1)
    tensors = 0.5 * np.eye(3).reshape(3, 3, 1, 1, 1) + strength * direction[:, None] * direction[None]
    save(path, (0.001 * brain * tensors).reshape(9, *sizes).astype(np.float32), spacing, origin, "3D-matrix")


def vortex_street(path: Path) -> None:
    sizes, spacing, origin = (192, 64), (1 / 6, 1 / 8), (-11.917, -3.9375)
    x, y = positions(sizes, spacing, origin)
    stream = 0.8 * y + 1.1 * np.sin(1.1 * x) * np.exp(-(y**2) / 2) * ramp(x)
    by_x, by_y = np.gradient(stream, *spacing)
    save(path, np.stack([by_y, -by_x]).astype(np.float32), spacing, origin, "2-vector")


def white_noise(path: Path) -> None:
    samples = np.random.RandomState(2015).randint(0, 256, (256, 256)) / 256
    save(path, samples.T.astype(np.float32), (1, 1), (0, 0))


def noise_volume(path: Path) -> None:
    save(path, smooth_noise((256, 256, 256), 1, seed=11), (1, 1, 1), (0, 0, 0))


SCANS: dict[str, Callable[[Path], None]] = {
    "ct-skull.nrrd": skull,
    "ct-head-small.nrrd": head,
    "embryo.nrrd": vessels,
    "dti-brain.nrrd": fibres,
    "sqflow2D-1608.nrrd": vortex_street,
}
TEXTURES: dict[str, Callable[[Path], None]] = {"noise.nrrd": white_noise, "noise-volume.nrrd": noise_volume}


def find(name: str, data: Path | None, scratch: Path) -> Path:
    """The scan of that name in `data`, or else an image that is made on first use."""
    if data and name in SCANS:
        return data / name
    if not (scratch / name).exists():
        (SCANS | TEXTURES)[name](scratch / name)
    return scratch / name
