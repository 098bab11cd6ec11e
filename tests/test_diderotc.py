"""diderotc's command line, the executables that it makes, and hosts that link with its objects."""

import re
import shutil

import numpy as np
import pytest
from harness import DIDEROTC, ROOT, host_compiler

COUNT = """#version 2.0
const int last = 1;
input real first = 0.123456789;
strand S (int i) {
    output real out = first;
    update { print(i); out += 1; if (out > 2) stabilize; }
}
create_array { S(i) | i in 0..last }
"""


def diderotc(diderot, *arguments, status=0):
    return diderot.command(*arguments, executable=DIDEROTC, status=status)


def build_and_run(diderot, *flags, arguments=()):
    diderotc(diderot, "--exec", *flags, diderot.write(COUNT))
    return diderot.command(*arguments, executable=diderot.folder / "test")


def files(diderot):
    return sorted(path.name for path in diderot.folder.iterdir())


# ---- Executables ----


def test_executable_needs_no_tools_and_no_source(diderot, monkeypatch):
    monkeypatch.setenv("PATH", "")
    source = diderot.write(COUNT, "it's $(a) `name`\n.diderot")
    diderotc(diderot, "--exec", "--double", "--Clast=2", "-o", "made", source)
    (diderot.folder / source).unlink()
    moved = (diderot.folder / "made").rename(diderot.folder / "moved here")
    result = diderot.command("-first", "1.5", executable=moved)
    assert result.output("out").dtype == np.float64
    assert result.output("out").tolist() == [2.5] * 3


def test_real_defaults_keep_six_digits(diderot):
    assert build_and_run(diderot, "--double").output("out").tolist() == [0.123457 + 1 + 1] * 2


@pytest.mark.parametrize(("flags", "prints"), [([], "0011"), (["--force-bsp"], "0101")])
def test_order_of_prints(diderot, flags, prints):
    assert build_and_run(diderot, *flags).stdout == prints


@pytest.mark.parametrize(
    ("flags", "count"), [(["--snapshot"], 0), (["--target=pthread"], 0), (["--snapshot", "--target", "parallel"], 3)]
)
def test_snapshots_by_default(diderot, flags, count):
    build_and_run(diderot, *flags)
    assert [name for name in files(diderot) if "-" in name] == [f"out-{step:04}.nrrd" for step in range(count)]


def test_sequential_target_has_one_thread(diderot):
    assert "threads: 1," in build_and_run(diderot, "--target=sequential", arguments=["-v"]).stderr


def test_flags_for_the_reference_s_own_stages_are_harmless(diderot):
    flags = ["-g", "--debug", "--log", "--scalar", "--dump-all", "--check-all", "--disable-mid-vn", "--DNDEBUG=1"]
    assert build_and_run(diderot, *flags).output("out").shape == (2,)


def test_executable_explains_itself_on_standard_error(diderot):
    result = build_and_run(diderot, arguments=["--help"])
    assert result.stdout == ""
    assert "-first REAL" in result.stderr
    assert "usage:" in diderot.command("-frist", "1", executable=diderot.folder / "test", status=1).stderr


# ---- The command line ----


@pytest.mark.parametrize(
    ("arguments", "written"),
    [
        (["--exec", "a.b.ddro"], ["a.b", "a.b.o", "a.b.cxx"]),
        (["--exec", "--output=b.o", "a.diderot"], ["b.o", "b.o.o", "b.o.cxx"]),
        (["a.diderot"], ["a.h", "a.o", "a.so"]),
        (["--static", "-ob.o", "a.diderot"], ["b.h", "b.o"]),
    ],
)
def test_names_of_files(diderot, arguments, written):
    diderot.write(COUNT, arguments[-1])
    diderotc(diderot, *arguments)
    assert files(diderot) == sorted([*written, arguments[-1]])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--target=opencl"], "'opencl' is not supported"),
        (["--json"], "--json is not supported"),
        (["--exec", "--static"], "cannot go with --exec"),
        (["--namespace=a-b"], "expected a C identifier"),
        (["--doubel"], "double"),
        (["other.diderot"], "one source file"),
        (["-o"], "needs a value"),
    ],
)
def test_wrong_command_lines(diderot, arguments, cause):
    assert cause in diderotc(diderot, diderot.write(COUNT), *arguments, status=2).stderr
    assert files(diderot) == ["test.diderot"]


def test_source_is_never_replaced(diderot):
    assert "its own source" in diderotc(diderot, "--exec", diderot.write(COUNT, "count"), status=1).stderr
    assert (diderot.folder / "count").read_text() == COUNT


def test_images_are_checked_unless_they_are_inputs(diderot):
    declaration = 'image(2)[] img = load_image("absent.nrrd");'
    source = COUNT.replace("strand", declaration + "\nstrand").replace("= first;", "= (tent ⊛ img)([first, first]);")
    stderr = diderotc(diderot, "--exec", diderot.write(source), status=1).stderr
    assert re.match(r"test\.diderot:4:\d+: error: absent\.nrrd: cannot open", stderr)
    assert files(diderot) == ["test.diderot"]
    diderotc(diderot, "--exec", diderot.write(source.replace(declaration, "input " + declaration)))


def test_names_that_c_cannot_tell_apart(diderot):
    source = diderot.write(COUNT.replace("strand", "input int f' = 1; input int f_ = 2;\nstrand"))
    assert "Diderot_input_set_f_;" in diderotc(diderot, source, status=1).stderr


# ---- Hosts ----


def link_host(diderot, *command):
    compiler, *flags = host_compiler(command[0])
    strict = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-Wl,--fatal-warnings"]
    diderot.command(*flags, *strict, *command[1:], "-lteem", "-lm", "-o", "host", executable=compiler)
    return diderot.folder / "host"


@pytest.mark.parametrize(
    ("flags", "command"),
    [
        (["--static"], "cc -std=c11 -DREAL=float -DINT=int32_t host.c every_type.o"),
        (["--double=on", "--long-int"], "cc -fno-pie -no-pie -DREAL=double -DINT=int64_t host.c every_type.o"),
        (["--force-bsp"], "cc -DREAL=float -DINT=int32_t host.c ./every_type.so"),
    ],
)
def test_host(diderot, flags, command):
    shutil.copy(ROOT / "tests/diderotc/every_type.diderot", diderot.folder)
    shutil.copy(ROOT / "tests/diderotc/host.c.in", diderot.folder / "host.c")
    shutil.copy(ROOT / "tests/unit/check.h", diderot.folder)
    (diderot.folder / "weights.txt").write_text("7\n8\n9\n")
    diderotc(diderot, "--namespace=P", *flags, "every_type.diderot")
    result = diderot.command(executable=link_host(diderot, *command.split()))
    assert result.stdout + result.stderr == ""


TWO_PROGRAMS = """
#include "a.h"
#include "b.h"
#define RUN(P) \\
    if (P##_world_t *world = P##_new_world()) \\
        P##_init_world(world), P##_create_strands(world), P##_run(world, 1), P##_shutdown(world);
int main() { RUN(A) RUN(B) }
"""


def test_two_programs_in_a_cpp_host(diderot):
    diderotc(diderot, "--namespace=A", "-o", "a", diderot.write(COUNT))
    diderotc(diderot, "--namespace=B", "-o", "b", "--Clast=3", "test.diderot")
    host = link_host(diderot, "c++", diderot.write(TWO_PROGRAMS, "host.cpp"), "a.o", "b.o")
    assert diderot.command(executable=host).stdout == "01" + "0123"

    host.write_bytes(host.read_bytes().replace(b"libdiderot-jit.so", b"libdiderot-old.so"))
    assert diderot.command(executable=host).stderr.count("libdiderot-old.so.0: cannot open") == 2
