"""Runs each C program of tests/unit."""

import pytest
from harness import BUILD, ROOT


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "tests/unit").glob("*_test.c")))
def test_c_program(diderot, name):
    diderot.command(executable=BUILD / "tests/unit" / name)
