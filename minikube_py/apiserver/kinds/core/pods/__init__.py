"""Pods, and the pod spec that every workload's template shares."""
