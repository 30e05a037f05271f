"""The page's server. It shows real faces, so it listens on loopback only, and every address starts with a token."""

import json
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from streamdeid.corrections.track_file import LARGEST_BYTES
from streamdeid.errors import StreamdeidError
from streamdeid.review.session import Session

_FILES = {
    "": ("page.html", "text/html; charset=utf-8"),
    "page.css": ("page.css", "text/css; charset=utf-8"),
    "page.js": ("page.js", "text/javascript; charset=utf-8"),
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
Answer = tuple[bytes, str] | dict[str, Any] | None


class _Server(ThreadingHTTPServer):
    def __init__(self, session: Session, port: int) -> None:
        self.session, self.token = session, secrets.token_urlsafe(24)
        super().__init__(("127.0.0.1", port), _Handler)


@contextmanager
def serving(session: Session, port: int = 0) -> Iterator[str]:
    """Gives the page's address."""
    try:
        server = _Server(session, port)
    except (OSError, OverflowError) as error:
        raise StreamdeidError(f"cannot listen on port {port}: {error.args[-1]}") from None
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], name="review", daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{server.token}/"
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 60

    def do_GET(self) -> None:
        self._answer(self._get)

    def do_POST(self) -> None:
        self._answer(self._post)

    def log_message(self, format: str, *arguments: Any) -> None:
        """The lines would hold the token."""

    def _get(self, route: str) -> Answer:
        session = self.server.session
        if route in _FILES:
            name, kind = _FILES[route]
            return Path(__file__).with_name(name).read_bytes(), kind
        side, _, number = route.partition("/")
        if reader := {"original": session.original, "result": session.result}.get(side):
            return reader.jpeg(int(number)), "image/jpeg"
        return session.view() if route == "tracks" else session.rendering if route == "render" else None

    def _post(self, route: str) -> Answer:
        if not 0 <= (length := int(self.headers.get("Content-Length", 0))) <= LARGEST_BYTES:
            raise StreamdeidError("the tracks are over the limit for a track file")
        if not isinstance(content := json.loads(self.rfile.read(length)), dict):
            raise StreamdeidError("expected a JSON object")
        session = self.server.session
        return session.save(content) if route == "tracks" else session.ask_to_render() if route == "render" else None

    def _answer(self, respond: Callable[[str], Answer]) -> None:
        token, _, route = self.path.partition("?")[0].removeprefix("/").partition("/")
        # Any port, for an SSH tunnel. Any other name is a web site that has pointed itself at this machine.
        is_local = self.headers.get("Host", "").partition(":")[0] in ("127.0.0.1", "localhost")
        if not is_local or not secrets.compare_digest(token.encode(), self.server.token.encode()):
            return self._send(HTTPStatus.FORBIDDEN, {"error": "open the address that `streamdeid review` printed"})
        if self.path == f"/{token}":  # the page's own addresses are relative to the closing slash
            return self._send(HTTPStatus.FOUND, {}, Location=f"/{token}/")
        try:
            answer = respond(route)
        except (StreamdeidError, OSError, ValueError, RecursionError) as error:
            return self._send(HTTPStatus.BAD_REQUEST, {"error": str(error)})
        return self._send(HTTPStatus.OK if answer else HTTPStatus.NOT_FOUND, answer or {"error": "no such page"})

    def _send(self, status: HTTPStatus, answer: tuple[bytes, str] | dict[str, Any], **headers: str) -> None:
        body, kind = (json.dumps(answer).encode(), "application/json") if isinstance(answer, dict) else answer
        with suppress(ConnectionError):  # the page was closed
            self.send_response(status)
            for name, value in (_HEADERS | headers | {"Content-Type": kind, "Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
