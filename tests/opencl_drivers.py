"""Installs OpenCL drivers that run SPIR-V on the CPU, which Debian 12 lacks. Usage: opencl_drivers.py [NAME...]"""

import shutil
import subprocess
import sys
from pathlib import Path

TOOLS = Path(__file__).resolve().parent.parent / ".tools/opencl"
NAMES = ("intel", "pocl")


def vendors(name: str) -> Path:
    """The folder for OCL_ICD_VENDORS. It exists only once the driver is complete."""
    return TOOLS / name / "vendors"


def install_intel(prefix: Path) -> Path:
    packages = ["intel-opencl-rt==2026.*", "intel-cmplr-lib-rt==2026.*"]
    options = ["-q", "--disable-pip-version-check", "--no-warn-script-location", "--ignore-installed"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, "--prefix", prefix, *packages], check=True)
    return prefix / "lib/libintelocl.so"


def install_pocl(prefix: Path) -> Path:
    if not shutil.which("micromamba"):
        raise FileNotFoundError("it comes from conda-forge, which needs micromamba")
    subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "pocl-cpu=7.1"], check=True)
    return prefix / "lib/libpocl.so"


def install(name: str) -> None:
    if vendors(name).exists():
        return
    print(f"installing the OpenCL driver {name}", file=sys.stderr)
    shutil.rmtree(TOOLS / name, ignore_errors=True)
    library = {"intel": install_intel, "pocl": install_pocl}[name](TOOLS / name / "prefix")
    vendors(name).mkdir()
    (vendors(name) / f"{name}.icd").write_text(f"{library.resolve(strict=True)}\n")


if __name__ == "__main__":
    for wanted in sys.argv[1:] or NAMES:
        try:
            install(wanted)
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"cannot install the OpenCL driver {wanted}, so its tests will be skipped: {error}", file=sys.stderr)
