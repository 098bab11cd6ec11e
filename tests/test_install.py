"""The installed library and commands, used from outside the checkout."""

import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import BUILD, ROOT, build_option, host_compiler


def output_of(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@dataclass
class Installation:
    prefix: Path
    library: Path
    flags: list[str]

    def build(self, folder, *sources, compiler="cc", standard="c99"):
        """Compile and link a host in `folder`, with only what pkg-config gives."""
        names = [Path(shutil.copy(source, folder)).name for source in sources]
        strict = [f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror"]
        output_of(*host_compiler(compiler), *strict, *names, *self.flags, "-o", "host", cwd=folder)
        return folder / "host"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The build, installed under a temporary root."""
    root = tmp_path_factory.mktemp("root")
    output_of("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root)
    prefix = root / build_option("prefix").lstrip("/")
    libraries = prefix / build_option("libdir")
    environment = {**os.environ, "PKG_CONFIG_LIBDIR": str(libraries / "pkgconfig")}
    query = ["pkg-config", f"--define-variable=prefix={prefix}", "--cflags", "--libs", "diderot-jit"]
    flags = shlex.split(output_of(*query, env=environment))
    if build_option("prefix") == "/usr":
        flags.append(f"-Wl,-rpath,{libraries}")
    yield Installation(prefix, libraries / "libdiderot-jit.so", flags)
    shutil.rmtree(root)


def test_example_host(installed, tmp_path):
    """Catmull-Rom reproduces the quadratic that the example samples."""
    assert output_of(installed.build(tmp_path, ROOT / "examples/host.c")) == f"F(1.5) = {1.5**2}\n"


def test_whole_interface_from_an_installed_prefix(installed, tmp_path):
    """Among much else, that program passes its own memory as an image and runs again without recompiling."""
    shutil.copy(ROOT / "tests/unit/check.h", tmp_path)
    host = installed.build(tmp_path, ROOT / "tests/unit/api_test.c", standard="gnu17")
    assert str(installed.library) in output_of("ldd", host)
    assert output_of(host, cwd=tmp_path) == ""


def test_header_serves_cpp(installed, tmp_path):
    source = tmp_path / "source/host.cpp"
    source.parent.mkdir()
    source.write_text(
        "#include <diderot/diderot.h>\nint main() { return diderot_world_start(nullptr) == DIDEROT_OK; }\n"
    )
    assert output_of(installed.build(tmp_path, source, compiler="c++", standard="c++11")) == ""


def test_command_finds_its_library(installed):
    command = installed.prefix / "bin/diderot"
    loaded = re.search(r"libdiderot-jit\.so\.0 => (\S+)", output_of("ldd", command))[1]
    assert Path(loaded).resolve() == installed.library.resolve()
    assert output_of(command, "--version").startswith("diderot ")


def test_diderotc_makes_what_leads_back_to_the_prefix(installed, diderot):
    source = diderot.write(
        "strand S (int i) { output int out = 7; update { stabilize; } } initially [ S(i) | i in 0..0 ];"
    )
    diderotc = installed.prefix / "bin/diderotc"
    diderot.command("--exec", source, executable=diderotc)
    assert diderot.command(executable=diderot.folder / "test").output("out").tolist() == [7]
    diderot.command(source, executable=diderotc)
    assert os.fsencode(f"{installed.library}.0\0") in (diderot.folder / "test.o").read_bytes()


def test_exports_are_what_the_headers_declare(installed):
    exported = {line.split()[-1] for line in output_of("nm", "-D", "--defined-only", installed.library).splitlines()}
    headers = [
        *(installed.prefix / "include/diderot").iterdir(),
        ROOT / "src/api/internal.h",
        ROOT / "src/api/ranks.h",
        ROOT / "src/api/repl.h",
        ROOT / "src/base/dropin.h",
    ]
    declared = re.findall(r"^DIDEROT_API [^(]*\b(diderot_\w+)\(", "".join(path.read_text() for path in headers), re.M)
    assert exported == set(declared)
