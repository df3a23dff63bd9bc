"""One round of the join. From a work batch and the stored entries for its ids, it works out what must be written."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from ...core import cancellation
from ...core.numeric.arrays import Array, rows_by_code, run_starts
from .. import kinds
from ..models.model import NO_VERSION
from ..segments.payloads import versions_of
from ..segments.tables import Table, concat, take, without
from ..summaries.change import Change
from . import pairing
from .inbox import ALIASES, LABELS, LOOSE_LABELS, PREDICTIONS, WORK_BATCH_BYTES, WorkBatch
from .ranking import in_answered_groups, routed_labels
from .resolution import NUMBERING, Side, partners, resolve

_FOUND_BYTES = 4 * WORK_BATCH_BYTES
_KEY_RANGES = 4

# Takes lists, rising keys and a limit in bytes, and does what `Index.find` does.
FindStored: TypeAlias = Callable[[Sequence[str], Array, float], list[Table] | None]


class Outcome:
    """What follows from the entries that stood and those that now stand: rows, and counts of what waits."""

    def __init__(self, change: Change, round_number: int) -> None:
        self._change, self._model, self._round = change, change.model, round_number
        self.waiting: Counter[tuple[str, int]] = Counter()  # changes, by version and deadline

    def count_unmatched(self, predictions: Side, labels: Side) -> None:
        for sign, of_labels, answers in ((-1, labels.before, predictions.before), (1, labels.after, predictions.after)):
            if of_labels:
                unmatched = partners(of_labels, answers) < 0
                if "item" in answers:
                    unmatched &= ~in_answered_groups(of_labels, answers)
                self._count_waiting(NO_VERSION, of_labels["deadline"][unmatched], sign)

    def write_rows(self, predictions: Side, labels: Side) -> None:
        if not predictions.after:
            return
        self._write_changes(kinds.OUTPUTS, pairing.outputs(predictions.before), pairing.outputs(predictions.after))
        before = pairing.paired(self._model, predictions.before, labels.before)
        after = pairing.paired(self._model, predictions.after, labels.after)
        for sign, rows in () if self._model.settings.default_label else ((-1, before), (1, after)):
            if rows and (waiting := rows["defaulted"].nonzero()[0]).size:
                names, codes = versions_of(self._model, rows["layout"].take(waiting))
                for code, of_version in rows_by_code(codes):
                    self._count_waiting(names[code], rows["deadline"].take(waiting.take(of_version)), sign)
        self._write_changes(kinds.JOINED, before, after)

    def _write_changes(self, kind: str, before: Table, after: Table) -> None:
        """Adds the rows that this round changed, and removals for the rows that stood for them before."""
        if before:
            is_touched = after["round"] == self._round
            changed = np.zeros(int(after["identity"].max()) + 1, bool)
            changed[after["identity"]] = is_touched
            before, after = take(before, changed.take(before["identity"])), take(after, is_touched)
            self._change.add_rows(kind, pairing.to_store(self._model, kind, before), is_removal=1)
        self._change.add_rows(kind, pairing.to_store(self._model, kind, after))

    def _count_waiting(self, version: str, deadlines: Array, sign: int) -> None:
        distinct, counts = np.unique(deadlines, return_counts=True)
        for deadline, count in zip(distinct.tolist(), counts.tolist(), strict=True):
            self.waiting[version, deadline] += sign * count


class Round:
    def __init__(self, change: Change, number: int, batch: WorkBatch, find_stored: FindStored) -> None:
        self._model, self._number, self._batch, self._find_stored = change.model, number, batch, find_stored
        self.outcome = Outcome(change, number)
        self.entries: dict[str, list[Table]] = defaultdict(list)  # for the index, by list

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
        cancellation.check()
        keys = _keys_in(predictions, labels)
        if found := self._find_stored((PREDICTIONS, LABELS), keys, _FOUND_BYTES if len(keys) > 1 else math.inf):
            sides = self._resolved((PREDICTIONS, LABELS), found, (predictions, labels))
            found.clear()
            self.outcome.write_rows(*sides)
            return
        for key_range in np.array_split(keys, min(_KEY_RANGES, len(keys))):
            low, high = key_range[0], key_range[-1]
            within = (it and take(it, (it["key"] >= low) & (it["key"] <= high)) for it in (predictions, labels))
            self._join_by_key_range(*within)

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
        self.outcome.count_unmatched(predictions, labels)
        return predictions, labels

    def _routed(self, *sent: Table) -> Table:
        """Takes the round's aliases and loose labels (see `inbox.py`), and returns the labels whose group is known."""
        if not any(sent):
            return {}
        lists = ALIASES, LOOSE_LABELS
        aliases, loose = self._resolved(lists, self._find_stored(lists, _keys_in(*sent), math.inf) or (), sent)
        return routed_labels(aliases.before, loose.before, *sent)

    def _version_codes(self, predictions: Table) -> Array:
        return versions_of(self._model, predictions["layout"]).codes


def _keys_in(*tables: Table) -> Array:
    """Returns the distinct keys, in rising order."""
    keys = np.sort(np.concatenate([table["key"] for table in tables if table]))
    return keys.take(run_starts(keys))
