"""Measures of meshes, for the tests of geometry."""

import itertools
from collections import Counter

import numpy as np


def area_vectors(points, triangles):
    corners = np.asarray(points, float)[triangles]
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def area(mesh):
    return np.linalg.norm(area_vectors(mesh.points, mesh.triangles), axis=1).sum()


def enclosed(mesh):
    """The volume inside outward faces, or the area to the left of lines."""
    points = mesh.points.astype(float)
    if mesh.kind == "lines":
        return np.linalg.det(points[mesh.lines]).sum() / 2
    return np.linalg.det(points[mesh.triangles]).sum() / 6


def directed_edges(cells):
    return Counter(map(tuple, np.stack([cells, np.roll(cells, -1, 1)], -1).reshape(-1, 2).tolist()))


def is_closed(mesh):
    """Each edge is used once in each direction; each point of lines starts one and ends one."""
    if mesh.kind == "lines":
        return all(sorted(ends) == list(range(len(mesh.points))) for ends in mesh.lines.T.tolist())
    edges = directed_edges(mesh.cells)
    return all(count == 1 and edges[b, a] == 1 for (a, b), count in edges.items())


def euler_number(mesh):
    return len(mesh.points) - len(directed_edges(mesh.cells)) // 2 + len(mesh.cells)


def sorted_rows(rows):
    return rows[np.lexsort(np.round(rows, 6).T)]


def cells_by_place(mesh):
    """The cells as a multiset of oriented cycles of positions, whatever the numbering."""
    places = list(map(tuple, np.round(mesh.points.astype(float), 6).tolist()))
    cycles = ([places[point] for point in cell] for cell in mesh.cells.tolist())
    turns = 1 if mesh.kind == "lines" else mesh.cells.shape[1]
    return Counter(min(tuple(cycle[i:] + cycle[:i]) for i in range(turns)) for cycle in cycles)


def same_bits(a, b):
    def parts(mesh):
        return [mesh.points, mesh.cells, mesh.normals, *mesh.point_data.values(), *mesh.cell_data.values()]

    return all(np.array_equal(x, y) for x, y in zip(parts(a), parts(b), strict=True))


def positions(shape, affine=None):
    index = np.moveaxis(np.indices(shape, float), 0, -1)
    return index if affine is None else index @ affine[:-1, :-1].T + affine[:-1, -1]


def crossings(samples, level, diagonals=False):
    """Where linear interpolation meets the level on each edge of a grid, in index space."""
    samples, found = samples.astype(float), []
    for step in itertools.product((0, 1), repeat=samples.ndim):
        if sum(step) == 1 or (diagonals and any(step)):
            near = samples[tuple(slice(0, size - s) for size, s in zip(samples.shape, step, strict=True))]
            far = samples[tuple(slice(s, None) for s in step)]
            crossed = (near >= level) != (far >= level)
            share = (level - near[crossed]) / (far[crossed] - near[crossed])
            found.append(np.argwhere(crossed) + share[:, None] * step)
    return np.concatenate(found)


def simplices(shape):
    """The triangulation of a grid around each cell's main diagonal, on points in C order. Half are inside out."""
    numbers, cells = np.arange(np.prod(shape)).reshape(shape), []
    for order in itertools.permutations(range(len(shape))):
        path = [[int(axis in order[:taken]) for axis in range(len(shape))] for taken in range(len(shape) + 1)]
        corners = [numbers[tuple(slice(s, n - 1 + s) for n, s in zip(shape, step, strict=True))] for step in path]
        cells.append(np.stack(corners, -1).reshape(-1, len(path)))
    return np.concatenate(cells)
