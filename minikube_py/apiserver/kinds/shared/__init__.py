"""Validation helpers, columns and base classes that several API groups use."""
