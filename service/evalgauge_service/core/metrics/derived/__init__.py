"""Views of a summary that several metrics, curves and warnings share."""
