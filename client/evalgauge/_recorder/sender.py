"""The background thread: it empties the buffer into `Record` calls."""

import time
import uuid
from typing import Any

from evalgauge import errors
from evalgauge._calls.request import Request
from evalgauge._recorder.buffer import BATCH_ENTRIES, Buffer
from evalgauge._recorder.entries import Entry, batch_from, by_shape, rows_in
from evalgauge._recorder.log import Log
from evalgauge._transport.interface import Transport
from evalgauge.columns import Batch
from evalgauge.v1 import service_pb2

_IDLE_SECONDS = 60.0
_RETRY_SECONDS = 0.5
_TRIES_AFTER_A_SERVER_FAULT = 5
_REFUSALS_IN_A_ROW = 64
# Any other batch would meet these errors too, so nothing is lost by retrying the same one until they pass.
_WORTH_WAITING = (
    errors.Unavailable,
    errors.DeadlineExceeded,
    errors.NotFound,
    errors.Unauthenticated,
    errors.PermissionDenied,
)
_REFUSALS = (errors.InvalidInput, errors.LimitExceeded)
_CLOCK_HINT = " Unless `time` is given, a row's time is read from this machine's clock: check that it is right."


class Sender:
    """Sends one recorder's entries, retries while the server is away, and counts what became of each row."""

    def __init__(self, transport: Transport, model: str, version: str, buffer: Buffer, log: Log) -> None:
        self._transport = transport
        self._model = model
        self._version = version
        self._buffer = buffer
        self._log = log

    def run(self, interval: float) -> None:
        """Sends until the recorder is closed or idle, so that a forgotten one leaves no thread behind."""
        busy_at = time.monotonic()
        while True:
            self._buffer.sleep(interval)
            if self._send_round():
                busy_at = time.monotonic()
            is_idle = self._buffer.is_closed or time.monotonic() - busy_at > _IDLE_SECONDS
            if is_idle and self._buffer.retire_sender():
                return

    def _send_round(self) -> bool:
        entries, mark = self._buffer.take()
        for start in range(0, len(entries), BATCH_ENTRIES):
            for batch in by_shape(entries[start : start + BATCH_ENTRIES]):
                self._send_batch(batch)
        self._log.write()
        self._buffer.finish(mark)
        return bool(entries)

    def _send_batch(self, entries: list[Entry]) -> None:
        """Sends entries of one shape. If they cannot be encoded or are refused, it bisects to find the bad ones."""
        unsent = [entries]
        refusals = 0
        while unsent and not self._buffer.is_abandoned:
            piece = unsent.pop()
            try:
                batch = batch_from(piece)
            except Exception as error:  # The values are the host's, and their methods can raise anything.
                failure, may_split = error, True
            else:
                try:
                    self._count(rows_in(piece), self._record(batch))
                    refusals = 0
                    continue
                except Exception as error:
                    # If every piece is refused the fault is in the shape, and a call per row would only load the host.
                    refusals += 1
                    failure, may_split = error, isinstance(error, _REFUSALS) and refusals < _REFUSALS_IN_A_ROW
            if may_split and len(piece) > 1:
                unsent += piece[len(piece) // 2 :], piece[: len(piece) // 2]
            elif not self._buffer.is_abandoned:
                self._log.note("rejected", rows_in(piece), str(failure))
                self._buffer.settle(rejected=rows_in(piece))

    def _record(self, batch: Batch) -> Any:
        message = service_pb2.RecordRequest(
            model=self._model, version=self._version, batch_id=uuid.uuid4().hex, on_invalid=service_pb2.ON_INVALID_SKIP
        )
        server_faults = 0
        while True:
            try:
                return self._transport.sender()(Request("Record", message, batch))
            except Exception as error:
                server_faults += not isinstance(error, _WORTH_WAITING)
                is_final = isinstance(error, _REFUSALS) or server_faults >= _TRIES_AFTER_A_SERVER_FAULT
                if is_final or self._buffer.is_abandoned:
                    raise
                self._log.write_state("kept to send later", self._buffer.counts().pending, str(error))
            self._log.write()
            time.sleep(_RETRY_SECONDS)

    def _count(self, rows: int, response: service_pb2.RecordResponse) -> None:
        for fault in response.faults:
            hint = _CLOCK_HINT if fault.column == "times" else ""
            self._log.note(f"rejected for their {fault.column}", fault.rows, f"{fault.message}.{hint}")
        self._buffer.settle(sent=rows - response.skipped_rows, rejected=response.skipped_rows)
