"""One round of the join: from the entries that were held and sent, to what must be written."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...core.arrays import Array, rows_by_code
from .. import kinds
from ..buckets import MINUTE
from ..catalog import default_labels
from ..model import NO_VERSION, Model
from .inbox import ALIASES, LABELS, LOOSE_LABELS, PREDICTIONS
from .layouts import SCORE_BYTES, has_no_weight, shared_labels, versions_of
from .resolution import NUMBERING, Side, as_of, partners, resolve
from .tables import Table, concat, length, number_rows, take, widened

_ROUTED_COLUMNS = ("key", "check", "time", "latest", "content", "record")


@dataclass
class Changes:
    entries: dict[str, Table] = field(default_factory=dict)  # for the index, by list
    added: dict[str, Table] = field(default_factory=dict)  # rows for segments, by kind
    removed: dict[str, Table] = field(default_factory=dict)
    waiting: Counter[tuple[str, int]] = field(default_factory=Counter)  # by version and deadline


class Round:
    def __init__(self, model: Model, number: int, deadline: int, find: Callable[[str, Array], Table]) -> None:
        """`find` gives the held entries of a list that have some rising keys."""
        self._model, self._number, self._deadline, self._find = model, number, deadline, find
        self._changes = Changes()

    def run(self, lot: dict[str, Table]) -> Changes:
        labels = lot[LABELS]
        if routed := self._routed(lot):
            labels = concat([routed, labels])
            labels = take(labels, labels["record"].argsort(kind="stable"))
        if lot[PREDICTIONS] or labels:
            self._join(*self._resolved((PREDICTIONS, LABELS), (lot[PREDICTIONS], labels)))
        return self._changes

    def _resolved(self, lists: Sequence[str], sent: tuple[Table, Table]) -> tuple[Side, Side]:
        keys = np.sort(np.concatenate([table["key"] for table in sent if table]))
        keys = keys[np.append(True, keys[1:] != keys[:-1])]
        held = self._find(lists[0], keys), self._find(lists[1], keys)
        version_codes = self._version_codes if lists[0] == PREDICTIONS else None
        # An item leads to its last group for as long as that is held, however long ago it was first shown.
        predictions, labels = resolve(held, sent, version_codes, self._number, self._deadline, lists[0] == ALIASES)
        for name, side in zip(lists, (predictions, labels), strict=True):
            if side.to_store:
                self._changes.entries[name] = {
                    it: column for it, column in side.to_store.items() if it not in NUMBERING
                }
        for sign, state in ((-1, 0), (1, 1)):
            if labels[state]:
                unmatched = partners(labels[state], predictions[state]) < 0
                self._count_waiting(NO_VERSION, labels[state]["deadline"][unmatched], sign)
        return predictions, labels

    def _routed(self, lot: dict[str, Table]) -> Table:
        """Ranking labels that came without a group, keyed by the group that their id had when they arrived."""
        sent = lot[ALIASES], lot[LOOSE_LABELS]
        if not any(sent):
            return {}
        aliases, loose = self._resolved((ALIASES, LOOSE_LABELS), sent)
        unrouted = loose.before and take(loose.before, partners(loose.before, aliases.before) < 0)
        known, labels = _in_arrival_order(aliases.before, sent[0]), _in_arrival_order(unrouted, sent[1])
        if not (known and labels):
            return {}
        found = as_of(labels, known)
        if not (routed := take(labels, found >= 0)):
            return {}
        aliases_used = take(known, found[found >= 0])
        groups = aliases_used["content"]
        kept = {name: routed[name] for name in ("time", "content", "latest")}
        # A label that came first joins its group when that comes.
        kept["record"] = np.maximum(routed["record"], aliases_used["record"])
        return {"key": groups[:, 0], "check": groups[:, 1], "item": routed["key"]} | kept

    def _join(self, predictions: Side, labels: Side) -> None:
        if not predictions.after:
            return
        self._refile(_outputs(predictions.before), _outputs(predictions.after), lambda rows: {kinds.OUTPUTS: rows})
        before, after = self._paired(predictions.before, labels.before), self._paired(predictions.after, labels.after)
        if self._model.settings.default_label:
            self._refile(before, after, lambda rows: {kinds.BY_PREDICTION: rows})
            return
        for sign, rows in ((-1, before), (1, after)):
            if rows and (waiting := rows["defaulted"].nonzero()[0]).size:
                names, codes = versions_of(self._model, rows["layout"].take(waiting))
                for code, index in rows_by_code(codes):
                    self._count_waiting(names[code], rows["deadline"].take(waiting.take(index)), sign)
        self._refile(before, after, _on_both_clocks)

    def _paired(self, predictions: Table, labels: Table) -> Table:
        """A row for each prediction. `defaulted` marks those for which no label has come."""
        if not predictions:
            return {}
        found = partners(predictions, labels)
        has_label = found >= 0
        rows = _outputs(predictions) | {"label": self._labels_or_default(labels, found), "defaulted": ~has_label}
        rows["completed"] = rows["time"]
        if labels:
            rows["completed"] = np.maximum(rows["time"], np.where(has_label, labels["time"].take(found), -np.inf))
            rows["round"] = np.maximum(rows["round"], labels["round"].take(found) * has_label)
        if "item" in predictions:
            groups = number_rows(predictions["entity"], self._version_codes(predictions))
            rows = _as_whole_groups(rows, groups, has_no_weight(self._model, rows["layout"], rows["content"]))
        is_apart = ~rows["defaulted"] & (~predictions["complete"] | (rows["completed"] > rows["time"]))
        return rows | {"delay": np.where(is_apart, rows["completed"] - rows["time"], np.nan).astype(np.float32)}

    def _labels_or_default(self, labels: Table, found: Array) -> Array:
        task, default = self._model.shared_task, self._model.settings.default_label
        text = default.label if default else task.class_names[0] if task.kind in ("binary", "multiclass") else "0"
        filler = shared_labels(self._model, task, default_labels(task, text))
        given = labels["content"] if labels else filler[:0]
        return np.concatenate([widened(given, filler.shape[1]) if filler.ndim > 1 else given, filler]).take(
            found, axis=0
        )

    def _refile(self, before: Table, after: Table, by_kind: Callable[[Table], dict[str, Table]]) -> None:
        """Rows that this round touched are added, and what stood for them before is removed."""
        is_touched = after["round"] == self._number
        changed = np.zeros(int(after["identity"].max()) + 1, bool)
        changed[after["identity"]] = is_touched
        old = before and take(before, changed.take(before["identity"]))
        new = after if is_touched.all() else take(after, is_touched)
        for filed, touched in ((self._changes.removed, old), (self._changes.added, new)):
            for kind, rows in by_kind(touched).items():
                if rows:
                    filed[kind] = {name: rows[name] for name in rows if name not in ("identity", "completed")}

    def _count_waiting(self, version: str, deadlines: Array, sign: int) -> None:
        for deadline, count in zip(
            *(values.tolist() for values in np.unique(deadlines, return_counts=True)), strict=True
        ):
            self._changes.waiting[version, deadline] += sign * count

    def _version_codes(self, predictions: Table) -> Array:
        return versions_of(self._model, predictions["layout"]).codes


def _in_arrival_order(held: Table, sent: Table) -> Table:
    """What was held came before any record of this round."""
    held = held and held | {"record": np.full(length(held), -1, np.int32)}
    return concat([table and {name: table[name] for name in _ROUTED_COLUMNS} for table in (held, sent)])


def _outputs(predictions: Table) -> Table:
    if not predictions:
        return {}
    rows = {name: predictions[name] for name in ("identity", "layout", "time", "round", "deadline", "content")}
    # Within a segment, 64 bits made from the whole hash tell rows apart.
    key = predictions["key"] + predictions["check"]
    return rows | ({"key": key + predictions["item"], "group": key} if "item" in predictions else {"key": key})


def _on_both_clocks(rows: Table) -> dict[str, Table]:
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


def _as_whole_groups(rows: Table, groups: Array, is_absent: Array) -> Table:
    """A ranking group is filed as one: at one time, in one round, and with the weight and slices of one item.

    Items of weight 0 are absent, and are set apart from the rest.
    """
    sets = 2 * groups + is_absent
    is_leader = rows["key"] == _over(sets, np.minimum, rows["key"])
    leaders = _over(sets, np.maximum, np.arange(length(rows)) * is_leader)
    content = rows["content"].take(leaders, axis=0)
    content[:, :SCORE_BYTES] = rows["content"][:, :SCORE_BYTES]
    reducers = {"time": np.minimum, "completed": np.maximum, "defaulted": np.minimum}
    shared = {name: _over(sets, reduce, rows[name]) for name, reduce in reducers.items()}
    shared["round"] = _over(groups, np.maximum, rows["round"])
    return rows | shared | {"content": content, "layout": rows["layout"].take(leaders)}


def _over(groups: Array, reduce: np.ufunc, values: Array) -> Array:
    """For each row, the reduction of its group's values."""
    reduced = np.empty(int(groups.max()) + 1, values.dtype)
    reduced[groups] = values
    reduce.at(reduced, groups, values)
    return reduced.take(groups)
