from dataclasses import replace

import numpy as np
import pytest

from evalgauge_service.core.summary.codec import decode_summary, encode_summary
from evalgauge_service.core.summary.confusion import Confusion
from evalgauge_service.core.summary.sketch import Sketch
from evalgauge_service.core.summary.summary import ROWS, Summary, compress, merge

from .support import BINARY, MODELS, MULTICLASS, MULTILABEL, binary, multiclass, multilabel, recorded, rows_of


def logits(rng, rows):
    return multiclass(rng, rows) | {"scores": rng.normal(0, 20, (rows, 4)).astype(np.float32)}


def best_two(rng, rows):
    labels, scores = multiclass(rng, rows).values()
    return {"labels": labels, "predictions": (-scores).argsort(1)[:, :2], "confidences": -np.sort(-scores)[:, :2]}


def overruled(make):
    def columns(rng, rows):
        return make(rng, rows) | {"predictions": make(rng, rows)["labels"]}

    return columns


CASES = MODELS | {
    "logits": (replace(MULTICLASS, score_type="logit"), logits),
    "best two": (MULTICLASS, best_two),
    "binary logits": (replace(BINARY, score_type="logit", threshold=0.6), binary),
    "binary with predictions": (BINARY, overruled(binary)),
    "multiclass with predictions": (MULTICLASS, overruled(multiclass)),
    "multilabel with predictions": (MULTILABEL, overruled(multilabel)),
}


def assert_same(left, right):
    assert type(left) is type(right)
    if isinstance(left, Summary):
        assert_same(left.tree, right.tree)
    elif isinstance(left, dict):
        assert left.keys() == right.keys()
        for name in left:
            assert_same(left[name], right[name])
    elif isinstance(left, Sketch):
        left, right = left.distinct(), right.distinct()
        np.testing.assert_allclose(left.values, right.values, rtol=1e-12)
        np.testing.assert_allclose(left.point_weights(), right.point_weights())
        assert left.squared_weight == pytest.approx(right.squared_weight)
    elif isinstance(left, Confusion):
        assert [left.classes[cell] for cell in left.labels] == [right.classes[cell] for cell in right.labels]
        np.testing.assert_allclose(left.sums, right.sums)
    else:
        np.testing.assert_allclose(left.values, right.values)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_outputs_are_the_same_with_or_without_labels_in_any_batches(case, weighted):
    task, make = CASES[case]
    rng = np.random.default_rng(0)
    rows = rows_of(task, make(rng, 600) | ({"weights": rng.uniform(0.1, 5, 60).repeat(10)} if weighted else {}))
    whole = task.summarise_outputs(replace(rows, labels=None))
    batches = [rows.take(index) for index in np.split(np.arange(600), [0, 10, 200])]

    assert whole.count(ROWS) == 600
    assert_same(merge([decode_summary(encode_summary(task.summarise_outputs(batch))) for batch in batches]), whole)
    assert_same(
        task.outputs_of(merge([decode_summary(encode_summary(task.summarise_recorded(batch))) for batch in batches])),
        whole,
    )


@pytest.mark.parametrize("case", CASES)
def test_compressing_bounds_the_size(case):
    task, make = CASES[case]
    rows = rows_of(task, make(np.random.default_rng(0), 50_000))
    assert len(encode_summary(compress(task.summarise_outputs(rows)))) < 300_000
    assert (
        len(encode_summary(compress(task.summarise_recorded(rows))))
        < len(encode_summary(compress(task.summarise(rows)))) + 85_000
    )


def test_a_binary_model_stores_nothing_more():
    columns = binary(np.random.default_rng(0), 100)
    assert encode_summary(recorded(BINARY, columns)) == encode_summary(BINARY.summarise(rows_of(BINARY, columns)))
