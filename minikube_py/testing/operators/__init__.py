"""The operators that `Cluster.start_operator` runs: in the cluster's own process, or as programs."""
