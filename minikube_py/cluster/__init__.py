"""Brings a cluster up and down: its folder, its certificates and its processes."""
