"""The controllers that act when a node fails, is tainted, or is deleted."""
