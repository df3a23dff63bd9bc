"""Background work: compaction, roll-ups and expiry."""
