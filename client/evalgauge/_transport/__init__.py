"""How a request reaches the service: over gRPC, or in process."""
