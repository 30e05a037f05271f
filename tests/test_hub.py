"""Through the real hub client, in a process of its own, against a server on loopback."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from streamdeid.detection.yunet import YUNET_FILE
from tests.shared.material import SHARED, needs_shared

CHOOSE = """
import logging, sys
from streamdeid.detection.choose import open_detector
logging.getLogger("streamdeid").setLevel("INFO")
logging.getLogger("streamdeid").addHandler(logging.StreamHandler(sys.stdout))
open_detector(sys.argv[1], offline=len(sys.argv) > 2)
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        if self.server.content is None:
            self.server.closing.wait()
            return
        self.send_response(200 if "/resolve/" in self.path else 404)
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
            [sys.executable, "-c", CHOOSE, *arguments], env=environment, capture_output=True, text=True, timeout=120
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
    assert "wrong SHA-256" in hub.choose("yunet").stderr
    assert hub.choose("auto").stdout.startswith("Detector: embedded")


class TestWithTheRealFile:
    pytestmark = needs_shared

    def test_it_is_downloaded_once_at_the_pinned_revision(self, hub):
        hub.content = (SHARED / "models" / YUNET_FILE.name).read_bytes()
        assert hub.choose("yunet").stdout == "Detector: yunet\n"
        assert f"/{YUNET_FILE.repository}/resolve/{YUNET_FILE.revision}/{YUNET_FILE.name}" in hub.requests
        hub.requests.clear()
        assert hub.choose("auto").stdout == hub.choose("auto", "offline").stdout == "Detector: yunet\n"
        assert hub.requests == []
