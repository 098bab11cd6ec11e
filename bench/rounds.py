"""What a process gains from compiling, running and freeing many programs. As a script, it is rounds.c in Python."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import peers
from measure import BENCH, BUILD, ROOT, Bench, Failure, Words, execute, figure, print_table
from package import diderot

ROUNDS, MOST_BYTES = 10_000, 10**7
SOURCE = (BENCH / "rounds.diderot").read_text()


def c_host(scratch: Path) -> Path:
    library = BUILD / "src/api"
    command: Words = [peers.CC, "-O2", f"-I{ROOT}/include", BENCH / "rounds.c", f"-L{library}", "-ldiderot-jit"]
    peers.call([*command, f"-Wl,-rpath,{library}", "-o", scratch / "rounds"], "build rounds.c")
    return scratch / "rounds"


def growth(bench: Bench) -> None:
    """What 10,000 rounds of compile, run and free add to a process after the first, each with a source of its own."""
    in_c, in_python = [c_host(bench.scratch)], [sys.executable, __file__]
    hosts: list[tuple[str, Words, str]] = [("C", in_c, "off"), ("C", in_c, "on"), ("Python", in_python, "on")]
    rows = []
    for name, host, cache in hosts:
        option = "cache=off" if cache == "off" else f"cache={bench.scratch / name}"
        printed = execute([*host, SOURCE, ROUNDS, option], bench.scratch).stdout
        first, last = np.array([line.split() for line in printed.splitlines()], int)
        # A machine that is short of memory drops pages of files, which would hide growth in the first figure.
        resident, anonymous, _, descriptors, mappings = last - first
        if max(resident, anonymous) >= MOST_BYTES or descriptors:
            raise Failure(f"{name} with the cache {cache} gained {anonymous} bytes and {descriptors} descriptors")
        gains = [f"{resident / 1e6:.2f}", f"{anonymous / 1e6:.2f}", str(descriptors), str(mappings)]
        rows.append([name, cache, figure(first[0] / 1e6), *gains])
    print_table(
        ["host", "cache", "MB at first", "+ resident MB", "+ anonymous MB", "+ descriptors", "+ mappings"], rows
    )


def report() -> None:
    kilobytes = re.findall(r"^(?:Rss|Anonymous):\s*(\d+)", Path("/proc/self/smaps_rollup").read_text(), re.M)
    mappings = Path("/proc/self/maps").read_text().count("\n")
    print(
        *(1024 * int(count) for count in kilobytes),
        sys.getallocatedblocks(),
        len(os.listdir("/proc/self/fd")),
        mappings,
    )


def main(pattern: str, count: str, option: str) -> None:
    line, cache = np.array([0, 2, 4, 6], np.float32), option.removeprefix("cache=")
    for number in range(1, int(count) + 1):
        gain = number + 2
        seen = diderot.compile(pattern.replace("GAIN*", f"{gain}*"), cache=cache).run(line=line)["seen"]
        if [float(each[0]) for each in seen] != [gain, 3 * gain, 5 * gain]:
            sys.exit("a wrong output")
        if number in (1, int(count)):
            report()


if __name__ == "__main__":
    main(*sys.argv[1:])
