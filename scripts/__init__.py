"""Tools for maintainers: the reference cluster and the type generator."""
