"""The benchmarks run, and count no time whose output is wrong."""

import re
import sys

import pytest
from harness import ROOT

pytestmark = pytest.mark.unsanitized


def bench(diderot, *arguments, status=0):
    command = [ROOT / "bench/run.py", "--repeat=1", *arguments]
    return diderot.command(*command, executable=sys.executable, status=status, timeout=1800)


def test_workloads_agree_with_teem(diderot):
    table = bench(diderot).stdout
    assert len(re.findall(r"^\| [a-z0-9-]+ +\| +[0-9.]+ \|", table, re.M)) == 8, table


def test_a_wrong_output_gets_no_time(diderot, monkeypatch):
    # This compiler builds a Teem version with the wrong kernel.
    compiler = diderot.folder / "cc"
    compiler.write_text('#!/bin/sh\nexec cc -DnrrdKernelCatmullRom=nrrdKernelBSpline3 "$@"\n')
    compiler.chmod(0o755)
    monkeypatch.setenv("CC", str(compiler))
    printed = bench(diderot, "lic2d", status=1).stdout
    assert "FAILED: lic2d, one thread: the share of samples off by more than 0.002" in printed
    assert "|" not in printed


def test_a_misspelt_name_is_refused(diderot):
    assert "found vr-light" in bench(diderot, "vr-light", status=2).stderr


@pytest.mark.slow
def test_every_section(diderot):
    assert "Skipped" not in bench(diderot, "all").stdout
