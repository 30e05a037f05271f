"""Keeps the tests from depending on the machine: on its GPU, or on the models that its user has downloaded.

It also shares the tests among xdist's workers.
"""

import os
from pathlib import Path

import pytest

os.environ["STREAMDEID_MODELS_DIR"] = str(Path(os.devnull, "models"))
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import it before the package
SLOW_FOLDERS = ("deploy", "release", "review")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are too slow for CI")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """For --dist loadgroup: no worker waits for another's measurement, or is left alone with a long test at the end."""
    if not config.getoption("loadgroup", False):
        return
    for item in items:
        parameters = item.callspec.params if "once" in item.fixturenames and hasattr(item, "callspec") else {}
        item.add_marker(pytest.mark.xdist_group(f"{item.nodeid.partition('::')[0]} {parameters.get('case', '')}"))
    items.sort(key=lambda item: (not item.get_closest_marker("shared"), item.path.parent.name not in SLOW_FOLDERS))


def pytest_runtest_setup(item):
    import torch

    if item.get_closest_marker("slow") and not item.config.getoption("slow"):
        pytest.skip("it takes minutes; give --slow")
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("PyTorch finds no CUDA device")
