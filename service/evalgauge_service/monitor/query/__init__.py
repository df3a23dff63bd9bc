"""Query and History: from a selection to a report."""
