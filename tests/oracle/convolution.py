"""Kernels, border controls, and the fields that they reconstruct from an image."""

import functools
import math
from fractions import Fraction

import numpy as np

from .fields import Field
from .functions import less
from .jets import layout_of, raised
from .reals import HALF, MACHINE, ZERO, UnsuitableError, real, stepped
from .tensors import shaped

TERMS = 7


class Kernel:
    """An even piecewise polynomial. Pieces list the coefficients in x, from x = 0 outward."""

    def __init__(self, continuity, *pieces):
        self.continuity, self.support = continuity, len(pieces)
        right = [[Fraction(word) for word in piece.split()] for piece in pieces]
        left = [[c * (-1) ** n for n, c in enumerate(piece)] for piece in right]
        starts = range(self.support - 1, -self.support - 1, -1)
        taps = [(start, right[start] if start >= 0 else left[-start - 1]) for start in starts]
        # series[n, tap, m] multiplies f^m in the n-th Taylor coefficient of the tap's weight.
        self.series = np.array(
            [[[self._term(piece, start, n, m) for m in range(TERMS)] for start, piece in taps] for n in range(TERMS)]
        )

    @staticmethod
    def _term(piece, start, n, m):
        terms = [(c, p) for p, c in enumerate(piece) if p >= n + m]
        shifted = sum(c * math.comb(p, n + m) * start ** (p - n - m) for c, p in terms)
        return float(shifted * math.comb(n + m, n))

    def weights(self, x, order):
        """The Taylor coefficients of each tap's weight, to one past the order."""
        if order >= self.continuity:
            stepped(math.floor, x)
        return self.series[: order + 2] @ (x.value % 1) ** np.arange(TERMS)


class Nearest(Kernel):
    def weights(self, x, order):
        weights = np.zeros((order + 2, 2))
        weights[0, stepped(math.floor, x + HALF) - math.floor(x.value)] = 1
        return weights


TENT = Kernel(0, "1 -1")
CTMR = Kernel(1, "1 0 -5/2 3/2", "2 -4 5/2 -1/2")
BSPLN5 = Kernel(4, "11/20 0 -1/2 0 1/4 -1/12", "17/40 5/8 -7/4 5/4 -3/8 1/24", "81/40 -27/8 9/4 -3/4 1/8 -1/120")
C4HEXIC = Kernel(
    4,
    "69/80 0 -23/16 0 19/16 -7/12 1/16",
    "3/160 35/8 -341/32 10 -147/32 25/24 -3/32",
    "1539/160 -189/8 747/32 -12 109/32 -61/120 1/32",
)
KERNELS = {  # Each with the continuity that its type claims.
    "nearest": (Nearest(0, "1"), 0),
    "tent": (TENT, 0),
    "c1tent": (TENT, 1),
    "c2tent": (TENT, 2),
    "ctmr": (CTMR, 1),
    "c2ctmr": (CTMR, 2),
    "bspln3": (Kernel(2, "2/3 0 -1 1/2", "4/3 -2 1 -1/6"), 2),
    "bspln5": (BSPLN5, 4),
    "c4hexic": (C4HEXIC, 4),
}
BORDERS = {
    "clamp": lambda i, n: min(max(i, 0), n - 1),
    "wrap": lambda i, n: i % n,
    "mirror": lambda i, n: min(i % (2 * n), (-1 - i) % (2 * n)),
    "border": lambda i, n: i if 0 <= i < n else n,  # The constant is stored after the samples.
}


@functools.cache
def rounding_of(kernel, dim, order):
    """For each monomial, the roundings in a sum over samples of size 1."""
    fractions = np.linspace(0, 1, 9) ** np.arange(TERMS)[:, None]
    sizes = np.abs(kernel.series @ fractions).sum(axis=1).max(axis=1)
    horner = np.abs(kernel.series).sum(axis=(1, 2))
    return np.array(
        [
            sum(horner[m[a]] * math.prod(sizes[n] for n in m[:a] + m[a + 1 :]) for a in range(dim))
            for m in layout_of(dim, order).monomials
        ]
    )


@functools.cache
def places_of(dim, order):
    """Where each monomial lies in a full table of partial sums, and its slope along each axis."""
    monomials = np.array(layout_of(dim, order).monomials)
    strides = (order + 2) ** np.arange(dim)[::-1]
    higher = [[raised(tuple(m), axis) for axis in range(dim)] for m in monomials]
    return monomials @ strides, np.array(higher) @ strides, monomials + 1


class Convolution(Field):
    def __init__(self, image, kernel, border="clamp", outside=0.0):
        super().__init__(self._convolve, self._contains)
        self.image, self.kernel, self.border = image, kernel, BORDERS[border]
        self.samples = image.samples.astype(float)
        if border == "border":
            padded = np.empty([n + 1 for n in image.sizes] + [math.prod(image.shape)])
            padded[...] = outside
            padded[tuple(map(slice, image.sizes))] = self.samples
            self.samples = padded
        self.peak = np.abs(self.samples).max()
        self._to_world = functools.cache(self._change_of_variables)

    def _contains(self, point):
        support = self.kernel.support
        axes = zip(self.image.index_of(point), self.image.sizes, strict=True)
        return all(less(real(support - 1), x) and less(x, real(n - support)) for x, n in axes)

    def _change_of_variables(self, order):
        layout = layout_of(len(self.image.sizes), order)
        steps = [layout.variable(axis, ZERO) for axis in range(layout.dim)]
        rows = [sum(map(lambda w, h: w * h, row, steps), ZERO) for row in self.image.inverse]
        powers = [layout.promoted(power) for power in layout.powers(rows)]
        return np.array([p.values for p in powers]), np.array([p.errors for p in powers])

    def _partial_sums(self, index, order):
        support, table = self.kernel.support, self.samples
        for axis, (x, size) in enumerate(zip(index, self.image.sizes, strict=True)):
            if not abs(x.value) < 1000 or x.error > 0.01:
                raise UnsuitableError("probing far away")
            cell = math.floor(x.value)
            taps = range(cell + 1 - support, cell + 1 + support)
            table = table.take([self.border(tap, size) for tap in taps], axis)
        for x in index:
            table = (self.kernel.weights(x, order) @ table.reshape(2 * support, -1)).T
        return table.reshape(math.prod(self.image.shape), -1)

    def _convolve(self, point, order):
        MACHINE.spend(300)
        index, dim = self.image.index_of(point), len(point)
        table = self._partial_sums(index, order)
        places, higher, factors = places_of(dim, order)
        values = table[:, places]
        errors = (np.abs(table)[:, higher] * factors) @ [x.error + MACHINE.epsilon for x in index]
        errors += MACHINE.epsilon * self.peak * rounding_of(self.kernel, dim, order)
        if order:
            change, change_errors = self._to_world(order)
            errors = errors @ np.abs(change) + np.abs(values) @ change_errors
            values = values @ change
        jets = map(layout_of(dim, order).jet, values.tolist(), errors.tolist())
        return shaped(jets, self.image.shape)
