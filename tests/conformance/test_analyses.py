"""`compare`, `compare_versions`, `ceiling`, `diagnose` and `blend` agree with `evaluate`, and find the better model."""

import pytest

import evalgauge as eg

from .agreement import assert_same, values_of

pytestmark = pytest.mark.embedded


@pytest.fixture
def reports(local, sample):
    return {model: local.evaluate(sample.task, **sample.rows(model)) for model in ("good", "poor")}


def test_a_model_is_no_better_than_itself(local, sample, reports):
    result = local.compare(sample.task, **sample.candidates(a="good", b="good"))
    assert result.winner is None
    assert {it.metric: it.value for it in result.differences} == dict.fromkeys(reports["good"].metrics, 0)
    assert not [it.metric for it in result.differences if it.better or (it.p_value is not None and it.p_value < 0.999)]


def test_a_paired_test_finds_the_better_model(local, remote, sample, reports):
    arguments = sample.candidates(poor="poor", good="good") | sample.full_rows().only("weights")
    result = remote.compare(sample.task, **arguments)
    assert_same(result, local.compare(sample.task, **arguments))
    assert (result.leader, result.winner) == ("good", "good")
    main = result.difference(result.metric, "good", "poor")
    assert main.test not in (None, "unpaired")
    assert main.p_value < 0.001
    assert main.low > 0 if result.higher_is_better else main.high < 0

    good, poor = (values_of(local.evaluate(sample.task, **sample.full_rows(model))) for model in ("good", "poor"))
    assert values_of(result.reports["good"]) == pytest.approx(good)
    differences = {name: result.difference(name, "good", "poor").value for name in good}
    assert differences == pytest.approx({name: good[name] - poor[name] for name in good})


def test_the_better_recorded_version_wins(registered, model, sample, local, reports):
    for version, outputs in {"poor": "poor", "good": "good", "twin": "good"}.items():
        registered.record(model, version=version, **sample.rows(outputs))
    result = registered.compare_versions(model, versions=["poor", "good"])
    assert result.winner == "good"
    assert result.metric == local.compare(sample.task, **sample.candidates(a="good", b="poor")).metric
    for version, report in reports.items():
        assert values_of(result.reports[version]) == pytest.approx(values_of(report))
    assert registered.compare_versions(model, versions=["good", "twin"]).winner is None


def test_a_ceiling_finds_the_stage_that_gains(local, remote, sample, reports):
    arguments = sample.candidates(start="poor", idle="poor", useful="good")
    result = remote.ceiling(sample.task, **arguments)
    assert_same(result, local.ceiling(sample.task, **arguments))
    gain = abs(reports["good"][result.metric].value - reports["poor"][result.metric].value)
    assert result.weak_link == "useful"
    assert [result.stages[stage].gain.value for stage in ("idle", "useful")] == pytest.approx([0, gain])


def test_a_model_that_is_good_only_in_training_is_overfit(local, remote, sample, reports):
    sets = {"training": sample.rows("good"), "validation": sample.rows("poor")}
    result = remote.diagnose(sample.task, **sets)
    assert_same(result, local.diagnose(sample.task, **sets))
    values = [reports[model][result.metric].value for model in ("good", "poor")]
    errors = [1 - value for value in values] if reports["good"].better(result.metric) == "higher" else values
    assert [result.bias_error.value, result.validation_error.value] == pytest.approx(errors)
    assert result.fit == "overfit"

    steady = local.diagnose(sample.task, training=sample.rows(), validation=sample.rows())
    assert steady.variance_error.value == 0
    assert steady.fit != "overfit"


def test_a_blend_leans_on_the_better_model_or_is_clearly_refused(local, remote, sample, reports):
    arguments = sample.candidates(poor="poor", good="good").without("groups")  # `blend` has no such argument
    try:
        result = local.blend(sample.task, **arguments)
    except eg.InvalidInput as refusal:
        with pytest.raises(eg.InvalidInput, match="blend") as remote_refusal:
            remote.blend(sample.task, **arguments)
        assert str(remote_refusal.value) == str(refusal)  # noqa: PT017
        return
    assert_same(remote.blend(sample.task, **arguments), result)
    assert sum(result.weights.values()) == pytest.approx(1)
    assert result.weights["good"] > 0.8
    assert result.comparison.reports["good"][result.metric].value == pytest.approx(reports["good"][result.metric].value)
