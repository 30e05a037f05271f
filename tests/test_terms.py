"""Every run names its models' terms, and --permissive-only loads none that bars commercial use."""

import shutil
import subprocess
import sys

import pytest

from streamdeid import StreamdeidError
from streamdeid.cli.main import main
from streamdeid.vision.faces import gate
from streamdeid.vision.network import Network
from streamdeid.vision.people.detectors.embedded import INT8_FILE
from streamdeid.vision.weights import WEIGHTS
from tests import faces
from tests.media.awkward import write_video
from tests.release.material import pictures, quick, save
from tests.shared.material import CLIPS, needs_shared
from tests.targets.street import painted

MODELS = CLIPS.parents[1] / "models"


@pytest.fixture
def picture(tmp_path):
    return save(tmp_path / "in.png", faces.scene()[0])


def test_a_mask_mode_names_the_terms_of_each_model(picture, capsys):
    assert main(["run", str(picture), "--mode", "blur", "--detector", "embedded", "--hide", "heads"]) == 0
    said = capsys.readouterr().out
    assert "Terms of the embedded face detector and the embedded people detector: CC BY-NC-SA 4.0" in said


def test_an_audit_names_the_terms_of_the_models_that_only_it_loads(picture, tmp_path, capsys):
    flags, output = ["--detector", "embedded", "--coverage-only", "--offline"], str(tmp_path / "out.png")
    for command in (["run", str(picture), "-o", output, "--mode", "solid", "--audit"], ["audit", str(picture), output]):
        assert main([*command, *flags]) == 0
        (line,) = [line for line in capsys.readouterr().out.splitlines() if line.startswith("Terms")]
        assert [line.count(model) for model in ("face detector", "people detector", "face mesh")] == [1, 1, 1]


def test_a_mask_mode_does_not_import_torch(picture):
    program = "import sys, streamdeid.cli.main as cli; sys.exit(cli.main(sys.argv[1:]) or 'torch' in sys.modules)"
    flags = ["--mode", "solid", "--detector", "embedded", "--hide", "people", "--device", "cpu"]
    assert subprocess.run([sys.executable, "-c", program, "run", picture, *flags], check=False).returncode == 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"mode": "synthesise"}, "no model for strangers' faces.*--mode blur"),
        ({}, "bars the embedded face detector"),
        ({"detector": "auto", "hide": "people,plates"}, "no model for faces.*no model for people.*no model for plates"),
        ({"hide": "heads", "people_detector": "embedded"}, "bars the embedded people detector"),
        ({"hide": "heads", "people_detector": "copy.onnx"}, "bars copy.onnx"),
        ({"detector": str(WEIGHTS / "detector.onnx")}, "bars .*detector.onnx"),
    ],
)
def test_permissive_only_says_what_has_no_model_and_stops(picture, tmp_path, monkeypatch, settings, cause):
    monkeypatch.chdir(tmp_path)
    shutil.copy(INT8_FILE, "copy.onnx")
    monkeypatch.setattr(Network, "__init__", lambda *_: pytest.fail("a model was loaded"))
    with pytest.raises(StreamdeidError, match=cause):
        quick(picture, tmp_path / "out.png", permissive_only=True, offline=True, **settings)
    assert not (tmp_path / "out.png").exists()


@needs_shared[0]
@needs_shared[1]
def test_a_company_can_mask_faces_and_people(tmp_path, monkeypatch):
    loaded, load = [], Network.__init__
    gate._network.cache_clear()
    monkeypatch.setattr(Network, "__init__", lambda *given, **named: loaded.append(given[1]) or load(*given, **named))
    source = write_video(tmp_path / "in.mp4", [faces.portrait(), faces.portrait()[:, ::-1].copy()])
    models = {"detector": "yunet", "models_dir": MODELS, "people_detector": str(MODELS / "people-teacher.onnx")}
    report = quick(source, tmp_path / "out.mp4", hide="people", permissive_only=True, **models)
    assert painted(pictures(tmp_path / "out.mp4")[0])[70:450, 170:280].mean() > 0.99
    assert [entry["commercial_use"] for entry in report["terms"]] == [True, None]
    assert loaded and not any(str(WEIGHTS) in str(model)[:200] for model in loaded)
    with pytest.raises(StreamdeidError, match="bars the face mesh"):
        quick(source, tmp_path / "again.mp4", permissive_only=True, audit=True, coverage_only=True, **models)
