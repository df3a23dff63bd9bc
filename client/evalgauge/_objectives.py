"""Objectives as text, such as "recall >= 0.8", and as messages."""

import re
from contextlib import suppress

from evalgauge.errors import InvalidInput
from evalgauge.v1 import service_pb2

_FORM = re.compile(r"([\w@]+)(?:\[(.+)\])?\s*([<>]=)([^<>]+)", re.DOTALL)


def objective_message(text: object) -> service_pb2.Objective:
    if isinstance(text, str) and (found := _FORM.fullmatch(text.strip())):
        metric, class_name, sign, number = found.groups()
        with suppress(ValueError):
            message = service_pb2.Objective(metric=metric, class_name=class_name)
            setattr(message, "at_least" if sign == ">=" else "at_most", float(number))
            return message
    raise InvalidInput(
        f'objectives: expected text such as "recall >= 0.8", "rmse <= 3" or "recall[fox] >= 0.7", not {text!r:.80}'
    )


def objective_text(message: service_pb2.Objective) -> str:
    subject = f"{message.metric}[{message.class_name}]" if message.class_name else message.metric
    sign, target = (">=", message.at_least) if message.HasField("at_least") else ("<=", message.at_most)
    return f"{subject} {sign} {target:.15g}"
