"""Custom resources: one strategy for each version of a definition. Only `keeper` is loaded before there is one."""
