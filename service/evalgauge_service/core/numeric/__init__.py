"""Array tools, intervals and distributions. They know nothing of models."""
