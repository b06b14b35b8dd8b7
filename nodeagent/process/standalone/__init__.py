"""Helper processes, started by `launcher`. They import only the standard library and each other."""
