"""Checkpoints that the engine writes of independent strands, and of strands that step together."""

from functools import partial
from pathlib import Path

from .runner import Target


def seeds(name, diderot):
    for steps in (1, 2):
        program = Path(__file__).with_name(f"{name}.diderot")
        diderot.command("run", "--lanes=4", "--checkpoint=seed", program, "-l", steps, status=None)
        yield (diderot.folder / "seed").read_bytes()


READERS = {name: Target(partial(seeds, name), ["TEXT", "STRS"], quick_runs=300) for name in ("apart", "together")}
