"""Fixtures that all tests share."""

import os
import tempfile

import pytest
from harness import SANITIZER_OPTIONS, Diderot


@pytest.fixture(scope="session", autouse=True)
def _environment(tmp_path_factory):
    """Keep the user's code cache out of the tests, and make a sanitizer's report a failure."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.update(SANITIZER_OPTIONS)


@pytest.fixture
def diderot(tmp_path, monkeypatch):
    """The `diderot` command, with an empty code cache, working in the test's own empty folder, `diderot.folder`."""
    with tempfile.TemporaryDirectory(dir=tmp_path.parent) as cache:
        monkeypatch.setenv("XDG_CACHE_HOME", cache)
        yield Diderot(tmp_path)
