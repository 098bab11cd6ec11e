"""Each fuzzer runs its seeds and a fixed number of seeded mutations. `./dev fuzz` runs them for longer."""

import pytest
from fuzz.runner import find_targets, fuzz
from harness import build_option

pytestmark = pytest.mark.skipif(not build_option("fuzzers"), reason="only the sanitized build links the fuzzers")

TARGETS = find_targets()


@pytest.mark.parametrize("name", TARGETS)
def test_a_short_run_finds_nothing(name, tmp_path):
    outcome = fuzz(name, TARGETS[name], tmp_path)
    assert outcome.finding is None, outcome.finding
    assert outcome.runs >= TARGETS[name].quick_runs
    assert outcome.edges > 50, "the code under test is not instrumented, or not reached"
