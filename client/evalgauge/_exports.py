"""The names that `import evalgauge` offers, besides the classes in `tasks.TASKS`."""

from evalgauge._client import AsyncClient, Client
from evalgauge._goals import BestF, Costs, MinPrecision, MinRecall
from evalgauge._recorder.buffer import Counts
from evalgauge._recorder.recorder import Recorder
from evalgauge._results.classes import ClassReport, Confusion, Outcomes
from evalgauge._results.comparisons import Blend, Ceiling, Comparison, Difference, Stage
from evalgauge._results.diagnosis import Diagnosis, Fit
from evalgauge._results.findings import Labelling, OperatingPoint, ReportWarning, ThresholdChoice, WeakSlice
from evalgauge._results.metrics import Curve, Metric
from evalgauge._results.models import Fault, Model, Receipt, Version
from evalgauge._results.report import History, Report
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
from evalgauge.tasks import Task

__all__ = [
    "AsyncClient",
    "BestF",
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
    "NotFound",
    "OperatingPoint",
    "Outcomes",
    "PermissionDenied",
    "Receipt",
    "Recorder",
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
