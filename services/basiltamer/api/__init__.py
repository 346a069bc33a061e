"""The gRPC endpoints, their tokens and their limits."""
