"""The control loops that run inside the API server, as they do in kube-apiserver."""
