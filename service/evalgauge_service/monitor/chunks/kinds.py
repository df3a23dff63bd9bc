"""The kinds of chunk. A chunk's kind says which rows it summarises, and which of their times chose its bucket.

A row with an id has two times: when it was predicted, and when it became complete by having both a prediction and a
label. A query's *clock* says which of them it selects rows by, and so which kinds it reads. The names of the kinds are
stored.
"""

from typing import Literal, TypeAlias

Clock: TypeAlias = Literal["prediction", "completion"]

# Rows that were sent with labels and without ids. They serve both clocks, and drift reads their outputs from them too.
COMPLETE = "complete"
# The model's outputs in all other rows, labelled or not, by the time of the prediction.
OUTPUTS = "outputs"
# Joined rows are stored twice, once by each of their times.
BY_PREDICTION, BY_COMPLETION = "by_prediction", "by_completion"
# Joined rows whose two times fall in one minute are stored only once, under this kind.
PROMPT = "prompt"

LABELLED: dict[Clock, tuple[str, ...]] = {
    "prediction": (COMPLETE, PROMPT, BY_PREDICTION),
    "completion": (COMPLETE, PROMPT, BY_COMPLETION),
}
PREDICTED = (COMPLETE, OUTPUTS)
