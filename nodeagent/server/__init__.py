"""The kubelet's server: logs, exec and metrics, served over a stream that the agent opens to the API server."""
