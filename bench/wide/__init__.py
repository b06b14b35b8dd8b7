"""Many ordinary workloads, each small and at ten times that, on mkp and on Kubernetes: `python -m bench.wide`."""
