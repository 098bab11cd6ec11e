"""The ParaView plugin, in a real pvpython. paraview_checks.py has the checks."""

import re
import shutil
import subprocess

import pytest
from harness import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.unsanitized]


def test_each_filter_gives_the_right_numbers(tmp_path):
    if not shutil.which("pvpython"):
        pytest.skip("ParaView is not installed; ./dev test --full installs it")
    script = ROOT / "tests/paraview_checks.py"
    command = ["pvpython", script, ROOT / "bindings/paraview/diderot_filters.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.split() == re.findall(r"^def (check_\w+)", script.read_text(encoding="utf-8"), re.M)
    assert re.search(r"DiderotContour: .*'G'", done.stderr)
    assert "Traceback" not in done.stderr
