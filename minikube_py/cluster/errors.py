"""The error raised when a cluster cannot be started, stopped or found."""


class ClusterError(Exception):
    """A failure whose message is for the user: the cause, and the fix where there is one."""
