"""The Python samples of the README and the manual work, also when the package is installed."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
from harness import ROOT
from PIL import Image

pytestmark = pytest.mark.unsanitized


def samples(page):
    return re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.S | re.M)


def assert_is_the_readmes_output(printed):
    """The level sets of x² + y² + z² are spheres, and the point is 25 from their centre."""
    assert [float(number) for number in re.findall(r"[\d.]+", printed)] == pytest.approx([24, 32, 30, 2 / 25], rel=1e-3)


def test_readme(capsys):
    exec(samples("README.md")[0], {})
    assert_is_the_readmes_output(capsys.readouterr().out)


def test_manual(tmp_path, monkeypatch):
    """The scan is a ball with a bump on top, in LPS order and far from the origin."""
    nibabel = pytest.importorskip("nibabel")
    monkeypatch.chdir(tmp_path)
    x, y, z = np.indices((41, 41, 41)) - 20
    head = np.maximum(12 - np.sqrt(x**2 + y**2 + z**2), 3 - np.sqrt(x**2 + y**2 + (z - 14) ** 2))
    affine = np.array([[-2, 0, 0, 300], [0, -2, 0, -100], [0, 0, 2, 700], [0, 0, 0, 1]])
    nibabel.save(nibabel.Nifti1Image((200 * np.clip(head, 0, 1)).astype(np.int16), affine), "head.nii.gz")
    first, program, *rest = samples("docs/python.md")
    assert len(program.splitlines()) <= 10
    names = {}
    exec(first, names)
    rgb = np.asarray(Image.open("scan.png"), dtype=int)
    widths = (rgb[..., 0] > rgb[..., 2] + 5).sum(axis=1)
    widths = widths[widths > 0]
    assert len(widths) / widths.max() == pytest.approx(29 / 24, rel=0.05)
    assert widths.argmax() > 0.53 * len(widths)  # the bump is on top
    exec(program, names)
    picture = np.asarray(Image.open("head.png"), dtype=int)
    solid = (picture != picture[0, 0]).any(axis=2)
    rows, columns = np.nonzero(solid)
    pixels_per_sample = 400 / (20 * np.sqrt(3))
    assert np.ptp(columns) / 2 == pytest.approx(12.5 * pixels_per_sample, rel=0.06)
    assert 300 - rows.min() == pytest.approx(17.5 * pixels_per_sample, rel=0.06)
    assert picture[230, 230, 0] > 2 * picture[370, 370, 0]  # lit from the upper left
    for sample in rest:
        exec(sample, names)
    assert names["edges"].shape == (2, 3)
    assert names["powers"].run(power=3)["x"] == pytest.approx([2**9, 3**9, 4**9])
    assert names["world"].output().tolist() == [2, 4, 6]


def run(folder, *command):
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "DIDEROT_BUILD")}
    environment["PATH"] = f"{os.path.dirname(sys.executable)}:{environment['PATH']}"  # for patchelf
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install_and_try(folder, requirement):
    """Returns the libraries that the installed engine loads."""
    run(folder, sys.executable, "-m", "venv", "venv")
    run(folder, "venv/bin/pip", "install", requirement)
    assert_is_the_readmes_output(run(folder, "venv/bin/python", "-c", samples("README.md")[0]))
    version = run(folder, "venv/bin/python", "-c", "import diderot; print(diderot.__version__)")
    assert run(folder, "venv/bin/diderot", "--version") == f"diderot {version}"
    (package,) = folder.glob("venv/lib/*/site-packages/diderot")
    assert (package / "py.typed").exists()
    return re.findall(r"=> (\S+)", run(folder, "ldd", package / "_engine/cli/command"))


@pytest.mark.slow
def test_install_from_git(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    install_and_try(tmp_path, f"git+{ROOT.as_uri()}")


@pytest.mark.slow
def test_repaired_wheel(tmp_path):
    run(tmp_path, sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", "dist", ROOT)
    run(tmp_path, sys.executable, "-m", "auditwheel", "repair", *tmp_path.glob("dist/*.whl"))
    libraries = install_and_try(tmp_path, *tmp_path.glob("wheelhouse/*manylinux*.whl"))
    Image.new("L", (3, 2), 7).save(tmp_path / "seven.tif")
    script = "import diderot; print(diderot.load('seven.tif').array.sum(), open('/proc/self/maps').read())"
    total, *mapped = run(tmp_path, "venv/bin/python", "-c", script).split()
    assert total == "42"
    libraries += [word for word in mapped if "libtiff" in word or "LLVM" in word]
    borrowed = {os.path.basename(path).split(".so")[0] for path in libraries if not path.startswith(str(tmp_path))}
    # Those that manylinux promises.
    assert borrowed <= {"libc", "libm", "libdl", "libpthread", "libgcc_s", "libstdc++", "libz", "libexpat"}
