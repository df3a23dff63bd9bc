"""Reads the server's bearer tokens, and checks each call against what its token allows."""

import hashlib
import hmac
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from google.protobuf.message import Message

from evalgauge import errors

from ..core.errors import Advice, Fault, quote
from .errors import error_of
from .methods import READERS, ROLES, RPCS, Method

_SHORTEST_TOKEN = 16
_TOKEN = re.compile(rf"[A-Za-z0-9._~+/=-]{{{_SHORTEST_TOKEN},}}")


class Grant(NamedTuple):
    """What one token allows."""

    role: str | None  # None if the server has no tokens
    models: frozenset[str] | None = None  # None for all models

    @property
    def reads_everything(self) -> bool:
        return self.models is None and self.role in (None, *READERS)

    def check_method(self, rpc: str) -> None:
        if self.role is not None and not (rpc in RPCS and self.role in RPCS[rpc].roles):
            raise errors.PermissionDenied(f"a token with the role {self.role} may not call {rpc}")

    def check_model(self, method: Method, request: Message) -> None:
        """Refuses a request for a model that the token does not cover, whether or not that model exists."""
        if self.models is not None and method.model_field:
            model = method.model_of(request)
            if model not in self.models:
                raise errors.PermissionDenied(f"this token is not for the model {quote(model)}")


class Access:
    """The tokens that a server accepts."""

    def __init__(self, *sources: tuple[str, str]) -> None:
        """Each source is a name for errors, and a text that lists tokens. With no source, anyone may do anything.

        Raises ValueError, whose message holds nothing of the text.
        """
        self._grants: dict[bytes, Grant] = {}
        for source, text in sources:
            known = len(self._grants)
            for line, entry in _entries(text):
                try:
                    self._add(entry)
                except ValueError as error:
                    raise ValueError(f"{source}, line {line}: {error}") from None
            if len(self._grants) == known:
                raise ValueError(f"{source} holds no token")

    @property
    def has_tokens(self) -> bool:
        return bool(self._grants)

    def grant_for(self, authorization: str) -> Grant:
        """Returns what the token in an Authorization header allows, or raises Unauthenticated."""
        if not self._grants:
            return Grant(None)
        scheme, _, token = authorization.strip().partition(" ")
        if scheme.lower() != "bearer":
            advice = Advice("send_token", 'use token= or EVALGAUGE_TOKEN, or send "authorization: Bearer TOKEN"')
            raise error_of(errors.Unauthenticated, Fault("token_required", "this server needs a token", advice))
        digest = _digest(token.strip())
        matches = [grant for known, grant in self._grants.items() if hmac.compare_digest(known, digest)]
        if not matches:
            raise errors.Unauthenticated("the token is not valid", reason="invalid_token")
        return matches[0]

    def _add(self, entry: str) -> None:
        role, *rest = entry.split(":")
        if role not in ROLES or not rest or not all(rest):
            raise ValueError(f"expected ROLE:TOKEN or ROLE:TOKEN:MODEL:MODEL..., where ROLE is {', '.join(ROLES)}")
        token, *models = rest
        if not _TOKEN.fullmatch(token):
            raise ValueError(
                f"a token has at least {_SHORTEST_TOKEN} characters, which are letters, digits or ._~+/=-. "
                "`openssl rand -hex 32` makes one"
            )
        if _digest(token) in self._grants:
            raise ValueError("the token is listed twice")
        self._grants[_digest(token)] = Grant(role, frozenset(map(unquote, models)) or None)


def _entries(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.splitlines(), 1):
        if not line.lstrip().startswith("#"):
            yield from ((number, entry) for entry in line.replace(",", " ").split())


def _digest(token: str) -> bytes:
    """Hashes a token to a fixed length, so that comparing it does not give away the token's length."""
    return hashlib.sha256(token.encode(errors="replace")).digest()
