"""The result of `blend`, and its layout."""

from dataclasses import dataclass
from typing import Self

from evalgauge._results.comparisons import Comparison, candidate_table, findings, pair_table, shared_scope
from evalgauge._results.result import Result
from evalgauge.display.blocks import Bars, Column, Document, Estimate, Name, Only, Section, Table
from evalgauge.v1 import analysis_pb2


@dataclass(frozen=True, repr=False)
class Blend(Result):
    """The best `weights`. In `comparison`, the candidate "blend" is scored on rows that did not choose its weights."""

    verdict: str
    metric: str
    weights: dict[str, float]
    comparison: Comparison

    @classmethod
    def from_message(cls, message: analysis_pb2.BlendResponse) -> Self:
        comparison = Comparison.from_message(message.comparison)
        weights = {name: message.weights[name] for name in comparison.reports if name in message.weights}
        return cls(comparison.verdict, comparison.metric, weights, comparison)

    def _layout(self) -> Document:
        comparison, weights = self.comparison, self.weights
        # A page has a table of the weights, and text has them as a column of the candidates' table.
        columns: list[Column[str]] = [
            Column("candidate", Name, is_words=True),
            Column("weight", lambda name: f"{weights[name]:.1%}"),
        ]
        bars: Bars[str] = Bars("0 to 100%", lambda name: Estimate(weights[name], low=0), is_unit=True)
        weight: Column[str] = Column(
            "weight", lambda name: f"{weights[name]:.4f}" if name in weights else "", only="text"
        )
        note = "The blend is scored on rows that did not choose its weights."
        sections = [
            *findings(comparison, is_clear=comparison.winner is not None, about=["blend"]),
            Section("Weights", [Only("page", [Table(list(weights), columns, bars)])]),
            Section("Candidates", [candidate_table(comparison, weight)], note),
            Section(f"Differences in {self.metric}", [Only("page", [pair_table(comparison)])]),
        ]
        return Document("Blend", shared_scope(comparison), sections)
