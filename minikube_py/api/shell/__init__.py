"""Plays a small part of the shell, for simulated containers. It has no I/O, so it cannot see the machine."""
