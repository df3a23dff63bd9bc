"""Files with ids: the last one recorded stands, and rows may lack a half."""

import numpy as np
import polars as pl
import pytest

import evalgauge as eg

from ..simulation import DAY, HOUR
from .support import COLUMNS, Refused, run_record, table

pytestmark = pytest.mark.embedded

WITH_IDS = f"{COLUMNS} --id id"
LABELS, SCORES = "--label y --id id", "--score s --id id"


def flipped(frame):
    return frame.with_columns(y=1 - pl.col("y"))


def emptied(frame, column, every, first=0):
    return frame.with_columns(pl.when(pl.int_range(frame.height) % every != first).then(column))


@pytest.mark.parametrize("options", [LABELS, WITH_IDS])
@pytest.mark.parametrize("edit", ["one row", "every row", "a file of its own"])
def test_good_bad_and_good_again(record, simulation, options, edit):
    good = table(300)
    one_row = pl.concat([good[:200], flipped(good[200]), good[201:]])
    bad = {"one row": one_row, "every row": flipped(good), "a file of its own": flipped(good[200])}[edit]
    record(good, SCORES)
    for frame, stands in [(good, good), (bad, flipped(good) if edit == "every row" else one_row)] * 2 + [(good, good)]:
        simulation.wait(HOUR)
        record(frame, options)
        record.assert_holds(stands)


@pytest.mark.parametrize("days", [1, 30])
def test_the_same_file_again_changes_nothing(recording, simulation, days):
    record, frame = recording(label_wait="2d"), table(300)
    record(frame, WITH_IDS)
    simulation.wait(HOUR)
    record(table(5, seed=1), WITH_IDS)
    simulation.wait(days * DAY)
    simulation.maintain()
    for copy in (frame, frame, frame.reverse(), frame[3:]):
        assert record(copy, WITH_IDS) == 305
        assert record.report(window="1h").rows == record.report(window="1h", clock="completion").rows == 0


def test_a_rerun_keeps_a_correction_that_was_sent_by_a_client(record, simulation):
    frame = table(100)
    record(frame, WITH_IDS)
    simulation.wait(HOUR)
    simulation.client.record(record.name, ids=[0], labels=flipped(frame)["y"][:1])
    record(frame, WITH_IDS)
    record.assert_holds(pl.concat([flipped(frame[0]), frame[1:]]))


def test_ids_that_were_first_sent_by_a_client_do_not_start_new_rows(recording, simulation):
    record, frame = recording(label_wait="10d"), table(100)
    simulation.client.record(record.name, ids=frame["id"], scores=frame["s"])
    simulation.wait(8 * DAY)
    record(frame, WITH_IDS)
    record(table(5, seed=1), WITH_IDS)
    simulation.wait(4 * DAY)
    assert record(frame, WITH_IDS) == 105


def test_an_edit_after_the_ids_have_expired_is_refused(recording, simulation):
    record, frame = recording(label_wait="2d"), table(320)
    record(frame[:300], WITH_IDS)
    simulation.wait(3 * DAY)
    with pytest.raises(Refused, match="ids have expired"):
        record(pl.concat([flipped(frame[0]), frame[1:]]), WITH_IDS)
    record(frame[50:], WITH_IDS)
    record.assert_holds(frame)


def test_expired_ids_may_be_used_again_for_other_rows(recording, simulation):
    record = recording(label_wait="2d")
    for month in range(3):
        assert record(table(100, month).with_columns(id=pl.int_range(100)), WITH_IDS) == 100 * (month + 1)
        simulation.wait(30 * DAY)


@pytest.mark.parametrize(("options", "advice"), [(WITH_IDS, ""), (COLUMNS, "; a --name would count them again")])
def test_a_rerun_says_how_many_rows_were_new(record, simulation, options, advice):
    record(table(100), options)
    result = run_record(simulation, record.name, table(105), options)
    assert result.stderr == f"New: 5 rows. Recorded before: 100{advice}.\n"


def test_equal_ids_are_reported_as_one_row(record, simulation):
    result = run_record(simulation, record.name, table(6).with_columns(id=7), WITH_IDS)
    assert "has 1 row from" in result.stdout
    assert "5 rows had the id of an earlier row" in result.stderr
    assert record.report().rows == 1


def test_equal_ids_are_counted_across_batches(record, monkeypatch):
    monkeypatch.setattr("evalgauge_service.files.imports.importer._BATCH_ROWS", 64)
    monkeypatch.setattr("evalgauge_service.files.imports.spool._IDS_IN_MEMORY", 50)
    assert record(table(300).with_columns(pl.col("id") % 280), WITH_IDS) == record.tally["rows"] == 280


@pytest.mark.parametrize("null", ["", " ", "\\N"])
@pytest.mark.parametrize("on_invalid", ["refuse", "skip"])
def test_empty_labels_wait_until_a_later_export_has_them(record, simulation, null, on_invalid):
    frame = table(1_000)
    for _ in range(2):
        assert (
            record(emptied(frame, "y", 10).write_csv(null_value=null), f"{WITH_IDS} --on-invalid {on_invalid}") == 900
        )
    labelling = record.report().labelling
    assert (labelling.coverage, labelling.waiting_predictions, labelling.skipped_rows) == (0.9, 100, 0)
    assert (record.tally["rows"], record.tally["empty_labels"]) == (1_000, 100)
    simulation.wait(DAY)
    record(frame.reverse(), WITH_IDS)
    record.assert_holds(frame)
    assert (record.report().labelling.coverage, record.report(window="1h").rows) == (1, 0)


def test_a_label_that_is_spelled_like_a_null_is_a_class(recording):
    record = recording(eg.Multiclass(classes=["NA", "EU", "None"]))
    record("id,region\n1,NA\n2,EU\n3,None\n4,EU\n", "--id id --prediction region")
    with pytest.raises(Refused, match="line 3, column 'region': found 'NULL'"):
        record("id,region\n1,NA\n2,NULL\n", "--id id --label region")
    assert record("id,region\n1,NA\n2,EU\n3,None\n4,\n", "--id id --label region") == 3
    assert (record.tally["empty_labels"], record.report()["accuracy"].value) == (1, 1)


def test_labels_wait_for_empty_scores(record):
    frame = table(100).with_columns(zone=pl.lit("north"))
    assert record(emptied(emptied(frame, "s", 10), "y", 10, first=1), f"{WITH_IDS} --slice zone") == 80
    labelling = record.report().labelling
    assert (labelling.unmatched_labels, labelling.waiting_predictions) == (10, 10)
    assert record(frame, SCORES) == 90
    assert record(emptied(frame, "y", 10), LABELS) == 100
    record.assert_holds(frame)


@pytest.mark.parametrize("line", ["9,maybe,0.5", "9,,7", "9,,", ",,0.5"])
def test_a_row_that_is_more_than_half_empty_or_wrong_is_still_invalid(record, line):
    text = f"id,y,s\n1,1,0.9\n2,,0.2\n{line}\n"
    with pytest.raises(Refused, match="line 4"):
        record(text, WITH_IDS)
    for _ in range(2):
        assert record(text, f"{WITH_IDS} --on-invalid skip") == 1
    labelling = record.report().labelling
    assert (labelling.waiting_predictions, labelling.skipped_rows) == (1, 1)


def test_an_empty_label_without_an_id_is_invalid(record):
    with pytest.raises(Refused, match="line 2, column 'y'"):
        record(emptied(table(10), "y", 10))


@pytest.mark.parametrize("every", [1, 10])
@pytest.mark.parametrize("form", ["columns", "lists"])
def test_multilabel_rows_wait(recording, form, every):
    record = recording(eg.Multilabel(classes=["a", "b"]))
    frame = table(100).with_columns(y2=1 - pl.col("y"), s2=1 - pl.col("s"))
    if form == "lists":
        frame = frame.select("id", y=pl.concat_list("y", "y2"), s=pl.concat_list("s", "s2"))
        waiting, options = emptied(frame, "y", every), WITH_IDS
    else:
        waiting, options = emptied(emptied(frame, "y", every), "y2", every), f"{WITH_IDS} --label y2 --score s2"
    for content, rows in ((waiting, 100 - 100 // every), (frame, 100)):
        content.write_parquet("export.parquet")
        assert record(None, options, "export.parquet") == rows
        assert record.report().labelling.waiting_predictions == 100 - rows


def test_ranking_groups_wait(recording, client):
    record, options = recording(eg.Ranking()), f"{WITH_IDS} --group q"
    frame = table(100).with_columns(q=pl.int_range(100) // 10)
    clicks = frame.with_columns(pl.when((pl.col("y") == 1) & (pl.col("q") > 0)).then("y"))
    for content, judged in ((clicks, frame[10:]), (frame, frame)):
        assert record(content, options) == judged.height
        exact = client.evaluate(eg.Ranking(), labels=judged["y"], scores=judged["s"], groups=judged["q"])
        assert record.report()["ndcg"].value == pytest.approx(exact["ndcg"].value)


def test_a_missing_prediction_that_counts_as_wrong_does_not_wait(recording):
    record = recording(eg.Multiclass(classes=["a", "b"], missing_is_wrong=True))
    assert record("id,y,p\n1,a,a\n2,b,\n3,,b\n", "--id id --label y --prediction p") == 2
    assert record.report()["accuracy"].value == 0.5


@pytest.mark.parametrize("options", [COLUMNS, WITH_IDS])
def test_a_version_column(record, options):
    frame = table(300).with_columns(v=pl.Series(np.arange(300) % 3).replace_strict({0: "a", 1: "b", 2: "7"}))
    record(frame.filter(v="a")[:50], f"{options} --version a")
    for rows in (240, 300, 300):
        assert record(frame[:rows], f"{options} --version-column v") == rows
    for version in ("a", "b", "7"):
        own = frame.filter(v=version)
        assert record.report(version=version)["brier"].value == pytest.approx(((own["y"] - own["s"]) ** 2).mean())


def test_a_version_column_is_checked_before_any_row_is_stored(record):
    frame, options = table(600).with_columns(v=pl.int_range(600) % 2), f"{COLUMNS} --version-column v"
    with pytest.raises(Refused, match="line 601, column 'v': the value is missing"):
        record(emptied(frame, "v", 600, first=599), options)
    with pytest.raises(Refused, match="more than the 500 versions"):
        record(frame, f"{COLUMNS} --version-column id")
    with pytest.raises(Refused, match="not both"):
        record(frame, f"{options} --version a")
    assert record(frame.filter(v=1), options) == 300
    with pytest.raises(Refused, match="edited copy"):
        record(pl.concat([frame[:-1], flipped(frame[-1])]), options)
    assert record.report().rows == 300


@pytest.mark.parametrize("text", ["id,y,s\n", "id,y,s"])
def test_an_export_with_no_rows_does_nothing(record, simulation, text):
    assert "has 0 rows" in run_record(simulation, record.name, text, WITH_IDS).stdout
    assert simulation.count("imports") == 0
