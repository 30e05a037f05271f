"""The data, models and scorer that lie beside the checkout."""

import json
import subprocess
import sys

import pytest

from pipelines.training.data import SHARED

CLIPS = SHARED / "data" / "clips"
needs_shared = [pytest.mark.shared, pytest.mark.skipif(not CLIPS.is_dir(), reason="../shared is not here")]


def score(kind, original, anonymised):
    command = [sys.executable, SHARED / "tools" / "score.py", kind, original, anonymised]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
