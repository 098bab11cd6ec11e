"""Short traces with every kind of record."""

import gzip

import numpy as np
import trace_samples as t

from .runner import Target


def diderot_seeds(_):
    grid = t.record(3, "Q4I4q", 8, 2, 2, 2, 0, 2, 4, 0, 1)
    start = [t.program(threads=2), t.compiler_pass("parse", 0, 5), grid, t.record(7, "6Q2I", 5, 9, 0, 0, 0, 0, 0, 0)]
    counts = [t.record(14, "6Q", 8, 0, 8, 2, 16, 4), t.record(15, "2Q2I", 1, 1, 1, 1), t.line_counts(2, 4, 9, 100)]
    pictures = [t.step_map(4, 2, range(8)), t.thumbnail(2, 1, range(8), "out")]
    steps = [t.wait(0, 20, 40), t.superstep(10, 40, 1, 8, 2), t.strand_counts(1, 4, 3, 1)]
    blocks = t.chunk(0, t.block(10, 20)) + t.chunk(1, t.block(12, 40))
    yield t.HEADER + t.chunk(t.HOST, *start) + blocks + t.chunk(t.HOST, *steps, *counts, *pictures, t.end(50))
    yield t.HEADER + t.chunk(t.HOST, *start) + blocks
    yield t.HEADER + t.chunk(t.HOST, t.program(), t.end(5, "p:1:1: error: no\n 1 | one\n"))
    for border, sizes in enumerate([(9,), (6, 5), (4, 5, 6), (3, 2, 3, 2)]):
        functions = [t.function("image", sizes), t.function("state", (4, 2), is_state=True)]
        sites = [t.probe_site(0, 2, 2 - len(sizes) // 4, border), t.store_site(1, 3, [0], [1])]
        accesses = []
        for step in (1, 2):
            positions = np.add.outer([-1.5, 2 * step], np.arange(len(sizes)))
            accesses += [t.vector([0, 5], step), t.probes(0, positions), t.stores(0, [1, 2])]
        yield t.HEADER + t.chunk(t.HOST, *start, *functions, *sites) + t.chunk(1, *accesses) + t.chunk(t.HOST, t.end())


def halide_seeds(_):
    yield t.packet(t.LOAD, "scattered", range(0, 600_000, 1000), np.zeros(600, "u1"))  # enough to be sampled
    blur = t.halide_trace(t.blur("sliding", size=1))
    yield from (blur, gzip.compress(blur, mtime=0))
    yield t.sweep([(t.LOAD, "in", 0), (t.LOAD, "out", -1), (t.STORE, "out", 0)], 16, 2)
    for dtype in ("i1", "u2", "f2", "f8"):
        values = np.arange(2, dtype=dtype)
        elements = [t.packet(t.STORE, "pair", range(10), values, element) for element in (0, 1)]
        yield b"".join([*elements, t.packet(t.FREE, "pair", [0, 2] * 5)])


READERS = {
    "diderot": Target(diderot_seeds, ["</script>", b"\0\0\xc0\x7f"], quick_runs=150),
    "halide": Target(halide_seeds, ["</script>", b"\xff\xff\xff\x7f", b"\0\0\0\x80"], quick_runs=150),
}
