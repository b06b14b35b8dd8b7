"""The store that several API servers can share. Only `address` can be imported without the `etcd` extra."""
