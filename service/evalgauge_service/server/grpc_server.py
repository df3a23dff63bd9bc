"""The gRPC server: its port and threads, and the standard health and reflection services beside evalgauge's."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2
from grpc_reflection.v1alpha import reflection, reflection_pb2

from evalgauge import errors

from ..api.incoming import LARGEST_MESSAGE
from ..api.messages.codec import parse
from ..api.methods import SERVICE
from ..api.pipeline import Pipeline
from .security import ServerTls
from .servicer import GrpcCaller, method_handlers, set_status

# Admitted calls never take these threads, so a refusal does not wait.
_SPARE_WORKERS = 8
_HEALTH_WORKERS = 8
_HEALTH_READ_TIMEOUT = 1.0
_GRACE_SECONDS = 10
_OPTIONS = [
    # Otherwise a second server would share the port without a word, and take some of the calls.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", LARGEST_MESSAGE),
    # Compression is off, since a small compressed request can expand to a huge one.
    ("grpc.compression_enabled_algorithms_bitset", 1),
    # Clients look their server up again when a connection ends, which is how a new replica gets its share.
    ("grpc.max_connection_age_ms", 5 * 60_000),
    ("grpc.max_connection_age_grace_ms", 3 * 3_600_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
]


class GrpcServer:
    def __init__(self, pipeline: Pipeline, address: str, tls: ServerTls | None) -> None:
        """Binds the address, and raises OSError if it cannot."""
        self._access, self._admission = pipeline.access, pipeline.admission
        self._workers = ThreadPoolExecutor(self._admission.capacity.calls + _SPARE_WORKERS, "evalgauge-rpc")
        self._health_workers = ThreadPoolExecutor(_HEALTH_WORKERS, "evalgauge-health")
        self._server = grpc.server(self._workers, options=_OPTIONS)
        self._health: Any = health.HealthServicer()
        self._reflection = reflection.ReflectionServicer(
            [SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME]
        )
        self._server.add_registered_method_handlers(SERVICE.full_name, method_handlers(pipeline))
        self._add_standard_services()
        try:
            self.port = (
                self._server.add_secure_port(address, tls.for_grpc) if tls else self._server.add_insecure_port(address)
            )
        except RuntimeError:
            raise OSError("it is in use, or is no address of this machine") from None

    def start(self) -> None:
        self._admission.start()
        self._server.start()

    def set_ready(self, ready: bool) -> None:
        """Sets the health status of evalgauge's service.

        The unnamed service is liveness, and stays as it is: restarting the server would not bring a store back.
        """
        statuses = health_pb2.HealthCheckResponse
        self._health.set(SERVICE.full_name, statuses.SERVING if ready else statuses.NOT_SERVING)

    def stop(self) -> None:
        """Returns when no handler is running any more, so the store can be closed."""
        self._health.enter_graceful_shutdown()
        self._server.stop(_GRACE_SECONDS).wait()
        self._workers.shutdown()
        self._health_workers.shutdown()
        self._admission.stop()

    def _add_standard_services(self) -> None:
        """Adds health and reflection. Their generated handlers would wait for ever for a request that never comes."""
        check: Any = partial(self._ask_health, self._health.Check)
        watch: Any = partial(self._ask_health, self._health.Watch)
        check.experimental_thread_pool = watch.experimental_thread_pool = self._health_workers
        watch.experimental_non_blocking = True
        services: dict[str, dict[str, grpc.RpcMethodHandler[Any, Any]]] = {
            health.SERVICE_NAME: {
                "Check": grpc.stream_unary_rpc_method_handler(check, response_serializer=_serialised),
                "Watch": grpc.stream_stream_rpc_method_handler(watch, response_serializer=_serialised),
            },
            reflection.SERVICE_NAME: {
                "ServerReflectionInfo": grpc.stream_stream_rpc_method_handler(
                    self._reflect, response_serializer=_serialised
                )
            },
        }
        for name, methods in services.items():
            self._server.add_registered_method_handlers(name, methods)

    def _ask_health(
        self, answer: Callable[..., Any], sent: Iterator[bytes], context: grpc.ServicerContext, *callback: Any
    ) -> Any:
        with self._admission.watched(GrpcCaller(context), _HEALTH_READ_TIMEOUT) as call:
            data = b"".join(islice(call.paced(sent), 1))
        try:
            request = parse(health_pb2.HealthCheckRequest, data)
        except errors.InvalidInput as error:
            context.abort(error.code, str(error))
        # Unknown names become one, since the library keeps every name that is ever watched.
        if request.service not in ("", SERVICE.full_name):
            request.service = "unknown"
        return answer(request, context, *callback)

    def _reflect(self, sent: Iterator[bytes], context: Any) -> Iterator[Any]:
        """Answers a reflection call, which any valid token may make."""
        caller = GrpcCaller(context)
        requests = (parse(reflection_pb2.ServerReflectionRequest, data) for data in sent)
        try:
            self._access.grant_for(caller.authorization())
            with self._admission.admitted(caller) as call:
                # One deadline for the whole call, since a caller that reads no answers stalls it too.
                call.cut_off_in(self._admission.capacity.read_timeout)
                yield from self._reflection.ServerReflectionInfo(requests, context)
        except errors.Error as error:
            set_status(context, error)


def _serialised(message: Any) -> bytes:
    return bytes(message.SerializeToString())
