"""Random images, and the NRRD files that hold them."""

import math

import numpy as np

from .reals import MACHINE, Real, real
from .tensors import add, dot, flattened

SAMPLE_TYPES = {  # NRRD's name: NumPy's code, and the sample that stands for 1.
    "float": ("<f4", 1),
    "double": ("<f8", 1),
    "int8": ("i1", 2**6),
    "uint8": ("u1", 2**7),
    "int16": ("<i2", 2**14),
    "uint16": ("<u2", 2**15),
    "int32": ("<i4", 2**30),
    "uint32": ("<u4", 2**31),
    "int64": ("<i8", 2**34),
    "uint64": ("<u8", 2**35),
}
COMPONENT_KINDS = {
    (): None,
    (2,): "2-vector",
    (3,): "3-vector",
    (4,): "4-vector",
    (2, 2): "2D-matrix",
    (3, 3): "3D-matrix",
    (2, 3): "3D-symmetric-matrix",
}
ORIENTATIONS = ("oblique", "sheared", "mirrored", "aligned", "spacings", "node", "cell")


def polynomial_samples(random, sizes, components):
    """Cubics with some noise, so that no derivative vanishes. They lie between -2 and 2."""
    samples = random.normal(size=(*[4] * len(sizes), components))
    for axis, size in enumerate(sizes):
        powers = np.linspace(-1, 1, size)[:, None] ** np.arange(4)
        samples = np.moveaxis(np.tensordot(powers, samples, (1, axis)), 0, axis)
    return np.clip(samples / samples.std() + random.uniform(-0.4, 0.4, samples.shape), -1.98, 1.98)


def blocky_samples(random, sizes, components):
    """Zero, but for a few noisy boxes and single bright samples."""
    samples = np.zeros((*sizes, components))
    for _ in range(random.integers(2, 7)):
        corner = random.integers(0, np.array(sizes) * 3 // 4)
        box = samples[tuple(slice(i, i + random.integers(3, 14)) for i in corner)]
        box[...] = random.uniform(0.4, 1.6) + random.uniform(-0.3, 0.3, box.shape)
    for _ in range(random.integers(0, 6)):
        samples[tuple(random.integers(0, sizes))] = 1.9
    return samples


def random_axes(random, orientation, dim):
    axes = np.diag(random.choice([0.5, 1, 1, 2, 0.75, 1.25], dim))
    if orientation == "oblique":
        return (np.linalg.qr(random.normal(size=(dim, dim)))[0] @ axes).round(3)
    if orientation == "sheared":
        return (np.eye(dim) + random.uniform(-0.25, 0.25, (dim, dim))).round(2) @ axes
    if orientation == "mirrored":
        return (axes * random.choice([-1, -1, 1], dim))[random.permutation(dim)]
    return axes


def vector_text(vector):
    return "(" + ",".join(map(repr, vector.tolist())) + ")"


def sequence_nrrd(elements):
    numbers = [getattr(x, "value", x) for x in flattened(elements)]
    sizes = [len(numbers) // len(elements), len(elements)][len(numbers) == len(elements) :]
    header = f"type: {'int64' if type(numbers[0]) is int else 'double'}\ndimension: {len(sizes)}"
    sizes, numbers = (" ".join(map(str, row)) for row in (sizes, numbers))
    return f"NRRD0005\n{header}\nsizes: {sizes}\nencoding: ascii\n\n{numbers}\n".encode()


class Image:
    """samples[i0, i1, …, component] lies at origin + axes·i. The grid is near the world's origin."""

    def __init__(self, rng, sizes, shape, fill=polynomial_samples):
        random = np.random.default_rng(rng.getrandbits(64))
        self.sizes, self.shape = sizes, shape
        self.sample_type = rng.choice(["float"] * 5 + list(SAMPLE_TYPES))
        code, self.unit = SAMPLE_TYPES[self.sample_type]
        samples = fill(random, sizes, math.prod(shape))
        self.samples = ((np.abs(samples) if "u" in code else samples) * self.unit).astype(code)
        self.orientation = rng.choice(ORIENTATIONS[:2] + ORIENTATIONS)
        self.axes = random_axes(random, self.orientation, len(sizes))
        centre = self.axes @ (np.array(sizes) - 1) / 2
        self.origin = (-4 * centre).round() / 4 * (self.orientation != "spacings")
        self.inverse = self._inverse()
        self.shift = [-x for x in dot(self.inverse, [real(x) for x in self.origin.tolist()])]

    def _inverse(self):
        inverse = np.linalg.inv(self.axes)
        if self.orientation not in ("oblique", "sheared"):
            return [[real(w) for w in row] for row in inverse.tolist()]
        error = MACHINE.epsilon * float(np.abs(inverse).max())
        return [[Real(w, error) for w in row] for row in inverse.tolist()]

    def index_of(self, point):
        rows = (sum(map(Real.__mul__, row, point), Real(0.0)) for row in self.inverse)
        return add(list(rows), self.shift)

    def _placement(self):
        """Header fields, each with its entry for a component axis and those for the others."""
        steps, dim = np.diag(self.axes), len(self.sizes)
        if self.orientation == "spacings":
            return [("spacings", "nan", steps)]
        if self.orientation in ("node", "cell"):
            rim = steps / 2 * (self.orientation == "cell")
            return [
                ("centers", "???", [self.orientation] * dim),
                ("axis mins", "nan", self.origin - rim),
                ("axis maxs", "nan", self.origin + steps * (np.array(self.sizes) - 1) + rim),
            ]
        return [
            ("space dimension", "", [dim]),
            ("space directions", "none", map(vector_text, self.axes.T)),
            ("space origin", "", [vector_text(self.origin)]),
        ]

    def nrrd(self):
        dim, kind = len(self.sizes), COMPONENT_KINDS[self.shape]
        lines = ["NRRD0005", f"type: {self.sample_type}", f"dimension: {dim + bool(kind)}"]
        for field, first, rest in [
            ("sizes", math.prod(self.shape), self.sizes),
            ("kinds", kind, ["space"] * dim),
            *self._placement(),
        ]:
            words = [first, *rest] if kind and first else rest
            lines.append(f"{field}: {' '.join(map(str, words))}")
        header = "\n".join([*lines, "endian: little", "encoding: raw", "", ""])
        return header.encode() + np.moveaxis(self.samples, -1, 0).tobytes(order="F")
