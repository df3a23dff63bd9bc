"""The join pairs predictions with labels by id, in bulk. Either may arrive first, and either may be corrected.

A late label passes through these files in order, and so does a prediction with an id:

1. `inbox.py`: the label is acknowledged once it is stored, as an *entry*, in the model's inbox.
2. `joiner.py`: before any query, and in the background, it takes the model's lock and runs *rounds* until the inbox is
   empty. Each round takes one *work batch* of entries.
3. `rounds.py`: a round takes the next three steps, and counts what still waits for a partner.
4. `index.py`: finds the earlier entries with the same ids, among them the label's prediction.
5. `resolution.py`: decides which entry *stands* for each id (is in force), and pairs predictions with labels. A label
   that has no prediction yet waits in the index.
6. `segment_writer.py`: stores the joined rows in *segments*, and has `segments.py` summarise them into chunks. For a
   correction, it writes the row's segment again without the old row.
7. `joiner.py`: commits the chunks, the new entries of the index and the removal from the inbox in one transaction.

The other files serve those steps:

    tables.py    a table of entries or rows, as NumPy columns by name
    payloads.py  packs a prediction's columns into bytes, and unpacks them
    ranking.py   the extra steps for rows that are scored in groups
    cutting.py   cuts a segment's rows at an exact time, for queries on a model with a default label
"""

from .joiner import Joiner

__all__ = ["Joiner"]
