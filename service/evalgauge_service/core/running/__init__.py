"""What only a running model has: outputs without labels, drift, estimated quality and objectives."""
