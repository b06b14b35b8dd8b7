"""Stand-ins for the `etcd` and `kube-apiserver` programs that controller-runtime's envtest starts.

`assets.py` writes them as shell scripts, which run `__main__.py`.
"""
