"""The results of `evaluate`, `query` and `history`."""

from evalgauge._results.history_layout import history_document
from evalgauge._results.report_data import ReportData
from evalgauge._results.report_layout import report_document
from evalgauge._results.result import Drawable, Result
from evalgauge.display.blocks import Document


class Report(ReportData, Result):
    """The quality of a set of rows. `report["f1"]` is a metric, and `print(report)` is a table."""

    def _layout(self) -> Document:
        return report_document(self)


class History(list[Report], Drawable):
    """A list of one report per step, oldest first."""

    def _layout(self) -> Document:
        return history_document(self)
