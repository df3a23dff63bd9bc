"""The join pairs predictions with labels by id, in bulk. Either may arrive first, and either may be corrected.

A late label passes through these files in order, and so does a prediction with an id:

1. `inbox.py`: the label is acknowledged once it is stored, as an *entry*, in the model's inbox.
2. `joiner.py`: before any query, and in the background, it takes the model's lock and runs *rounds* until the inbox is
   empty. Each round takes one *work batch* of entries.
3. `rounds.py`: a round takes the next three steps, and counts what still waits for a partner.
4. `index.py`: finds the earlier entries with the same ids, among them the label's prediction.
5. `resolution.py`: decides which entry *stands* for each id (is in force). A label that has no prediction yet waits
   in the index.
6. `pairing.py`: makes the rows of the entries that stood before the round, and of those that stand after it. New rows
   are added, and for a correction the old row is appended as a removal.
7. `joiner.py`: commits the segments, the new entries of the index and the emptied inbox in one transaction.

The other files serve those steps:

    bloom_filter.py  tells which index runs cannot have an id
    index_writer.py  writes and merges index runs
    ranking.py       the extra steps for rows that are scored in groups
"""

from .joiner import Joiner

__all__ = ["Joiner"]
