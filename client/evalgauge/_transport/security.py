"""How a client proves who it is, and checks whom it talks to."""

import ipaddress
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from evalgauge.errors import Advice, InvalidInput

if TYPE_CHECKING:
    import grpc

_Pem: TypeAlias = str | os.PathLike[str] | bytes | None
_HOST = re.compile(r"(?:dns:///)?(?:\[(?P<ipv6>[0-9a-f:]+)\]|(?P<name>[a-z0-9.]+))(?::\d+)?")


class Tls:
    """How to speak TLS. Files are read at once, so a pickled client works on a machine that lacks them."""

    def __init__(self, *, ca: _Pem = None, cert: _Pem = None, key: _Pem = None, server_name: str | None = None) -> None:
        """Each file is a path, or PEM bytes.

        Args:
            ca: The authority that signed the server's certificate. By default, the public ones.
            cert: This client's certificate, for a server that wants one.
            key: The key of `cert`.
            server_name: The name in the server's certificate, if it is not the host in the address.
        """
        if (cert is None) != (key is None):
            raise InvalidInput("tls: give both cert and key, or neither")
        self._ca, self._cert, self._key = _read("ca", ca), _read("cert", cert), _read("key", key)
        self._server_name = server_name

    def __repr__(self) -> str:
        return f"<evalgauge.Tls{' with a client certificate' if self._cert else ''}>"


class Security:
    """A client's token and TLS settings."""

    def __init__(
        self, addresses: Sequence[str], token: str | None, tls: bool | Tls, allow_cleartext_token: bool
    ) -> None:
        if not isinstance(tls, bool | Tls):
            raise InvalidInput(f"tls: expected True, False or an evalgauge.Tls, got a {type(tls).__name__}")
        self._tls = Tls() if tls is True else tls or None
        token = os.environ.get("EVALGAUGE_TOKEN", "") if token is None else token
        if not isinstance(token, str) or not re.fullmatch(r"[!-~]*", token := token.strip()):
            raise InvalidInput("token: expected ASCII text with no spaces")
        self.metadata = (("authorization", f"Bearer {token}"),) if token else None
        is_allowed = allow_cleartext_token or os.environ.get("EVALGAUGE_ALLOW_CLEARTEXT_TOKEN") in ("1", "true")
        remote = [address for address in addresses if not _is_this_machine(address)]
        if token and remote and not (self._tls or is_allowed):
            cause = f"The token would go to {remote[0]} in the clear"
            advice = Advice("use_tls", "add tls=True or, if the network is trusted, allow_cleartext_token=True.")
            raise InvalidInput(f"{cause}; {advice.text}", reason="cleartext_token", cause=cause, advice=advice)

    def open_channel(self, address: str, options: list[tuple[str, int | str]]) -> "grpc.Channel":
        import grpc  # Imported late, because `Tls` is imported with the package.

        if _is_this_machine(address):
            # gRPC would take even these calls, and their token, through a proxy that the environment names.
            options = [*options, ("grpc.enable_http_proxy", 0)]
        if (tls := self._tls) is None:
            return grpc.insecure_channel(address, options)
        if tls._server_name:
            options = [*options, ("grpc.ssl_target_name_override", tls._server_name)]
        return grpc.secure_channel(address, grpc.ssl_channel_credentials(tls._ca, tls._key, tls._cert), options)


def _read(name: str, source: _Pem) -> bytes | None:
    if source is None:
        return None
    if isinstance(source, str) and "-----BEGIN" in source:
        raise InvalidInput(f"tls: {name} is a path, or PEM as bytes; encode the text")
    try:
        pem = source if isinstance(source, bytes) else Path(source).expanduser().read_bytes()
    except OSError as error:
        raise InvalidInput(f"tls: cannot read {name}: {error}") from None
    if b"-----BEGIN" not in pem:
        raise InvalidInput(f"tls: {name} is not in PEM format")
    return pem


def _is_this_machine(address: str) -> bool:
    """Judges an address by its text alone, since a name may resolve to another host tomorrow."""
    found = _HOST.fullmatch(address.lower())
    host = (found["ipv6"] or found["name"]) if found else ""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
