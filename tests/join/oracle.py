"""The rules of docs/labels.md, one row at a time, in plain dictionaries."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple


@dataclass
class Entry:
    content: object
    time: float
    precedence: tuple


@dataclass
class Kept:
    """An id, or a ranking group."""

    deadline: int | None  # None for rows without ids
    outputs: dict = field(default_factory=dict)  # by version and item
    labels: dict = field(default_factory=dict)  # by item


class Row(NamedTuple):
    version: str
    time: float
    outputs: dict
    label: object = None
    group: int | None = None
    is_predicted: bool = True  # False for a ranking item that has only a label


def offer(entries, key, content, time, precedence):
    standing = entries.get(key)
    if standing and standing.content == content:
        standing.time, standing.precedence = min(standing.time, time), max(standing.precedence, precedence)
    elif not standing or precedence >= standing.precedence:
        entries[key] = Entry(content, time, precedence)


class Oracle:
    def __init__(self):
        self.wait, self.time, self.now, self.last_arrival = None, 0, 0, 0
        self.latest, self.all = {}, []
        self.last_group = {}  # by item: the group, and until when

    def arrive(self, now):
        self.time, self.now = max(self.time, now), now
        # Of two batches without times the later one stands, even if the clock has stepped back a little.
        self.last_arrival = self.last_arrival if 0 < self.last_arrival - now < 600 else now

    def times(self, sent):
        """A row's time, and the time that decides whether it stands."""
        return (self.now, self.last_arrival) if sent is None else (sent, sent)

    def deadline(self):
        step = max(self.wait // 1_000, 1)
        return math.ceil(((self.time // step + 1) * step + self.wait) / step) * step

    def kept(self, name):
        if name not in self.latest or self.latest[name].deadline <= self.time:
            self.latest[name] = Kept(self.deadline())
            self.all.append(self.latest[name])
        return self.latest[name]

    def predict(self, name, item, version, outputs, time, complete):
        time, latest = self.times(time)
        offer(self.kept(name).outputs, (version, item), outputs, time, (complete, latest))
        self.last_group[item] = name, self.deadline()

    def add_final(self, version, members, time):
        """Takes the outputs and the label of a row without an id, or of each row in a ranking group."""
        time, _ = self.times(time)
        self.all.append(kept := Kept(None))
        for item, (outputs, label) in enumerate(members):
            kept.outputs[version, item] = Entry(outputs, time, ())
            if label is not None:
                kept.labels[item] = Entry(label, time, ())

    def label(self, name, item, label, time):
        time, latest = self.times(time)
        offer(self.kept(name).labels, item, label, time, (latest,))

    def group_of(self, item):
        group, until = self.last_group.get(item, (None, 0))
        return group if until > self.time else None

    def units(self):
        """What is scored as one: its id's record, its version, and each item's outputs and label entries."""
        for kept in self.all:
            members = defaultdict(list)
            for (version, item), entry in kept.outputs.items():
                members[version, entry.content.get("weights") == 0].append((entry, kept.labels.get(item)))
            for (version, is_absent), pairs in members.items():
                unreturned = [label for item, label in kept.labels.items() if (version, item) not in kept.outputs]
                entry = pairs[0][0]
                lowest = replace(entry, content=entry.content | {"scores": -math.inf})
                pairs += [] if is_absent else [(lowest, label) for label in unreturned]
            yield from ((kept, version, pairs) for (version, _), pairs in members.items())

    def scored(self, clock, has_default, default):
        """The rows that a report counts, with their times on this clock. Those with no label get `default`."""
        for group, (kept, version, pairs) in enumerate(self.units()):
            labels, times = [label for _, label in pairs if label], [entry.time for entry, _ in pairs]
            is_late = clock == "completion" and not has_default
            time = max(times + [label.time for label in labels]) if is_late else min(times)
            for entry, label in pairs if labels or has_default else ():
                if entry.content.get("weights") != 0:
                    is_predicted = any(entry is it for it in kept.outputs.values())
                    yield Row(version, time, entry.content, label.content if label else default, group, is_predicted)

    def predictions(self):
        """Labelled or not, each at its own time."""
        for kept in self.all:
            for (version, item), entry in kept.outputs.items():
                if entry.content.get("weights") != 0:
                    label = kept.labels.get(item)
                    yield Row(version, entry.time, entry.content, label and label.content)

    def backlog(self, now):
        """Waiting predictions, unmatched labels, expired predictions and expired labels."""
        counts, now = Counter(), max(now, self.time)
        for kept, _, pairs in self.units():
            if kept.deadline and not any(label for _, label in pairs):
                counts[2 * (kept.deadline <= now)] += len(pairs)
        for kept in self.all:
            if not kept.outputs:
                counts[1 + 2 * (kept.deadline <= now)] += len(kept.labels)
        return tuple(counts[place] for place in range(4))
