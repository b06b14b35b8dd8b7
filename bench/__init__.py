"""The same work on mkp and on real Kubernetes, timed: `python -m bench --help`."""
