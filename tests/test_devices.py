"""Strands on OpenCL devices. Most bodies are those of the CPU's tests; a quick sample runs unless with --full.

The `device` fixture takes each CPU driver that opencl_drivers.py has installed, or else the machine's own device if
DIDEROT_TEST_DEVICE names it, as the option `device` would.
"""

import json
import math
import os
import re
import sys

import numpy as np
import opencl_drivers
import pytest
import test_runtime as runtime
from conformance_cases import SUITE, Case
from harness import BUILD, DIDEROT, ROOT, SANITIZER_OPTIONS, Diderot

OWN_DEVICE = os.environ.get("DIDEROT_TEST_DEVICE")
DRIVERS = ["own"] if OWN_DEVICE else ["intel", pytest.param("pocl", marks=pytest.mark.slow)]


class OnDevice(Diderot):
    """Gives every `diderot run` the device."""

    device = OWN_DEVICE or "opencl"

    def command(self, *arguments, **settings):
        if arguments[:1] == ("run",) and settings.get("executable", DIDEROT) == DIDEROT:
            arguments = ("run", f"--device={self.device}", *arguments[1:])
        return super().command(*arguments, **{"timeout": 600, **settings})


@pytest.fixture(params=DRIVERS)
def device(request, tmp_path, tmp_path_factory, monkeypatch):
    if not OWN_DEVICE:
        if not opencl_drivers.vendors(request.param).exists():
            pytest.skip(f"the OpenCL driver {request.param} is not installed")
        monkeypatch.setenv("OCL_ICD_VENDORS", str(opencl_drivers.vendors(request.param)))
    # Tests share one code cache, because drivers are slow and many kernels are the same in all programs.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "device-cache"))
    # Drivers keep memory that they never free.
    monkeypatch.setenv("ASAN_OPTIONS", SANITIZER_OPTIONS["ASAN_OPTIONS"] + ":detect_leaks=0:protect_shadow_gap=0")
    return OnDevice(tmp_path)


# ---- As on the CPU ----

slow, unsanitized = pytest.mark.slow, pytest.mark.unsanitized
SANITIZED_SAMPLE = {"neighbours/births-deaths", "sequences/print"}
SAMPLE = {"globals/reductions-real", "probes/border-2d", "strands/snapshots-collection", "v2/start-method"}


def case_parameter(source):
    name = f"{source.parent.name}/{source.stem}"
    marks = [] if name in SANITIZED_SAMPLE else [unsanitized] if name in SAMPLE else [slow, unsanitized]
    return pytest.param(source, id=name, marks=marks)


@pytest.mark.parametrize("source", [case_parameter(source) for source in sorted(SUITE.glob("*/*.diderot"))])
def test_conformance(device, source):
    case = Case(source)
    case.verify(case.run(device, []))


def body(test, *arguments, marks=(slow,)):
    words = [word for word in arguments if isinstance(word, str | int | float)]
    name = "-".join([test.__name__.removeprefix("test_"), *map(str, words)])
    return pytest.param(test, arguments, id=name, marks=marks)


@pytest.mark.parametrize(
    ("test", "arguments"),
    [
        body(runtime.test_every_schedule_fills_a_grid, ["--device-queue=on"]),
        body(runtime.test_every_schedule_fills_a_grid, ["--device-queue=off"]),
        body(runtime.test_snapshots_show_each_strand_at_the_same_step, []),
        body(runtime.test_a_collection_keeps_its_survivors_in_order, [], ["-s", "17"]),
        body(runtime.test_the_first_failure_is_that_of_the_first_strand, [], marks=[unsanitized]),
        body(runtime.test_sequences_are_values_and_survive_collection, [], "", marks=[unsanitized]),
        body(runtime.test_sequences_are_values_and_survive_collection, [], "update { ticks += 1; }"),
        body(runtime.test_growing_at_both_ends_does_not_copy_each_time),
        body(runtime.test_queries_agree_with_brute_force_as_strands_move_and_die, 1, np.float32, []),
        body(runtime.test_queries_agree_with_brute_force_as_strands_move_and_die, 2, np.float64, []),
        body(
            runtime.test_queries_agree_with_brute_force_as_strands_move_and_die, 3, np.float32, [], marks=[unsanitized]
        ),
        body(runtime.test_a_chaotic_swarm_has_the_same_bits_for_any_threads_and_split),
        body(runtime.test_the_newborn_follow_in_order_of_parent_and_birth, []),
        body(runtime.test_sums_are_exact_and_variance_is_stable, [], marks=[unsanitized]),
        body(runtime.test_repeating_borders_are_exact_far_away, "wrap", runtime.SAMPLES),
        body(runtime.test_repeating_borders_are_exact_far_away, "mirror", [*runtime.SAMPLES, *runtime.SAMPLES[::-1]]),
        body(runtime.test_clamping_warns_once_and_only_of_samples_that_count, marks=[unsanitized]),
        body(runtime.test_check_stops_at_a_probe_outside, 4.25),
        body(runtime.test_check_stops_at_a_probe_outside, math.nan),
    ],
)
def test_as_on_the_cpu(device, test, arguments):
    test(device, *arguments)


def test_a_kernel_built_by_hand(device):
    device.command(executable=BUILD / "tests/devices/kernel")


# ---- Growth, and the lack of room for it ----

GROWTH = """#version 2.0
strand S(int name, int depth) {
  output int[] path = {name};
  int age = 0;
  update {
    age += 1;
    path = path @ numActive();
    if (depth < 6 && age < 3) { new S(3*name + age, depth + 1); }
    if (age == 4) { if (name % 7 == 0) { die; } print(name, " "); stabilize; }
  }
}
create_collection { S(i, 0) | i in 1..40 }"""


def test_a_population_grows_a_hundredfold_as_on_the_cpu(device):
    on_cpu = Diderot(device.folder).run(GROWTH).stdout, runtime.sequences(device, "path")
    result = device.run(GROWTH, options=["--stats=stats.json"])
    assert (result.stdout, runtime.sequences(device, "path")) == on_cpu
    stats = json.loads((device.folder / "stats.json").read_text())
    assert stats["strands"] == 40 * (2**7 - 1)
    assert re.fullmatch(r"opencl:\d+", stats["device"])


@pytest.fixture
def faults(device, monkeypatch):
    """Sets a variable of tests/devices/faults.c."""
    monkeypatch.setenv("OPENCL_LAYERS", str(BUILD / "tests/devices/libfaults.so"))
    with monkeypatch.context() as probe:
        probe.setenv("FAULT_LARGEST", "1")
        if "0.0 GiB in one buffer" not in device.command("devices").stdout:
            pytest.skip("this ICD loader takes no layers")
    return lambda name, value: monkeypatch.setenv(f"FAULT_{name}", str(value))


@pytest.mark.parametrize("stride", [12, pytest.param(1, marks=slow)])
def test_a_failed_allocation_is_a_clean_error(device, faults, stride):
    for number in range(min(stride, 6), 200, stride):
        faults("ALLOCATION", number)
        result = device.run(GROWTH, status=None)
        if result.returncode == 0:
            break
        assert result.returncode == 1
        assert re.fullmatch(
            r"diderot: error: the device '.*' is out of memory for [a-z' ]+: \d+ bytes .*\n", result.stderr
        )
        assert not list(device.folder.glob("*.nrrd"))
    assert 12 < number < 190


@pytest.mark.parametrize("least_bytes", [1, 100], ids=["counters", "log"])
@unsanitized
def test_rubbish_from_the_device_is_an_error(device, faults, least_bytes):
    faults("GARBLE", least_bytes)
    assert "returned damaged results" in device.run(GROWTH, status=1).stderr


@slow
def test_a_runaway_sequence_is_an_error(device, faults):
    faults("LARGEST", 1 << 24)
    source = """#version 2.0
    strand S(int i) { output real[] s = {1.0}; update { s = s @ s; } }
    create_array { S(i) | i in 0..99 }"""
    assert "out of memory for dynamic sequences" in device.run(source, status=1).stderr


@slow
def test_garbage_is_reclaimed_on_both_sides(device, faults):
    """The host makes 60 MB of sequences, and the strands 480 MB. They also keep one of the host's."""
    faults("LARGEST", 1 << 26)
    source = """#version 2.0
    int step = 0;
    int[] latest = 0..9999;
    strand S(int i) {
      int[] kept = {};
      output int total = 0;
      update {
        if (step == 3) { kept = latest; }
        int[] twice = latest @ latest;
        total += twice[10000] + (kept[i] if step >= 3 else 0);
      }
    }
    update {
      step += 1;
      latest = { step + n | n in 0..9999 };
      if (step == 400) { stabilize; }
    }
    create_array { S(i) | i in 0..7 }"""
    assert device.run(source).output("total").tolist() == [sum(range(400)) + 397 * (3 + i) for i in range(8)]


# ---- What a device cannot do ----

PROBE = """#version 2.0
input image(2)[] picture;
field#0(2)[] F = tent ⊛ clamp(picture);
strand S(int i) { output real v = 0; update { v = F([i, 1]); stabilize; } }
create_array { S(i) | i in 0..9 }"""


@unsanitized
def test_what_a_device_lacks_is_named(device, faults):
    faults("NO_DOUBLES", 1)
    faults("LARGEST", 4000)
    floats, doubles = (device.image(f"{kind}.nrrd", np.zeros((40, 40), kind)) for kind in ("f4", "f8"))
    assert "no doubles" in device.run(PROBE, "-picture", floats, options=["--double"], status=1).stderr
    assert "no doubles" in device.run(PROBE, "-picture", doubles, status=1).stderr
    assert "cannot hold the image 'picture': 6400 bytes" in device.run(PROBE, "-picture", floats, status=1).stderr
    assert (
        "no device opencl:99" in device.run(PROBE, "-picture", floats, options=["--device=opencl:99"], status=2).stderr
    )


@unsanitized
def test_without_a_driver(diderot, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(diderot.folder))
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    assert "There is no OpenCL device" in diderot.command("devices").stdout
    assert "there is no OpenCL device" in diderot.run(GROWTH, options=["--device=opencl"], status=1).stderr
    assert not list(diderot.folder.glob("*.nrrd"))
    assert "expected cpu, opencl or opencl:N" in diderot.run(GROWTH, options=["--device=gpu"], status=2).stderr


@unsanitized
def test_with_a_broken_loader(diderot, monkeypatch):
    (diderot.folder / "libOpenCL.so.1").write_text("no library")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(diderot.folder))
    assert str(diderot.folder / "libOpenCL.so.1") in diderot.command("devices").stdout
    assert "loader is missing or broken" in diderot.run(GROWTH, options=["--device=opencl"], status=1).stderr


# ---- In a host ----


@pytest.mark.parametrize("kinds", ["u1,f4", pytest.param("i1,i2,u2,i4,f8", marks=slow)])
@unsanitized
def test_linear_probes_from_several_threads(device, monkeypatch, kinds):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    device.command(ROOT / "tests/devices/threads.py", OWN_DEVICE or "opencl", kinds, executable=sys.executable)


@unsanitized
def test_in_a_host(device, faults, monkeypatch):
    faults("REPORT", 10000)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    script = ROOT / "tests/devices/host.py"
    lines = device.command(script, OWN_DEVICE or "opencl", executable=sys.executable).stderr.splitlines()
    assert [line for line in lines if line.startswith(("sent", "step"))] == [
        "sent 48000",
        "step: started again",
        "step: a new image",
        "sent 48000",
        "step: done",
    ]


@unsanitized
def test_binaries_are_cached(device):
    hits = []
    for _ in range(2):
        device.run(runtime.COLLATZ_GRID, options=["--cache=own", "--stats=stats.json"])
        hits.append(json.loads((device.folder / "stats.json").read_text())["cache_hit"])
        assert np.array_equal(runtime.read_nrrd(device.folder / "steps.nrrd").ravel(), runtime.COLLATZ_STEPS)
    assert hits == [False, True]
