"""The speed and memory of `diderot trace`. The traces go through a pipe, and never touch the disk."""

import json
import re
import statistics
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from measure import BUILD, Array, Bench, Failure, figure, print_table, show_progress

LOAD, STORE = 0, 1
WIDTH = 8192

# Yields pieces of a trace of about so many bytes, each with its loads and stores of cells.
Tracer = Callable[[float], Iterator[tuple[Array, int]]]


def packets(accesses: list[tuple[int, bytes, int, int]], lanes: int) -> Array:
    """Halide's packets along row 0: at each place, each (event, name, dx, dy). Shaped (place, access, word)."""
    size = 28 + 12 * lanes + 8
    words = np.zeros((WIDTH // lanes, len(accesses), size // 4), "i4")
    for i, (event, name, dx, dy) in enumerate(accesses):
        header = struct.pack("<IiBBHiiii", size, 1, 2, 32, lanes, event, 0, 0, 2 * lanes)
        words[:, i] = np.frombuffer(header + bytes(12 * lanes) + name.ljust(8, b"\0"), "i4")
        words[:, i, 7 : 7 + lanes] = np.arange(WIDTH).reshape(-1, lanes) + dx
        words[:, i, 7 + lanes : 7 + 2 * lanes] = dy
    return words


def blur(lanes: int, is_fused: bool) -> Tracer:
    first = [*((LOAD, b"input", dx, 0) for dx in (-1, 0, 1)), (STORE, b"blur_x", 0, 0)]
    second = [*((LOAD, b"blur_x", 0, dy) for dy in (-2, -1, 0)), (STORE, b"blur_y", 0, 0)]

    def pieces(size: float) -> Iterator[tuple[Array, int]]:
        for stage in [first + second] if is_fused else [first, second]:
            row = packets(stage, lanes)
            for _ in range(int(size * len(stage) / 8 / row.nbytes) + 1):
                yield row, WIDTH * len(stage)
                row[:, :, 7 + lanes : 7 + 2 * lanes] += 1

    return pieces


def scattered(size: float) -> Iterator[tuple[Array, int]]:
    rng, row = np.random.default_rng(0), packets([(LOAD, b"input", 0, 0)], 1)
    for _ in range(int(size / row.nbytes) + 1):
        row[:, 0, 7:9] = rng.integers(0, WIDTH, (WIDTH, 2))
        yield row, WIDTH


def record(kind: int, layout: str, *fields: float | bytes) -> bytes:
    return struct.pack(f"<II{layout}", kind, 8 + struct.calcsize("<" + layout), *fields)


def chunk(thread: int, records: bytes) -> Array:
    return np.frombuffer(struct.pack("<4sIII", b"CHNK", thread, len(records), 0) + records, "u4").copy()


def preamble() -> Iterator[tuple[Array, int]]:
    """One worker, 16 lanes, a volume of 512³ floats, and a probe of it with a cubic kernel."""
    yield np.frombuffer(b"\211DTRACE\n" + struct.pack("<II", 1, 0), "u4"), 0
    program = record(1, "4I8s", 1, 16, 3, 1, b"p")
    volume = record(4, "4I4Q4q4d8s", 0, 3, 4, 1, 512, 512, 512, 1, 4, 2**11, 2**20, 0, 1, 1, 1, 1, b"vol")
    yield chunk(2**32 - 1, program + volume + record(5, "6I8s", 0, 1, 1, 2, 0, 0, b"")), 0


def rays(size: float) -> Iterator[tuple[Array, int]]:
    """Tiles of 4×4 rays, a voxel apart, in 1,000 steps of half a voxel."""
    yield from preamble()
    lanes = [field for lane in range(16) for field in (lane, 1, lane)]
    step = record(11, "Q2I" + "Q2I" * 16, 0, 2, 16, *lanes) + record(12, "2I48f", 0, 2**16 - 1, *[0] * 48)
    words = chunk(0, step * 1000)
    at = words[4:].reshape(1000, -1)[:, -48:].view("f4").reshape(1000, 16, 3)
    at[..., 2] = 2 + np.arange(1000)[:, None] / 2
    for tile in range(int(size / words.nbytes) + 1):
        at[..., 0] = 2 + 4 * (tile % 120) + np.arange(16) % 4
        at[..., 1] = 2 + 4 * (tile // 120 % 120) + np.arange(16) // 4
        yield words, 1000 * 16 * 64


def blocks(size: float) -> Iterator[tuple[Array, int]]:
    yield from preamble()
    words = chunk(0, b"".join(record(8, "7Q", 100 * i, 100 * i + 90, 0, 0, 16, 160, 10) for i in range(8192)))
    for _ in range(int(size / words.nbytes) + 1):
        yield words, 0
        words[4:].view("u8").reshape(-1, 8)[:, 1:3] += 100 * 8192


TRACES: dict[str, tuple[Tracer, float]] = {
    "Halide blur, breadth first": (blur(1, is_fused=False), 10e9),
    "Halide blur, sliding window": (blur(1, is_fused=True), 1e9),
    "Halide blur, 8 lanes": (blur(8, is_fused=True), 1e9),
    "Halide, random loads": (scattered, 0.3e9),
    "Diderot, probes along rays": (rays, 0.1e9),
    "Diderot, blocks of strands": (blocks, 10e9),
}


def analyze(bench: Bench, tracer: Tracer, size: float) -> tuple[float, ...]:
    """Gigabytes, CPU seconds, millions of events and of accesses, and the megabytes of memory and of the page."""
    with tempfile.TemporaryDirectory(dir=bench.scratch) as name:
        folder, accesses = Path(name), 0
        command = ["time", "-f", "%U %S %M", "-o", "used", str(BUILD / "src/cli/diderot"), "trace", "-", "-o", "r.html"]
        with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
            assert process.stdin
            for piece, count in tracer(size):
                process.stdin.write(piece.data)
                accesses += count
        if process.returncode:
            raise Failure(f"diderot trace exited with {process.returncode}")
        user, system, kilobytes = map(float, (folder / "used").read_text().split())
        page = (folder / "r.html").read_bytes()
    run = json.loads(re.findall(rb'id="figures">([^<]*)<', page)[0])["runs"][0]
    if run["accesses"] != accesses:
        raise Failure(f"the page counts {run['accesses']} accesses of {accesses}")
    events = run["events"] or run["timeline"]["workers"][0]["blocks"]
    return run["bytes"] / 1e9, user + system, events / 1e6, accesses / 1e6, kilobytes * 1024 / 1e6, len(page) / 1e6


def analysis(bench: Bench) -> None:
    """`diderot trace - -o report.html` on generated traces; rates are by CPU time, reading the pipe included."""
    rows = []
    for name, (tracer, size) in TRACES.items():
        show_progress(name)
        runs = [analyze(bench, tracer, size) for _ in range(bench.repeat)]
        show_progress("")
        gigabytes, seconds, events, accesses, memory, page = map(statistics.median, zip(*runs, strict=True))
        cells = [gigabytes, seconds, events / seconds, accesses / seconds or None, memory, page]
        rows.append([name, *map(figure, cells)])
    print_table(["trace", "GB", "seconds", "M events/s", "M cells/s", "peak MB", "page MB"], rows)
