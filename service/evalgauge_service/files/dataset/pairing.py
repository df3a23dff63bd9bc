"""Joins predictions to their labels by id, and counts the rows that find no partner.

Each side is a frame with a `row` number and its keys: `id`, and where they apply `group` and `version`.
"""

from dataclasses import dataclass

import polars as pl

from evalgauge.display import counted

from ..errors import FileError


@dataclass(frozen=True)
class Pairs:
    """The result of a join, with the counts for --json and the notes for people."""

    rows: pl.DataFrame
    """The `prediction` and `label` row of each pair to evaluate.

    For ranking it also has `group`, `is_returned` and `is_judged`. An item that one side lacks points to another row
    of its group there, which gives it the group's weight and slices.
    """
    unmatched: dict[str, int]
    notes: list[str]


def pair_rows(predicted: pl.DataFrame, labelled: pl.DataFrame, keys: list[str], *, missing_is_wrong: bool) -> Pairs:
    """Joins predictions to labels on `keys`.

    Rows with no partner are left out, except that `missing_is_wrong` keeps labels, with a null `prediction`.
    """
    rows = _matches(predicted, labelled, keys).select("prediction", "label").drop_nulls()
    if rows.is_empty():
        raise _nothing_matches(predicted, labelled, "id")
    waiting = predicted.height - rows.height
    unpredicted = labelled.select(label="row").join(rows, on="label", how="anti", maintain_order="left")
    notes = []
    if waiting:
        notes.append(f"{_portion(waiting, predicted.height, 'prediction')} left out for lack of a label.")
    if unpredicted.height:
        fate = "counted as wrong" if missing_is_wrong else "left out"
        notes.append(f"{_portion(unpredicted.height, labelled.height, 'label')} {fate} for lack of a prediction.")
    unmatched = {"predictions_without_label": waiting, "labels_without_prediction": unpredicted.height}
    return Pairs(pl.concat([rows, unpredicted], how="diagonal") if missing_is_wrong else rows, unmatched, notes)


def pair_ranked_items(predicted: pl.DataFrame, labelled: pl.DataFrame, keys: list[str]) -> Pairs:
    """As `trec_eval -c`: a group counts if it has a label, and all its returned and judged items then count."""
    group = [name for name in ("version", "group") if name in predicted.columns]
    returned = _matches(predicted, labelled, keys)
    unpredicted = labelled.filter(~pl.col("row").is_in(returned["label"].drop_nulls().implode()))
    missed = returned.clear()
    if keys == ["group", "id"]:
        # Each version that served a group answers for all of that group's judgements.
        due = labelled.rename({"row": "label"}).join(predicted.select(group).unique(), on="group", how="left")
        missed = due.join(returned, on=[*group, "label"], how="anti", nulls_equal=True)
    items = pl.concat([returned, missed], how="diagonal").with_columns(
        *(pl.col(side).fill_null(pl.col(side).min().over(group)) for side in ("prediction", "label")),
        is_returned=pl.col("prediction").is_not_null(),
        is_judged=pl.col("label").is_not_null(),
    )
    rows = items.drop_nulls("label")
    if not rows["is_returned"].any():
        raise _nothing_matches(predicted, labelled, keys[0])
    unmatched = {
        "predictions_without_label": returned["label"].null_count(),
        "labels_without_prediction": unpredicted.height,
        "groups_without_label": items.filter(pl.col("label").is_null()).n_unique(group),
        "groups_without_prediction": rows.filter(pl.col("prediction").is_null()).n_unique(group),
    }
    fates = {
        ("returned item", "with no label, taken as not relevant"): int((~rows["is_judged"]).sum()),
        ("judged item", "not returned, counted as missed"): missed.height,
        ("label", "of no known group, left out"): 0 if "group" in keys else unpredicted.height,
        ("group", "with no label, left out"): unmatched["groups_without_label"],
        ("judged group", "with nothing returned, counted as 0"): unmatched["groups_without_prediction"],
    }
    notes = [f"{counted(count, noun)} {fate}." for (noun, fate), count in fates.items() if count]
    return Pairs(rows.select("prediction", "label", "group", "is_returned", "is_judged"), unmatched, notes)


def _matches(predicted: pl.DataFrame, labelled: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Every prediction, with its `label` row or null."""
    labels = labelled.select(*keys, label="row")
    return predicted.with_columns(prediction="row").join(labels, on=keys, how="left", maintain_order="left")


def _portion(count: int, total: int, noun: str) -> str:
    return f"{count:,} of {counted(total, noun)} ({count / total:.1%}) {'is' if count == 1 else 'are'}"


def _nothing_matches(predicted: pl.DataFrame, labelled: pl.DataFrame, key: str) -> FileError:
    if labelled.is_empty():
        return FileError("no row has a label")
    first, other = (
        ", ".join(map(repr, side[key].unique(maintain_order=True).head(3))) for side in (predicted, labelled)
    )
    return FileError(
        f"no {key} is in both files: the predictions begin with {first:.100}, and the labels with {other:.100}"
    )
