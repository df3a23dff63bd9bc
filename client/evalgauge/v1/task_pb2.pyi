from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ScoreType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SCORE_TYPE_UNSPECIFIED: _ClassVar[ScoreType]
    SCORE_TYPE_PROBABILITY: _ClassVar[ScoreType]
    SCORE_TYPE_LOGIT: _ClassVar[ScoreType]
    SCORE_TYPE_RAW: _ClassVar[ScoreType]
SCORE_TYPE_UNSPECIFIED: ScoreType
SCORE_TYPE_PROBABILITY: ScoreType
SCORE_TYPE_LOGIT: ScoreType
SCORE_TYPE_RAW: ScoreType

class Task(_message.Message):
    __slots__ = ("binary", "multiclass", "multilabel", "regression", "ranking")
    BINARY_FIELD_NUMBER: _ClassVar[int]
    MULTICLASS_FIELD_NUMBER: _ClassVar[int]
    MULTILABEL_FIELD_NUMBER: _ClassVar[int]
    REGRESSION_FIELD_NUMBER: _ClassVar[int]
    RANKING_FIELD_NUMBER: _ClassVar[int]
    binary: Binary
    multiclass: Multiclass
    multilabel: Multilabel
    regression: Regression
    ranking: Ranking
    def __init__(self, binary: _Optional[_Union[Binary, _Mapping]] = ..., multiclass: _Optional[_Union[Multiclass, _Mapping]] = ..., multilabel: _Optional[_Union[Multilabel, _Mapping]] = ..., regression: _Optional[_Union[Regression, _Mapping]] = ..., ranking: _Optional[_Union[Ranking, _Mapping]] = ...) -> None: ...

class Binary(_message.Message):
    __slots__ = ("positive", "negative", "threshold", "score_type")
    POSITIVE_FIELD_NUMBER: _ClassVar[int]
    NEGATIVE_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    SCORE_TYPE_FIELD_NUMBER: _ClassVar[int]
    positive: str
    negative: str
    threshold: float
    score_type: ScoreType
    def __init__(self, positive: _Optional[str] = ..., negative: _Optional[str] = ..., threshold: _Optional[float] = ..., score_type: _Optional[_Union[ScoreType, str]] = ...) -> None: ...

class Multiclass(_message.Message):
    __slots__ = ("classes", "k", "score_type")
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    SCORE_TYPE_FIELD_NUMBER: _ClassVar[int]
    classes: _containers.RepeatedScalarFieldContainer[str]
    k: _containers.RepeatedScalarFieldContainer[int]
    score_type: ScoreType
    def __init__(self, classes: _Optional[_Iterable[str]] = ..., k: _Optional[_Iterable[int]] = ..., score_type: _Optional[_Union[ScoreType, str]] = ...) -> None: ...

class Multilabel(_message.Message):
    __slots__ = ("classes", "threshold", "score_type")
    CLASSES_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    SCORE_TYPE_FIELD_NUMBER: _ClassVar[int]
    classes: _containers.RepeatedScalarFieldContainer[str]
    threshold: float
    score_type: ScoreType
    def __init__(self, classes: _Optional[_Iterable[str]] = ..., threshold: _Optional[float] = ..., score_type: _Optional[_Union[ScoreType, str]] = ...) -> None: ...

class Regression(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Ranking(_message.Message):
    __slots__ = ("k",)
    K_FIELD_NUMBER: _ClassVar[int]
    k: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, k: _Optional[_Iterable[int]] = ...) -> None: ...
