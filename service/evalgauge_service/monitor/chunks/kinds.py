"""The kinds of stored part, and which of them a report reads on each clock."""

from typing import Literal, TypeAlias

Clock: TypeAlias = Literal["prediction", "completion"]

# Sent with labels and without ids. It serves both clocks, and gives its own outputs.
COMPLETE = "complete"
# What the model said in all other rows, labelled or not, by the time of the prediction.
OUTPUTS = "outputs"
# Rows with ids that have a label are filed under both of these...
BY_PREDICTION, BY_COMPLETION = "by_prediction", "by_completion"
# ...or only here, if their two times are in one minute.
PROMPT = "prompt"

LABELLED: dict[Clock, tuple[str, ...]] = {
    "prediction": (COMPLETE, PROMPT, BY_PREDICTION),
    "completion": (COMPLETE, PROMPT, BY_COMPLETION),
}
PREDICTED = (COMPLETE, OUTPUTS)
