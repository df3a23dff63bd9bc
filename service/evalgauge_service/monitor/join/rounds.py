"""One round of the join. From a work batch and the stored entries for its ids, it works out what must be written."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from ...core.numeric.arrays import Array, rows_by_code, run_starts
from ...store import Database
from ..chunks import kinds
from ..chunks.buckets import MINUTE
from ..models.catalog import default_labels
from ..models.model import NO_VERSION
from . import index
from .inbox import ALIASES, LABELS, LOOSE_LABELS, PREDICTIONS, WORK_BATCH_BYTES, WorkBatch
from .payloads import has_no_weight, shared_labels, versions_of
from .ranking import (
    ROUND_OFFSET,
    UNRETURNED,
    as_whole_groups,
    in_answered_groups,
    item_keys,
    routed_labels,
    unreturned_items,
)
from .resolution import NUMBERING, Side, partners, resolve
from .segment_writer import SegmentWriter
from .tables import Table, concat, length, number_rows, stacked, take, without

_FOUND_BYTES = 3 * WORK_BATCH_BYTES
_KEY_RANGES = 4


class Round:
    def __init__(self, database: Database, segment_writer: SegmentWriter, number: int, batch: WorkBatch) -> None:
        self._database, self._segment_writer, self._model = database, segment_writer, segment_writer.model
        self._number = number + ROUND_OFFSET if self._model.settings.task.has_groups else number
        self._batch = batch
        self._rows_to_add: list[tuple[str, Table]] = []  # by kind; added once their source's memory is freed
        self.entries: dict[str, list[Table]] = defaultdict(list)  # for the index, by list
        self.waiting: Counter[tuple[str, int]] = Counter()  # changes, by version and deadline

    def run(self) -> None:
        """Joins the work batch. It takes the entries out of it, so that their memory is freed as it goes."""
        sent = self._batch.entries
        labels = sent.pop(LABELS)
        if routed := self._routed(sent.pop(ALIASES), sent.pop(LOOSE_LABELS)):
            labels = concat([routed, labels])
            labels = take(labels, labels["record"].argsort(kind="stable"))
        self._join_by_key_range(sent.pop(PREDICTIONS), labels)

    def _join_by_key_range(self, predictions: Table, labels: Table) -> None:
        """Joins the entries, and splits them by ranges of keys if their stored entries are too many for memory.

        A key brings up an entry for each version and each item of a group. Splitting by key keeps a group whole, so
        that a large group is still scored only once.
        """
        if not (predictions or labels):
            return
        keys = _keys_in(predictions, labels)
        if found := self._find_stored((PREDICTIONS, LABELS), keys, _FOUND_BYTES if len(keys) > 1 else math.inf):
            self._join(*self._resolved((PREDICTIONS, LABELS), found, (predictions, labels)))
            found.clear()
            while self._rows_to_add:
                self._segment_writer.add(*self._rows_to_add.pop())
            return
        for key_range in np.array_split(keys, min(_KEY_RANGES, len(keys))):
            low, high = key_range[0], key_range[-1]
            within = (it and take(it, (it["key"] >= low) & (it["key"] <= high)) for it in (predictions, labels))
            self._join_by_key_range(*within)

    def _find_stored(self, lists: Sequence[str], keys: Array, most_bytes: float) -> list[Table]:
        """Looks the keys up in the index. Returns a table for each list, or no tables if one would be too large."""
        found = []
        with self._database.read() as cursor:
            for name in lists:
                if (table := index.find(cursor, self._model.id, name, keys, self._batch.time, most_bytes)) is None:
                    return []
                found.append(table)
        return found

    def _resolved(self, lists: Sequence[str], stored: Sequence[Table], sent: Sequence[Table]) -> tuple[Side, Side]:
        """Resolves a pair of lists, and notes the new entries for the index and the change in unmatched labels."""
        if self._batch.only_held_ids:
            if not any(stored):
                return Side({}, {}, {}), Side({}, {}, {})
            sent = [table and take(table, np.isin(table["key"], _keys_in(*stored))) for table in sent]
        version_codes = self._version_codes if lists[0] == PREDICTIONS else None
        # An item leads to its last group for as long as that group is kept, however long ago it was first shown.
        renew = lists[0] == ALIASES
        predictions, labels = resolve(stored, sent, version_codes, self._number, self._batch.deadline, renew)
        for name, side in zip(lists, (predictions, labels), strict=True):
            if side.to_store:
                self.entries[name].append(without(side.to_store, NUMBERING))
        self._count_unmatched(labels.before, predictions.before, -1)
        self._count_unmatched(labels.after, predictions.after, 1)
        return predictions, labels

    def _count_unmatched(self, labels: Table, predictions: Table, sign: int) -> None:
        if labels:
            unmatched = partners(labels, predictions) < 0
            if "item" in predictions:
                unmatched &= ~in_answered_groups(labels, predictions)
            self._count_waiting(NO_VERSION, labels["deadline"][unmatched], sign)

    def _routed(self, *sent: Table) -> Table:
        """Takes the round's aliases and loose labels (see `inbox.py`), and returns the labels whose group is known."""
        if not any(sent):
            return {}
        lists = ALIASES, LOOSE_LABELS
        aliases, loose = self._resolved(lists, self._find_stored(lists, _keys_in(*sent), math.inf), sent)
        return routed_labels(aliases.before, loose.before, *sent)

    def _join(self, predictions: Side, labels: Side) -> None:
        if not predictions.after:
            return
        before, after = _outputs(predictions.before), _outputs(predictions.after)
        self._update_segments(before, after, lambda rows: {kinds.OUTPUTS: rows})
        before, after = self._paired(predictions.before, labels.before), self._paired(predictions.after, labels.after)
        if self._model.settings.default_label:
            self._update_segments(before, after, lambda rows: {kinds.BY_PREDICTION: rows})
            return
        for sign, rows in ((-1, before), (1, after)):
            if rows and (waiting := rows["defaulted"].nonzero()[0]).size:
                names, codes = versions_of(self._model, rows["layout"].take(waiting))
                for code, of_version in rows_by_code(codes):
                    self._count_waiting(names[code], rows["deadline"].take(waiting.take(of_version)), sign)
        self._update_segments(before, after, _on_both_clocks)

    def _paired(self, predictions: Table, labels: Table) -> Table:
        """Returns a row for each prediction and unreturned ranking item. `defaulted` marks those with no label yet."""
        if not predictions:
            return {}
        returned = length(predictions)
        if "item" in predictions:
            groups = number_rows(predictions["entity"], self._version_codes(predictions))
            is_absent = has_no_weight(self._model, predictions["layout"], predictions["content"])
            unreturned, their_groups = unreturned_items(predictions, labels, groups, is_absent)
            predictions, groups = concat([predictions, unreturned]), np.append(groups, their_groups)
            is_absent = np.pad(is_absent, (0, len(their_groups)))
        found = partners(predictions, labels)
        has_label = found >= 0
        rows = _outputs(predictions) | {"label": self._labels_or_default(labels, found), "defaulted": ~has_label}
        rows["completed"] = rows["time"]
        if labels:
            rows["completed"] = np.maximum(rows["time"], np.where(has_label, labels["time"].take(found), -np.inf))
            rows["round"] = np.maximum(rows["round"], labels["round"].take(found) * has_label)
        if "item" in predictions:
            rows = as_whole_groups(rows, groups, is_absent)
        is_apart = ~rows["defaulted"] & (~predictions["complete"] | (rows["completed"] > rows["time"]))
        delays = np.where(is_apart, rows["completed"] - rows["time"], np.nan).astype(np.float32)
        delays[returned:] = UNRETURNED
        return rows | {"delay": delays}

    def _labels_or_default(self, labels: Table, found: Array) -> Array:
        task, default = self._model.shared_task, self._model.settings.default_label
        text = default.label if default else task.class_names[0] if task.has_one_class_per_row else "0"
        filler = shared_labels(self._model, task, default_labels(task, text))
        return stacked([labels["content"], filler] if labels else [filler]).take(found, axis=0)

    def _update_segments(self, before: Table, after: Table, by_kind: Callable[[Table], dict[str, Table]]) -> None:
        """Adds the rows that this round changed, and removes the rows that stood for them before."""
        is_touched = after["round"] == self._number
        changed = np.zeros(int(after["identity"].max()) + 1, bool)
        changed[after["identity"]] = is_touched
        old = before and take(before, changed.take(before["identity"]))
        new = after if is_touched.all() else take(after, is_touched)
        for kind, rows in by_kind(old).items():
            if rows:
                self._segment_writer.remove(kind, rows)
        self._rows_to_add += [(kind, without(it, ("identity", "completed"))) for kind, it in by_kind(new).items() if it]

    def _count_waiting(self, version: str, deadlines: Array, sign: int) -> None:
        distinct, counts = np.unique(deadlines, return_counts=True)
        for deadline, count in zip(distinct.tolist(), counts.tolist(), strict=True):
            self.waiting[version, deadline] += sign * count

    def _version_codes(self, predictions: Table) -> Array:
        return versions_of(self._model, predictions["layout"]).codes


def _keys_in(*tables: Table) -> Array:
    """Returns the distinct keys, in rising order."""
    keys = np.sort(np.concatenate([table["key"] for table in tables if table]))
    return keys.take(run_starts(keys))


def _outputs(predictions: Table) -> Table:
    if not predictions:
        return {}
    rows = {name: predictions[name] for name in ("identity", "layout", "time", "round", "deadline", "content")}
    # Within a segment, 64 bits made from the whole hash tell rows apart.
    key = predictions["key"] + predictions["check"]
    return rows | ({"key": item_keys(predictions), "group": key} if "item" in predictions else {"key": key})


def _on_both_clocks(rows: Table) -> dict[str, Table]:
    """Returns the labelled rows by kind of chunk. A row whose two times are in different minutes is under two kinds."""
    if not (rows := rows and take(rows, ~rows["defaulted"])):
        return {}
    del rows["defaulted"]
    is_prompt = rows["time"] // MINUTE == rows["completed"] // MINUTE
    late = take(rows, ~is_prompt) if is_prompt.any() else rows
    return {
        kinds.PROMPT: take(rows, is_prompt),
        kinds.BY_PREDICTION: late,
        kinds.BY_COMPLETION: late and late | {"time": late["completed"]},
    }
