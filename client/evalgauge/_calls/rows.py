"""The calls that store rows."""

import os
import random
import time
from collections.abc import Mapping
from typing import Unpack

from evalgauge._calls.fields import on_invalid_choice, selection_message
from evalgauge._calls.request import Call, Request
from evalgauge._calls.signatures import takes_columns
from evalgauge._results.models import Receipt, receipt_from
from evalgauge.columns import ColumnArguments, Data, OnInvalid
from evalgauge.data._arguments import optional_name, required_name
from evalgauge.data.batch import make_batch
from evalgauge.data.times import Moment, Span
from evalgauge.errors import Error, InvalidInput
from evalgauge.v1 import service_pb2

# The system's own random bytes would cost each call a release of the GIL. No `random.seed` reaches this generator.
_random = random.Random()


@takes_columns(is_recorded=True)
def record(
    model: str,
    *,
    version: str | None = None,
    ids: Data = None,
    labels: Data = None,
    slices: Mapping[str, Data] | Data = None,
    times: Data | Moment = None,
    batch_id: str | None = None,
    on_invalid: OnInvalid | None = None,
    **columns: Unpack[ColumnArguments],
) -> Call[Receipt]:
    """Adds a batch to a registered model. When this returns, the batch is on disk.

    Args:
        {columns}
        batch_id: A batch that is sent again under the same id counts once. Default: a new id, which is also on
            the receipt and on any error as `.batch_id`.
    """
    batch_id = optional_name("batch_id", batch_id) or _new_batch_id()
    request = service_pb2.RecordRequest(
        model=required_name("model", model),
        version=optional_name("version", version),
        batch_id=batch_id,
        on_invalid=on_invalid_choice(on_invalid),
    )
    batch = make_batch(labels=labels, **columns, ids=ids, slices=slices, times=times)
    try:
        response = yield Request("Record", request, batch)
    except Error as error:
        error.batch_id = batch_id
        raise
    return receipt_from(response, batch_id)


def _new_batch_id() -> str:
    """Returns a random id that starts with the time.

    Rising ids go to one end of the store's index, so a commit writes fewer pages. Forked workers draw the same
    random bits, so the process id is mixed in.
    """
    return f"{time.time_ns():016x}{_random.getrandbits(64) ^ os.getpid():016x}"


@takes_columns(without=["slices"])
def set_reference(
    model: str,
    *,
    version: str | None = None,
    labels: Data = None,
    window: Span | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
    from_version: str | None = None,
    **columns: Unpack[ColumnArguments],
) -> Call[int]:
    """Sets what `report.drift` compares with and what calibrates `report.estimated`. Returns its number of rows.

    Give columns as in `evaluate`, or a range of recorded rows as in `query`. It replaces the earlier reference.

    Args:
        version: The version that it serves. Default: every version that has no reference of its own.
        from_version: The version whose recorded rows are taken. Default: `version`.
    """
    request = service_pb2.SetReferenceRequest(
        model=required_name("model", model), version=optional_name("version", version)
    )
    batch = make_batch(labels=labels, **columns)
    is_recorded = any(each is not None for each in (window, start, end, from_version))
    if is_recorded == bool(batch.columns):
        raise InvalidInput(
            "A reference is either columns, such as labels= and scores=, or recorded rows, "
            f"chosen by window=, start=, end= or from_version=. Got {'both' if is_recorded else 'neither'}."
        )
    if is_recorded:
        request.recorded.CopyFrom(
            selection_message(model, optional_name("from_version", from_version), window, start, end)
        )
    response = yield Request("SetReference", request, None if is_recorded else batch)
    return int(response.rows)
