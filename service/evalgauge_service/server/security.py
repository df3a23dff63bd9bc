"""From the options of `evalgauge serve` to who may connect."""

import ipaddress
import socket
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path

import structlog

from evalgauge import errors

from ..api.access import Access
from .errors import StartupError
from .tls import ServerTls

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
        try:
            return HTTPStatus.OK if self.access.grant_for(authorization).reads_everything else HTTPStatus.FORBIDDEN
        except errors.Unauthenticated:
            return HTTPStatus.UNAUTHORIZED


def one_address(host: str) -> str:
    """With a name, gRPC is content to bind any one of its addresses."""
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
