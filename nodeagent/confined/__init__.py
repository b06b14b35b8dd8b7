"""What a PodBehavior's `run` adds to the process runtime: a pod's own files, and the cluster's private network."""
