"""The join of predictions and labels by id.

A batch with ids is acknowledged into an inbox. A round takes a lot of batches from it, looks their ids up in the
index, works out what changed, and in one transaction extends the index and refiles the changed rows in segments.
"""

from .joiner import Joiner

__all__ = ["Joiner"]
