"""Bearer tokens, and what each may do."""

import hashlib
import hmac
import re
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple
from urllib.parse import unquote

from google.protobuf.message import Message

from evalgauge import errors

from ..core.errors import Advice, Fault, quote
from .errors import error_of

ROLES = ("read", "write", "admin")
REFLECTION = "ServerReflectionInfo"
_SHORTEST_TOKEN = 16
_TOKEN = re.compile(rf"[A-Za-z0-9._~+/=-]{{{_SHORTEST_TOKEN},}}")


class Rule(NamedTuple):
    roles: tuple[str, ...]
    model_field: str | None


_READERS, _WRITERS = ("read", "admin"), ("write", "admin")
# No token may make a call that is not listed here.
RULES = {
    "Evaluate": Rule(ROLES, None),
    "EvaluateStream": Rule(ROLES, None),
    "Register": Rule(_WRITERS, "model"),
    "Record": Rule(_WRITERS, "model"),
    "RecordStream": Rule(_WRITERS, "piece.model"),
    "FindImports": Rule(_WRITERS, "model"),
    "ListImportBatches": Rule(_WRITERS, "model"),
    "SetReference": Rule(_WRITERS, "model"),
    "SetReferenceStream": Rule(_WRITERS, "piece.model"),
    "Query": Rule(_READERS, "selection.model"),
    "History": Rule(_READERS, "selection.model"),
    "GetModel": Rule(ROLES, "model"),
    "ListModels": Rule(_READERS, None),
    "DeleteModel": Rule(("admin",), "model"),
    "Compare": Rule(ROLES, None),
    "CompareStream": Rule(ROLES, None),
    "FindCeiling": Rule(ROLES, None),
    "FindCeilingStream": Rule(ROLES, None),
    "Blend": Rule(ROLES, None),
    "BlendStream": Rule(ROLES, None),
    "Diagnose": Rule(ROLES, None),
    "DiagnoseStream": Rule(ROLES, None),
    "CompareVersions": Rule(_READERS, "selection.model"),
    REFLECTION: Rule(ROLES, None),
}


class Grant(NamedTuple):
    role: str | None  # None: the server has no tokens
    models: frozenset[str] | None = None  # None: all

    @property
    def reads_everything(self) -> bool:
        return self.models is None and self.role in (None, *_READERS)

    def check_method(self, method: str) -> None:
        if self.role is not None and not (method in RULES and self.role in RULES[method].roles):
            raise errors.PermissionDenied(f"a token with the role {self.role} may not call {method}")

    def check_model(self, method: str, message: Message) -> None:
        """`message` is the call's first. The answer is the same whether or not the model exists."""
        if self.models is not None and (field := RULES[method].model_field):
            model = attrgetter(field)(message)
            if model not in self.models:
                raise errors.PermissionDenied(f"this token is not for the model {quote(model)}")


class Access:
    def __init__(self, *sources: tuple[str, str]) -> None:
        """Each source is its name and its text. With none, anyone may do anything.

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
        """From the header of that name, in gRPC or HTTP."""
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
    """Digests are all of one length, so comparing them does not give away a token's."""
    return hashlib.sha256(token.encode(errors="replace")).digest()
