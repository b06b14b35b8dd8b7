"""Saves a cluster's objects to one YAML file, and loads them back."""
