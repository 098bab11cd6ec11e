"""Every program of tests/conformance gives its expected results, however it is compiled."""

import platform

import pytest
from conformance_cases import SUITE, Case

every_case = pytest.mark.parametrize(
    "source", sorted(SUITE.glob("*/*.diderot")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
OPTIONS = {"default": [], "one-lane": ["--lanes=1"]}
if platform.machine() == "x86_64":
    OPTIONS["sse4"] = ["--cpu=x86-64-v2"]


@every_case
@pytest.mark.parametrize("options", OPTIONS)
def test_diderot_run(diderot, source, options):
    case = Case(source)
    case.verify(case.run(diderot, OPTIONS[options]))


@every_case
def test_diderotc(diderot, source):
    case = Case(source)
    case.verify(case.build_and_run(diderot))
