"""The tools of Khronos and NVIDIA accept the code that we generate for devices. No device is needed."""

import re
import shutil
import subprocess

import pytest
from conformance_cases import DIDEROTC_ONLY, SUITE, Case
from harness import ROOT

SAMPLE = {"births-deaths", "vr-lite"}
CASES = [
    path
    for path in sorted(SUITE.glob("*/*.diderot"))
    if not Case(path).directives.keys() & {"error", "fails"}  # these may not compile
]
WORKLOADS = sorted((ROOT / "bench/programs").glob("*.diderot"))
every_program = pytest.mark.parametrize(
    "source",
    [
        pytest.param(path, id=f"{path.parent.name}/{path.stem}", marks=[pytest.mark.slow] * (path.stem not in SAMPLE))
        for path in CASES + WORKLOADS
    ],
)
pytestmark = pytest.mark.unsanitized


def tool(*command, feed):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    done = subprocess.run(command, input=feed, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return done


def modules(diderot, stage, source):
    case = Case(source)
    case.prepare(diderot.folder)
    flags = [re.sub("^--C", "-C", flag) for flag in case.flags if flag not in DIDEROTC_ONLY]
    listing = diderot.command("emit", *flags, stage, source.name).stdout
    _, *texts = re.split(r"^(?:;|//) module \w+\n", listing, flags=re.M)
    assert texts
    return [text.encode() for text in texts]


@every_program
def test_spirv_is_valid(diderot, source):
    for text in modules(diderot, "spirv", source):
        binary = tool("spirv-as", "--target-env", "spv1.2", "-o", "-", "-", feed=text).stdout
        tool("spirv-val", "--target-env", "opencl2.2", "-", feed=binary)


@every_program
def test_ptx_assembles(diderot, source):
    for text in modules(diderot, "ptx", source):
        (diderot.folder / "kernel.ptx").write_bytes(text)
        files = [diderot.folder / "kernel.ptx", "-o", diderot.folder / "kernel.cubin"]
        report = tool("ptxas", "-v", "-arch", "sm_90", *files, feed=b"").stderr.decode()
        assert source not in WORKLOADS or " 0 bytes spill stores, 0 bytes spill loads" in report, report


def test_a_module_does_not_depend_on_those_before_it(diderot):
    """The code cache needs that, and LLVM's SPIR-V target keeps labels from one module to the next."""
    source = SUITE / "beyond/reductions.diderot"
    assert len({diderot.command("emit", "spirv", source).stdout for _ in range(8)}) == 1
