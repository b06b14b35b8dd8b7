"""The runtime of pods with `runtimeClassName: process`, whose containers are processes on this machine.

Each container runs under a shim, which outlives a crash of the agent and leaves on disk all that happened. The
shims of a pod share a pause process, which holds its namespaces.
"""
