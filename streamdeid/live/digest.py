"""Tell a login method that FFmpeg lacks from a wrong password. It reports both as a refusal."""

import http.client
import re
import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

import av

from streamdeid.live.address import Address
from streamdeid.live.certificates import trusting

_HAS_SHA_DIGESTS = av.library_versions["libavformat"] >= (63,)  # FFmpeg 9, in PyAV 19
_ALGORITHM = re.compile(r'algorithm\s*=\s*"?(SHA-(?:256|512-256))', re.IGNORECASE)


def digest_problem(address: Address, trust: str | None, seconds: float) -> str | None:
    """It asks without a login, as every client does first, so this does not count as a wrong password."""
    if _HAS_SHA_DIGESTS:
        return None
    try:
        challenges = _challenges(address, trust, seconds)
    except (OSError, http.client.HTTPException):
        return None
    digests = [challenge for challenge in challenges if challenge.lower().startswith("digest")]
    if digests and (match := _ALGORITHM.search(digests[-1])):  # FFmpeg answers only the last
        advice = "set its digest to MD5, or use Python 3.12 or newer with PyAV 19"
        return f"it asks for a {match[1].upper()} digest, which PyAV {av.__version__} cannot give; {advice}"
    return None


def _challenges(address: Address, trust: str | None, seconds: float) -> list[str]:
    parts = urlsplit(address.url)
    host, path = parts.netloc.rpartition("@")[2], parts.path + (f"?{parts.query}" if parts.query else "")
    request = f"GET {path or '/'} HTTP/1.1\r\nHost: {host}"
    if address.format == "rtsp":
        request = f"DESCRIBE {parts.scheme}://{host}{path} RTSP/1.0\r\nCSeq: 1"
    with ExitStack() as opened:
        connection = opened.enter_context(socket.create_connection(address.server, seconds))
        if address.is_encrypted:
            connection = opened.enter_context(trusting(trust).wrap_socket(connection, server_hostname=parts.hostname))
        connection.sendall(f"{request}\r\n\r\n".encode())
        answer = opened.enter_context(connection.makefile("rb"))
        answer.readline(1024)  # the status
        return http.client.parse_headers(answer).get_all("WWW-Authenticate", [])
