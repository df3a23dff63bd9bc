"""What `evalgauge record` needs in order to count no row twice. Nothing is kept on this side between runs.

1. The file is read once. `checking` checks and hashes its rows, and they wait on disk in a `spool`.
2. Its `fingerprints` find the server's imports that may share rows with it, and `comparing` sets the two side by side.
3. `overlaps` finds the rows that are known. `openings` and `scattered` find signs of an edited copy.
4. `planning` decides which rows are new, or refuses, and `sending` adds them to an import.
"""
