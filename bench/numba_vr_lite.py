"""vr-lite.diderot, with its default inputs, as a Python user would write it for speed: numba_vr_lite.py VOLUME

Vectors are tuples, so the inner loops allocate nothing. It writes rgba.nrrd and prints its seconds.
"""

import math
import sys
import time
from collections.abc import Callable
from typing import TypeVar, cast

import nrrd
import numba
import numpy as np
from measure import Array

Function = TypeVar("Function", bound=Callable[..., object])
Weights = tuple[float, float, float, float]

EYE, AT, UP = np.array([290.0, 330, 800]), np.array([-4.0, -110, 755]), np.array([0.0, 0, 1])
FOV, WIDTH, HEIGHT, SLAB, STEP, LO, HI = 18, 400, 320, 125, 0.5, 350, 750
NEAR = float(np.linalg.norm(AT - EYE)) - SLAB


def compiled(function: Function) -> Function:
    return cast(Function, numba.njit(fastmath=True, error_model="numpy")(function))


@compiled
def spline(f: float) -> Weights:
    g = 1 - f
    return g * g * g / 6, f * f * (f / 2 - 1) + 2 / 3, g * g * (g / 2 - 1) + 2 / 3, f * f * f / 6


@compiled
def slope(f: float) -> Weights:
    g = 1 - f
    return -g * g / 2, f * (1.5 * f - 2), g * (2 - 1.5 * g), f * f / 2


@compiled
def convolve(volume: Array, i: int, j: int, k: int, u: Weights, v: Weights, w: Weights) -> float:
    total = 0.0
    for c in range(4):
        for b in range(4):
            line = 0.0
            for a in range(4):
                # Unsigned indices spare Numba its test for negative ones.
                line += u[a] * volume[np.uint64(k - 1 + c), np.uint64(j - 1 + b), np.uint64(i - 1 + a)]
            total += w[c] * v[b] * line
    return total


@compiled
def cast_ray(volume: Array, to_index: Array, eye: Array, heading: Array, light: Array, half: Array) -> Weights:
    """`eye` and `heading` are in index space."""
    depth, height, width = volume.shape
    red, green, blue, transparency = 0.0, 0.0, 0.0, 1.0
    for n in range(int(2 * SLAB / STEP) + 1):
        t = NEAR + n * STEP
        x, y, z = eye[0] + t * heading[0], eye[1] + t * heading[1], eye[2] + t * heading[2]
        if not (1 < x < width - 2 and 1 < y < height - 2 and 1 < z < depth - 2):
            continue
        i, j, k = int(x), int(y), int(z)
        u, v, w = spline(x - i), spline(y - j), spline(z - k)
        value = convolve(volume, i, j, k, u, v, w)
        if value <= LO:
            continue
        gi = convolve(volume, i, j, k, slope(x - i), v, w)
        gj = convolve(volume, i, j, k, u, slope(y - j), w)
        gk = convolve(volume, i, j, k, u, v, slope(z - k))
        square, facing, glint = 0.0, 0.0, 0.0
        for axis in range(3):
            g = gi * to_index[0, axis] + gj * to_index[1, axis] + gk * to_index[2, axis]
            square, facing, glint = square + g * g, facing - g * light[axis], glint - g * half[axis]
        density = min(1.0, (value - LO) / (HI - LO))
        weight = transparency * (1 - (1 - 0.95 * density) ** STEP)
        diffuse = 0.15 + 0.75 * max(0.0, facing / math.sqrt(square))
        specular = 0.3 * max(0.0, glint / math.sqrt(square)) ** 40
        red += weight * (diffuse * (0.9 + 0.1 * density) + specular)
        green += weight * (diffuse * (0.55 + 0.42 * density) + specular)
        blue += weight * (diffuse * (0.4 + 0.48 * density) + specular)
        transparency -= weight
        if transparency < 0.01:
            break
    return red, green, blue, 1 - transparency


@compiled
def cast_rays(volume: Array, to_index: Array, eye: Array, headings: Array, light: Array, halves: Array) -> Array:
    image = np.empty((len(headings), 4), np.float32)
    for n in range(len(headings)):
        image[n] = cast_ray(volume, to_index, eye, headings[n], light, halves[n])
    return image


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def render(volume: Array, to_index: Array, origin: Array, pixels: int) -> Array:
    ahead = unit(AT - EYE)
    right = unit(np.cross(ahead, UP))
    down = np.cross(ahead, right)
    light = unit(-ahead - 0.6 * right - 0.8 * down)
    rows, columns = np.divmod(np.arange(pixels)[:, None], WIDTH)
    offsets = (columns + 0.5 - WIDTH / 2) * right + (rows + 0.5 - HEIGHT / 2) * down
    rays = unit(ahead + 2 * math.tan(math.radians(FOV / 2)) / HEIGHT * offsets)
    return cast_rays(volume, to_index, to_index @ (EYE - origin), rays @ to_index.T, light, unit(light - rays))


def main(path: str) -> None:
    volume, header = nrrd.read(path, index_order="C")
    to_index = np.linalg.inv(header["space directions"].T)
    render(volume, to_index, header["space origin"], WIDTH)  # compiles
    start = time.process_time()
    image = render(volume, to_index, header["space origin"], WIDTH * HEIGHT)
    print(time.process_time() - start)
    nrrd.write("rgba.nrrd", image.reshape(HEIGHT, WIDTH, 4), {"encoding": "raw"}, index_order="C")


if __name__ == "__main__":
    main(sys.argv[1])
