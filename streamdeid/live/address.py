"""Where a stream comes from or goes to, with its secrets kept apart from what may be shown."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, urlsplit

from streamdeid.errors import StreamdeidError

_DEMUXERS = {"rtsp": "rtsp", "rtsps": "rtsp", "http": "mpjpeg", "https": "mpjpeg"}
_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
_VARIABLE = re.compile(r"\$\{(\w+)\}")
# Mistyped addresses too: taken for a path, one would put its password into an error or a folder's name.
_ADDRESS = re.compile(r"[a-z][a-z\d+]*://|(rtsps?|https?)[:/]/|[^/\\:]+:[^/\\]*@[\w.-]+[:/]|\$\{\w+\}$", re.IGNORECASE)
_DEVICE = re.compile(r"[0-9]{1,3}|/dev/(video\d+|v4l/.+)")
_HOST = re.compile(r"([\w.-]+|\[[\da-fA-F:]+\])(?::([0-9]{1,5}))?")
_LONGEST_RTSP_LOGIN = 127  # FFmpeg cuts off the rest, and the right password would be called wrong


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)  # for FFmpeg alone
    format: str  # FFmpeg's name
    shown: str

    def __str__(self) -> str:
        return self.shown

    @property
    def is_encrypted(self) -> bool:
        return self.url.startswith(("rtsps://", "https://"))

    @property
    def server(self) -> tuple[str, int]:
        """The host and port."""
        parts = urlsplit(self.url)
        return parts.hostname or "", parts.port or _PORTS[parts.scheme]

    @property
    def login(self) -> str:
        """USER:PASSWORD, or nothing."""
        return urlsplit(self.url).netloc.rpartition("@")[0]


def without_passwords(text: str) -> str:
    return re.sub(r"://\S*@", "://", text)


def is_address(text: str | Path | None) -> bool:
    return bool(text and _ADDRESS.match(str(text).strip())) and not os.path.exists(str(text))  # noqa: PTH110


def is_camera(text: str | Path) -> bool:
    name = str(text).strip()
    if name.startswith("/dev/"):
        return bool(_DEVICE.fullmatch(name)) or (Path(name).is_symlink() and is_camera(os.path.realpath(name)))
    return is_address(text) or (bool(_DEVICE.fullmatch(name)) and not Path(text).exists())


def is_cameras_file(text: str | Path) -> bool:
    return not is_address(text) and str(text).lower().endswith(".toml")


def is_live(inputs: Sequence[str | Path], output: str | Path | None) -> bool:
    return is_address(output) or any(is_camera(source) or is_cameras_file(source) for source in inputs)


def parse_address(text: str, role: str) -> Address:
    """`role` names the address in errors, which never quote it."""
    text = text.strip()
    is_secret = bool(_VARIABLE.fullmatch(text))
    if is_secret:
        text = _variable(text[2:-1])
    if numbered := re.fullmatch(r"(?:/dev/video)?([0-9]{1,3})", text):
        return _local_camera(int(numbered[1]))
    if text.startswith("/dev/"):
        return Address(text, "v4l2", text)

    scheme, _, rest = text.partition("://")
    if (scheme := scheme.lower()) not in _DEMUXERS:
        raise StreamdeidError(f"{role} should start with rtsp://, or with http:// for a Motion JPEG camera")
    authority, slash, path = rest.partition("/")
    if "@" in path:  # there is no telling where the password ends, and a guess would send it to the wrong host
        raise StreamdeidError(f"{role} has an @ after a /; write a / in a password as %2F, and an @ in a path as %40")
    login, at, host = authority.rpartition("@")
    host, mark, query = host.partition("?")
    match = _HOST.fullmatch(host := _expand(host))
    if not match or not _is_host(match[1]) or not 0 < int(match[2] or 1) < 2**16:
        raise StreamdeidError(f"{role} should look like USER:PASSWORD@HOST:PORT/PATH after {scheme}://")
    path = mark + query + slash + path
    if not path.isprintable():
        raise StreamdeidError(f"{role} holds a line break or another control character")
    login = _expand(login, escape=True)
    if _DEMUXERS[scheme] == "rtsp" and len(login) > _LONGEST_RTSP_LOGIN:
        limit = f"{_LONGEST_RTSP_LOGIN} characters, of which a symbol takes three"
        raise StreamdeidError(f"{role} has a user name and password over the limit of {limit}")
    url = f"{scheme}://{login}{at}{host}{_expand(path).replace(' ', '%20')}"
    # Some cameras take the password in the path or the query, as in /user=admin&password=secret.
    return Address(url, _DEMUXERS[scheme], host + ("" if is_secret else re.split("[?=&;#]", path)[0]))


def _local_camera(number: int) -> Address:
    if sys.platform == "darwin":
        return Address(f"{number}:none", "avfoundation", f"camera {number}")
    if sys.platform == "win32":
        return Address(str(number), "dshow", f"camera {number}")
    return Address(f"/dev/video{number}", "v4l2", f"/dev/video{number}")


def _expand(text: str, *, escape: bool = False) -> str:
    """A variable's value is taken as it is. What is typed may be percent-encoded already."""
    parts = _VARIABLE.split(text)
    if escape:
        parts[::2] = [quote(typed, safe=":%", errors="surrogateescape") for typed in parts[::2]]
    parts[1::2] = [quote(_variable(name), safe=":", errors="surrogateescape") for name in parts[1::2]]
    return "".join(parts)


def _is_host(text: str) -> bool:
    try:
        return bool(urlsplit(f"//{text}").hostname)
    except ValueError:  # brackets round something that is no IPv6 address
        return False


def _variable(name: str) -> str:
    if not (value := os.environ.get(name, "").strip("\r\n")):  # an environment file saved on Windows leaves a CR
        raise StreamdeidError(f"the environment variable {name} is not set")
    return value
