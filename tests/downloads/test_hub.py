"""Through the real hub client, against a server on loopback."""

import hashlib
import os
import re
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import constants

from streamdeid.cli import models
from streamdeid.cli.main import main
from streamdeid.downloads.hub import models_folder
from streamdeid.vision.faces.detectors.yunet import YUNET_FILE
from tests.shared.material import SHARED, needs_shared

CHOOSE = """
import logging, sys
from streamdeid.vision.faces import choose
if sys.argv.pop() == "answering":  # a busy machine must not pass for a silent hub
    choose.AUTO_PATIENCE_SECONDS = 100
logging.getLogger("streamdeid").setLevel("INFO")
logging.getLogger("streamdeid").addHandler(logging.StreamHandler(sys.stdout))
choose.open_detector(sys.argv[1], offline=len(sys.argv) > 2)
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        if self.server.content is None:
            self.server.closing.wait()
            return
        self.send_response(200 if "/resolve/" in self.path and self.server.content else 404)
        self.send_header("X-Repo-Commit", YUNET_FILE.revision)
        self.send_header("ETag", hashlib.sha256(self.server.content).hexdigest())
        self.send_header("Content-Length", str(len(self.server.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    """It stalls until it is given content."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.content, server.closing = [], None, threading.Event()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        environment |= {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        server.choose = lambda *arguments: subprocess.run(
            [sys.executable, "-c", CHOOSE, *arguments, "stalled" if server.content is None else "answering"],
            env=environment,
            capture_output=True,
            text=True,
            timeout=120,
        )
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


def test_a_hub_that_never_answers_gives_the_embedded_detector(hub):
    result = hub.choose("auto")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == f"Detector: embedded ({YUNET_FILE.name} could not be downloaded from Hugging Face)\n"


def test_offline_asks_nobody(hub):
    assert hub.choose("auto", "offline").stdout.startswith("Detector: embedded")
    assert "this run is offline" in hub.choose("yunet", "offline").stderr
    assert hub.requests == []


def test_a_file_with_the_wrong_hash_is_never_run(hub):
    hub.content = b"something else"
    named = re.search(r"Error: (\S+) has the wrong SHA-256; delete it", hub.choose("yunet").stderr)[1]
    Path(named).unlink()
    hub.requests.clear()
    assert hub.choose("auto").stdout.startswith("Detector: embedded")
    assert hub.requests == [YUNET_FILE.address.removeprefix("https://huggingface.co")] * 2  # HEAD and GET, no more


class TestTheModelsCommand:
    WEIGHTS = b"stand-in weights"

    @pytest.fixture
    def command(self, hub, tmp_path, monkeypatch, capsys):
        """In this process, with the client turned to the local server and a small file pinned as e4e."""
        endpoint = f"http://127.0.0.1:{hub.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setenv("STREAMDEID_MODELS_DIR", str(tmp_path / "models"))
        e4e, sha256 = models.FILES[0], hashlib.sha256(self.WEIGHTS).hexdigest()
        e4e = replace(e4e, size_bytes=len(self.WEIGHTS), sha256=sha256, hub=replace(e4e.hub, sha256=sha256))
        monkeypatch.setattr(models, "FILES", (e4e, *models.FILES[1:]))
        return lambda *arguments: (main(["models", *arguments]), *capsys.readouterr())

    def test_it_downloads_what_the_hub_has_once_and_says_where_the_rest_is(self, command, hub):
        hub.content = self.WEIGHTS
        status, out, error = command("download")
        assert status == 1 and "Terms: non-commercial" in out
        assert [path.name for path in models_folder().iterdir()] == ["e4e_ffhq_encode.pt"]
        assert all(f"get it from {f.address} and put it in {models_folder()}" in error for f in models.FILES[1:4])
        assert "/AIRI-Institute/HairFastGAN/resolve/main/" + models.FILES[0].hub.name in hub.requests
        hub.requests.clear()
        assert command("download", "E4E")[0] == command("verify", "e4e")[0] == 0
        assert hub.requests == []

    @pytest.mark.parametrize(("content", "cause"), [(b"other weights", "wrong SHA-256"), (b"", "Face (HTTP 404)")])
    def test_a_failed_download_leaves_nothing(self, command, hub, content, cause):
        hub.content = content
        status, _, error = command("download", "e4e")
        assert status == 1 and cause in error and "get it from https://" in error
        assert list(models_folder().iterdir()) == []

    def test_a_file_of_the_users_own_is_not_replaced(self, command, tmp_path):
        (own := tmp_path / "e4e_ffhq_encode.pt").write_text("fine-tuned")
        status, _, error = command("download", "e4e", "--models-dir", str(tmp_path))
        assert (status, own.read_text()) == (1, "fine-tuned") and "another file" in error

    def test_list_and_verify_ask_nobody(self, command, hub):
        status, out, _ = command("list")
        assert status == 0
        assert all(fact in out for f in models.FILES for fact in (f.file_name, f.address, f.terms, f.sha256 or ""))
        assert command("verify")[0] == 1
        assert "run `streamdeid models download sface`" in command("verify", "sface")[2]
        assert "choose from all, paper" in command("verify", "stylegan")[2]
        assert hub.requests == []


def test_a_file_in_the_models_folder_serves_an_offline_run(tmp_path):
    (path := tmp_path / YUNET_FILE.name).write_bytes(b"copied by hand")
    pinned = replace(YUNET_FILE, sha256=hashlib.sha256(b"copied by hand").hexdigest())
    assert pinned.fetch(offline=True, patience_seconds=0, models_dir=str(tmp_path)) == path


def test_a_models_folder_that_cannot_be_searched_holds_nothing(tmp_path):
    assert [file.find(tmp_path / ("long" * 100)) for file in models.FILES[-2:]] == [None, None]


class TestWithTheRealFile:
    pytestmark = needs_shared

    def test_it_is_downloaded_once_at_the_pinned_revision(self, hub):
        hub.content = (SHARED / "models" / YUNET_FILE.name).read_bytes()
        assert hub.choose("yunet").stdout == "Detector: yunet\n"
        assert f"/{YUNET_FILE.repository}/resolve/{YUNET_FILE.revision}/{YUNET_FILE.name}" in hub.requests
        hub.requests.clear()
        assert hub.choose("auto").stdout == hub.choose("auto", "offline").stdout == "Detector: yunet\n"
        assert hub.requests == []
