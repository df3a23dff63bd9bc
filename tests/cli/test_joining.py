"""`evaluate` and `compare` on labels that are in another file or still empty, and on several versions."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
import pytrec_eval

BINARY = "--task binary --label y --score s --id id"
JOINED = f"evaluate predictions --label-file labels {BINARY}"
RANKING = "--task ranking --label y --score s --id id --group q"


def write(**files):
    for name, text in files.items():
        Path(name).write_text(text)


def value(report, metric):
    return report["metrics"][metric]["value"]


def test_two_files_give_the_joined_files_report(run):
    write(
        predictions="id,s,a\n1,0.9,x\n2,0.8,x\n3,0.3,z\n4,0.5,z\n",
        labels="y;id;w;b\n0;2.0;1,5;u\n1;9;1;u\n1;3;2;v\n1;1;1;u\n",
    )
    options = "--slice a --slice b --weight w"
    report = run.json(f"{JOINED} {options}")
    assert report.pop("unmatched") == {"predictions_without_label": 1, "labels_without_prediction": 1}
    joined = "y,s,a,b,w\n1,0.9,x,u,1\n0,0.8,x,u,1.5\n1,0.3,z,v,2\n"
    assert report == run.json(f"evaluate - --task binary --label y --score s {options}", input=joined)
    assert run(JOINED).stderr.splitlines() == [
        "Note: 1 of 4 predictions (25.0%) is left out for lack of a label.",
        "Note: 1 of 4 labels (25.0%) is left out for lack of a prediction.",
    ]


def test_a_column_of_one_name_in_both_files(run):
    write(predictions="id,target\n1,5\n2,7\n2,7\n")
    pl.DataFrame({"id": [2.0, 1.0], "target": [6, 8]}).write_parquet("labels")
    command = "evaluate predictions --label-file labels --task regression --id id --label target --prediction target"
    assert value(run.json(command), "mae") == 2


@pytest.mark.parametrize(
    ("labels", "command", "cause"),
    [
        ("id,y\n3,1\n2,x\n", JOINED, "labels, line 3, column 'y': found 'x'"),
        ("id,y\n3,1\n", JOINED, "predictions, line 4, column 's': '?' is not a number"),
        ("id,y\n1,1\n2,0\n1.0,0\n", JOINED, "id '1' has different values at labels, line 2 and at labels, line 4"),
        ("id,y\nu1,1\n", JOINED, "no id is in both files: the predictions begin with '1', '2', '3', and the"),
        ("id,y\n1,\n", JOINED, "no row has a label"),
        ("id,y\n1,1\n,0\n", JOINED, "labels, line 3, column 'id': the value is missing"),
        ("id,y\n4.00012E+15,1\n", JOINED, "spreadsheet"),
        ("id,y\n1,1\n", JOINED.removesuffix(" --id id"), "--label-file needs --label, and --id"),
        ("id,y\n1,1\n", f"evaluate predictions labels {BINARY}", "give --label-file"),
        ("1 0 a 1\n", "evaluate predictions labels --task ranking", "give its judgements as --label-file"),
        ("id,y\n1,1\n", f"{JOINED} --version v1", "needs --version-column"),
    ],
)
def test_names_the_cause(run, labels, command, cause):
    write(predictions="id,s\n1,0.9\n2,0.8\n3,?\n", labels=labels)
    assert cause in run.error(command)


@pytest.mark.parametrize(
    ("predictions", "options"),
    [
        ("id,p\n1,0.9\n2,0.1\n", "--task binary --score p"),
        ("id,p\n1,1\n2,0\n", "--task multiclass --prediction p"),
        ("id,p\n1,[0.1 0.9]\n2,[0.9 0.1]\n", "--task multiclass --classes 0,1 --score p"),
    ],
)
def test_a_label_with_no_prediction_can_count_as_wrong(run, predictions, options):
    write(predictions=predictions, labels="id,y\n1,1\n2,0\n3,0\n4,1\n")
    command = f"evaluate predictions --label-file labels --id id --label y {options}"
    assert value(run.json(command), "accuracy") == 1
    assert value(run.json(f"{command} --missing-is-wrong"), "accuracy") == 0.5


@pytest.mark.parametrize("empty", ["", '""', " ", r"\N"])
def test_labels_that_are_still_empty(run, empty):
    rows = "id,y,s\n" + "".join(f"{n},{empty if n == 4 else n % 2},0.9\n" for n in range(10))
    report = run.json(f"evaluate - {BINARY}", input=rows)
    assert (report["rows"], report["unmatched"]["predictions_without_label"]) == (9, 1)
    assert value(report, "accuracy") == pytest.approx(5 / 9)
    assert "no label yet, give --id" in run.error("evaluate - --task binary --label y --score s", input=rows)


def test_an_unjudged_item_keeps_its_rank(run):
    report = run.json(f"evaluate - {RANKING}", input="q,id,y,s\na,1,,2\na,2,1,1\nb,1,,1\n")
    assert (value(report, "mrr"), report["unmatched"]["groups_without_label"]) == (0.5, 1)


def test_versions_are_reported_apart(run):
    write(predictions="id,s,v\n1,0.9,1.10\n2,0.1,1.10\n1,0.9,1.1\n2,0.9,1.1\n", labels="id,y\n1,1\n2,0\n")
    command = f"{JOINED} --version-column v"
    by_version = run.json(command)["slices"]["v"]
    assert {name: value(part, "balanced_accuracy") for name, part in by_version.items()} == {"1.10": 1, "1.1": 0.5}
    assert "pool 2 versions" in run(command).stderr
    assert value(run.json(f"{command} --version 1.1"), "accuracy") == 0.5
    assert "Column 'v' has '1.1', '1.10'" in run.error(f"{command} --version 2")
    assert "--version-column" in run.error(JOINED)


def test_each_version_ranks_a_group_on_its_own(run):
    write(predictions="q,id,s,v\na,1,2,old\na,3,9,old\na,1,1,new\na,2,0,new\n", labels="q,id,y\na,1,1\na,2,1\n")
    by_version = run.json(f"evaluate predictions --label-file labels {RANKING} --version-column v")["slices"]["v"]
    assert value(by_version["new"], "ndcg") == 1
    assert value(by_version["old"], "ndcg") == pytest.approx(1 / np.log2(3) / (1 + 1 / np.log2(3)))
    one_file = "q,y,s,v\na,1,2,old\na,0,1,old\na,0,9,new\na,1,8,new\n"
    report = run.json("evaluate - --task ranking --label y --score s --group q --version-column v", input=one_file)
    assert value(report, "mrr") == 0.75


def test_a_missed_item_has_its_groups_weight_and_slice(run):
    write(predictions="q,id,s,w,g\na,1,1,3,x\nb,1,1,1,z\n", labels="q,id,y\na,1,1\na,2,1\nb,1,1\n")
    report = run.json(f"evaluate predictions --label-file labels {RANKING} --weight w --slice g")
    assert value(report, "recall@10") == (3 * 0.5 + 1) / 4
    assert {name: part["rows"] for name, part in report["slices"]["g"].items()} == {"x": 2, "z": 1}


def test_trec_files_agree_with_trec_eval(run):
    random = np.random.default_rng(0)

    def documents(count):
        return [f"doc,{number}" for number in random.choice(40, count, replace=False)]

    returned = {str(query): {name: random.normal() for name in documents(15)} for query in range(12)}
    judged = {str(query): {name: place % 3 for place, name in enumerate(documents(12))} for query in range(2, 13)}
    write(
        run="".join(f"{q} Q0 {name}  1\t{s} bm25\n" for q, items in returned.items() for name, s in items.items()),
        qrels="".join(f"{q}\t0\t{name}\t{y}\n" for q, items in judged.items() for name, y in items.items()),
    )
    report = run.json("evaluate run --label-file qrels --task ranking --k 10")
    names = {"map": "map", "ndcg": "ndcg", "mrr": "recip_rank", "ndcg@10": "ndcg_cut_10", "recall@10": "recall_10"}
    names |= {"precision@10": "P_10"}
    by_query = pytrec_eval.RelevanceEvaluator(judged, set(names.values())).evaluate(returned)
    for ours, theirs in names.items():
        # Query 12 has nothing returned, and counts as 0.
        assert value(report, ours) == pytest.approx(sum(each[theirs] for each in by_query.values()) / len(judged))
    assert (report["unmatched"]["groups_without_label"], report["unmatched"]["groups_without_prediction"]) == (2, 1)


def test_a_short_trec_line(run):
    write(run="1 Q0 a 1 0.5 x\n", qrels="1 0 a 1\n" * 3 + "1 0 b\n")
    assert "qrels: line 4 has 3 cells" in run.error("evaluate run --label-file qrels --task ranking")


def test_compare_joins_too(run):
    write(first="id,old,new\n1,1,2\n2,5,3\n", second="id,old,new\n3,0,4\n4,0,0\n", labels="id,y\n3,4\n2,3\n1,1\n")
    options = "--task regression --label y --prediction old --prediction new"
    comparison = run.json(f"compare first second --label-file labels --id id {options}")
    assert comparison.pop("unmatched")["predictions_without_label"] == 1
    assert comparison == run.json(f"compare - {options}", input="y,old,new\n1,1,2\n3,5,3\n4,0,4\n")
