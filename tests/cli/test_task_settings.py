"""The flags of settings that change what counts, and the warnings of a history."""

from pathlib import Path

import pytest


def test_the_refusal_of_a_missing_prediction_names_the_flag_that_counts_it(run):
    Path("answers.csv").write_text("y,answer\na,a\nb,b\nc,\na,a\nb,\nc,c\n")
    command = "evaluate answers.csv --task multiclass --label y --prediction answer"
    assert "--missing-is-wrong" in run.error(command)
    assert run.json(command, "--missing-is-wrong")["metrics"]["accuracy"]["value"] == pytest.approx(4 / 6)


def test_empty_groups_can_count_as_0(run):
    Path("run.csv").write_text("query,y,score\n1,1,2\n1,0,1\n2,0,2\n2,0,1\n")
    command = "evaluate run.csv --task ranking --label y --score score --group query"
    assert [run.json(command, *flag)["metrics"]["mrr"]["value"] for flag in ([], ["--count-empty-groups"])] == [1, 0.5]


def test_a_history_tells_when_its_gravest_warning_was(served, remote, model):
    for day, positives in (("2024-03-01", 1), ("2024-03-02", 60)):
        labels = [1] * positives + [0] * (200 - positives)
        remote.record(model, labels=labels, predictions=labels, times=day)
    text = " ".join(served(f"query {model} --step 1d").stdout.split())
    assert "CLASS_IMBALANCE in 2 steps, gravest at 2024-03-01 00:00, last at 2024-03-02 00:00" in text
