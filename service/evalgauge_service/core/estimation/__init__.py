"""Quality estimated from scores, before labels come."""
