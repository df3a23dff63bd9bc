from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RawType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    RAW_TYPE_UNSPECIFIED: _ClassVar[RawType]
    RAW_TYPE_FLOAT64: _ClassVar[RawType]
    RAW_TYPE_FLOAT32: _ClassVar[RawType]
    RAW_TYPE_INT64: _ClassVar[RawType]
    RAW_TYPE_INT32: _ClassVar[RawType]
    RAW_TYPE_INT16: _ClassVar[RawType]
    RAW_TYPE_INT8: _ClassVar[RawType]
    RAW_TYPE_UINT64: _ClassVar[RawType]
    RAW_TYPE_BOOL: _ClassVar[RawType]
RAW_TYPE_UNSPECIFIED: RawType
RAW_TYPE_FLOAT64: RawType
RAW_TYPE_FLOAT32: RawType
RAW_TYPE_INT64: RawType
RAW_TYPE_INT32: RawType
RAW_TYPE_INT16: RawType
RAW_TYPE_INT8: RawType
RAW_TYPE_UINT64: RawType
RAW_TYPE_BOOL: RawType

class Batch(_message.Message):
    __slots__ = ("labels", "predictions", "scores", "confidences", "weights", "groups", "times", "slices")
    class SlicesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Column
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Column, _Mapping]] = ...) -> None: ...
    LABELS_FIELD_NUMBER: _ClassVar[int]
    PREDICTIONS_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCES_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    TIMES_FIELD_NUMBER: _ClassVar[int]
    SLICES_FIELD_NUMBER: _ClassVar[int]
    labels: Column
    predictions: Column
    scores: Column
    confidences: Column
    weights: Column
    groups: Column
    times: Column
    slices: _containers.MessageMap[str, Column]
    def __init__(self, labels: _Optional[_Union[Column, _Mapping]] = ..., predictions: _Optional[_Union[Column, _Mapping]] = ..., scores: _Optional[_Union[Column, _Mapping]] = ..., confidences: _Optional[_Union[Column, _Mapping]] = ..., weights: _Optional[_Union[Column, _Mapping]] = ..., groups: _Optional[_Union[Column, _Mapping]] = ..., times: _Optional[_Union[Column, _Mapping]] = ..., slices: _Optional[_Mapping[str, Column]] = ...) -> None: ...

class Column(_message.Message):
    __slots__ = ("doubles", "integers", "strings", "booleans", "raw", "raw_type", "width", "dictionary", "headings")
    DOUBLES_FIELD_NUMBER: _ClassVar[int]
    INTEGERS_FIELD_NUMBER: _ClassVar[int]
    STRINGS_FIELD_NUMBER: _ClassVar[int]
    BOOLEANS_FIELD_NUMBER: _ClassVar[int]
    RAW_FIELD_NUMBER: _ClassVar[int]
    RAW_TYPE_FIELD_NUMBER: _ClassVar[int]
    WIDTH_FIELD_NUMBER: _ClassVar[int]
    DICTIONARY_FIELD_NUMBER: _ClassVar[int]
    HEADINGS_FIELD_NUMBER: _ClassVar[int]
    doubles: _containers.RepeatedScalarFieldContainer[float]
    integers: _containers.RepeatedScalarFieldContainer[int]
    strings: _containers.RepeatedScalarFieldContainer[str]
    booleans: _containers.RepeatedScalarFieldContainer[bool]
    raw: bytes
    raw_type: RawType
    width: int
    dictionary: _containers.RepeatedScalarFieldContainer[str]
    headings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, doubles: _Optional[_Iterable[float]] = ..., integers: _Optional[_Iterable[int]] = ..., strings: _Optional[_Iterable[str]] = ..., booleans: _Optional[_Iterable[bool]] = ..., raw: _Optional[bytes] = ..., raw_type: _Optional[_Union[RawType, str]] = ..., width: _Optional[int] = ..., dictionary: _Optional[_Iterable[str]] = ..., headings: _Optional[_Iterable[str]] = ...) -> None: ...

class InvalidRows(_message.Message):
    __slots__ = ("column", "first_row", "rows", "message")
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    column: str
    first_row: int
    rows: int
    message: str
    def __init__(self, column: _Optional[str] = ..., first_row: _Optional[int] = ..., rows: _Optional[int] = ..., message: _Optional[str] = ...) -> None: ...
