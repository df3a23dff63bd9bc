"""What several metrics, curves and warnings derive from a summary and share: counts by class, ranks and areas."""
