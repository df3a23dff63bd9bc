"""One function for each method, from its request message to its response message.

A handler in `evaluation` or `analyses` takes the request and its decoded batch. One in `monitoring` needs the store,
and takes the request and a `StoreContext`. Handlers do not read a request's `batch` field, which may be unset.
"""

from typing import TYPE_CHECKING, NamedTuple

from evalgauge.columns import Batch

if TYPE_CHECKING:
    from ...monitor import Monitor


class StoreContext(NamedTuple):
    """What a handler that needs the store is given beside its request."""

    monitor: "Monitor"
    batch: Batch  # it has no columns if the request has no rows
    models: frozenset[str] | None  # the models that the caller may see; None for all
