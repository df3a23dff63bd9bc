"""A reference is what drift is measured from: a summary of labelled rows, and a summary of the model's outputs."""

from evalgauge.columns import accepted_columns

from ...core.columns.batch import Batch
from ...core.columns.checker import ColumnChecker
from ...core.errors import InvalidInput
from ...core.recorded import Reference
from ...core.summary import codec
from ...core.summary.summary import Summary, compress
from ...core.tasks.checking import read_rows, refuse_other_columns
from ...store import Cursor, models
from .model import Model

_MOST_CACHED = 512


def given_reference(model: Model, version: str, batch: Batch) -> Reference:
    """Checks a batch and summarises it as a reference."""
    task, checker = model.task_of(version), ColumnChecker(batch, skip=False)
    refuse_other_columns(checker, "a reference", accepted_columns(task.columns))
    if batch.slices:
        raise InvalidInput("slices: a reference has none")
    rows = read_rows(task, checker, labels=checker.has("labels")).counted()
    return Reference(
        task.summarise_recorded(rows) if checker.has("labels") else Summary(), task.summarise_outputs(rows)
    )


def encode_reference(reference: Reference) -> bytes:
    return codec.encode({"labelled": compress(reference.labelled).tree, "outputs": compress(reference.outputs).tree})


def store_reference(cursor: Cursor, model: Model, version: str, data: bytes) -> None:
    if version:
        models.add_version(cursor, model.id, version)
    models.set_reference(cursor, model.id, version, data)
    models.revise(cursor, model.id)


class References:
    """A cache of decoded references. A reference that is replaced gets a new id, so no entry goes stale."""

    def __init__(self) -> None:
        self._decoded: dict[int, Reference] = {}

    def of(self, cursor: Cursor, model: Model, version: str) -> Reference | None:
        reference_id = model.reference_id(version)
        if reference_id is None:
            return None
        if (reference := self._decoded.get(reference_id)) is None:
            if len(self._decoded) >= _MOST_CACHED:
                self._decoded.clear()
            stored = codec.decode(models.reference(cursor, model.id, reference_id))
            reference = self._decoded[reference_id] = Reference(Summary(stored["labelled"]), Summary(stored["outputs"]))
        return reference
