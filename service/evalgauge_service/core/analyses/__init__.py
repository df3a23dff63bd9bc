"""Questions beyond one report: which model is better, why one is weak, and what would improve it."""
