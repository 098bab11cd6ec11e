"""Contours, cuts, thresholds and extremum graphs on OpenCL devices, against the CPU's, which other files check."""

import re
import sys

import numpy as np
import opencl_drivers
import pytest
from extremum_reference import noise
from harness import BUILD, ROOT
from test_device_code import tool
from test_devices import OWN_DEVICE
from test_devices import device as device
from test_devices import faults as faults

slow, unsanitized = pytest.mark.slow, pytest.mark.unsanitized


@pytest.fixture
def in_python(device, monkeypatch):
    """Runs checks of tests/devices/operators.py."""
    monkeypatch.setenv("PYTHONPATH", f"{ROOT / 'bindings/python'}:{ROOT / 'tests'}")
    return lambda *checks: device.command(
        ROOT / "tests/devices/operators.py", device.device, *checks, executable=sys.executable
    )


@unsanitized
def test_the_same_results(in_python):
    in_python("volumes", "odd_samples", "threads", "graphs", "refusals")


@slow
@unsanitized
@pytest.mark.parametrize(
    "check",
    ["flat_grids", "simplices", "sample_types", "long_scans", "too_many_cells", "fields", "graphs_of_every_kind"],
)
def test_the_same_results_in_every_form(in_python, check):
    in_python(check)


@slow
@unsanitized
def test_a_small_device_takes_slabs(in_python, faults):
    faults("LARGEST", 60_000)
    in_python("slabs")


@slow
@unsanitized
def test_a_device_without_doubles(in_python, faults):
    faults("NO_DOUBLES", 1)
    in_python("no_doubles")


# ---- The commands ----


@pytest.fixture
def scan(device):
    return device.image("scan.nrrd", noise((40, 12, 50)).astype(np.float32))


def on_both(device, *words, output):
    """The file that a command writes on the device, once it is known to be the CPU's, and what the device reported."""
    device.command(*words, "-o", f"cpu-{output}")
    report = device.command(*words, f"--device={device.device}", "-o", output).stderr
    assert (device.folder / output).read_bytes() == (device.folder / f"cpu-{output}").read_bytes()
    return report


@pytest.mark.parametrize(
    "words", ["contour --level 100,200", "cut --normal 1,2,3", "threshold --low 20 --cells cells.nrrd"]
)
def test_commands_send_slabs_and_write_the_same_file(device, scan, faults, words):
    faults("LARGEST", 50_000)
    faults("REPORT", 1920)
    report = on_both(device, *words.split(), scan, output="mesh.vtp")
    assert len(re.findall("^sent", report, re.M)) > 2
    assert "fetched" in report


@slow
def test_a_field_with_a_part_kept(device, scan):
    words = ["contour", "--field", "F*F", "--level", "10000.5", "--carry", "g=|∇F|", "--keep", "g=0", scan]
    counts = [device.command(*words, f"--device={where}").stderr for where in ("cpu", device.device)]
    assert re.search(r"[1-9]\d* points", counts[0])
    assert counts[0] == counts[1]


def test_a_streamed_graph(device, faults):
    faults("REPORT", 1000)
    scan = device.image("scan.nrrd", noise((40, 30, 50)))
    report = on_both(device, "extrema", "--memory", "150K", scan, output="graph.extrema")
    fetched = [int(size) for size in re.findall(r"^fetched (\d+)", report, re.M)]
    assert len(fetched) > 4
    assert sum(fetched) == 2 * 40 * 30 * 50


@slow
@pytest.mark.parametrize("words", ["contour --level 100", "cut --normal 1,2,3", "threshold --low 20", "extrema"])
def test_a_failed_allocation_is_a_clean_error(device, scan, faults, words):
    for number in range(1, 30):
        faults("ALLOCATION", number)
        result = device.command(*words.split(), f"--device={device.device}", scan, "-o", "out.vtp", status=None)
        if result.returncode == 0:
            break
        assert re.fullmatch(r"diderot: error: the device '.*' is out of memory for .*\n", result.stderr)
        assert not (device.folder / "out.vtp").exists()
    assert 4 < number < 29


@slow
@pytest.mark.skipif(OWN_DEVICE is not None, reason="it needs the two CPU drivers")
def test_all_devices_share_the_classifying(device, faults, monkeypatch):
    (device.folder / "vendors").mkdir()
    for name in opencl_drivers.NAMES:
        if not opencl_drivers.vendors(name).exists():
            pytest.skip(f"the OpenCL driver {name} is not installed")
        (device.folder / f"vendors/{name}.icd").write_text((opencl_drivers.vendors(name) / f"{name}.icd").read_text())
    monkeypatch.setenv("OCL_ICD_VENDORS", str(device.folder / "vendors"))
    scan = device.image("scan.nrrd", noise((41, 30, 16)))
    faults("REPORT", 2)
    for device.device, shares in (("opencl", 2), ("opencl:0", 1), ("opencl:1", 1)):
        report = on_both(device, "extrema", scan, output="graph.extrema")
        assert re.findall(r"^fetched (\d+)", report, re.M) == [str(41 * 30 * 16 // shares)] * (2 * shares)
    device.device = "opencl"
    on_both(device, "extrema", "--memory=100K", "--kind=min", scan, output="graph.extrema")


@unsanitized
@pytest.mark.parametrize("words", ["contour --level 1", "cut --normal 1,0,0", "threshold --low 1", "extrema"])
def test_without_a_driver_nothing_falls_back(diderot, monkeypatch, words):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(diderot.folder))
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    result = diderot.command(*words.split(), "--device=opencl", diderot.image("scan.nrrd", noise((4, 4, 4))), status=1)
    assert "there is no OpenCL device" in result.stderr


# ---- For devices that are not here ----


@unsanitized
@pytest.mark.parametrize("forms", ["few", pytest.param("all", marks=slow)])
@pytest.mark.parametrize("kind", ["spv", "ptx"])
def test_modules_are_valid(diderot, forms, kind):
    diderot.command(forms, executable=BUILD / "tests/devices/operator_modules", timeout=600)
    modules = sorted(diderot.folder.glob(f"*.{kind}"))
    assert len(modules) == (14 if forms == "few" else 116)
    for path in modules:
        if kind == "spv":
            tool("spirv-val", "--target-env", "opencl2.2", path, feed=b"")
        else:
            report = tool("ptxas", "-v", "-arch", "sm_90", path, "-o", path.with_suffix(".cubin"), feed=b"").stderr
            assert b" 0 bytes spill stores, 0 bytes spill loads" in report, path.name
