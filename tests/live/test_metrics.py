import json
import socket
from contextlib import closing
from http.client import HTTPConnection

from pipelines.rig.processes import free_port, wait_for
from streamdeid.live import metrics
from streamdeid.live.fleet import Fleet


def test_a_silent_scraper_is_let_go_and_a_scrape_can_ask_for_one_name(monkeypatch, capfd):
    address = "127.0.0.1", free_port()
    with metrics.serving_metrics("{}:{}".format(*address), Fleet()):
        with monkeypatch.context() as impatient:
            impatient.setattr(metrics._Scrape, "timeout", 0.1)
            with socket.create_connection(address, 30) as silent:
                assert silent.recv(1) == b""
        with socket.create_connection(address, 30) as scraper, scraper.makefile() as page:
            scraper.sendall(b"GET /metrics?name[]=process_open_fds HTTP/1.0\r\n\r\n")
            names = [line.split()[0] for line in page if line.startswith(("process_", "streamdeid_"))]
    assert names == ["process_open_fds"]
    assert capfd.readouterr() == ("", "")


def ask(address, path):
    with closing(HTTPConnection(address, timeout=30)) as connection:
        connection.request("GET", path)
        return (answer := connection.getresponse()).status, answer.read()


def test_health_is_200_only_while_every_camera_works(relaying, mjpeg, tmp_path):
    with relaying(mjpeg.url(), tmp_path, hide="none") as relay:
        relay.until("healthy")
        status, body = ask(relay.address, "/health")
        assert (status, json.loads(body)["cameras"]["camera"]["healthy"]) == (200, True)
    with relaying(f"http://user:secret@127.0.0.1:{free_port()}/", tmp_path, hide="none") as relay:
        wait_for(lambda: relay.page() and b"refused" in ask(relay.address, "/health")[1].lower(), "the problem")
        status, body = ask(relay.address, "/health")
        assert (status, json.loads(body)["healthy"]) == (503, False) and b"secret" not in body
        assert ask(relay.address, "/")[0] == 200  # the metrics are still at any other path
