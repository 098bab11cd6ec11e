"""Writes traces in Halide's format and in ours, and works out their figures the slow way."""

import json
import struct
from collections import OrderedDict

import numpy as np

LOAD, STORE, ALLOCATE, FREE, BEGIN, END = 0, 1, 2, 3, 8, 9


def figures(diderot, *arguments):
    """The runs that `diderot trace` reports."""
    return json.loads(diderot.command("trace", *arguments, "--json").stdout)["runs"]


def by_name(run):
    return {function["name"]: function for function in run["functions"]}


def notes(run, about):
    return " ".join(note["text"] for note in run["notes"] if note["about"] == about)


# ---- Halide ----


def packet(event, name, coordinates=(), values=None, element=0, code=None):
    """A `halide_trace_packet_t`. Coordinates have the lanes innermost."""
    values = np.zeros(int(event <= STORE), "f4") if values is None else values
    code = "iuf".index(values.dtype.kind) if code is None else code
    body = struct.pack(f"<{len(coordinates)}i", *coordinates) + values.tobytes() + name.encode() + b"\0\0"
    body += bytes(-len(body) % 4)
    header = (28 + len(body), 1, code, 8 * values.itemsize, len(values), event, 0, element, len(coordinates))
    return struct.pack("<IiBBHiiii", *header) + body


def halide_trace(events):
    """From (event, name, coordinates)."""
    return packet(BEGIN, "out") + b"".join(packet(*event) for event in events) + packet(END, "out")


def sweep(accesses, width, height):
    """Packets of 16 lanes that run over an image in rows. At each place, they do each (event, name, dy)."""
    y, x = np.mgrid[:height, :width:16].reshape(2, -1, 1)
    columns = []
    for event, name, dy in accesses:
        words = np.frombuffer(packet(event, name, [0] * 32, np.zeros(16, "f4")), "i4")
        columns.append(np.tile(words, (len(x), 1)))
        columns[-1][:, 7:23], columns[-1][:, 23:39] = x + np.arange(16), y + dy
    return np.hstack(columns).tobytes()


def blur(schedule, size=16):
    """The events of a 3x3 blur in two stages."""

    def first_stage(x, y):
        return [*((LOAD, "input", (x + dx, y)) for dx in (-1, 0, 1)), (STORE, "blur_x", (x, y))]

    events = [(ALLOCATE, "blur_y", (0, size, 0, size))]
    if schedule == "breadth":
        events += [event for y in range(-1, size + 1) for x in range(size) for event in first_stage(x, y)]
    for y, x in np.ndindex(size, size):
        if schedule != "breadth":
            rows = [y + 1] if schedule == "sliding" and y else [y - 1, y, y + 1]
            events += [event for row in rows for event in first_stage(x, row)]
        events += [*((LOAD, "blur_x", (x, y + dy)) for dy in (-1, 0, 1)), (STORE, "blur_y", (x, y))]
    return [*events, (FREE, "blur_y", (0, size, 0, size))]


def lru_misses(accesses, capacity):
    """Of the loads among (is_load, key), in a simulated cache, the keys that miss."""
    cache, misses = OrderedDict(), []
    for is_load, key in accesses:
        if is_load and key not in cache:
            misses.append(key)
        cache[key] = None
        cache.move_to_end(key)
        if len(cache) > capacity:
            cache.popitem(last=False)
    return misses


def misses_at(reuse, capacity):
    return [misses for start, misses in reuse["misses"] if start <= capacity][-1]


# ---- Ours: src/trace/records.h ----

HOST = 2**32 - 1
HEADER = b"\211DTRACE\n" + struct.pack("<II", 1, 0)


def record(kind, layout, *fields, texts=()):
    body = struct.pack("<" + layout, *fields) + b"".join(
        text.encode(errors="surrogateescape") + b"\0" for text in texts
    )
    body += bytes(-len(body) % 8)
    return struct.pack("<II", kind, 8 + len(body)) + body


def chunk(thread, *records):
    return struct.pack("<4sIII", b"CHNK", thread, sum(map(len, records)), 0) + b"".join(records)


def program(threads=1, lanes=4, name="p.diderot", source="one\ntwo\nthree\n", settings="tile=2x2 const=A=1 const=B=2"):
    return record(1, "4I", threads, lanes, 3, 1, texts=(name, source, settings))


def compiler_pass(name, begin, end):
    return record(2, "2Q", begin, end, texts=[name])


def function(name, sizes, is_state=False):
    """Of floats, with axis 0 contiguous."""
    padded = [*sizes, 1, 1, 1][:4]
    strides = [4 * int(np.prod(padded[:axis], dtype=object)) % 2**63 for axis in range(4)]
    return record(4, "4I4Q4q4d", is_state, len(sizes), 4, 1, *padded, *strides, 1, 1, 1, 1, texts=(name, "real"))


def probe_site(image, line, support, border=0):
    return record(5, "6I", image, line, 1, support, border, 0, texts=["kernel"])


def store_site(variable, line, probe_sites=(), states=()):
    parents = [*probe_sites, *states]
    return record(6, f"{6 + len(parents)}I", variable, 2, line, len(probe_sites), len(states), 0, *parents)


def superstep(begin, end, step, work=0, span=0):
    return record(7, "6Q2I", begin, end, step, step, work, span, 1, 0)


def block(begin, end, updates=4, vector_updates=1):
    return record(8, "7Q", begin, end, 0, 0, 1, updates, vector_updates)


def wait(worker, begin, end):
    return record(9, "2Q2I", begin, end, worker, 0)


def strand_counts(step, active, stable, dead):
    return record(10, "5Q", 0, step, active, stable, dead)


def vector(strands, step):
    lanes = [field for lane, strand in enumerate(strands) for field in (strand, step, lane)]
    return record(11, "Q2I" + "Q2I" * len(strands), 0, 2, len(strands), *lanes)


def probes(site, positions):
    return record(12, f"2I{np.size(positions)}f", site, 2 ** len(positions) - 1, *np.ravel(positions))


def stores(site, values):
    return record(13, f"2I{len(values)}f", site, 2 ** len(values) - 1, *values)


def line_counts(line, executions, live, cost):
    return record(16, "2I3Q", line, 0, executions, live, cost)


def step_map(width, height, steps):
    return record(17, f"2I3Q{len(steps)}I", width, height, 0, width, 1, *steps)


def thumbnail(width, height, rgba, name):
    return record(18, f"2I2d{len(rgba)}B", width, height, 0, 1, *rgba, texts=[name])


def end(time=0, error=""):
    return record(19, "Q", time, texts=[error])
