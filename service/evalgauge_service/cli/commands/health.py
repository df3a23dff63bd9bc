"""`evalgauge health`."""

from contextlib import closing
from typing import TYPE_CHECKING

import click

from ..options.common import PORT, setting

if TYPE_CHECKING:
    from http.client import HTTPConnection

_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_TIMEOUT = 4


@click.command()
@setting("--host", default="127.0.0.1")
@setting("--metrics-port", default=9464, type=PORT, help="It answers probes, with no token or certificate.")
def health(host: str, metrics_port: int) -> None:
    """Exits with 0 if the service is ready for calls."""
    import ssl
    from http import HTTPStatus
    from http.client import HTTPConnection, HTTPException, HTTPSConnection

    host = _LOOPBACK_FOR.get(host.strip("[]"), host.strip("[]"))
    # Nothing secret is sent, and the certificate is seldom made out to this address.
    unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE
    try:
        try:
            status = _readiness(HTTPConnection(host, metrics_port, timeout=_TIMEOUT))
        except (ConnectionResetError, HTTPException):
            status = _readiness(HTTPSConnection(host, metrics_port, timeout=_TIMEOUT, context=unverified))
    except (OSError, HTTPException) as error:
        raise click.ClickException(f"no answer from {host} on port {metrics_port}: {error}") from None
    if status != HTTPStatus.OK:
        raise click.ClickException("the service is not ready: its store is away, or it is stopping")
    click.echo("serving")


def _readiness(connection: "HTTPConnection") -> int:
    with closing(connection):
        connection.request("GET", "/readyz")
        return connection.getresponse().status
