"""Record: checks a batch and stores it."""
