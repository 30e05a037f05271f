"""Digests and wrong passwords, against a camera that counts the tries."""

import hashlib
import socketserver
import threading
from contextlib import suppress
from http.client import parse_headers
from types import SimpleNamespace
from urllib.request import parse_http_list, parse_keqv_list

import av
import pytest

from pipelines.rig.processes import wait_for
from streamdeid.live import logins
from streamdeid.live.logins import Answer, Login


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError):
            while line := self.rfile.readline().decode():
                (method, _, protocol), headers = line.split(), parse_headers(self.rfile)
                answer = "404 Not Found" if self.server.lets_in(method, headers) else "401 Unauthorized"
                lines = [f"{protocol} {answer}", f"CSeq: {headers['CSeq']}", "Content-Length: 0"]
                lines.append(f'WWW-Authenticate: Digest realm="r", nonce="n", algorithm={self.server.algorithm}')
                self.wfile.write(("\r\n".join(lines) + "\r\n\r\n").encode())


class DigestCamera(socketserver.ThreadingTCPServer):
    """Speaks enough RTSP and HTTP to log in. Whoever does is told that there is no such stream."""

    daemon_threads = True

    def __init__(self, algorithm):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.algorithm, self.wrong_tries = algorithm, []
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()

    def lets_in(self, method, headers):
        def digest(text):
            return hashlib.new(self.algorithm.replace("-", ""), text.encode()).hexdigest()

        if not headers["Authorization"]:
            return False
        given = parse_keqv_list(parse_http_list(headers["Authorization"].removeprefix("Digest ")))
        if given["response"] == digest(f"{digest('admin:r:right')}:n:{digest(method + ':' + given['uri'])}"):
            return True
        self.wrong_tries.append(given["uri"])
        return False

    def url(self, scheme, password):
        return f"{scheme}://admin:{password}@127.0.0.1:{self.server_address[1]}/channel"

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
@pytest.mark.parametrize("algorithm", ["MD5", "SHA-256"])
def test_a_digest_works_or_is_named(algorithm, scheme, relaying, tmp_path, caplog, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with DigestCamera(algorithm) as camera, relaying(camera.url(scheme, "right"), tmp_path, hide="none"):
        wait_for(lambda: "is down" in caplog.text, "the first try")
    is_lacking = algorithm == "SHA-256" and av.__version__.startswith("18.")
    assert ("asks for a SHA-256 digest" if is_lacking else "404") in caplog.text
    assert camera.wrong_tries == []


def test_a_recorders_channels_share_three_tries_of_a_wrong_password(relaying, tmp_path, caplog):
    with DigestCamera("MD5") as recorder:
        tables = (f"[[cameras]]\nname = '{n}'\ninput = '{recorder.url('rtsp', 'wrong')}{n}'\n" for n in range(8))
        (path := tmp_path / "cameras.toml").write_text("".join(tables))
        with relaying(path, tmp_path / "rec", hide="none") as relay:
            wait_for(lambda: caplog.text.count("is down") == 8 and len(recorder.wrong_tries) > 2, "every channel")
    assert len(recorder.wrong_tries) == 3
    assert "the next try is in" in caplog.text
    assert {camera["problems"]["input"] for camera in relay.report["cameras"]} == {"wrong user name or password"}


@pytest.fixture
def now(monkeypatch):
    monkeypatch.setattr(logins, "time", SimpleNamespace(monotonic=lambda: now.seconds))
    return (now := SimpleNamespace(seconds=0))


def tries(login, answer, was_refused=True):
    if may_try := login.begin(was_refused=was_refused):
        login.end(answer)
    return may_try


def test_after_three_refusals_the_tries_are_further_apart_than_a_lock_lasts(now):
    login, minutes = Login(), []
    for now.seconds in range(0, 7200, 60):
        minutes += [now.seconds // 60] * tries(login, Answer.REFUSED)
    assert minutes == [0, 1, 6, 41, 76, 111]
    login.end_pause()
    assert [tries(login, Answer.REFUSED) for _ in range(2)] == [True, False]


def test_a_camera_that_is_down_or_has_its_channel_is_never_held_up(now):
    login = Login()
    assert all(tries(login, Answer.NONE, was_refused=False) for _ in range(9))
    assert tries(login, Answer.ACCEPTED, was_refused=False)
    for now.seconds in range(0, 600, 60):
        tries(login, Answer.REFUSED)
    assert login.seconds_to_wait > 1800
    assert tries(login, Answer.NONE, was_refused=False)
