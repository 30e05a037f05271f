import shutil

import pytest

from tests.compatibility.pinned import STORED


@pytest.fixture
def study(tmp_path, monkeypatch):
    """The working folder is a copy of what the release stored."""
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "study"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
