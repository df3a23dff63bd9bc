"""Mathematics that knows nothing of models: array tools, groups of rows, distributions and confidence intervals."""
