from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Severity(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SEVERITY_UNSPECIFIED: _ClassVar[Severity]
    SEVERITY_INFO: _ClassVar[Severity]
    SEVERITY_WARNING: _ClassVar[Severity]
    SEVERITY_CRITICAL: _ClassVar[Severity]
SEVERITY_UNSPECIFIED: Severity
SEVERITY_INFO: Severity
SEVERITY_WARNING: Severity
SEVERITY_CRITICAL: Severity

class ReportOptions(_message.Message):
    __slots__ = ("confidence", "curve_points", "threshold_goal", "slice_metrics")
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    CURVE_POINTS_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_GOAL_FIELD_NUMBER: _ClassVar[int]
    SLICE_METRICS_FIELD_NUMBER: _ClassVar[int]
    confidence: float
    curve_points: int
    threshold_goal: ThresholdGoal
    slice_metrics: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, confidence: _Optional[float] = ..., curve_points: _Optional[int] = ..., threshold_goal: _Optional[_Union[ThresholdGoal, _Mapping]] = ..., slice_metrics: _Optional[_Iterable[str]] = ...) -> None: ...

class ThresholdGoal(_message.Message):
    __slots__ = ("costs", "min_precision", "min_recall", "f_beta")
    COSTS_FIELD_NUMBER: _ClassVar[int]
    MIN_PRECISION_FIELD_NUMBER: _ClassVar[int]
    MIN_RECALL_FIELD_NUMBER: _ClassVar[int]
    F_BETA_FIELD_NUMBER: _ClassVar[int]
    costs: Costs
    min_precision: float
    min_recall: float
    f_beta: float
    def __init__(self, costs: _Optional[_Union[Costs, _Mapping]] = ..., min_precision: _Optional[float] = ..., min_recall: _Optional[float] = ..., f_beta: _Optional[float] = ...) -> None: ...

class Costs(_message.Message):
    __slots__ = ("false_positive", "false_negative")
    FALSE_POSITIVE_FIELD_NUMBER: _ClassVar[int]
    FALSE_NEGATIVE_FIELD_NUMBER: _ClassVar[int]
    false_positive: float
    false_negative: float
    def __init__(self, false_positive: _Optional[float] = ..., false_negative: _Optional[float] = ...) -> None: ...

class Report(_message.Message):
    __slots__ = ("task", "rows", "weight", "metrics", "metric_order", "warnings", "classes", "confusion", "curves", "threshold", "slices", "weak_slices", "start", "end", "confidence")
    class MetricsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Metric
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Metric, _Mapping]] = ...) -> None: ...
    class CurvesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Curve
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Curve, _Mapping]] = ...) -> None: ...
    TASK_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    METRICS_FIELD_NUMBER: _ClassVar[int]
    METRIC_ORDER_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    CONFUSION_FIELD_NUMBER: _ClassVar[int]
    CURVES_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    SLICES_FIELD_NUMBER: _ClassVar[int]
    WEAK_SLICES_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    task: str
    rows: int
    weight: float
    metrics: _containers.MessageMap[str, Metric]
    metric_order: _containers.RepeatedScalarFieldContainer[str]
    warnings: _containers.RepeatedCompositeFieldContainer[Warning]
    classes: _containers.RepeatedCompositeFieldContainer[ClassReport]
    confusion: Confusion
    curves: _containers.MessageMap[str, Curve]
    threshold: ThresholdChoice
    slices: _containers.RepeatedCompositeFieldContainer[SliceReport]
    weak_slices: _containers.RepeatedCompositeFieldContainer[WeakSlice]
    start: _timestamp_pb2.Timestamp
    end: _timestamp_pb2.Timestamp
    confidence: float
    def __init__(self, task: _Optional[str] = ..., rows: _Optional[int] = ..., weight: _Optional[float] = ..., metrics: _Optional[_Mapping[str, Metric]] = ..., metric_order: _Optional[_Iterable[str]] = ..., warnings: _Optional[_Iterable[_Union[Warning, _Mapping]]] = ..., classes: _Optional[_Iterable[_Union[ClassReport, _Mapping]]] = ..., confusion: _Optional[_Union[Confusion, _Mapping]] = ..., curves: _Optional[_Mapping[str, Curve]] = ..., threshold: _Optional[_Union[ThresholdChoice, _Mapping]] = ..., slices: _Optional[_Iterable[_Union[SliceReport, _Mapping]]] = ..., weak_slices: _Optional[_Iterable[_Union[WeakSlice, _Mapping]]] = ..., start: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., end: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., confidence: _Optional[float] = ...) -> None: ...

class Metric(_message.Message):
    __slots__ = ("value", "std_error", "low", "high", "error_bound", "reason")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    STD_ERROR_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    ERROR_BOUND_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    value: float
    std_error: float
    low: float
    high: float
    error_bound: float
    reason: str
    def __init__(self, value: _Optional[float] = ..., std_error: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ..., error_bound: _Optional[float] = ..., reason: _Optional[str] = ...) -> None: ...

class ClassReport(_message.Message):
    __slots__ = ("name", "outcomes", "metrics", "curves")
    class MetricsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Metric
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Metric, _Mapping]] = ...) -> None: ...
    class CurvesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Curve
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Curve, _Mapping]] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    OUTCOMES_FIELD_NUMBER: _ClassVar[int]
    METRICS_FIELD_NUMBER: _ClassVar[int]
    CURVES_FIELD_NUMBER: _ClassVar[int]
    name: str
    outcomes: Outcomes
    metrics: _containers.MessageMap[str, Metric]
    curves: _containers.MessageMap[str, Curve]
    def __init__(self, name: _Optional[str] = ..., outcomes: _Optional[_Union[Outcomes, _Mapping]] = ..., metrics: _Optional[_Mapping[str, Metric]] = ..., curves: _Optional[_Mapping[str, Curve]] = ...) -> None: ...

class Outcomes(_message.Message):
    __slots__ = ("true_positives", "false_positives", "false_negatives", "true_negatives")
    TRUE_POSITIVES_FIELD_NUMBER: _ClassVar[int]
    FALSE_POSITIVES_FIELD_NUMBER: _ClassVar[int]
    FALSE_NEGATIVES_FIELD_NUMBER: _ClassVar[int]
    TRUE_NEGATIVES_FIELD_NUMBER: _ClassVar[int]
    true_positives: float
    false_positives: float
    false_negatives: float
    true_negatives: float
    def __init__(self, true_positives: _Optional[float] = ..., false_positives: _Optional[float] = ..., false_negatives: _Optional[float] = ..., true_negatives: _Optional[float] = ...) -> None: ...

class Confusion(_message.Message):
    __slots__ = ("labels", "predictions", "weights")
    LABELS_FIELD_NUMBER: _ClassVar[int]
    PREDICTIONS_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    labels: _containers.RepeatedScalarFieldContainer[int]
    predictions: _containers.RepeatedScalarFieldContainer[int]
    weights: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, labels: _Optional[_Iterable[int]] = ..., predictions: _Optional[_Iterable[int]] = ..., weights: _Optional[_Iterable[float]] = ...) -> None: ...

class Curve(_message.Message):
    __slots__ = ("x", "y", "thresholds", "weights")
    X_FIELD_NUMBER: _ClassVar[int]
    Y_FIELD_NUMBER: _ClassVar[int]
    THRESHOLDS_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    x: _containers.RepeatedScalarFieldContainer[float]
    y: _containers.RepeatedScalarFieldContainer[float]
    thresholds: _containers.RepeatedScalarFieldContainer[float]
    weights: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, x: _Optional[_Iterable[float]] = ..., y: _Optional[_Iterable[float]] = ..., thresholds: _Optional[_Iterable[float]] = ..., weights: _Optional[_Iterable[float]] = ...) -> None: ...

class ThresholdChoice(_message.Message):
    __slots__ = ("best", "present", "gain", "error_bound", "reason")
    BEST_FIELD_NUMBER: _ClassVar[int]
    PRESENT_FIELD_NUMBER: _ClassVar[int]
    GAIN_FIELD_NUMBER: _ClassVar[int]
    ERROR_BOUND_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    best: OperatingPoint
    present: OperatingPoint
    gain: float
    error_bound: float
    reason: str
    def __init__(self, best: _Optional[_Union[OperatingPoint, _Mapping]] = ..., present: _Optional[_Union[OperatingPoint, _Mapping]] = ..., gain: _Optional[float] = ..., error_bound: _Optional[float] = ..., reason: _Optional[str] = ...) -> None: ...

class OperatingPoint(_message.Message):
    __slots__ = ("threshold", "outcomes", "precision", "recall", "objective")
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    OUTCOMES_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    RECALL_FIELD_NUMBER: _ClassVar[int]
    OBJECTIVE_FIELD_NUMBER: _ClassVar[int]
    threshold: float
    outcomes: Outcomes
    precision: float
    recall: float
    objective: float
    def __init__(self, threshold: _Optional[float] = ..., outcomes: _Optional[_Union[Outcomes, _Mapping]] = ..., precision: _Optional[float] = ..., recall: _Optional[float] = ..., objective: _Optional[float] = ...) -> None: ...

class SliceReport(_message.Message):
    __slots__ = ("column", "value", "report")
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    REPORT_FIELD_NUMBER: _ClassVar[int]
    column: str
    value: str
    report: Report
    def __init__(self, column: _Optional[str] = ..., value: _Optional[str] = ..., report: _Optional[_Union[Report, _Mapping]] = ...) -> None: ...

class WeakSlice(_message.Message):
    __slots__ = ("column", "value", "metric", "slice_value", "rest_value", "rows", "p_value")
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    METRIC_FIELD_NUMBER: _ClassVar[int]
    SLICE_VALUE_FIELD_NUMBER: _ClassVar[int]
    REST_VALUE_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    P_VALUE_FIELD_NUMBER: _ClassVar[int]
    column: str
    value: str
    metric: str
    slice_value: float
    rest_value: float
    rows: int
    p_value: float
    def __init__(self, column: _Optional[str] = ..., value: _Optional[str] = ..., metric: _Optional[str] = ..., slice_value: _Optional[float] = ..., rest_value: _Optional[float] = ..., rows: _Optional[int] = ..., p_value: _Optional[float] = ...) -> None: ...

class Warning(_message.Message):
    __slots__ = ("code", "severity", "message", "figures", "classes", "class_figures")
    class FiguresEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class ClassFiguresEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: ClassFigures
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[ClassFigures, _Mapping]] = ...) -> None: ...
    CODE_FIELD_NUMBER: _ClassVar[int]
    SEVERITY_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    FIGURES_FIELD_NUMBER: _ClassVar[int]
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    CLASS_FIGURES_FIELD_NUMBER: _ClassVar[int]
    code: str
    severity: Severity
    message: str
    figures: _containers.ScalarMap[str, float]
    classes: _containers.RepeatedScalarFieldContainer[str]
    class_figures: _containers.MessageMap[str, ClassFigures]
    def __init__(self, code: _Optional[str] = ..., severity: _Optional[_Union[Severity, str]] = ..., message: _Optional[str] = ..., figures: _Optional[_Mapping[str, float]] = ..., classes: _Optional[_Iterable[str]] = ..., class_figures: _Optional[_Mapping[str, ClassFigures]] = ...) -> None: ...

class ClassFigures(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, values: _Optional[_Iterable[float]] = ...) -> None: ...
