"""A snapshot: one model's stored state at one instant."""

from typing import Any

from ...core.caching import cached_property
from ...core.recorded import Reference
from ...store import waiting
from .. import kinds
from ..buckets import DAY, EVER, Span, floor
from ..models.model import NO_VERSION
from ..models.references import References
from ..summaries.contents import Contents, Subject
from ..summaries.groupings import COUNTING, Counts
from ..summaries.reader import Reader


class Snapshot:
    def __init__(self, contents: Contents, reader: Reader, now: float, kept_from: int, references: References) -> None:
        """Rows before `kept_from` are past their retention. They are left out even if they are still stored."""
        self.contents, self.model, self.now, self.kept_from = contents, contents.model, now, kept_from
        self._reader, self._references = reader, references
        self._counts: dict[tuple[str, Span], Counts] = {}

    def read(self, subject: Subject, span: Span) -> Any:
        """Returns the value of the subject's grouping, for its rows in the span."""
        if subject.version in self.model.versions and len(self.model.versions) == 1:
            subject = subject._replace(version="")
        return self._reader.read(subject, span._replace(start=max(span.start, self.kept_from)))

    def counts(self, kind: str, span: Span) -> Counts:
        """Counts each version's predictions."""
        if (kind, span) not in self._counts:
            self._counts[kind, span] = self.read(Subject(kind, COUNTING), span)
        return self._counts[kind, span]

    def reference(self, version: str) -> Reference | None:
        """Returns the summaries of the labelled rows and of the outputs in a version's reference, if it has one."""
        return self._references.of(self.contents.cursor, self.model, version)

    def backlog(self, version: str) -> tuple[int, int, int, int]:
        """Counts the waiting predictions, the unmatched labels, the expired predictions and the expired labels."""
        counts = self._waiting
        predictions = [counts.get(version, (0, 0))] if version else [counts[it] for it in counts if it != NO_VERSION]
        unmatched, expired_labels = counts.get(NO_VERSION, (0, 0))
        return sum(count for count, _ in predictions), unmatched, sum(count for _, count in predictions), expired_labels

    @cached_property
    def _waiting(self) -> dict[str, tuple[int, int]]:
        """The counts of waiting and of expired entries, by version. Those of labels are under NO_VERSION."""
        now = max(self.now, self.contents.progress.expired_until)
        counts = waiting.waiting_and_expired(self.contents.cursor, self.model.id, now)
        if default := self.model.settings.default_label:
            # The cutoff moves all the time. These two spans keep their start for a day, so the cache serves them.
            cutoff = self.now - default.after
            day = floor(cutoff, DAY)
            old = self.counts(kinds.BY_PREDICTION, Span(day, EVER, cutoff))
            young, _ = COUNTING.subtract(self.counts(kinds.BY_PREDICTION, Span(day, EVER)), old)
            counts |= {version: (rows, 0) for version, rows in young.items()}
        return counts
