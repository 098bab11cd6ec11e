"""The k-d tree and the halo finder against SciPy, on a million points."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from measure import Array, Bench, Failure, print_table, show_progress, side_by_side, take_turns
from package import diderot
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

COUNT, SIDE = 1_000_000, 100
LINKING_LENGTH = 0.2  # of the mean spacing, as cosmologists choose it
# SciPy's default tree, and the one that it builds fastest.
BUILDS = [{}, {"balanced_tree": False, "compact_nodes": False}]


def draw(kind: str, seed: int) -> Array:
    """Clustered points: half lie in 2,000 Gaussian clumps of many sizes, 200 times as dense as the mean."""
    random = np.random.default_rng(seed)
    points = random.uniform(0, SIDE, (COUNT, 3))
    if kind == "clustered":
        layout = np.random.default_rng(0)
        centres, shares = layout.uniform(0, SIDE, (2000, 3)), layout.lognormal(0, 1, 2000)
        shares /= shares.sum()
        widths = np.cbrt(shares * COUNT / 2 / 200) / np.sqrt(2 * np.pi)
        members, clumps = random.permutation(COUNT)[: COUNT // 2], random.choice(2000, COUNT // 2, p=shares)
        points[members] = centres[clumps] + widths[clumps, None] * random.normal(size=(COUNT // 2, 3))
    return points


def scipy_halos(points: Array, build: dict[str, bool]) -> Array:
    pairs = cKDTree(points, **build).query_pairs(LINKING_LENGTH, output_type="ndarray")
    graph = coo_array((np.ones(len(pairs), bool), pairs.T), shape=(COUNT, COUNT))
    return np.asarray(connected_components(graph, directed=False)[1])


def race(
    bench: Bench, title: str, ours: Callable[[], Any], theirs: Callable[[int], Any], agree: Callable[[Any, Any], bool]
) -> list[str]:
    """`theirs` takes the number of a build, and the quicker counts."""
    show_progress(title)
    peers, found = [partial(theirs, build) for build in range(len(BUILDS))], ours()
    if not all(agree(found, peer()) for peer in peers):
        raise Failure(f"{title}: the result differs from SciPy's")
    own, *others = take_turns([ours, *peers], bench.repeat)
    show_progress("")
    return [title, *side_by_side(own, min(others, key=np.median))]


def same_halos(halos: diderot.Halos, components: Array) -> bool:
    return np.array_equal(halos.labels, np.unique(components, return_index=True)[1][components])


def race_all(bench: Bench, kind: str, threads: int) -> list[list[str]]:
    points, queries, options = draw(kind, 1), draw(kind, 2), {"threads": threads}
    tree, peers = diderot.KDTree(points), [cKDTree(points, **build) for build in BUILDS]
    radius = 1 if kind == "uniform" else LINKING_LENGTH
    jobs: dict[str, tuple[Callable[[], Any], Callable[[int], Any], Callable[[Any, Any], bool]]] = {
        "build": (
            lambda: diderot.KDTree(points, options=options),
            lambda n: cKDTree(points, **BUILDS[n]),
            lambda a, b: np.array_equal(a.nearest(queries[:1000])[1], b.query(queries[:1000])[1]),
        ),
        "nearest": (
            lambda: tree.nearest(queries, options=options),
            lambda n: peers[n].query(queries, workers=threads),
            lambda a, b: np.array_equal(a[1], b[1]),
        ),
        "8 nearest": (
            lambda: tree.nearest(queries, 8, options=options),
            lambda n: peers[n].query(queries, 8, workers=threads),
            lambda a, b: np.array_equal(a[1], b[1]),
        ),
        "within": (
            lambda: tree.within(queries, radius, options=options),
            lambda n: peers[n].query_ball_point(queries, radius, workers=threads, return_length=True),
            lambda a, b: np.array_equal(np.diff(a.offsets), b),
        ),
        "halos": (
            lambda: diderot.halos(points, LINKING_LENGTH, options=options),
            lambda n: scipy_halos(points, BUILDS[n]),
            same_halos,
        ),
    }
    return [race(bench, f"{kind}, {name}", *job) for name, job in jobs.items()]


def against_scipy(bench: Bench) -> None:
    """Milliseconds for a million points and as many queries, against SciPy's cKDTree and connected_components."""
    given = [flag.removeprefix("--threads=") for flag in bench.flags if flag.startswith("--threads=")]
    threads = int(given[-1]) if given else 1
    rows = [row for kind in ("uniform", "clustered") for row in race_all(bench, kind, threads)]
    print_table(["job", "ours", "SciPy", "SciPy / ours"], rows)
