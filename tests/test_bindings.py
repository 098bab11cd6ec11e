"""The sample in bindings/README.md works."""

import ast
import re
import sys

import pytest
from harness import BUILD, ROOT


@pytest.mark.unsanitized
def test_ctypes_sample(diderot, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(BUILD / "src/api"))
    sample = re.search(r"```python\n(.*?)```", (ROOT / "bindings/README.md").read_text(), re.S)[1]
    result = diderot.command("-c", sample, executable=sys.executable)
    assert ast.literal_eval(result.stdout) == pytest.approx([1, 4, 9, 16], rel=1e-6)
