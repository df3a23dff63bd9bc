"""The pieces that summaries are made of. Each kind merges with others of its kind and is never changed."""
