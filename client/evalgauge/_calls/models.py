"""The calls that create, describe and delete models."""

from collections.abc import Iterable

from evalgauge._calls.fields import duration_message
from evalgauge._calls.request import Call, Request
from evalgauge._messages import objective_message, task_message
from evalgauge._results.models import Model, model_from
from evalgauge.data._arguments import Names, name_list, one_or_many, optional_name, required_name
from evalgauge.data.times import Span
from evalgauge.errors import InvalidInput
from evalgauge.tasks import ClassName, Task
from evalgauge.v1 import service_pb2


def register(
    model: str,
    task: Task,
    *,
    version: str | None = None,
    mute: Names | None = None,
    label_wait: Span | None = None,
    default_label: ClassName | None = None,
    default_after: Span | None = None,
    objectives: str | Iterable[str] | None = None,
) -> Call[Model]:
    """Creates a model. It is safe to repeat; a different task raises `Conflict`.

    Args:
        version: Gives this version alone its own threshold, classes or cut-offs.
        mute: Warning codes to leave out of the model's reports and gauges. It replaces the earlier list.
        label_wait: How long an id waits for its label, its prediction or a correction, such as "30d". A new model
            has 100 days.
        default_label: The label that a prediction gets if none has come within `default_after`.
        default_after: Reports then cover only predictions older than this; see `provisional` in `query`.
        objectives: Bounds that the gauges watch, such as "recall >= 0.8", or "recall[fox] >= 0.7" for one class.
            They replace the earlier list.
    """
    request = service_pb2.RegisterRequest(
        model=required_name("model", model),
        task=task_message(task),
        version=optional_name("version", version),
        mute=None if mute is None else service_pb2.MutedWarnings(codes=name_list("mute", mute)),
        label_wait=None if label_wait is None else duration_message("label_wait", label_wait),
        default_label=_default_label(default_label, default_after),
    )
    if objectives is not None:
        request.objectives.CopyFrom(service_pb2.Objectives(objectives=map(objective_message, one_or_many(objectives))))
    response = yield Request("Register", request)
    return model_from(response.model)


def get_model(model: str) -> Call[Model]:
    """Describes one model."""
    response = yield Request("GetModel", service_pb2.GetModelRequest(model=required_name("model", model)))
    return model_from(response.model)


def list_models() -> Call[list[Model]]:
    """Describes every model, in order of name."""
    models: list[Model] = []
    token = ""
    while True:
        response = yield Request("ListModels", service_pb2.ListModelsRequest(page_token=token))
        models += map(model_from, response.models)
        if not (token := response.next_page_token):
            return models


def delete_model(model: str) -> Call[None]:
    """Deletes a model with its rows and gauges."""
    yield Request("DeleteModel", service_pb2.DeleteModelRequest(model=required_name("model", model)))


def _default_label(label: ClassName | None, after: Span | None) -> service_pb2.DefaultLabel | None:
    if label is None and after is None:
        return None
    if label is None or after is None:
        raise InvalidInput(
            'default_label and default_after go together, as in default_label=0, default_after="30d".',
            reason="incomplete_default_label",
        )
    return service_pb2.DefaultLabel(
        label=required_name("default_label", label), after=duration_message("default_after", after)
    )
