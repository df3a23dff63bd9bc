"""Reads files of any format as blocks of cells. The cells of a text file stay text, for `decoding` to interpret.

`source` is the way in: it reads many files as one table. `folders` lists the files, and `detection` opens each with
the reader for its format: `delimited`, `json_lines`, `parquet` or `trec`. `table` is what those readers have in
common, and `headers` finds the wanted columns in a header.
"""
