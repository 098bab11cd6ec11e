"""The `diderot` fixture again, with strands on an OpenCL device, so that other tests' bodies can run there.

It takes each CPU driver that opencl_drivers.py has installed, or else the machine's own device if
DIDEROT_TEST_DEVICE names it, as the option `device` would.
"""

import os

import opencl_drivers
import pytest
from harness import DIDEROT, SANITIZER_OPTIONS, Diderot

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
