"""Shrinks the store's sizes, so that a few hundred rows fill many pages and segments, and get chunks and roll-ups."""

from evalgauge_service.monitor.join import bloom_filter, index, index_writer, rounds
from evalgauge_service.monitor.maintenance import purging, rollups, segment_merging
from evalgauge_service.monitor.segments import packing, segment_writer
from evalgauge_service.monitor.summaries import contents, sizes
from evalgauge_service.store import blobs


def small_pieces(monkeypatch):
    for module, name, size in (
        (index, "_PAGES_AT_ONCE", 4),
        (index, "WORDS_PER_PAGE", 4),
        (bloom_filter, "WORDS_PER_PAGE", 4),
        (index_writer, "_PAGE_BYTES", 512),
        (index_writer, "_MERGED_AT_ONCE", 8_192),
        (index_writer, "BYTES_PER_WRITE", 4_096),
        (packing, "_WORTH_PACKING", 256),
        (segment_writer, "SEGMENT_BYTES", 4_096),
        (segment_merging, "SEGMENT_BYTES", 4_096),
        (contents, "WORK_BATCH_BYTES", 16_384),
        (blobs, "BYTES_PER_WRITE", 8_192),
        (blobs, "_PART_BYTES", 4_096),
        (rounds, "_FOUND_BYTES", 4_096),
        (purging, "_MOST_MARKS", 2),
    ):
        monkeypatch.setattr(module, name, size)


def summarise_early(monkeypatch):
    """Rows become chunks as soon as they are final."""
    monkeypatch.setattr(sizes, "_FEWEST_BYTES", 1)
    monkeypatch.setattr(sizes, "summary_bytes", lambda *_: 0)


def roll_up_early(monkeypatch, least_cost=20):
    monkeypatch.setattr(rollups, "_LEAST_COST", least_cost)
    monkeypatch.setattr(rollups, "summary_bytes", lambda *_: 0)
