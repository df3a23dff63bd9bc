"""Records a file so that no row counts twice, for `evalgauge record`.

An *import* is the server's record of the rows that one file gave it. The server only stores and finds hashes: every
decision is made here, and nothing is kept on this side between runs. `importer` drives these steps:

1. Read. `last_line` sets aside a line that is still being written, and `batching` cuts the rest into `blocks`.
   `checking` validates each block, `hashing` hashes its rows, and it waits on disk in a `spool`. `entropy` measures how
   much the rows vary, which says how far a match can be trusted.
2. Match. The file's `fingerprints` find the imports that may share rows with it. `alignment` lines the file up with
   each, and `overlaps` finds the rows that are recorded already. `edits` looks for known rows among the rest.
3. Send. `planning` decides which rows are new, or refuses the file, and `sending` adds them to an import.

`server` has the calls that these steps make.
"""
