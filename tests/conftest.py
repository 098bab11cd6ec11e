"""Fixtures that all tests share."""

import os

import pytest
from harness import SANITIZER_OPTIONS, Diderot


@pytest.fixture(scope="session", autouse=True)
def _environment(tmp_path_factory):
    """Keep the user's code cache out of the tests, and make a sanitizer's report a failure."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.update(SANITIZER_OPTIONS)


@pytest.fixture
def diderot(tmp_path):
    """The `diderot` command, working in the test's own empty folder, `diderot.folder`."""
    return Diderot(tmp_path)
