"""What the results of analyses and searches share."""

from typing import Any

from evalgauge._results.drawable import Drawable
from evalgauge._results.report import plain_data


class Result(Drawable):
    """A dataclass that prints as text and draws itself."""

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON."""
        plain: dict[str, Any] = plain_data(self)
        return plain


def plain_value(value: Any) -> Any:
    """A caller's setting as a number or text."""
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    return value if value is None or isinstance(value, str | int | float) else str(value)
