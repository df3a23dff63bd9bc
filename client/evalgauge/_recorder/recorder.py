"""The recorder that applications hold, and its life across forks and exits."""

import atexit
import math
import os
import sys
import threading
import uuid
import weakref
from collections.abc import Mapping
from time import monotonic
from time import time as now
from typing import Any, Self

from evalgauge._recorder.buffer import Buffer, Counts
from evalgauge._recorder.entries import (
    EXTRA_COLUMNS,
    SCALARS,
    extra_slots,
    frozen,
    frozen_items,
    frozen_pairs,
    width_of,
)
from evalgauge._recorder.log import Log
from evalgauge._recorder.sender import Sender
from evalgauge._transport.interface import Transport, in_thread
from evalgauge.columns import Data
from evalgauge.data.times import Moment

_WAIT_SECONDS = 10.0
_NOT_GIVEN: Any = object()


class Recorder:
    """Takes rows on a request path and sends them from a background thread. Get one from `client.recorder`."""

    def __init__(self, transport: Transport, model: str, version: str, max_rows: int, interval: float) -> None:
        self._transport = transport
        self._model = model
        self._version = version
        self._max_rows = max_rows
        self._interval = interval
        self._start_empty()
        _recorders.add(weakref.ref(self, _recorders.discard))

    def add(
        self,
        /,
        *unnamed: object,
        id: Any = None,
        label: Any = None,
        prediction: Any = _NOT_GIVEN,
        score: Any = None,
        confidences: Any = None,
        weight: Any = None,
        group: Any = None,
        slices: Mapping[str, Any] | None = None,
        time: Moment | None = None,
        **other_columns: object,
    ) -> None:
        """Adds one row, and returns at once. It never raises: a row that is lost is counted and logged.

        The keywords are one row's values for the columns of `Client.record`. `time` is by default now.
        For a model that gave no answer, pass `prediction=math.nan`. None does too, unless the row has both an id and
        a label: it is then a late label.
        """
        try:
            extras = _extras("add", unnamed, other_columns) if unnamed or other_columns else None
            if group is not None and id is None:
                raise ValueError("an item without an id could be parted from its group; use add_group")
            if prediction is _NOT_GIVEN:
                prediction = None
            elif prediction is None and score is None and group is None and (id is None or label is None):
                prediction = math.nan
            slots = 1
            # Field by field, because a loop would cost more than the rest of the call.
            if type(score) not in SCALARS:
                slots += extra_slots(score := frozen(score))
            if type(label) not in SCALARS:
                slots += extra_slots(label := frozen(label))
            if prediction is not None and type(prediction) not in SCALARS:
                slots += extra_slots(prediction := frozen(prediction))
            if confidences is not None and type(confidences) not in SCALARS:
                slots += extra_slots(confidences := frozen(confidences))
            if type(id) not in SCALARS:
                id = frozen(id)
            if weight is not None and type(weight) not in SCALARS:
                weight = frozen(weight)
            if group is not None and type(group) not in SCALARS:
                group = frozen(group)
            if time is not None:
                time = frozen(time)
            sliced = None if slices is None else frozen_pairs(slices)
            entry = (id, label, prediction, score, confidences, weight, group, extras, sliced, time, now(), None)
            self._buffer.put(entry, 1, slots)
        except Exception as error:
            self._buffer.reject(1, str(error))

    def add_group(
        self,
        /,
        *unnamed: object,
        group: Any = None,
        ids: Data = None,
        labels: Data = None,
        scores: Data = None,
        weight: Any = None,
        slices: Mapping[str, Any] | None = None,
        time: Moment | None = None,
        **other_columns: object,
    ) -> None:
        """Adds a whole ranking request, whose items are sent or dropped together. Like `add`, it never raises.

        `ids`, `labels` and `scores` have one entry per item. `group` names the request, for its labels to refer to.
        """
        rows = 1
        try:
            rows = max(1, *map(width_of, (ids, labels, scores)))
            extras = _extras("add_group", unnamed, other_columns) if unnamed or other_columns else None
            ids, labels, scores = map(frozen_items, ("ids", "labels", "scores"), (ids, labels, scores))
            if {len(items) for items in (ids, labels, scores) if items is not None} != {rows}:
                raise ValueError("ids, labels and scores must have the same length, of at least 1")
            if group is None and scores is not None:
                group = uuid.uuid4().hex
            weight, group, time = map(frozen, (weight, group, time))
            sliced = None if slices is None else frozen_pairs(slices)
            entry = (ids, labels, None, scores, None, weight, group, extras, sliced, time, now(), rows)
            self._buffer.put(entry, rows, rows)
        except Exception as error:
            self._buffer.reject(rows, str(error))

    @property
    def counts(self) -> Counts:
        """How many rows were `sent`, `dropped` and `rejected` in this process, and how many are `pending`."""
        return self._buffer.counts()

    def flush(self, timeout: float | None = _WAIT_SECONDS) -> bool:
        """Waits up to `timeout` seconds. True only if every row added so far is stored: none pending, none lost."""
        return self._buffer.flush(timeout)

    def close(self, timeout: float | None = _WAIT_SECONDS) -> bool:
        """Flushes, and answers as `flush` does. Rows that are still pending then, or are added later, are dropped."""
        self._buffer.close()
        arrived = self._buffer.flush(timeout)
        self._buffer.abandon()
        self._log.write(everything=True)
        return arrived

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await in_thread(self.close)

    def __repr__(self) -> str:
        return f"<evalgauge.Recorder {self._model!r} {self.counts}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Recorder, (self._transport, self._model, self._version, self._max_rows, self._interval)

    def _start_empty(self) -> None:
        self._log = Log(self._model)
        self._buffer = Buffer(self._max_rows, self._log, self._start_sender)

    def _start_sender(self) -> None:
        sender = Sender(self._transport, self._model, self._version, self._buffer, self._log)
        threading.Thread(target=sender.run, args=[self._interval], name="evalgauge-recorder", daemon=True).start()
        _close_at_exit()


def close_recorders(transport: Transport | None = None) -> None:
    """Closes the recorders of one client, or else all of them, within one shared wait."""
    deadline = monotonic() + _WAIT_SECONDS
    recorders = [each for each in _living() if transport is None or each._transport is transport]
    for recorder in recorders:
        recorder._buffer.close()
    for recorder in recorders:
        recorder.close(max(0, deadline - monotonic()))


def _extras(method: str, unnamed: tuple[object, ...], keywords: Mapping[str, object]) -> tuple[Any, ...]:
    """Returns an entry's `EXTRAS` from the arguments that `method` does not name. Each must be a column's keyword."""
    unknown = [keyword for keyword in keywords if keyword not in EXTRA_COLUMNS]
    if unnamed or unknown:
        known = ", ".join([*getattr(Recorder, method).__kwdefaults__, *EXTRA_COLUMNS])
        raise TypeError(f"{method} takes only the keywords {known}; got {', '.join(unknown) or 'a value without one'}")
    return frozen_pairs({EXTRA_COLUMNS[keyword]: value for keyword, value in keywords.items() if value is not None})


# Not a WeakSet, which cannot be iterated while another thread adds to it. Copying a plain set is atomic.
_recorders: set[weakref.ref[Recorder]] = set()


def _living() -> list[Recorder]:
    return [recorder for reference in _recorders.copy() if (recorder := reference())]


def _close_at_exit() -> None:
    # Exit handlers run last to first, so this one comes before the clean-up of a local service.
    atexit.unregister(close_recorders)
    atexit.register(close_recorders)
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing and multiprocessing.parent_process():  # Such a process ends without running them.
        multiprocessing.util.Finalize(None, close_recorders, exitpriority=0)


def _leave_rows_to_the_parent() -> None:
    """Empties every recorder in a forked child, so that the rows added before the fork are sent only once."""
    for recorder in _living():
        was_closed = recorder._buffer.is_closed
        recorder._start_empty()
        if was_closed:
            recorder._buffer.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_rows_to_the_parent)
