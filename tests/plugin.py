"""Keeps the tests from depending on the machine: on its GPU, or on the models that its user has downloaded."""

import os
from pathlib import Path

import pytest

os.environ["STREAMDEID_MODELS_DIR"] = str(Path(os.devnull, "models"))
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import it before the package


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are too slow for CI")


def pytest_runtest_setup(item):
    import torch

    if item.get_closest_marker("slow") and not item.config.getoption("slow"):
        pytest.skip("it takes minutes; give --slow")
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("PyTorch finds no CUDA device")
