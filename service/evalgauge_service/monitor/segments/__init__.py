"""A segment stores rows. They stay rows until their ids have expired and their summary would be smaller.

    tables.py          rows in memory, as NumPy columns by name
    payloads.py        packs a prediction's columns into bytes, so that rows of any version can share a table
    packing.py         the stored form of a table
    segment_writer.py  cuts a table into segments, and reads them back
    removals.py        matches the removals that corrections append with the rows that they take back

The table of a segment has these columns:

    time       when the row was predicted. It is rounded down to the minute, unless the model has a default label
    layout     the code of its payload's layout, which also gives its version
    content    its payload. Rows of the kind OUTPUTS have no slices in it
    deadline   when its id expires, or 0 if it has none
    label      unless the kind is OUTPUTS
    group      in ranking: equal for the rows that are scored together
    seq        the sequence number of the write that added it. It is absent if one write added all the rows

Rows of the kind JOINED also have:

    completed  the later of the times of its prediction and its label
    delay      the seconds between them. It is NaN if they came together, and UNRETURNED for a ranking item that has
               only a label
    defaulted  whether it has the default label, if the model has one
"""
