import json
from types import SimpleNamespace

import pytest

from streamdeid.cli.main import main
from tests.audit import footage
from tests.media.awkward import write_video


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
        doubts = [doubt for file in report["files"] for doubt in file["doubts"]]
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, report=report, findings=findings, doubts=doubts, out=out, err=err)

    return run
