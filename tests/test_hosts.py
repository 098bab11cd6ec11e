"""The hosts of examples/hosts, built outside the checkout against an installed library."""

import contextlib
import os
import re
import select
import shutil
import subprocess

import numpy as np
import pytest
from harness import ROOT
from PIL import ImageGrab
from test_install import installed, output_of  # noqa: F401

pytestmark = pytest.mark.unsanitized

STRICT = "-O0 -Wall -Wextra -Werror"


def require(*tools):
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"needs {tool}")


def require_sdl():
    if subprocess.run(["pkg-config", "sdl2", "SDL2_ttf", "fontconfig"], check=False).returncode:
        pytest.skip("needs SDL2, SDL2_ttf and fontconfig")


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    return shutil.copytree(ROOT / "examples/hosts", tmp_path_factory.mktemp("hosts") / "hosts")


@pytest.fixture(scope="module")
def cmake_build(installed, sources):  # noqa: F811
    """Builds one target, and gives its path."""
    require("cmake")
    flags = [f"-DCMAKE_{language}_FLAGS={STRICT}" for language in ("C", "CXX")]
    output_of(
        "cmake", "-GNinja", "-S", sources, "-B", sources / "build", f"-DCMAKE_PREFIX_PATH={installed.prefix}", *flags
    )

    def build(target):
        output_of("cmake", "--build", sources / "build", "-j2", "--target", target)
        assert str(installed.library) in output_of("ldd", sources / "build" / target)
        return sources / "build" / target

    return build


@pytest.fixture(params=["cmake", "pkg-config"])
def build(request, installed, sources):  # noqa: F811
    if request.param == "cmake":
        return request.getfixturevalue("cmake_build")
    require("make")

    def make(target):
        flags = [f"DIDEROT={' '.join(installed.flags)}", f"CFLAGS={STRICT}", f"CXXFLAGS={STRICT}"]
        output_of("make", "-C", sources, target, *flags)
        return sources / target

    return make


def test_c_host(build):
    """Each step halves a particle's distance from the bottom."""
    looks = np.loadtxt(output_of(build("descend"), "3,-1").splitlines()).reshape(-1, 3, 2)
    start, bottom = np.array([[0, 0], [8, 0], [16, 0]]), np.array([3, -1])
    np.testing.assert_allclose(looks[:2], [bottom + (start - bottom) / 2**steps for steps in (4, 8)], atol=1e-4)
    np.testing.assert_allclose(looks[-1], [bottom] * 3, atol=6e-4)


def test_cpp_host(build):
    """Each step scales a sine of wave number k by cos²(k/2)."""
    slopes = [float(line.split()[-1]) for line in output_of(build("heat")).splitlines()]
    k = 2 * np.pi / 64
    np.testing.assert_allclose(slopes, 100 * k * np.cos(k / 2) ** (2 * np.arange(100, 501, 100)), rtol=1e-3)


def test_cmake_refuses_a_later_version(installed, tmp_path):  # noqa: F811
    require("cmake")
    lines = ["cmake_minimum_required(VERSION 3.16)", "project(later NONE)", "find_package(diderot-jit 999 REQUIRED)"]
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    command = ["cmake", "-GNinja", "-B", "build", f"-Ddiderot-jit_DIR={installed.library.parent}/cmake/diderot-jit"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode
    assert re.search(r"diderot-jit-config.cmake, version: \d", done.stderr)


# With `endless`, no frame is ever finished.
FLAT = """#version 2.0
input real red = 0.2;
input bool endless = false;
input vec2 rest = [0.4, 0.8];
strand S (int row, int col) {
    output vec3 rgb = [red, rest[0], rest[1]];
    update { if (!endless) stabilize; }
}
create_array { S(row, col) | row in 0..31, col in 0..31 }
"""


@contextlib.contextmanager
def started(*command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def next_line(process, seconds=30):
    return process.stdout.readline().decode() if select.select([process.stdout], [], [], seconds)[0] else None


@pytest.mark.slow
def test_viewer(cmake_build, diderot):
    require("Xvfb", "xdotool")
    require_sdl()
    command = [cmake_build("sliders"), diderot.write(FLAT), "red=0:1"]
    with started("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "960x620x24") as server:
        display = f":{next_line(server).strip()}"
        environment = {**os.environ, "DISPLAY": display, "SDL_VIDEODRIVER": "x11", "SDL_RENDER_DRIVER": "software"}

        def click(row, fraction):
            output_of("xdotool", "mousemove", 110 + round(150 * fraction), 25 + 26 * row, "click", 1, env=environment)

        def shows(colour):
            """It draws just after it prints."""
            return any(ImageGrab.grab(xdisplay=display).getpixel((650, 280)) == colour for _ in range(100))

        with started(*command, cwd=diderot.folder, env=environment) as viewer:
            assert next_line(viewer).startswith("# 32 × 32")
            assert shows((51, 102, 204))
            click(0, 0.6)
            assert next_line(viewer).startswith("-red 0.6 #")
            assert shows((153, 102, 204))
            click(1, 1)
            assert next_line(viewer, 0.5) is None
            click(1, 0)
            assert next_line(viewer).endswith("compilations: 1; stale frames cancelled: 1\n")
            click(3, 0.5)
            assert next_line(viewer).startswith("-red 0.6 -rest 0.4,0 #")
            assert shows((153, 102, 0))


@pytest.mark.slow
def test_clang_tidy_on_cpp():
    """C cannot choose an enum's size, and a plain struct may have methods."""
    require_sdl()
    checks = "--checks=-performance-enum-size,-misc-non-private-member-variables-in-classes"
    flags = ["-std=c++17", "-Iinclude", *output_of("pkg-config", "--cflags", "sdl2").replace("-I", "-isystem").split()]
    output_of("clang-tidy-22", "--quiet", checks, *ROOT.glob("examples/hosts/**/*.cpp"), "--", *flags, cwd=ROOT)
