#!/usr/bin/env python3
"""Write the synthetic images of the conformance suite beside this file (needs numpy).

Every image is a smooth, asymmetric function of world position. Unless noted, its grid is
centred near the origin and any kernel can be probed within the ball of radius 1.
"""

import gzip
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
TYPES = {"uint8": "u1", "int8": "i1", "int16": "i2", "uint16": "u2", "int32": "i4", "float": "f4", "double": "f8"}


def vector(values):
    return "(" + ",".join(repr(float(v)) for v in values) + ")"


def write(name, samples, sample_type, fields, encoding="raw", endian="little"):
    """Write `samples`, whose first axis varies fastest in the file."""
    if "int" in sample_type:
        samples = np.rint(samples)
    flat = samples.astype(("<" if endian == "little" else ">") + TYPES[sample_type]).ravel(order="F")
    body = " ".join(map(str, flat)).encode() + b"\n" if encoding == "ascii" else flat.tobytes()
    body = gzip.compress(body, mtime=0) if encoding == "gzip" else body
    sizes = " ".join(map(str, samples.shape))
    head = ["NRRD0004", f"type: {sample_type}", f"dimension: {samples.ndim}", f"sizes: {sizes}"]
    head += [*fields, f"endian: {endian}", f"encoding: {encoding}"]
    (HERE / f"{name}.nrrd").write_bytes("\n".join(head).encode() + b"\n\n" + body)


def image(name, function, sizes, directions, sample_type="float", kind=None, **options):
    """Sample `function` on the grid whose axis i steps by directions[i]."""
    directions = np.array(directions, dtype=float)
    origin = np.round(0.0137 - (np.array(sizes) - 1) / 2 @ directions, 4)
    world = np.tensordot(directions.T, np.indices(sizes), 1) + origin.reshape(-1, *[1] * len(sizes))
    fields = [
        f"space dimension: {len(sizes)}",
        "space directions: " + " ".join(["none"] * bool(kind) + [vector(d) for d in directions]),
        "kinds: " + " ".join([kind] * bool(kind) + ["space"] * len(sizes)),
        f"space origin: {vector(origin)}",
    ]
    write(name, np.array(function(*world)), sample_type, fields, **options)


def wave(k):
    """The k-th of a family of unrelated smooth functions, with values in (-1, 1)."""

    def function(x, y=0.0, z=0.0):
        a = np.sin((1.1 + 0.13 * k) * x + (0.7 - 0.31 * k) * y - (0.5 - 0.23 * k) * z + 0.9 * k + 0.3)
        b = np.cos((0.4 - 0.2 * k) * x - (1.3 - 0.07 * k) * y + 0.9 * z + 0.2 * x * y + 1.7 * k)
        return 0.55 * a + 0.4 * b

    return function


def scaled(k, scale, offset):
    return lambda *p: offset + scale * wave(k)(*p)


def components(first, count, offsets=None):
    return lambda *p: [wave(first + i)(*p) + (offsets[i] if offsets else 0) for i in range(count)]


def symmetric(*p):
    """Positive definite, with well separated eigenvalues."""
    xx, xy, xz, yy, yz, zz = [0.3 * wave(k)(*p) for k in range(6)]
    return [xx + 4, xy + 0.4, xz, xy + 0.4, yy + 2.5, yz - 0.2, xz, yz - 0.2, zz + 1]


def cubic2(x, y):
    return 1 + 2 * x - y + 0.5 * x * y + x * x - 0.3 * x**3 + 0.7 * x * y * y


def cubic3(x, y, z):
    return 3 + x - 2 * y + 0.5 * z + 0.4 * x * y - 0.6 * z * z + 0.3 * x * y * z + 0.2 * x * x * z - 0.1 * y**3


def cubic_flow(x, y, z):
    return [2 + y * z - 0.3 * x * x, x - 0.5 * z + 0.2 * x * y * y, -1 + 0.7 * x * y + 0.1 * z**3 + 0.4 * y]


LINE, PLANE, SPACE = (23,), (19, 16), (14, 13, 12)
STEP1 = [[0.21]]
STEP2 = [[0.24, 0], [0, 0.3]]
ROTATED2 = [[0.24, 0.1], [-0.125, 0.3]]
SHEARED2 = [[0.27, 0.03], [0.11, 0.31]]
STEP3 = np.diag([0.36, 0.4, 0.44])
ROTATED3 = np.array([[2, 2, -1], [-1, 2, 2], [2, -1, 2]]) * np.array([[0.125], [0.14], [0.15]])
SHEARED3 = [[0.4, 0.03, -0.05], [0.1, 0.42, 0.04], [-0.06, 0.09, 0.47]]
LEFT3 = [[0.05, 0.39, 0], [0.42, -0.04, 0.06], [0, 0.03, 0.46]]

image("s1", wave(0), LINE, STEP1)
image("s1-reversed", wave(3), (20,), [[-0.26]], "double")
image("s1-uint8", scaled(1, 125, 128), LINE, STEP1, "uint8")
image("v1", components(0, 3), LINE, STEP1, kind="3-vector")
image("s2", wave(0), PLANE, STEP2)
image("s2-rotated", scaled(1, 1, 2), PLANE, ROTATED2)
image("s2-sheared", wave(2), PLANE, SHEARED2, "double")
image("s2-left", wave(3), PLANE, [[0.04, 0.26], [0.31, -0.02]])
image("s2-uint8", scaled(4, 125, 128), PLANE, ROTATED2, "uint8")
image("s2-int8", scaled(2, 125, 0), PLANE, STEP2, "int8", encoding="ascii")
image("s2-int16", scaled(5, 30000, 0), PLANE, STEP2, "int16", endian="big")
image("s2-uint16", scaled(6, 32000, 32768), PLANE, SHEARED2, "uint16", encoding="gzip")
image("s2-int32", scaled(7, 1e6, 0), PLANE, STEP2, "int32")
image("s2-cubic", cubic2, PLANE, SHEARED2, "double")
image("v2", components(1, 2, [1.6, 0]), PLANE, ROTATED2, kind="2-vector")
image("v2-other", components(4, 2), PLANE, SHEARED2, kind="2-vector")
image("rgb2", lambda *p: [scaled(k, 125, 128)(*p) for k in (0, 2, 5)], PLANE, STEP2, "uint8", "3-vector")
image("v2-four", components(2, 4), PLANE, STEP2, kind="4-vector")
image("m2", components(0, 4, [3.5, 0.5, -0.3, 2]), PLANE, SHEARED2, kind="2D-matrix")
image("s3", wave(0), SPACE, STEP3)
image("s3-rotated", scaled(1, 1, 2), SPACE, ROTATED3)
image("s3-sheared", wave(2), SPACE, SHEARED3, "double")
image("s3-left", wave(3), SPACE, LEFT3)
image("s3-uint8", scaled(4, 125, 128), SPACE, SHEARED3, "uint8")
image("s3-int16", scaled(5, 2000, -300), SPACE, ROTATED3, "int16", encoding="gzip")
image("s3-cubic", cubic3, SPACE, SHEARED3, "double")
image("v3", components(1, 3, [1.6, 0, -0.5]), SPACE, ROTATED3, kind="3-vector")
image("v3-other", components(4, 3), SPACE, LEFT3, kind="3-vector")
image("v3-cubic", cubic_flow, SPACE, ROTATED3, "double", "3-vector")
image("m3", components(0, 9, [4, 0.5, 0, -0.4, 3.5, 0.2, 0.1, 0, 3]), SPACE, SHEARED3, kind="3D-matrix")
image("m3-symmetric", symmetric, SPACE, ROTATED3, kind="3D-matrix")

# A time series: the fourth axis blends two volumes.
STEP4 = [[0.5, 0.05, 0, 0], [0, 0.55, 0, 0.04], [0.03, 0, 0.6, 0], [0, 0, 0.06, 0.65]]
image("s4", lambda x, y, z, t: np.cos(t) * wave(0)(x, y, z) + t * wave(1)(x, y, z), (9, 8, 8, 7), STEP4)

# Tiny images for border control: the grid spans about [-1, 1].
image("tiny1", scaled(1, 3, 1), (5,), [[0.5]])
image("tiny2", scaled(2, 3, 1), (5, 4), [[0.5, 0], [0, 0.625]])
image("tiny3", scaled(3, 3, 1), (5, 4, 6), np.diag([0.5, 0.625, 0.375]))

# Headers with little or no orientation.
grid2 = wave(1)(*(0.3 * np.indices((14, 11))))
grid3 = wave(2)(*(0.3 * np.indices((10, 9, 8))))
write("s2-bare", grid2, "float", [])
write("s2-spacings", grid2, "float", ["spacings: 0.5 0.8"])
write("s3-spacings", grid3, "float", ["spacings: 0.5 0.8 1.25"])
write("s2-minmax-cell", grid2, "float", ["axis mins: -2 -1.5", "axis maxs: 3 2", "centers: cell cell"])
write("s2-minmax-node", grid2, "float", ["axis mins: -2 -1.5", "axis maxs: 3 2", "centers: node node"])

# Sequences: the last axis runs over elements.
index = np.arange(24)
write("reals", wave(0)(index[:7]), "float", [])
write("reals-double", wave(1)(index[:7]), "double", [])
write("ints", (index[:9] ** 2 * 7) % 23 - 9, "int32", [])
write("points2", 0.7 * np.array([np.sin(2.4 * index + 1), np.cos(1.7 * index)]), "float", ["kinds: 2-vector list"])
write("points3", 0.55 * np.sin(np.outer([2.4, 1.7, 0.93], index) + 1), "float", ["kinds: 3-vector list"])
(HERE / "points2.txt").write_text("0.25 -0.5\n-0.375 0.125\n0.5 0.625\n-0.75 -0.25\n0 0.375\n")
