"""The DaemonSet controller: it keeps one pod on every node that suits a DaemonSet."""
