"""Custom resources, after Kubernetes' apiextensions-apiserver. Only `crd_handler` loads before the first CRD."""
