"""What goes wrong in bringing a cluster up or down."""


class ClusterError(Exception):
    """The message names the cause, and the way out where there is one."""
