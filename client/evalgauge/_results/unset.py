"""Reading a message's fields that may be unset."""

from datetime import UTC, datetime
from typing import Any


def optional_time(message: Any, field: str) -> datetime | None:
    return getattr(message, field).ToDatetime(UTC) if message.HasField(field) else None


def optional_number(message: Any, name: str) -> float | None:
    return getattr(message, name) if message.HasField(name) else None
