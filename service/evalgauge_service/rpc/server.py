"""The gRPC server, with the standard health and reflection services."""

from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from .servicer import LARGEST_MESSAGE, SERVICE, Servicer

_WORKERS = 32
_GRACE_SECONDS = 10
_OPTIONS = [
    # Otherwise a second server would share the port without a word, and take some of the calls.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", LARGEST_MESSAGE),
]


class RpcServer:
    def __init__(self, servicer: Servicer, address: str) -> None:
        """Binds the address, and raises OSError if it cannot."""
        self._workers = ThreadPoolExecutor(_WORKERS, "evalgauge-rpc")
        self._server = grpc.server(self._workers, options=_OPTIONS)
        self._health = health.HealthServicer()
        servicer.add_to(self._server)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection(
            [SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server
        )
        try:
            self.port = self._server.add_insecure_port(address)
        except RuntimeError:
            raise OSError("it is in use, or is no address of this machine") from None

    def start(self) -> None:
        self._server.start()
        self._health.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)

    def stop(self) -> None:
        """Returns when no handler is running any more, so the store can be closed."""
        self._health.enter_graceful_shutdown()
        self._server.stop(_GRACE_SECONDS).wait()
        self._workers.shutdown()
