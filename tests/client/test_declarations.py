"""The table of columns and the tasks' classes agree with the protos, and drive the calls."""

import dataclasses
import inspect
import pickle
import subprocess
import sys

import pytest

import evalgauge as eg
from evalgauge._calls.signatures import takes_columns
from evalgauge.columns import COLUMNS, OUTPUT_COLUMNS, ColumnArguments, accepted_columns
from evalgauge.data.batch import make_batch
from evalgauge.tasks import SETTINGS, TASKS, task_class
from evalgauge.v1 import batch_pb2, service_pb2, task_pb2


def output_of(program):
    return subprocess.check_output([sys.executable, "-c", program], text=True)


def test_the_table_has_the_columns_of_the_proto():
    assert COLUMNS.keys() == set(batch_pb2.Batch.DESCRIPTOR.fields_by_name) - {"candidates"}
    assert set(OUTPUT_COLUMNS) == set(batch_pb2.Candidate.DESCRIPTOR.fields_by_name) - {"name"}
    assert ColumnArguments.__annotations__.keys() == COLUMNS.keys() - {"labels", "slices", "ids", "times"}


def test_labels_sent_alone_take_only_keys_and_times():
    columns = accepted_columns(("labels", "scores", "groups"), is_recorded=True, has_outputs=False)
    assert columns == {"labels", "groups", "ids", "times"}


def test_help_shows_every_column():
    for name in COLUMNS:
        assert name in inspect.signature(eg.Client.record).parameters
        assert f"\n    {name}: " in inspect.getdoc(eg.Client.record)


@pytest.mark.parametrize(
    ("call", "keyword"), [("evaluate", "score"), ("evaluate", "ids"), ("compare", "slices"), ("blend", "groups")]
)
def test_a_keyword_that_a_call_lacks_is_a_type_error(client, call, keyword):
    with pytest.raises(TypeError, match=rf"{call}\(\) got an unexpected keyword argument '{keyword}'"):
        getattr(client, call)(eg.Binary(), labels=[1], **{keyword: [1]})


def test_the_tasks_have_the_kinds_and_settings_of_the_proto():
    messages = {field.name: field.message_type for field in task_pb2.Task.DESCRIPTOR.fields}
    assert TASKS.keys() == messages.keys()
    for kind, task in TASKS.items():
        assert getattr(eg, task.__name__) is task
        assert task.__name__ in eg.__all__
        assert {field.name for field in dataclasses.fields(task)} == set(messages[kind].fields_by_name) <= set(SETTINGS)
    assert task_class("from a newer server") is eg.Task


def test_a_users_subclass_is_sent_as_its_base(client):
    class Fraud(eg.Binary):
        pass

    assert client.register("m", Fraud()).task == eg.Binary()
    assert TASKS["binary"] is eg.Binary


def test_a_task_pickled_by_an_older_client_loads():
    task = eg.Binary(threshold=0.3)
    assert pickle.loads(pickle.dumps(task, 0).replace(b"evalgauge.tasks", b"evalgauge._tasks")) == task


def test_the_declarations_load_no_large_library():
    program = "import sys; from evalgauge import columns, tasks; print({'numpy', 'google'} & set(sys.modules))"
    assert output_of(program) == "set()\n"


def test_send_takes_any_request_and_its_batch():
    with eg.Client.local() as client:
        client.register("m", eg.Regression())
        batch = make_batch(labels=[1, 2], predictions=[1, 4])
        assert client.send("Record", service_pb2.RecordRequest(model="m"), batch).rows == 2
        assert client.query("m")["mae"].value == 1


NEW_COLUMNS = """
from evalgauge import columns

for singular, holds in (("household", "key"), ("mileage", "number")):
    name = f"{singular}s"
    columns.COLUMNS[name] = columns.ColumnSpec(name, singular, "attribute", holds, f"--{singular}", "New.")
    columns.PREDICTION_COLUMNS += (name,)

import evalgauge as eg
from evalgauge_service.core.tasks.regression import Regression

seen, summarise = set(), Regression.summarise


def spy(task, rows, *args, **kwargs):
    if rows.extras:
        seen.update(zip(rows.labels.tolist(), rows.extras["households"].tolist(), rows.extras["mileages"].tolist()))
    return summarise(task, rows, *args, **kwargs)


Regression.summarise = spy
with eg.Client.local() as client:
    client.evaluate(eg.Regression(), labels=[1], predictions=[0], households=[7], mileages=[0.5])
    client.register("m", eg.Regression())
    client.record("m", ids=["a"], predictions=[0], households=["7"], mileages=[1.5])
    with client.recorder("m") as recorder:
        recorder.add(id="b", prediction=0, household=7.0, mileage=2.5)
        recorder.add(id="c", prediction=0, household=None)
        recorder.add(id="d", prediction=0, household="", mileage=1)
    assert recorder.counts == eg.Counts(sent=2, dropped=0, rejected=1, pending=0)
    client.record("m", ids=["a", "b"], labels=[2, 3])
    assert client.query("m").rows == 2
print(sorted((label, mileage) for label, _, mileage in seen), len({household for _, household, _ in seen}))
"""


def test_a_new_line_in_the_table_reaches_the_task_through_every_call():
    assert output_of(NEW_COLUMNS) == "[(1.0, 0.5), (2.0, 1.5), (3.0, 2.5)] 1\n"


def test_a_patched_name_outlives_the_lookup_of_other_names():
    program = """
import evalgauge as eg
from unittest import mock

eg.Recorder = "set before any use"
with mock.patch("evalgauge.Client", "patched"):
    print(hasattr(eg, "__wrapped__"), eg.Client, eg.Recorder)
print(eg.Client.__name__)
"""
    assert output_of(program) == "False patched set before any use\nClient\n"


def test_an_error_lists_columns_in_one_order_whatever_the_order_of_the_keywords():
    with (
        eg.Client.local() as client,
        pytest.raises(eg.InvalidInput, match=r"labels has 2.*scores has 3.*weights has 1"),
    ):
        client.evaluate(eg.Binary(), weights=[1], scores=[0.1, 0.2, 0.3], labels=[0, 1])


def test_the_columns_help_lines_up_in_a_docstring_that_python_has_dedented():
    def call(*, labels=None, other=None, **columns): ...

    call.__doc__ = "Does it.\n\nArgs:\n    {columns}\n    other: Another.\n"  # as from Python 3.13 on
    arguments = takes_columns()(call).__doc__.splitlines()[3:]
    assert {len(line) - len(line.lstrip()) for line in arguments} == {4}
