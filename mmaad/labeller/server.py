"""Serve the page on loopback, to that page alone.

It is not built on viser, whose server accepts a connection from any site's page and has no hook to refuse one.
"""

import json
import os
import re
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path
from typing import Any

from mmaad.errors import InputError
from mmaad.labeller.answers import ConflictError, Point
from mmaad.labeller.session import Session

_PAGE = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    **{f"/{name}.js": (f"{name}.js", "text/javascript") for name in ("page", "viewer", "shaders")},
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")  # any port, since a tunnel may change it
_MOST_BYTES = 10_000


def _point(pair: Any) -> Point:
    file, row = map(int, pair)
    return file, row


class _Handler(BaseHTTPRequestHandler):
    server: "Server"
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""

    def _send(self, status: HTTPStatus, body: bytes | dict[str, Any], kind: str = "application/octet-stream") -> None:
        if isinstance(body, dict):
            body, kind = json.dumps(body).encode(), "application/json"
        self.send_response(status)
        closing = {} if status == HTTPStatus.OK else {"Connection": "close"}  # the request's body may be unread
        for name, value in {**_HEADERS, **closing, "Content-Type": kind, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _is_own_page(self) -> bool:
        """The host's name guards against DNS rebinding, and the other two against another site's requests."""
        host = self.headers.get("Host", "")
        return (
            _LOOPBACK.fullmatch(host) is not None
            and self.headers.get("Origin", f"http://{host}") == f"http://{host}"
            and self.headers.get("Sec-Fetch-Site", "none") in ("same-origin", "none")
        )

    def _get(self) -> tuple[Any, ...] | None:
        session = self.server.session
        if self.path in _PAGE:
            name, kind = _PAGE[self.path]
            return files("mmaad.labeller").joinpath("page").joinpath(name).read_bytes(), f"{kind}; charset=utf-8"
        match self.path.split("/")[1:]:
            case ["state"]:
                return (session.state(),)
            case ["surroundings", *point]:
                return (session.surroundings(_point(point)),)
            case ["prediction", *point]:
                return (session.prediction(_point(point)),)
        return None

    def _post(self) -> tuple[Any, ...] | None:
        session, size = self.server.session, int(self.headers.get("Content-Length", 0))
        if self.headers.get_content_type() != "application/json" or not 0 < size <= _MOST_BYTES:
            raise InputError(f"a request must be JSON of up to {_MOST_BYTES:,} bytes")
        match self.path, json.loads(self.rfile.read(size)):
            case "/answer", {"id": point, "was": was, "answer": answer, **rest}:
                session.answer(_point(point), was, answer, _point(rest["from"]) if "from" in rest else None)
            case "/class", {"name": str(name), "code": int(code)}:
                session.answers.rename(code, name)
            case "/class", {"name": str(name)} if name.strip():
                session.answers.add_classes([name])
            case "/finish", _:
                threading.Timer(0.2, self.server.shutdown).start()
                return ({"commands": self.server.commands},)
            case _:
                return None
        return (session.state(),)

    def _handle(self) -> None:
        if not self._is_own_page():
            return self._send(
                HTTPStatus.FORBIDDEN, {"error": "only mmaad's own page may connect; open the printed address"}
            )
        try:
            reply = self._get() if self.command == "GET" else self._post()
        except ConflictError as error:
            return self._send(HTTPStatus.CONFLICT, {"error": str(error)})
        except (ValueError, TypeError, OSError) as error:
            status = HTTPStatus.INSUFFICIENT_STORAGE if isinstance(error, OSError) else HTTPStatus.BAD_REQUEST
            return self._send(status, {"error": str(error)})
        self._send(HTTPStatus.OK, *reply) if reply else self._send(HTTPStatus.NOT_FOUND, {"error": "no such request"})

    do_GET = do_POST = _handle


class Server(ThreadingHTTPServer):
    session: Session
    commands: list[str]  # what to run next
    allow_reuse_address = os.name != "nt"  # where it would let two servers share a port

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """Loopback is open to every account of a shared machine. Linux says whose socket is connecting."""
        if not (table := Path("/proc/net/tcp")).exists():
            return True
        ends = [f"{port:04X}" for port in (client_address[1], self.server_port)]
        rows = (line.split() for line in table.read_text().splitlines()[1:])
        return all(int(row[7]) in (0, os.getuid()) for row in rows if [row[1][-4:], row[2][-4:]] == ends)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], ConnectionError):  # a page that was closed or reloaded
            super().handle_error(request, client_address)
