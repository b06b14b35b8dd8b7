"""The HTTPS transport: Kubernetes' REST API."""
