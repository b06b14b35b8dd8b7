"""Sends the same generated requests to mkp and to real Kubernetes, and reports how the answers differ."""
