"""A servicer that keeps what it is sent and answers as a test tells it to."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np

from evalgauge.data.wire import RAW_TYPES
from evalgauge.v1 import service_pb2 as pb
from evalgauge.v1 import service_pb2_grpc


def values_of(column):
    """A Column message as Python values."""
    values = np.frombuffer(column.raw, RAW_TYPES[column.raw_type])
    if column.dictionary:
        values = np.array([*column.dictionary, None], object)[values]
    return (values.reshape(-1, column.width) if column.width else values).tolist()


def rows_in(requests):
    columns = [request.batch.labels for request in requests]
    return sum(len(each.raw) // RAW_TYPES[each.raw_type].itemsize // (each.width or 1) for each in columns)


class FakeService(service_pb2_grpc.EvalGaugeServiceServicer):
    def __init__(self):
        self.requests = []
        self.last_flags = []
        self.script = []
        """What to do at each of the next calls before answering: functions of the context."""
        self.report = {}

    def receive(self, requests, context):
        self.requests += requests
        if self.script:
            self.script.pop(0)(context)

    def evaluate(self, requests, context):
        self.receive(requests, context)
        return pb.EvaluateResponse(report={"rows": rows_in(requests), **self.report})

    def record(self, requests, context):
        self.receive(requests, context)
        return pb.RecordResponse(rows=rows_in(requests))

    def Evaluate(self, request, context):
        return self.evaluate([request], context)

    def EvaluateStream(self, messages, context):
        return pb.EvaluateStreamResponse(response=self.evaluate([each.piece for each in messages], context))

    def Record(self, request, context):
        return self.record([request], context)

    def RecordStream(self, messages, context):
        messages = list(messages)
        self.last_flags = [each.last for each in messages]
        return pb.RecordStreamResponse(response=self.record([each.piece for each in messages], context))

    def Register(self, request, context):
        self.receive([request], context)
        return pb.RegisterResponse(model={"name": request.model, "task": request.task})

    def Query(self, request, context):
        self.receive([request], context)
        return pb.QueryResponse(report=self.report)

    def ListModels(self, request, context):
        page = len(request.page_token)
        model = {"name": f"m{page}", "task": {"regression": {}}, "versions": [{"name": "v1"}]}
        return pb.ListModelsResponse(models=[model], next_page_token="x" * (page + 1) if page < 2 else "")

    def DeleteModel(self, request, context):
        self.receive([request], context)
        return pb.DeleteModelResponse()


@contextlib.contextmanager
def serving(address="127.0.0.1:0", **options):
    service = FakeService()
    server = grpc.server(ThreadPoolExecutor(4), **options)
    service_pb2_grpc.add_EvalGaugeServiceServicer_to_server(service, server)
    service.address = f"127.0.0.1:{server.add_insecure_port(address)}"
    server.start()
    try:
        yield service
    finally:
        server.stop(0).wait()
