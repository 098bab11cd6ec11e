"""The rows that the sections on operators have for an OpenCL device."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import devices
import numpy as np
from measure import Bench, Failure, Unavailable, figure, print_table, with_spread
from package import diderot

# Takes options, and gives arrays that are the same on any device.
Work = Callable[[dict[str, Any]], Sequence[Any]]


def race(name: str, work: Work, device: str, repeat: int) -> list[str]:
    """A first, untimed round compiles the kernels and checks the results."""
    if not all(map(np.array_equal, work({"device": "cpu"}), work({"device": device}))):
        raise Failure(f"{name} differs between the CPU and {device}")
    times: dict[str, list[float]] = {"cpu": [], device: []}
    for where in [*times] * repeat:
        start = time.perf_counter()
        result = work({"device": where})
        times[where].append(time.perf_counter() - start)
        del result
    ratio = float(np.median(times[device]) / np.median(times["cpu"]))
    return [name, with_spread(times["cpu"], 1e3), with_spread(times[device], 1e3), figure(ratio)]


def against_cpu(bench: Bench, works: Mapping[str, Work]) -> None:
    """Wall milliseconds with transfers, on all cores and on the device that the options name or the engine chooses."""
    try:
        device = devices.chosen_device(bench)
        print(f"\n{devices.describe(device)}\n")
        rows = [race(name, work, device, bench.repeat) for name, work in works.items()]
    except (Unavailable, diderot.ArgumentError) as reason:
        print(f"\nNo rows for a device: {reason}")
        return
    print_table(["work", "CPU", "device", "device ÷ CPU"], rows)
