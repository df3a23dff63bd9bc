import pytest

from tests.metrics.cases import recorded


@pytest.fixture(params=["evaluate", "record"])
def report_of(request, client):
    """Gives the report on one batch: from `evaluate`, and then again from `record` and `query`."""

    def report_of(task, *, curves=False, choose_threshold=None, **columns):
        options = {"curves": curves, "choose_threshold": choose_threshold}
        if request.param == "evaluate":
            return client.evaluate(task, **columns, **options)
        return client.query(recorded(client, task, [columns]), by=list(columns.get("slices", ())), **options)

    return report_of
