import json
from types import SimpleNamespace

import pytest

from streamdeid.cli.main import main
from tests.evaluation import footage
from tests.evaluation.stand_in import write_recogniser
from tests.media.awkward import write_video


@pytest.fixture(scope="session")
def recogniser_file(tmp_path_factory):
    return write_recogniser(tmp_path_factory.mktemp("recogniser") / "stand-in.onnx")


@pytest.fixture
def video(tmp_path):
    def write(make, name=None, frames=range(footage.FRAMES), **options):
        path = tmp_path / (name or f"{make.__name__}.mp4")
        path.parent.mkdir(exist_ok=True)
        return write_video(path, [make(index) for index in frames], **options)

    return write


@pytest.fixture
def audit(tmp_path, capsys):
    def run(*arguments):
        path = tmp_path / "audit.json"
        path.unlink(missing_ok=True)
        code = main(["audit", "--detector", "embedded", "--offline", "--report", str(path), *map(str, arguments)])
        report = json.loads(path.read_text()) if path.exists() else {"files": []}
        findings = [finding for file in report["files"] for finding in file["findings"]]
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, report=report, findings=findings, out=out, err=err)

    return run


@pytest.fixture(scope="module")
def few_resamples():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("streamdeid.experiments.verification.RESAMPLES", 60)
        yield
