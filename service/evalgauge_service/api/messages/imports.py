"""Converts the messages by which `evalgauge record` notes, and later finds, the files that it has imported."""

import numpy as np

from evalgauge.v1 import imports_pb2

from ...core.errors import InvalidInput
from ...monitor.ingest.imports import FINGERPRINT, ImportMatch, ImportStep
from ...store import imports


def step_from(message: imports_pb2.ImportStep) -> ImportStep:
    values, positions = message.fingerprints.values, message.fingerprints.positions
    if len(values) != len(positions):
        raise InvalidInput(f"{len(values):,} fingerprints have {len(positions):,} positions")
    fingerprints = np.empty(len(values), FINGERPRINT)
    fingerprints["value"], fingerprints["position"] = np.array(values, np.uint64), positions
    columns = message.columns
    return ImportStep(
        message.import_id,
        imports.Columns(int(columns.has_ids), int(columns.has_labels), int(columns.has_outputs)),
        _batch_from(message.batch) if message.HasField("batch") else None,
        message.batch_number,
        fingerprints,
        message.only_held_ids,
        message.restores,
    )


def match_message(match: ImportMatch, now: float) -> imports_pb2.ImportMatch:
    found = match.found
    return imports_pb2.ImportMatch(
        found=imports_pb2.Import(
            id=found.id,
            start=found.first_position,
            end=found.end_position,
            batches=found.batches,
            columns=imports_pb2.ImportColumns(
                has_ids=bool(found.has_ids), has_labels=bool(found.has_labels), has_outputs=bool(found.has_outputs)
            ),
            overwritten=match.overwritten,
            ids_expired=_has_passed(found.ids_expire, now),
        ),
        fingerprints=imports_pb2.Fingerprints(
            values=match.fingerprints["value"].tolist(), positions=match.fingerprints["position"].tolist()
        ),
    )


def batch_message(batch: imports.Batch, now: float) -> imports_pb2.ImportBatch:
    return imports_pb2.ImportBatch(
        start=batch.start,
        rows=batch.row_count,
        digest=batch.digest,
        checksums=batch.checksums,
        rows_per_checksum=batch.rows_per_checksum,
        open_ended=bool(batch.open_ended),
        ids_expired=_has_passed(batch.ids_expire, now),
    )


def _batch_from(message: imports_pb2.ImportBatch) -> imports.Batch:
    return imports.Batch(
        message.start,
        message.rows,
        message.digest,
        message.checksums,
        message.rows_per_checksum,
        int(message.open_ended),
        ids_expire=None,
    )


def _has_passed(time: int | None, now: float) -> bool:
    return time is not None and time <= now
