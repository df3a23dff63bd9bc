"""From columns as they were sent to checked rows."""
