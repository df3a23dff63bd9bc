"""The options that say how to reach a server."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .bundles import bundle
from .common import EXISTING_FILE, setting

if TYPE_CHECKING:
    from evalgauge import Client


@dataclass(frozen=True)
class Server:
    address: str
    token: str | None = field(repr=False)
    tls: bool
    tls_ca: Path | None
    tls_client_cert: Path | None
    tls_client_key: Path | None
    tls_server_name: str | None
    allow_cleartext_token: bool
    timeout: float | None

    def client(self) -> "Client":
        import evalgauge as eg

        tls: bool | eg.Tls = self.tls
        if self.tls_ca or self.tls_client_cert or self.tls_client_key or self.tls_server_name:
            tls = eg.Tls(
                ca=self.tls_ca, cert=self.tls_client_cert, key=self.tls_client_key, server_name=self.tls_server_name
            )
        return eg.Client(
            self.address,
            token=self.token,
            tls=tls,
            timeout=self.timeout,
            allow_cleartext_token=self.allow_cleartext_token,
        )


server_options = bundle(
    "server",
    Server,
    setting("--address", default="localhost:50051", help="The server's host and port."),
    setting("--token", help="Use the variable: other users can see a command line."),
    setting("--tls", is_flag=True, help="Speaks TLS. Any other --tls option implies it."),
    setting("--tls-ca", type=EXISTING_FILE, help="The authority that signed the server's certificate."),
    setting("--tls-client-cert", type=EXISTING_FILE, help="A certificate, for a server that wants one."),
    setting("--tls-client-key", type=EXISTING_FILE, help="Its key."),
    setting("--tls-server-name", help="The name in the server's certificate, if not the host's."),
    setting("--allow-cleartext-token", is_flag=True, help="Lets the token go to another machine without TLS."),
    setting("--timeout", type=float, metavar="SECONDS", help="For each call, retries included."),
)


def model_names(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    """Completes a model's name in the shell. It offers nothing if the server does not answer."""
    from evalgauge import Error

    server = replace(Server(**{each.name: context.params[each.name] for each in fields(Server)}), timeout=1)
    try:
        with server.client() as client:
            names = [model.name for model in client.list_models()]
    except Error:
        return []
    # The shell puts a completion on the command line as it is.
    return [name for name in names if name.startswith(start) and all(c.isalnum() or c in "-_./@+" for c in name)]
