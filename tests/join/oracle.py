"""The rules of docs/labels.md, one row at a time, in plain dictionaries."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace


@dataclass
class Entry:
    content: object
    time: float
    precedence: tuple


@dataclass
class Kept:
    """An id, or a ranking group."""

    deadline: int
    outputs: dict = field(default_factory=dict)  # by version and item
    labels: dict = field(default_factory=dict)  # by item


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

    def backlog(self, now):
        """Waiting predictions, unmatched labels, expired predictions and expired labels."""
        counts, now = Counter(), max(now, self.time)
        for kept, _, pairs in self.units():
            counts[2 * (kept.deadline <= now)] += len(pairs) * (not any(label for _, label in pairs))
        for kept in self.all:
            counts[1 + 2 * (kept.deadline <= now)] += 0 if kept.outputs else len(kept.labels)
        return tuple(counts[place] for place in range(4))
