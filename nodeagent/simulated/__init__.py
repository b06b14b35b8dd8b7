"""The simulated container runtime."""
