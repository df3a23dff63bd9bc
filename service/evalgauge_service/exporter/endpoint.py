"""The HTTP endpoint that Prometheus scrapes, and that answers health probes."""

import gzip
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple

_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_LONGEST_CONNECTION_SECONDS = 60


class Site(NamedTuple):
    """What the endpoint serves, and to whom."""

    text: Callable[[], bytes]
    is_ready: Callable[[], bool]
    # Whether a request with this Authorization header may have the text.
    status_for: Callable[[str], HTTPStatus]
    tls: ssl.SSLContext | None


class _Handler(BaseHTTPRequestHandler):
    server: "_Server"
    timeout = 10

    def handle(self) -> None:
        # The timeout is for each read, and would never end a trickle.
        timer = threading.Timer(_LONGEST_CONNECTION_SECONDS, self._hang_up)
        timer.daemon = True
        timer.start()
        try:
            super().handle()
        finally:
            timer.cancel()

    def do_GET(self) -> None:
        path, site = self.path.partition("?")[0], self.server.site
        if path in ("/livez", "/readyz"):
            status = HTTPStatus.OK if path == "/livez" or site.is_ready() else HTTPStatus.SERVICE_UNAVAILABLE
        elif path not in ("/", "/metrics"):
            status = HTTPStatus.NOT_FOUND
        elif site.tls and site.tls.verify_mode != ssl.CERT_NONE and not self.connection.getpeercert():
            status = HTTPStatus.FORBIDDEN
        elif (status := site.status_for(self.headers.get("Authorization", ""))) == HTTPStatus.OK:
            self._send(status, site.text())
            return
        self._send(status, f"{status.phrase}\n".encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _send(self, status: HTTPStatus, body: bytes) -> None:
        self.send_response(status)
        if status == HTTPStatus.UNAUTHORIZED:
            self.send_header("WWW-Authenticate", "Bearer")
        if "gzip" in self.headers.get("Accept-Encoding", ""):
            body = gzip.compress(body, compresslevel=1)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Type", _CONTENT_TYPE)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _hang_up(self) -> None:
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(self, host: str, port: int, site: Site) -> None:
        self.site = site
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)
        if site.tls:
            # The handshake is left to each connection's own thread, so that a silent one holds up no other.
            self.socket = site.tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Logs nothing, since scrapers often hang up."""


class Endpoint:
    """An HTTP server that sends text which is ready. prometheus-client's would render every sample on each scrape."""

    def __init__(self, host: str, port: int, site: Site) -> None:
        """Binds the address, and raises OSError if it cannot."""
        self._server = _Server(host, port, site)
        self.port = self._server.server_address[1]
        self._thread = threading.Thread(
            target=self._server.serve_forever, args=(0.1,), name="evalgauge-http", daemon=True
        )

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        if self._thread.is_alive():
            self._server.shutdown()
        self._server.server_close()
