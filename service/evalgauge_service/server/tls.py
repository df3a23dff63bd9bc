"""The certificates of both ports."""

import ssl
from pathlib import Path
from typing import NoReturn

import grpc


class ServerTls:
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
