"""What one would build without evalgauge: the rows in a DuckDB file, and the metrics of every slice in SQL.

Predictions and labels are appended to a table each, from Arrow, with a durable commit for each batch. A query joins
them, and takes an id's latest label.
"""

import time
from datetime import datetime
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

import evalgauge as eg

from .harness import Stopwatch, folder_bytes
from .workload import Batch, Workload

# No label is older than its prediction, so the labels from before the range need not be read.
JOINED = """
WITH latest AS (
    SELECT id, arg_max(label, time) AS label FROM labels WHERE model = $model AND time >= $start GROUP BY id
),
joined AS (
    SELECT output, coalesce(label, 0) AS label {columns} FROM predictions {join} latest USING (id)
    WHERE model = $model AND time >= $start AND time < $end
)
"""
# One of these for each slice column takes a third less time than one over all the columns stacked.
METRICS = {
    # AUC is from the ranks of the positives. Tied scores share the mean of their ranks.
    "binary": """
        SELECT '{name}' AS slice_column, slice_value, count(*) AS rows,
            (sum(label * position) - sum(label) * (sum(label) + 1) / 2) / (sum(label) * sum(1 - label)) AS roc_auc,
            2 * sum(label * (output >= 0.5)::INT) / (sum(label) + sum((output >= 0.5)::INT)) AS f1,
            -avg(ln(if(label = 1, output, 1 - output))) AS log_loss
        FROM (
            SELECT {value} AS slice_value, output, label,
                (rank() OVER by_score + count(*) OVER by_score) / 2 AS position
            FROM joined WINDOW by_score AS (PARTITION BY slice_value ORDER BY output)
        ) GROUP BY slice_value""",
    "regression": """
        SELECT '{name}' AS slice_column, {value} AS slice_value, count(*) AS rows,
            avg(abs(output - label)) AS mae, sqrt(avg((output - label) ** 2)) AS rmse, avg(output - label) AS bias
        FROM joined GROUP BY slice_value""",
}


class SqlPeer:
    def __init__(self, folder: Path, workload: Workload) -> None:
        self.stopwatch, self._folder = Stopwatch(), folder
        self._database = duckdb.connect(folder / "rows.duckdb")
        shape, columns = workload.shape, workload.slice_columns
        self._database.execute(
            f"""CREATE TABLE predictions (
                model TEXT, id TEXT, time TIMESTAMP, output DOUBLE {"".join(f", {name} TEXT" for name in columns)});
            CREATE TABLE labels (
                model TEXT, id TEXT, time TIMESTAMP, label {"TINYINT" if shape.task == "binary" else "DOUBLE"})"""
        )
        joined = JOINED.format(
            columns="".join(f", {name}" for name in columns), join="LEFT JOIN" if shape.default_label else "JOIN"
        )
        breakdowns = [METRICS[shape.task].format(name=name, value=name or "''") for name in ["", *columns]]
        self._query = joined + " UNION ALL ".join(breakdowns)

    def record(self, model: str, batch: Batch) -> None:
        rows = len(batch["ids"])
        times = batch.get("times", np.full(rows, time.time()))
        [values] = (batch[name] for name in ("labels", "scores", "predictions") if name in batch)
        columns = {"model": pa.repeat(model, rows), "id": batch["ids"], "time": (times * 1e6).astype("datetime64[us]")}
        table = pa.table(columns | {"value": values} | batch.get("slices", {}))
        with self.stopwatch:
            self._database.from_arrow(table).insert_into("labels" if "labels" in batch else "predictions")

    def query(self, model: str, start: datetime, end: datetime) -> pa.Table:
        """A row for each slice, and one with no slice column for the whole."""
        parameters = {"model": model, "start": start.replace(tzinfo=None), "end": end.replace(tzinfo=None)}
        with self.stopwatch:
            return self._database.sql(self._query, params=parameters).to_arrow_table()

    def checkpoint(self) -> None:
        with self.stopwatch:
            self._database.execute("CHECKPOINT")

    def disk(self) -> int:
        return folder_bytes(self._folder)

    def close(self) -> None:
        self._database.close()


def check_agreement(report: eg.Report, answer: pa.Table) -> None:
    """Every slice has the same rows, and each metric is within the error bound that the report gives for it."""
    assert len(answer) == 1 + sum(bool(it.rows) for values in report.slices.values() for it in values.values())
    for theirs in answer.to_pylist():
        column, value = theirs.pop("slice_column"), theirs.pop("slice_value")
        ours = report.slices[column][value] if column else report
        assert ours.rows == theirs.pop("rows"), (column, value)
        for name, expected in theirs.items():
            metric = ours[name]
            if metric.value is None:
                assert not expected or not np.isfinite(expected), (column, value, name, expected)
            else:
                assert abs(metric.value - expected) <= metric.error_bound + 1e-9, (column, value, name, metric)
