"""The kinds of stored rows and of their summaries. The names are stored.

A row with an id has two times: when it was predicted, and when it became complete by having both a prediction and a
label. A query's *clock* says which of them it selects rows by.
"""

from typing import Literal, TypeAlias

Clock: TypeAlias = Literal["prediction", "completion"]

# Rows that were sent with labels and without ids. They serve both clocks, and drift reads their outputs from them too.
COMPLETE = "complete"
# The model's outputs in all other rows, labelled or not, by the time of the prediction.
OUTPUTS = "outputs"
# Rows that the join has paired. They are stored once, with both their times, but a summary of them is on one clock.
JOINED = "joined"
BY_PREDICTION, BY_COMPLETION = "by_prediction", "by_completion"

OF_SUMMARIES = (COMPLETE, OUTPUTS, BY_PREDICTION, BY_COMPLETION)
JOINED_ON: dict[Clock, str] = {"prediction": BY_PREDICTION, "completion": BY_COMPLETION}


def rows_behind(kind: str) -> str:
    """Returns the kind of the segments that a kind of summary is made from."""
    return JOINED if kind in JOINED_ON.values() else kind


def time_column(kind: str) -> str:
    """Returns the column of the rows that puts them in a bucket of this kind of summary."""
    return "completed" if kind == BY_COMPLETION else "time"
