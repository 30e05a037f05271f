"""The Dockerfile and the Compose file, with the real Compose and MediaMTX but no container engine."""

import json
import os
import shutil
import socket
import subprocess
import sys
from base64 import b64encode
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
import yaml

from pipelines.rig.footage import Footage, pictures_in
from pipelines.rig.processes import Program, free_port, scrape, wait_for
from pipelines.rig.viewer import Viewer
from tests.deploy.image import Image
from tests.live.mjpeg import RATE, MjpegCamera

CHECKOUT = Path(__file__).parents[2]
DOCKERFILE = (CHECKOUT / "deploy" / "Dockerfile").read_text()
PASSWORDS = {"RELAY_PASSWORD": "for-the-relay", "RECORDER_PASSWORD": "for-the-recorder"}


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {', '.join(programs)}")


@pytest.fixture
def compose(tmp_path):
    """The services as Compose reads them, with these lines in .env."""
    folder = shutil.copytree(CHECKOUT / "deploy", tmp_path / "deploy")

    def services(**variables):
        (folder / ".env").write_text("".join(f"{name}='{value}'\n" for name, value in variables.items()))
        command = ["docker-compose", "--file", folder / "compose.yaml", "config", "--format", "json"]
        return json.loads(subprocess.run(command, check=True, capture_output=True, text=True).stdout)["services"]

    return services


@contextmanager
def mediamtx(folder, variables):
    """Gives its port. Only the address differs from what Compose would start."""
    port = free_port()
    values = [f"{name}={value}" for name, value in (variables | {"MTX_RTSPADDRESS": f"127.0.0.1:{port}"}).items()]
    with Program(["env", *values, "mediamtx", CHECKOUT / "deploy" / "mediamtx.yml"], folder / "server.log") as server:
        wait_for(lambda: "[RTSP]" in server.log.read_text() or server.process.poll() is not None, "MediaMTX")
        listening = [link.laddr for link in psutil.Process(server.process.pid).net_connections()]
        assert listening == [("127.0.0.1", port)], server.log.read_text()
        yield port


def is_let_in(port, method, login):
    """DESCRIBE asks to watch, and ANNOUNCE to publish."""
    body = "v=0\r\ns=-\r\nm=video 0 RTP/AVP 26\r\na=control:0\r\n" if method == "ANNOUNCE" else ""
    head = [f"{method} rtsp://127.0.0.1:{port}/door RTSP/1.0", "CSeq: 1", f"Content-Length: {len(body)}"]
    head += [
        "Content-Type: application/sdp",
        *[f"Authorization: Basic {b64encode(login.encode()).decode()}"] * bool(login),
    ]
    with socket.create_connection(("127.0.0.1", port), 60) as link:
        link.sendall(("\r\n".join(head) + "\r\n\r\n" + body).encode())
        return {b"200": True, b"404": True, b"401": False}[link.recv(1000).split()[1]]


@needs("docker-compose")
def test_compose_opens_only_the_server_and_only_to_this_machine(compose):
    services = compose(**PASSWORDS)
    opened = [(name, port["host_ip"], port["target"]) for name in services for port in services[name].get("ports", ())]
    assert opened == [("mediamtx", "127.0.0.1", 8554)]
    relay, server = services["relay"], services["mediamtx"]
    assert relay["environment"]["RTSP_SERVER"] == "mediamtx" + server["environment"]["MTX_RTSPADDRESS"]
    assert Path(relay["build"]["context"], relay["build"]["dockerfile"]).read_text() == DOCKERFILE


def test_the_core_limit_is_the_one_that_also_stops_a_dump_to_a_crash_reporter():
    relay = yaml.safe_load((CHECKOUT / "deploy" / "compose.yaml").read_text())["services"]["relay"]
    assert relay["ulimits"]["core"] == 1
    assert "LimitCORE=1" in (CHECKOUT / "deploy" / "streamdeid.service").read_text().splitlines()


def test_the_manual_does_not_reload_with_docker_kill():
    """Docker takes any signal that it sends for a stop by hand, and would not start the relay after a reboot."""
    (line,) = [line for line in (CHECKOUT / "docs" / "deploy.md").read_text().splitlines() if "HUP" in line]
    assert line.startswith("docker compose exec relay ")


@needs("docker-compose")
def test_compose_does_not_start_without_passwords(compose):
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        compose(RELAY_PASSWORD="set", RECORDER_PASSWORD="")
    assert "RECORDER_PASSWORD" in refusal.value.stderr


@needs("docker-compose", "mediamtx")
def test_the_server_lets_the_relay_publish_and_the_recorder_watch(compose, tmp_path):
    relay, recorder = f"relay:{PASSWORDS['RELAY_PASSWORD']}", f"recorder:{PASSWORDS['RECORDER_PASSWORD']}"
    tries = [(method, login) for method in ("DESCRIBE", "ANNOUNCE") for login in ("", relay, recorder)]
    with mediamtx(tmp_path, compose(**PASSWORDS)["mediamtx"]["environment"]) as port:
        assert [one for one in tries if is_let_in(port, *one)] == [("DESCRIBE", recorder), ("ANNOUNCE", relay)]


@needs("mediamtx")
def test_until_passwords_are_set_the_server_lets_nobody_in(tmp_path):
    with mediamtx(tmp_path, {}) as port:
        assert not any(is_let_in(port, "DESCRIBE", login) for login in ("recorder:", "recorder:sha256:unset"))


@pytest.fixture
def image(tmp_path):
    if os.geteuid() != 0 or f"FROM python:3.{sys.version_info.minor}-" not in DOCKERFILE:
        pytest.skip("needs root, and the image's version of Python")
    try:
        yield Image(DOCKERFILE, CHECKOUT, tmp_path / "root")
    finally:
        shutil.rmtree(tmp_path / "root")  # over a gigabyte


def mounts_of(service, image):
    """A new volume starts as the image's folder is, owner included."""
    return [
        word
        for volume in service["volumes"]
        for word in (
            "--ro-bind" if volume.get("read_only") else "--bind",
            volume["source"] if volume["type"] == "bind" else image.path(volume["target"]),
            volume["target"],
        )
    ]


@pytest.mark.install
@needs("bwrap", "setpriv", "docker-compose", "mediamtx")
def test_the_dockerfiles_steps_give_a_relay_that_works_as_compose_runs_it(image, compose, tmp_path):
    footage, metrics = Footage.of_one_face(RATE * 2), f"127.0.0.1:{free_port()}"
    arguments, health_check = (
        [word.replace("127.0.0.1:9464", metrics) for word in words] for words in (image.arguments, image.health_check)
    )

    def is_healthy():
        return subprocess.run(image.command(health_check)).returncode == 0

    with MjpegCamera(footage.pictures) as camera:
        camera.flowing.clear()
        services = compose(**PASSWORDS, DOOR_CAMERA=camera.url())
        with mediamtx(tmp_path, services["mediamtx"]["environment"]) as port:
            variables = services["relay"]["environment"] | {"RTSP_SERVER": f"127.0.0.1:{port}"}
            words = [*image.entrypoint, *arguments, "--offline"]
            with (
                Program(image.command(words, variables, mounts_of(services["relay"], image)), tmp_path / "log") as box,
                Viewer(f"rtsp://recorder:{PASSWORDS['RECORDER_PASSWORD']}@127.0.0.1:{port}/door") as viewer,
            ):
                wait_for(lambda: scrape(metrics) or box.process.poll() is not None, "the relay to start", 300)
                assert box.process.poll() is None, box.log.read_text()
                assert not is_healthy()
                camera.flowing.set()
                wait_for(lambda: viewer.frames_since() >= 3 and is_healthy(), "video", 300)
                inside = psutil.Process(box.process.pid).children(recursive=True)
                (relay,) = [process for process in inside if process.name() == "streamdeid"]
                assert relay.uids().effective != 0
                relay.terminate()
                assert box.process.wait(60) == 0, box.log.read_text()

    recorded = [picture for path in image.path("/var/lib/streamdeid").glob("*.mp4") for picture in pictures_in(path)]
    assert recorded and not any(map(footage.is_exposed, recorded + [picture for _, picture in viewer.pictures()]))
    assert not list(image.path("/app").rglob("nvidia_*.dist-info"))
