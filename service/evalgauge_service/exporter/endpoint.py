"""The HTTP endpoint that Prometheus scrapes."""

import gzip
import socket
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class Endpoint:
    """prometheus-client's own server renders every sample on each scrape; this one sends text that is ready."""

    def __init__(self, host: str, port: int, text: Callable[[], bytes]) -> None:
        """Binds the address, and raises OSError if it cannot."""

        class Handler(BaseHTTPRequestHandler):
            timeout = 30

            def do_GET(self) -> None:
                if self.path.partition("?")[0] not in ("/", "/metrics"):
                    self.send_error(HTTPStatus.NOT_FOUND)
                    return
                body = text()
                self.send_response(HTTPStatus.OK)
                if "gzip" in self.headers.get("Accept-Encoding", ""):
                    body = gzip.compress(body, compresslevel=1)
                    self.send_header("Content-Encoding", "gzip")
                self.send_header("Content-Type", _CONTENT_TYPE)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: Any) -> None:
                pass

        class Server(ThreadingHTTPServer):
            address_family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]

            def handle_error(self, request: Any, client_address: Any) -> None:
                """A scraper that hangs up is no news."""

        self._server = Server((host, port), Handler)
        self.port = self._server.server_port
        self._thread = threading.Thread(
            target=self._server.serve_forever, args=(0.1,), name="evalgauge-http", daemon=True
        )

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        if self._thread.is_alive():
            self._server.shutdown()
        self._server.server_close()
