"""Admission: the part of a write that depends on other objects."""
