"""Real portraits and a real recogniser."""

import shutil

import pytest

from streamdeid.experiments import evaluate as run
from streamdeid.experiments import plots
from streamdeid.experiments.evaluate import EvaluateOptions, evaluate
from streamdeid.experiments.methods import OURS, Method
from streamdeid.settings import Settings
from tests.shared.material import SHARED, needs_shared, score

pytestmark = needs_shared
JUDGE = SHARED / "models" / "identity-judge.onnx"


def test_evaluate_agrees_with_the_outside_scorer(tmp_path, few_resamples, monkeypatch):
    monkeypatch.setattr(run, "built_in_methods", lambda _: [Method(OURS, 0)])  # the scorer sees no baseline or plot
    monkeypatch.setattr(plots, "_save", lambda *_: None)
    for name in ("neutral", "smiling"):
        (tmp_path / "in" / name).mkdir(parents=True)
        for path in sorted((SHARED / "data" / "portraits" / name).iterdir())[:6]:
            shutil.copyfile(path, tmp_path / "in" / name / path.name)
    options = EvaluateOptions(tmp_path / "out", levels=[0])
    row = evaluate(tmp_path / "in", options, Settings(detector="embedded", recogniser=str(JUDGE)))["results"][1]
    outside = score("portraits", tmp_path / "in", tmp_path / "out" / "pictures" / "similarity-0")
    for attack in ("naive", "parrot"):  # the two align the faces differently, and six people are few
        assert row[f"{attack}_auc"] == pytest.approx(outside[attack]["auc"], abs=0.15)
    assert row["cosine_to_original"] == pytest.approx(outside["similarity"], abs=0.08)
