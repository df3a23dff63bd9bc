"""The steps of every call to a server, whatever its transport.

A transport supplies a `Caller`, the body as bytes, and a `Codec` for them. It gets back the response's bytes, or an
`evalgauge.Error` to turn into its own kind of status.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import structlog
from google.protobuf.message import Message
from prometheus_client import CollectorRegistry, Counter, Histogram

from evalgauge import errors

from ..core import cancellation
from ..monitor import Monitor
from . import incoming
from .access import Access
from .admission import Admission, Caller
from .errors import Cancelled as Cancelled
from .errors import public_error
from .messages.codec import Codec
from .methods import RPCS
from .work_slots import LARGEST_LIGHT_BATCH, WorkSlots

_LOG_REFUSALS_EVERY = 10
_LATENCY_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

_log = structlog.get_logger()


class Pipeline:
    def __init__(self, monitor: Monitor, access: Access, admission: Admission, registry: CollectorRegistry) -> None:
        self.access, self.admission = access, admission
        self._monitor = monitor
        self._slots = WorkSlots()
        self._next_log: dict[tuple[str, str], float] = {}  # by RPC and status
        requests = Counter(
            "evalgauge_requests", "Calls that have ended, by gRPC status.", ["method", "code"], registry=registry
        )
        # Every series starts at 0, since Prometheus sees no increase in one that is born at 1.
        statuses = {"OK", errors.Error.status, *(error.status for error in errors.Error.__subclasses__())}
        self._requests = {(rpc, status): requests.labels(rpc, status) for rpc in RPCS for status in statuses}
        self._latency = Histogram(
            "evalgauge_request_duration_seconds",
            "Time spent serving a call.",
            ["method"],
            buckets=_LATENCY_BUCKETS,
            registry=registry,
        )

    def serve(self, rpc: str, caller: Caller, body: Iterator[bytes], codec: Codec) -> bytes:
        """Answers, logs and counts one call of an RPC in `RPCS`. It raises nothing but `evalgauge.Error`."""
        started, status = time.perf_counter(), "OK"
        try:
            return self._answer(rpc, caller, body, codec)
        except Exception as raised:
            error = public_error(raised)
            if not isinstance(error, errors.Error):
                error = errors.Error("the server failed; its log has the cause")
            status = error.status
            if status == errors.Error.status:
                _log.exception("call failed", method=rpc)
            elif status != Cancelled.status:
                self._log_refusal(rpc, error, caller)
            raise error from None
        finally:
            self._requests[rpc, status].inc()
            self._latency.labels(rpc).observe(time.perf_counter() - started)

    def _answer(self, rpc: str, caller: Caller, body: Iterator[bytes], codec: Codec) -> bytes:
        """Checks the token, admits the call, and only then reads the body and runs the handler."""
        grant = self.access.grant_for(caller.authorization())
        grant.check_method(rpc)
        method = RPCS[rpc]
        receive = incoming.receive_one if rpc == method.name else incoming.receive_stream

        def check_request(request: Message) -> None:
            grant.check_model(method, request)
            self.admission.assign(call, method.model_of(request), method.is_heavy)

        with (
            self.admission.admitted(caller) as call,
            cancellation.while_wanted(caller.is_waiting),
            ExitStack() as working,
        ):
            request, batch = receive(call.paced(body), codec, check_request, partial(self.admission.reserve, call))
            try:
                working.enter_context(self._slots.taken(call.model, method.is_heavy or call.size > LARGEST_LIGHT_BATCH))
                cancellation.check()
            except cancellation.Abandoned:
                raise errors.DeadlineExceeded("the caller gave up before the work began") from None
            response = method.run(request, batch, lambda: self._monitor, grant.models)
            del request, batch  # so that encoding can have their memory
            cancellation.check()
            return codec.encode(response)

    def _log_refusal(self, rpc: str, error: errors.Error, caller: Caller) -> None:
        """Logs only a sample of refusals, so that a broken sender cannot fill the disk."""
        now = time.monotonic()
        if now >= self._next_log.get((rpc, error.status), now):
            self._next_log[rpc, error.status] = now + _LOG_REFUSALS_EVERY
            _log.warning("call refused", method=rpc, code=error.status, cause=str(error), peer=caller.address())
