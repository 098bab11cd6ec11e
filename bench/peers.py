"""Builds and installs what the engine is measured against. As a script, it installs Open VKL and TTK."""

import functools
import importlib.util
import os
import subprocess
import sys
import time
from pathlib import Path

from measure import BENCH, ROOT, Unavailable, Words

OPENVKL = ROOT / ".tools/openvkl"
TTK = ROOT / ".tools/ttk"
CC = os.environ.get("CC", "cc")
NATIVE = ["-O3", "-march=native", "-ffp-contract=fast"]
TEEM_FLAGS = ["-std=c17", *NATIVE, "-fno-math-errno"]


def call(command: Words, purpose: str) -> None:
    try:
        subprocess.run([str(word) for word in command], capture_output=True, text=True, check=True)
    except OSError as error:
        raise Unavailable(f"cannot {purpose}: {error}") from error
    except subprocess.CalledProcessError as error:
        raise Unavailable(f"cannot {purpose}: {error.stderr.strip()[-500:]}") from error


def build(program: Path, command: Words) -> Path:
    if not program.exists():
        call([*command, "-lteem", "-lm", "-o", program], f"build {program.name}")
    return program


def teem(name: str, scratch: Path) -> Path:
    return build(scratch / f"teem-{name}", [CC, *TEEM_FLAGS, BENCH / f"teem/{name}.c"])


def by_hand(name: str, scratch: Path) -> Path:
    if not {"avx2", "fma"} <= set(Path("/proc/cpuinfo").read_text().split()):
        raise Unavailable("the hand-vectorized C needs AVX2")
    which = ["-DMIP"] if name == "mip" else []
    return build(scratch / f"by-hand-{name}", ["clang-22", *NATIVE, *which, BENCH / "by-hand/render.c", "-lsleef"])


def install_openvkl() -> None:
    if not (OPENVKL / "lib/libopenvkl.so").exists():
        call(["micromamba", "create", "-qy", "-p", OPENVKL, "-c", "conda-forge", "openvkl=2.0"], "install Open VKL")


def openvkl(scratch: Path) -> Path:
    install_openvkl()
    includes = [f"-I{OPENVKL}/include", f"-I{OPENVKL}/include/openvkl/devices/cpu"]
    libraries = [str(OPENVKL / f"lib/lib{name}.so") for name in ("openvkl", "openvkl_module_cpu_device")]
    command = ["clang-22", *NATIVE, *includes, str(BENCH / "openvkl.c"), *libraries, f"-Wl,-rpath,{OPENVKL}/lib"]
    return build(scratch / "openvkl", command)


def install_ttk() -> None:
    """An oracle for the tests of extremum graphs. It brings a Python of its own."""
    if not (TTK / "bin/python").exists():
        call(["micromamba", "create", "-qy", "-p", TTK, "-c", "conda-forge", "topologytoolkit=0.9.9"], "install TTK")


def install_numba() -> None:
    if not importlib.util.find_spec("numba"):
        call([sys.executable, "-m", "pip", "install", "numba"], "install Numba")


@functools.cache
def c_compile_seconds(scratch: Path, repeat: int) -> list[float]:
    """The yardstick for compile times: `cc -O3 -c` on the Teem version of vr-lite."""
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        call([CC, "-O3", "-c", BENCH / "teem/vr-lite.c", "-o", scratch / "vr-lite.o"], "compile vr-lite.c")
        times.append(time.perf_counter() - start)
    return times


if __name__ == "__main__":
    try:
        install_openvkl()
        install_ttk()
    except Unavailable as reason:
        sys.exit(str(reason))
