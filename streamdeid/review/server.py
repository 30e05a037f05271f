"""The page's server. It shows real faces, so it listens on loopback only, and every address starts with a token."""

import json
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from pydantic import ValidationError

from streamdeid.corrections.track_file import LARGEST_BYTES
from streamdeid.errors import StreamdeidError
from streamdeid.review import routes
from streamdeid.review.routes import Answer
from streamdeid.review.session import Session

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
# The audit's page carries its own styles and pictures, and needs no script.
_RECORD_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
}


class _Server(ThreadingHTTPServer):
    request_queue_size = 64  # the page asks for all its modules at once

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
        self._answer(lambda route: routes.get(self.server.session, route))

    def do_POST(self) -> None:
        self._answer(self._post)

    def log_message(self, format: str, *arguments: Any) -> None:
        """The lines would hold the token."""

    def _post(self, route: str) -> Answer:
        if not 0 <= (length := int(self.headers.get("Content-Length", 0))) <= LARGEST_BYTES:
            raise StreamdeidError("the tracks are over the limit for a track file")
        if not isinstance(content := json.loads(self.rfile.read(length)), dict):
            raise StreamdeidError("expected a JSON object")
        return routes.post(self.server.session, route, content)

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
        except ValidationError as error:
            return self._send(HTTPStatus.BAD_REQUEST, {"error": error.errors()[0]["msg"].removeprefix("Value error, ")})
        except (StreamdeidError, OSError, ValueError, OverflowError, RecursionError) as error:
            return self._send(HTTPStatus.BAD_REQUEST, {"error": str(error)})
        if not answer:
            return self._send(HTTPStatus.NOT_FOUND, {"error": "no such page"})
        return self._send(HTTPStatus.OK, answer, **_RECORD_HEADERS if route == routes.RECORD else {})

    def _send(self, status: HTTPStatus, answer: tuple[bytes, str] | dict[str, Any], **headers: str) -> None:
        body, kind = (json.dumps(answer).encode(), "application/json") if isinstance(answer, dict) else answer
        with suppress(ConnectionError):  # the page was closed
            self.send_response(status)
            for name, value in (_HEADERS | headers | {"Content-Type": kind, "Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
