"""The processes of a cluster: the supervisor, its children, and the components that they run."""
