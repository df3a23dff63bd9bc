"""A chunk is the stored summary of some rows of one version, in one bucket of time.

buckets.py       the buckets: minutes, which become hours and then days as they age
kinds.py         which rows a chunk stands for, and which kinds a report reads
chunk_writer.py  makes chunks from checked rows
raw.py           stores a small batch's rows in a chunk in place of their summary
merging.py       reads chunks back and merges them
size_tiers.py    chooses which of a bucket's chunks or segments compaction merges
"""
