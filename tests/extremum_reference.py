"""Extremum graphs from their definitions, in plain Python. Points are numbered with axis 0 fastest."""

import heapq
import itertools
import math

import numpy as np


def noise(shape):
    """Bytes from a linear congruential generator."""
    x, samples = 1, []
    for _ in range(math.prod(shape)):
        x = (1664525 * x + 1013904223) % 2**32
        samples.append(x >> 24)
    return np.array(samples, np.uint8).reshape(shape, order="F")


def numbers(indices, shape):
    return np.ravel_multi_index(tuple(np.asarray(indices).T), shape, order="F")


def find(leaders, member):
    while leaders[member] != member:
        member = leaders[member]
    return member


class Reference:
    def __init__(self, samples, kind="max"):
        sign = 1 if kind == "max" else -1
        self.shape = samples.shape
        self.order = [(sign * value, sign * n) for n, value in enumerate(samples.ravel("F").tolist())]
        steps = np.array(list(itertools.product((0, 1), repeat=samples.ndim))[1:])
        indices = np.transpose(np.unravel_index(np.arange(samples.size), samples.shape, order="F"))
        beside = indices[:, None] + np.vstack([steps, -steps])
        is_inside = ((beside >= 0) & (beside < samples.shape)).all(axis=2)
        beside = beside @ np.cumprod([1, *samples.shape[:-1]])
        self.neighbours = [set(row[inside].tolist()) for row, inside in zip(beside, is_inside, strict=True)]
        self.starts = [self.highest_of_parts(point) for point in range(samples.size)]
        self.extrema = [point for point, starts in enumerate(self.starts) if not starts]
        self.saddles = [point for point, starts in enumerate(self.starts) if len(starts) > 1]
        self.paths = sorted([saddle, *self.climb(start)] for saddle in self.saddles for start in self.starts[saddle])

    def highest(self, points):
        return max(points, key=self.order.__getitem__)

    def highest_of_parts(self, point):
        left, starts = {other for other in self.neighbours[point] if self.order[other] > self.order[point]}, []
        while left:
            part = [left.pop()]
            for member in part:
                part.extend(left & self.neighbours[member])
                left -= self.neighbours[member]
            starts.append(self.highest(part))
        return starts

    def climb(self, point):
        path = [point]
        while self.starts[path[-1]]:
            path.append(self.highest(self.starts[path[-1]]))
        return path

    def cost(self, extremum, saddle):
        return tuple(a - b for a, b in zip(self.order[extremum], self.order[saddle], strict=True))

    def pairs(self):
        """{extremum: saddle}, from a sweep over all the points that knows nothing of the graph."""
        leaders, pairs = {}, {}
        for point in sorted(range(len(self.order)), key=self.order.__getitem__, reverse=True):
            met = {find(leaders, other) for other in self.neighbours[point] if other in leaders}
            leaders[point] = self.highest(met or [point])
            for other in met - {leaders[point]}:
                leaders[other], pairs[other] = leaders[point], point
        return pairs

    def edges(self, survivors=None):
        """(saddle, a, b) for each two extrema."""
        best = {}
        for saddle, paths in itertools.groupby(self.paths, key=lambda path: path[0]):
            ends = {survivors[path[-1]] if survivors else path[-1] for path in paths}
            for joined in itertools.combinations(sorted(ends), 2):
                best[joined] = self.highest([saddle, best.get(joined, saddle)])
        return sorted((saddle, *joined) for joined, saddle in best.items())

    def cancel(self):
        """Cancels the cheapest edge until none is left. Gives each edge's persistence, and the cancellations."""
        leaders = {extremum: extremum for extremum in self.extrema}
        queue = sorted((min(self.cost(a, s), self.cost(b, s)), (s, a, b)) for s, a, b in self.edges())
        persistence, cancelled = {}, []
        while queue:
            cost, edge = heapq.heappop(queue)
            low, high = sorted((find(leaders, end) for end in edge[1:]), key=self.order.__getitem__)
            if low != high and self.cost(low, edge[0]) > cost:
                heapq.heappush(queue, (self.cost(low, edge[0]), edge))
                continue
            persistence[edge] = cost[0]
            if low != high:
                leaders[low] = high
                cancelled.append(edge)
        return persistence, cancelled

    def forest(self, edges):
        """For each extremum, the highest in its tree and the edges on the way there."""
        ways = {}
        for root in sorted(self.extrema, key=self.order.__getitem__, reverse=True):
            reached = [] if root in ways else [root]
            ways.setdefault(root, (root, []))
            for near in reached:
                for edge in edges:
                    if near in edge[1:] and (far := sum(edge[1:]) - near) not in ways:
                        ways[far] = (root, [*ways[near][1], edge])
                        reached.append(far)
        return ways

    def saturated(self):
        """For each edge, the supremum of the thresholds at which it is live or needed."""
        persistence, cancelled = self.cancel()
        saturated = dict(persistence)
        for limit in sorted(set(persistence.values())):
            ways = self.forest([edge for edge in cancelled if persistence[edge] < limit])
            for end in {end for edge in persistence if persistence[edge] >= limit for end in edge[1:]}:
                saturated.update(dict.fromkeys(ways[end][1], limit))
        return saturated
