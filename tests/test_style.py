"""The code is formatted and passes its linters, and each folder includes only what it may."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT

pytestmark = pytest.mark.unsanitized

C_FILES = sorted(
    path.relative_to(ROOT)
    for folder in ("include", "src", "bindings", "tests", "bench", "examples")
    for path in (ROOT / folder).rglob("*.[ch]")
)
# Beside its own headers, those of base and the public ones.
MAY_INCLUDE = {
    "base": set(),
    "image": set(),
    "frontend": set(),
    "scalar": set(),
    "ein": {"frontend", "scalar"},
    "llvm-backend": {"scalar"},
    "device": set(),
    "trace": set(),
    "runtime": {"image", "device", "trace"},
    "geometry": {"image", "scalar", "device"},
    "topology": {"image", "scalar", "device"},
    "render": {"image", "geometry"},
    "cli": {"api"},
    "mpi": {"api"},
}
MAY_INCLUDE["api"] = set(MAY_INCLUDE) - {"cli", "mpi"}
LIBRARY_HOMES = {"llvm-c": "llvm-backend", "llvm": "llvm-backend", "teem": "image", "CL": "device"}
OPENVKL_HEADERS = [f"-isystem.tools/openvkl/include{folder}" for folder in ("", "/openvkl/devices/cpu")]


def run_tool(*command):
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    assert done.returncode == 0, done.stdout


def test_clang_format():
    run_tool("clang-format-22", "--dry-run", "--Werror", *C_FILES, *(ROOT / "examples").rglob("*.[ch]pp"))


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, id=str(path), marks=[pytest.mark.slow] * (path.stem == "openvkl"))
        for path in C_FILES
        if path.suffix == ".c"
    ],
)
def test_clang_tidy(path):
    if f'/{path}"' in (BUILD / "compile_commands.json").read_text():
        run_tool("clang-tidy-22", "--quiet", "-p", BUILD, path)
        return
    flags = ["-std=c17", "-D_GNU_SOURCE", "-Wall", "-Iinclude", *OPENVKL_HEADERS]
    if path.parent.name == "by-hand":
        if os.uname().machine != "x86_64":
            pytest.skip("written for AVX2")
        flags.append("-march=haswell")
    run_tool("clang-tidy-22", "--quiet", path, "--", *flags)


@pytest.mark.parametrize("command", ["ruff check", "ruff format --check", "mypy", "shellcheck dev .ci/run"])
def test_linter(command):
    tool, *arguments = command.split()
    run_tool(Path(sys.executable).with_name(tool), *arguments)


@pytest.mark.parametrize("folder", sorted(path.name for path in (ROOT / "src").iterdir() if path.is_dir()))
def test_folder_includes_only_what_it_may(folder):
    folders = {folder, "base", "diderot"} | MAY_INCLUDE[folder]
    for path in (ROOT / "src" / folder).rglob("*.[ch]"):
        text = path.read_text(encoding="utf-8")
        assert set(re.findall(r'^\s*#\s*include "([^/"]+)/', text, re.M)) <= folders, path
        for library in re.findall(r"^\s*#\s*include <([^/>]+)/", text, re.M):
            assert LIBRARY_HOMES.get(library, folder) == folder, f"{path} includes {library}"
            assert library in folders or library not in MAY_INCLUDE, f"{path} includes {library}"


def test_the_python_package_uses_only_public_functions():
    assert [path.name for path in (ROOT / "bindings").rglob("*.py") if "internal_" in path.read_text()] == []
