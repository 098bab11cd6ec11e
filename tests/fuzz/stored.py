"""Extremum graphs as the engine writes them, tables of cases, and the records in a sweep's folder."""

import struct

import numpy as np

from .runner import Target
from .seeding import NEXT_FILE, TABLE_WORDS, files


def extrema_seeds(diderot):
    noise = np.random.default_rng(1).uniform(0, 100, 64)
    for samples, kind in [(noise.astype("f4").reshape(4, 4, 4), "max"), (noise.astype("u1").reshape(8, 8), "min")]:
        diderot.command("extrema", diderot.image("a.nrrd", samples), "--kind", kind, "-o", "a.extrema")
        yield (diderot.folder / "a.extrema").read_bytes()


def cases_seeds(_):
    yield b'# note\ngain,Count,eye,flat,title,pair,label,#skipped\n1.5,3.0,"1,2,3",true,"a ""b""",4 5,=x,y\n,,,,,,,\n'
    yield from (b"sep=;\r\ngain;count\r\n0,5;1\r\n;2\r\n", "gain\ttitle\n1\té\n".encode("utf-16"), b"eye\n1,2,3\n")


def sweep_seeds(_):
    def record(status, error, columns, rows):
        texts = f"{error}\0a warning\0\0".encode()
        return (
            struct.pack("<IIQqdQII", 1, status, 0, 0, 0.5, len(texts), columns, rows) + texts + b"rgb" * columns * rows
        )

    description = "diderot-sweep version: 1\nlimit: 0\n"
    yield files(record(1, "", 2, 2), record(1, "", 3, 1), description)
    yield files(record(2, "it failed", 0, 0), record(2, '=1+"1"', 0, 0))


READERS = {
    "extrema": Target(extrema_seeds, quick_runs=300),
    "cases": Target(cases_seeds, [*TABLE_WORDS, "1,500", "1:3", "|"], quick_runs=300),
    "sweep": Target(sweep_seeds, [NEXT_FILE], quick_runs=50),
}
