"""Turns the options of `evalgauge serve` into an address, tokens and TLS, and refuses an unsafe mix of them."""

import ipaddress
import socket
import ssl
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import NoReturn

import grpc
import structlog

from evalgauge import errors

from ..api.access import Access
from .errors import StartupError

_log = structlog.get_logger()


@dataclass(frozen=True)
class SecuritySettings:
    host: str
    tokens: str | None = field(repr=False)
    tokens_file: Path | None
    tls_cert: Path | None
    tls_key: Path | None
    tls_client_ca: Path | None
    allow_unauthenticated: bool


class ServerTls:
    """The certificates of both ports."""

    def __init__(self, cert: Path, key: Path, client_ca: Path | None) -> None:
        """Raises ValueError for files that will not do, which gRPC would report as a port that cannot be bound."""
        self.is_mutual = client_ca is not None
        self.for_http = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            self.for_http.load_cert_chain(cert, key, password=_refuse_password)
        except OSError as error:
            raise ValueError(f"{cert} and {key} are not a PEM certificate and its key: {error}") from None
        if client_ca is not None:
            try:
                self.for_http.load_verify_locations(client_ca)
            except OSError as error:
                raise ValueError(f"{client_ca} is not a PEM certificate: {error}") from None
            # Health probes have no certificate. The endpoint wants one for everything else.
            self.for_http.verify_mode = ssl.CERT_OPTIONAL
        self.for_grpc = grpc.ssl_server_credentials(
            [(key.read_bytes(), cert.read_bytes())],
            root_certificates=client_ca.read_bytes() if client_ca else None,
            require_client_auth=self.is_mutual,
        )


def _refuse_password() -> NoReturn:
    raise ValueError("the TLS key is encrypted; `openssl pkey` writes it without its password")


class Security:
    def __init__(self, settings: SecuritySettings) -> None:
        self.host = one_address(settings.host)
        try:
            self.access, self.tls = _access(settings), _tls(settings)
        except ValueError as error:
            raise StartupError(str(error)) from None
        if ipaddress.ip_address(self.host).is_loopback:
            return
        if not (self.access.has_tokens or (self.tls and self.tls.is_mutual)):
            if not settings.allow_unauthenticated:
                raise StartupError(
                    f"--host {settings.host} would let other machines read, write and delete every model. Give "
                    "--tokens-file, EVALGAUGE_TOKENS or --tls-client-ca; or, if the network is trusted, "
                    "--allow-unauthenticated"
                )
            _log.warning("anyone who can reach this address may read, write and delete every model")
        elif not self.tls:
            _log.warning("tokens cross the network in the clear, unless a proxy adds TLS")

    def scrape_status(self, authorization: str) -> HTTPStatus:
        """Returns the HTTP status for a scrape. The gauges show every model, so its token must read them all."""
        try:
            return HTTPStatus.OK if self.access.grant_for(authorization).reads_everything else HTTPStatus.FORBIDDEN
        except errors.Unauthenticated:
            return HTTPStatus.UNAUTHORIZED


def one_address(host: str) -> str:
    """Resolves a host to a single address. Given a name, gRPC would be content to bind any one of its addresses."""
    try:
        found = socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise StartupError(f"--host {host!r} is no address: {error}") from None
    return str(min(found)[4][0])


def _access(settings: SecuritySettings) -> Access:
    sources = [] if settings.tokens is None else [("EVALGAUGE_TOKENS", settings.tokens)]
    if settings.tokens_file:
        try:
            sources.append((str(settings.tokens_file), settings.tokens_file.read_text("utf-8-sig")))
        except UnicodeDecodeError:
            raise ValueError(f"{settings.tokens_file} is not UTF-8 text") from None
    return Access(*sources)


def _tls(settings: SecuritySettings) -> ServerTls | None:
    if settings.tls_cert and settings.tls_key:
        return ServerTls(settings.tls_cert, settings.tls_key, settings.tls_client_ca)
    if settings.tls_cert or settings.tls_key or settings.tls_client_ca:
        raise ValueError("TLS needs both --tls-cert and --tls-key")
    return None
