"""Measures the quality of models, from one batch or over time.

>>> import evalgauge as eg
>>> with eg.Client.local() as client:
...     report = client.evaluate(eg.Binary(), labels=[0, 1, 1], scores=[0.2, 0.9, 0.6])
>>> report["roc_auc"].value
1.0
"""

from evalgauge._client import AsyncClient, Client
from evalgauge._goals import BestF, Costs, MinPrecision, MinRecall
from evalgauge._recorder.buffer import Counts
from evalgauge._recorder.recorder import Recorder
from evalgauge._results.classes import ClassReport, Confusion, Outcomes
from evalgauge._results.comparisons import Blend, Ceiling, Comparison, Difference, Stage
from evalgauge._results.diagnosis import Diagnosis, Fit
from evalgauge._results.findings import Labelling, ReportWarning, WeakSlice
from evalgauge._results.metrics import Curve, Metric
from evalgauge._results.models import Fault, Model, Receipt, Version
from evalgauge._results.report import History, Report
from evalgauge._results.thresholds import OperatingPoint, ThresholdChoice
from evalgauge._tasks import Binary, Multiclass, Multilabel, Ranking, Regression, Task
from evalgauge._transport.security import Tls
from evalgauge.errors import (
    Conflict,
    DeadlineExceeded,
    Error,
    InvalidInput,
    LimitExceeded,
    NotFound,
    PermissionDenied,
    Unauthenticated,
    Unavailable,
)

__all__ = [
    "AsyncClient",
    "BestF",
    "Binary",
    "Blend",
    "Ceiling",
    "ClassReport",
    "Client",
    "Comparison",
    "Conflict",
    "Confusion",
    "Costs",
    "Counts",
    "Curve",
    "DeadlineExceeded",
    "Diagnosis",
    "Difference",
    "Error",
    "Fault",
    "Fit",
    "History",
    "InvalidInput",
    "Labelling",
    "LimitExceeded",
    "Metric",
    "MinPrecision",
    "MinRecall",
    "Model",
    "Multiclass",
    "Multilabel",
    "NotFound",
    "OperatingPoint",
    "Outcomes",
    "PermissionDenied",
    "Ranking",
    "Receipt",
    "Recorder",
    "Regression",
    "Report",
    "ReportWarning",
    "Stage",
    "Task",
    "ThresholdChoice",
    "Tls",
    "Unauthenticated",
    "Unavailable",
    "Version",
    "WeakSlice",
]
