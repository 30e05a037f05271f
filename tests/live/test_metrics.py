import socket

from pipelines.rig.processes import free_port
from streamdeid.live import metrics


def test_a_silent_scraper_is_let_go_and_a_scrape_can_ask_for_one_name(monkeypatch, capfd):
    address = "127.0.0.1", free_port()
    with metrics.serving_metrics("{}:{}".format(*address), []):
        with monkeypatch.context() as impatient:
            impatient.setattr(metrics._Scrape, "timeout", 0.1)
            with socket.create_connection(address, 30) as silent:
                assert silent.recv(1) == b""
        with socket.create_connection(address, 30) as scraper, scraper.makefile() as page:
            scraper.sendall(b"GET /metrics?name[]=process_open_fds HTTP/1.0\r\n\r\n")
            names = [line.split()[0] for line in page if line.startswith(("process_", "streamdeid_"))]
    assert names == ["process_open_fds"]
    assert capfd.readouterr() == ("", "")
