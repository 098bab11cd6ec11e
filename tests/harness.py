"""Drives the built `diderot` command, and exchanges arrays with it through pynrrd.

def test_squares(diderot):
    result = diderot.run(SOURCE, "-n", "2", options=["--double"])
    assert result.output("out").tolist() == [0, 1, 4]
"""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import nrrd
import numpy as np

ROOT = Path(__file__).resolve().parent.parent
BUILD = (ROOT / os.environ.get("DIDEROT_BUILD", "build")).resolve()
DIDEROT = BUILD / "src/cli/diderot"
DIDEROTC = BUILD / "src/cli/diderotc"

# By default a sanitizer exits with 1, which a test of an error would take for success.
SANITIZER_STATUS = 86
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:detect_leaks=1:allocator_may_return_null=1",
    "UBSAN_OPTIONS": f"exitcode={SANITIZER_STATUS}:halt_on_error=1:print_stacktrace=1",
}


def build_option(name):
    """The value of one of Meson's options in the build under test."""
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    return next(option["value"] for option in options if option["name"] == name)


def host_compiler(command):
    """The words that stand for `cc` or `c++`. A sanitized library needs a host with the same sanitizers' runtime."""
    sanitizers = build_option("b_sanitize")
    if sanitizers in ("none", []):
        return [command]
    if re.search(r'"command": "(\S+ )?\S*clang', (BUILD / "compile_commands.json").read_text()):
        command = {"cc": "clang-22", "c++": "clang++-22"}[command]
    return [command, "-fsanitize=" + (sanitizers if isinstance(sanitizers, str) else ",".join(sanitizers))]


def read_nrrd(path):
    """The samples in C order: a grid's iterators in source order, then the tensor's axes, flattened."""
    return nrrd.read(str(path), index_order="C")[0]


def write_image(path, array, dim=None, affine=None):
    """Write an image whose sample at index (i, j, k) is `array[i, j, k]`; the axes past `dim` are the tensor's.

    `affine` is the (dim + 1)-square matrix from index to world space, by default the identity.
    """
    array = np.asarray(array)
    dim = dim or array.ndim
    affine = np.eye(dim + 1) if affine is None else np.asarray(affine, dtype=float)
    directions, kinds = affine[:dim, :dim].T, ["space"] * dim
    if array.ndim > dim:
        known = {(2,): "2-vector", (3,): "3-vector", (4,): "4-vector", (2, 2): "2D-matrix", (3, 3): "3D-matrix"}
        kinds = [known.get(array.shape[dim:], "vector"), *kinds]
        directions = np.vstack([np.full(dim, np.nan), directions])
        array = np.moveaxis(array.reshape((*array.shape[:dim], -1)), -1, 0)
    header = {
        "space dimension": dim,
        "space directions": directions,
        "space origin": affine[:dim, dim],
        "kinds": kinds,
        "encoding": "raw",
    }
    nrrd.write(str(path), array, header)


@dataclass
class Result:
    """A finished command."""

    returncode: int
    stdout: str
    stderr: str
    folder: Path

    def output(self, name):
        """The array in NAME.nrrd, as `read_nrrd` gives it."""
        return read_nrrd(self.folder / f"{name}.nrrd")


class Diderot:
    """Runs commands in one folder. Each must exit with `status`; with None, any of 0, 1 and 2 will do."""

    def __init__(self, folder):
        self.folder = folder

    def command(self, *arguments, status=0, executable=DIDEROT, timeout=120):
        """`diderot ARGUMENTS...`"""
        done = subprocess.run(
            [str(executable), *map(str, arguments)],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            check=False,
        )
        accepted = (0, 1, 2) if status is None else (status,)
        assert done.returncode in accepted, f"exit status {done.returncode}\n{done.stderr}"
        return Result(done.returncode, done.stdout, done.stderr, self.folder)

    def write(self, source, name="test.diderot"):
        """Save a program, and return its name."""
        (self.folder / name).write_text(source, encoding="utf-8")
        return name

    def run(self, source, *arguments, options=(), status=0):
        """`diderot run OPTIONS... test.diderot ARGUMENTS...`"""
        return self.command("run", *options, self.write(source), *arguments, status=status)

    def check(self, source, status=0):
        """`diderot check test.diderot`"""
        return self.command("check", self.write(source), status=status)

    def image(self, name, array, dim=None, affine=None):
        """Save an image as `write_image` does, and return its name."""
        write_image(self.folder / name, array, dim, affine)
        return name
