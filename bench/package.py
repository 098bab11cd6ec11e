"""The checkout's Python package, which needs no installing."""

import sys

from measure import ROOT

PACKAGE = ROOT / "bindings/python"
sys.path.insert(0, str(PACKAGE))

import diderot  # noqa: E402

__all__ = ["PACKAGE", "diderot"]
