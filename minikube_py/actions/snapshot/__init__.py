"""A cluster's objects in one YAML file, and back."""
