"""The service's answers about registered models and stored batches."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from evalgauge._messages import objective_text, task_from_message
from evalgauge._results.reading import optional_time
from evalgauge.errors import Advice, advice_from
from evalgauge.tasks import Task
from evalgauge.v1 import service_pb2


@dataclass(frozen=True)
class Fault:
    """Rows that were left out for one cause. `first_row` counts from 0. The last three fields are as on `Error`."""

    column: str
    first_row: int
    rows: int
    message: str
    reason: str = "uncoded"
    cause: str = ""
    advice: Advice | None = None


@dataclass(frozen=True)
class Receipt:
    """The answer that a batch is on disk. Sending it again under `batch_id` gets this answer, and adds nothing."""

    rows: int
    skipped_rows: int
    faults: tuple[Fault, ...]
    batch_id: str


@dataclass(frozen=True)
class Version:
    """A version of a model. `task` is None if it uses the model's."""

    name: str
    task: Task | None
    last_batch_time: datetime | None
    has_reference: bool


@dataclass(frozen=True)
class Model:
    """A registered model. Its task has every default filled in."""

    name: str
    task: Task
    versions: dict[str, Version]
    muted_warnings: tuple[str, ...]
    slice_columns: tuple[str, ...]
    create_time: datetime | None
    label_wait: timedelta
    default_label: str | None
    default_after: timedelta | None
    has_reference: bool
    objectives: tuple[str, ...]


def receipt_from(response: service_pb2.RecordResponse, batch_id: str) -> Receipt:
    faults = tuple(
        Fault(
            it.column,
            it.first_row,
            it.rows,
            it.message,
            it.reason or Fault.reason,
            it.cause or it.message,
            advice_from(it.advice),
        )
        for it in response.faults
    )
    return Receipt(response.rows, response.skipped_rows, faults, batch_id)


def model_from(message: service_pb2.Model) -> Model:
    versions = {
        version.name: Version(
            version.name,
            task_from_message(version.task) if version.HasField("task") else None,
            optional_time(version, "last_batch_time"),
            version.has_reference,
        )
        for version in message.versions
    }
    has_default = message.HasField("default_label")
    return Model(
        message.name,
        task_from_message(message.task),
        versions,
        tuple(message.muted_warnings),
        tuple(message.slice_columns),
        optional_time(message, "create_time"),
        message.label_wait.ToTimedelta(),
        message.default_label.label if has_default else None,
        message.default_label.after.ToTimedelta() if has_default else None,
        message.has_reference,
        tuple(map(objective_text, message.objectives)),
    )
