"""The programs round a relay, each of which can be killed, stalled and started again."""

import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import psutil
from prometheus_client.parser import text_string_to_metric_families

MEDIAMTX = shutil.which("mediamtx")
NO_MEDIAMTX = "mediamtx is not on PATH; it is on conda-forge"
USER, PASSWORD = "admin", "s3cr@t#1"
_CHECKOUT = Path(__file__).parents[2]
# A port that the kernel picks can go to another socket before its server binds it. These lie below the kernel's range,
# and tests that run side by side each have their own.
_PORTS_PER_PROCESS = 200
_first_port = 12_000 + os.getpid() % 100 * _PORTS_PER_PROCESS
_ports = itertools.cycle(range(_first_port, _first_port + _PORTS_PER_PROCESS, 2))


def free_port() -> int:
    """An even port, free with the next one for both TCP and UDP, as RTP needs."""
    for port in itertools.islice(_ports, _PORTS_PER_PROCESS):
        with suppress(OSError), ExitStack() as probes:
            for kind, number in itertools.product((socket.SOCK_STREAM, socket.SOCK_DGRAM), (port, port + 1)):
                probes.enter_context(socket.socket(type=kind)).bind(("127.0.0.1", number))
            return port
    raise OSError("no free port")


def wait_for(condition: Callable[[], object], what: str, seconds: float = 60.0) -> None:
    """One try counts for a quarter of the time at most, so a machine that froze during it gets some more."""
    waited, last = 0.0, time.monotonic()
    while not condition():
        now = time.monotonic()
        waited, last = waited + min(now - last, seconds / 4), now
        if waited > seconds:
            raise TimeoutError(f"waited {seconds:g} s for {what}")
        time.sleep(0.05)


class Program:
    def __init__(self, command: Sequence[str | Path], log: Path) -> None:
        self.command, self.log = list(command), log
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, cwd=_CHECKOUT)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def stall(self) -> None:
        self.process.send_signal(signal.SIGSTOP)

    def resume(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


class Server(Program):
    """MediaMTX, which asks for USER and PASSWORD."""

    def __init__(self, folder: Path, *, udp: bool = False, certificate: Path | None = None) -> None:
        """With a certificate, whose key is beside it as a .key file, it also serves rtsps:// on `secure_port`."""
        if MEDIAMTX is None:
            raise SystemExit(NO_MEDIAMTX)
        self.port, rtp_port = free_port(), free_port()
        rights = [{"action": "publish"}, {"action": "read"}]
        config = {
            "rtspAddress": f"127.0.0.1:{self.port}",  # by default it listens on every interface
            "rtspTransports": ["tcp", "udp"] if udp else ["tcp"],
            "rtpAddress": f"127.0.0.1:{rtp_port}",
            "rtcpAddress": f"127.0.0.1:{rtp_port + 1}",
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
            "authInternalUsers": [{"user": USER, "pass": PASSWORD, "permissions": rights}],
            "paths": {"all_others": None},
        }
        if certificate:
            self.secure_port = free_port()
            config |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{self.secure_port}"}
            config |= {"rtspServerCert": str(certificate), "rtspServerKey": str(certificate.with_suffix(".key"))}
        (path := folder / f"mediamtx-{self.port}.yml").write_text(json.dumps(config))
        super().__init__([MEDIAMTX, path], path.with_suffix(".log"))

    def start(self) -> None:
        super().start()
        try:
            wait_for(self._is_listening, "MediaMTX to listen", 20)
        except BaseException:
            self.kill()
            raise

    def _is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def url(self, path: str, password: str = PASSWORD.replace("#", "%23")) -> str:
        return f"rtsp://{USER}:{password}@127.0.0.1:{self.port}/{path}"


class Camera(Program):
    def __init__(self, clip: Path, url: str, folder: Path, *flags: str) -> None:
        self._clip = clip
        super().__init__([sys.executable, "-m", "pipelines.rig.camera", clip, url, *flags], folder / "camera.log")

    def show(self, clip: Path) -> None:
        """Start again on another clip."""
        self.kill()
        self.command[self.command.index(self._clip)] = self._clip = clip
        self.start()

    def jump_clock(self) -> None:
        self.process.send_signal(signal.SIGUSR1)


class Relay(Program):
    """`streamdeid run`, with its metrics on."""

    def __init__(self, folder: Path, *arguments: str | Path) -> None:
        self.metrics_address = f"127.0.0.1:{free_port()}"
        command = [sys.executable, "-m", "streamdeid", "run", *arguments, "--metrics", self.metrics_address]
        super().__init__(command, folder / "relay.log")

    def cpu_seconds(self) -> float:
        parent = psutil.Process(self.process.pid)
        return sum(sum(process.cpu_times()[:2]) for process in (parent, *parent.children()))

    def reload(self) -> bool:
        """Whether the new config was taken."""
        done, tried = self.metric("reloads_total", result="done"), self.metric("reloads_total")
        self.process.send_signal(signal.SIGHUP)
        wait_for(lambda: self.metric("reloads_total") > tried, "the reload")
        return self.metric("reloads_total", result="done") > done

    def metric(self, name: str, **labels: str) -> float:
        if self.process.poll() is not None:
            raise RuntimeError(f"the relay has ended: {self.log.read_text()[-1000:]}")
        return metric(self.metrics_address, name, **labels)


def scrape(address: str) -> str:
    """Empty while nothing listens there."""
    try:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{address}/metrics", timeout=20) as page:
            return page.read().decode()
    except OSError:
        return ""


def metric(address: str, name: str, **labels: str) -> float:
    """The sum of streamdeid_NAME's samples that have these labels."""
    lines = "\n".join(line for line in scrape(address).splitlines() if line.startswith(f"streamdeid_{name}"))
    samples = (sample for family in text_string_to_metric_families(lines) for sample in family.samples)
    return sum(s.value for s in samples if s.name == f"streamdeid_{name}" and labels.items() <= s.labels.items())
