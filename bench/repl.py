"""How long the REPL takes to answer, as seen through a pseudo-terminal."""

import itertools
import os
import re
import statistics
import time
from pathlib import Path

import nrrd
import numpy as np
import pexpect
import stand_ins
from measure import BUILD, Array, Bench, Failure, figure, print_table
from scipy.interpolate import BSpline

PROMPT = "diderot> "
DEFINITIONS = 200
INDEX = np.array([128.3, 127.6, 70.2])


def derivatives(samples: Array, to_index: Array, degree: int, order: int) -> Array:
    """The tensor of derivatives of that order, at INDEX, of the B-spline field over the samples."""
    spline = BSpline.basis_element(np.arange(degree + 2) - (degree + 1) / 2)
    taps = [np.floor(x).astype(int) + np.arange(-(degree // 2), degree // 2 + 2) for x in INDEX]
    block = samples[np.ix_(*taps)].astype(float)
    result = np.zeros((3,) * order)
    for axes in itertools.product(range(3), repeat=order):
        weights = [spline(INDEX[axis] - taps[axis], axes.count(axis)) for axis in range(3)]
        result[axes] = np.einsum("ijk,i,j,k", block, *weights)
    for _ in range(order):
        result = np.tensordot(result, to_index, (0, 0))
    return result


def cpu_ms(pid: int) -> float:
    """Of a process, and of the children that it has waited for."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return 1000 * sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def latency(bench: Bench) -> None:
    """From Enter to the next prompt, on the CT scan, with 200 definitions in the session."""
    path = stand_ins.find("ct-skull.nrrd", bench.data, bench.scratch)
    samples, header = nrrd.read(str(path))
    to_world = header["space directions"].T
    to_index = np.linalg.inv(to_world)
    value, gradient, hessian = (derivatives(samples, to_index, 3, order) for order in range(3))
    # A line, and the numbers or the text that it must answer with.
    lines: list[tuple[str, Array | str]] = [
        ("1 + 2", np.array(3)),
        (":type ∇⊗∇F", "field#0(3)[3,3]"),
        ("N = normalize(∇F)", "a vector field"),
        ("F(p)", value),
        ("∇F(p)", gradient),
        ("∇⊗∇F(p)", hessian),
        ("evals(∇⊗∇F(p))", np.linalg.eigvalsh(hessian)[::-1]),
        ("∇⊗∇⊗∇G(p)", derivatives(samples, to_index, 5, 3)),
        (f"F{DEFINITIONS}(p)", value + DEFINITIONS),
        ("F0 = F", f"and {DEFINITIONS - 8} more"),
        (":show F", "▀"),
    ]
    environment = os.environ | {"TERM": "xterm", "XDG_STATE_HOME": str(bench.scratch)}
    arguments = ["repl", *bench.flags, str(path)]
    child = pexpect.spawn(str(BUILD / "src/cli/diderot"), arguments, env=environment, encoding="utf-8")
    child.delaybeforesend = child.delayafterread = None

    def answer(line: str) -> tuple[str, float]:
        child.send(line)
        child.expect_exact(line)
        start = time.perf_counter()
        child.send("\r")
        child.expect_exact(PROMPT)
        return re.sub(r"\x1b\[[?\d;]*\w", "", child.before), 1000 * (time.perf_counter() - start)

    def is_right(text: str, want: Array | str) -> bool:
        if isinstance(want, str):
            return want in text
        got = [float(number) for number in re.findall(r"-?\d[\d.e+-]*", text.partition("=")[2])]
        return len(got) == want.size and np.allclose(got, want.ravel(), rtol=0, atol=0.02 + 1e-3 * abs(want).max())

    rows = []
    with child:
        child.expect_exact(PROMPT)
        chain = [f"F{n + 1} = F{n} + 1" for n in range(DEFINITIONS)]
        position = (to_world @ INDEX + header["space origin"]).tolist()
        for line in ["G = bspln5 ⊛ img", f"p = {position}", "F0 = F", *chain]:
            answer(line)
        for line, want in lines:
            cpu = cpu_ms(child.pid)
            texts, times = zip(*(answer(line) for _ in range(5 * bench.repeat)), strict=True)
            if wrong := [text for text in texts if not is_right(text, want)]:
                raise Failure(f"{line} answered {wrong[0].strip()}, not {want}")
            cpu = (cpu_ms(child.pid) - cpu) / len(times)
            rows.append([f"`{line}`", *map(figure, [statistics.median(times), max(times), cpu])])
    print_table(["line", "median ms", "slowest ms", "mean CPU ms"], rows)
