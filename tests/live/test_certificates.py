"""Against real TLS servers. Every test here holds on PyAV 18 and on 19, whose own defaults differ."""

import ssl
import subprocess
from urllib.parse import quote

import pytest

from pipelines.rig.processes import MEDIAMTX, NO_MEDIAMTX, Server, wait_for
from streamdeid.live import receiver
from tests.live.mjpeg import PASSWORD, MjpegCamera


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """`camera` signs itself and is not made out to its address. `authority` has signed `named` and `misnamed`."""
    folder = tmp_path_factory.mktemp("certificates")
    signed, not_ca = "-CA authority.pem -CAkey authority.key", "-addext basicConstraints=CA:FALSE"
    for name, more in {
        "camera": not_ca,
        "authority": "",
        "named": f"{signed} {not_ca} -addext subjectAltName=IP:127.0.0.1",
        "misnamed": f"{signed} {not_ca} -addext subjectAltName=DNS:elsewhere.invalid",
    }.items():
        key = f"-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key"
        command = f"openssl req -x509 {key} -subj /CN={name} -out {name}.pem {more}"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def outcome(certificates, footage, mjpeg, relaying, tmp_path, caplog):
    """The input's problem, or None if frames came."""

    def try_camera(shows, trusts, *, redirected=False):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificates / f"{shows}.pem", certificates / f"{shows}.key")
        trust = trusts if trusts in (None, "Any") else str(certificates / f"{trusts}.pem")
        with MjpegCamera(footage.pictures, tls) as camera:
            mjpeg.moved_to, first = camera.url(quote(PASSWORD, safe="")), mjpeg if redirected else camera
            with relaying(first.url(), tmp_path, hide="none", trust_certificate=trust) as relay:
                wait_for(lambda: "/video is " in caplog.text.replace("is not checked", ""), "the first try")
        problem = relay.report["cameras"][0]["problems"].get("input")
        assert camera.connections == (problem is None)  # or the password went to a stranger
        return problem

    return try_camera


@pytest.mark.parametrize(
    ("shows", "trusts"), [("camera", None), ("camera", "Any"), ("camera", "camera"), ("named", "authority")]
)
def test_a_trusted_camera_is_read_and_only_the_default_warns(outcome, shows, trusts, caplog):
    assert outcome(shows, trusts) is None
    assert ("is not checked; set trust_certificate" in caplog.text) == (trusts is None)


@pytest.mark.parametrize(
    ("shows", "trusts", "cause"), [("camera", "authority", "self-signed"), ("misnamed", "authority", "mismatch")]
)
def test_any_other_is_refused_with_the_cause_and_the_setting(outcome, shows, trusts, cause):
    problem = outcome(shows, trusts)
    assert cause in problem and "--trust-certificate" in problem


@pytest.mark.parametrize("trusts", [None, "authority"])
def test_the_setting_holds_after_a_redirect_from_http(outcome, trusts):
    assert (outcome("camera", trusts, redirected=True) is None) == (trusts is None)


def test_ffmpeg_checks_its_own_connection_too(outcome, monkeypatch):
    monkeypatch.setattr("streamdeid.live.certificates._handshake", lambda *_: (None, {}))
    assert outcome("camera", "authority")


@pytest.mark.skipif(MEDIAMTX is None, reason=NO_MEDIAMTX)
def test_rtsps_both_ways(certificates, mjpeg, relaying, tmp_path, caplog, monkeypatch):
    def camera(name, source, output, trusts=None):
        trust = f"trust_certificate = '{certificates / trusts}.pem'\n" if trusts else ""
        return f"[[cameras]]\nname = '{name}'\ninput = '{source}'\noutput = '{output}'\n{trust}"

    def unchecked_here(address, trust, seconds):
        checked = {"tls_verify": "1", "ca_file": trust, "verifyhost": "camera"}
        return checked if address.url.endswith("?sly") else tls_options(address, trust, seconds)

    tls_options = receiver.tls_options
    monkeypatch.setattr(receiver, "tls_options", unchecked_here)
    with Server(tmp_path, certificate=certificates / "camera.pem") as server:
        secure = server.url("").replace("rtsp:", "rtsps:").replace(f":{server.port}", f":{server.secure_port}")
        (path := tmp_path / "cameras.toml").write_text(
            camera("sends", mjpeg.url(), f"{secure}a", "camera")
            + camera("unchecked", f"{secure}a", f"{secure}b")
            + camera("checked", f"{secure}b", tmp_path, "camera")
            + camera("refused", f"{secure}a", tmp_path, "authority")
            + camera("by ffmpeg", f"{secure}a?sly", tmp_path, "authority")
        )
        with relaying(path, hide="none") as relay:
            relay.until("frames_total", camera="checked")
    entries = {entry["name"]: entry for entry in relay.report["cameras"]}
    assert "self-signed" in entries["refused"]["problems"]["input"]
    assert entries["by ffmpeg"]["problems"] == {"input": "Input/output error"}
