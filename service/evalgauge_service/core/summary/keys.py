"""The entries of a summary that several modules read. A metric declares those that only it needs."""

from typing import TypedDict

from ..numeric.arrays import Numeric
from .confusion import Confusion
from .moments import Moments
from .sketch import Sketch
from .summary import ROWS as ROWS
from .summary import Key, Maximum, Summary, Sums, Tree, counter

# A multiclass task counts a missing prediction as this class. It is in the confusion matrix, but not in the task.
MISSING_CLASS = "(missing)"


class ScoreSketches(TypedDict):
    """The scores of the rows that have a class, and of the other rows."""

    positive: Sketch
    negative: Sketch


class CalibrationBins(TypedDict):
    """Sums by bin, for the probability p of an outcome y and the weight w."""

    bins: Sums  # w, wp, wy, w² and w²(y - p)
    squared_misses: Sums  # w²(y - p)²


def scored_rows(summary: Summary) -> Numeric:
    return summary.count(SCORED_ROWS)


def has_decisions(summary: Summary) -> bool:
    """Whether every row has a predicted class."""
    return UNDECIDED_ROWS not in summary


# Every task has these.
WEIGHT = counter("weight")
SQUARED_WEIGHT = counter("squared_weight")
INVALID_ROWS = counter("invalid_rows")  # They were skipped, and are not in ROWS.

# Classifiers have these.
CONFUSION = Key[Confusion]("confusion")
SCORED_ROWS = counter("scored_rows")
SCORES = Key[dict[str, ScoreSketches]]("scores", scored_rows)  # by class
CALIBRATION = Key[CalibrationBins]("calibration", covers=None)
# The top class's probability, where "positive" means that it was right. A store of format 1 has none.
CONFIDENCES = Key[ScoreSketches]("confidences", covers=None)
ROWS_BY_THRESHOLD = Key[dict[str, Sums]]("thresholds", covers=None)
# Rows with raw scores, but no threshold or prediction. They count as predicted negative so that their labels are
# kept, and nothing may then be read from the predictions.
UNDECIDED_ROWS = counter("undecided_rows")
# With missing_is_wrong: the rows that have no prediction, and the share that have no scores either.
MISSING_ROWS = counter("missing_rows")
NO_OUTPUT = Key[Moments]("no_output", covers=None)

# A multilabel task has these in place of CONFUSION.
OUTCOMES = Key[dict[str, Sums]]("outcomes")  # by class: the weights and squared weights of TP, FP, FN and TN
OUTCOMES_PER_ROW = Key[Moments]("outcomes_per_row")  # each row's TP, FP and FN, counted over the classes
MOST_CLASSES_IN_A_ROW = Key[Maximum]("most_classes_in_a_row")

# A task whose rows come in groups has this.
GROUPS = counter("groups")

# Only recorded rows have these, for drift and for quality estimated before labels come.
LABEL_VALUES = Key[Sketch]("labels", covers=None, is_aside=True)
OUTPUT_VALUES = Key[Sketch]("values", covers=None, is_aside=True)
# By predicted class, its scores on the rows where it was "right" and where it was "wrong".
TOP_SCORES = Key[dict[str, dict[str, Sketch]]]("chosen", covers=None, is_aside=True)
# The tree of an outputs summary, where the outputs cannot be derived from the other entries.
OUTPUTS = Key[Tree]("outputs", covers=None, is_aside=True)

# An outputs summary describes what a model said, whatever the labels. It also has ROWS and WEIGHT.
PREDICTED_CLASSES = Key[Confusion]("predicted", covers=None)  # the totals by class, as a diagonal
FLAGGED = Key[dict[str, Sums]]("flagged", covers=None)  # by class: w and w² of the rows without it and with it
OUTPUT_SCORES = Key[dict[str, Sketch]]("scores", scored_rows)  # by class
OUTPUT_TOP_SCORES = Key[dict[str, Sketch]]("chosen", covers=None, is_aside=True)  # by predicted class

# The join adds these.
LABEL_DELAY = Key[Sketch]("label_delay", covers=None, is_aside=True)
DEFAULTED_ROWS = counter("defaulted_rows")
UNRETURNED_ROWS = counter("unreturned_rows")  # labelled ranking items that the model did not return
