"""A breakdown gives each code what its rows alone give: merged, stored, compressed, or with rows taken out."""

import math
from dataclasses import replace

import numpy as np
import pytest

from evalgauge_service.core import cancellation, tasks
from evalgauge_service.core.columns.batch import Batch, Column
from evalgauge_service.core.metrics.context import MetricContext, SliceContexts
from evalgauge_service.core.metrics.registry import measure
from evalgauge_service.core.report.report import Options, make_report, plain_report
from evalgauge_service.core.report.weak_slices.estimates import estimates_of, rests_of
from evalgauge_service.core.summary import codec, keys
from evalgauge_service.core.summary.breakdown import Breakdown
from evalgauge_service.core.summary.sketch import Sketch
from evalgauge_service.core.summary.sketch_stack import SketchStack
from evalgauge_service.core.summary.subtraction import subtract
from evalgauge_service.core.summary.summary import Summary, Sums, compress, merge
from evalgauge_service.core.tasks.checking import check
from evalgauge_service.core.tasks.slices import Sliced, summarise_slices
from tests.metrics.cases import KINDS, make_case

BINARY, REGRESSION = tasks.KINDS["binary"]("1", "0"), tasks.KINDS["regression"]()
MOST_BITS = 20


def checked(task, **columns):
    found = check(task, Batch({name: Column(np.asarray(values)) for name, values in columns.items()}, {}))
    return found.task, found.counted()


def random_rows(kind, seed, count, values=6):
    """A task with any settings, its rows, each row's code, and the row or ranking group that each is moved with."""
    rng = np.random.default_rng(seed)
    shape = {"score_type": ["probability", "logit", "raw"][seed % 3], "ties": seed % 4 == 1}
    shape["outputs"] = rng.choice(["scores", "scores", "predictions", "both"])
    case = make_case(kind, seed, count, rng.choice(["none", "none", "whole", "any"]), **shape)
    names = [name for name in ("classes", "k", "threshold", "score_type") if getattr(case.task, name, None) is not None]
    settings = {name: getattr(case.task, name) for name in names}
    if kind in KINDS[:3] and shape["outputs"] == "scores" and seed % 2:
        settings["missing_is_wrong"] = True
        case.columns["scores"][1:][rng.random(count - 1) < 0.15] = np.nan
    task, rows = checked(tasks.KINDS[kind](**settings), **case.columns)
    owners = np.arange(rows.count) if rows.groups is None else np.unique(rows.groups, return_inverse=True)[1]
    return task, rows, (3 * (rng.zipf(1.5, rows.count) % values))[owners], owners


def sliced(task, rows, codes, chosen):
    return summarise_slices(task, rows.take(chosen.nonzero()[0]), codes[chosen])


@np.errstate(all="ignore")
def numbers_in(task, summary):
    """Everything that a report says, as the words and as the numbers."""
    return numbers_at(plain_report(task, MetricContext(task, summary), ()))


def numbers_at(report, at=None):
    def own(value, shape=()):
        return (
            np.broadcast_to(value, shape) if at is None else np.broadcast_to(value, (*shape, len(report.rows)))[..., at]
        )

    numbers = {name: [own(it) for it in estimate[:5]] for name, estimate in report.metrics.items()}
    for name, estimate in report.class_metrics.items():
        numbers[f"{name} by class"] = [own(it, (len(report.classes),)) for it in estimate[:5]]
    numbers["counts"] = [own(it) for it in (report.rows, report.weight, report.threshold_in_use, report.missing_rows)]
    reasons = {name: str(own(it.reason)) for name, it in report.metrics.items() if np.isnan(own(it.value))}
    warnings = report.warnings if at is None else report.warnings[at]
    return (report.classes, report.has_decisions, list(warnings), reasons), numbers


@np.errstate(all="ignore")
def numbers_by_code(task, breakdown):
    found = {}
    for positions, context in SliceContexts(task, breakdown, 0.95).stacks:
        report = plain_report(task, context, ())
        for at, position in enumerate(positions):
            found[breakdown.codes[position]] = numbers_at(report, at if context.shape else None)
    return found


def assert_alike(found, expected, tolerance=1e-6):
    assert found[0] == expected[0]
    assert list(found[1]) == list(expected[1])
    for name, numbers in expected[1].items():
        assert np.allclose(found[1][name], numbers, tolerance, tolerance, equal_nan=True), name


def assert_within_bounds(found, exact):
    for name, (value, *_, bound) in found[1].items():
        if name != "counts":
            assert np.array_equal(np.isnan(value), np.isnan(exact[1][name][0])), name
            assert not np.any(abs(value - exact[1][name][0]) > bound + 1e-8 * (1 + abs(value))), name


def assert_like_summaries(task, breakdown, by_code):
    assert breakdown.codes.tolist() == sorted(by_code)
    assert breakdown.rows.tolist() == [by_code[code].count(keys.ROWS) for code in sorted(by_code)]
    for code, found in numbers_by_code(task, breakdown).items():
        expected = numbers_in(task, by_code[code])
        assert_alike(found, expected)
        assert_alike(numbers_in(task, breakdown.summary(code)), expected)


def alone(task, rows, codes, chosen):
    members = {code: (chosen & (codes == code)).nonzero()[0] for code in np.unique(codes[chosen]).tolist()}
    return {code: task.summarise(rows.take(index)) for code, index in members.items()}


def stored(breakdown):
    return codec.decode_breakdown(codec.encode_breakdown(breakdown))


def names_in(tree):
    return {name: names_in(node) if isinstance(node, dict) else None for name, node in tree.items()}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
def test_merged_and_stored_parts_give_each_code_its_own_rows(kind, seed):
    task, rows, codes, owners = random_rows(kind, seed, 120)
    parts = [stored(sliced(task, rows, codes, owners % 3 == part)) for part in range(3)]
    merged = stored(Breakdown.merge([parts[0], Breakdown(), Breakdown.merge(parts[1:])]))
    assert_like_summaries(task, merged, alone(task, rows, codes, codes >= 0))
    assert not merged.summary(1)


@pytest.mark.parametrize("weighted", [False, True])
def test_many_small_sketches_merge_as_each_does_alone(weighted):
    rng = np.random.default_rng(0)
    codes = rng.zipf(1.2, 12_000) % 200
    weights = {"weights": rng.lognormal(0, 2, len(codes)) * 10.0 ** (codes % 7 * 4)} if weighted else {}
    task, rows = checked(REGRESSION, labels=0 * codes, predictions=rng.normal(size=len(codes)).round(3), **weights)
    # The parts are few rows into many, and two of one size, both exact and compressed.
    for cut, points in ((11_800, 10**6), (11_800, 64), (6_000, 10**6), (6_000, 64)):
        is_old = np.arange(len(codes)) < cut
        parts = [sliced(task, rows, codes, is_old).compressed(points), sliced(task, rows, codes, ~is_old)]
        merged = Breakdown.merge(parts)
        for code in merged.codes[::9]:
            found = merged.summary(code).tree["residuals"].distinct()
            expected = merge([it.summary(code) for it in parts if it.summary(code)]).tree["residuals"].distinct()
            assert found.values.tolist() == expected.values.tolist()
            assert found.point_weights() == pytest.approx(expected.point_weights())
            assert found.errors is expected.errors is None or np.allclose(found.errors, expected.errors, 1e-5, 1e-12)


def test_parts_of_different_tasks_merge_as_their_summaries_do():
    rng, multiclass = np.random.default_rng(0), tasks.KINDS["multiclass"]
    raw = replace(BINARY, score_type="raw", threshold=None)
    labels, codes = rng.integers(2, size=60), np.arange(60) % 3
    versions = {
        multiclass(("0", "1")): [
            (multiclass(("0", "1"), k=(1,)), {"scores": rng.dirichlet([1, 1], 60)}),
            (multiclass(("2", "1", "0"), missing_is_wrong=True), {"predictions": rng.integers(3, size=60)}),
        ],
        raw: [(raw, {"scores": rng.normal(size=60)}), (replace(raw, threshold=0.2), {"scores": rng.normal(size=60)})],
    }
    for task, batches in versions.items():
        parts = [
            summarise_slices(*checked(version, labels=labels, **columns), codes * 2 + 4 * shift)
            for shift, (version, columns) in enumerate(batches)
        ]
        by_code = {code: merge([it.summary(code) for it in parts if it.summary(code)]) for code in range(0, 10, 2)}
        assert_like_summaries(task, stored(Breakdown.merge(parts)), by_code)
        assert_like_summaries(task, Breakdown.of_summaries(by_code | {1: Summary()}), by_code)


def test_codes_can_be_chosen_and_renumbered():
    task, rows, codes, _ = random_rows("binary", 0, 200)
    by_code, breakdown = alone(task, rows, codes, codes >= 0), summarise_slices(task, rows, codes)
    moved = breakdown.only(np.array([9, 3, 4, 0])).renumbered(100 - np.arange(20))
    assert_like_summaries(task, moved, {100 - code: by_code[code] for code in (0, 3, 9)})
    assert 0 < moved.nbytes < breakdown.nbytes
    for empty in (breakdown.only(np.array([1])), stored(Breakdown()).compressed(64).renumbered(np.arange(0))):
        assert (bool(empty), len(empty.codes), len(empty.rows), empty.most_points) == (False, 0, 0, 0)
        assert not make_report(task, Summary(), Options(), {"shop": Sliced(["a", "b"], empty)}).slices["shop"].values


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS[:4])
def test_a_compressed_breakdown_is_each_summary_compressed_and_within_its_bounds(kind, seed):
    task, rows, codes, owners = random_rows(kind, seed, 2_500, values=4)
    whole, folded = summarise_slices(task, rows, codes), Breakdown()
    assert_like_summaries(task, whole.compressed(64), {code: compress(whole.summary(code), 64) for code in whole.codes})
    for part in range(4):
        folded = stored(Breakdown.merge([folded, sliced(task, rows, codes, owners % 4 == part)]).compressed(64))
    assert folded.most_points <= 64
    exact = numbers_by_code(task, whole)
    for code, found in numbers_by_code(task, folded).items():
        assert_within_bounds(found, exact[code])
    for _, numbers in numbers_by_code(task, folded.without_error_bounds()).values():
        assert not any(np.any(estimate[4]) for name, estimate in numbers.items() if name != "counts")


def test_bins_of_equal_count_are_found_for_each_slice():
    rng = np.random.default_rng(0)
    codes, scores = rng.integers(4, size=24_000), rng.beta(1, 30, 24_000)
    labels = rng.random(len(codes)) < np.where(codes % 2, scores, 0.065 - scores)
    task, rows = checked(BINARY, labels=labels, scores=scores)
    by_code, breakdown = alone(task, rows, codes, codes >= 0), summarise_slices(task, rows, codes)
    assert_like_summaries(task, breakdown, by_code)
    found = numbers_by_code(task, breakdown.compressed(100))
    assert [found[code][1]["calibration_error"][4] > 0 for code in (0, 2)] == [True, True]
    for code, summary in by_code.items():
        assert_within_bounds(found[code], numbers_in(task, summary))


@pytest.mark.parametrize("chosen", [[4], range(0, 90, 7), range(90)], ids=["one", "some", "all"])
@np.errstate(all="ignore")
def test_a_slices_rest_is_all_the_other_rows(chosen):
    errors, codes = np.random.default_rng(0).normal(size=900), np.arange(900) % 90
    task, rows = checked(REGRESSION, labels=0 * errors, predictions=errors)
    rests = rests_of(SliceContexts(task, summarise_slices(task, rows, codes), 0.95), np.array(chosen), sketched=True)
    for name, average in (("mae", np.mean), ("median_absolute_error", np.median)):
        assert estimates_of(rests, name).value == pytest.approx([average(abs(errors[codes != it])) for it in chosen])


@pytest.mark.parametrize("kind", KINDS)
def test_subtracting_rows_from_a_breakdown_leaves_that_of_the_others(kind):
    compared = 0
    for seed in range(seeds := 12):
        task, rows, codes, owners = random_rows(kind, seed, 400, values=4)
        leaves = np.isin(owners, owners[:3]) | ((codes == 9) & (seed % 2 == 1))
        left, bits = stored(summarise_slices(task, rows, codes)).subtract(sliced(task, rows, codes, leaves))
        if bits < MOST_BITS:
            compared += 1
            found, fresh = (
                numbers_by_code(task, stored(left)),
                numbers_by_code(task, sliced(task, rows, codes, ~leaves)),
            )
            assert found.keys() == fresh.keys()
            for code, expected in fresh.items():
                assert_alike(found[code], expected)
    assert compared >= 0.75 * seeds


@pytest.mark.parametrize("function", ["summarise_recorded", "summarise_outputs"])
@pytest.mark.parametrize("kind", KINDS)
def test_subtracting_rows_one_by_one_leaves_the_summary_of_the_others(kind, function):
    compared = 0
    for seed in range(seeds := 6):
        task, rows, _, owners = random_rows(kind, seed, 40 if kind == "ranking" else 6)

        def summary_of(chosen, task=task, rows=rows):
            return getattr(task, function)(rows.take(chosen.nonzero()[0]))

        summary, lost = summary_of(owners >= 0), 0
        for owner in range(owners.max() + 1):
            summary, bits = subtract(summary, summary_of(owners == owner))
            fresh = summary_of(owners > owner)
            if (lost := lost + bits) > MOST_BITS:
                summary, lost = fresh, 0
                continue
            compared += 1
            assert names_in(summary.tree) == names_in(Breakdown.of_summaries({0: fresh}).summary(0).tree)
            summary = codec.decode_summary(codec.encode_summary(summary))
            if function == "summarise_recorded":
                assert_alike(numbers_in(task, summary), numbers_in(task, fresh))
                summary_outputs, fresh = task.outputs_of(summary), task.outputs_of(fresh)
            else:
                summary_outputs = summary
            views = [flattened(dict(task.prediction_views(each))) for each in (summary_outputs, fresh)]
            assert views[0] == pytest.approx(views[1])
        assert not summary
    assert compared >= 2 * seeds


def flattened(node):
    if isinstance(node, Sketch):
        return [*node.distinct().values, *node.distinct().point_weights(), node.weight, node.squared_weight]
    if isinstance(node, dict | tuple | list):
        children = [node[name] for name in sorted(node)] if isinstance(node, dict) else node
        return [number for child in children for number in flattened(child)]
    return np.ravel(node).tolist()


@pytest.mark.parametrize("seed", range(12))
def test_a_compressed_sketch_keeps_true_bounds_as_rows_leave(seed):
    rng = np.random.default_rng(seed)
    values = np.sort(rng.normal(size=1_500).round(2 if seed % 2 else 9))
    weights = rng.lognormal(0, 1, len(values)) if seed % 3 else np.ones(len(values))

    def summary_of(index):
        sketch = Sketch.of(values[index], weights[index] if seed % 3 else None)
        return keys.ROWS.of(Sums(len(index))) | keys.LABEL_DELAY.of(sketch)

    summary, stays = compress(summary_of(np.arange(len(values)))), np.ones(len(values), bool)
    inner = ((values > values[0]) & (values < values[-1])).nonzero()[0]
    # Rows leave from anywhere, or in runs that empty whole points.
    order = rng.permutation(inner) if seed % 4 else inner[:: 1 if seed else -1]
    for leaving in np.array_split(order[:1_200], 8):
        summary, bits = subtract(summary, summary_of(leaving))
        stays[leaving], sketch = False, summary[keys.LABEL_DELAY]
        assert bits < 3
        assert sketch.weights.min() > 0
        assert (sketch.values[0], sketch.values[-1]) == (values[0], values[-1])
        assert sketch.weight == pytest.approx(weights[stays].sum())
        at = np.union1d(values, sketch.values)
        gaps = sketch.values.searchsorted(at, "right") - 1
        true = (weights * stays).cumsum()[values.searchsorted(at, "right") - 1]
        assert np.all(abs(sketch.weights.cumsum()[gaps] - true) <= sketch.errors[gaps] * sketch.weight + 1e-9)
    assert subtract(summary, summary_of((values == values[-1]).nonzero()[0])) == (summary, math.inf)


@pytest.mark.parametrize("kind", KINDS[:4])
def test_a_compressed_breakdown_stays_within_its_bounds_as_rows_leave(kind):
    compared = 0
    for seed in range(seeds := 4):
        task, rows, codes, owners = random_rows(kind, seed, 3_000, values=5)
        breakdown, stays = summarise_slices(task, rows, codes).compressed(64), owners >= 0
        for first in range(0, 24, 4):
            leaves = (owners >= first) & (owners < first + 4)
            left, bits = breakdown.subtract(sliced(task, rows, codes, leaves))
            if bits < MOST_BITS:
                breakdown, stays, compared = left, stays & ~leaves, compared + 1
        exact = numbers_by_code(task, sliced(task, rows, codes, stays))
        for code, found in numbers_by_code(task, breakdown).items():
            assert_within_bounds(found, exact[code])
    assert compared >= 4 * seeds


def bits_lost(task, leaving, **columns):
    task, rows = checked(task, **columns)
    return subtract(task.summarise_recorded(rows), task.summarise_recorded(rows.take(np.array(leaving))))[1]


def test_subtraction_says_when_it_cannot_be_trusted():
    labels = np.random.default_rng(0).normal(size=500)
    outlier = np.arange(500) == 7
    assert bits_lost(REGRESSION, [7, labels.argmax()], labels=labels, predictions=labels + labels[::-1]) < 1
    assert bits_lost(REGRESSION, [7], labels=labels, predictions=labels + np.where(outlier, 1e10, 1)) == math.inf
    assert bits_lost(REGRESSION, [7], labels=1e6 + labels / 100 + 1e6 * outlier, predictions=labels) > MOST_BITS
    assert bits_lost(REGRESSION, [7], labels=outlier * 1.0, predictions=labels) == math.inf
    assert bits_lost(REGRESSION, [7], labels=0 * labels, predictions=labels) < 1
    decisions = {"labels": labels > 0, "predictions": labels > 1}
    assert bits_lost(BINARY, [7], **decisions) == 0
    assert bits_lost(BINARY, [7], **decisions, weights=np.where(outlier, 1e25, 1)) == math.inf
    flags, multilabel = np.array([[1, 1], [1, 1], [1, 0]]), tasks.KINDS["multilabel"]()
    assert bits_lost(multilabel, [0], labels=flags, predictions=flags) < 3
    assert bits_lost(multilabel, [0, 1], labels=flags, predictions=flags) == math.inf


def test_rows_that_a_summary_never_had_cannot_be_subtracted():
    task, rows = checked(BINARY, labels=[0, 1, 1, 1], scores=[0.1, 0.6, 0.7, 0.8])
    summary, other = task.summarise(rows.take(np.arange(3))), task.summarise(rows.take(np.array([3])))
    assert subtract(summary, other) == (summary, math.inf)
    breakdown = Breakdown.of_summaries({2: summary})
    for code in (1, 2, 3):
        assert breakdown.subtract(Breakdown.of_summaries({code: other})) == (breakdown, math.inf)


def test_skipped_rows_are_still_counted_when_no_row_is_left():
    task, rows = checked(BINARY, labels=[0, 1], scores=[0.1, 0.6])
    left, bits = subtract(task.summarise(rows) | keys.INVALID_ROWS.of(Sums(3)), task.summarise(rows))
    assert (left.tree, bits) == ({"invalid_rows": Sums(3)}, 0)


def test_a_stored_breakdown_is_read_without_a_copy():
    task, rows, codes, _ = random_rows("regression", 0, 200)
    data = codec.encode_breakdown(summarise_slices(task, rows, codes))
    residuals = codec.decode_breakdown(data).stack.tree["residuals"]
    assert isinstance(residuals, SketchStack)
    assert np.shares_memory(residuals.values, np.frombuffer(data, np.uint8))


def test_summarising_and_measuring_stop_once_nobody_waits():
    task, rows = checked(BINARY, labels=[0, 1], scores=[0.1, 0.6])
    context = MetricContext(task, task.summarise(rows))
    with cancellation.while_wanted(lambda: False):
        with pytest.raises(cancellation.Abandoned):
            summarise_slices(task, rows, np.array([0, 1]))
        with pytest.raises(cancellation.Abandoned):
            measure(context, "roc_auc")
