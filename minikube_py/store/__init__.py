"""A key-value store with revisions, which plays etcd's part. It knows nothing of Kubernetes."""
