"""The models of scikit_learn.py, sent through the bare generated stubs as a caller in any language would.

evalgauge serve &
python examples/scikit_learn_stubs.py [ADDRESS]
"""

import sys

import grpc
from scikit_learn import breast_cancer, diabetes, digits

from evalgauge.v1.batch_pb2 import RAW_TYPE_FLOAT64, Batch, Column
from evalgauge.v1.service_pb2 import QueryRequest, RecordRequest, RegisterRequest, Selection
from evalgauge.v1.service_pb2_grpc import EvalGaugeServiceStub
from evalgauge.v1.task_pb2 import Binary, Multiclass, Regression, Task


def models():
    """Each one's name, task, rows and headline metric."""
    rows = breast_cancer()
    batch = Batch(labels=Column(strings=rows["labels"].tolist()), scores=Column(doubles=rows["scores"]))
    yield "breast-cancer", Task(binary=Binary(positive="malignant", negative="benign")), batch, "roc_auc"

    rows = digits()
    matrix = Column(raw=rows["scores"].astype("<f8").tobytes(), raw_type=RAW_TYPE_FLOAT64, width=10)
    batch = Batch(labels=Column(integers=rows["labels"].tolist()), scores=matrix)
    yield "digits", Task(multiclass=Multiclass(classes=[str(digit) for digit in range(10)])), batch, "f1"

    rows = diabetes()
    batch = Batch(labels=Column(doubles=rows["labels"]), predictions=Column(doubles=rows["predictions"]))
    yield "diabetes", Task(regression=Regression()), batch, "rmse"


def main(address="localhost:50051"):
    with grpc.insecure_channel(address) as channel:
        stub = EvalGaugeServiceStub(channel)
        for name, task, batch, metric in models():
            stub.Register(RegisterRequest(model=name, task=task), timeout=30)
            stub.Record(RecordRequest(model=name, version="stubs", batch=batch, batch_id="stubs-test-set"), timeout=30)
            report = stub.Query(QueryRequest(selection=Selection(model=name, version="stubs")), timeout=30).report
            print(name, metric, f"{report.metrics[metric].value:.4f}", *(warning.code for warning in report.warnings))


if __name__ == "__main__":
    main(*sys.argv[1:])
