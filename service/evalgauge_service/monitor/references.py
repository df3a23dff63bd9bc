"""References, decoded once."""

from ..core import codec
from ..core.summary import Summary, fold
from ..store import Cursor, models
from .model import Model

_REMEMBERED = 512


def encode_reference(labelled: Summary, outputs: Summary) -> bytes:
    return codec.encode({"labelled": fold(labelled), "outputs": fold(outputs)})


class References:
    def __init__(self) -> None:
        self._decoded: dict[int, tuple[Summary, Summary]] = {}

    def of(self, cursor: Cursor, model: Model, version: str) -> tuple[Summary, Summary] | None:
        reference_id = model.reference_id(version)
        if reference_id is None:
            return None
        if (reference := self._decoded.get(reference_id)) is None:
            if len(self._decoded) >= _REMEMBERED:
                self._decoded.clear()
            stored = codec.decode(models.reference(cursor, model.id, reference_id))
            reference = self._decoded[reference_id] = stored["labelled"], stored["outputs"]
        return reference
