"""Checkpoints that the engine writes of independent strands, and of strands that step together."""

import struct
from functools import partial
from pathlib import Path

from .runner import Target


def seeds(name, diderot):
    for steps in (1, 2):
        program = Path(__file__).with_name(f"{name}.diderot")
        diderot.command("run", "--lanes=4", "--checkpoint=seed", program, "-l", steps, status=None)
        seed = (diderot.folder / "seed").read_bytes()
        yield seed
    if name == "apart":  # With a print that waits for its turn. The fuzzer puts the checksums right.
        blocks = int.from_bytes(seed[-12:-4], "little")
        yield seed[:-24] + struct.pack("<4s3QI2s4x4s2Q4x", b"TEXT", 22, 1, 3, 2, b"hi", b"END ", 8, blocks + 1)


READERS = {name: Target(partial(seeds, name), ["TEXT", "STRS"], quick_runs=300) for name in ("apart", "together")}
